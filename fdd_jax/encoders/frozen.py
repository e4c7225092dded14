"""A pretrained backbone that is never trained, so that each image passes through it only once."""

import functools
import hashlib
import itertools
import json
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import (
    DECODING_VERSION,
    check_images,
    image_chunks,
    image_digests,
    require_images,
)
from fdd_jax.data.resizing import Resizing
from fdd_jax.encoders.extraction import Extractor
from fdd_jax.encoders.feature_cache import FeatureCache
from fdd_jax.encoders.preprocessing import SQUARE_CROP, published_resizing
from fdd_jax.encoders.saved_weights import read_weights, require_same_model, write_weights
from fdd_jax.errors import UserError
from fdd_jax.files import ReadSettings, read_json
from fdd_jax.models.backbone_layers import IMAGE_SIZE
from fdd_jax.models.checkpoints import CONFIG, PREPROCESSOR, WEIGHTS, Architecture
from fdd_jax.models.convolution import CPU_KERNELS
from fdd_jax.models.hub import fingerprint
from fdd_jax.models.pretrained import BACKBONES, build_module, checkpoint_folder, load_backbone
from fdd_jax.plugins import is_plugin

# Part of the cache key. Raise it when a backbone's features change by more than rounding.
FEATURES_VERSION = 1
PRECISIONS = ("float32", "bfloat16")
_SETTINGS_FILE, _WEIGHTS_FILE = "frozen.json", "backbone.safetensors"


class FrozenEncoder:
    """Images to a backbone's features, after the resize and crop that it was published with.

    Features are cached by image content. Weights are read only when some image is new.

    Args:
        backbone: Any name that `models.pretrained.load_backbone` takes.
        precision: The type of the backbone's products. Features are float32 either way.
    """

    def __init__(self, backbone: str, precision: str = "float32") -> None:
        if precision not in PRECISIONS:
            raise UserError(f"precision={precision} is not supported. Choose {' or '.join(PRECISIONS)}.")
        self.backbone = BACKBONES.portable(backbone)
        self.precision = precision

    def encode(self, data: Dataset) -> np.ndarray:
        require_images(data)
        if not len(data):
            return np.empty((0, jax.eval_shape(self.program, self._one_image()).shape[1]), np.float32)
        compute = functools.partial(self._extract, data)
        model, title = f"The backbone {self.backbone}", f"Features of {data.name}"
        return self.cache.get(image_digests(data), compute, model, title)

    def _extract(self, data: Dataset, rows: list[int]) -> Generator[tuple[Sequence[int], np.ndarray]]:
        check_images(data, rows)
        chunk = self._extractor.chunk
        with closing(self._extractor.map(image_chunks(data, self.resizing, 3, rows, chunk))) as results:
            yield from zip(itertools.batched(rows, chunk), results, strict=True)

    def input_spec(self) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)

    def program(self, batch: jax.Array) -> jax.Array:
        return self._features(self._variables(), batch)

    def describe(self) -> dict[str, Any]:
        return self.resizing.describe(3)

    def save(self, folder: Path, light: bool = False) -> None:
        """With `light`, records the backbone's name and hash in place of its weights."""
        settings: dict[str, Any] = {
            "backbone": self.backbone,
            "precision": self.precision,
            "fingerprint": self.fingerprint,
            "resizing": asdict(self.resizing),
        }
        if not light:
            architecture, variables = self._weights
            sha256 = write_weights(folder / _WEIGHTS_FILE, variables)
            settings |= {"architecture": architecture, "sha256": sha256}
        (folder / _SETTINGS_FILE).write_text(json.dumps(settings, indent=2))

    @classmethod
    def load(cls, folder: Path, read: ReadSettings = read_json) -> Self:
        settings = read(folder / _SETTINGS_FILE)
        encoder = cls(settings["backbone"], settings["precision"])
        encoder.resizing = Resizing(**settings["resizing"])
        if "architecture" in settings:
            variables = read_weights(folder / _WEIGHTS_FILE, settings["sha256"])
            encoder._weights = settings["architecture"], variables
            encoder.fingerprint = settings["fingerprint"]
        require_same_model(
            f"The backbone {encoder.backbone}", folder, encoder.fingerprint, settings["fingerprint"]
        )
        return encoder

    @cached_property
    def resizing(self) -> Resizing:
        return (
            SQUARE_CROP if is_plugin(self.backbone) else published_resizing(checkpoint_folder(self.backbone))
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the backbone's weights and settings, whatever it is called and wherever it lies."""
        if not is_plugin(self.backbone):
            return fingerprint(checkpoint_folder(self.backbone), (CONFIG, PREPROCESSOR, WEIGHTS))
        digest = hashlib.sha256()
        for name, array in sorted(traverse_util.flatten_dict(self._weights[1], sep="/").items()):
            digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
        return digest.hexdigest()

    @property
    def cache(self) -> FeatureCache:
        return FeatureCache.of(*self._cache_key)

    @cached_property
    def _cache_key(self) -> list[Any]:
        parts = [FEATURES_VERSION, DECODING_VERSION, asdict(self.resizing), self.precision, self.fingerprint]
        if is_plugin(self.backbone):
            # The user's code can change while its weights stay the same.
            parts.append(jax.jit(self._features).lower(self._variables(), self._one_image()).as_text())
        return parts

    @cached_property
    def _weights(self) -> tuple[Architecture, dict[str, Any]]:
        # `program` may be the first to ask, from inside a trace, and a user's function must give real arrays.
        with jax.core.eval_context():
            backbone = load_backbone(self.backbone)
        if backbone.variables is None:
            raise UserError(
                f"{self.backbone} has no weights, so it cannot be frozen. "
                "Name a function that returns (module, variables), or train the backbone."
            )
        return backbone.architecture, backbone.variables

    @cached_property
    def _extractor(self) -> Extractor:
        variables = self._variables()
        if jax.default_backend() == "cpu":
            image = np.zeros(self._one_image().shape, np.float32)
            rearrange = jax.jit(lambda given: self._module.apply(given, image, False, mutable=CPU_KERNELS)[1])
            variables = variables | rearrange(variables)
        return Extractor(self._features, variables)

    def _variables(self) -> dict[str, Any]:
        variables = self._weights[1]
        if self.precision == "float32" or is_plugin(self.backbone):
            return variables
        # Rounds the kernels once, instead of in every batch.
        return jax.tree_util.tree_map_with_path(
            lambda path, array: array.astype(jnp.bfloat16) if path[-1].key == "kernel" else array, variables
        )

    @cached_property
    def _module(self) -> Any:
        with jax.core.eval_context():
            return build_module(self._weights[0], jnp.dtype(self.precision))

    def _features(self, variables: dict[str, Any], images: jax.Array) -> jax.Array:
        # Without this, accelerators round float32 products, and their features differ from a CPU's.
        with jax.default_matmul_precision("highest" if self.precision == "float32" else "default"):
            features = self._module.apply(variables, images.astype(jnp.float32) / 255, False)
        if features.ndim != 2:
            raise UserError(
                f"The backbone {self.backbone} returns shape {features.shape}. Return (batch, features)."
            )
        return features.astype(jnp.float32)

    def _one_image(self) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((1, *self.input_spec().shape), np.uint8)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_extractor", "_module")}
