"""Whether one column's values differ between two samples, by how much, and how."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom, norm, rankdata

_TAILS = np.array([0.02, 0.1, 0.25])
_LEAST_COUNT = 5
_LEAST_RANKED = 15


class Difference(NamedTuple):
    """As in `ColumnShift`, but with a p-value for this column alone."""

    p_value: float
    distance: float
    change: str


def between_numbers(source: np.ndarray, target: np.ndarray, show: Callable[[float], str]) -> Difference:
    """NaN is a missing value. The distance is Kuiper's: the widest gap in share over any range of values."""
    gaps = _between_gaps(np.isnan(source), np.isnan(target))
    source, target = (np.sort(values[~np.isnan(values)]) for values in (source, target))
    if not (len(source) and len(target)):
        return gaps
    pooled = np.concatenate([source, target])
    lows, highs = (np.quantile(pooled, at, method="nearest") for at in (_TAILS, 1 - _TAILS))

    def counts(values: np.ndarray) -> np.ndarray:
        up_to, below = values.searchsorted([*lows, np.median(pooled)], "right"), values.searchsorted(highs)
        return np.concatenate([up_to, below, below - up_to[:-1]])

    by_share = _bonferroni(_fisher(counts(source), len(source), counts(target), len(target)))
    p_value = _bonferroni([by_share, _rank_sum(pooled, len(source))])
    lead = source.searchsorted(pooled, "right") / len(source) - target.searchsorted(pooled, "right") / len(
        target
    )
    values = Difference(
        p_value, float(np.ptp(lead)), f"is {_spread(target, show)}; in the source, {_spread(source, show)}"
    )
    likelier = min(values, gaps)
    return likelier._replace(p_value=_bonferroni([values.p_value, gaps.p_value]))


def between_categories(source: np.ndarray, target: np.ndarray) -> Difference:
    """Arrays of text, in which an empty one is missing. The distance is the total variation."""
    names, codes = np.unique(np.concatenate([source, target]), return_inverse=True)
    counts = np.array([np.bincount(part, minlength=len(names)) for part in np.split(codes, [len(source)])])
    common = counts.sum(axis=0) >= _LEAST_COUNT
    # Rare values can show a change only together.
    before, after = np.column_stack([counts[:, common], counts[:, ~common].sum(axis=1)])
    phrases = [f"is {name[:40]!r}" if name else "is missing" for name in names[common].tolist()]
    phrases.append("has a rare value")
    p_values = _fisher(before, len(source), after, len(target))
    before, after = before / len(source), after / len(target)
    # Of two values that trade places, the one that grew says more.
    at = np.argmin(np.where(after >= before, p_values, 2))
    change = _shares(phrases[at], before[at], after[at])
    return Difference(_bonferroni(p_values), float(np.abs(after - before).sum() / 2), change)


def _between_gaps(source: np.ndarray, target: np.ndarray) -> Difference:
    """Marks of the rows whose value is missing."""
    p_value = float(_fisher(source.sum(), len(source), target.sum(), len(target)))
    before, after = float(source.mean()), float(target.mean())
    return Difference(p_value, abs(after - before), _shares("is missing", before, after))


def _fisher(in_source: np.ndarray, source_rows: int, in_target: np.ndarray, target_rows: int) -> np.ndarray:
    """Fisher's exact test, two-sided, of whether a kind of row is equally common in both."""
    urn = source_rows + target_rows, in_source + in_target, target_rows
    rest = urn[0], urn[1], source_rows
    return np.minimum(
        1, 2 * np.minimum(hypergeom.sf(in_target - 1, *urn), hypergeom.sf(in_source - 1, *rest))
    )


def _rank_sum(pooled: np.ndarray, source_rows: int) -> float:
    """Wilcoxon's test, which sees a small move of the whole column best."""
    ranks, rows = rankdata(pooled), len(pooled)
    # Its normal approximation would raise false alarms on few rows, or on a column that is mostly one value.
    if min(source_rows, rows - source_rows) < _LEAST_RANKED or ranks.std() < rows / 4.1:
        return 1.0
    variance = ranks.var(ddof=1) * source_rows * (rows - source_rows) / rows
    return float(2 * norm.sf(abs((ranks - ranks.mean())[:source_rows].sum()) / variance**0.5))


def _bonferroni(p_values: np.ndarray | list[float]) -> float:
    return float(min(1, np.min(p_values) * len(p_values)))


def _spread(values: np.ndarray, show: Callable[[float], str]) -> str:
    if values[0] == values[-1]:
        return f"always {show(values[0])}"
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], method="nearest")
    if len(np.unique(values)) == 2:
        return f"{show(values[-1])} in {np.mean(values == values[-1]):.0%} of rows"
    return f"around {show(middle)} ({show(low)} to {show(high)})"


def _shares(phrase: str, before: float, after: float) -> str:
    return f"{phrase} in {after:.0%} of rows; in the source, {before:.0%}"
