"""ResNet (He et al. 2016), with the stride on the 3×3 convolution as in torchvision and timm."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from fdd_jax.models.backbone_layers import IMAGENET_MEAN, IMAGENET_STD, standardise
from fdd_jax.models.convolution import convolve


class ConvNorm(nn.Module):
    features: int
    size: int
    stride: int
    dtype: Any
    axis_name: str | None

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", nn.initializers.he_normal(), shape)
        x = convolve(self, x.astype(self.dtype), kernel, self.stride)
        return nn.BatchNorm(not train, momentum=0.9, dtype=self.dtype, axis_name=self.axis_name, name="norm")(
            x
        )


class Block(nn.Module):
    width: int
    stride: int
    bottleneck: bool
    dtype: Any
    axis_name: str | None

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        conv = functools.partial(ConvNorm, dtype=self.dtype, axis_name=self.axis_name)
        if self.bottleneck:
            y = nn.relu(conv(self.width, 1, 1, name="conv1")(x, train))
            y = nn.relu(conv(self.width, 3, self.stride, name="conv2")(y, train))
            y = conv(4 * self.width, 1, 1, name="conv3")(y, train)
        else:
            y = nn.relu(conv(self.width, 3, self.stride, name="conv1")(x, train))
            y = conv(self.width, 3, 1, name="conv2")(y, train)
        if self.stride != 1 or x.shape[-1] != y.shape[-1]:
            x = conv(y.shape[-1], 1, self.stride, name="shortcut")(x, train)
        return nn.relu(x + y)


class ResNet(nn.Module):
    """Images in [0, 1] to the mean of the last feature map. The defaults are ResNet-50's."""

    depths: tuple[int, ...] = (3, 4, 6, 3)
    bottleneck: bool = True
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD
    dtype: Any = jnp.float32
    axis_name: str | None = None

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = standardise(images, self.mean, self.std)
        x = nn.relu(ConvNorm(64, 7, 2, self.dtype, self.axis_name, name="stem")(x, train))
        x = nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1)))
        for stage, depth in enumerate(self.depths):
            for index in range(depth):
                stride = 2 if stage and not index else 1
                name = f"stage{stage}_block{index}"
                x = Block(64 << stage, stride, self.bottleneck, self.dtype, self.axis_name, name=name)(
                    x, train
                )
        return x.mean((1, 2), dtype=jnp.float32)
