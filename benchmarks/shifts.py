"""Recipes against each other on real shifts. The same command again resumes.

    python benchmarks/shifts.py --suites tables text --recipes method=source_only defaults three --seeds 3

A recipe is `defaults`, settings for `fdd adapt` such as "members=[network] eta=1", or a peer: `logistic`,
`boosted`, `three` (the mean of those two and extra trees), or skada's `coral`, `subspace` or `reweighting`.
Adding `random=50` or `picked=50` gives a recipe so many target labels, and scores it on the other rows. Peers
pool them with the source, and the recipe `gapboost` needs them.
Gains are over the first recipe, seed by seed. The data is read from FDD_DATA_DIR.

Three suites take no recipes, and compare the defaults with references of their own: `regression`, `sources`
(against pooling them), and `shuffled` (the largest source's labels, against leaving that source out).
"""

import argparse
import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import quote

import numpy as np
import timing  # noqa: F401  It puts this checkout on the path.
from shift_tasks import SUITES

STUDIES = ("regression", "sources", "shuffled")


def scores(probabilities, classes, truth):
    """In percent. The calibration error is the usual one, over ten bins of confidence."""
    right, confidence = classes[probabilities.argmax(axis=1)] == truth, probabilities.max(axis=1)
    gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), right - confidence)
    return {
        "accuracy": 100 * right.mean(),
        "balanced": 100 * np.mean([right[truth == label].mean() for label in np.unique(truth)]),
        "calibration": 100 * np.abs(gaps).sum() / len(truth),
        "confidence": 100 * confidence.mean(),
        "items": len(truth),
        "classes": len(classes),
    }


def judge_estimates(estimates, accuracies):
    """For rows of value, low and high: the mean error and bias, the percentage inside, and the mean width."""
    value, low, high = estimates.T
    inside = (low <= accuracies) & (accuracies <= high)
    return (
        np.abs(value - accuracies).mean(),
        (value - accuracies).mean(),
        100 * inside.mean(),
        (high - low).mean(),
    )


def run_task(task, recipes, seeds, folder):
    """All of one task's runs share a process, and so their compiled programs."""
    from shift_recipes import predict

    from fdd_jax.files import write_json

    folder.mkdir(parents=True, exist_ok=True)
    data, records = None, {}
    for recipe in recipes:
        for seed in range(seeds):
            path = folder / f"{task.name} {quote(recipe, safe=' =,[]')} {seed}.json"
            if not path.exists():
                data, started = data or task.read(), time.process_time()
                probabilities, taught, facts = predict(recipe, *data[:3], data.truth.take, seed)
                others = np.delete(np.arange(len(data.truth)), taught)
                record = scores(probabilities[others], np.unique(data.labels), data.truth[others])
                write_json(path, facts | record | {"seconds": time.process_time() - started})
            records.setdefault(recipe, []).append(json.loads(path.read_text()))
    return records


def print_suite(suite, tasks, results, recipes, each_task):
    def values(recipe, key):
        return np.array([[run[key] for run in result[recipe]] for result in results])

    print(f"\n{suite}, {len(tasks)} tasks\n")
    print("| Recipe | Mean | Balanced | Calibration error | Worst gain | Range over seeds | CPU seconds |")
    print("|---" * 7 + "|")
    for recipe in recipes:
        accuracy = values(recipe, "accuracy")
        gains, ranges = (accuracy - values(recipes[0], "accuracy")).min(axis=1), np.ptp(accuracy, axis=1)
        means = " | ".join(
            f"{values(recipe, key).mean():.1f}" for key in ("accuracy", "balanced", "calibration")
        )
        worst, widest = (
            f"{x[at]:.1f} ({tasks[at].name})" if x.any() else ""
            for x, at in ((gains, gains.argmin()), (ranges, ranges.argmax()))
        )
        print(f"| {recipe} | {means} | {worst} | {widest} | {np.median(values(recipe, 'seconds')):.1f} |")
    print(
        "\n| Recipe | Error of the estimate | Its bias | Accuracy inside its range | Width |\n"
        + "|---" * 5
        + "|"
    )
    for recipe in recipes:
        if runs := [run for result in results for run in result[recipe] if run.get("estimate")]:
            estimates = [[100 * run["estimate"][key] for key in ("value", "low", "high")] for run in runs]
            figures = judge_estimates(np.array(estimates), np.array([run["accuracy"] for run in runs]))
            print(f"| {recipe} | {' | '.join(f'{figure:.1f}' for figure in figures)} |")
    if each_task:
        print(f"\n| Task | {' | '.join(recipes)} |\n" + "|---" * (1 + len(recipes)) + "|")
        for task, result in zip(tasks, results, strict=True):
            cells = (" ".join(f"{run['accuracy']:.1f}" for run in result[recipe]) for recipe in recipes)
            print(f"| {task.name} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--suites", nargs="+", choices=[*SUITES, *STUDIES], default=["tables"])
    parser.add_argument("--recipes", nargs="+", default=["method=source_only", "defaults"])
    parser.add_argument("--only", nargs="+", default=[""], help="tasks whose names hold one of these")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--each-task", action="store_true", help="also print every task's accuracies")
    parser.add_argument("--workdir", type=Path, default=Path("runs/shifts"))
    given = parser.parse_args()
    # One process on each core beats all cores on one fit.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ProcessPoolExecutor(given.workers, get_context("spawn")) as pool:
        for suite in given.suites:
            root = Path(os.environ["FDD_DATA_DIR"]).absolute()
            if suite in STUDIES:
                from shift_studies import run_study

                run_study(suite, root, pool, given)
                continue
            tasks = SUITES[suite](root)
            tasks = [task for task in tasks if any(part in task.name for part in given.only)]
            pending = [
                pool.submit(run_task, task, given.recipes, given.seeds, given.workdir / suite)
                for task in tasks
            ]
            if tasks:
                print_suite(suite, tasks, [each.result() for each in pending], given.recipes, given.each_task)


if __name__ == "__main__":
    main()
