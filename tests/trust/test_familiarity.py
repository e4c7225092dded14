"""The unfamiliar score, on embeddings whose classes are known."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fdd_jax.datasets.office import read_office
from fdd_jax.encoders.frozen import FrozenEncoder
from fdd_jax.model import Model
from fdd_jax.models.linear import LinearFunction
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification
from fdd_jax.trust.familiarity import Familiarity

MODEL = Model(Classification(8), LinearFunction(), {})


def embeddings(seed):
    """The target has a style of its own, is noisier, and has the classes 8 and 9 too."""
    random = np.random.default_rng(seed)
    *means, style = random.normal(size=(11, 64))
    labels, truth = np.arange(400) % 8, np.arange(400) % 10
    source = np.take(means, labels, 0) + 0.5 * random.normal(size=(400, 64))
    target = np.take(means, truth, 0) + 0.8 * random.normal(size=(400, 64)) + 2 * style
    return Problem(MODEL.task, np.float32(source), labels, np.float32(target), np.arange(400)), truth >= 8


@pytest.mark.parametrize("seed", range(3))
def test_a_new_class_is_flagged_and_a_new_style_is_not(seed):
    problem, new = embeddings(seed)
    scores = Familiarity.fit(problem, MODEL, adapts=True)(problem.target, MODEL)
    assert roc_auc_score(new, scores) > 0.99
    assert np.mean(scores[new] > 0.5) > 0.9 and np.mean(scores[~new] > 0.5) < 0.1


def test_without_adapting_the_target_has_no_say():
    problem, _ = embeddings(0)
    other = Problem(MODEL.task, problem.source, problem.labels, -problem.target, problem.train)
    first, second = (Familiarity.fit(each, MODEL, adapts=False) for each in (problem, other))
    assert all(map(np.array_equal, first, second))
    assert np.mean(first(problem.target, MODEL) > 0.5) > 0.9


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("pair", [("amazon", "webcam"), ("dslr", "amazon")])
def test_ten_office_classes_that_the_source_lacks_are_found(pair):
    domains = [read_office(f"office31/{name}") for name in pair]
    source, target = map(FrozenEncoder("siglip2_base").encode, domains)
    labels, truth = (np.unique(each.labels, return_inverse=True)[1] for each in domains)
    figures = []
    for seed in range(3):
        withheld = np.random.default_rng(seed).permutation(31)[:10]
        known, new = np.flatnonzero(~np.isin(labels, withheld)), np.isin(truth, withheld)
        fitted = Familiarity.fit(
            Problem(Classification(31), source, labels, target, known), MODEL, adapts=True
        )
        scores = fitted(target, MODEL)
        figures.append([roc_auc_score(new, scores), np.mean(scores[new] > 0.5), np.mean(scores[~new] > 0.5)])
    print(f"\n{pair}: AUC, new items flagged, known items flagged\n{np.round(figures, 3)}")
    auc, found, false_alarms = np.mean(figures, axis=0)
    assert auc >= 0.9 and found > 0.5 and false_alarms < 0.2
