"""predictions.csv."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from fdd_jax.files import replacing

_FORMULA = re.compile(r"\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]")


def as_text(cell: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run as a formula. Numbers such as -1 are safe."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def write_predictions(
    path: Path,
    classes: Sequence[str],
    parts: Iterable[tuple[Sequence[str] | range, np.ndarray]],
    every_class: bool = False,
) -> int:
    """Writes consecutive parts of (items, probabilities), and returns the number of rows."""
    names, count = np.array([as_text(name) for name in classes], dtype=object), 0
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["item", "label", "confidence", *(f"p_{name}" for name in classes if every_class)])
        for items, probabilities in parts:
            numbers = [probabilities.max(axis=1), *(probabilities.T if every_class else ())]
            texts = (map("{:.6f}".format, column.tolist()) for column in numbers)
            shown = items if isinstance(items, range) else map(as_text, items)
            writer.writerows(zip(shown, names[probabilities.argmax(axis=1)], *texts, strict=True))
            count += len(items)
    return count
