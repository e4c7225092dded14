"""The defaults against source-only training, over three seeds. Run with `-s` to see the figures."""

from itertools import permutations

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps
from sklearn.datasets import load_digits, make_classification
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from fdd_jax import FDDClassifier
from fdd_jax.data.arrays import read_array
from fdd_jax.datasets.newsgroups import load_newsgroups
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
    return gain_on_files(name, folder, settings)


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


@pytest.mark.parametrize(
    "groups",
    [(11, 19, 10, 18), (14, 4, 12, 5), (8, 13, 9, 15), (17, 15, 19, 14), (4, 8, 5, 9), (20, 2, 19, 3)],
)
def test_no_harm_on_newsgroups_at_ten_to_one(groups):
    posts = load_newsgroups()
    first, second, common, rare = (np.flatnonzero(posts.groups == group) for group in groups)
    source, target = np.r_[first, second], np.r_[common, rare[::10]]
    counts = CountVectorizer(min_df=2).fit_transform(
        posts.texts[row].partition("\n\n")[2] for row in np.r_[source, target]
    )
    x, y = counts[: len(source)], np.isin(source, second)
    assert min(gain_on_arrays(f"Groups {groups}", x, y, counts[len(source) :], np.isin(target, rare))) >= -1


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


def test_three_points_gained_on_surf(shared):
    domains = {
        path.name[0].upper(): read_array(path)
        for path in sorted((shared / "data/office_caltech_surf").iterdir())
    }
    gains = [
        gain_on_arrays(
            f"SURF {a}→{b}",
            *(part for d in (domains[a], domains[b]) for part in (d.content, d.labels.astype(int))),
        )
        for a, b in permutations(domains, 2)
    ]
    assert np.mean(gains, axis=0)[0] >= 3
