import numpy as np
import pytest

from fdd_jax.learners.centres import style_offset


def domains(seed, shares, style):
    """Classes differ in the first four columns, and the style in the others."""
    random = np.random.default_rng(seed)
    labels, truth = random.integers(4, size=4000), random.choice(4, 4000, p=shares)
    source, target = (3 * np.eye(20)[y] + 0.3 * random.normal(size=(4000, 20)) for y in (labels, truth))
    return source, labels, target + style


@pytest.mark.parametrize("seed", range(5))
def test_other_class_shares_alone_give_no_offset(seed):
    shares = np.random.default_rng(seed).dirichlet(np.full(4, 0.3))
    source, labels, target = domains(seed, shares, 0)
    assert np.linalg.norm(target.mean(0) - source.mean(0)) > 0.5
    assert np.linalg.norm(style_offset(source, labels, target)) < 0.08


def test_a_style_is_recovered_although_classes_are_missing():
    style = np.r_[np.zeros(4), np.full(16, 0.1)]
    np.testing.assert_allclose(style_offset(*domains(0, [0.9, 0.1, 0, 0], style)), style, atol=0.05)


def test_identical_rows_give_no_offset():
    np.testing.assert_array_equal(style_offset(np.ones((4, 3)), np.arange(4) % 2, np.ones((1, 3))), 0)
