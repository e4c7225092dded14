"""A run's model as one archive that runs without this package."""

import json
import zipfile
from pathlib import Path

import jax
from jax import Array

from fdd_jax.data.arrays import ARRAY_SUFFIXES
from fdd_jax.data.tables.files import TABLE_SUFFIXES
from fdd_jax.encoders.base import Encoder
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.encoders.texts import TextEncoder
from fdd_jax.errors import UserError
from fdd_jax.files import replacing
from fdd_jax.models.text_models import TOKENIZER
from fdd_jax.predictor import Predictor
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.outputs import claiming
from fdd_jax.runs.saved_model import load

PLATFORMS = ("cpu", "cuda", "tpu")
USAGE = (
    "program = jax.export.deserialize(bytearray(archive.read('model.jaxexport'))); "
    "program.call(batch) takes any number of items along the first axis, "
    "and returns each one's {}."
)


def export(path: Path, out: Path, overwrite: bool = False) -> None:
    """Writes a zip of `model.jaxexport` and `model.json`, with the tokenizer if the model reads text."""
    if out.suffix.lower() in (*TABLE_SUFFIXES, *ARRAY_SUFFIXES):
        raise UserError(f"--out {out} is named like data, but an export is a zip archive. End it in .zip.")
    model = load(path)
    with claiming(out, overwrite, RunFolder(path), model.config.paths):
        _write_archive(model, out)


def _write_archive(model: Predictor, out: Path) -> None:
    item = model.encoder.input_spec()

    def predict(batch: Array) -> Array:
        return model.model.program(model.encoder.program(batch))

    batch = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("items"), *item.shape), item.dtype)
    program = jax.export.export(jax.jit(predict), platforms=PLATFORMS)(batch)
    files = (
        {TOKENIZER: model.encoder.sentences.tokenizer_json} if isinstance(model.encoder, TextEncoder) else {}
    )
    description = {
        "format": 1,
        "usage": USAGE.format(
            "probabilities in the order of `classes`"
            if model.classes
            else "value, and the low and high ends of its 90% range"
        ),
        "jax": jax.__version__,
        "requires": ["jax", "flatbuffers", *_to_prepare_input(model.encoder)],
        "classes": model.classes,
        "columns": list(getattr(model.encoder, "columns", ())),
        "input": model.encoder.describe(),
    }
    with replacing(out) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("model.jaxexport", bytes(program.serialize()))
        archive.writestr("model.json", json.dumps(description, indent=2, ensure_ascii=False))
        for name, content in files.items():
            archive.writestr(name, content)


def _to_prepare_input(encoder: Encoder) -> list[str]:
    if isinstance(encoder, TextEncoder):
        return ["tokenizers"]
    return [] if isinstance(encoder, TabularEncoder) else ["pillow"]
