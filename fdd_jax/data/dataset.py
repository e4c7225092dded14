"""One domain as it was read, before any encoding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np

Kind = Literal["image_files", "pixels", "table", "matrix"]
LabelType = Literal["str", "int", "float", "bool"]
ColumnKind = Literal["number", "date", "category", "text"]
UNLABELLED = ""


@dataclass(frozen=True)
class ReadOptions:
    """How to read the user's files. Each field is a config key of the same name."""

    label: str | None = None
    id_column: str | None = None
    ignore_columns: tuple[str, ...] = ()
    encoding: str = "utf-8"
    root: str | None = None
    domain_column: str | None = None
    weight_column: str | None = None
    # What the data may leave open. docs/inputs.md explains each.
    column_kinds: dict[str, ColumnKind] = field(default_factory=dict)
    decimal_mark: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    earliest_year: int | None = None
    keep_case: bool = False
    minus_one: Literal["class", "unlabelled"] | None = None
    accept_columns: tuple[str, ...] = ()
    array_kind: Literal["images", "signals"] | None = None
    pixel_range: tuple[float, float] | None = None
    class_depth: int | None = None
    # Not a key: whether training is over, so that data may no longer decide anything for itself.
    settled: bool = False

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**{key.name: settings[key.name] for key in fields(cls) if key.name in settings})


@dataclass(frozen=True)
class Dataset:
    """A domain's items, in input order.

    Attributes:
        name: The path or name that the user gave, for messages.
        kind: What `content` is. `image_files`: a list of paths. `pixels`: a uint8 array of shape
            (items, height, width, channels). `table`: a `data.tables.Table`. `matrix`: a NumPy array or a
            SciPy CSR array of shape (items, features).
        items: What `predictions.csv` calls each item: a relative path, an ID, or a row number from 0.
        labels: Each item's class as text, or `UNLABELLED`.
        label_type: The type in which the labels were stored, so that Python callers get it back.
        options: How to read more data like this: the settings, and what these items decided beyond them.
        channels: For signals, how many consecutive columns of the matrix make one step. Otherwise 0.
        layout: For the user, where the classes were found, if that is not plain.
        annotations: From a table, the `Cells` of its label, domain and weight columns, for every item.
        sites: The name of each item's source, if there may be several.
        weights: How much each item of a source counts.
        members: The sources that were joined to make this one.
    """

    name: str
    kind: Kind
    content: Any
    items: Sequence[str | int]
    labels: np.ndarray
    label_type: LabelType = "str"
    options: ReadOptions = field(default_factory=ReadOptions)
    channels: int = 0
    layout: str = ""
    annotations: Any = None
    sites: np.ndarray | None = None
    weights: np.ndarray | None = None
    members: tuple["Dataset", ...] = ()

    def __len__(self) -> int:
        return len(self.items)

    def parts(self, size: int = 8192) -> Iterator["Dataset"]:
        """Consecutive slices, to be encoded one at a time. A table in memory stays whole."""
        if self.kind == "table":
            yield self
            return
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            part = replace(self, content=self.content[rows], items=self.items[rows], labels=self.labels[rows])
            yield replace(part, annotations=self.annotations and self.annotations.run(start, size))
