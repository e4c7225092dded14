"""Which columns moved between two tables, and how much a model leans on each."""

from collections.abc import Callable, Iterator
from itertools import batched, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from fdd_jax.data.dataset import Dataset
from fdd_jax.encoders.columns import Column, read_categories
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.shift.column_tests import Difference, between_categories, between_numbers

LEVEL = 0.05
MOST_ROWS = 20_000
MOST_WEIGHED = 512
_WEIGHING_ROWS = 256
Predict = Callable[[np.ndarray], np.ndarray]


class ColumnShift(NamedTuple):
    """How one column differs in the target.

    Attributes:
        p_value: Corrected for the number of columns (Holm 1979).
        distance: The share of rows that would have to change, from 0 to 1.
        change: A phrase that follows the name.
        reliance: The share of the variance of the model's output that is lost when the column is shuffled
            in the source (Sobol's total index). None if it was not measured.
    """

    name: str
    moved: bool
    p_value: float
    distance: float
    change: str
    reliance: float | None = None


def compare_columns(encoder: TabularEncoder, source: Dataset, target: Dataset) -> list[ColumnShift]:
    """Every column, the most shifted first. Sparse features are too many to tell apart, and give none."""
    if encoder.style == "sparse":
        return []
    found = sorted(_differences(encoder, source, target), key=lambda pair: pair[1].p_value)
    raw = np.array([difference.p_value for _, difference in found])
    corrected = np.maximum.accumulate(raw * np.arange(len(raw), 0, -1)).clip(max=1).tolist()
    columns = [
        ColumnShift(name, p_value <= LEVEL, p_value, difference.distance, difference.change)
        for (name, difference), p_value in zip(found, corrected, strict=True)
    ]
    return sorted(columns, key=lambda column: (not column.moved, -column.distance))


def with_reliance(
    columns: list[ColumnShift], encoder: TabularEncoder, source_rows: Any, predict: Predict
) -> list[ColumnShift]:
    """`predict` maps encoded rows, such as `source_rows`, to probabilities or values."""
    random, places = np.random.default_rng(0), _places(encoder)
    rows, others = (source_rows[random.integers(len(source_rows), size=_WEIGHING_ROWS)] for _ in range(2))
    usual, reliance = predict(rows).reshape(len(rows), -1), {}
    variance = max(usual.var(axis=0).sum(), 1e-12)
    for names in batched((column.name for column in columns[:MOST_WEIGHED] if column.name in places), 32):
        shuffled = np.tile(rows, (len(names), 1, 1))
        for copy, name in zip(shuffled, names, strict=True):
            copy[:, places[name]] = others[:, places[name]]
        changed = predict(np.concatenate(shuffled)).reshape(len(names), *usual.shape)
        shares = np.square(changed - usual).sum(axis=2).mean(axis=1) / 2 / variance
        reliance |= dict(zip(names, shares.clip(max=1).tolist(), strict=True))
    return [column._replace(reliance=reliance.get(column.name)) for column in columns]


def leaning(reliance: float) -> str:
    """A phrase that follows "The model"."""
    how = (
        "leans on it heavily" if reliance >= 0.2 else "leans on it" if reliance >= 0.02 else "hardly uses it"
    )
    return f"{how} ({reliance:.0%})"


def _numeric(encoder: TabularEncoder) -> list[Column]:
    schema = encoder.schema
    return schema.having("number", "date") or [Column(str(at), "number") for at in range(schema.width)]


def _differences(encoder: TabularEncoder, *domains: Dataset) -> Iterator[tuple[str, Difference]]:
    schema = encoder.schema
    samples = (schema.sample(data, MOST_ROWS).numbers for data in domains)
    source, target = (x.toarray() if hasattr(x, "toarray") else x for x in samples)
    for at, column in enumerate(_numeric(encoder)):
        show = _as_date if column.meaning == "date" else as_figure
        yield column.name, between_numbers(source[:, at].astype(float), target[:, at].astype(float), show)
    if not schema.having("category", "text"):
        return
    tables = [data.content.sample for data in domains]
    tables = [cells.where(np.random.default_rng(0).permutation(len(cells)) < MOST_ROWS) for cells in tables]
    source, target = tables
    names = (schema.find(cells, "category", "text") for cells in tables)
    for (name, column), (later, _) in zip(*names, strict=True):
        if column.meaning == "category":
            values = _categories(column, source, name), _categories(column, target, later)
            yield column.name, between_categories(*values)
        else:
            values = _lengths(source, name), _lengths(target, later)
            yield column.name, between_numbers(*values, "{:,.0f} characters".format)


def _categories(column: Column, cells: Any, name: str) -> np.ndarray:
    """Each cell as the source spells it, or as it stands if the source lacks it."""
    codes, written = read_categories(cells, name, column), cells.filled(name).fill_null("").to_numpy()
    return np.where(codes >= 0, np.array(column.categories, object)[codes], written)


def _lengths(cells: Any, name: str) -> np.ndarray:
    return pc.utf8_length(cells.filled(name)).to_numpy().astype(float)


def as_figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def _as_date(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s").astype("datetime64[D]"))


def _places(encoder: TabularEncoder) -> dict[str, np.ndarray]:
    """Where each column lies in an encoded row. After an SVD, only free text has a place of its own."""
    parts, width = encoder.parts, max(part.stop for part in encoder.parts.values())
    text = np.arange(parts.get("words", parts.get("embedding", slice(width, width))).start, width)
    places = {column.name: text for column in encoder.schema.having("text")}
    if "dense_svd" in encoder.steps:
        return places
    scaler = encoder.steps["scaler"]
    for at, column in enumerate(_numeric(encoder)):
        places[column.name] = np.r_[at, len(scaler.centre) + np.flatnonzero(scaler.gaps == at)]
    spans = pairwise(np.cumsum(encoder.dense_widths))
    return places | {
        c.name: np.arange(*span) for c, span in zip(encoder.schema.having("category"), spans, strict=True)
    }
