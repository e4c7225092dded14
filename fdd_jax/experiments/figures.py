"""A grid's results as figures, in PNG and PDF. Each row of the grid and each task makes one panel."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fdd_jax.experiments.grid import Grid, Run
from fdd_jax.experiments.outcomes import outcome_of
from fdd_jax.experiments.tables import caption
from fdd_jax.runs.folder import RunFolder

BLUE, ORANGE = "#0072B2", "#E69F00"


def write_figure(grid: Grid) -> str:
    rows = grid.experiment.rows
    if grid.experiment.kind == "curves":
        shape = len(rows), len(grid.tasks)
        panels = [
            (title, task, [runs[0] for runs in grid.candidates(row, task)])
            for title, row in rows.items()
            for task in grid.tasks
        ]
        draw, size = _curves, (5.0, 3.4)
    else:
        shape = len(grid.tasks) * len(grid.experiment.seeds), len(rows)
        panels = [
            (f"{title}, seed {seed}", task, [grid.candidates(row, task)[0][index]])
            for task in grid.tasks
            for index, seed in enumerate(grid.experiment.seeds)
            for title, row in rows.items()
        ]
        draw, size = _tsne, (3.0, 2.8)
    figure = Figure(figsize=(size[0] * shape[1], size[1] * shape[0] + 0.6), layout="constrained")
    for axes, (title, task, runs) in zip(figure.subplots(*shape, squeeze=False).flat, panels, strict=True):
        axes.set_title(f"{title}, {task.name}", fontsize=10, parse_math=False)
        if drawable := [run for run in runs if outcome_of(run).status in ("finished", "diverged")]:
            draw(axes, drawable)
        else:
            axes.set(xticks=[], yticks=[])
            axes.text(0.5, 0.5, outcome_of(runs[0]).status, ha="center", transform=axes.transAxes)
    figure.suptitle(
        textwrap.fill(caption(grid), int(12 * figure.get_figwidth())), fontsize=10, parse_math=False
    )
    stem = grid.workdir / f"{grid.name}-{grid.budget}"
    grid.workdir.mkdir(parents=True, exist_ok=True)
    for suffix in ("png", "pdf"):
        figure.savefig(f"{stem}.{suffix}", dpi=100)
    return f"{caption(grid)}\nWrote {stem}.png and {stem}.pdf\n"


def _curves(axes: Any, runs: list[Run]) -> None:
    for run in runs:
        records, outcome = RunFolder(run.folder).read_metrics(), outcome_of(run)
        accuracy = outcome.result.get("target_accuracy")
        ending = outcome.status if accuracy is None else f"ends at {accuracy:.1%} accuracy"
        axes.plot(
            [record["step"] for record in records],
            [record.get("discrepancy", np.nan) for record in records],
            color=ORANGE if run.config.absolute else BLUE,
            label=f"{'absolute' if run.config.absolute else 'signed'}: {ending}",
        )
    axes.set_yscale("symlog", linthresh=1)
    axes.set(xlabel="Step", ylabel="Estimated discrepancy")
    axes.legend(frameon=False)


def _tsne(axes: Any, runs: list[Run]) -> None:
    from sklearn.manifold import TSNE

    axes.set(xticks=[], yticks=[])
    if not (path := RunFolder(runs[0].folder).sample).exists():
        axes.text(0.5, 0.5, "diverged", ha="center", transform=axes.transAxes)
        return
    with np.load(path) as sample:
        source, target = sample["source_after"], sample["target_after"]
    features = np.concatenate([source, target], dtype=np.float32)
    points = TSNE(perplexity=min(30, len(features) / 4), max_iter=500, random_state=0).fit_transform(features)
    axes.scatter(*points[: len(source)].T, s=4, color=BLUE, alpha=0.7, label="source")
    axes.scatter(*points[len(source) :].T, s=4, color=ORANGE, alpha=0.7, label="target")
    if axes.get_subplotspec().num1 == 0:
        axes.legend(markerscale=2, fontsize=8)
