"""Compares ways to choose a checkpoint, and η, without target labels. It takes about 15 minutes of one core.

    python benchmarks/label_free_choice.py SURF_FOLDER

Each task runs at a quarter of its recipe's η, at that η, and at four times it, with ten evaluations. The
digit tasks are scored on the targets' training splits. It also tries averaging the last checkpoints' weights.
"""

import sys
from dataclasses import replace
from pathlib import Path

from fdd_jax.cli.process import tune_process

tune_process()

import jax  # noqa: E402
import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
from sklearn.cluster import KMeans  # noqa: E402
from sklearn.metrics import adjusted_mutual_info_score  # noqa: E402

from fdd_jax.config import load_config  # noqa: E402
from fdd_jax.config.learner import network_learner  # noqa: E402
from fdd_jax.domains import read_domains  # noqa: E402
from fdd_jax.evaluation import Evaluator  # noqa: E402
from fdd_jax.fitting import Job  # noqa: E402
from fdd_jax.runs.eta_sweep import nuclear_norm  # noqa: E402
from fdd_jax.training.hooks import Hooks  # noqa: E402

CRITERIA = ("source_accuracy", "bnm", "class_ami")
FACTORS = (0.25, 1, 4)
ROWS = 2000


def tasks(surf):
    """Group, config, settings, seeds, and how many of the classes the target keeps."""
    for name in ("mnist_usps", "usps_mnist"):
        yield "Digits", f"best/{name}", {"steps": 2000, "target_test": None}, 1, None
    for source, target in (("amazon", "webcam"), ("dslr", "amazon")):
        pair = {"source": f"office31/{source}", "target": f"office31/{target}"}
        yield "Office-31, f-DD alone", "short/office31", pair | {"method": "jeffreys"}, 3, None
        yield "Office-31, best", "best/office31", pair, 3, None
        yield (
            "Office-31, 10 classes",
            "auto/photographs",
            pair | {"reversal_steps": 80, "network.width": 128},
            3,
            10,
        )
    files = {path.name[0].upper(): str(path) for path in surf.iterdir()}
    for source, target in ("AW", "CA", "WA", "DC"):
        yield (
            "SURF",
            "auto/vectors",
            {"source": files[source], "target": files[target], "reversal_steps": 80},
            3,
            None,
        )


def trace(config, evaluator):
    """A record for each of ten evaluations."""
    problem, records, models = evaluator.problem, [], []
    rows = np.random.default_rng(0).permutation(len(problem.target))[:ROWS]

    def evaluate(model):
        models.append(model)
        predicted, features = model.predict(problem.target, rows), model.features(problem.target, rows)
        clusters = KMeans(problem.task.classes, random_state=0).fit_predict(features)
        return evaluator(model) | {
            "bnm": nuclear_norm(predicted),
            "class_ami": adjusted_mutual_info_score(predicted.argmax(axis=1), clusters),
        }

    learner = network_learner(config, pixels=config.backbone == "lenet")
    last = learner.fit(problem, Hooks(evaluate=evaluate, evaluations=10, log=records.append))
    averaged = jax.tree.map(lambda *x: np.mean(x, axis=0), *(model.variables for model in models[-3:]))
    accuracy = evaluator(replace(last, variables=averaged))["target_accuracy"]
    return [record | {"averaged": accuracy} for record in records if "bnm" in record]


def choices(records):
    """The accuracy of what each criterion picks. Ties go to the later record."""
    criteria = {name: name for name in CRITERIA} | {"oracle": "target_accuracy"}
    return {
        name: max(records[::-1], key=lambda r: r[key])["target_accuracy"] for name, key in criteria.items()
    }


def main():
    checkpoints, etas = [], []
    for group, name, settings, seeds, kept in tasks(Path(sys.argv[1])):
        config = load_config(name, settings | {"source_holdout": 0.1})
        job = Job(config, read_domains(config))
        rows = job.evaluator.test_labels < (kept or len(job.classes))
        problem = replace(job.problem, target=job.problem.target[:][rows])
        evaluator = Evaluator(problem, problem.target, job.evaluator.test_labels[rows])
        for seed in range(seeds):
            configs = [config.model_copy(update={"seed": seed, "eta": f * config.eta}) for f in FACTORS]
            runs = [trace(each, evaluator) for each in configs]
            last = runs[FACTORS.index(1)][-1]
            usual = {"group": group, "last step, usual η": last["target_accuracy"]}
            checkpoints.append(usual | {"averaged": last["averaged"]} | choices(runs[FACTORS.index(1)]))
            etas.append(usual | choices([run[-1] for run in runs]))
    for title, records in (("Choosing a checkpoint", checkpoints), ("Choosing η", etas)):
        table = 100 * pd.DataFrame(records).groupby("group", sort=False).mean().T
        print(f"{title}\n{table.assign(Mean=table.mean(axis=1)).round(1).to_string()}\n")


if __name__ == "__main__":
    main()
