"""A run folder's model."""

from pathlib import Path
from typing import Any

import numpy as np
from flax import traverse_util
from safetensors.numpy import save

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.encoders.choice import load_encoder
from fdd_jax.errors import UserError
from fdd_jax.files import read_json, replacing
from fdd_jax.models.pretrained import read_tensors
from fdd_jax.runs.folder import RunFolder
from fdd_jax.training.model import Model

ENCODER_KIND = "kind.json"


def load(path: str | Path) -> Model:
    """The model of a finished run. It needs neither the training data nor a network."""
    run = RunFolder(path)
    manifest = run.read_manifest()
    if not run.result.exists():
        raise UserError(f"{run.path} has not finished training. Run the same command again to resume it.")
    return Model(
        run.read_config(),
        manifest["classes"],
        manifest["label_type"],
        ReadOptions(**manifest["reading"]),
        load_encoder(read_json(run.encoder / ENCODER_KIND), run.encoder),
        manifest["architecture"],
        traverse_util.unflatten_dict(read_tensors(run.weights), sep="/"),
    )


def save_weights(run: RunFolder, variables: dict[str, Any]) -> None:
    flat = traverse_util.flatten_dict(variables, sep="/")
    with replacing(run.weights) as partial:
        partial.write_bytes(save({name: np.asarray(array, order="C") for name, array in flat.items()}))
