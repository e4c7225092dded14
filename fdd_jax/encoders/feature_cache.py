"""Feature vectors on disk, by the hash of the image or text that they came from."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from fdd_jax.errors import UserError
from fdd_jax.paths import cache_dir

_KEYS_PER_QUERY = 500
# Takes the positions of some items, and yields a few of those at a time with their features.
Compute = Callable[[list[int]], Generator[tuple[Sequence[int], np.ndarray]]]


@dataclass(frozen=True)
class FeatureCache:
    """One SQLite file. Each write is a transaction, so kills and other processes never leave half a row."""

    path: Path

    @classmethod
    def of(cls, *settings: Any) -> Self:
        """The cache for all the settings that the features depend on."""
        key = hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:32]
        return cls(cache_dir() / "features" / f"{key}.sqlite")

    def get(self, digests: Sequence[bytes], compute: Compute, model: str, title: str) -> np.ndarray:
        """Each item's features. Those that are new are computed, and stored as they come."""
        if self.missing(digests):
            # A process that wants the same items waits for these features instead of computing them too.
            key = hashlib.sha256(b"".join(digests)).hexdigest()[:16]
            with FileLock(self.path.with_suffix(f".{key}.lock")):
                if rows := self.missing(digests):
                    self._fill(digests, compute(rows), len(rows), model, title)
        return self.read(digests)

    def _fill(self, digests: Sequence[bytes], results: Generator, count: int, model: str, title: str) -> None:
        bar = tqdm(desc=title, initial=len(digests) - count, total=len(digests), unit="item", disable=None)
        with bar, closing(results):
            for rows, features in results:
                if not np.isfinite(features).all():
                    raise UserError(f"{model} gives NaN or infinite features. Check its weights.")
                self.write([digests[row] for row in rows], features)
                bar.update(len(rows))

    def missing(self, digests: Sequence[bytes]) -> list[int]:
        """The position of one item for each distinct digest that has no features yet."""
        positions = {digest: position for position, digest in enumerate(digests)}
        for (digest,) in self._select("digest", digests):
            positions.pop(digest, None)
        return sorted(positions.values())

    def read(self, digests: Sequence[bytes]) -> np.ndarray:
        positions: dict[bytes, list[int]] = {}
        for position, digest in enumerate(digests):
            positions.setdefault(digest, []).append(position)
        features = np.empty((0, 0), np.float32)
        for digest, blob in self._select("digest, features", list(positions)):
            row = np.frombuffer(blob, "<f4")
            if not features.size:
                features = np.empty((len(digests), len(row)), np.float32)
            features[positions.pop(digest)] = row
        if positions:
            raise UserError(f"The cache {self.path} was cleared while in use. Run the same command again.")
        return features

    def write(self, digests: Sequence[bytes], features: np.ndarray) -> None:
        rows = zip(digests, (row.tobytes() for row in features.astype("<f4")), strict=True)
        with self._connect() as database:
            database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)

    def _select(self, columns: str, digests: Sequence[bytes]) -> Iterator[tuple[bytes, ...]]:
        with self._connect() as database:
            for start in range(0, len(digests), _KEYS_PER_QUERY):
                keys = digests[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(keys))
                yield from database.execute(f"SELECT {columns} FROM features WHERE digest IN ({marks})", keys)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS features (digest BLOB PRIMARY KEY, features BLOB)"
                )
                yield database
        except (OSError, sqlite3.Error) as error:
            raise UserError(
                f"Cannot use the feature cache {self.path}: {error}. Delete it if it is damaged, "
                "or set FDD_CACHE_DIR to a writable folder with room."
            ) from error
