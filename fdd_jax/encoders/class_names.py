"""Class names as vectors, in the space of a vision-language backbone's image features."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fdd_jax.encoders.sentences import SentenceEncoder
from fdd_jax.errors import UserError, nearest
from fdd_jax.models.pretrained import BACKBONES, HUB_NAMES, backbone_architecture

PROMPT = "a photo of a {}."
_TEXT_TOWERS = replace(BACKBONES, without=" With class_names=false, no tokenizer is needed.")


def reads_texts(backbone: str) -> bool:
    if backbone in HUB_NAMES:
        return backbone.startswith("siglip")
    return backbone_architecture(backbone)["family"] == "siglip_images"


def class_prompts(classes: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    """A sentence for each class. There are none if the names are only codes, such as `c3` or `class_3`."""
    for name in descriptions:
        if name not in classes:
            raise UserError(
                f"class_names describes {name!r}, which is not a class of the source. "
                f"The nearest is {nearest(name, classes)!r}."
            )
    phrases = [descriptions.get(name) or _as_words(name) for name in classes]
    # One Chinese character can be a word, and one Latin letter cannot.
    words = {tuple(re.findall(r"[^\W\d_]{2,}|[^\W\x00-\u2e7f]", phrase)) for phrase in phrases}
    if len(words - {()}) < 2:
        return []
    return [PROMPT.format(re.sub(r"(?i)^(an?|the) |\.$", "", phrase.strip())) for phrase in phrases]


def prompt_vectors(backbone: str, prompts: Sequence[str]) -> np.ndarray:
    """Unit vectors of shape (prompts, features), from the backbone's text tower."""
    return SentenceEncoder(backbone, _TEXT_TOWERS).embed(prompts, "Reading the class names")


def _as_words(name: str) -> str:
    """`003.Sooty_Albatross` and `SootyAlbatross` both become `Sooty Albatross`."""
    name = re.sub(r"^n?\d+[._-](?=\D)", "", name)
    return " ".join(re.sub(r"_|(?<=[a-z]{2})(?=[A-Z])", " ", name).split())
