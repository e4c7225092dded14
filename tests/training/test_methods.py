import jax
import numpy as np
import optax
import pytest

from fdd_jax.config import load_config, make_config
from fdd_jax.config.schema import METHODS
from fdd_jax.errors import UserError
from fdd_jax.training import devices
from fdd_jax.training.feeding import TrainingData
from fdd_jax.training.loop import Hooks, Trainer
from fdd_jax.training.optimizer import build_optimizer, learning_rate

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
    def run(shift=0.5, **settings):
        (x, y), (target, truth) = blobs(90, 0), blobs(60, 1, shift)
        usual = {
            "source": "-",
            "target": "-",
            "steps": 60,
            "batch_size": 16,
            "evaluations": 1,
            "network": {"width": 16},
        }
        trainer = Trainer(
            make_config(usual | settings), TrainingData(x, np.int32(y), np.arange(90), target), 3, None
        )
        records = []
        state = trainer.run(trainer.initial_state(), Hooks(log=records.append))
        accuracy = np.mean(
            trainer.inference(devices.replicate(state.variables), target).argmax(axis=1) == truth
        )
        return state, accuracy, records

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
    assert train(method="own_methods:counting", steps=10)[0].objective["method"] == 10


def test_data_on_the_device_and_on_the_host_train_alike_with_row_weights(train):
    settings = {"sampler": "implicit_alignment", "refreshes": 3, "steps": 12}
    resident, streamed = (train(device_data_mb=size, **settings)[0] for size in (100, 0))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), resident, streamed)


def test_a_missing_plugin_is_named(train):
    with pytest.raises(UserError, match="Cannot load nowhere:thing"):
        train(method="nowhere:thing")


def test_the_papers_rates():
    digits, office = (load_config(name) for name in ("paper/mnist_usps", "paper/office31"))
    halving = learning_rate(digits.optimizer, digits.steps)
    np.testing.assert_allclose(
        [halving(step) for step in (0, 14_999, 15_000, 89_999)], [0.01, 0.01, 0.005, 0.01 / 32], rtol=1e-6
    )
    assert learning_rate(office.optimizer, office.steps)(5000) == pytest.approx(0.004 * 2**-0.75)
    params = {"backbone": {"w": np.float32(0)}, "classifier": {"w": np.float32(0)}}
    optimizer = build_optimizer(office.optimizer, office.steps)
    updates = optimizer.update(optax.tree.ones_like(params), optimizer.init(params), params)[0]
    np.testing.assert_allclose(jax.tree.leaves(updates), [-0.0004 * 1.9, -0.004 * 1.9], rtol=1e-6)


def test_a_large_target_gets_guesses_for_just_the_rows_that_are_drawn(train, plugins, monkeypatch):
    monkeypatch.setattr("fdd_jax.training.loop.LARGE_TARGET", 0)
    monkeypatch.setattr("fdd_jax.training.target_estimate.FIRST_TRUSTED_SHARE", 1.0)
    state = train(method="own_methods:unguessed", self_training=0.1, steps=10, refreshes=5)[0]
    # Only the two steps before the first refresh meet rows without a guess.
    assert state.objective["method"] == 2 * 16
    assert 0 < np.count_nonzero(state.estimate.guess_weights) <= 2 * 16
