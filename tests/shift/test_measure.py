import json

import numpy as np
import pytest
from scipy.stats import norm

from fdd_jax.errors import UserError
from fdd_jax.shift import measure
from fdd_jax.shift.measure import measure_shift
from fdd_jax.shift.summary import summarise


def normal(seed, rows=400, columns=3):
    return np.random.default_rng(seed).normal(size=(rows, columns)).astype(np.float32)


SOURCE, OTHER = normal(0), normal(1)
LABELS = (SOURCE[:, 0] > 0).astype(int)


def gaussian_estimates(mean, deviation, seeds):
    truth = np.sum(deviation**2 + mean**2 - 1 - 2 * np.log(deviation) + np.zeros(10)) / 2
    pairs = ((normal(2 * seed, 5000, 10), normal(2 * seed + 1, 5000, 10)) for seed in range(seeds))
    return truth, [measure_shift(source, None, mean + deviation * target) for source, target in pairs]


def test_all_three_divergences_on_a_known_gaussian():
    truth, (shift,) = gaussian_estimates(0.3, 1, seeds=1)
    assert shift.kl.low < truth < shift.kl.high < shift.kl.low + 0.2
    assert shift.jeffreys.value == pytest.approx(2 * truth, rel=0.15)
    assert shift.chi2.value == pytest.approx(np.expm1(2 * truth), rel=0.25)
    assert shift.auc == pytest.approx(norm.cdf(truth**0.5), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mean", "deviation"),
    [
        (0, 1),
        (0.14, 1),
        (0.45, 1),
        (0.63, 1),
        (0, 1.2),
        (0, 1.47),
        (0, 0.6),
        (0.3, 1.3),
        (0, np.r_[2.6, [1] * 9]),
    ],
)
def test_kl_is_within_15_percent_on_gaussians(mean, deviation):
    truth, shifts = gaussian_estimates(mean, deviation, seeds=5)
    median = np.median([shift.kl.value for shift in shifts])
    print(f"KL {truth:.3f}, estimated {median:.3f}")
    assert median == pytest.approx(truth, rel=0.15, abs=0.05)


def test_halves_of_one_data_set_seldom_differ():
    rng = np.random.default_rng(0)
    rows = rng.standard_t(4, size=(800, 3)).astype(np.float32)
    halves = (np.split(rng.permutation(rows), 2) for _ in range(100))
    p_values = np.array([measure_shift(a, None, b, seed).p_value for seed, (a, b) in enumerate(halves)])
    print(f"{np.sum(p_values <= 0.05)} false alarms in 100")
    assert np.sum(p_values <= 0.05) <= 10
    assert 0.4 < p_values.mean() < 0.6


@pytest.mark.parametrize(
    "target",
    [
        1.4 * OTHER,
        OTHER @ np.linalg.cholesky(0.4 * np.eye(3) + 0.6).T,
        np.column_stack([OTHER[:, :2], 0.95 * np.sign(OTHER[:, 2]) + 0.31 * normal(2)[:, 0]]),
    ],
    ids=["variance", "correlation", "two modes with the same moments"],
)
def test_shifts_that_keep_the_mean_are_detected(target):
    assert measure_shift(SOURCE, None, target).p_value <= 0.01


def test_no_shift_leaves_the_error_as_it_is():
    shift = measure_shift(SOURCE, LABELS, normal(4))
    assert shift.impact.source_error <= shift.impact.localised_bound.total < shift.impact.source_error + 0.12
    assert "No shift was detected" in summarise(shift)
    assert "right on both domains" in " ".join(summarise(shift).split()) and summarise(shift).isascii()


def test_the_bound_covers_a_shortcut_that_fails_on_the_target():
    sign = 2 * LABELS - 1
    source = np.column_stack([2 * sign + 0.5 * SOURCE[:, 0], 2 * sign + 0.5 * OTHER[:, 0], SOURCE[:, 2]])
    # A classifier weighs the two columns alike, so it errs on about half of this target.
    impact = measure_shift(source, LABELS, source * [1, -1, 1]).impact
    assert impact.source_error < 0.02
    assert min(impact.bound.total, impact.localised_bound.total) > 0.45


def test_domains_far_apart_saturate_and_make_the_bound_vacuous():
    shift = measure_shift(SOURCE, LABELS, OTHER + np.float32([0, 50, 0]))
    report = json.loads(json.dumps(shift.to_json(), allow_nan=False))
    assert report["p_value"] == 1 / (1 + report["permutations"])
    assert report["kl"]["saturated"] and report["kl"]["value"] == pytest.approx(np.log(400))
    assert report["classifier"]["bound"]["vacuous"]
    assert "vacuous" in summarise(shift) and "or more" in summarise(shift)


def test_constant_rows_show_no_shift():
    shift = measure_shift(np.ones((20, 2)), np.arange(20) % 3, np.ones((25, 2)))
    assert shift.p_value > 0.05 and shift.kl.value < 0.01
    json.dumps(shift.to_json(), allow_nan=False)


def test_large_domains_are_sampled_with_their_labels(monkeypatch):
    monkeypatch.setattr(measure, "MOST_ROWS", 400)
    source = normal(3, rows=1000)
    shift = measure_shift(source, (source[:, 0] > 0).astype(int), OTHER)
    assert shift.source_rows == 400 and shift.impact.source_error < 0.08


@pytest.mark.parametrize("labels", [None, 0 * LABELS, LABELS - 1])
def test_without_two_classes_there_is_no_classifier(labels):
    shift = measure_shift(SOURCE, labels, OTHER)
    assert shift.to_json()["classifier"] is None and "Not measured" in summarise(shift)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SOURCE, None, OTHER[:19]), "target has 19 rows"),
        ((SOURCE, None, OTHER[:, :2]), "3 features and the target 2"),
        ((SOURCE, LABELS[:5], OTHER), "400 rows and 5 labels"),
        ((SOURCE, np.arange(400), OTHER), "400 classes"),
        ((np.where(np.arange(400)[:, None] == 7, np.nan, SOURCE), None, OTHER), "Row 7 of the source"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(UserError, match=message):
        measure_shift(*arguments)
