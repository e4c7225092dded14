"""The arrays that are kept of scikit-learn's models predict as those models do."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from fdd_jax.learners.linear import LinearLearner
from fdd_jax.learners.samples import source_sample
from fdd_jax.learners.trees import BoostedTreesLearner, ExtraTreesLearner
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification

BOOSTING = {"learning_rate": 0.15, "max_leaf_nodes": 16, "max_bins": 63}
PAIRS = {
    "linear": (LinearLearner(), LogisticRegression(tol=1e-6), 3e-3),
    "boosted": (
        BoostedTreesLearner(rounds=10),
        HistGradientBoostingClassifier(max_iter=10, **BOOSTING),
        1e-5,
    ),
    "extra": (
        ExtraTreesLearner(3, trees=10),
        ExtraTreesClassifier(10, min_samples_leaf=2, random_state=3),
        1e-5,
    ),
}


def problem_of(classes):
    x, y = make_classification(600, 6, n_informative=4, n_classes=classes, random_state=classes)
    # Rounded values put many rows right beside a threshold.
    x = x.round(1).astype(np.float32)
    return Problem(Classification(classes), x[:400], y[:400], x[400:], np.arange(400))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", PAIRS)
def test_probabilities_are_scikit_learns(name, classes):
    (learner, theirs, tolerance), problem = PAIRS[name], problem_of(classes)
    expected = theirs.fit(problem.source, problem.labels).predict_proba(problem.target)
    np.testing.assert_allclose(learner.fit(problem).predict(problem.target), expected, atol=tolerance)


@pytest.mark.parametrize("name", PAIRS)
def test_a_row_of_weight_zero_has_no_influence(name):
    learner, problem = PAIRS[name][0], replace(problem_of(2), weights=np.arange(400) % 2 * 2.0)
    spoiled = replace(problem, labels=np.where(problem.weights > 0, problem.labels, 1 - problem.labels))
    np.testing.assert_array_equal(*(learner.fit(each).predict(problem.target) for each in (problem, spoiled)))


def test_a_sample_of_a_large_source_keeps_its_rarest_class():
    labels = (np.arange(10_000) == 777).astype(int)
    rows = np.arange(10_000, dtype=np.float32)[:, None]
    sample = source_sample(Problem(Classification(2), rows, labels, rows, np.arange(10_000)), 50)
    assert len(sample.rows) <= 52 and sample.rows[sample.labels == 1].tolist() == [[777]]


def test_self_training_learns_a_word_that_only_the_target_uses():
    random, y = np.random.default_rng(0), np.arange(600) % 2
    shared = (2 * y - 1 + 1.5 * random.normal(size=600))[:, None]
    own = (2 * y - 1 + 0.3 * random.normal(size=600))[:, None]
    source, target = (np.float32(np.hstack([shared, column])) for column in (0 * own, own))
    problem = Problem(Classification(2), source, y, target, np.arange(600), parts={"words": slice(0, 2)})
    plain, trained = (
        np.mean(LinearLearner(each).fit(problem).predict(target).argmax(1) == y) for each in (False, True)
    )
    assert trained > plain + 0.04
