"""Texts to vectors, by a pretrained encoder that is never trained."""

import hashlib
import itertools
import json
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax.encoders.extraction import Extractor
from fdd_jax.encoders.feature_cache import FeatureCache
from fdd_jax.encoders.saved_weights import read_weights, require_same_model, write_weights
from fdd_jax.errors import UserError
from fdd_jax.files import ReadSettings, read_json
from fdd_jax.models.bert import PADDING
from fdd_jax.models.checkpoints import WEIGHTS
from fdd_jax.models.hub import Catalogue, fingerprint
from fdd_jax.models.pretrained import build_module
from fdd_jax.models.text_models import (
    TEXT_ENCODERS,
    TOKENIZER,
    TextModel,
    read_text_model,
    read_text_variables,
    text_model_folder,
)

# Part of the cache key. Raise it when an encoder's vectors change by more than rounding.
VECTORS_VERSION = 1
# A text is padded to the next of these, so few shapes are compiled, and its neighbours do not matter.
LENGTHS = (32, 64, 96, 128, 192, 256, 384, 512)
# About as much work as one image, which is the extractor's unit.
_TOKENS_PER_UNIT = 256
_TEXTS_AT_ONCE = 8192
_SETTINGS_FILE, _WEIGHTS_FILE = "sentences.json", "text_encoder.safetensors"


class SentenceEncoder:
    """Texts to float32 vectors of unit length. Vectors are cached, and weights are read only for new texts.

    Args:
        name: `e5_small`, `minilm`, `multilingual`, a Hugging Face name, or a folder.
        catalogue: Where short names are looked up.
    """

    def __init__(self, name: str, catalogue: Catalogue = TEXT_ENCODERS) -> None:
        self.name, self.catalogue = catalogue.portable(name), catalogue

    def embed(self, texts: Sequence[str], title: str = "Reading texts") -> np.ndarray:
        if not len(texts):
            return np.empty((0, self.width), np.float32)
        # Half of a surrogate pair is no character, and the tokenizer would refuse it.
        encoded = [text.encode(errors="replace") for text in texts]
        digests = [hashlib.sha256(text).digest() for text in encoded]
        return self.cache.get(
            digests, partial(self._extract, encoded), f"The text encoder {self.name}", title
        )

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's token numbers, with the model's prefix and marks, cut to what the model reads."""
        from tokenizers import Truncation

        texts = [self.model.prefix + (text.lower() if self.model.lower_case else text) for text in texts]
        encodings = self._tokenizer.encode_batch(texts, padding=None, truncation=Truncation(self.length))
        return [encoding.ids for encoding in encodings]

    def program(self, tokens: jax.Array) -> jax.Array:
        """The vectors of rows of token numbers, which are padded with -1."""
        return self._vectors(self._variables, tokens)

    @property
    def length(self) -> int:
        return self.model.architecture["length"]

    @property
    def width(self) -> int:
        return self.model.architecture.get("features") or self.model.architecture["width"]

    @property
    def cache(self) -> FeatureCache:
        return FeatureCache.of(VECTORS_VERSION, asdict(self.model), self.fingerprint)

    @cached_property
    def model(self) -> TextModel:
        return read_text_model(self._folder, self.name)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self._folder, (WEIGHTS, TOKENIZER))

    @cached_property
    def tokenizer_json(self) -> bytes:
        return (self._folder / TOKENIZER).read_bytes()

    def save(self, folder: Path, light: bool = False) -> None:
        """With `light`, records the encoder's name and hash in place of its weights and tokenizer."""
        settings: dict[str, Any] = {
            "name": self.name,
            "model": asdict(self.model),
            "fingerprint": self.fingerprint,
        }
        if not light:
            (folder / TOKENIZER).write_bytes(self.tokenizer_json)
            settings["sha256"] = write_weights(folder / _WEIGHTS_FILE, self._variables)
        (folder / _SETTINGS_FILE).write_text(json.dumps(settings, indent=2))

    @classmethod
    def load(cls, folder: Path, read: ReadSettings = read_json) -> Self:
        settings = read(folder / _SETTINGS_FILE)
        encoder = cls(settings["name"])
        encoder.model = TextModel(**settings["model"])
        if "sha256" in settings:
            encoder._variables = read_weights(folder / _WEIGHTS_FILE, settings["sha256"])
            encoder.tokenizer_json = (folder / TOKENIZER).read_bytes()
            encoder.fingerprint = settings["fingerprint"]
        require_same_model(
            f"The text encoder {encoder.name}", folder, encoder.fingerprint, settings["fingerprint"]
        )
        return encoder

    def _extract(self, texts: list[bytes], rows: list[int]) -> Generator[tuple[Sequence[int], np.ndarray]]:
        ignores_padding = self.model.architecture["family"] == "bert"
        lengths = [*(length for length in LENGTHS if ignores_padding and length < self.length), self.length]
        for some in itertools.batched(rows, _TEXTS_AT_ONCE):
            tokens = dict(zip(some, self.tokenize([texts[row].decode() for row in some]), strict=True))
            by_length: dict[int, list[int]] = {}
            for row in some:
                by_length.setdefault(next(n for n in lengths if n >= len(tokens[row])), []).append(row)
            for length, alike in by_length.items():
                scale = max(1, _TOKENS_PER_UNIT // length)
                chunks = list(itertools.batched(alike, self._extractor.chunk * scale))
                padded = (pad([tokens[row] for row in chunk], length) for chunk in chunks)
                with closing(self._extractor.map(padded, scale)) as results:
                    yield from zip(chunks, results, strict=True)

    def _vectors(self, variables: dict[str, Any], tokens: jax.Array) -> jax.Array:
        # Without this, accelerators round float32 products, and their vectors differ from a CPU's.
        with jax.default_matmul_precision("highest"):
            vectors: Any = build_module(self.model.architecture).apply(variables, tokens)
        return vectors / jnp.maximum(jnp.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    @cached_property
    def _folder(self) -> Path:
        return text_model_folder(self.name, self.catalogue)

    @cached_property
    def _variables(self) -> dict[str, Any]:
        return read_text_variables(self._folder, self.model.architecture)

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._vectors, self._variables)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        content = self.tokenizer_json
        try:
            return Tokenizer.from_str(content.decode()).compile()
        except Exception as error:  # The library raises no narrower type.
            raise UserError(f"Cannot read the {TOKENIZER} of {self.name}: {error}. Copy it again.") from error

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_extractor", "_tokenizer", "_folder")
        }


def pad(tokens: Sequence[Sequence[int]], length: int) -> np.ndarray:
    padded = np.full((len(tokens), length), PADDING, np.int32)
    for row, ids in zip(padded, tokens, strict=True):
        row[: len(ids)] = ids
    return padded
