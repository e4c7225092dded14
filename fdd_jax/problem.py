"""What a learner is given."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from fdd_jax.tasks import Task

SOURCE, TARGET = 0, 1
MAX_HELD_OUT = 10_000
COMMON_ROWS = 4096


class Rows(Protocol):
    """An array, or anything on disk that hands out rows like one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Problem:
    """Encoded domains, and only the labels that training may use. The evaluator keeps those that score.

    Attributes:
        source, target: Float32 vectors, or uint8 images of shape (height, width, channels).
        labels: One for each source row, in the task's form.
        train: The numbers of the source rows to train on.
        held_out: The numbers of the labelled source rows that are kept back for validation.
        weights: How much each source row counts, with a mean of 1 over `train`. None is 1 for all.
        domains: The number of each source row's source, from 0, if there are several.
        target_labels: One for each target row, if the user asked to learn from some.
        parts: Which columns of the rows hold `numbers`, `categories`, `words` or a pretrained `embedding`.
        names: For each class, its name as a unit vector in the space of the rows, if the encoder has one.
    """

    task: Task
    source: Rows
    labels: np.ndarray
    target: Rows
    train: np.ndarray
    held_out: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    weights: np.ndarray | None = None
    target_labels: np.ndarray | None = None
    parts: Mapping[str, slice] = field(default_factory=dict)
    domains: np.ndarray | None = None
    names: np.ndarray | None = None

    @property
    def taught(self) -> np.ndarray:
        """The numbers of the target rows whose labels training may use."""
        if self.target_labels is None:
            return np.zeros(0, int)
        return np.flatnonzero(self.task.is_labelled(self.target_labels))


def split_source(labels: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to train on, and the `share` of each class to hold out. Every class keeps rows to train on.

    `labels` are those of `Task.strata`.
    """
    share = min(share, MAX_HELD_OUT / len(labels))
    random, held_out = np.random.default_rng(seed), np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        held_out[random.choice(rows, int(share * len(rows)), replace=False)] = True
    return np.flatnonzero((labels >= 0) & ~held_out).astype(np.int32), np.flatnonzero(held_out)


def mean_one(weights: np.ndarray | None, train: np.ndarray) -> np.ndarray | None:
    """Weights as a `Problem` holds them. Equal ones are the same as none."""
    if weights is None or np.ptp(weights) == 0:
        return None
    weights = np.maximum(weights / weights.max(), 1e-20)
    return (weights / weights[train].mean()).astype(np.float32)


def row_marks(rows: Rows, chosen: np.ndarray) -> np.ndarray:
    """A hash by which each chosen row is known in any file, of values too coarse to differ by machine."""
    digests = (hashlib.sha256(np.asarray(rows[row], np.float16).tobytes()).digest() for row in chosen)
    return np.frombuffer(b"".join(digest[:8] for digest in digests), np.uint64)


def matching_rows(marks: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each mark, a position in `among` that holds it and that no earlier mark took, or -1."""
    free = defaultdict(list)
    for position in np.flatnonzero(np.isin(among, marks))[::-1]:
        free[among[position]].append(position)
    return np.array([free[mark].pop() if free[mark] else -1 for mark in marks], int)


def padded(array: np.ndarray) -> np.ndarray:
    """Gives all small data sets one length, so that one compilation serves them all."""
    if array.ndim == 0 or len(array) >= COMMON_ROWS:
        return array
    return np.pad(array, [(0, COMMON_ROWS - len(array))] + [(0, 0)] * (array.ndim - 1))
