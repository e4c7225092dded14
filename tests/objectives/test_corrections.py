import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fdd_jax.objectives import corrections
from fdd_jax.problem import Problem
from fdd_jax.tasks import Classification


def correct(target, logits, source=None, **settings):
    source, classes = target if source is None else source, logits.shape[1]
    rows = np.arange(len(source))
    problem = Problem(Classification(classes), source, rows % classes, target, rows)
    return corrections.correction_for(problem, **settings)(logits)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", [{"cluster_rounds": 10}, {"neighbours": 10}])
def test_scattered_mistakes_are_corrected(seed, settings):
    random = np.random.default_rng(seed)
    truth = np.arange(300) % 3
    target = random.normal(size=(3, 40))[truth] + 0.5 * random.normal(size=(300, 40))
    noisy = np.where(random.random(300) < 0.3, (truth + 1) % 3, truth)
    assert np.mean(correct(target, 2 * np.eye(3)[noisy], **settings).argmax(1) == truth) > 0.9


@pytest.mark.parametrize("touching", [True, False])
def test_the_sources_labels_overrule_a_wrong_cluster_only_where_the_domains_touch(touching):
    random, truth = np.random.default_rng(0), np.arange(150) % 3
    source, target = random.normal(size=(2, 3, 40))[[0, 0 if touching else 1]][:, truth]
    source, target = (rows + 0.1 * random.normal(size=rows.shape) for rows in (source, target))
    swapped = np.array([1, 0, 2])[truth]
    corrected = correct(target, 3 * np.eye(3)[swapped], source, joint_neighbours=10).argmax(1)
    assert np.mean(corrected == (truth if touching else swapped)) > 0.95


def test_propagation_nears_its_closed_form():
    random = np.random.default_rng(0)
    points, start = random.normal(size=(50, 3)), random.dirichlet(np.ones(4), 50)
    averaging = np.eye(50)[cdist(points, points).argsort(1)[:, 1:6]].mean(1)
    expected = np.linalg.solve(np.eye(50) - 0.8 * averaging, 0.2 * start)
    spread = corrections.propagated(start, corrections.neighbour_graph(points, 5))
    np.testing.assert_allclose(spread, expected, atol=0.02)


def test_equal_shares_undo_a_bias_towards_one_class():
    truth = np.arange(90) % 3
    corrected = correct(np.zeros((90, 1)), np.eye(3)[truth] + [3, 0, 0], equal_shares=True)
    np.testing.assert_array_equal(corrected.argmax(1), truth)
    np.testing.assert_allclose(np.exp(corrected).sum(0), 30, rtol=1e-3)


@pytest.mark.parametrize("rows", [1, 2])
def test_a_tiny_target_of_equal_rows_stays_finite(rows):
    settings = {"cluster_rounds": 2, "neighbours": 10, "joint_neighbours": 10, "equal_shares": True}
    assert np.isfinite(correct(np.ones((rows, 4), np.float32), np.eye(3)[:rows], **settings)).all()
