"""Both figures of the gapBoost supplement, on 20 Newsgroups."""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from fdd_jax.datasets.newsgroups import archive_path, load_newsgroups
from fdd_jax.errors import UserError
from fdd_jax.experiments import gapboost_trials as trials


class Protocol(NamedTuple):
    shares: list[float]
    repeats: int


BUDGETS = {
    "short": Protocol([0.01, 0.02, 0.05, 0.1, 0.4], 5),
    "full": Protocol([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8], 20),
}


def _task_file(workdir: Path, budget: str, index: int) -> Path:
    return workdir / f"gapboost_{budget}" / f"task{index + 1}.json"


def _finished(path: Path, protocol: Protocol) -> dict[str, Any] | None:
    """A task's saved results, unless they are missing, cut short or from another protocol."""
    try:
        saved = json.loads(path.read_bytes())
        return saved["results"] if saved["protocol"] == protocol._asdict() else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _run_tasks(files: dict[int, Path], protocol: Protocol) -> None:
    from tqdm import tqdm

    news = load_newsgroups()
    words = trials.word_presence(news)
    block_rows = 2 * int(np.bincount(news.groups).max())
    with tqdm(
        total=len(files) * len(protocol.shares), desc="gapboost", unit="share", disable=None
    ) as progress:
        for index, path in files.items():
            task = trials.build_task(words, news.groups, trials.TASKS[index])
            run = trials.trial_runner(task, block_rows)
            by_share = []
            for share in protocol.shares:
                by_share.append(run(trials.draw_folds(task, share, protocol.repeats, seed=index)))
                progress.update()
            results = {name: [errors[name].tolist() for errors in by_share] for name in by_share[0]}
            path.write_text(json.dumps({"protocol": protocol._asdict(), "results": results}))


def reproduce(workdir: Path, budget: Literal["short", "full"], dry_run: bool) -> str:
    """Runs the tasks that `workdir` lacks, writes the tables and figures there, and returns a summary."""
    if budget not in BUDGETS:
        raise UserError(f"There is no budget {budget!r}. Use {' or '.join(BUDGETS)}.")
    protocol = BUDGETS[budget]
    files = [_task_file(workdir, budget, index) for index in range(len(trials.TASKS))]
    pending = {index: path for index, path in enumerate(files) if _finished(path, protocol) is None}
    heading = (
        f"gapBoost on 20 Newsgroups ({budget} budget): {len(files)} tasks, {protocol.repeats} repeats, "
        f"labelled shares of {', '.join(map(str, protocol.shares))}."
    )
    if dry_run:
        download = "" if archive_path().exists() else " (to be downloaded, 14 MB)"
        return (
            f"{heading}\nMethods: {'; '.join(trials.METHODS.values())}.\nData: {archive_path()}{download}\n"
            f"{len(pending)} of {len(files)} tasks are left to run in {workdir}."
        )
    try:
        files[0].parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write to {workdir}: {error.strerror}. Choose another --workdir.") from error
    if pending:
        _run_tasks(pending, protocol)

    from fdd_jax.experiments.gapboost_report import write_report

    by_task: list[Any] = [_finished(path, protocol) for path in files]
    results = {name: np.array([task[name] for task in by_task]) for name in by_task[0]}
    return f"{heading}\n\n{write_report(workdir, protocol.shares, results)}"
