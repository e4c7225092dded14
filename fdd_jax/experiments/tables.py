"""A grid's results as Markdown, LaTeX and CSV."""

import csv
import io
from collections.abc import Sequence
from statistics import mean, stdev
from typing import NamedTuple

from fdd_jax.experiments.grid import Column, Grid, Row, Task
from fdd_jax.experiments.outcomes import outcome_of
from fdd_jax.experiments.typesetting import typeset
from fdd_jax.files import write_text
from fdd_jax.runs.predictions import as_text

BySeed = dict[int, float]


class Cell(NamedTuple):
    """Accuracy in percent for each seed that finished all the cell's tasks, and what stopped the rest."""

    label_free: BySeed
    oracle: BySeed
    problem: str


def task_cell(grid: Grid, row: Row, task: Task) -> Cell:
    candidates = [{run.config.seed: outcome_of(run) for run in runs} for runs in grid.candidates(row, task)]
    statuses = {outcome.status for outcomes in candidates for outcome in outcomes.values()}
    problem = next((status for status in ("diverged", "failed", "not run") if status in statuses), "")

    def accuracies(key: str) -> list[BySeed]:
        return [
            {seed: 100 * o.result[key] for seed, o in c.items() if o.result.get(key) is not None}
            for c in candidates
        ]

    oracles = accuracies("oracle_target_accuracy")
    # Diverging loses a setting the choice, but there is no best among settings that have not all run.
    decided = all(
        scores or all(o.status == "diverged" for o in c.values())
        for scores, c in zip(oracles, candidates, strict=True)
    )
    oracle = (
        max(filter(None, oracles), key=lambda scores: mean(scores.values()), default={}) if decided else {}
    )
    return Cell(accuracies("target_accuracy")[0] if len(row.runs) == 1 else {}, oracle, problem)


def mean_cell(cells: Sequence[Cell]) -> Cell:
    def over_tasks(scores: list[BySeed]) -> BySeed:
        return {seed: mean(s[seed] for s in scores) for seed in scores[0] if all(seed in s for s in scores)}

    problem = next(filter(None, (cell.problem for cell in cells)), "")
    return Cell(over_tasks([c.label_free for c in cells]), over_tasks([c.oracle for c in cells]), problem)


def caption(grid: Grid) -> str:
    budget = {
        "short": "Short budget: a laptop's schedule with backbones frozen, and not the paper's recipe",
        "full": "Full budget: the paper's schedule",
    }[grid.budget]
    setting = "the oracle also picks η from the paper's search" if grid.search else "one setting for each row"
    overrides = "".join(f"; {key}={value}" for key, value in grid.overrides.items())
    return f"{grid.experiment.title}. {budget}; {setting}{overrides}."


def write_table(grid: Grid) -> str:
    """Writes the three files, and returns the Markdown."""
    seeds = len(grid.experiment.seeds)
    lines = [["Method", "Kind", *(column.title for column in grid.columns)]]
    records = [["method", "column", "kind", "mean", "deviation", "seeds", "problem"]]
    for title, row in grid.experiment.rows.items():
        by_task = {task: task_cell(grid, row, task) for task in grid.tasks if row.runs}
        cells = [mean_cell([by_task[task] for task in column.tasks]) for column in grid.columns if row.runs]
        kinds = {"label-free": "label_free"} if len(row.runs) == 1 else {}
        block = []
        for kind, field in (kinds | {"oracle": "oracle"} if row.runs else {}).items():
            block.append([kind, *(_show(getattr(cell, field), cell.problem, seeds) for cell in cells)])
            records += [
                _record(title, c, kind, getattr(cell, field), cell.problem)
                for c, cell in zip(grid.columns, cells, strict=True)
            ]
        if row.published:
            block.append(["quoted", *("" if value is None else str(value) for value in row.published)])
            for column, text in zip(grid.columns, block[-1][1:], strict=True):
                records.append([title, column.title, "quoted", *text.partition("±")[::2], "", ""])
        lines += [[title if index == 0 else "", *line] for index, line in enumerate(block)]

    text = (
        f"{caption(grid)} Percent; mean ± deviation over {seeds} seed{'s' * (seeds > 1)}. "
        "Label-free is the last step. Oracle is the best evaluation, picked with target labels. "
        "Quoted is the published figure."
    )
    stem = grid.workdir / f"{grid.name}-{grid.budget}"
    markdown = typeset(stem, text, lines, text_columns=2)
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows(map(as_text, record) for record in records)
    write_text(stem.with_name(f"{stem.name}.csv"), table.getvalue())
    return markdown


def _statistics(scores: BySeed, digits: int) -> list[str]:
    values = list(scores.values())
    return [f"{f(values):.{digits}f}" if len(values) >= least else "" for f, least in ((mean, 1), (stdev, 2))]


def _show(scores: BySeed, problem: str, seeds: int) -> str:
    if not scores:
        return problem or "no labels"
    text = "±".join(filter(None, _statistics(scores, 1)))
    return text if len(scores) == seeds else f"{text} ({seeds - len(scores)} {problem})"


def _record(title: str, column: Column, kind: str, scores: BySeed, problem: str) -> list[str]:
    return [title, column.title, kind, *_statistics(scores, 3), str(len(scores)), problem]
