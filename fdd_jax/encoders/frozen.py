"""A pretrained backbone that is never trained, so that each image passes through it only once."""

import hashlib
import json
from contextlib import closing
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from filelock import FileLock
from flax import traverse_util
from tqdm import tqdm

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import (
    DECODING_VERSION,
    check_images,
    file_digest,
    image_chunks,
    image_digests,
    require_images,
)
from fdd_jax.data.resizing import Resizing
from fdd_jax.encoders.extraction import Extractor
from fdd_jax.encoders.feature_cache import FeatureCache
from fdd_jax.encoders.preprocessing import SQUARE_CROP, published_resizing
from fdd_jax.errors import UserError
from fdd_jax.models.backbone_layers import IMAGE_SIZE
from fdd_jax.models.checkpoints import CONFIG, PREPROCESSOR, WEIGHTS, Architecture
from fdd_jax.models.convolution import CPU_KERNELS
from fdd_jax.models.pretrained import HUB_NAMES, build_module, checkpoint_folder, load_backbone, read_tensors
from fdd_jax.paths import cache_dir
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
        folder = Path(backbone).expanduser()
        self.backbone = str(folder.absolute()) if backbone not in HUB_NAMES and folder.is_dir() else backbone
        self.precision = precision

    def encode(self, data: Dataset) -> np.ndarray:
        require_images(data)
        if not len(data):
            return np.empty((0, jax.eval_shape(self.program, self._one_image()).shape[1]), np.float32)
        digests = image_digests(data)
        cache = FeatureCache(cache_dir() / "features" / f"{self._cache_key}.sqlite")
        if missing := cache.missing(digests):
            check_images(data, missing)
            # A process that wants the same images waits for these features instead of computing them too.
            images_key = hashlib.sha256(b"".join(digests)).hexdigest()[:16]
            with FileLock(cache.path.with_suffix(f".{images_key}.lock")):
                self._extract(data, digests, cache)
        return cache.read(digests)

    def _extract(self, data: Dataset, digests: list[bytes], cache: FeatureCache) -> None:
        if not (rows := cache.missing(digests)):
            return
        extractor = self._extractor
        chunks = image_chunks(data, self.resizing, 3, rows, extractor.chunk)
        done = len(data) - len(rows)
        bar = tqdm(desc=f"Features of {data.name}", initial=done, total=len(data), unit="image", disable=None)
        with bar, closing(extractor.map(chunks)) as results:
            for start, features in zip(range(0, len(rows), extractor.chunk), results, strict=True):
                if not np.isfinite(features).all():
                    raise UserError(
                        f"The backbone {self.backbone} gives NaN or infinite features. Check its weights."
                    )
                cache.write([digests[row] for row in rows[start : start + len(features)]], features)
                bar.update(len(features))

    def input_spec(self) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)

    def program(self, batch: jax.Array) -> jax.Array:
        return self._features(self._variables(), batch)

    def describe(self) -> dict[str, Any]:
        return self.resizing.describe(3)

    def save(self, folder: Path, light: bool = False) -> None:
        """With `light`, records the backbone's name and hash in place of its weights."""
        from safetensors.numpy import save

        settings: dict[str, Any] = {
            "backbone": self.backbone,
            "precision": self.precision,
            "fingerprint": self.fingerprint,
            "resizing": asdict(self.resizing),
        }
        if not light:
            architecture, variables = self._weights
            flat = traverse_util.flatten_dict(variables, sep="/")
            content = save({name: np.asarray(array, order="C") for name, array in flat.items()})
            (folder / _WEIGHTS_FILE).write_bytes(content)
            settings |= {"architecture": architecture, "sha256": hashlib.sha256(content).hexdigest()}
        (folder / _SETTINGS_FILE).write_text(json.dumps(settings, indent=2))

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = json.loads((folder / _SETTINGS_FILE).read_text())
        encoder = cls(settings["backbone"], settings["precision"])
        # A run that does not say was trained on square crops of images that were decoded in full.
        encoder.resizing = Resizing(**settings.get("resizing", asdict(replace(SQUARE_CROP, draft=False))))
        if "architecture" in settings:
            path = folder / _WEIGHTS_FILE
            tensors = read_tensors(path)
            if file_digest(path).hex() != settings["sha256"]:
                raise UserError(f"{path} has changed since the run was saved. Copy the run folder again.")
            encoder._weights = settings["architecture"], traverse_util.unflatten_dict(tensors, sep="/")
            encoder.fingerprint = settings["fingerprint"]
        elif encoder.fingerprint != settings["fingerprint"]:
            raise UserError(
                f"The backbone {encoder.backbone} is not the one that {folder} was trained with: its hash is "
                f"{encoder.fingerprint[:12]}, not {settings['fingerprint'][:12]}. "
                "Restore those weights, or train again."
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
        digest = hashlib.sha256()
        if is_plugin(self.backbone):
            for name, array in sorted(traverse_util.flatten_dict(self._weights[1], sep="/").items()):
                digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
        else:
            folder = checkpoint_folder(self.backbone)
            for path in filter(Path.exists, (folder / CONFIG, folder / PREPROCESSOR, folder / WEIGHTS)):
                digest.update(file_digest(path))
        return digest.hexdigest()

    @cached_property
    def _cache_key(self) -> str:
        parts = [FEATURES_VERSION, DECODING_VERSION, asdict(self.resizing), self.precision, self.fingerprint]
        if is_plugin(self.backbone):
            # The user's code can change while its weights stay the same.
            parts.append(jax.jit(self._features).lower(self._variables(), self._one_image()).as_text())
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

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
