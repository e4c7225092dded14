"""ResNet's convolution, in the form that each platform runs fastest."""

import jax

from fdd_jax.models.backbone_layers import dot_general


def convolve(x: jax.Array, kernel: jax.Array, stride: int, train: bool) -> jax.Array:
    if kernel.shape[0] == 1:
        x = x[:, ::stride, ::stride]
        y = dot_general(x.reshape(-1, x.shape[-1]), kernel[0, 0], (((1,), (0,)), ((), ())))
        return y.reshape(*x.shape[:-1], -1).astype(x.dtype)
    padding = [(kernel.shape[0] // 2,) * 2] * 2
    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
