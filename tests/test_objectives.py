"""Each loss against its formula in NumPy."""

import jax
import numpy as np
import pytest
from scipy import special, stats

from fdd_jax.config import make_config
from fdd_jax.models.network import Activations
from fdd_jax.objectives.base import Outputs
from fdd_jax.objectives.recipe import build_objective

ROWS, CLASSES = 12, 4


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
    return Outputs(
        views,
        random.integers(CLASSES, size=ROWS),
        np.ones(ROWS),
        np.array([0.1, 0.2, 0.3, 0.4]),
        random.integers(CLASSES, size=ROWS),
        random.random(ROWS),
        0.4,
        0.5,
    )


def loss(outputs, **settings):
    objective = build_objective(make_config({"source": "-", "target": "-", **settings}))
    return objective.loss(outputs, objective.state)[0]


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
    return [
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
            -np.mean(o.guess_weights * pick(special.log_softmax(perturbed.logits, axis=1), o.target_guesses)),
        ),
        ({"eta": 0.0, "consistency": 0.5}, 0.5 * np.mean(perturbed_loss * (probabilities.max(1) > 0.9))),
        ({"eta": 0.0, "consistency": 1.0, "confidence": 0.0}, perturbed_loss.mean()),
    ]


@pytest.mark.parametrize("settings, term", expected_terms(outputs()))
def test_a_recipe_is_the_source_loss_plus_its_terms(settings, term):
    o = outputs()
    task = -pick(special.log_softmax(o.views["source"].logits, axis=1), o.source_labels).mean()
    assert jax.jit(lambda o: loss(o, **settings))(o) == pytest.approx(task + term, rel=1e-5)


@pytest.mark.parametrize("method", ["kl", "dann", "mdd"])
def test_logits_of_ten_thousand_stay_finite(method):
    o = outputs(scale=1e4)
    function = jax.value_and_grad(lambda views: loss(o._replace(views=views), method=method, consistency=1.0))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.jit(function)(o.views)))


def test_source_only_asks_for_no_view_of_the_target():
    objective = build_objective(
        make_config({"source": "-", "target": "-", "method": "source_only", "consistency": 1.0})
    )
    assert [view.domain for view in objective.views.values()] == ["source"]
