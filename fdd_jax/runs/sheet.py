"""`fdd sample`: the target items most worth labelling, as a sheet to fill in."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa

from fdd_jax.data.answers import FEATURE_MARK, item_names
from fdd_jax.data.dataset import Dataset
from fdd_jax.data.sources import read_data
from fdd_jax.data.tables.cells import join
from fdd_jax.data.tables.header import loose
from fdd_jax.datasets.names import is_named_set
from fdd_jax.encoders.giveaways import blank_rows
from fdd_jax.errors import UserError
from fdd_jax.predictor import Predictor
from fdd_jax.problem import TARGET, Rows, matching_rows, row_marks
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.outputs import claiming
from fdd_jax.runs.predictions import require_format, write_predictions
from fdd_jax.runs.sample import read_sample
from fdd_jax.runs.saved_model import load
from fdd_jax.trust.picking import pick

_LEAST_CANDIDATES = 10_000
_MOST_CHARACTERS = 30_000


def write_sheet(path: Path, data: str | None, count: int, out: Path, overwrite: bool) -> tuple[int, int]:
    """Returns how many items wait for a label, and how many come with the one that the run learned from."""
    require_format(out)
    if count < 1:
        raise UserError(f"--count {count} asks for no items. Give 1 or more.")
    run, model = RunFolder(path), load(path)
    name = data or model.config.target
    if not (data or is_named_set(name) or os.path.exists(name)):
        raise UserError(f"The target of {path} is no longer at {name}. Give its new place with --data.")
    with claiming(out, overwrite, run, [name, *model.config.paths]):
        target = read_data(name, model.options, getattr(model.encoder, "columns", ()))
        rows = model.encoder.encode(target)
        known = _known_labels(read_sample(run), rows)
        waiting = np.setdiff1d(np.flatnonzero(~blank_rows(model.encoder, target)), list(known))
        if not len(waiting):
            raise UserError(f"{path} has learned from every item of {name}, so none is left to label.")
        picked = _picked(model, rows, waiting, count).tolist()
        chosen, names = [*picked, *known], item_names(target)
        columns = {"item": [names[row] for row in chosen], "label": [""] * len(picked) + [*known.values()]}
        write_predictions(out, [pa.table(columns | _content(target, chosen))])
    return len(picked), len(known)


def _picked(model: Predictor, rows: Rows, waiting: np.ndarray, count: int) -> np.ndarray:
    seed = model.config.seed
    candidates = np.sort(
        np.random.default_rng(seed).permutation(waiting)[: max(_LEAST_CANDIDATES, 5 * count)]
    )
    predicted = model.model.predict(rows, candidates)
    # Values have no confidence, so their picks are only spread out.
    probabilities = predicted if model.classes else np.ones((len(candidates), 1))
    return candidates[pick(model.model.vectors(rows, candidates, TARGET), probabilities, count, seed)]


def _known_labels(sample: dict[str, np.ndarray], rows: Rows) -> dict[int, str]:
    """By row number, so that one sheet holds all rounds of labelling."""
    if "trained_labels" not in sample:
        return {}
    found = matching_rows(sample["trained_rows"], row_marks(rows, np.arange(len(rows))))
    return {
        int(row): str(label) for row, label in zip(found, sample["trained_labels"], strict=True) if row >= 0
    }


def _content(target: Dataset, chosen: list[int]) -> dict[str, list[str]]:
    """What a person needs to see to give a label. It leaves out the model's guess, which would sway them."""
    if target.kind == "image_files":
        return {"file": [str(target.content[row]) for row in chosen]}
    if target.kind != "table":
        return {}
    runs, start = [], 0
    for cells in target.content.chunks():
        runs.append(cells.where(np.isin(np.arange(start, start := start + len(cells)), chosen)))
    cells, order = join(runs), np.argsort(np.argsort(chosen))
    return {
        name + FEATURE_MARK * (loose(name) in ("item", "label")): [
            text[:_MOST_CHARACTERS] for text in cells.text(name).take(order).to_pylist()
        ]
        for name in cells.values.column_names[:1000]
    }
