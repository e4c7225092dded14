"""`fdd reproduce`: run what a grid still lacks, then write its table or figure."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fdd_jax.config.files import as_settings
from fdd_jax.errors import UserError, first_few
from fdd_jax.experiments.grid import Budget, Grid, Run
from fdd_jax.experiments.outcomes import outcome_of
from fdd_jax.experiments.sweep import core_hours, run_sweep
from fdd_jax.experiments.tables import write_table

_FILTERS: dict[str, Callable[[Run], str]] = {
    "benchmark": lambda run: run.task.benchmark,
    "task": lambda run: run.task.name.replace("→", "-"),
    "method": lambda run: run.config.method,
    "seed": lambda run: str(run.config.seed),
}


class Request(NamedTuple):
    name: str
    workdir: Path
    budget: Budget = "short"
    dry_run: bool = False
    only: tuple[str, ...] = ()
    search: bool = False
    shard: str = "0/1"
    workers: int | None = None
    settings: tuple[str, ...] = ()


def reproduce(request: Request, prepare_worker: Callable[[bool], None]) -> tuple[str, int]:
    """The text to show, and the number of runs that failed."""
    if request.workers is not None and request.workers < 0:
        raise UserError("--workers must be 0 or more.")
    grid = Grid(request.name, request.budget, request.workdir, as_settings(request.settings), request.search)
    runs = _shard(_filtered(grid.runs(), request.only), request.shard)
    waiting = [run for run in runs if outcome_of(run).status not in ("finished", "diverged")]
    if request.dry_run:
        return _plan(runs, waiting), 0
    if request.workers != 0:
        run_sweep(waiting, request.workers, prepare_worker)

    if grid.experiment.kind == "table":
        text = write_table(grid)
    else:
        from fdd_jax.experiments.figures import write_figure

        text = write_figure(grid)
    failures = defaultdict(list)
    for run in waiting:
        if (outcome := outcome_of(run)).message and outcome.status != "diverged":
            failures[outcome.message].append(run.folder)
    for message, folders in failures.items():
        text += f"\n{len(folders)} of the runs failed ({first_few(folders, 2)}): {message}\n"
    return text, sum(map(len, failures.values()))


def _filtered(runs: list[Run], filters: tuple[str, ...]) -> list[Run]:
    for text in filters:
        key, _, values = text.partition("=")
        if key not in _FILTERS:
            raise UserError(f"--only {text}: the keys are {', '.join(_FILTERS)}.")
        wanted, known = set(values.replace("→", "-").split(",")), dict.fromkeys(map(_FILTERS[key], runs))
        if wanted - set(known):
            raise UserError(f"--only {text}: this experiment has {', '.join(known)}.")
        runs = [run for run in runs if _FILTERS[key](run) in wanted]
    return runs


def _shard(runs: list[Run], shard: str) -> list[Run]:
    match = re.fullmatch(r"(\d+)/(\d+)", shard)
    if not match or int(match[1]) >= int(match[2]):
        raise UserError(f"--shard {shard} is not valid. For four shards, give 0/4, 1/4, 2/4 and 3/4.")
    return runs[int(match[1]) :: int(match[2])]


def _plan(runs: list[Run], waiting: list[Run]) -> str:
    hours = {run.folder: core_hours(run.config) for run in waiting}
    lines = [
        f"{run.folder}  {f'{hours[run.folder]:.3f} h' if run.folder in hours else 'done'}" for run in runs
    ]
    lines.append(
        f"{len(waiting)} of {len(runs)} runs to do: roughly {sum(hours.values()):,.1f} hours of one CPU core."
    )
    if any(run.config.frozen for run in waiting):
        lines.append("Frozen features that are not cached yet add minutes for each backbone.")
    if any(not run.config.frozen and run.config.backbone not in ("none", "lenet") for run in waiting):
        images = sum(2 * run.config.steps * run.config.batch_size for run in waiting)
        lines.append(
            f"Fine-tuning needs an accelerator: {images / 3.6e6:,.0f} hours if it does 1,000 images a second."
        )
    return "\n".join(lines)
