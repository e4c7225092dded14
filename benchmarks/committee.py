"""What each part of the committee adds, and its constants chosen with one data set left out at a time.

    python benchmarks/committee.py --suites tables --seeds 3

Each member is fitted once for a task and a seed. The committee's own rules then run on its outputs, for every
variant. The same command again resumes. The data is read from FDD_DATA_DIR.
"""

import argparse
import json
import os
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import timing  # noqa: F401  It puts this checkout on the path.
from shift_tasks import SUITES
from shifts import judge_estimates, scores

from fdd_jax import FDDClassifier
from fdd_jax.files import write_json
from fdd_jax.learners.committee import Committee
from fdd_jax.learners.evidence import Bounded
from fdd_jax.learners.members import Member
from fdd_jax.model import Model
from fdd_jax.trust.estimate import label_free

ABLATION = {
    "Everything": {},
    "The anchor alone": {"adapts": False},
    "Without f-DD": {"without": "adapted network"},
    "Without any network": {"without": "network"},
    "Without the linear model": {"without": "linear"},
    "Without trees": {"without": "trees"},
    "Without views": {"view_share": 0},
}
GRID = {
    f"{network} {view} {caution}": {"network_share": network, "view_share": view, "caution": caution}
    for network, view, caution in product((0, 1 / 16, 1 / 8, 1 / 4), (0.15, 0.3, 0.45), (1, 2, 4))
}
MOST_HARM = 2.5


def varied(committee, without="nothing", network_share=None, **changes):
    def adapted(member):
        form = member.adapted
        if not form or without in form.name or changes.get("adapts") is False:
            return None
        return form if network_share is None else replace(form, rule=Bounded(network_share))

    members = [replace(each, adapted=adapted(each)) for each in committee.members if without not in each.name]
    return replace(committee, members=tuple(members), **changes)


def replay(task, seed, settings, variants):
    data, fits, seen, found = task.read(), {}, {}, {}
    fit_member, outputs, fit_committee = Member.fit, Model.outputs, Committee.fit

    def fit_once(member, learner, problem, hooks):
        key = id(learner), problem.train.tobytes()
        return fits[key] if key in fits else fits.setdefault(key, fit_member(member, learner, problem, hooks))

    def outputs_once(model, rows, chosen=None, *domain):
        key = model, len(rows), rows[:16].tobytes(), None if chosen is None else chosen.tobytes()
        return seen[key] if key in seen else seen.setdefault(key, outputs(model, rows, chosen, *domain))

    def fit_all(committee, problem, hooks):
        for name, changes in variants.items():
            with (
                mock.patch.object(Member, "fit", fit_once),
                mock.patch.object(Model, "outputs", outputs_once),
            ):
                model = fit_committee(varied(committee, **changes), problem)
                voters = {id(each.variables): each for each in fits.values()}
                votes = sum(
                    weight
                    * model.task.vote(voters[id(own["model"])].outputs(problem.target * scale + offset))
                    for own in model.variables.values()
                    for weight, scale, offset in zip(own["weight"], own["scale"], own["offset"], strict=True)
                )
            found[name] = scores(model.task.decode(np.float64(votes)), np.unique(data.labels), data.truth)
            found[name]["disagreement"] = model.notes["target_disagreement"]
        return next(iter(fits.values()))

    with mock.patch.object(Committee, "fit", fit_all):
        FDDClassifier(settings=settings, random_state=seed).fit(*data[:3])
    return found


def print_scores(title, runs, anchors):
    means = (np.mean([run[key] for run in runs]) for key in ("accuracy", "balanced", "calibration"))
    worst = min(run["accuracy"] - anchor["accuracy"] for run, anchor in zip(runs, anchors, strict=True))
    print(f"| {title} | {' | '.join(f'{figure:.1f}' for figure in (*means, worst))} |")


def best_constants(records):
    """The most accurate of those that harm no task much; of equals, the best calibrated."""

    def merit(name):
        gains = [record[name]["accuracy"] - record["The anchor alone"]["accuracy"] for record in records]
        return (
            min(min(gains), -MOST_HARM),
            np.mean(gains),
            -sum(record[name]["calibration"] for record in records),
        )

    return max(GRID, key=merit)


def estimates(runs, constants):
    facts = ((run["confidence"] / 100, run["disagreement"], run["items"], run["classes"]) for run in runs)
    return 100 * np.array([label_free(*each, *constants) for each in facts])


def estimator_for(runs):
    """The discount that leaves no bias, and the deviation of the errors beyond the items' own."""
    keys = "accuracy", "confidence", "disagreement", "items"
    accuracy, confidence, disagreement, items = (np.array([run[key] for run in runs]) for key in keys)
    discount = np.sum(confidence - accuracy) / np.sum(100 - confidence + 100 * disagreement)
    errors = np.subtract(*np.arcsin(np.sqrt([estimates(runs, [discount])[:, 0], accuracy]) / 10))
    return discount, np.sqrt(max(np.mean(errors**2 - 1 / 4 / items), 0))


def print_left_out(records, data_sets):
    scored, anchors, estimated, choices = [], [], [], {}
    for left_out in dict.fromkeys(data_sets):
        own, others = (
            [r for r, name in zip(records, data_sets, strict=True) if (name == left_out) == is_own]
            for is_own in (True, False)
        )
        name = best_constants(others)
        constants = estimator_for([record[name] for record in others])
        scored += [record[name] for record in own]
        anchors += [record["The anchor alone"] for record in own]
        estimated += [*estimates([record[name] for record in own], constants)]
        choices[left_out] = f"{name}; {np.round(constants, 3)}"
    print_scores("Constants from the other data sets", scored, anchors)
    figures = judge_estimates(np.array(estimated), np.array([run["accuracy"] for run in scored]))
    print("\nTheir estimate: error {:.1f}, bias {:.1f}, {:.0f}% inside, {:.1f} wide".format(*figures))
    print(json.dumps(choices, indent=2))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--suites", nargs="+", choices=("tables", "text", "newsgroups", "surf"), default=["tables"]
    )
    parser.add_argument("--only", nargs="+", default=[""], help="tasks whose names hold one of these")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--workdir", type=Path, default=Path("runs/committee"))
    given = parser.parse_args()
    given.workdir.mkdir(parents=True, exist_ok=True)
    for suite in given.suites:
        tasks = SUITES[suite](Path(os.environ["FDD_DATA_DIR"]))
        tasks, records = [task for task in tasks if any(part in task.name for part in given.only)], []
        for task, seed in product(tasks, range(given.seeds)):
            if not (path := given.workdir / f"{task.name} {seed}.json").exists():
                settings = {"source_holdout": 0.1} | ({"text_encoder": "none"} if suite == "text" else {})
                write_json(path, replay(task, seed, settings, ABLATION | (GRID if suite == "tables" else {})))
            records.append(json.loads(path.read_text()))
        print(f"\n| {suite} | Mean | Balanced | Calibration error | Worst gain |\n" + "|---" * 5 + "|")
        for name in ABLATION:
            print_scores(name, *([record[each] for record in records] for each in (name, "The anchor alone")))
        data_sets = [task.data_set for task in tasks for _ in range(given.seeds)]
        if suite == "tables" and len(set(data_sets)) > 1:
            print_left_out(records, data_sets)


if __name__ == "__main__":
    main()
