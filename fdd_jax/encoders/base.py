"""What every encoder offers. An encoder is fixed before training and saved with the run."""

from pathlib import Path
from typing import Any, Protocol, Self

import jax

from fdd_jax.data.dataset import Dataset
from fdd_jax.files import ReadSettings, read_json
from fdd_jax.problem import Rows


class Encoder(Protocol):
    """Turns items into rows: float32 vectors, or uint8 images of shape (height, width, channels).

    An item's row does not depend on the items around it, nor on any label. Encoders can be pickled.
    """

    def encode(self, data: Dataset) -> Rows:
        """One row per item, in order. Raises `UserError` for data of another kind or shape."""

    def input_spec(self) -> jax.ShapeDtypeStruct:
        """The shape and type of one item in the numeric array that `program` takes."""

    def program(self, batch: jax.Array) -> jax.Array:
        """The rows of `encode`, from a numeric array, in JAX that exports for any batch size and platform."""

    def describe(self) -> dict[str, Any]:
        """JSON that tells someone without this package how to prepare the array that `program` takes."""

    def save(self, folder: Path) -> None:
        """Writes all that `load` needs into an existing folder, with no pickles."""

    @classmethod
    def load(cls, folder: Path, read: ReadSettings = read_json) -> Self: ...


def holds_images(data: Dataset) -> bool:
    return data.kind in ("image_files", "pixels")
