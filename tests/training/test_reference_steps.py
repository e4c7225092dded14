"""The product's own train step against five steps of the f-DD authors' PyTorch code."""

import json

import jax
import numpy as np
import pytest
from flax import traverse_util

from fdd_jax import devices
from fdd_jax.config import make_config
from fdd_jax.config.learner import network_learner
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification
from fdd_jax.training.loop import Trainer
from fdd_jax.training.state import Batch


def nested(flat):
    return traverse_util.unflatten_dict({name: np.float32(value) for name, value in flat.items()}, sep=".")


@pytest.mark.parametrize("method", ["kl", "reverse_kl", "chi2", "jeffreys_shared", "fdal_pearson", "fdal_js"])
def test_five_steps(shared, method):
    reference = json.loads((shared / "reference/five_steps.json").read_text())
    settings, case = reference["settings"], reference["cases"][method]
    weights = {"gammas": case["weights"]} if len(case["weights"]) == 2 else {"eta": case["weights"][0]}
    optimizer = {name: settings[name] for name in ("learning_rate", "momentum", "weight_decay", "clip_norm")}
    optimizer |= {
        "schedule": "inverse",
        "inverse_gamma": settings["lr_gamma"],
        "inverse_power": settings["lr_power"],
    }
    config = make_config(
        {"source": "-", "target": "-", "method": method, "optimizer": optimizer, **weights}
        | {name: settings[name] for name in ("reversal_max", "reversal_steps")}
        | {"network": {"width": 8, "dropout": 0.0}}
    )
    rows = np.zeros((3, 6), np.float32)
    problem = Problem(Classification(3), rows, np.arange(3), rows, np.arange(3))
    trainer = Trainer(network_learner(config).recipe, problem)
    state, initial = trainer.initial_state(), reference["initial"]
    state = state._replace(
        params=nested({name: value for name, value in initial.items() if not name.endswith(".u")}),
        collections=state.collections
        | {"spectral": nested({n: v for n, v in initial.items() if n.endswith(".u")})},
    )
    step, state = trainer.feeder.one_step, devices.replicate(state)

    for batch, expected in zip(reference["batches"], case["steps"], strict=True):
        batch = Batch(
            np.float32(batch["source_x"]),
            np.int32(batch["source_y"]),
            np.ones(len(batch["source_y"]), np.float32),
            np.float32(batch["target_x"]),
            np.arange(8),
        )
        state, metrics = step(state, jax.tree.map(lambda x: x[None], batch))
        metrics = devices.first_copy(metrics)
        metrics["weighted_discrepancy"] = config.eta * metrics["discrepancy"]
        for name, value in expected.items():
            assert metrics[name] == pytest.approx(value, abs=1e-5), name

    state = devices.first_copy(state)
    final = traverse_util.flatten_dict(state.params, sep=".")
    final["norm.running_mean"] = state.collections["batch_stats"]["norm"]["mean"]
    assert final.keys() == case["final"].keys()
    for name, value in case["final"].items():
        np.testing.assert_allclose(final[name], value, atol=1e-5, rtol=0, err_msg=name)
