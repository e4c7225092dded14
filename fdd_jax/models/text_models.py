"""Text encoders by name: a short name, a Hugging Face name, or a local folder."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from fdd_jax.errors import UserError
from fdd_jax.models.checkpoints import CONFIG, WEIGHTS, Architecture, require_settings, siglip_tower
from fdd_jax.models.hub import Catalogue, content_digest
from fdd_jax.models.pretrained import build_module, check_shapes, read_variables

TEXT_ENCODERS = Catalogue(
    "text_encoder",
    {
        "e5_small": "intfloat/e5-small-v2",
        "minilm": "sentence-transformers/all-MiniLM-L6-v2",
        "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    },
    "none, a Hugging Face name, or a folder",
    " With text_encoder=none, words are only counted, which needs no download.",
)
TOKENIZER, _POOLING, _LIMITS = "tokenizer.json", "1_Pooling/config.json", "sentence_bert_config.json"
MAX_TOKENS = 512
# No file of an E5 model says that it was trained with a prefix, so it is known by its name or its weights.
_E5_SMALL_WEIGHTS = "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1"


@dataclass(frozen=True)
class TextModel:
    """A text encoder, but for its weights and its tokenizer.

    Attributes:
        architecture: For `build_module`. Its `length` is the most tokens that are read of a text.
        prefix: What the model expects before each text.
        lower_case: Whether texts are put in lower case before they reach the tokenizer.
    """

    architecture: Architecture
    prefix: str = ""
    lower_case: bool = False


def text_model_folder(name: str, catalogue: Catalogue = TEXT_ENCODERS) -> Path:
    optional = [_POOLING, _LIMITS] if catalogue == TEXT_ENCODERS else []
    return catalogue.folder(name, [CONFIG, WEIGHTS, TOKENIZER], optional)


def read_text_model(folder: Path, name: str) -> TextModel:
    try:
        config, pooling, limits = (_settings(folder / file) for file in (CONFIG, _POOLING, _LIMITS))
        if config["model_type"] == "siglip":
            return TextModel(_siglip(config["text_config"]), lower_case=True)
        e5 = (
            re.search(r"\be5[-_]", Path(name).name)
            or content_digest(folder / WEIGHTS).hex() == _E5_SMALL_WEIGHTS
        )
        return TextModel(
            _bert(config, pooling, limits), "query: " if e5 else "", limits.get("do_lower_case", False)
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        reason = f"{CONFIG} lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"Cannot use the text encoder in {folder}: {reason}. "
            "Give a BERT, RoBERTa, XLM-RoBERTa or DistilBERT model saved by transformers."
        ) from error


def read_text_variables(folder: Path, architecture: Architecture) -> dict[str, Any]:
    params = read_variables(folder, architecture)["params"]
    if architecture["family"] == "bert" and "positions" in params:
        start = _first_position(_settings(folder / CONFIG))
        # Every token is of the first segment, so that embedding is part of each position's.
        segment = params.pop("segments", [0])[0]
        params["positions"] = params["positions"][start : start + architecture["length"]] + segment
    tokens = jax.ShapeDtypeStruct((1, architecture["length"]), jnp.int32)
    check_shapes(build_module(architecture).init, tokens, {"params": params}, folder)
    return {"params": params}


def _settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _first_position(config: dict[str, Any]) -> int:
    return config.get("pad_token_id", 1) + 1 if "roberta" in config["model_type"] else 0


def _bert(config: dict[str, Any], pooling: dict[str, Any], limits: dict[str, Any]) -> Architecture:
    if (kind := config["model_type"]) not in ("bert", "roberta", "xlm-roberta", "distilbert"):
        raise ValueError(f"its architecture is {kind}")
    require_settings(
        config, {"hidden_act": "gelu", "activation": "gelu", "position_embedding_type": "absolute"}
    )
    keys = (
        ("dim", "n_layers", "n_heads", "hidden_dim")
        if kind == "distilbert"
        else ("hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
    )
    positions = config["max_position_embeddings"] - _first_position(config)
    return {
        "family": "bert",
        "vocabulary": config["vocab_size"],
        "length": min(positions, limits.get("max_seq_length") or MAX_TOKENS, MAX_TOKENS),
        **{
            ours: config[theirs]
            for ours, theirs in zip(("width", "depth", "heads", "hidden"), keys, strict=True)
        },
        "epsilon": config.get("layer_norm_eps", 1e-12),
        "first_token": pooling.get("pooling_mode_cls_token", pooling.get("pooling_mode") == "cls"),
    }


def _siglip(tower: dict[str, Any]) -> Architecture:
    shared, vocabulary = siglip_tower(tower), tower.get("vocab_size", 32_000)
    return shared | {
        "family": "siglip_texts",
        "vocabulary": vocabulary,
        "length": tower.get("max_position_embeddings", 64),
        # SigLIP 2 has Gemma's tokenizer. The first SigLIP pads with its end token.
        "pad_token": 0 if vocabulary == 256_000 else 1,
        "features": tower.get("projection_size") or shared["width"],
    }
