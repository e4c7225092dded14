import sys
from types import SimpleNamespace

import jax
import numpy as np
import optax
import pytest

from fdd_jax.config import load_config, make_config
from fdd_jax.config.learner import network_learner
from fdd_jax.errors import UserError
from fdd_jax.objectives.base import Objective
from fdd_jax.objectives.registry import METHODS
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification
from fdd_jax.training.hooks import Hooks

PLUGINS = """
import jax.numpy as jnp
from fdd_jax import divergences
from fdd_jax.objectives.base import Objective

my_kl = divergences.from_conjugate(lambda y: jnp.exp(y - 1))
counting = Objective(lambda outputs, count: (jnp.zeros(()), count + 1, {"count": count}), state=jnp.zeros(()))
unguessed = Objective(lambda o, count: (0.0, count + jnp.sum(o.guess_weights == 0), {}), state=jnp.zeros(()))
"""


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    (tmp_path / "own_methods.py").write_text(PLUGINS)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def train(blobs):
    def run(shift=0.5, weights=None, **settings):
        (x, y), (target, truth) = blobs(90, 0), blobs(60, 1, shift)
        usual = {
            "source": "-",
            "target": "-",
            "steps": 60,
            "batch_size": 16,
            "evaluations": 1,
            "network": {"width": 16},
        }
        problem = Problem(Classification(3), x, np.int32(y), target, np.arange(90), weights=weights)
        records, states = [], []
        store = SimpleNamespace(save=lambda step, state: states.append(state), newest=lambda first: first)
        learner = network_learner(make_config(usual | settings))
        model = learner.fit(problem, Hooks(log=records.append, checkpoints=store))
        return states[-1], np.mean(model.predict(target).argmax(axis=1) == truth), records

    return run


# The reference steps cover these exactly.
@pytest.mark.parametrize(
    "method",
    sorted(
        set(METHODS) - {"gapboost", "kl", "reverse_kl", "chi2", "jeffreys_shared", "fdal_pearson", "fdal_js"}
    ),
)
def test_the_method_trains(train, method):
    assert train(method=method, eta=0.01 if method == "gaussian_kl" else 0.5)[1] > 0.9


def test_source_only_never_looks_at_the_target(train):
    extras = {
        "self_training": 1.0,
        "consistency": 1.0,
        "cluster_rounds": 2,
        "neighbours": 5,
        "centre_domains": True,
        "class_shares": "estimated",
    }
    near, far = (train(shift, method="source_only", **extras)[0] for shift in (0.0, 50.0))
    jax.tree.map(np.testing.assert_array_equal, near.variables, far.variables)


def test_a_users_divergence_trains_like_the_built_in_one(train, plugins):
    own, built_in = (train(method=method, steps=10)[0].params for method in ("own_methods:my_kl", "kl"))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), own, built_in)


def test_a_users_objective_keeps_its_state(train, plugins):
    assert train(method="own_methods:counting", steps=10)[0].objective["adaptation"]["terms"]["method"] == 10


def test_data_on_the_device_and_on_the_host_train_alike_with_row_weights(train):
    settings = {"sampler": "implicit_alignment", "refreshes": 3, "steps": 12}
    resident, streamed = (train(device_data_mb=size, **settings)[0] for size in (100, 0))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), resident, streamed)


def test_a_missing_plugin_is_named(train):
    with pytest.raises(UserError, match="Cannot load nowhere:thing"):
        train(method="nowhere:thing")


def test_the_papers_rates():
    digits, office = (
        network_learner(load_config(name, ["backbone=lenet"])).recipe.optimizer
        for name in ("paper/mnist_usps", "paper/office31")
    )
    halving = digits.schedule(digits.learning_rate, 90_000)
    np.testing.assert_allclose(
        [halving(step) for step in (0, 14_999, 15_000, 89_999)], [0.01, 0.01, 0.005, 0.01 / 32], rtol=1e-6
    )
    assert office.schedule(office.learning_rate, 80_000)(5000) == pytest.approx(0.004 * 2**-0.75)
    params = {"backbone": {"w": np.float32(0)}, "classifier": {"w": np.float32(0)}}
    optimizer = office.transformation(80_000)
    updates = optimizer.update(optax.tree.ones_like(params), optimizer.init(params), params)[0]
    np.testing.assert_allclose(jax.tree.leaves(updates), [-0.0004 * 1.9, -0.004 * 1.9], rtol=1e-6)


def test_a_large_target_gets_guesses_for_just_the_rows_that_are_drawn(train, plugins, monkeypatch):
    monkeypatch.setattr("fdd_jax.objectives.guessing.LARGE_TARGET", 0)
    monkeypatch.setattr("fdd_jax.objectives.guessing.FIRST_TRUSTED_SHARE", 1.0)
    state = train(method="own_methods:unguessed", self_training=0.1, steps=10, refreshes=5)[0]
    # Only the two steps before the first refresh meet rows without a guess.
    assert state.objective["adaptation"]["terms"]["method"] == 2 * 16
    assert 0 < np.count_nonzero(state.objective["adaptation"]["belief"].guess_weights) <= 2 * 16


def test_an_objective_that_is_redefined_under_its_name_runs_the_new_code(train, monkeypatch):
    for value in (1.0, 2.0):
        mine = Objective(lambda outputs, state, value=value: (0.0, state, {"version": value}))
        monkeypatch.setattr(sys.modules["__main__"], "mine", mine, raising=False)
        assert train(method="__main__:mine", steps=2)[2][-1]["version"] == value


def test_one_refresh_is_enough_for_self_training(train):
    assert train(eta=0.0, self_training=1.0, refreshes=1, steps=10)[2][-1]["self_training_loss"] > 0


def test_a_class_whose_rows_weigh_nothing_is_not_learned(train, blobs):
    weights = np.where(blobs(90, 0)[1] == 0, 0, 1.5).astype(np.float32)
    assert train(weights=weights, method="source_only")[1] == pytest.approx(2 / 3, abs=0.02)
