"""A classifier's accuracy on the target, with a range. docs/trust.md accounts for the constants."""

from typing import NamedTuple

import numpy as np

from fdd_jax.model import Model
from fdd_jax.problem import Problem
from fdd_jax.trust.picking import interest

# How much of a committee's doubt and disagreement to take off its confidence. One that has not adapted is
# calibrated for the source alone, and is too sure.
DISCOUNT, UNADAPTED_DISCOUNT = 0.1, 0.25
# That of the estimate's error, in an angle whose sine squared is the accuracy. So ranges narrow near 0 and 1.
DEVIATION = 0.108
_REACH = 1.8
STRATA = 5
_PRIOR_ITEMS = 2
_MOST_ROWS = 20_000


class Estimate(NamedTuple):
    """Fractions. The range aims to hold the true accuracy nine times in ten."""

    value: float
    low: float
    high: float


def estimate_accuracy(problem: Problem, model: Model, counted: np.ndarray) -> Estimate | None:
    """For the target rows that `counted` marks. None for a lone network, whose confidence says too little."""
    task, lesson = problem.task, model.lesson
    if lesson is not None:
        right = lesson.crossed.argmax(axis=1) == np.asarray(problem.target_labels)[problem.taught]
        before, others = np.split(task.decode(lesson.untaught).max(axis=1), [len(right)])
        kept = counted[lesson.others]
        if not kept.any():
            return narrowed(right, before, before, np.full(len(right), 0.5))
        now = model.predict(problem.target, lesson.others[kept]).max(axis=1)
        return narrowed(right, before, others[kept], now)
    if "target_disagreement" not in model.notes or not counted.any():
        return None
    rows = np.random.default_rng(0).permutation(np.flatnonzero(counted))[:_MOST_ROWS]
    confidence = model.predict(problem.target, np.sort(rows)).max(axis=1).mean()
    discount = UNADAPTED_DISCOUNT if model.unadapted is None else DISCOUNT
    return label_free(confidence, model.notes["target_disagreement"], len(rows), task.outputs, discount)


def label_free(
    confidence: float,
    disagreement: float,
    items: int,
    classes: int,
    discount: float = DISCOUNT,
    deviation: float = DEVIATION,
) -> Estimate:
    """From a committee's mean confidence on the target, and how far its members disagree there."""
    value = max(confidence - discount * (1 - confidence + disagreement), 1 / classes)
    # On this scale, a share of so many items has a deviation of 1 / (2√items), whatever its size.
    reach = _REACH * np.hypot(deviation, 1 / 2 / np.sqrt(items))
    low, high = np.sin(np.clip(np.arcsin(np.sqrt(value)) + np.array([-reach, reach]), 0, np.pi / 2)) ** 2
    return Estimate(float(value), float(low), float(high))


def narrowed(right: np.ndarray, labelled: np.ndarray, others: np.ndarray, expected: np.ndarray) -> Estimate:
    """From labelled items, which may have been picked for their low confidence.

    The other items are split by that confidence into strata that expect equally many picks, and each
    labelled item speaks only for its own. A stratum with few of them leans on what the model expects.

    Args:
        right: Whether each labelled item was predicted right, by a model that did not know its label.
        labelled: Their confidences, from before any label was known.
        others: The same, for the items whose accuracy is wanted.
        expected: The final model's confidence in each of those.
    """
    from scipy.stats import beta

    edges = np.quantile(
        others, np.arange(1, STRATA) / STRATA, weights=interest(others), method="inverted_cdf"
    )
    strata, own = np.searchsorted(edges, others), np.searchsorted(edges, labelled)
    sizes, counts = (np.bincount(each, minlength=STRATA) for each in (strata, own))
    prior = (np.bincount(strata, expected, STRATA) / np.maximum(sizes, 1)).clip(0.03, 0.97)
    shares, totals = sizes / len(others), counts + _PRIOR_ITEMS
    means = (np.bincount(own, right, STRATA) + _PRIOR_ITEMS * prior) / totals
    value, variance = shares @ means, shares**2 @ (means * (1 - means) / totals)
    # The items themselves vary around that rate.
    strength = 1 / (variance / (value * (1 - value)) + 1 / len(others))
    low, high = beta.ppf([0.05, 0.95], strength * value + 0.5, strength * (1 - value) + 0.5)
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
