"""The shift between two data sets as they were read: over all, column by column, and by example."""

from dataclasses import replace

import numpy as np

from fdd_jax.data.dataset import Dataset
from fdd_jax.encoders.base import Encoder
from fdd_jax.encoders.misfits import probe
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.shift.columns import LEVEL, compare_columns, with_reliance
from fdd_jax.shift.measure import LEAST_ROWS, Example, Shift, measure_shift

_EXCERPT = 160


def compare(
    encoder: Encoder, source: Dataset, target: Dataset, labels: np.ndarray | None, seed: int
) -> Shift:
    """`labels` has a class index or -1 for each source item, or a value or NaN."""
    rows = [
        np.asarray(encoder.encode(data)[:], np.float32).reshape(len(data), -1) for data in (source, target)
    ]
    are_classes = labels is not None and labels.dtype.kind != "f"
    shift = measure_shift(rows[0], labels if are_classes else None, rows[1], seed)
    if isinstance(encoder, TabularEncoder) and (columns := compare_columns(encoder, source, target)):
        if labels is not None:
            labelled = np.flatnonzero(labels >= 0 if are_classes else ~np.isnan(labels))
            if len(labelled) >= LEAST_ROWS:
                columns = with_reliance(columns, encoder, rows[0], probe(rows[0], labels, labelled))
        # Either test may raise the alarm, so each gets half of the risk.
        p_value = min(1, 2 * min(shift.p_value, *(column.p_value for column in columns)))
        shift = replace(shift, p_value=p_value, columns=tuple(columns))
        if not encoder.schema.having("text"):
            return shift
    if shift.p_value > LEVEL:
        return shift
    examples = (
        Example(domain, str(data.items[row]), text)
        for domain, data, typical in zip(
            ("source", "target"), (source, target), shift.typical_rows, strict=True
        )
        for row, text in zip(typical, _excerpts(encoder, data, typical), strict=True)
    )
    return replace(shift, examples=tuple(examples))


def _excerpts(encoder: Encoder, data: Dataset, rows: list[int]) -> list[str | None]:
    if not (isinstance(encoder, TabularEncoder) and encoder.schema.having("text")):
        return [None] * len(rows)
    texts, start = {}, 0
    for cells in data.content.chunks():
        numbers, start = np.arange(start, start + len(cells)), start + len(cells)
        wanted = np.isin(numbers, rows)
        texts |= dict(zip(numbers[wanted], encoder.schema.documents(cells.where(wanted)), strict=True))
    return [" ".join(texts[row][:_EXCERPT].split()) + "..." * (len(texts[row]) > _EXCERPT) for row in rows]
