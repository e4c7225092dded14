"""The defaults against source-only training and plain learners. Run with `-s` to see the figures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter, ImageOps
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from fdd_jax import FDDClassifier
from fdd_jax.runs.adapt import plan
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.train import run_job

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_data")]


def gain(name, scores):
    """`scores(adapts, seed)` gives accuracy and balanced accuracy. Returns the gains in both, in points."""
    plain, adapted = (
        100 * np.mean([scores(adapts, seed) for seed in range(3)], axis=0) for adapts in (False, True)
    )
    print(f"\n{name}: source only {plain.round(1)}, defaults {adapted.round(1)}")
    return adapted - plain


def gain_on_arrays(name, x, y, target, truth):
    def scores(adapts, seed):
        predicted = (
            FDDClassifier(random_state=seed).fit(x, y, X_target=target if adapts else None).predict(target)
        )
        return accuracy_score(truth, predicted), balanced_accuracy_score(truth, predicted)

    return gain(name, scores)


def gain_on_files(name, folder, settings):
    def scores(adapts, seed):
        job = plan(settings | {"seed": seed} | ({} if adapts else {"method": "source_only"}))
        result = run_job(job, RunFolder(folder / f"{adapts}{seed}"), light=True)
        return result["target_accuracy"], result["target_balanced_accuracy"]

    return gain(name, scores)


def gain_on_photographs(name, folder, source, target):
    settings = {key: str(folder / f"{key}.txt") for key in ("source", "target")}
    for key, paths in (("source", source), ("target", target)):
        (folder / f"{key}.txt").write_text("".join(f"{path} {path.parent.name}\n" for path in paths))
    return gain_on_files(name, folder, settings | {"backbone": "dinov2_small"})


def office(shared, domain):
    return sorted((shared / "data/office31" / domain).glob("images/*/*.jpg"))


def skewed(labels):
    """Rows such that the classes keep from all of theirs down to a tenth."""
    classes, indices = np.unique(labels, return_inverse=True)
    random = np.random.default_rng(1)
    kept = random.permutation(np.geomspace(1, 0.1, len(classes)))
    return np.flatnonzero(random.random(len(labels)) < kept[indices])


def pencil(image):
    grey = image.convert("L").resize((256, 256))
    sharp, blurred = (np.asarray(each) + 4.0 for each in (grey, grey.filter(ImageFilter.GaussianBlur(4))))
    return Image.fromarray(np.uint8(255 * np.minimum(sharp / blurred, 1) ** 4))


def solarised(image):
    return ImageOps.solarize(ImageOps.posterize(image.resize((96, 96)), 3), 96)


def test_no_harm_on_two_halves_of_amazon(shared, tmp_path):
    amazon = office(shared, "amazon")
    assert min(gain_on_photographs("Halves of Amazon", tmp_path, amazon[::2], amazon[1::2])) >= -1


def test_no_harm_on_webcam_with_ten_classes(shared, tmp_path):
    webcam = office(shared, "webcam")
    ten = sorted({path.parent.name for path in webcam})[:10]
    target = [path for path in webcam if path.parent.name in ten]
    assert (
        min(gain_on_photographs("Webcam with 10 classes", tmp_path, office(shared, "amazon"), target)) >= -1
    )


@pytest.mark.parametrize("style, domain", [(pencil, "webcam"), (solarised, "dslr")])
def test_three_points_gained_on_another_style_with_unequal_classes(shared, tmp_path, style, domain):
    paths, target = office(shared, domain), []
    for row in skewed([path.parent.name for path in paths]):
        target.append(tmp_path / paths[row].parent.name / f"{row}.png")
        target[-1].parent.mkdir(exist_ok=True)
        with Image.open(paths[row]) as image:
            style(image).save(target[-1])
    name = f"{domain} in {style.__name__} style"
    assert min(gain_on_photographs(name, tmp_path, office(shared, "amazon"), target)) >= 3


def test_three_points_gained_on_digits_with_unequal_classes(tmp_path):
    digits = load_digits()
    rows = skewed(digits.target)
    np.savez(tmp_path / "target.npz", x=np.uint8(digits.images[rows] * 255 / 16), y=digits.target[rows])
    settings = {"source": "mnist5k", "target": str(tmp_path / "target.npz")}
    assert min(gain_on_files("8×8 digits", tmp_path, settings)) >= 3


@pytest.mark.parametrize("seed, shift", [(0, 0.0), (1, 0.0), (2, 0.4)])
def test_no_harm_with_five_percent_positives(seed, shift):
    x, y = make_classification(8000, 20, n_informative=8, weights=[0.95], flip_y=0.005, random_state=seed)
    target = x[4000:] + shift * x.std(axis=0) * np.random.default_rng(seed).normal(size=20)
    assert (
        min(
            gain_on_arrays(f"5% positives, table {seed}, shift {shift}", x[:4000], y[:4000], target, y[4000:])
        )
        >= -1
    )


@pytest.fixture
def yardstick(shared, tmp_path, monkeypatch):
    """Runs a suite of benchmarks/shifts.py. Each recipe gets a frame, with a row for each task and seed."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import shifts

    def run(suite, *recipes, seeds=1):
        tasks = shifts.SUITES[suite](shared / "data")
        results = [shifts.run_task(task, recipes, seeds, tmp_path) for task in tasks]
        shifts.print_suite(suite, tasks, results, recipes, each_task=False)
        return [pd.DataFrame(run for result in results for run in result[recipe]) for recipe in recipes]

    return run


def test_the_tables(yardstick):
    anchor, ours = yardstick("tables", "method=source_only", "defaults", seeds=3)
    assert ours.accuracy.mean() >= 78 and anchor.accuracy.mean() >= 76.8
    assert (ours.accuracy - anchor.accuracy).min() >= -3
    assert ours.balanced.mean() >= 65.5 and ours.calibration.mean() <= 9.5
    assert np.ptp(ours.accuracy.to_numpy().reshape(-1, 3), axis=1).max() <= 3
    estimate = 100 * pd.DataFrame(ours.estimate.tolist())
    assert (estimate.value - ours.accuracy).abs().mean() <= 7.5
    assert ours.accuracy.between(estimate.low, estimate.high).mean() >= 0.85
    assert (estimate.high - estimate.low).mean() < 30


def test_fifty_labels_on_the_tables(yardstick):
    recipes = "defaults", "three random=50", "defaults random=50", "defaults picked=50"
    none, pooled, random, picked = (each.accuracy.mean() for each in yardstick("tables", *recipes))
    assert picked >= random >= max(none + 3, pooled + 1)


def test_reviews_as_word_counts(yardstick):
    logistic, ours = yardstick("text", "logistic", "text_encoder=none")
    gains = ours.accuracy - logistic.accuracy
    assert gains.mean() >= 1.5 and gains.min() >= -2


@pytest.mark.parametrize("suite, lead", [("text", 0), ("newsgroups", 1)])
def test_gapboost_with_forty_labels(yardstick, suite, lead):
    pooled, ours = yardstick(suite, "logistic random=40", "gapboost random=40", seeds=2)
    assert ours.accuracy.mean() >= pooled.accuracy.mean() + lead


@pytest.mark.parametrize("suite, least, worst", [("newsgroups", 93.5, -1), ("surf", 47.9, -3.5)])
def test_what_one_network_gained_is_kept(yardstick, suite, least, worst):
    anchor, ours = yardstick(suite, "method=source_only", "defaults")
    assert ours.accuracy.mean() >= least and (ours.accuracy - anchor.accuracy).min() >= worst
