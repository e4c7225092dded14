import numpy as np
import pytest

from fdd_jax.inference import MANY_ROWS
from fdd_jax.model import Model
from fdd_jax.models.linear import LinearFunction
from fdd_jax.tasks import Classification


@pytest.mark.parametrize("width", [3, 300])
def test_any_number_of_rows_gets_the_same_bits_for_each(width):
    random = np.random.default_rng(0)
    rows, kernel = (random.standard_normal(shape, np.float32) for shape in ((2100, width), (width, 2)))
    model = Model(Classification(2), LinearFunction(), {"kernel": kernel, "bias": np.ones(2, np.float32)})
    together = model.outputs(rows)
    np.testing.assert_allclose(together, rows @ kernel + 1, atol=1e-4)
    many = np.arange(MANY_ROWS + 5) % len(rows)
    np.testing.assert_allclose(model.outputs(rows, many), together[many], atol=1e-4)
    for count in (0, 1, 16, 17, 65, 256, 1024, 1025):
        chosen = random.permutation(len(rows))[:count]
        np.testing.assert_array_equal(model.outputs(rows, chosen), together[chosen])
        np.testing.assert_array_equal(model.features(rows, chosen), rows[chosen])
