"""Run folders of earlier formats, read as today's. Nothing here changes a folder."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np

from fdd_jax.encoders.words import SPACED_WORD
from fdd_jax.files import intact, read_json
from fdd_jax.plugins import is_plugin

FORMAT = 2
_FORMAT_1_CHECKPOINT_KEYS = {
    r"^estimate\.": "objective.adaptation.belief.",
    r"^objective\.method\b": "objective.adaptation.terms.method",
}


def current_manifest(manifest: dict[str, Any], weights: Path) -> dict[str, Any]:
    """Format 1 did not describe its model, and left that to the config."""
    if manifest["format"] != 1:
        return manifest
    config = {key: value for key, value in manifest["config"].items() if key != "information"}
    function: dict[str, Any] = {"kind": "gapboost"}
    if config["method"] != "gapboost":
        layers = dict(config["network"])
        lenet = {"family": "lenet", "channel_dropout": layers.pop("channel_dropout")}
        function = {
            "kind": "network",
            "layers": layers,
            "architecture": lenet if config["backbone"] == "lenet" else manifest["architecture"],
            "crop_size": config["crop_size"],
            "latent": (config["method"] if is_plugin(config["method"]) else 64)
            if _has_latent(weights)
            else None,
        }
    model = {"task": {"classes": len(manifest["classes"])}, "function": function, "notes": {}}
    # Every stack of three axes was read as images.
    images = config["backbone"] != "none" and not is_plugin(config["backbone"])
    reading = manifest["reading"] | {"array_kind": "images" if images else None}
    return manifest | {"format": FORMAT, "config": config, "model": model, "reading": reading}


def read_encoder_settings(path: Path) -> dict[str, Any]:
    """Format 1 decoded images in full, cropped every backbone's alike, and had fewer rules for cells."""
    settings = read_json(path)
    if path.name == "images.json":
        return {"draft": False} | settings
    if path.name == "frozen.json":
        return {"resizing": {"size": 256, "crop": 224, "draft": False}} | settings
    if path.name == "tabular.json":
        settings["schema"].setdefault("word", SPACED_WORD)
        for column in settings["schema"]["columns"]:
            if (day_first := column.pop("day_first", None)) is not None:
                column["rule"] = "dmy" if day_first else "mdy"
    return settings


def current_checkpoint(arrays: dict[str, Any]) -> dict[str, Any]:
    """In format 1, the belief about the target stood beside the objective's state."""
    for old, new in _FORMAT_1_CHECKPOINT_KEYS.items():
        arrays = {re.sub(old, new, key): array for key, array in arrays.items()}
    return arrays


def current_sample(sample: dict[str, np.ndarray], predictions: Path) -> dict[str, np.ndarray]:
    """Format 1 saved only the row numbers of the doubtful items. Its predictions name them."""
    if "doubtful_items" in sample:
        return sample
    with intact(predictions), predictions.open(encoding="utf-8", newline="") as file:
        items = [row["item"] for row in csv.DictReader(file)]
        return sample | {"doubtful_items": np.array([items[row] for row in sample["doubtful_rows"]])}


def _has_latent(weights: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "np") as file:
            return any(key.startswith("params/latent/") for key in file.keys())  # noqa: SIM118
    except (OSError, SafetensorError):
        return False  # The run is unfinished, or whoever reads the weights will name the fault.
