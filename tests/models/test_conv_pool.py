import flax.linen as nn
import jax
import numpy as np
import pytest

from fdd_jax.models.conv_pool import by_convolution, by_matrix_products


def plain_layer(x, kernel):
    y = jax.lax.conv_general_dilated(x, kernel, (1, 1), "VALID", dimension_numbers=("HWCN", "HWIO", "NHWC"))
    return nn.max_pool(y, (2, 2), (2, 2)).transpose(1, 2, 3, 0)


@pytest.mark.parametrize("height, width, channels", [(28, 28, 1), (12, 12, 20), (21, 18, 3), (11, 14, 2)])
def test_both_forms_match_the_plain_layer(height, width, channels):
    random = np.random.default_rng(0)
    x = random.normal(size=(height, width, channels, 3)).astype(np.float32)
    kernel = random.normal(size=(5, 5, channels, 4)).astype(np.float32) / (5 * channels**0.5)
    cotangent = random.normal(size=((height - 4) // 2, (width - 4) // 2, 4, 3)).astype(np.float32)

    def value_and_gradients(layer):
        value, pull_back = jax.vjp(layer, x, kernel)
        return value, *pull_back(cotangent)

    plain, *forms = (
        jax.jit(value_and_gradients, static_argnums=0)(f)
        for f in (plain_layer, by_matrix_products, by_convolution)
    )
    for form in forms:
        for ours, theirs in zip(form, plain, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())
