"""A run folder's model."""

from pathlib import Path

import numpy as np
from flax import traverse_util
from safetensors.numpy import save

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.encoders.saving import load_encoder
from fdd_jax.files import replacing, write_json
from fdd_jax.model import Model
from fdd_jax.models.pretrained import read_tensors
from fdd_jax.predictor import Predictor
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.migration import read_encoder_settings
from fdd_jax.trust.familiarity import Familiarity


def load(path: str | Path) -> Predictor:
    """Opens the model of a finished run. It needs neither the training data nor a network.

    Args:
        path: The run folder, from this release or an earlier one.

    Raises:
        UserError: If the folder is not a finished run.
    """
    run = RunFolder(path)
    manifest = run.read_manifest()
    run.read_result()
    return Predictor(
        read_model(run),
        load_encoder(run.encoder, read_encoder_settings),
        ReadOptions(**manifest["reading"]),
        manifest["classes"],
        manifest["label_type"],
        run.read_config(),
        Familiarity(**read_tensors(run.familiarity)) if run.familiarity.exists() else None,
    )


def read_model(run: RunFolder) -> Model:
    variables = traverse_util.unflatten_dict(read_tensors(run.weights), sep="/")
    return Model.rebuild(run.read_manifest()["model"], variables)


def save_model(run: RunFolder, model: Model) -> None:
    write_tensors(run.weights, traverse_util.flatten_dict(model.variables, sep="/"))
    write_json(run.manifest, run.read_manifest() | {"model": model.describe()})


def write_tensors(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with replacing(path) as partial:
        partial.write_bytes(save({name: np.asarray(array, order="C") for name, array in arrays.items()}))
