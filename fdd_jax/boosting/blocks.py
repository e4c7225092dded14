"""Lays out the two domains' rows for a compiled program."""

from typing import NamedTuple

import numpy as np


class Block(NamedTuple):
    """One domain's rows, with their class indices and weights."""

    x: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> "Block":
        weights = np.ones(len(x)) if weights is None else weights / weights.mean()
        return cls(x.astype(np.float32), labels.astype(np.int32), weights.astype(np.float32))

    def thinned(self, rows: int, columns: int, rng: np.random.Generator) -> "Block":
        """A sample of the rows that has the same total weight, and the leading columns."""
        kept = np.sort(rng.permutation(len(self.x))[:rows])
        return Block(
            self.x[kept, :columns], self.labels[kept], self.weights[kept] * max(1, len(self.x) / rows)
        )

    def padded(self, rows: int | None = None) -> "Block":
        """With rows of weight 0 and columns of zeros, so that data of similar size shares one program."""
        extra = (0, (rows or _round_up(len(self.x), 256)) - len(self.x))
        columns = (0, _round_up(self.x.shape[1], 16) - self.x.shape[1])
        return Block(
            np.pad(self.x, (extra, columns)), np.pad(self.labels, extra), np.pad(self.weights, extra)
        )


def _round_up(size: int, least_step: int) -> int:
    step = max(least_step, 2 ** (size.bit_length() - 5))
    return int(-(-size // step) * step)


def stack(source: Block, target: Block) -> Block:
    return Block(*map(np.concatenate, zip(source, target, strict=True)))
