"""What training believes about the target. It comes from predictions, and never from labels."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from fdd_jax.objectives.base import Metrics, Objective, Outputs, Plan, Snapshot, joint_plan
from fdd_jax.objectives.corrections import Correction, correction_for
from fdd_jax.objectives.implicit_alignment import aligned_chances
from fdd_jax.problem import SOURCE, Problem, padded

FIRST_TRUSTED_SHARE = 0.3
# The source loss already leans against its rare classes, so guesses of them count for more, by this power.
RARITY_POWER = 0.25
LARGE_TARGET = 50_000
_MARGIN_ROWS = 2048


class Belief(NamedTuple):
    """The state of `guessing`.

    Attributes:
        guesses: Each target row's predicted class.
        guess_weights: How much each guess should count in self-training; 0 if it is too unsure.
        shares: Each class's assumed share of the target.
        class_weights: Those shares over the source's.
        margin: The target's median margin over the source's, as the warm-up ended; negative until then.
    """

    guesses: Any
    guess_weights: Any
    shares: Any
    class_weights: Any
    margin: Any


@dataclass(frozen=True)
class Guesser:
    """How the belief is formed. docs/configs.md explains each setting.

    Attributes:
        refreshes: 0 keeps the first belief throughout.
        aligned_batch: The batch size, if rows are drawn by implicit alignment.
    """

    class_shares: Literal["alike", "estimated", "equal"] = "alike"
    refreshes: int = 0
    warmup: float = 0.0
    cluster_rounds: int = 0
    neighbours: int = 0
    joint_neighbours: int = 0
    aligned_batch: int | None = None

    def plan(self, problem: Problem, seed: int, steps: int) -> Plan:
        classes, rows = problem.task.outputs, len(problem.target) if self.refreshes else 1
        # Random guesses that count for nothing.
        guesses = np.random.default_rng(seed).integers(classes, size=rows)
        first = self._belief(problem, guesses, np.zeros(rows), self._assumed_shares(problem), margin=-1)
        if not self.refreshes:
            return Plan(first, notes=_notes)
        period = -(-steps // self.refreshes)
        due = [step for step in range(period, steps, period) if step / steps >= self.warmup]
        if not due:
            due, period = [-(-steps // 2)], steps
        by_structure = self.cluster_rounds, self.neighbours, self.joint_neighbours
        correction = cache(lambda: correction_for(problem, *by_structure, self.class_shares == "equal"))

        def refresh(last: Belief, now: Snapshot) -> Belief:
            # Most of a large target is not drawn before the next refresh, so guessing it would be wasted.
            every_row = self.aligned_batch or any(by_structure) or rows <= LARGE_TARGET
            chosen = np.arange(rows) if every_row else now.coming_rows(period)
            return self._refreshed(problem, last, now, steps, correction(), chosen)

        return Plan(first, dict.fromkeys(due, refresh), _notes)

    def _refreshed(
        self,
        problem: Problem,
        last: Belief,
        now: Snapshot,
        steps: int,
        correct: Correction,
        chosen: np.ndarray,
    ) -> Belief:
        """Only the `chosen` target rows get guesses that count."""
        predicted = now.model.outputs(problem.target, chosen)
        scores = correct(predicted)
        guesses, classes, shares = scores.argmax(axis=1), scores.shape[1], self._assumed_shares(problem)
        if self.class_shares == "estimated":
            # The floor keeps a batch's weights from all being 0.
            shares = np.maximum(np.bincount(guesses, minlength=classes) / len(guesses), 1e-3 / classes)
        if (margin := float(last.margin)) < 0:
            # Measured once, since adapting makes a model sure of the target, rightly or not.
            rows = np.random.default_rng(0).permutation(problem.train)[:_MARGIN_ROWS]
            on_source = np.median(margins_of(now.model.outputs(problem.source, rows, SOURCE)))
            margin = np.median(margins_of(predicted)) / max(on_source, 1e-9)
        share = FIRST_TRUSTED_SHARE + (1 - FIRST_TRUSTED_SHARE) * (now.step / steps)
        trusted = surest_of_each_class(guesses, margins_of(scores), share)
        weights = trusted * _source_shares(problem)[guesses] ** -RARITY_POWER
        all_guesses, all_weights = np.zeros(len(problem.target), int), np.zeros(len(problem.target))
        all_guesses[chosen], all_weights[chosen] = guesses, weights / weights.mean()
        return self._belief(problem, all_guesses, all_weights, shares / shares.sum(), margin)

    def _assumed_shares(self, problem: Problem) -> np.ndarray:
        classes = problem.task.outputs
        return np.full(classes, 1 / classes) if self.class_shares == "equal" else _source_shares(problem)

    def _belief(
        self, problem: Problem, guesses: np.ndarray, weights: np.ndarray, shares: np.ndarray, margin: float
    ) -> Belief:
        # A sampler that weighs rows would count the padding.
        if not self.aligned_batch:
            guesses, weights = padded(guesses), padded(weights)
        floats = weights, shares, shares / _source_shares(problem), margin
        return Belief(guesses.astype(np.int32), *(np.asarray(each, np.float32) for each in floats))


def guessing(terms: Objective, guesser: Guesser) -> Objective:
    """Gives `terms` the belief, in four fields of their `Outputs` and in the source's weights."""

    def loss(outputs: Outputs, state: dict[str, Any]) -> tuple[Array, Any, Metrics]:
        belief = state["belief"]
        informed = outputs._replace(
            source_weights=outputs.source_weights * belief.class_weights[outputs.source_labels],
            target_shares=belief.shares,
            target_guesses=belief.guesses[outputs.target_rows],
            guess_weights=belief.guess_weights[outputs.target_rows],
            target_margin=belief.margin,
        )
        value, inner, metrics = terms.loss(informed, state["terms"])
        return value, state | {"terms": inner}, metrics

    def sampler(key: Array, state: dict[str, Any], labels: Array) -> tuple[Array, Array]:
        if guesser.aligned_batch:
            belief = state["belief"]
            return aligned_chances(key, labels, belief.guesses, len(belief.shares), guesser.aligned_batch)
        return terms.sampler(key, state["terms"], labels)  # type: ignore[misc]

    def planner(*fit: Any) -> Plan:
        return joint_plan({"belief": guesser.plan(*fit), "terms": terms.plan(*fit)})

    return replace(
        terms,
        loss=loss,
        planner=planner,
        sampler=sampler if guesser.aligned_batch or terms.sampler else None,
    )


def once_recognised(method: Objective, start: float, least_margin: float) -> Objective:
    """Aligning a target that the model hardly recognises does harm, since any matching of classes will do."""

    def loss(outputs: Outputs, state: Any) -> tuple[Array, Any, Metrics]:
        value, state, metrics = method.loss(outputs, state)
        return jnp.where(jnp.maximum(outputs.target_margin, 0) >= least_margin, value, 0), state, metrics

    return replace(method, loss=loss, start=max(start, method.start))


def margins_of(logits: np.ndarray) -> np.ndarray:
    """How far each row's top logit leads the next."""
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return first - second


def surest_of_each_class(guesses: np.ndarray, margins: np.ndarray, share: float) -> np.ndarray:
    """One threshold for all classes would mostly pick the common ones, which then swallow the rare ones."""
    chosen = np.zeros(len(guesses), bool)
    for guess in np.unique(guesses):
        rows = np.flatnonzero(guesses == guess)
        chosen[rows] = margins[rows] >= np.quantile(margins[rows], 1 - share)
    return chosen


def _source_shares(problem: Problem) -> np.ndarray:
    weights = None if problem.weights is None else problem.weights[problem.train]
    totals = np.bincount(problem.labels[problem.train], weights, minlength=problem.task.outputs)
    return totals / totals.sum()


def _notes(belief: Belief) -> dict[str, Any]:
    return {"assumed_shares": belief.shares.tolist(), "target_margin": float(belief.margin)}
