"""Columns that can be read, but that do not hold what they held in the source."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.labels import identity
from fdd_jax.data.tables.cells import Cells
from fdd_jax.data.tables.header import loose
from fdd_jax.encoders.columns import Column, read_categories
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError, first_few

logger = logging.getLogger(__name__)
Predict = Callable[[np.ndarray], np.ndarray]
Level = Literal["slight", "heavy", "broken"]
Finding = tuple[str, Level] | None
# Fewer rows than this may be odd by chance, and are only warned of.
LEAST_ROWS = 5
# The share of the variance of a model's output that a column must explain for the model to lean on it.
LEANING = 0.05
_ROWS = 2000


class Misfit(NamedTuple):
    """A `slight` or `heavy` misfit may be a real shift. A `broken` column is a fault in the data."""

    column: str
    fault: str
    level: Level
    encoded: slice | None = None
    one_hot: bool = False


def check_fit(encoder: TabularEncoder, data: Dataset, rows: Any, predict: Predict) -> tuple[str, ...]:
    """Names each column that does not fit, and refuses broken ones that `predict` leans on.

    Args:
        rows: The encoded data.
        predict: From encoded rows to probabilities or values. Only called if a column is broken.

    Returns:
        The columns that differ much and were let through, which later data may then differ in too.
    """
    misfits = list(find_misfits(encoder, data))
    accepted = set(map(loose, data.options.accept_columns))
    broken = [m for m in misfits if m.level == "broken" and m.encoded and loose(m.column) not in accepted]
    if broken and len(data) >= LEAST_ROWS and _leaning(predict, rows, broken) > LEANING:
        names = ",".join(f'"{m.column}"' if not m.column.isidentifier() else m.column for m in broken)
        raise UserError(
            f"In {data.name}, {_listed(broken)}. The model leans on that, so its predictions would be "
            "confident and wrong. Write it as the source does, or train with it in ignore_columns. To go on "
            f"as it is, set 'accept_columns=[{names}]'."
        )
    if misfits:
        logger.warning("In %s, %s.", data.name, _listed(misfits))
    return tuple(misfit.column for misfit in misfits if misfit.level != "slight")


def find_misfits(encoder: TabularEncoder, data: Dataset) -> Iterator[Misfit]:
    schema = encoder.schema
    # After an SVD, a column has no place of its own in a row, and so little say.
    placed = "dense_svd" not in encoder.steps
    if encoder.style == "measurements" and schema.width:
        numbers, scaler = schema.sample(data, _ROWS).numbers, encoder.steps["scaler"]
        numbers = numbers.toarray() if hasattr(numbers, "toarray") else numbers
        columns = schema.having("number", "date") or [Column(str(at), "number") for at in range(schema.width)]
        # Of one or two rows, only a missing or outlying value could be a finding. This keeps `predict` quick.
        usual = np.abs(numbers[:2] - encoder.offsets - scaler.centre) * scaler.stretch < 3
        checked = ~(usual.all(axis=0) & (scaler.stretch > 0) & (len(numbers) <= 2))
        for at, column in compress(enumerate(columns), checked):
            spread = 1 / float(scaler.stretch[at]) if scaler.stretch[at] else 0
            centre = float(scaler.centre[at]) + encoder.offsets[at]
            values = numbers[:, at].astype(np.float64)
            # A matrix has no `known`, so one with gaps in the source may have any number of them.
            known = 0 if not schema.columns and at in scaler.gaps else column.known
            found = _emptied(~np.isnan(values), known)
            if not found and column.meaning == "number" and not np.isnan(values).all():
                found = _moved(values[~np.isnan(values)], centre, spread)
            if found:
                yield Misfit(column.name, *found, slice(at, at + 1) if placed and spread else None)
    if not schema.having("category", "text"):
        return
    cells, ends = data.content.sample, np.cumsum(encoder.dense_widths).tolist()
    for at, (name, column) in enumerate(schema.find(cells, "category")):
        if found := _unseen(cells, name, column):
            yield Misfit(column.name, *found, slice(*ends[at : at + 2]) if placed else None, one_hot=True)
    texts = schema.find(cells, "text")
    empty = [column.name for name, column in texts if cells.vacant([name]).all()]
    words = encoder.parts.get("words") if len(empty) == len(texts) else None
    yield from (Misfit(name, "is empty", "broken", words) for name in empty)


def probe(rows: Any, answers: np.ndarray, train: np.ndarray) -> Predict:
    """A quick stand-in for a model that is yet to be trained. `answers` are class indices or values."""

    @cache
    def fitted() -> Predict:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        some = np.random.default_rng(0).permutation(train)[:_ROWS]
        settings = {"n_estimators": 30, "min_samples_leaf": 10, "random_state": 0}
        settings["max_features"] = min(32, 1 + rows.shape[1] // 2)
        if answers.dtype.kind == "f":
            return RandomForestRegressor(**settings).fit(rows[some], answers[some]).predict
        return RandomForestClassifier(**settings).fit(rows[some], answers[some]).predict_proba

    return lambda given: fitted()(given)


def _listed(misfits: list[Misfit]) -> str:
    return "; ".join(f"column {m.column!r} {m.fault}" for m in misfits[:5]) + (
        f"; and so on in {len(misfits) - 5} more" if len(misfits) > 5 else ""
    )


def _emptied(filled: np.ndarray, known: float) -> Finding:
    """`known` is the share that is filled in the source, which sets what may be chance."""
    if filled.mean() > known / 4 or len(filled) * known < 3:
        return None
    return (
        (f"is empty in {1 - filled.mean():.0%} of the rows", "heavy")
        if filled.any()
        else ("is empty", "broken")
    )


def _moved(values: np.ndarray, centre: float, spread: float) -> Finding:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    if not spread:
        moved = not np.isclose(middle, centre, rtol=1e-5)
        return (
            (f"is {middle:g}, but was always {centre:g} in the source, so it is not used", "slight")
            if moved
            else None
        )
    # How many of the source's deviations lie between its centre and the bulk of these values.
    gap, widening = max(low - centre, centre - high) / spread, (high - low) / (2.56 * spread)
    # Another unit scales the centre as it does the spread, but for the 32 degrees of Fahrenheit.
    with np.errstate(divide="ignore", invalid="ignore"):
        mismatch = np.array([middle, middle - 32, middle]) / [centre, centre, centre - 32] / widening
    rescaled = gap > 3 and not 2 / 3 < widening < 1.5 and ((mismatch > 2 / 3) & (mismatch < 1.5)).any()
    shrunk = np.ptp(values) < spread and widening < 1 / 8 and abs(middle) < (abs(centre) + spread) / 4
    fault = f"lies between {low:.4g} and {high:.4g}, but in the source around {centre:.4g} ± {spread:.3g}"
    if gap > 20 or rescaled or ((shrunk or widening > 8) and len(np.unique(values)) > 10):
        return f"{fault}, as if it were in other units", "broken"
    return (fault, "heavy") if gap > 3 and len(values) >= LEAST_ROWS else None


def _unseen(cells: Cells, name: str, column: Column) -> Finding:
    codes, filled = read_categories(cells, name, column), ~cells.vacant([name])
    filled |= codes > (0 if column.categories[0] == "" else -1)  # `None` may be a category.
    new = Counter(cells.text(name).filter(filled & (codes < 0)).to_pylist())
    share = new.total() / len(cells)
    # The source's rarest values are not among its categories either.
    if share < 0.05 + 2 * column.known * (1 - column.known) * (len(column.categories) > 10) or not new:
        return _emptied(filled, column.known)
    gone = [identity(text).lower() for at, text in enumerate(column.categories) if text and at not in codes]
    common = [identity(text).lower() for text, count in new.items() if count > len(cells) / 10]
    respelled = any(a.startswith(b) or b.startswith(a) for a in common for b in gone)
    lost = (filled & (codes >= 0)).mean() < column.known / 4 and share > 0.5
    fault = (
        f"holds {first_few((repr(text) for text, _ in new.most_common()), 3)} in {share:.0%} of the rows, "
        f"where the source has only {first_few(map(repr, filter(None, column.categories)))}"
    )
    return fault, "broken" if lost or respelled else "slight"


def _leaning(predict: Predict, rows: Any, misfits: list[Misfit]) -> float:
    """Sobol's total index: each row is predicted twice, with values like the source's in these columns."""
    random = np.random.default_rng(0)
    twice = np.tile(rows[random.integers(len(rows), size=500)], (2, 1))
    for misfit in misfits:
        shape = twice[:, misfit.encoded].shape
        one_hots = np.eye(shape[1])[random.integers(shape[1], size=shape[0])]
        twice[:, misfit.encoded] = one_hots if misfit.one_hot else random.normal(size=shape)
    first, second = outputs = predict(twice).reshape(2, 500, -1)
    return float(np.square(first - second).sum() / 1000 / max(outputs.var(axis=(0, 1)).sum(), 1e-12))
