"""Learning from a few target labels, while keeping an honest record of how well that went."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fdd_jax.learners.base import Learner
from fdd_jax.learners.committee import Committee, aside, with_all_rows
from fdd_jax.learners.members import Member
from fdd_jax.learners.pooling import Pooled
from fdd_jax.learners.samples import at_most
from fdd_jax.learners.tally import Tally
from fdd_jax.model import Lesson, Model
from fdd_jax.problem import Problem
from fdd_jax.tasks import Task
from fdd_jax.training.hooks import NO_HOOKS, Hooks

FOLDS = 3
UNTAUGHT_SHARE = 0.25
# The prior deviations of the logarithms of each voter's weight, and of a factor on them all.
OWN_FREEDOM, COMMON_FREEDOM = 1.5, 0.3
_WEIGHING_FOLDS = 10
_UNTAUGHT = "label-free committee"


@dataclass(frozen=True)
class Taught:
    """One learner that uses the target's labels, with the `Lesson` that takes `FOLDS` + 1 more fits."""

    learner: Learner
    seed: int = 0

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        model = self.learner.fit(problem, hooks)
        untaught = self.learner.fit(replace(problem, target_labels=None), aside(hooks, "untaught"))
        crossed = _crossed(Member("network", self.learner), problem, hooks, self.seed)
        return replace(model, lesson=_lesson(problem, untaught, crossed))


@dataclass(frozen=True)
class TaughtCommittee:
    """The committee, and each of its members again with the labels. The labels also weigh them all.

    Attributes:
        others: Further members, whose learners read `Problem.target_labels` themselves.
    """

    committee: Committee
    others: tuple[Member, ...] = ()

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        task, seed = problem.task, self.committee.seed
        untaught = self.committee.fit(replace(problem, target_labels=None), hooks)
        whole = with_all_rows(problem)
        models, crossed = {_UNTAUGHT: untaught}, [untaught.outputs(problem.target, problem.taught)]
        for member in self._pupils():
            if member.suits(whole):
                models[member.name] = member.fit(member.learner, whole, aside(hooks, member.name))
                crossed.append(_crossed(member, whole, hooks, seed))
        votes, labels = np.stack([task.vote(each) for each in crossed]), _labels(problem)
        prior = np.array([UNTAUGHT_SHARE, *[(1 - UNTAUGHT_SHARE) / (len(models) - 1)] * (len(models) - 1)])
        weights, outputs = weigh(task, votes, labels, np.ones(len(labels)), prior), np.zeros(votes.shape[1:])
        # A row's own label must have no say in the weights by which it is predicted either.
        for fold in _folds(labels, _WEIGHING_FOLDS, seed):
            counted = ~np.isin(np.arange(len(labels)), fold)
            outputs[fold] = np.tensordot(weigh(task, votes, labels, counted, prior), votes[:, fold], 1)
        parts = dict(zip(models, (weights / weights.sum()).tolist(), strict=True))
        model = Tally(parts, models).model(task, problem.source.shape[1], _UNTAUGHT, weights.sum())
        notes = untaught.notes | _notes(untaught, parts, len(labels))
        lesson = _lesson(problem, untaught, outputs)
        return replace(
            untaught, function=model.function, variables=model.variables, notes=notes, lesson=lesson
        )

    def _pupils(self) -> list[Member]:
        return [
            replace(member, name=f"taught {form.name}", learner=Pooled(form.learner), adapted=None)
            for member in self.committee.members
            for form in (member, member.adapted)
            if form
        ] + [*self.others]


def weigh(
    task: Task, votes: np.ndarray, labels: np.ndarray, counted: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """The most probable weights for voters, given their `votes` (voters, rows, outputs) and the labels."""
    from scipy.optimize import minimize

    given = jax.device_put((votes, labels, counted.astype(np.float32), prior))

    def cost(free: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = _cost(free, task, *given)
        return float(value), np.asarray(gradient, np.float64)

    found = minimize(cost, np.zeros(len(prior) + 1), jac=True, bounds=[(-5, 5)] * (len(prior) + 1))
    return np.asarray(_weights(jnp.asarray(found.x), jnp.asarray(prior)), np.float64)


def _weights(free: Array, prior: Array) -> Array:
    return jax.nn.softmax(jnp.log(prior) + OWN_FREEDOM * free[1:]) * jnp.exp(COMMON_FREEDOM * free[0])


@partial(jax.jit, static_argnums=1)
@jax.value_and_grad
def _cost(free: Array, task: Task, votes: Array, labels: Array, counted: Array, prior: Array) -> Array:
    outputs = jnp.tensordot(_weights(free, prior), votes, 1, precision="highest")
    return jnp.sum(counted * task.loss(outputs, labels)) + jnp.sum(free**2) / 2


def _crossed(member: Member, problem: Problem, hooks: Hooks, seed: int) -> np.ndarray:
    """The outputs for each labelled target row, from a fit that did not know its label."""
    rows, outputs = problem.taught, np.zeros((len(problem.taught), problem.task.outputs), np.float32)
    for number, fold in enumerate(_folds(_labels(problem), FOLDS, seed), 1):
        others = np.array(problem.target_labels)
        others[rows[fold]] = problem.task.unlabelled
        silent = aside(hooks, f"{member.name}, fold {number}")
        model = member.fit(member.learner, replace(problem, target_labels=others), silent)
        outputs[fold] = model.outputs(problem.target, rows[fold])
    return outputs


def _folds(labels: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Positions in `labels`, with like labels spread evenly."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    return [order[start::count] for start in range(min(count, len(order)))]


def _labels(problem: Problem) -> np.ndarray:
    return np.asarray(problem.target_labels)[problem.taught]


def _lesson(problem: Problem, untaught: Model, crossed: np.ndarray) -> Lesson:
    others = at_most(np.setdiff1d(np.arange(len(problem.target)), problem.taught), 10_000)
    return Lesson(crossed, others, untaught.outputs(problem.target, np.r_[problem.taught, others]))


def _notes(untaught: Model, parts: Mapping[str, float], count: int) -> dict[str, object]:
    reason = "learned from the target labels, and was weighed on those that it had not seen"
    taught = {name: part for name, part in parts.items() if name != _UNTAUGHT}
    members = [{"name": name, "weight": round(part, 4), "reason": reason} for name, part in taught.items()]
    members += [
        member | {"weight": round(member["weight"] * parts[_UNTAUGHT], 4)}
        for member in untaught.notes["members"]
    ]
    best = max(taught, key=taught.__getitem__)
    summary = (
        f"The members that learned from {count:,} target label{'s' * (count > 1)} have "
        f"{sum(taught.values()):.0%} of the vote, by how they did on labels that they had not seen. "
        f"The most, {taught[best]:.0%}, went to the {best}."
    )
    return {"members": members, "members_summary": summary}
