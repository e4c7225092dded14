"""Saving an encoder of any kind into a folder, and loading it again."""

from pathlib import Path

from fdd_jax.encoders.base import Encoder
from fdd_jax.encoders.frozen import FrozenEncoder
from fdd_jax.encoders.images import ImageEncoder
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.encoders.texts import TextEncoder
from fdd_jax.files import ReadSettings, read_json, write_json

_KINDS: dict[str, type[Encoder]] = {
    "frozen": FrozenEncoder,
    "images": ImageEncoder,
    "tabular": TabularEncoder,
    "texts": TextEncoder,
}
_MARKER = "kind.json"


def is_saved(folder: Path) -> bool:
    return (folder / _MARKER).exists()


def save_encoder(encoder: Encoder, folder: Path, light: bool) -> None:
    """With `light`, pretrained weights are named and not copied."""
    folder.mkdir(exist_ok=True)
    if isinstance(encoder, FrozenEncoder | TextEncoder):
        encoder.save(folder, light)
    else:
        encoder.save(folder)
    # The marker comes last: with it, the encoder's files are whole.
    write_json(folder / _MARKER, next(kind for kind, type_ in _KINDS.items() if type(encoder) is type_))


def load_encoder(folder: Path, read: ReadSettings) -> Encoder:
    return _KINDS[read_json(folder / _MARKER)].load(folder, read)
