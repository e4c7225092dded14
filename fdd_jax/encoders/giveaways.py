"""Rows and columns of a table that would give a result without meaning one."""

import logging
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.labels import identity
from fdd_jax.data.tables.header import LABEL_NAMES, loose
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError, first_few

logger = logging.getLogger(__name__)


def warn_of_blanks(data: Dataset, blank: np.ndarray) -> None:
    if blank.any():
        items = first_few(data.items[row] for row in np.flatnonzero(blank).tolist())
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


def name_label_copies(
    encoder: TabularEncoder, source: Dataset, rows: Any, labels: np.ndarray, classes: Sequence[str]
) -> None:
    """Warns of features that tell the label exactly, and refuses those that have its name or its very words.

    `labels` are indices into `classes`, or, if there are none, the values of a regression.
    """
    schema = encoder.schema
    if encoder.style != "measurements" or "dense_svd" in encoder.steps:
        return
    some = np.random.default_rng(0).permutation(
        np.flatnonzero(labels >= 0 if classes else ~np.isnan(labels))
    )[:2000]
    # With few rows of each class, a column may follow the label by chance.
    if len(some) < max(30, 3 * len(classes)):
        return
    numbers = [column.name for column in schema.having("number", "date")] or [*map(str, range(schema.width))]
    numbers += [numbers[at] for at in encoder.steps["scaler"].gaps]
    names = np.array(numbers + [c.name for c in schema.having("category") for _ in c.categories], object)
    accepted = set(map(loose, source.options.accept_columns))
    x = rows[some, : len(names)]
    suspect = (x != x[0]).any(axis=0) & np.array([loose(name) not in accepted for name in names], bool)
    tells = _tells_classes if classes else _tells_values
    if not (found := list(dict.fromkeys(names[tells(x, labels[some], names, suspect)]))):
        return
    what = f"Column {first_few(map(repr, found))} of {source.name}"
    remedy = (
        "Remove it, or name it in ignore_columns. If it really is known before the label is, set "
        f"'accept_columns=[{','.join(found)}]'."
    )
    label_names, words = {*LABEL_NAMES, loose(source.options.label or "label")}, set(map(identity, classes))
    worded = [c.name for c in schema.having("category") if set(map(identity, c.categories)) - {""} <= words]
    if any(
        name in worded or label_names & {loose(name), *re.split("[ _.-]", loose(name))[:1]} for name in found
    ):
        raise UserError(f"{what} is a copy of the label, so the model would learn nothing else. {remedy}")
    logger.warning("%s tells the label exactly, as a copy of it would. %s", what, remedy)


def _tells_classes(x: np.ndarray, labels: np.ndarray, names: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    _, examples, classes = np.unique(labels, return_index=True, return_inverse=True)
    follows = (x == x[examples][classes]).all(axis=0)
    # One one-hot of a category may follow the label, where the others do not.
    follows &= ~np.isin(names, names[~follows]) & suspect
    return follows & (follows.any() and len(np.unique(x[examples][:, follows], axis=0)) == len(examples))


def _tells_values(x: np.ndarray, labels: np.ndarray, names: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """The columns that rise exactly where the label does."""
    order = np.argsort(labels)
    return suspect & (np.sign(np.diff(x[order], axis=0)) == np.sign(np.diff(labels[order]))[:, None]).all(
        axis=0
    )
