"""Learning from a few target labels, and scoring that honestly."""

from dataclasses import replace

import numpy as np
import pytest

from fdd_jax.evaluation import Evaluator
from fdd_jax.learners.committee import Committee
from fdd_jax.learners.linear import LinearLearner
from fdd_jax.learners.members import Member
from fdd_jax.learners.pooling import Pooled, pooled
from fdd_jax.learners.teaching import Taught, TaughtCommittee, weigh
from fdd_jax.learners.trees import ExtraTreesLearner
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification
from fdd_jax.trust.estimate import estimate_accuracy

TASK, TREES = Classification(2), ExtraTreesLearner(trees=20)
COMMITTEE = Committee((Member("linear", LinearLearner()), Member("trees", TREES)))
SOURCE, TARGET = np.float32(np.random.default_rng(0).normal(size=(2, 400, 4)) + np.reshape([0, 3], (2, 1, 1)))


def problem_of(truth, count=60):
    given = np.int32(np.where(np.arange(400) < count, truth, -1))
    return Problem(TASK, SOURCE, np.int32(SOURCE[:, 0] > 0), TARGET, np.arange(400), target_labels=given)


@pytest.mark.parametrize("count, copies", [(3, 12), (50, 100), (300, 300)])
def test_labelled_rows_join_the_source_with_a_bounded_share(count, copies):
    truth = np.arange(400) % 2
    joined, rows = pooled(problem_of(truth, count)), np.arange(copies) % count
    np.testing.assert_array_equal(joined.source[joined.train], np.r_[SOURCE, TARGET[rows]])
    np.testing.assert_array_equal(joined.labels[400:], truth[rows])
    np.testing.assert_array_equal(joined.source[399:401], [SOURCE[-1], TARGET[0]])


def test_weight_goes_to_the_voter_that_is_right_on_the_counted_rows():
    labels = np.arange(60) % 2
    right = np.log(np.eye(2)[labels] * 0.8 + 0.1)
    votes = np.stack([right, right[:, ::-1]])
    votes[:, 40:] = votes[::-1, 40:]
    first, last = (
        weigh(TASK, votes, labels, rows, np.full(2, 0.5))
        for rows in (np.arange(60) < 40, np.arange(60) >= 40)
    )
    assert first[0] > 0.9 * first.sum() and last[1] > 0.9 * last.sum()


def test_labels_mend_a_shift_that_nothing_else_can_see():
    truth = np.int32(TARGET[:, 1] > 3)
    problem = problem_of(truth)
    plain, taught = (
        COMMITTEE.fit(replace(problem, target_labels=None)),
        TaughtCommittee(COMMITTEE).fit(problem),
    )
    before, after = (
        np.mean(each.predict(TARGET)[60:].argmax(axis=1) == truth[60:]) for each in (plain, taught)
    )
    assert before < 0.6 and after > 0.85
    estimate = estimate_accuracy(problem, taught, np.ones(400, bool))
    assert estimate.low < after < estimate.high < estimate.low + 0.25


@pytest.mark.parametrize(
    "learner", [TaughtCommittee(COMMITTEE), Taught(Pooled(TREES))], ids=["committee", "lone"]
)
def test_labels_that_were_learned_by_heart_flatter_neither_the_estimate_nor_the_score(learner):
    noise = np.random.default_rng(1).integers(2, size=400)
    problem = problem_of(noise)
    model = learner.fit(problem)
    assert estimate_accuracy(problem, model, np.ones(400, bool)).value < 0.65
    assert Evaluator(problem, TARGET, problem.target_labels)(model)["target_accuracy"] < 0.65
    assert np.mean(Pooled(TREES).fit(problem).predict(TARGET)[:60].argmax(axis=1) == noise[:60]) > 0.85


def test_one_label_is_enough_to_run():
    problem = problem_of(np.ones(400), count=1)
    estimate = estimate_accuracy(problem, TaughtCommittee(COMMITTEE).fit(problem), np.ones(400, bool))
    assert 0 <= estimate.low < estimate.value <= estimate.high <= 1
