"""How far a committee's members deserve to count. No function here sees a target label.

Votes are arrays of shape (rows, outputs), from `Task.vote`. docs/defaults.md accounts for the constants.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from scipy.special import softmax

from fdd_jax.learners.linear import column_scales, logistic_regression
from fdd_jax.learners.samples import Sample, source_sample
from fdd_jax.problem import Problem, padded
from fdd_jax.tasks import Task

LEAST_SKILL = 0.25
LEAST_CHECKED_ROWS = 20
LEAST_VARIETY = 0.25
MOVED_SHARES = (0.05, 0.15)
CONVINCING_FALL = 0.3
STAND_IN_POWER = 0.5
_SHARPNESS_PRIOR = 0.3
_PROBED_ROWS = 4000


class Verdict(NamedTuple):
    """A share of the committee's weight, and a phrase that says why."""

    share: float
    reason: str


class Rule(Protocol):
    """Weighs an adapted member by its votes on `target`, some of the problem's target rows."""

    def __call__(
        self, problem: Problem, target: np.ndarray, anchor: np.ndarray, votes: np.ndarray
    ) -> Verdict: ...


@dataclass(frozen=True)
class Bounded:
    """A fixed share, for data on which nothing without labels tells help from harm."""

    share: float

    def __call__(
        self, problem: Problem, target: np.ndarray, anchor: np.ndarray, votes: np.ndarray
    ) -> Verdict:
        return Verdict(self.share, "passed its checks, and without labels nothing can vouch for more")


@dataclass(frozen=True)
class Vouched:
    """Up to `most`, as far as a separate linear model vouches for the member's guesses.

    That model learns the guesses from the target's rows. Its AUC on the source's labels (reverse validation,
    Zhong et al. 2010) falls if the member has changed the question. Its AUC on other guesses rises if the
    member has found a real gap between the classes. The share is `most` if their sum is as high as for the
    anchor's guesses, and 0 if it is `tolerance` lower. On tables this evidence misleads.
    """

    most: float = 0.8
    tolerance: float = 0.03

    def __call__(
        self, problem: Problem, target: np.ndarray, anchor: np.ndarray, votes: np.ndarray
    ) -> Verdict:
        source = source_sample(problem, _PROBED_ROWS)
        scales = column_scales(source.rows, problem)
        gain = _probe(source, target, votes, scales) - _probe(source, target, anchor, scales)
        trust = float(np.clip(1 + gain / self.tolerance, 0, 1))
        how = "confirmed" if trust == 1 else "partly confirmed" if trust else "contradicted"
        return Verdict(self.most * trust, f"was {how} by a separate linear model")


def variety(task: Task, votes: np.ndarray) -> float:
    """How far the predictions differ from row to row."""
    predicted = task.decode(votes)
    return _distance(predicted, predicted.mean(axis=0))


def disagreement(task: Task, votes: Sequence[np.ndarray]) -> float:
    """The mean distance between two members' predictions for a row: for classes, the total variation."""
    return float(np.mean([_distance(*pair) for pair in combinations(map(task.decode, votes), 2)] or [0]))


def has_collapsed(task: Task, anchor: np.ndarray, votes: np.ndarray) -> bool:
    return variety(task, votes) < LEAST_VARIETY * variety(task, anchor)


def moved_shares(problem: Problem, votes: np.ndarray) -> float:
    """The total variation between the classes' shares of the guesses and of the source."""
    guessed, source = (
        np.bincount(classes, minlength=votes.shape[1]) / len(classes)
        for classes in (votes.argmax(axis=1), problem.labels[problem.train])
    )
    return _distance(guessed[None], source[None])


def under_moved_shares(verdict: Verdict, moved: float) -> Verdict:
    """Most members pull their guesses towards the source's class shares, which harms if those have moved."""
    trust = float(np.interp(moved, MOVED_SHARES, (1, 0)))
    if trust == 1 or not verdict.share:
        return verdict
    return Verdict(verdict.share * trust, "leans towards the source's class shares, and the target's differ")


def weigh_view(
    task: Task,
    plain: Sequence[np.ndarray],
    viewed: Sequence[np.ndarray],
    most: float,
    least_fall: float = 0.0,
) -> Verdict:
    """A view counts as far as the anchor's members agree better on it than on the target as it is."""
    before, after = disagreement(task, plain), disagreement(task, viewed)
    varied, still_varied = (variety(task, np.mean(votes, axis=0)) for votes in (plain, viewed))
    # Members also agree on a view that pushes every row into one class.
    fall = 1 - after / max(before * min(1, still_varied / max(varied, 1e-9)), 1e-9) if before > 1e-3 else 0
    share = round(most * min((fall - least_fall) / CONVINCING_FALL, 1), 2)
    if share <= 0:
        return Verdict(
            0, "did not make the anchor's members agree " + ("much better" if least_fall else "better")
        )
    return Verdict(share, f"cut the disagreement among the anchor's members by {fall:.0%}")


def unskilled(task: Task, votes: Mapping[str, np.ndarray], labels: np.ndarray) -> set[str]:
    """The members that clearly gain less than `LEAST_SKILL` of what the best one gains over a constant.

    The bar is low because the member that does best on the source is often not the one that carries over.
    """
    if len(labels) < LEAST_CHECKED_ROWS:
        return set()
    losses = {name: _losses(task, each, labels) for name, each in votes.items()}
    best = min(losses.values(), key=np.mean)
    bar = LEAST_SKILL * best + (1 - LEAST_SKILL) * _losses(task, task.constant(labels), labels)
    if best.mean() >= bar.mean():
        return set()
    excess = {name: each - bar for name, each in losses.items()}
    return {name for name, each in excess.items() if each.mean() > 2 * each.std() / np.sqrt(len(labels))}


def relative_losses(
    task: Task, votes: Mapping[str, np.ndarray], labels: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """Each member's mean loss over the geometric mean of all, or 1 if the rows are too few to tell."""
    if len(labels) < LEAST_CHECKED_ROWS:
        return dict.fromkeys(votes, 1.0)
    losses = np.array(
        [np.average(_losses(task, each, labels), weights=weights) + 1e-3 for each in votes.values()]
    )
    return dict(zip(votes, (losses / np.exp(np.log(losses).mean())).tolist(), strict=True))


def carrying_over(losses: Sequence[float]) -> float:
    """A factor for the weight of a member with these relative losses on stand-ins for the target."""
    return float(np.clip(np.exp(-STAND_IN_POWER * np.log(losses or [1]).mean()), 1 / 2, 2))


def sharpness(task: Task, votes: np.ndarray, labels: np.ndarray) -> float:
    """The factor for the votes that fits the labels best (Guo et al. 2017), held near 1 if they are few."""
    from scipy.optimize import minimize_scalar

    def cost(logarithm: float) -> float:
        loss = _losses(task, np.exp(logarithm) * votes, labels).sum()
        return loss + (logarithm / _SHARPNESS_PRIOR) ** 2 / 2

    return float(np.exp(minimize_scalar(cost, bounds=(-2, 2), options={"xatol": 0.01}).x))


def _losses(task: Task, votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    losses = task.loss(jnp.asarray(padded(votes)), jnp.asarray(padded(labels)))
    return np.asarray(losses, np.float64)[: len(labels)]


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first - second).sum() / max(2 * len(first), 1))


def _probe(source: Sample, target: np.ndarray, votes: np.ndarray, scales: np.ndarray) -> float:
    """The sum of the two AUCs. Each half of the target fits a model that scores the other half."""
    guesses, classes = votes.argmax(axis=1), votes.shape[1]
    on_source, on_target = np.zeros((len(source.rows), classes)), np.zeros(votes.shape)
    by_guess = np.argsort(guesses, kind="stable")
    for half, other in ((by_guess[::2], by_guess[1::2]), (by_guess[1::2], by_guess[::2])):
        counts = np.bincount(guesses[half], minlength=1)
        if (present := np.count_nonzero(counts)) < 2:
            return 1.0
        balanced = Sample(target[half], guesses[half], len(half) / present / counts[guesses[half]])
        kernel, bias = logistic_regression(balanced, scales, classes)
        on_source += softmax(source.rows @ kernel + bias, axis=1)
        on_target[other] = softmax(target[other] @ kernel + bias, axis=1)
    return _auc(source.labels, on_source) + _auc(guesses, on_target)


def _auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """The mean over the classes that occur, each against the rest."""
    from sklearn.metrics import roc_auc_score

    return float(np.mean([roc_auc_score(labels == each, scores[:, each]) for each in np.unique(labels)]))
