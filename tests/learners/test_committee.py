"""The committee's rules, on members whose behaviour is known."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.special import softmax

from fdd_jax.errors import UserError
from fdd_jax.evaluation import Evaluator
from fdd_jax.learners import evidence
from fdd_jax.learners.committee import Committee
from fdd_jax.learners.linear import LinearLearner
from fdd_jax.learners.members import Adapted, Member
from fdd_jax.learners.trees import ExtraTreesLearner
from fdd_jax.learners.views import instrument_views
from fdd_jax.model import Model
from fdd_jax.models.linear import LinearFunction
from fdd_jax.problem import Problem, split_source
from fdd_jax.tasks import Classification

TASK, WIDTH = Classification(2), 4
LINEAR, TREES = Member("linear", LinearLearner()), Member("trees", ExtraTreesLearner(trees=20))


@dataclass(frozen=True)
class Fixed:
    """Gives the second class the logit `slopes @ row + bias`, whatever the problem."""

    slopes: tuple[float, ...] = (0,) * WIDTH
    bias: float = 0

    def fit(self, problem, hooks):
        kernel = np.float32([np.zeros(len(self.slopes)), self.slopes]).T
        return Model(TASK, LinearFunction(), {"kernel": kernel, "bias": np.float32([0, self.bias])})


def rows(seed, positives=0.5, offset=0.0, count=1000):
    """The classes lie at -2 and 2 in the first column."""
    random = np.random.default_rng(seed)
    y = (random.random(count) < positives).astype(np.int32)
    return np.float32(random.normal(size=(count, WIDTH)) + np.outer(4 * y - 2, np.eye(WIDTH)[0]) + offset), y


def problem_of(source, target, kind="numbers"):
    return Problem(TASK, *source, target[0], *split_source(source[1], 0.1, 0), parts={kind: slice(0, WIDTH)})


def weights(model):
    return {member["name"]: member["weight"] for member in model.notes["members"]}


def accuracy(model, target):
    return np.mean(model.predict(target[0]).argmax(axis=1) == target[1])


def with_adapted(learner, rule):
    return Committee((replace(LINEAR, adapted=Adapted("adapted", learner, rule)),))


def test_the_prediction_is_the_weighted_geometric_mean_of_floored_probabilities():
    problem = problem_of(rows(0), rows(1))
    members = Member("a", Fixed((3, 0, 0, 0)), weight=3), Member("b", Fixed((5, 1), 0.5), reads=("numbers",))
    problem = replace(problem, parts={"numbers": slice(0, 2), "words": slice(2, 4)})
    model, x = Committee(members, adapts=False).fit(problem), problem.target
    a, b = (softmax(np.c_[0 * z, z], axis=1) + 0.01 for z in (3 * x[:, 0], 5 * x[:, 0] + x[:, 1] + 0.5))
    sharpness = sum(own["weight"].sum() for own in model.variables.values())
    expected = softmax(sharpness * np.log(a**0.75 * b**0.25), axis=1)
    for each in (model, Model.rebuild(model.describe(), model.variables)):
        np.testing.assert_allclose(each.predict(x), expected, atol=1e-5)


def test_the_anchor_alone_never_sees_the_target():
    committee, source = Committee((LINEAR, TREES), adapts=False), rows(0)
    first, second = (committee.fit(problem_of(source, rows(1, offset=offset))) for offset in (0, 5))
    np.testing.assert_array_equal(first.predict(source[0]), second.predict(source[0]))


def test_a_member_that_is_wrong_about_the_source_is_left_out():
    model = Committee((LINEAR, Member("liar", Fixed((-9, 0, 0, 0))))).fit(problem_of(rows(0), rows(1)))
    assert weights(model)["liar"] == 0 and "liar" not in model.variables
    assert "the liar got none, as it learned too little of the source" in model.notes["members_summary"]


def test_a_collapsed_member_counts_for_nothing():
    model = with_adapted(Fixed(bias=9), evidence.Bounded(0.9)).fit(problem_of(rows(0), target := rows(1)))
    assert weights(model)["adapted"] == 0 and accuracy(model, target) > 0.96


def test_a_member_that_is_sure_and_wrong_cannot_outvote_the_anchor():
    committee = with_adapted(Fixed((-1000, 0, 0, 0)), evidence.Bounded(1 / 8))
    model = committee.fit(problem_of(rows(0), target := rows(1)))
    assert weights(model)["adapted"] == 1 / 8 and accuracy(model, target) > 0.96


def test_a_member_that_found_the_targets_gap_outweighs_the_anchor_and_one_that_strayed_does_not():
    target = rows(1, offset=np.array([1.5, 0, 0, 0]))
    problem = problem_of(rows(0), target, "words")
    found, strayed = (
        with_adapted(learner, evidence.Vouched()).fit(problem)
        for learner in (Fixed((4, 0, 0, 0), -6), Fixed((0, 4, 0, 0)))
    )
    assert weights(found)["adapted"] > 0.7 and weights(strayed)["adapted"] == 0
    assert accuracy(found, target) > accuracy(strayed, target) + 0.05


@pytest.mark.parametrize(("positives", "expected"), [(0.5, 0.25), (0.6, 0.125), (0.85, 0)])
def test_other_adapted_members_lose_their_share_as_the_class_shares_move(positives, expected):
    right, half = Fixed((4, 0, 0, 0)), evidence.Bounded(0.5)
    members = (
        replace(LINEAR, adapted=Adapted("other", right, half)),
        Member("second", right, Adapted("gauge", right, half, last=True, gauges_shares=True)),
    )
    problem = problem_of(rows(0, count=4000), rows(1, positives, count=4000), "embedding")
    found = weights(Committee(members).fit(problem))
    assert found["gauge"] == 0.5 and found["other"] == pytest.approx(expected, abs=0.04)


def test_an_offset_that_splits_the_members_is_taken_off():
    source, target = rows(0), rows(1, offset=np.array([0, 3, -3, 0]))
    members = Member("a", Fixed((3, 1, 0, 0))), Member("b", Fixed((3, 0, -0.3, 0)))
    plain, adapted = (Committee(members, adapts).fit(problem_of(source, target)) for adapts in (False, True))
    assert weights(adapted)["centred target"] > 0.15
    assert accuracy(adapted, target) > accuracy(plain, target) + 0.015


@pytest.mark.parametrize("before, after", [(0.05, 0.5), (0.5, 0.05), (0.1, 0.95)])
def test_other_class_shares_are_not_mistaken_for_an_offset(before, after):
    problem = problem_of(rows(0, before), target := rows(1, after))
    assert np.abs(instrument_views(problem)["centred target"].offset).max() < 0.2
    plain, adapted = (
        accuracy(Committee((LINEAR, TREES), adapts).fit(problem), target) for adapts in (False, True)
    )
    assert adapted >= plain - 0.01


def test_sharpness_recovers_a_known_temperature():
    random = np.random.default_rng(0)
    logits = np.float32(np.c_[np.zeros(4000), 3 * random.normal(size=4000)])
    labels = (random.random(4000) < softmax(logits, axis=1)[:, 1]).astype(np.int32)
    assert evidence.sharpness(TASK, logits / 2, labels) == pytest.approx(2, rel=0.08)


def test_the_held_out_score_is_from_before_the_refit():
    x, y = rows(0)[0], rows(5)[1]
    problem = problem_of((x, y), (x, y))
    model = Committee((TREES,), adapts=False).fit(problem)
    refitted = accuracy(model, (x[problem.held_out], y[problem.held_out]))
    assert Evaluator(problem, x, y)(model)["source_accuracy"] < 0.65 < 0.85 < refitted


def test_a_committee_that_cannot_read_the_data_says_so():
    with pytest.raises(UserError, match="Add linear or network to members"):
        Committee((replace(TREES, reads=("numbers",)),)).fit(problem_of(rows(0), rows(1), "words"))
