"""A pretrained model's weights inside a run folder, which then needs no download."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from flax import traverse_util

from fdd_jax.errors import UserError
from fdd_jax.models.hub import content_digest
from fdd_jax.models.pretrained import read_tensors


def write_weights(path: Path, variables: dict[str, Any]) -> str:
    """Returns the hash that `read_weights` needs."""
    from safetensors.numpy import save

    flat = traverse_util.flatten_dict(variables, sep="/")
    content = save({name: np.asarray(array, order="C") for name, array in flat.items()})
    path.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def read_weights(path: Path, sha256: str) -> dict[str, Any]:
    tensors = read_tensors(path)
    if content_digest(path).hex() != sha256:
        raise UserError(f"{path} has changed since the run was saved. Copy the run folder again.")
    return traverse_util.unflatten_dict(tensors, sep="/")


def require_same_model(model: str, folder: Path, found: str, saved: str) -> None:
    """For a run that holds only its model's name and hash."""
    if found != saved:
        raise UserError(
            f"{model} is not the one that {folder} was trained with: its hash is {found[:12]}, "
            f"not {saved[:12]}. Restore those weights, or train again."
        )
