"""Experiments as data: which runs a table or figure needs. docs/reproduce.md gives the file format."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from fdd_jax.config import Config, load_config
from fdd_jax.config.files import Settings, as_settings, find_yaml, flatten, merge, read_yaml, validate
from fdd_jax.config.locations import with_absolute_paths
from fdd_jax.config.schema import Section
from fdd_jax.errors import UserError, nearest

EXPERIMENTS = Path(__file__).with_name("grids")
BENCHMARKS = Path(__file__).with_name("benchmarks.yaml")
Budget = Literal["short", "full"]


class Benchmark(Section):
    """`configs` names a config for each budget. A task's `config` fills any `{task}` in that name."""

    title: str
    configs: dict[Budget, str]
    tasks: dict[str, dict[str, Any]] = Field(min_length=1)
    search: dict[str, dict[str, list[Any]]] = {}


class ColumnGroup(Section):
    benchmark: str
    tasks: list[str] | None = None
    show: Literal["tasks", "mean", "both"] = "both"


class Row(Section):
    """With several `runs`, the oracle takes the best for each task. With none, the row is only quoted."""

    runs: list[dict[str, Any]] = []
    published: list[float | str | None] = []


class Experiment(Section):
    title: str
    kind: Literal["table", "curves", "tsne"] = "table"
    benchmarks: dict[str, Benchmark] = {}
    columns: list[ColumnGroup] = Field(min_length=1)
    rows: dict[str, Row] = Field(min_length=1)
    seeds: list[int] = Field([0, 1, 2], min_length=1)


class Task(NamedTuple):
    benchmark: str
    name: str


class Column(NamedTuple):
    """The mean over its tasks."""

    title: str
    tasks: list[Task]


class Run(NamedTuple):
    """`folder` depends only on what the run does, so that tables that need the same run share it."""

    task: Task
    config: Config
    folder: Path


class Grid:
    """An experiment at one budget, with the user's overrides on every run."""

    def __init__(
        self, name: str, budget: Budget, workdir: Path, overrides: Settings, search: bool = False
    ) -> None:
        path = find_yaml(name, EXPERIMENTS)
        self.name, self.budget, self.workdir = path.stem, budget, workdir
        self.overrides, self.search, self._beside = overrides, search, path.parent
        settings = read_yaml(path)
        settings["benchmarks"] = merge(read_yaml(BENCHMARKS), settings.get("benchmarks", {}))
        self.experiment = validate(Experiment, settings)
        self.columns = [column for group in self.experiment.columns for column in self._columns(group)]
        self.tasks = list(dict.fromkeys(task for column in self.columns for task in column.tasks))
        for title, row in self.experiment.rows.items():
            if len(row.published) not in (0, len(self.columns)):
                raise UserError(
                    f"{path}: {title} needs {len(self.columns)} published values, one per column."
                )

    def candidates(self, row: Row, task: Task) -> list[list[Run]]:
        """A run per seed for each setting that the oracle may choose among, the default first."""
        variants = [
            variant for settings in row.runs for variant in self._variants(as_settings(settings), task)
        ]
        return [self._runs(task, variant) for variant in variants]

    def runs(self) -> list[Run]:
        """Seed by seed, so that a sweep that is cut short still fills every cell."""
        every = [
            run
            for row in self.experiment.rows.values()
            for task in self.tasks
            for seeds in self.candidates(row, task)
            for run in seeds
        ]
        return sorted({run.folder: run for run in every}.values(), key=lambda run: run.config.seed)

    def _columns(self, group: ColumnGroup) -> Iterator[Column]:
        benchmark = _lookup(self.experiment.benchmarks, group.benchmark, "benchmark")
        tasks = [Task(group.benchmark, name) for name in group.tasks or benchmark.tasks]
        for task in tasks:
            _lookup(benchmark.tasks, task.name, "task")
            if group.show != "mean":
                yield Column(task.name, [task])
        if group.show != "tasks":
            yield Column(benchmark.title if group.show == "mean" else "Mean", tasks)

    def _variants(self, settings: Settings, task: Task) -> Iterator[Settings]:
        yield settings
        searched = self.experiment.benchmarks[task.benchmark].search.get(settings.get("method", ""), {})
        for key, values in searched.items() if self.search else ():
            # Tables that set η themselves keep it.
            yield from (settings | {key: value} for value in values if key not in settings)

    def _runs(self, task: Task, settings: Settings) -> list[Run]:
        benchmark = self.experiment.benchmarks[task.benchmark]
        own = dict(benchmark.tasks[task.name])
        name = _lookup(benchmark.configs, self.budget, "budget").format(task=own.pop("config", ""))
        file = self._beside / name if (self._beside / name).is_file() else name
        config = load_config(file, merge(as_settings(own), settings, self.overrides))
        usual = load_config(file, as_settings(own) | {"method": config.method})
        before, after = (flatten(each.model_dump(mode="json")) for each in (usual, config))
        changes = {key: value for key, value in after.items() if before[key] != value and key != "seed"}
        digest = (
            f"-{hashlib.sha256(json.dumps(changes, sort_keys=True).encode()).hexdigest()[:6]}"
            if changes
            else ""
        )
        parts = self.budget, task.benchmark, task.name.replace("→", "-"), config.method + digest
        folder = self.workdir.joinpath("runs", *(re.sub(r"[^\w-]", "_", part) for part in parts))
        config = with_absolute_paths(config)
        return [
            Run(task, config.model_copy(update={"seed": seed}), folder / f"seed{seed}")
            for seed in self.experiment.seeds
        ]


def _lookup(known: dict[Any, Any], name: str, what: str) -> Any:
    if name not in known:
        raise UserError(
            f"The experiment has no {what} called {name}. The nearest is {nearest(name, known or ['none'])}."
        )
    return known[name]
