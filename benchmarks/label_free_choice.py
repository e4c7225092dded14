"""Compares ways to choose a checkpoint, and η, without target labels. It takes about 15 minutes of one core.

    python benchmarks/label_free_choice.py SURF_FOLDER

Each task runs at a quarter of its recipe's η, at that η, and at four times it, with ten evaluations. The
digit tasks are scored on the targets' training splits. It also tries averaging the last checkpoints' weights.
"""

import sys
from functools import partial
from pathlib import Path

from fdd_jax.cli.process import tune_process

tune_process()

import jax  # noqa: E402
import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
from scipy.special import softmax  # noqa: E402
from sklearn.cluster import KMeans  # noqa: E402
from sklearn.metrics import adjusted_mutual_info_score  # noqa: E402

from fdd_jax.config import load_config  # noqa: E402
from fdd_jax.encoders.choice import fit_encoder  # noqa: E402
from fdd_jax.runs.eta_sweep import nuclear_norm  # noqa: E402
from fdd_jax.training import devices  # noqa: E402
from fdd_jax.training.domains import encode_domains, read_domains, source_classes  # noqa: E402
from fdd_jax.training.evaluation import Labelled  # noqa: E402
from fdd_jax.training.loop import Hooks, Trainer  # noqa: E402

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


def trace(config, data, evaluator, classes):
    """A record for each evaluation."""
    trainer, records, weights = Trainer(config, data, classes, None), [], []
    rows = np.random.default_rng(0).permutation(len(data.target))[:ROWS]

    def evaluate(infer):
        predicted = softmax(infer(data.target, rows), axis=1)
        clusters = KMeans(classes, random_state=0).fit_predict(infer(data.target, rows, output="features"))
        return evaluator(infer) | {
            "bnm": nuclear_norm(predicted),
            "class_ami": adjusted_mutual_info_score(predicted.argmax(axis=1), clusters),
        }

    hooks = Hooks(evaluate, records.append, lambda state: weights.append(state.variables))
    trainer.run(trainer.initial_state(), hooks, progress=False)
    averaged = devices.replicate(jax.tree.map(lambda *x: np.mean(x, axis=0), *weights[-3:]))
    accuracy = evaluator(partial(trainer.inference, averaged))["target_accuracy"]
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
        config = load_config(name, settings | {"source_holdout": 0.1, "evaluations": 10})
        config = config.model_copy(update={"checkpoint_every": config.evaluate_every})
        domains = read_domains(config)
        classes, encoder = source_classes(domains.source), fit_encoder(config, domains.source, domains.target)
        data, evaluator = encode_domains(config, domains, classes, encoder)
        rows = evaluator.test.labels < (kept or len(classes))
        data = data._replace(target=data.target[:][rows])
        evaluator = type(evaluator)(
            evaluator.held_out_source, Labelled(data.target, evaluator.test.labels[rows])
        )
        for seed in range(seeds):
            configs = [config.model_copy(update={"seed": seed, "eta": f * config.eta}) for f in FACTORS]
            runs = [trace(each, data, evaluator, len(classes)) for each in configs]
            last = runs[FACTORS.index(1)][-1]
            usual = {"group": group, "last step, usual η": last["target_accuracy"]}
            checkpoints.append(usual | {"averaged": last["averaged"]} | choices(runs[FACTORS.index(1)]))
            etas.append(usual | choices([run[-1] for run in runs]))
    for title, records in (("Choosing a checkpoint", checkpoints), ("Choosing η", etas)):
        table = 100 * pd.DataFrame(records).groupby("group", sort=False).mean().T
        print(f"{title}\n{table.assign(Mean=table.mean(axis=1)).round(1).to_string()}\n")


if __name__ == "__main__":
    main()
