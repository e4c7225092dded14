import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.linear_model import LogisticRegression

from fdd_jax.boosting.ensemble import from_rounds
from fdd_jax.boosting.lbfgs import Accuracy
from fdd_jax.boosting.rounds import Plan, Rounds, Setting, cap_weights, favour_target, gapboost, vote
from fdd_jax.boosting.tradaboost import tradaboost

EXACT = Accuracy(1e-16, 300)
SOURCE, TARGET, L2, ROUNDS = 90, 30, 0.01, 5


def capped(weights, cap):
    return np.minimum(brentq(lambda c: np.minimum(c * weights, cap).sum() - 1, 0, 1e12) * weights, cap)


def learner(x, y, weights):
    model = LogisticRegression(alpha=2 * L2, fit_intercept=False, solver="newton-cg", tol=1e-10)
    return model.fit(x, y, sample_weight=weights / weights.sum())


def domains(classes):
    rng = np.random.default_rng(classes)
    y = np.arange(SOURCE + TARGET) % classes
    centres = 1.2 * rng.normal(size=(classes, 4))
    x = centres[y] + rng.normal(size=(len(y), 4))
    x[SOURCE:] += rng.normal(size=(classes, 4))[y[SOURCE:]]
    return x, y


@pytest.mark.parametrize(
    ("weights", "cap", "expected"),
    [
        ([0.9, 0.05, 0.05], 0.5, [0.5, 0.25, 0.25]),
        ([0.6, 0.3, 0.06, 0.04], 0.4, [0.4, 0.4, 0.12, 0.08]),
        ([5.0, 0.0, 1.0], 0.5, [0.5, 0.0, 0.5]),
    ],
)
def test_cap_check_values(weights, cap, expected):
    np.testing.assert_allclose(cap_weights(jnp.array(weights), cap), expected, atol=1e-6)


def test_cap_matches_a_search_for_its_constant():
    rng = np.random.default_rng(0)
    weights, caps = rng.lognormal(sigma=4, size=(50, 30)), rng.uniform(0.04, 0.6, 50)
    expected = [capped(*case) for case in zip(weights, caps, strict=True)]
    np.testing.assert_allclose(jax.vmap(cap_weights)(weights, caps), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("wrong", "classes", "expected"),
    [(2, 2, np.log(4)), (0, 2, np.log(19)), (5, 2, 0), (7, 2, 0), (10, 2, 0), (6, 4, np.log(2))],
)
def test_votes(wrong, classes, expected):
    assert vote(jnp.full(10, 0.1), jnp.arange(10) < wrong, classes) == pytest.approx(expected, abs=1e-5)


def test_first_learner_decides_if_none_beats_chance():
    ensemble = from_rounds(Rounds(jnp.array([[[2.0]], [[-8.0]]]), jnp.zeros(2)), hard=False)
    np.testing.assert_allclose(ensemble.kernels, [[[-1, 1]]])


@pytest.mark.parametrize(("rows", "share", "expected"), [(20, 0.3, 0.3), (2, 0.3, 0.04), (900, 0.3, 0.5)])
def test_target_share_is_a_floor_with_a_limit_per_row(rows, share, expected):
    weights = favour_target(jnp.ones(900 + rows), 900, share)
    assert (weights[900:].sum(), weights.sum()) == pytest.approx((expected, 1), abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_gapboost_matches_a_loop_over_scikit_learn(classes):
    x, y = domains(classes)
    rho = np.repeat([-0.9, -0.2], [SOURCE, TARGET])
    weights, learners, votes = np.full(len(y), 1 / len(y)), [], []
    for _ in range(ROUNDS):
        parts = (slice(None), slice(SOURCE), slice(SOURCE, None))
        h, h_source, h_target = (learner(x[part], y[part], weights[part]) for part in parts)
        wrong = h.predict(x) != y
        votes.append(max(0, np.log((1 - weights @ wrong) / (weights @ wrong) * (classes - 1))))
        learners.append(h.coef_)
        disputed = h_source.predict(x) != h_target.predict(x)
        weights = capped(weights * np.exp(votes[-1] * wrong + rho * disputed), TARGET**-0.5)

    # The extra rows have weight 0, and must change nothing.
    x, y = np.vstack([x, 9 * x[:7]]), np.append(y, y[:7])
    with jax.enable_x64():
        plan, active = Plan(SOURCE, classes, ROUNDS, accuracy=EXACT), 1.0 * (np.arange(len(y)) < len(rho))
        ours = jax.jit(gapboost, static_argnums=0)(plan, x, y, active, Setting(L2, -0.9, -0.2))
    np.testing.assert_allclose(ours.votes, votes, atol=1e-4)
    np.testing.assert_allclose(ours.learners, learners, atol=1e-4)
    assert np.asarray(ours.top_target_weight).max() <= TARGET**-0.5 + 1e-6


def test_tradaboost_matches_a_loop_over_scikit_learn():
    x, y = domains(2)
    beta, weights, votes = 1 / (1 + np.sqrt(2 * np.log(SOURCE) / ROUNDS)), np.ones(len(y)), []
    for _ in range(ROUNDS):
        wrong = learner(x, y, weights).predict(x) != y
        error = np.average(wrong[SOURCE:], weights=weights[SOURCE:]) or 0.5 / TARGET
        votes.append(max(0, np.log((1 - error) / error)))
        weights = weights * np.repeat([beta, np.exp(votes[-1])], [SOURCE, TARGET]) ** wrong
    with jax.enable_x64():
        ours = jax.jit(tradaboost, static_argnums=0)(
            Plan(SOURCE, 2, ROUNDS, accuracy=EXACT), x, y, y * 0.0 + 1, L2
        )
    np.testing.assert_allclose(ours.votes, [0, 0, *votes[2:]], atol=1e-4)
