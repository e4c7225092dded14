"""Each loss against its formula in NumPy."""

from itertools import permutations

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist

from fdd_jax.config import make_config
from fdd_jax.config.objective import objective_for
from fdd_jax.errors import UserError
from fdd_jax.models.network import Activations
from fdd_jax.objectives.base import Outputs
from fdd_jax.objectives.cdan import outer_product
from fdd_jax.objectives.guessing import Belief
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification

ROWS, CLASSES = 12, 4
TASK = Classification(CLASSES)
BELIEF = Belief(np.arange(ROWS) % CLASSES, np.linspace(0, 1, ROWS), np.full(4, 0.25), np.ones(CLASSES), 0.4)


def outputs(scale=3.0):
    random = np.random.default_rng(0)

    def view():
        z, logits, critic, mean = random.normal(size=(4, ROWS, CLASSES))
        heads = {
            "critic": scale * critic,
            "domain": scale * critic[:, :1],
            "mean": mean,
            "scale": random.uniform(0.5, 2, z.shape),
        }
        return Activations(z, scale * logits, heads)

    views = {name: view() for name in ("source", "target", "perturbed_target")}
    return Outputs(views, random.integers(CLASSES, size=ROWS), np.ones(ROWS), np.arange(ROWS), 0.5, TASK)


def objective(**settings):
    return objective_for(make_config({"source": "-", "target": "-", **settings}))


def loss(outputs, class_weights=BELIEF.class_weights, **settings):
    rows, whole = np.zeros((ROWS, 1)), objective(**settings)
    state = whole.plan(Problem(TASK, rows, BELIEF.guesses, rows, np.arange(ROWS)), 0, 10).state
    if "adaptation" in state:
        state["adaptation"]["belief"] = jax.tree.map(
            jnp.asarray, BELIEF._replace(class_weights=class_weights)
        )
    return whole.loss(outputs, state)[0]


def pick(values, columns):
    return values[np.arange(ROWS), columns]


def expected_terms(o):
    source, target, perturbed = o.views.values()
    guess_s, guess_t = source.logits.argmax(1), target.logits.argmax(1)
    g_s, g_t = pick(source.heads["critic"], guess_s), pick(target.heads["critic"], guess_t)
    sigma_s, sigma_t = (special.softmax(view.heads["critic"], axis=1) for view in (source, target))
    probabilities = special.softmax(target.logits, axis=1)

    def density(points, view):
        parts = zip(view.heads["mean"], view.heads["scale"], strict=True)
        return np.mean([stats.multivariate_normal(m, s**2).pdf(points) for m, s in parts], axis=0)

    def kl(one, other):
        return np.mean(np.log(density(one.features, one) / density(one.features, other)))

    is_source = special.expit(source.heads["domain"]), special.expit(target.heads["domain"])
    perturbed_loss = -pick(special.log_softmax(perturbed.logits, axis=1), guess_t)

    def covariance(rows):
        return (rows.T @ rows - np.outer(rows.sum(0), rows.sum(0)) / ROWS) / (ROWS - 1)

    def mmd(bandwidths):
        both = np.vstack([source.features, target.features])
        scale = cdist(both, both, "sqeuclidean").mean()

        def mean_kernel(a, b):
            distances = cdist(a.features, b.features, "sqeuclidean")
            return sum(np.exp(-distances / (scale * each)).mean() for each in bandwidths)

        return mean_kernel(source, source) + mean_kernel(target, target) - 2 * mean_kernel(source, target)

    def certainty(logits):
        return 1 + np.exp(-stats.entropy(special.softmax(logits, axis=1), axis=1))

    def confusion(temperature):
        p, w = special.softmax(target.logits / temperature, axis=1), certainty(target.logits / temperature)
        pairs = sum(weight * np.outer(row, row) for weight, row in zip(ROWS * w / w.sum(), p, strict=True))
        return sum(pairs[j, k] / pairs[j].sum() for j, k in permutations(range(CLASSES), 2)) / CLASSES

    conditional = [
        np.average(-np.log(right[:, 0]), weights=certainty(view.logits))
        for right, view in ((is_source[0], source), (1 - is_source[1], target))
    ]
    kl_dd = np.log(np.exp(g_t).mean()) - g_s.mean()
    excess = np.mean(pick(special.log_softmax(source.logits, axis=1) - np.log(sigma_s), o.source_labels))
    gap = covariance(source.features) - covariance(target.features)
    return [
        ({"method": "coral", "eta": 1.0}, np.linalg.norm(gap, "fro") ** 2 / (4 * CLASSES**2)),
        ({"method": "mmd"}, mmd([0.25, 0.5, 1, 2, 4])),
        ({"method": "mmd", "arguments": {"bandwidths": [3]}}, mmd([3])),
        ({"method": "cdan"}, np.mean(conditional)),
        (
            {"method": "cdan", "arguments": {"entropy": False}},
            -np.log(np.concatenate([is_source[0], 1 - is_source[1]])).mean(),
        ),
        ({"method": "localised", "gammas": [1, 0], "arguments": {"slack": 99}}, kl_dd),
        (
            {"method": "localised", "gammas": [1, 0], "arguments": {"slack": -9, "penalty": 2}},
            kl_dd + 2 * (excess + 9),
        ),
        ({"method": "mcc"}, confusion(2.5)),
        ({"method": "mcc", "arguments": {"temperature": 1}}, confusion(1)),
        ({"method": "source_only", "consistency": 1.0, "self_training": 1.0}, 0),
        ({"method": "kl", "eta": 2.0}, -2 * (g_s.mean() - np.log(np.exp(g_t).mean()))),
        ({"method": "kl", "direction": "target_source"}, -(g_t.mean() - np.log(np.exp(g_s).mean()))),
        ({"method": "chi2", "absolute": True}, -abs(g_s.mean() - g_t.mean() - g_t.var() / 4)),
        ({"method": "dann"}, -np.log(np.concatenate([is_source[0], 1 - is_source[1]])).mean()),
        (
            {"method": "mdd"},
            -4 * np.log(pick(sigma_s, guess_s)).mean() - np.log(1 - pick(sigma_t, guess_t)).mean(),
        ),
        ({"method": "gaussian_kl"}, kl(source, target) + kl(target, source)),
        ({"method": "kl", "least_margin": 0.5}, 0),
        ({"eta": 0.0, "consistency": 1.0, "warmup": 0.3}, 0),
        (
            {"eta": 0.0, "self_training": 1.0},
            -np.mean(
                BELIEF.guess_weights * pick(special.log_softmax(perturbed.logits, axis=1), BELIEF.guesses)
            ),
        ),
        ({"eta": 0.0, "consistency": 0.5}, 0.5 * np.mean(perturbed_loss * (probabilities.max(1) > 0.9))),
        ({"eta": 0.0, "consistency": 1.0, "confidence": 0.0}, perturbed_loss.mean()),
    ]


@pytest.mark.parametrize("settings, term", expected_terms(outputs()))
def test_a_recipe_is_the_source_loss_plus_its_terms(settings, term):
    o = outputs()
    task = -pick(special.log_softmax(o.views["source"].logits, axis=1), o.source_labels).mean()
    assert jax.jit(lambda o: loss(o, **settings))(o) == pytest.approx(task + term, rel=1e-5)


@pytest.mark.parametrize("method", ["kl", "dann", "mdd", "cdan", "mcc"])
def test_logits_of_ten_thousand_stay_finite(method):
    o = outputs(scale=1e4)
    function = jax.value_and_grad(lambda views: loss(o._replace(views=views), method=method, consistency=1.0))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.jit(function)(o.views)))


def test_source_only_asks_for_no_view_of_the_target():
    views = objective(method="source_only", consistency=1.0).views
    assert [view.domain for view in views.values()] == ["source"]


@pytest.mark.parametrize("method", ["kl", "dann", "cdan", "mdd", "coral", "gaussian_kl"])
def test_a_class_of_weight_0_takes_no_part_in_aligning(method):
    o = outputs()
    kept = o.source_labels != 0
    fewer = o._replace(
        views=o.views | {"source": jax.tree.map(lambda x: x[kept], o.views["source"])},
        source_labels=o.source_labels[kept],
        source_weights=o.source_weights[kept],
    )
    weighted = loss(o, np.array([0.0, 1, 1, 1]), method=method) - loss(o, method="source_only")
    expected = float(loss(fewer, method=method) - loss(fewer, method="source_only"))
    assert weighted == pytest.approx(expected, rel=1e-3)


def test_cdans_critic_reads_the_outer_product_and_leaves_the_predictions_alone():
    z, logits, _ = outputs().views["source"]
    expected = [np.outer(p, row).ravel() for p, row in zip(special.softmax(logits, axis=1), z, strict=True)]
    np.testing.assert_allclose(outer_product(z, logits), expected, atol=1e-6)
    assert not jax.grad(lambda logits: (outer_product(z, logits) ** 2).sum())(logits).any()


@pytest.mark.parametrize(
    "arguments, message",
    [({"temperatur": 2}, "nearest is arguments.temperature"), ({"temperature": -1}, "greater than 0")],
)
def test_a_methods_own_arguments_are_checked(arguments, message):
    with pytest.raises(UserError, match=message):
        objective(method="mcc", arguments=arguments)
