"""What training does with several sources."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp

from fdd_jax.learners.committee import Committee
from fdd_jax.learners.linear import LinearLearner
from fdd_jax.learners.members import Member
from fdd_jax.learners.sources import energy_distance, stand_in_trials, without_noisy_sources
from fdd_jax.learners.trees import BoostedTreesLearner, ExtraTreesLearner
from fdd_jax.models.network import Activations
from fdd_jax.objectives.base import Outputs
from fdd_jax.objectives.fdd import fdd
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification, Regression


def three_sources(seed=0, task=None):
    random, domains = np.random.default_rng(seed), np.repeat(np.arange(3, dtype=np.int32), [400, 200, 100])
    x = random.normal(size=(700, 5)).astype(np.float32)
    x[:, 1] += 2 * domains
    values = x[:, 0] + random.normal(0, 0.5, 700).astype(np.float32)
    labels = values if task else (values > 0).astype(np.int32)
    return Problem(task or Classification(2), x, labels, x, np.arange(700), domains=domains)


def test_each_critic_measures_its_own_source():
    """Source 1 has no row in this batch."""
    random = np.random.default_rng(0)
    logits, critic = random.normal(size=(2, 8, 2)), random.normal(size=(2, 8, 3, 2))
    domains, weights = np.array([0, 0, 2, 2, 2, 0, 2, 2]), random.uniform(0.5, 2, 8)
    views = {
        name: Activations(None, jnp.array(logits[at]), {"critic": jnp.array(critic[at].reshape(8, 6))})
        for at, name in enumerate(("source", "target"))
    }
    outputs = Outputs(
        views, None, jnp.array(weights), None, 0, Classification(2), source_domains=jnp.array(domains)
    )
    p, q = (critic[at, np.arange(8), :, logits[at].argmax(axis=1)] for at in range(2))
    expected = sum(
        weights[domains == k].sum()
        * (np.average(p[domains == k, k], weights=weights[domains == k]) - logsumexp(q[:, k], b=1 / 8))
        for k in (0, 2)
    )
    assert fdd("kl", critics=3).loss(outputs, None)[2]["discrepancy"] == pytest.approx(
        expected / weights.sum(), 1e-5
    )


@pytest.mark.parametrize("task", [None, Regression()])
@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_source_is_left_out_and_no_other(seed, task):
    problem = three_sources(seed, task)
    assert len(without_noisy_sources(problem).train) == 700
    spoiled, labels = problem.domains == seed, problem.labels.copy()
    labels[spoiled] = np.random.default_rng(seed).permutation(labels[spoiled])
    kept = without_noisy_sources(replace(problem, labels=labels)).train
    np.testing.assert_array_equal(kept, np.flatnonzero(~spoiled))


def test_a_source_of_one_class_stays_and_so_does_a_class_that_only_noise_has():
    problem = three_sources()
    labels = np.where(problem.domains == 1, 0, problem.labels)
    assert len(without_noisy_sources(replace(problem, labels=labels)).train) == 700
    labels[400:600] = np.random.default_rng(0).integers(3, size=200)
    kept = without_noisy_sources(replace(problem, task=Classification(3), labels=labels)).train
    assert set(labels[kept[problem.domains[kept] == 1]]) == {2}


@pytest.mark.parametrize("learner", [LinearLearner(), BoostedTreesLearner(5), ExtraTreesLearner(trees=5)])
@pytest.mark.parametrize("classes", [3, 4])
def test_a_stand_in_may_take_a_class_with_it(learner, classes):
    problem = three_sources()
    labels = np.where(
        problem.domains == 0, 0, np.digitize(problem.source[:, 0], [-0.4, 0.4][: classes - 2]) + 1
    )
    labels[:100] = 1
    trial = next(stand_in_trials(replace(problem, task=Classification(classes), labels=labels)))
    assert trial.held_out.tolist() == list(range(100)) and trial.train.tolist() == list(range(400, 700))
    predicted = learner.fit(trial).predict(trial.source, trial.train)
    assert predicted[:, 0].max() < 1e-4 and np.mean(predicted.argmax(axis=1) == labels[400:]) > 0.85


@dataclass(frozen=True)
class Reading:
    """A linear model that sees only one column."""

    column: int

    def fit(self, problem, hooks):
        return LinearLearner().fit(replace(problem, source=problem.source * (np.arange(5) == self.column)))


def test_the_member_that_carries_over_between_sources_gains_weight():
    """Column 2 tells the label better than column 0 does, but the other way round in one source."""
    problem = three_sources()
    problem.source[:, 2] = (2 * problem.labels - 1) * np.where(problem.domains == 2, -1, 1)
    committee = Committee((Member("steady", Reading(0)), Member("fickle", Reading(2))), adapts=False)
    pooled, several = (
        committee.fit(each).notes["members"][0] for each in (replace(problem, domains=None), problem)
    )
    assert pooled["weight"] == 0.5 and several["name"] == "steady" and several["weight"] > 0.53


def test_the_energy_distance_of_two_normals():
    """E|x − x′| is 2/√π, and E|x − y| is that of a folded normal of mean 2 and variance 2."""
    from scipy.stats import foldnorm

    x, y = np.random.default_rng(0).normal(size=(2, 1500, 1))
    expected = 1 - 2 / np.sqrt(np.pi) / foldnorm.mean(2 / np.sqrt(2), scale=np.sqrt(2))
    assert energy_distance(x, y + 2) == pytest.approx(expected, abs=0.03) and energy_distance(x, y) < 0.005
