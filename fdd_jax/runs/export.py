"""A run's model as one archive that needs only JAX."""

import json
import zipfile
from pathlib import Path

import jax
from jax import Array

from fdd_jax.files import replacing
from fdd_jax.runs.saved_model import load
from fdd_jax.runs.use import refuse_overwriting

PLATFORMS = ("cpu", "cuda", "tpu")
USAGE = (
    "program = jax.export.deserialize(bytearray(archive.read('model.jaxexport'))); "
    "program.call(batch) takes any number of items along the first axis, "
    "and returns each one's probabilities in the order of `classes`."
)


def export(path: Path, out: Path) -> None:
    """Writes a zip of `model.jaxexport` and `model.json`."""
    model = load(path)
    refuse_overwriting(out, path, model)
    item = model.encoder.input_spec()

    def probabilities(batch: Array) -> Array:
        return model.model.program(model.encoder.program(batch))

    batch = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("items"), *item.shape), item.dtype)
    program = jax.export.export(jax.jit(probabilities), platforms=PLATFORMS)(batch)
    description = {
        "format": 1,
        "usage": USAGE,
        "jax": jax.__version__,
        "classes": model.classes,
        "columns": list(getattr(model.encoder, "columns", ())),
        "input": model.encoder.describe(),
    }
    with replacing(out) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("model.jaxexport", bytes(program.serialize()))
        archive.writestr("model.json", json.dumps(description, indent=2, ensure_ascii=False))
