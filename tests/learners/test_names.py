"""The class names as a member of the committee, on made-up vectors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from fdd_jax.config import make_config
from fdd_jax.config.learner import learner_for
from fdd_jax.encoders.class_names import class_prompts
from fdd_jax.errors import UserError
from fdd_jax.learners.linear import LinearLearner
from fdd_jax.learners.names import NamesLearner, trusted_names
from fdd_jax.model import Model
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification

LABELS = np.arange(120, dtype=np.int32) % 4
NAMES = np.eye(12, dtype=np.float32)[:4]


def misleading_backgrounds(names=NAMES, seed=0):
    """Each class has a background of its own in the source, and that of the next class in the target."""
    noise = 0.15 * np.random.default_rng(seed).normal(size=(2, len(LABELS), 12))
    source, target = (np.eye(12)[LABELS] + 2 * np.eye(12)[4 + (LABELS + step) % 4] for step in (0, 1))
    source, target = np.float32(noise + np.stack([source, target]))
    return Problem(Classification(4), source, LABELS, target, np.arange(120, dtype=np.int32), names=names)


def fit_committee(problem):
    config = make_config({"source": "a", "target": "b", "frozen": True, "members": ["linear"]})
    return learner_for(config).fit(problem)


def test_names_carry_over_where_the_sources_images_mislead():
    problem = misleading_backgrounds()
    with_names, without = fit_committee(problem), fit_committee(replace(problem, names=None))
    assert np.mean(without.predict(problem.target).argmax(axis=1) == LABELS) < 0.1
    saved = Model.rebuild(with_names.describe(), with_names.variables)
    assert np.mean(saved.predict(problem.target).argmax(axis=1) == LABELS) > 0.95


@pytest.mark.parametrize(
    "names", [np.roll(NAMES, 1, axis=0), np.eye(12, dtype=np.float32)[8:], NAMES[[0] * 4]]
)
def test_wrong_or_meaningless_names_change_nothing(names):
    problem = misleading_backgrounds(names)
    np.testing.assert_array_equal(
        *(fit_committee(each).predict(problem.target) for each in (problem, replace(problem, names=None)))
    )


def test_classes_whose_names_are_swapped_keep_the_linear_models_probabilities():
    problem = misleading_backgrounds(NAMES[[0, 1, 3, 2]])
    assert trusted_names(problem).tolist() == [True, True, False, False]
    model = NamesLearner().fit(problem)
    ours, linear = model.predict(problem.target), LinearLearner().fit(problem).predict(problem.target)
    np.testing.assert_allclose(ours[:, 2:], linear[:, 2:], atol=1e-5)
    units = problem.target / np.linalg.norm(problem.target, axis=1, keepdims=True)
    joint = softmax(np.log(linear[:, :2]) + units @ model.variables["names"][:, :2], axis=1)
    np.testing.assert_allclose(ours[:, :2], joint * linear[:, :2].sum(axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_a_name_is_trusted_by_its_matthews_correlation(seed):
    from sklearn.metrics import matthews_corrcoef

    names = NAMES + 0.35 * np.random.default_rng(seed).normal(size=NAMES.shape)
    problem = misleading_backgrounds(names, seed)
    guesses = (problem.source @ names.T).argmax(axis=1)
    expected = [matthews_corrcoef(np.equal(LABELS, each), guesses == each) > 0.5 for each in range(4)]
    assert trusted_names(problem).tolist() == expected


@pytest.mark.parametrize(
    ("classes", "descriptions", "phrases"),
    [
        (["c0", "c1"], {}, []),
        (["class_0", "class_1"], {}, []),
        (["0", "1", "A", "B"], {}, []),
        (["n01440764", "n01443537"], {}, []),
        (["003.Sooty_Albatross", "TrashCan"], {}, ["Sooty Albatross", "Trash Can"]),
        (["猫", "犬"], {}, ["猫", "犬"]),
        (["c0", "c1"], {"c0": "A red fox.", "c1": "the {moon}"}, ["red fox", "{moon}"]),
    ],
)
def test_the_sentences_that_names_become(classes, descriptions, phrases):
    assert class_prompts(classes, descriptions) == [f"a photo of a {phrase}." for phrase in phrases]


def test_a_description_of_no_class_is_refused():
    with pytest.raises(UserError, match=r"describes 'mugs'.*nearest is 'mug'"):
        class_prompts(["bike", "mug"], {"mugs": "a cup"})
