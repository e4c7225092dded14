"""ResNet's convolution, with a faster form for a CPU that runs the same weights many times."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax.models.backbone_layers import product_type

# Applying a module with this collection mutable fills it with rearranged kernels. While it is among the
# variables, those stand in for the parameters, so it is for frozen weights only.
CPU_KERNELS = "cpu_kernels"

# Winograd's F(4×4, 3×3) (Lavin and Gray 2016): 16 outputs from 36 products per pair of channels, not 144.
_INPUT = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
# On smaller maps, reading the larger kernel costs more than the products that it saves.
_WINOGRAD_MIN_SIDE = 14


def convolve(module: nn.Module, x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    """Convolves (batch, height, width, in) with (size, size, in, out), padded by size // 2 on each side."""
    size, _, channels, features = kernel.shape
    asked = module.is_mutable_collection(CPU_KERNELS) and not module.is_mutable_collection("params")
    if size > 3 or not (asked or module.has_variable(CPU_KERNELS, "rearranged")):
        padding, layouts = [(size // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            x, kernel.astype(x.dtype), (stride, stride), padding, dimension_numbers=layouts
        )
    tiled = size == 3 and stride == 1 and x.shape[1] >= _WINOGRAD_MIN_SIDE

    def rearrange() -> jax.Array:
        if tiled:
            return _transform(_KERNEL, kernel).reshape(36, channels, features)
        return kernel.reshape(-1, features).astype(x.dtype)

    rearranged = module.variable(CPU_KERNELS, "rearranged", rearrange).value
    return (_winograd(x, rearranged) if tiled else _product(x, rearranged, size, stride)).astype(x.dtype)


def _product(x: jax.Array, matrix: jax.Array, size: int, stride: int) -> jax.Array:
    """One matrix product, with a row for each output pixel's neighbourhood."""
    _, height, width, _ = x.shape
    x = jnp.pad(x, [(0, 0), *[(size // 2,) * 2] * 2, (0, 0)])
    shifts = [x[:, i : i + height : stride, j : j + width : stride] for i, j in np.ndindex(size, size)]
    patches = jnp.concatenate(shifts, axis=-1)
    y = jnp.matmul(patches.reshape(-1, len(matrix)), matrix, preferred_element_type=product_type())
    return y.reshape(*patches.shape[:-1], -1)


def _winograd(x: jax.Array, kernels: jax.Array) -> jax.Array:
    batch, height, width, channels = x.shape
    rows, columns = -(-height // 4), -(-width // 4)
    x = jnp.pad(x, [(0, 0), (1, 4 * rows + 1 - height), (1, 4 * columns + 1 - width), (0, 0)])
    strips = jnp.stack([x[:, :, j : j + 4 * columns - 3 : 4] for j in range(6)])
    tiles = jnp.stack([strips[:, :, i : i + 4 * rows - 3 : 4] for i in range(6)])
    y = _transform(_OUTPUT, _transform(_INPUT, tiles).reshape(36, -1, channels) @ kernels)
    y = y.reshape(4, 4, batch, rows, columns, -1).transpose(2, 3, 0, 4, 1, 5)
    return y.reshape(batch, 4 * rows, 4 * columns, -1)[:, :height, :width]


def _transform(matrix: Any, tiles: jax.Array) -> jax.Array:
    """Multiplies both leading axes by `matrix`, and flattens them into one."""
    both_axes = np.kron(matrix, matrix).astype(np.float32)
    return jnp.dot(both_axes, tiles.reshape(both_axes.shape[1], -1))
