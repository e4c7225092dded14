"""The paper's backbone for digits."""

import flax.linen as nn
from jax import Array

from fdd_jax.models.conv_pool import ConvPool


class LeNet(nn.Module):
    """Maps images in [0, 1] to features: 800 of them for 28×28 pixels."""

    channel_dropout: float = 0.5

    @nn.compact
    def __call__(self, images: Array, train: bool) -> Array:
        x = (2 * images - 1).transpose(1, 2, 3, 0)
        x = nn.relu(ConvPool(20, name="conv1")(x))
        x = nn.relu(ConvPool(50, name="conv2")(x))
        # Dropping whole channels commutes with the pooling and the ReLU, and costs least after them.
        x = nn.Dropout(self.channel_dropout, broadcast_dims=(0, 1))(x, deterministic=not train)
        return x.reshape(-1, x.shape[-1]).T
