"""The estimate of accuracy and the picks, on populations whose truth is known."""

import numpy as np
import pytest

from fdd_jax.trust.estimate import label_free, narrowed
from fdd_jax.trust.picking import inclusion_chances, interest, pick


def population(count=2000):
    """Most items are sure, and each is right a little less often than its confidence says."""
    random = np.random.default_rng(0)
    confidence = 1 - 0.5 * random.beta(0.4, 1.2, count)
    right = random.random(count) < 1 - 1.3 * (1 - confidence)
    return random.normal(size=(count, 2)), np.c_[confidence, 1 - confidence], right


def test_the_label_free_estimate_is_its_formula():
    value, low, high = label_free(0.9, 0.2, 10**12, 3, 0.5, np.pi / 12 / 1.8)
    # The sine of 60° squared is 0.75, and the range runs from 45° to 75°.
    assert (value, low, high) == pytest.approx((0.75, 0.5, (2 + 3**0.5) / 4))


@pytest.mark.parametrize("seed", range(20))
def test_a_range_holds_its_value_and_is_wider_for_few_items(seed):
    confidence, disagreement = np.random.default_rng(seed).random(2) ** [0.2, 2]
    few, many = (label_free(confidence, disagreement, items, 4) for items in (10, 10_000))
    assert 0 <= few.low <= many.low <= many.value <= many.high <= few.high <= 1 and many.value >= 1 / 4


def test_picks_are_distinct_and_have_the_chances_that_their_confidence_gives():
    features, probabilities, _ = population(20)
    picks = [pick(features, probabilities, 2, seed) for seed in range(400)]
    assert {len(set(each)) for each in picks} == {2}
    sizes = interest(probabilities.max(axis=1))
    np.testing.assert_allclose(np.bincount(np.ravel(picks)) / 400, 2 * sizes / sizes.sum(), atol=0.05)


def test_no_chance_passes_one():
    assert inclusion_chances(np.array([100.0, 10, 1, 1]), 3) == pytest.approx([1, 1, 0.5, 0.5])


def test_picks_reach_every_cluster():
    clusters = np.arange(800) % 8
    features = 10.0 * clusters[:, None] + np.random.default_rng(0).normal(size=(800, 3))
    assert sorted(clusters[pick(features, np.ones((800, 1)), 8)]) == list(range(8))


@pytest.mark.parametrize("doubtful_first", [True, False])
def test_labels_give_an_unbiased_estimate_however_they_were_drawn(doubtful_first):
    _, probabilities, right = population()
    confidence, random = probabilities.max(axis=1), np.random.default_rng(1)
    chances = interest(confidence) ** doubtful_first
    draws = [random.choice(len(right), 50, replace=False, p=chances / chances.sum()) for _ in range(200)]
    value, low, high = np.transpose(
        [narrowed(right[d], confidence[d], confidence, confidence) for d in draws]
    )
    assert value.mean() == pytest.approx(right.mean(), abs=0.015)
    assert np.mean((low <= right.mean()) & (right.mean() <= high)) > 0.85 and np.mean(high - low) < 0.2
    assert (right[draws].mean() < right.mean() - 0.08) == doubtful_first
