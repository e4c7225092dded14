"""A few lines that tell the user how their data was understood."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.labels import class_indices
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import first_few


def describe_items(role: str, data: Dataset) -> list[str]:
    things = {"table": "rows", "matrix": "signals" if data.channels else "rows"}.get(data.kind, "images")
    things = "texts" if getattr(data.content, "of_files", False) else things
    limits = data.options.pixel_range
    scale = (
        f", from black at {limits[0]:g} to white at {limits[1]:g}" if limits and things == "images" else ""
    )
    return [f"{role}: {len(data):,} {things} in {data.name}{scale}", *filter(None, [data.layout])]


def describe_labels(source: Dataset, classes: Sequence[str]) -> list[str]:
    column, indices = getattr(source.content, "label_column", None), class_indices(source.labels, classes)
    counts = Counter(indices.tolist())
    listed = first_few((f"{name} ({counts[at]:,})" for at, name in enumerate(classes)), 10)
    rest = f"; {counts[-1]:,} items have none and are not used" if counts[-1] else ""
    lines = [
        f"Label: {f'column {column!r}, with ' if column else ''}{len(classes):,} classes: {listed}{rest}"
    ]
    if respelled := sorted(set(source.labels[indices >= 0].tolist()).difference(classes)):
        lines.append(
            f"Read as the class that they respell (see keep_case): {first_few(map(repr, respelled))}"
        )
    return lines


def describe_values(source: Dataset, values: np.ndarray, declared: bool) -> str:
    column, missing = getattr(source.content, "label_column", None), int(np.isnan(values).sum())
    why = (
        ""
        if declared
        else " It has fractions, so this is a regression; task=classification makes them classes."
    )
    rest = f"; {missing:,} items have none and are not used" if missing else ""
    span = f"a number from {np.nanmin(values):g} to {np.nanmax(values):g}"
    return f"Label: {f'column {column!r}, ' if column else ''}{span}{rest}.{why}"


def describe_roles(source: Dataset, names: Sequence[str]) -> Iterator[str]:
    """`names` are those of the sources, if there are several."""
    if source.sites is not None and names and len(names) != len(source.members):
        counts = Counter(class_indices(source.sites, names).tolist())
        yield f"Sources: {first_few((f'{name} ({counts[at]:,})' for at, name in enumerate(names)), 10)}"
    if (weights := source.weights) is not None:
        span = f"from {weights.min():g} to {weights.max():g}"
        yield f"Weights: column {source.options.weight_column!r}, {span}; any item of weight 0 is left out"


def describe_columns(encoder: TabularEncoder, source: Dataset) -> Iterator[str]:
    yield from encoder.summary().splitlines()
    if source.kind == "table":
        ignored = [
            *(f"{name} (names the items)" for name in [source.content.id_column] if name),
            *source.content.ignored,
            *(f"{column.name} (no value repeats)" for column in encoder.schema.having("unused")),
        ]
        if ignored:
            yield f"Ignored: {first_few(ignored, 10)}"
