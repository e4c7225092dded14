"""The suites of `shifts.py` that have comparisons of their own: regression, and several sources."""

import json
import logging

import numpy as np
import pandas as pd
from shift_recipes import plain_features
from sklearn.ensemble import HistGradientBoostingRegressor

from fdd_jax import FDDClassifier, FDDRegressor
from fdd_jax.files import write_json


def features(rows):
    return rows.drop(columns=["domain", "label"])


def fitted(task, source, target, seed, method=None, several=False):
    """As `fdd adapt` fits it. The estimators differ only in holding nothing out."""
    estimator = FDDRegressor if task["kind"] == "regression" else FDDClassifier
    model = estimator(method=method, settings={"source_holdout": 0.1}, random_state=seed)
    domains = source.domain if several else None
    return model.fit(features(source), source.label, features(target), sample_domain=domains)


def interval_score(truth, low, high):
    """The width, plus 20 times any miss (Gneiting and Raftery 2007). Lower is better."""
    return np.mean(high - low + 20 * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0)))


def regression(task, source, target, seed):
    truth, (x, x_target) = (
        target.label.to_numpy(float),
        plain_features(features(source), None, features(target)),
    )
    boosted = HistGradientBoostingRegressor(random_state=seed).fit(x, source.label).predict(x_target)
    ours, anchor = (fitted(task, source, target, seed, method) for method in (None, "source_only"))
    errors = [
        np.abs(each - truth).mean()
        for each in (ours.predict(features(target)), anchor.predict(features(target)), boosted)
    ]
    (low, high), conformal = (model.predict_range(features(target)).T for model in (ours, anchor))
    return {
        "Error / boosted trees": errors[0] / errors[2],
        "`source_only` / boosted trees": errors[1] / errors[2],
        "Error / `source_only`": errors[0] / errors[1],
        "Inside the range, %": 100 * np.mean((low <= truth) & (truth <= high)),
        "Inside the conformal range, %": 100 * np.mean((conformal[0] <= truth) & (truth <= conformal[1])),
        "Interval score / conformal": interval_score(truth, low, high) / interval_score(truth, *conformal),
    }


def gain(task, target, seed, *trials):
    """Of the first trial over the second: in points of accuracy, or in percent of the mean absolute error."""
    predicted = (
        fitted(task, rows, target, seed, several=several).predict(features(target))
        for rows, several in trials
    )
    if task["kind"] == "regression":
        new, old = (np.abs(each - target.label).mean() for each in predicted)
        return float(100 * (1 - new / old))
    new, old = (np.mean(each == target.label) for each in predicted)
    return float(100 * (new - old))


def sources(task, source, target, seed):
    return {"Gain over pooling": gain(task, target, seed, (source, True), (source, False))}


def shuffled(task, source, target, seed):
    largest, spoiled = source.domain == source.domain.mode()[0], source.copy()
    spoiled.loc[largest, "label"] = np.random.default_rng(seed).permutation(source.label[largest])
    return {"Gain over leaving it out": gain(task, target, seed, (spoiled, True), (source[~largest], True))}


def run_task(measure, tables, task, seeds, folder):
    logging.disable(logging.WARNING)
    folder.mkdir(parents=True, exist_ok=True)
    table, records = pd.read_parquet(tables / task["file"]), []
    source, target = (table[table.domain.isin(names)] for names in (task["source"], [task["target"]]))
    for seed in range(seeds):
        if not (path := folder / f"{task['name']} {seed}.json").exists():
            write_json(path, measure(task, source, target, seed))
        records.append({"task": task["name"], "seed": seed} | json.loads(path.read_text()))
    return records


def run_study(name, root, pool, given):
    tables, measure = (
        root / "shifts/tables",
        {"regression": regression, "sources": sources, "shuffled": shuffled}[name],
    )
    pending = [
        pool.submit(run_task, measure, tables, task, given.seeds, given.workdir / name)
        for task in json.loads((tables / "tasks.json").read_text())
        if (task["kind"] == "regression" if measure is regression else len(task["source"]) > 1)
        and any(part in task["name"] for part in given.only)
    ]
    if not pending:
        return
    runs = pd.DataFrame([record for each in pending for record in each.result()]).set_index(["task", "seed"])
    ratios = [name for name in runs if " / " in name]
    geometric = np.exp(np.log(runs[ratios]).groupby("seed").mean())
    parts = {
        "Each task, as the median over seeds": runs.groupby("task", sort=False).median(),
        "Means over tasks, geometric for ratios": runs.groupby("seed").mean().assign(**geometric),
        "Extremes over tasks and seeds": runs.agg(["min", "max"]),
    }
    for title, part in parts.items():
        print(f"\n{title}:\n{part.round(3).to_string()}")
