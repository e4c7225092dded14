"""Rows and columns of a table that would give a result without meaning one."""

import logging
from typing import Any

import numpy as np

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.tables.header import loose
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError, first_few

logger = logging.getLogger(__name__)


def warn_of_blanks(data: Dataset, blank: np.ndarray) -> None:
    if blank.any():
        items = first_few(data.items[row] for row in np.flatnonzero(blank))
        logger.warning(
            "In %s, these items have no feature at all, and so no prediction: %s", data.name, items
        )


def blank_rows(encoder: object, data: Dataset) -> np.ndarray:
    """The items whose every feature is missing. A category of the source, such as `None`, is a value.

    So is an empty text, where there is nothing but text.
    """
    if not isinstance(encoder, TabularEncoder) or not (
        encoder.schema.width or encoder.schema.having("category")
    ):
        return np.zeros(len(data), bool)
    schema = encoder.schema
    if data.kind == "matrix":
        first = data.content[:, :1]
        suspects = np.isnan(first.toarray() if hasattr(first, "toarray") else first).ravel()
    else:
        suspects = data.content.vacant
    if not suspects.any():
        return suspects
    first_value = np.array([column.categories[0] == "" for column in schema.having("category")])
    blank = [
        ((raw.numbers != raw.numbers).sum(axis=1) == schema.width)
        & (raw.categories < first_value).all(axis=1)
        for raw in schema.chunks(data)
    ]
    return suspects & np.concatenate(blank)


def refuse_label_copies(encoder: TabularEncoder, source: Dataset, rows: Any, labels: np.ndarray) -> None:
    """Refuses features that only respell the label. `labels` are class indices, with -1 for none."""
    schema = encoder.schema
    if encoder.style != "measurements" or "dense_svd" in encoder.steps:
        return
    some = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:2000]
    _, examples, classes = np.unique(labels[some], return_index=True, return_inverse=True)
    # With few rows of each class, a column may follow the label by chance.
    if len(some) < max(30, 3 * len(examples)):
        return
    numbers = [column.name for column in schema.having("number", "date")] or list(
        map(str, range(schema.width))
    )
    numbers += [numbers[at] for at in encoder.steps["scaler"].gaps]
    names = np.array(numbers + [c.name for c in schema.having("category") for _ in c.categories], object)
    x = rows[some, : len(names)]
    follows = (x == x[examples][classes]).all(axis=0)
    # One one-hot of a category may follow the label, where the others do not.
    follows &= ~np.isin(names, names[~follows]) & (x != x[0]).any(axis=0)
    accepted = set(map(loose, source.options.accept_columns))
    follows &= np.array([loose(name) not in accepted for name in names], bool)
    if follows.any() and len(np.unique(x[examples][:, follows], axis=0)) == len(examples):
        found = list(dict.fromkeys(names[follows]))
        raise UserError(
            f"Column {first_few(map(repr, found))} of {source.name} is a copy of the label, so the model "
            "would learn nothing else. Remove it, or name it in ignore_columns. If it really is known "
            f"before the label is, set 'accept_columns=[{','.join(found)}]'."
        )
