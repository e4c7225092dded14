import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from fdd_jax import divergences as d

S, T = np.float32([0.5, -1, 2, 0]), np.float32([1, 0.25, -0.5, 1.5])
NUMERICAL = {
    "conjugate_kl": d.from_conjugate(lambda y: jnp.exp(y - 1)),
    "conjugate_chi2": d.from_conjugate(lambda y: y**2 / 4 + y),
    "phi_kl": d.from_phi(lambda x: x * jnp.log(x)),
}
EVERY = d.ESTIMATORS | NUMERICAL
every_estimator = pytest.mark.parametrize("estimator", EVERY.values(), ids=EVERY)


def with_gradients(estimator):
    return jax.jit(jax.value_and_grad(estimator, (0, 1)))


def assert_close(actual, expected, atol=1e-5):
    jax.tree.map(lambda a, e: np.testing.assert_allclose(a, e, atol=atol, rtol=1e-5), actual, expected)


@pytest.mark.parametrize(
    "name, forward, backward",
    [
        ("kl", -0.445939, -0.393555),
        ("reverse_kl", -0.393555, -0.445939),
        ("chi2", -0.331055, -0.105469),
        ("opt_kl", -0.059104, -0.047681),
        ("opt_chi2", 0.045918, 0.022500),
        ("jeffreys_shared", -0.839494, -0.839494),
    ],
)
def test_check_values(name, forward, backward):
    estimator = jax.jit(d.ESTIMATORS[name])
    assert_close([estimator(S, T), estimator(T, S)], [forward, backward], atol=2e-6)
    assert_close(d.absolute(estimator)(S, T), abs(forward), atol=2e-6)


def distributions(seed):
    p, q = np.random.default_rng(seed).dirichlet(np.full(5, 3.0), 2)
    kl, reverse, middle = np.sum(p * np.log(p / q)), np.sum(q * np.log(q / p)), (p + q) / 2
    js = np.sum(p * np.log(p / middle) + q * np.log(q / middle))
    chi2, ratio = np.sum((p - q) ** 2 / q), p / q
    best = {
        "kl": (d.kl, np.log(ratio), kl),
        "reverse_kl": (d.reverse_kl, -np.log(ratio), reverse),
        "chi2": (d.chi2, 2 * ratio, chi2),
        "jeffreys": (lambda *a, **k: d.jeffreys(*a, (2.0, 0.5), **k), np.log(ratio), 2 * kl + reverse / 2),
        "opt_kl": (d.opt_kl, np.log(ratio), kl),
        "fdal_pearson": (d.fdal_pearson, 2 * (ratio - 1), chi2),
        "fdal_js": (d.fdal_js, np.log(ratio), js),
        "bounded_domain": (d.from_conjugate(lambda y: -1 - jnp.log(-y)), -1 / ratio, reverse),
        "hellinger": (
            d.from_phi(lambda x: (x**0.5 - 1) ** 2),
            1 - ratio**-0.5,
            np.sum((p**0.5 - q**0.5) ** 2),
        ),
    }
    return p, q, best


@pytest.mark.parametrize("name", distributions(0)[2])
def test_the_best_critic_attains_the_divergence_and_none_exceeds_it(name):
    estimator = distributions(0)[2][name][0]
    estimates = jax.jit(jax.vmap(lambda g, p, q: estimator(g, g, p_weights=p, q_weights=q), (0, None, None)))
    for seed in range(5):
        p, q, best = distributions(seed)
        _, critic, truth = best[name]
        noise = np.random.default_rng(seed).normal(size=(200, 5)) * np.linspace(0, 2, 200)[:, None]
        values = estimates(critic + noise, p, q)
        assert values[0] == pytest.approx(truth, abs=2e-5)
        assert values.max() <= truth + 2e-5


def test_opt_chi2_attains_chi2_but_for_its_unbiased_variance():
    critic = np.float32([0.8 / 0.3, 0.2 / 0.7])
    on_p, on_q = np.repeat(critic, [800, 200]), np.repeat(critic, [300, 700])
    assert d.opt_chi2(on_p, on_q) == pytest.approx((0.25 / 0.3 + 0.25 / 0.7) * 999 / 1000, rel=1e-5)


def test_only_the_mirrored_jeffreys_can_be_positive():
    weights = {"p_weights": np.float32([0.8, 0.2]), "q_weights": np.float32([0.3, 0.7])}
    critics = np.stack([np.linspace(-5, 5, 2001), np.zeros(2001)], axis=1)
    mirrored, shared = (
        jax.vmap(lambda g, f=f: f(g, g, **weights))(critics).max() for f in (d.jeffreys, d.jeffreys_shared)
    )
    assert_close([mirrored, shared], [1.116796, 0])


@pytest.mark.parametrize("name", NUMERICAL)
def test_numerical_alpha_agrees_with_the_closed_form(name):
    numerical, closed = with_gradients(NUMERICAL[name]), with_gradients(d.ESTIMATORS[name.split("_")[1]])
    for seed in range(5):
        p, q = np.random.default_rng(seed).normal(3 * seed, 1 + seed, (2, 16)).astype(np.float32)
        assert_close(numerical(p, q), closed(p, q))


@every_estimator
def test_a_zero_weight_masks_even_nan(estimator):
    mask = np.float32([3, 3, 3, 3, 0])
    masked = with_gradients(lambda p, q: estimator(p, q, p_weights=mask, q_weights=mask))
    value, gradients = with_gradients(estimator)(S, T)
    expected = value, tuple(np.pad(g, (0, 1)) for g in gradients)
    assert_close(masked(np.float32([*S, np.nan]), np.float32([*T, 1e30])), expected)


@every_estimator
def test_a_mapped_batch_gives_the_whole_batchs_value_and_gradient(estimator):
    p, q = np.random.default_rng(0).normal(size=(2, 12)).astype(np.float32)

    def on_one_device(p, q):
        value, gradient = jax.value_and_grad(lambda scale: estimator(scale * p, q**2 * scale, axis_name="i"))(
            0.7
        )
        return value, jax.lax.pmean(gradient, "i")

    expected = jax.jit(jax.value_and_grad(lambda scale: estimator(scale * p, q**2 * scale)))(0.7)
    assert_close(jax.jit(jax.vmap(on_one_device, axis_name="i"))(p.reshape(3, 4), q.reshape(3, 4)), expected)


@every_estimator
def test_huge_and_constant_critics_stay_finite(estimator):
    huge, flat, function = np.float32([1e4, -1e4, 0, 1e4]), np.ones(4, np.float32), with_gradients(estimator)
    for p, q in [(huge, -huge), (flat, flat), (huge, flat), (flat, huge), (0 * flat, 0 * flat)]:
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(function(p, q)))


def test_opt_kl_never_falls_below_kl():
    p, q = np.random.default_rng(0).normal(0, 4, (2, 500, 6)).astype(np.float32)
    assert np.all(jax.vmap(d.opt_kl)(p, q) >= jax.vmap(d.kl)(p, q) - 1e-5)


def test_importing_loads_no_other_heavy_library():
    code = (
        "import sys, fdd_jax.divergences; print({'flax', 'optax', 'sklearn', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
