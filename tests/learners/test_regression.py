"""The learners of values, their ranges, and f-DD between two regressors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor

from fdd_jax.config import make_config
from fdd_jax.config.learner import network_learner
from fdd_jax.learners.linear import RobustLinearLearner
from fdd_jax.learners.ranges import WithRanges
from fdd_jax.learners.trees import BoostedTreesLearner, ExtraTreesLearner
from fdd_jax.problem import Problem
from fdd_jax.tasks import Regression
from fdd_jax.training.hooks import Hooks


def problem_of(noise, rows=4000, shift=0.0, seed=0):
    """The label is the first column plus noise. `shift` moves the second, which says nothing about it."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(2, rows, 5)).astype(np.float32)
    x[1, :, 1] += shift
    y = (x[..., 0] + noise(x[..., 0], random.normal(size=(2, rows)))).astype(np.float32)
    return Problem(Regression(), x[0], y[0], x[1], np.arange(rows // 2), np.arange(rows // 2, rows)), y[1]


BOOSTING = {"max_iter": 10, "learning_rate": 0.15, "max_leaf_nodes": 16, "max_bins": 63}


@pytest.mark.parametrize(
    ("learner", "theirs"),
    [
        (BoostedTreesLearner(10, loss="squared_error"), HistGradientBoostingRegressor(**BOOSTING)),
        (
            BoostedTreesLearner(10, loss="absolute_error"),
            HistGradientBoostingRegressor("absolute_error", **BOOSTING),
        ),
        (ExtraTreesLearner(3, 10, values=True), ExtraTreesRegressor(10, min_samples_leaf=2, random_state=3)),
    ],
)
def test_the_trees_values_are_scikit_learns(learner, theirs):
    problem, _ = problem_of(lambda x, z: z, 600)
    expected = theirs.fit(problem.source[:300], problem.labels[:300]).predict(problem.target)
    np.testing.assert_allclose(learner.fit(problem).predict(problem.target)[:, 0], expected, atol=1e-5)


def test_wild_labels_do_not_steer_the_linear_model():
    problem, _ = problem_of(lambda x, z: np.where(z > 1.6, 50, 0.1 * z))
    variables = RobustLinearLearner().fit(problem).variables
    np.testing.assert_allclose(
        [*variables["kernel"][:, 0], *variables["bias"]], [1, 0, 0, 0, 0, 0], atol=0.06
    )


def test_with_no_shift_the_ranges_are_the_noises_own_quantiles():
    problem, _ = problem_of(lambda x, z: np.exp(z / 2) - 1)
    problem = replace(problem, task=Regression(100, 10))
    value, low, high = WithRanges(RobustLinearLearner()).fit(problem).predict(problem.target).T
    ends = 10 * (np.exp(norm.ppf([0.05, 0.95]) / 2) - 1)
    np.testing.assert_allclose(value, 100 + 10 * problem.target[:, 0], atol=1.5)
    np.testing.assert_allclose([np.mean(low - value), np.mean(high - value)], ends, rtol=0.12)


@pytest.mark.parametrize("seed", range(3))
def test_ranges_follow_the_noise_and_hold_nine_labels_in_ten(seed):
    problem, truth = problem_of(lambda x, z: z * (0.2 + (x > 0)), seed=seed)
    _, low, high = WithRanges(RobustLinearLearner()).fit(problem).predict(problem.target).T
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.9, abs=0.03)
    assert np.mean((high - low)[problem.target[:, 0] > 0.5]) > 2 * np.mean(
        (high - low)[problem.target[:, 0] < -0.5]
    )


def test_ranges_widen_with_the_shift_unless_the_target_is_unseen():
    def width(shift, adapts=True):
        problem, _ = problem_of(lambda x, z: z, shift=shift)
        return np.mean(
            np.diff(WithRanges(RobustLinearLearner(), adapts).fit(problem).predict(problem.source)[:, 1:])
        )

    assert width(4, adapts=False) == width(0, adapts=False) == pytest.approx(2 * norm.ppf(0.95), 0.06)
    assert width(0) < 1.1 * width(0, adapts=False) < width(2) < width(4)


def test_training_shrinks_a_known_discrepancy():
    """Between N(0, 1) and N(2, 1), KL is 2 each way. A critic shows less, since its values are bounded."""
    problem, truth = problem_of(lambda x, z: 0.1 * z, shift=2)
    settings = {"source": "s", "target": "t", "task": "regression", "method": "kl", "steps": 1000}
    settings |= {"network": {"width": 32, "dropout": 0.0}, "batch_size": 128, "eta": 0.3}

    def train(reversal):
        records = []
        learner = network_learner(make_config(settings | {"reversal_max": reversal}))
        model = learner.fit(problem, Hooks(log=records.append))
        return records[-1]["discrepancy"], np.abs(model.predict(problem.target)[:, 0] - truth).mean()

    (watched, _), (opposed, error) = train(0.0), train(1.0)
    print(f"Discrepancy: {watched:.2f} with no reversal, {opposed:.2f} with it; target error {error:.3f}")
    assert 1 < watched < 2.1
    assert abs(opposed) < 0.1 and error < 0.2
