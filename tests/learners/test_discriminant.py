from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fdd_jax.learners import discriminant
from fdd_jax.learners.discriminant import DiscriminantLearner
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification


def problem_of(labels, truth, offset=0.0, seed=0):
    """Classes that overlap a little, in 16 correlated columns. The offset is partly along the first class."""
    random = np.random.default_rng(seed)
    mixing = np.eye(16) + 0.1 * random.normal(size=(16, 16))
    source, target = (
        (3 * np.eye(16)[y] + random.normal(size=(len(y), 16))) @ mixing for y in (labels, truth)
    )
    target += offset * (mixing[0] + mixing[9])
    task = Classification(int(labels.max()) + 1)
    return Problem(task, np.float32(source), labels, np.float32(target), np.arange(len(labels)))


@pytest.mark.parametrize("seed", range(3))
def test_the_logits_are_proportional_to_scikit_learns(seed, monkeypatch):
    monkeypatch.setattr(discriminant, "_SHRINKAGES", (1 / 16,))
    labels = np.arange(300) % 2
    problem = problem_of(labels, labels, seed=seed)
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5).fit(problem.source, labels)
    ours = np.diff(DiscriminantLearner().fit(problem).outputs(problem.target))[:, 0]
    expected = theirs.decision_function(problem.target)
    np.testing.assert_allclose(ours / ours.std(), expected / expected.std(), atol=1e-3)


def test_its_confidence_is_about_its_accuracy():
    labels = np.arange(1500) % 3
    problem = problem_of(labels, labels)
    predicted = DiscriminantLearner().fit(problem).predict(problem.target)
    assert predicted.max(axis=1).mean() == pytest.approx(
        np.mean(predicted.argmax(axis=1) == labels), abs=0.03
    )


@pytest.mark.parametrize("truth", [np.arange(600) % 2, np.int64(np.arange(600) % 6 > 0)])
def test_self_training_undoes_an_offset_whatever_the_class_shares(truth):
    problem = problem_of(np.arange(600) % 2, truth, offset=2.5)
    plain, adapted = (
        np.mean(DiscriminantLearner(flag).fit(problem).outputs(problem.target).argmax(axis=1) == truth)
        for flag in (False, True)
    )
    assert adapted > max(plain + 0.04, 0.9)


@pytest.mark.parametrize("train", [[0, 1, 2], [0, 1, 3, 4]])
def test_one_row_of_a_class_is_enough_and_a_class_with_none_is_never_predicted(train):
    labels = np.arange(30) % 3
    problem = replace(problem_of(labels, labels), train=np.array(train))
    for flag in (False, True):
        predicted = DiscriminantLearner(flag).fit(problem).predict(problem.source)
        assert np.isfinite(predicted).all() and set(predicted.argmax(axis=1)) == set(labels[train])
