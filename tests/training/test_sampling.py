import jax
import numpy as np
import pytest

from fdd_jax import augment
from fdd_jax.objectives.implicit_alignment import aligned_chances
from fdd_jax.training.sampling import draw_rows

KEYS = jax.random.split(jax.random.key(0), 400)


@pytest.mark.parametrize("weights", [None, np.float32([0, 1, 3, 0, 4])])
def test_rows_are_drawn_in_proportion_to_their_weights(weights):
    shares = np.bincount(draw_rows(KEYS[0], 5, 20_000, weights)) / 20_000
    np.testing.assert_allclose(shares, np.full(5, 0.2) if weights is None else weights / 8, atol=0.01)
    assert weights is None or not shares[weights == 0].any()


def test_implicit_alignment_gives_both_domains_the_same_classes_in_equal_shares():
    random = np.random.default_rng(0)
    source, target = random.choice(6, 200, p=[0.5, *[0.1] * 5]), random.integers(6, size=90)
    weights = jax.vmap(lambda key: aligned_chances(key, source, target, 6, 64))(KEYS[:20])
    shares = [
        np.array([np.bincount(labels, w) for w in each])
        for labels, each in zip((source, target), weights, strict=True)
    ]
    np.testing.assert_allclose(shares[0], shares[1], atol=1e-5)
    np.testing.assert_allclose(np.sort(shares[0]), np.tile([0, 0, 0, 1, 1, 1], (20, 1)), atol=1e-5)
    assert shares[0].any(axis=0).all()


def test_random_crops_have_the_stated_areas_aspects_and_flips():
    # Each pixel holds its own coordinates, so a crop shows where it came from.
    image = np.indices((64, 64), np.float32).transpose(1, 2, 0)
    crops = np.asarray(jax.jit(jax.vmap(lambda key: augment.crop_flip(key, image, 32)))(KEYS))
    height, width = (2 * (crops[:, 24, 24, axis] - crops[:, 8, 8, axis]) / 64 for axis in (0, 1))
    area, aspect = height * abs(width), abs(width) / height
    assert 0.075 < area.min() < 0.1 and 0.9 < area.max() < 1.01
    assert 0.74 < aspect.min() < 0.78 and 1.29 < aspect.max() < 1.35
    assert np.mean(width < 0) == pytest.approx(0.5, abs=0.07)


def test_a_warp_moves_the_centre_by_at_most_its_stated_shift():
    image = np.indices((21, 21), np.float32).transpose(1, 2, 0)
    np.testing.assert_allclose(augment.warp(KEYS[0], image, 0.0), image, atol=1e-5)
    centres = jax.jit(jax.vmap(lambda key: augment.warp(key, image)[10, 10]))(KEYS)
    assert np.abs(centres - 10).max() == pytest.approx(0.05 * 21, abs=0.02)
