import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp

from fdd_jax import divergences
from fdd_jax.losses import fdd_loss, reverse_gradient


def test_a_reversed_tree_keeps_its_values_and_types_and_turns_its_gradient():
    tree = {"a": jnp.array([1.0, 2.0]), "b": jnp.bfloat16(3)}

    def total(tree, strength):
        return sum((leaf**2).sum() for leaf in reverse_gradient(tree, strength).values())

    value, (gradient, of_strength) = jax.jit(jax.value_and_grad(total, (0, 1)))(tree, 0.25)
    assert (value, of_strength, gradient["b"], gradient["b"].dtype) == (14, 0, -1.5, jnp.bfloat16)
    np.testing.assert_array_equal(gradient["a"], [-0.5, -1])


@pytest.mark.parametrize("seed", range(3))
def test_the_loss_is_minus_the_weighted_estimate_at_the_predicted_classes(seed):
    random = np.random.default_rng(seed)
    source, target = random.normal(size=(2, 7, 3)), random.normal(size=(2, 5, 3))
    u, v = random.random(7), random.random(5)
    p, q = (np.array([c[np.argmax(z)] for z, c in zip(*side, strict=True)]) for side in (source, target))
    expected = logsumexp(q, b=v / v.sum()) - np.average(p, weights=u)
    assert fdd_loss(*source, *target, source_weights=u, target_weights=v) == pytest.approx(expected, abs=1e-5)
    assert fdd_loss(*source, *target, estimator=lambda p, q: p.max()) == pytest.approx(-p.max())


@pytest.mark.parametrize("estimator", [divergences.kl, divergences.chi2])
def test_a_batch_that_is_spread_over_an_axis_gives_the_whole_batchs_loss_and_gradient(estimator):
    whole = np.random.default_rng(0).normal(size=(4, 12, 3)).astype(np.float32)

    def loss(scale, arrays, axis_name=None):
        return fdd_loss(*(scale * arrays), estimator=estimator, axis_name=axis_name)

    shares = whole.reshape(4, 3, 4, 3).swapaxes(0, 1)
    spread = jax.vmap(lambda share: jax.value_and_grad(loss)(1.0, share, "i"), axis_name="i")(shares)
    np.testing.assert_allclose(np.mean(spread, axis=1), jax.value_and_grad(loss)(1.0, whole), rtol=1e-4)
