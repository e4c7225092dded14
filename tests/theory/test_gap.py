import numpy as np
import pytest

from fdd_jax import theory
from fdd_jax.boosting.learner import fit_linear, mixed_weights
from fdd_jax.errors import UserError

UNIT = theory.Constants(l2=0.5, radius=2, largest_loss=3, delta=0.1)


def domains(rng):
    x = rng.normal(size=(40, 3))
    y = np.append(x[:28] @ rng.normal(size=3), x[28:] @ rng.normal(size=3)) + 0.3 * rng.normal(size=40)
    return x, y, rng.dirichlet(np.ones(40))


def test_gap_matches_the_normal_equations():
    x, y, weights = domains(np.random.default_rng(0))
    parts = [weights * (np.arange(40) < 28), weights * (np.arange(40) >= 28)]
    hs, ht = (np.linalg.solve(x.T * w @ x + 0.2 * 0.3 * np.eye(3), x.T * w @ y) for w in parts)
    difference = (x @ ht - y) ** 2 - (x @ hs - y) ** 2
    gap = theory.performance_gap(x[:28], y[:28], x[28:], y[28:], weights, l2=0.3, eta=0.2, loss="lq")
    assert (gap.source, gap.target) == pytest.approx((parts[0] @ difference, -parts[1] @ difference))
    norm = np.sqrt(gap.total / (2 * 0.3 * 0.6) + (hs @ hs + ht @ ht) / 2)
    assert theory.norm_bound(gap) == pytest.approx(norm)
    assert theory.hinge_loss_bound(gap, 2) == pytest.approx(1 + 2 * norm)
    assert theory.lq_loss_bound(gap, 2, 5, q=2) == pytest.approx((5 + 2 * norm) ** 2)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "lq"])
def test_norm_and_loss_bounds_hold(loss):
    rng = np.random.default_rng(1)
    for _ in range(25):
        x, y, weights = domains(rng)
        y = y if loss == "lq" else np.sign(y)
        options = {"l2": 10 ** rng.uniform(-2, 0), "loss": loss}
        gap = theory.performance_gap(
            x[:28], y[:28], x[28:], y[28:], weights, eta=rng.uniform(0.05, 0.49), **options
        )
        h, radius = fit_linear(x, y, weights, **options).coef[0], np.linalg.norm(x, axis=1).max()
        assert gap.total >= -1e-8
        assert np.linalg.norm(h) <= theory.norm_bound(gap) + 1e-6
        if loss == "lq":
            assert ((x @ h - y) ** 2).max() <= theory.lq_loss_bound(gap, radius, np.abs(y).max(), 2)
        else:
            assert (1 + np.abs(x @ h)).max() <= theory.hinge_loss_bound(gap, radius)


def test_y_discrepancy_keeps_the_absolute_value():
    assert theory.y_discrepancy([[1, 1], [0, 0]], [0, 0], [[1, 1], [1, 0]], [1, 1]) == 1


def test_linear_y_discrepancy_is_a_close_lower_estimate():
    rng = np.random.default_rng(2)
    xs, xt = rng.normal(size=(28, 1)), rng.normal(size=(12, 1))
    cuts = np.append(np.sort(np.vstack([xs, xt]), axis=0), [[-9]], axis=0)
    on_source, on_target = (np.vstack([cuts < x.T, cuts >= x.T]) for x in (xs, xt))
    for ys, yt in [(xs > 0, xt < 0), (xs > 0, xt > 0), (xs > 0, xt > 1)]:
        exact = theory.y_discrepancy(on_source, ys[:, 0], on_target, yt[:, 0])
        assert theory.linear_y_discrepancy(xs, ys[:, 0], xt, yt[:, 0]) <= exact + 1e-12
    assert theory.linear_y_discrepancy(xs, xs[:, 0] > 0, xt, xt[:, 0] < 0) > 0.9


@pytest.mark.parametrize("uneven", [False, True])
def test_theorem_a_and_corollary_a_as_printed(uneven):
    source, target = (np.full(99, 0.005), [0.505]) if uneven else (np.full(60, 0.01), np.full(40, 0.01))
    top, norm, log = np.max(target), np.linalg.norm(np.append(source, target)), np.log
    epsilon = min(
        8 * top + (8 * (norm**2 + top) + 3 * top) * np.sqrt(50 * log(10)),
        16 * top * norm * np.sqrt(200 * log(40)) + 3 * norm * np.sqrt(log(20) / 2),
    )
    expected = {"weighted_loss": 0.2, "estimation": epsilon, "discrepancy": 0.1 * source.sum()}
    assert theory.weighted_bound(0.2, source, target, 0.1, UNIT).terms == pytest.approx(expected)
    epsilon = min(
        8 * top + (8 * (norm**2 + top) + 3 * (norm / 10 + top)) * np.sqrt(50 * log(40)),
        16 * top * norm * np.sqrt(200 * log(80)) + 6 * norm * np.sqrt(log(40) / 2),
    )
    expected = {"best_loss": 0.2, "penalty": 8, "estimation": epsilon, "discrepancy": 0.2 * source.sum()}
    assert theory.excess_bound(0.2, 4, source, target, 0.1, UNIT).terms == pytest.approx(expected)


def test_proposition_a_and_lemma_a_as_printed():
    root = np.sqrt(2 * np.log(40))
    total = 0.2 + 16 * 0.01 * root + 3 * np.sqrt(np.log(20) / 200)
    assert theory.ensemble_bound(0.2, 100, 0.01, UNIT).total == pytest.approx(total)
    for zero_one, factor, largest in [(False, 32, 3), (True, 16, 1)]:
        total = 0.2 + factor * (1 / 400 + 1 / 100) * root + largest * root / 2 * (1 / 20 + 1 / 10)
        assert theory.y_discrepancy_bound(0.2, 400, 100, UNIT, zero_one=zero_one).total == pytest.approx(
            total
        )


def test_generalisation_bounds_hold_and_need_the_penalty_term():
    """Both domains are one distribution on eight points: true losses are exact, the discrepancy 0."""
    rng, weights = np.random.default_rng(3), mixed_weights(3000, 1000, 0.25)
    for _ in range(5):
        points = rng.uniform(-1, 1, (8, 2)) * [0.2, 0.2] + np.repeat([[0.7, 0], [-0.7, 0]], 4, axis=0)
        labels, mass = np.repeat([1, -1], 4), rng.dirichlet(np.ones(8))
        drawn = rng.choice(8, 4000, p=mass)
        h = fit_linear(points[drawn], labels[drawn], weights, l2=1, loss="hinge").coef[0]
        losses = np.maximum(0, 1 - labels * (points @ h))
        c = theory.Constants(l2=1, radius=1, largest_loss=2)
        parts = (weights[:3000], weights[3000:], 0, c)
        assert mass @ losses <= theory.weighted_bound(weights @ losses[drawn], *parts).total < 1.2
        assert mass @ losses <= theory.ensemble_bound(losses[drawn[3000:]].mean(), 1000, weights[-1], c).total
        # h* = (2, 0) has no loss at all.
        excess = theory.excess_bound(0, 2, *parts)
        assert excess.total - excess.terms["penalty"] < mass @ losses <= excess.total


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.performance_gap([[1]], [0], [[2]], [1], l2=1, eta=0.5), "eta must lie"),
        (lambda: theory.performance_gap([[1]], [0], [[2, 3]], [1], l2=1), "same columns"),
        (lambda: theory.Constants(l2=0, radius=1, largest_loss=1), "l2 must be above 0"),
        (lambda: theory.Constants(l2=1, radius=1, largest_loss=1, delta=1), "delta must lie"),
        (lambda: theory.weighted_bound(0, [0.5], [0.6], 0, UNIT), "sum to 1"),
        (lambda: theory.linear_y_discrepancy([[1], [2]], [0, 1], [[2]], [2]), "two classes"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(UserError, match=message):
        call()
