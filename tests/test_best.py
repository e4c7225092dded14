"""The accuracy of `configs/best/`."""

import numpy as np
import pytest

from fdd_jax import load_config, train
from fdd_jax.experiments.grid import Grid

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_data")]


@pytest.mark.parametrize("task, published", [("mnist_usps", 0.959), ("usps_mnist", 0.983)])
def test_half_of_the_digit_recipe_beats_the_papers_oracle(tmp_path, task, published):
    config = load_config(f"best/{task}", ["steps=6000", "evaluations=1"])
    assert train(config, tmp_path, light=True)["target_accuracy"] >= published


@pytest.mark.parametrize(
    "benchmark, goal",
    [("best_office31", 0.893), ("best_office31_dinov2", 0.943), ("best_office31_siglip2", 0.955)],
)
def test_the_mean_over_office31(tmp_path, benchmark, goal):
    runs = [run for run in Grid("best", "short", tmp_path, {}).runs() if run.task.benchmark == benchmark]
    assert np.mean([train(run.config, run.folder, light=True)["target_accuracy"] for run in runs]) >= goal
