"""Most tests share their shapes, and so one compiled program."""

import pickle

import jax
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fdd_jax.boosting import basis
from fdd_jax.boosting.classifier import GapBoostClassifier
from fdd_jax.boosting.ensemble import logits
from fdd_jax.errors import UserError


def domain(rows, angle, seed, classes=2, spread=2.0):
    """Classes around a circle, which `angle` turns, and four columns of noise."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    x, turn = rng.normal(size=(rows, 6)), 2 * np.pi * y / classes + angle
    x[:, :2] += spread * np.column_stack([np.cos(turn), np.sin(turn)])
    return x, y


SOURCE, TARGET, TEST = domain(250, 0, 0), domain(30, 1.4, 1), domain(2000, 1.4, 2)


@pytest.fixture(scope="module")
def model():
    return GapBoostClassifier().fit(*SOURCE, *TARGET)


def test_beats_pooling_when_the_boundary_turns(model):
    pooled = LogisticRegression().fit(*map(np.concatenate, zip(SOURCE, TARGET, strict=True)))
    assert model.score(*TEST) > max(0.94, pooled.score(*TEST) + 0.05)


def test_probabilities_are_calibrated():
    model = GapBoostClassifier().fit(*domain(250, 0, 0, spread=1), *domain(250, 1.4, 1, spread=1))
    x, y = domain(4000, 1.4, 2, spread=1)
    assert model.predict_proba(x).max(axis=1).mean() == pytest.approx(model.score(x, y), abs=0.04)


def test_few_rows_do_not_make_it_overconfident(model):
    assert 0.8 < model.predict_proba(TEST[0]).max(axis=1).mean() < model.score(*TEST)


def test_cross_validation_distrusts_a_source_with_opposite_labels():
    model = GapBoostClassifier().fit(*SOURCE, *domain(60, np.pi, 1))
    assert model.rho_source_ < 0
    assert model.score(*domain(500, np.pi, 2)) > 0.9


def test_zero_error():
    model = GapBoostClassifier().fit(*domain(200, 0, 0, spread=30), *domain(20, 0.1, 1, spread=30))
    assert np.isfinite(model.votes_).all()
    assert model.score(*domain(200, 0.1, 2, spread=30)) == 1


def test_rows_that_tell_nothing_give_even_odds():
    x, y = np.ones((40, 6)), np.arange(40) % 2
    np.testing.assert_allclose(GapBoostClassifier().fit(x, y, x, y).predict_proba(x), 0.5, atol=0.01)


def test_a_single_target_row():
    x, y = domain(1000, 0, 2)
    assert GapBoostClassifier().fit(*SOURCE, x[:1], y[:1]).score(x[1:], y[1:]) > 0.96


@pytest.mark.parametrize("lacking", ["source", "target"])
def test_a_class_missing_from_one_domain_is_still_predicted(lacking):
    domains = {"source": domain(240, 0, 0, 3, 4), "target": domain(90, 0.2, 1, 3, 4)}
    domains[lacking] = tuple(part[domains[lacking][1] != 2] for part in domains[lacking])
    model = GapBoostClassifier(rho_source=-2, early_stopping=False).fit(
        *domains["source"], *domains["target"]
    )
    x, y = domain(900, 0.2, 2, 3, 4)
    assert min(model.score(x[y == label], y[y == label]) for label in range(3)) > 0.9


@pytest.mark.slow
def test_no_target_is_as_good_as_logistic_regression():
    test = domain(2000, 0, 2)
    assert (
        GapBoostClassifier().fit(*SOURCE).score(*test)
        > LogisticRegression().fit(*SOURCE).score(*test) - 0.015
    )


def test_units_and_offsets_do_not_matter(model):
    same = GapBoostClassifier().fit(SOURCE[0] * 1e-9, SOURCE[1], TARGET[0] * 1e-9, TARGET[1])
    assert np.mean(same.predict(TEST[0] * 1e-9) == model.predict(TEST[0])) > 0.99
    source, target, test = ((x * [1, 1, 1, 1, 1e-3, 1e5] + 1000, y) for x, y in (SOURCE, TARGET, TEST))
    assert GapBoostClassifier().fit(*source, *target).score(*test) > 0.93


def test_sparse_input(model):
    fitted = GapBoostClassifier().fit(sparse.csr_matrix(SOURCE[0]), SOURCE[1], *TARGET)
    np.testing.assert_allclose(fitted.predict_proba(sparse.csc_array(TEST[0])), model.predict_proba(TEST[0]))


@pytest.mark.parametrize("truncated", [False, True])
def test_wide_sparse_rows_keep_their_distances(truncated, monkeypatch):
    if truncated:
        monkeypatch.setattr(basis, "EXACT_RANK", 10)
    x = sparse.random_array((20, 5000), density=0.01, format="csr", rng=0)
    projected = basis.fit_basis(x, 15, rescale=False).project(x)
    assert projected.shape == (20, 21)
    expected = np.linalg.norm(x.toarray() - x[[0]].toarray(), axis=1)
    np.testing.assert_allclose(np.linalg.norm(projected - projected[0], axis=1), expected, atol=1e-8)


def test_frames_and_class_names(model):
    names = np.array(["cat", "dog"])
    source, target, test = (pd.DataFrame(x, columns=list("abcdef")) for x, _ in (SOURCE, TARGET, TEST))
    fitted = GapBoostClassifier().fit(source, pd.Series(names[SOURCE[1]]), target, list(names[TARGET[1]]))
    np.testing.assert_array_equal(fitted.predict(test), names[model.predict(TEST[0])])
    np.testing.assert_array_equal(fitted.predict(test.iloc[:, ::-1]), fitted.predict(test))
    with pytest.raises(UserError, match=r"X_target has no column 'a'"):
        GapBoostClassifier().fit(source, SOURCE[1], target.iloc[:, 1:], TARGET[1])


def test_frames_with_categories_and_gaps_in_any_library():
    def frame(x, y):
        return pl.DataFrame({"ward": np.array(["east", "west"])[y], "x": [None, *x[1:, 5]]})

    fitted = GapBoostClassifier().fit(frame(*SOURCE), SOURCE[1], frame(*TARGET).to_arrow(), TARGET[1])
    assert fitted.score(frame(*TEST), TEST[1]) == 1


@pytest.mark.parametrize("gap", [-1, np.nan, None])
def test_target_rows_may_lack_a_label(model, gap):
    x, y = np.concatenate([TARGET[0], TEST[0][:9]]), [*TARGET[1], *[gap] * 9]
    fitted = GapBoostClassifier().fit(*SOURCE, x, y)
    assert fitted.classes_.tolist() == [0, 1]
    np.testing.assert_array_equal(fitted.predict_proba(TEST[0]), model.predict_proba(TEST[0]))


def test_clone_and_pickle(model):
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(*SOURCE, *TARGET)):
        np.testing.assert_array_equal(copy.predict_proba(TEST[0]), model.predict_proba(TEST[0]))


def test_pipeline_routes_and_transforms_the_target():
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [("scale", StandardScaler()), ("boost", GapBoostClassifier())]
        pipeline = Pipeline(steps, transform_input=["X_target"])
        pipeline.fit(*SOURCE, X_target=TARGET[0], y_target=TARGET[1])
    scale = StandardScaler().fit(SOURCE[0]).transform
    by_hand = GapBoostClassifier().fit(scale(SOURCE[0]), SOURCE[1], scale(TARGET[0]), TARGET[1])
    np.testing.assert_allclose(
        pipeline.predict_proba(TEST[0]), by_hand.predict_proba(scale(TEST[0])), atol=1e-6
    )


def test_exported_logits_give_the_probabilities(model):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 6"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: jax.nn.softmax(logits(model.ensemble_, x))))(spec)
    for x in (TEST[0][:1], TEST[0][:50]):
        np.testing.assert_allclose(exported.call(x.astype(np.float32)), model.predict_proba(x), atol=1e-5)


@pytest.mark.slow
def test_hinge_loss_with_hard_votes():
    model = GapBoostClassifier(
        loss="hinge", vote="hard", l2=0.02, rho_source=-0.7, target_share=0, early_stopping=False
    )
    kernels, biases, votes, _ = model.fit(*SOURCE, *TARGET).ensemble_
    counts = sum(
        a * np.eye(2)[(TEST[0] @ k + b).argmax(axis=1)]
        for k, b, a in zip(kernels, biases, votes, strict=True)
    )
    np.testing.assert_allclose(logits(model.ensemble_, TEST[0]), counts, atol=1e-4)
    assert (len(votes), model.l2_, model.rho_source_) == pytest.approx((20, 0.02, -0.7))
    assert model.score(*TEST) > 0.9


@pytest.mark.parametrize(
    "setting",
    [
        {"rounds": 0},
        {"loss": "lq"},
        {"vote": "x"},
        {"l2": 0},
        {"rho_source": 0.5},
        {"rho_target": 1},
        {"target_share": 1},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(UserError, match=f"^{next(iter(setting))} must be"):
        GapBoostClassifier(**setting).fit(*SOURCE)


def test_bad_targets_are_named():
    with pytest.raises(UserError, match="both X_target and y_target"):
        GapBoostClassifier().fit(*SOURCE, X_target=TARGET[0])
    with pytest.raises(UserError, match=r"X_target.*5 features"):
        GapBoostClassifier().fit(*SOURCE, TARGET[0][:, :5], TARGET[1])
    with pytest.raises(UserError, match=r"y_target.*NaN"):
        GapBoostClassifier().fit(*SOURCE, TARGET[0], TARGET[1] * np.nan)
