"""`FDDRegressor`, and what both estimators do with weights, several sources, routing and skada."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fdd_jax import FDDClassifier, FDDRegressor, GapBoostClassifier, UserError

LINEAR = {"members": ["linear"]}
# As for scikit-learn's own learners that draw rows at random.
REPEATED_ROWS = {
    f"check_sample_weight_equivalence_on_{form}_data": "held-out rows and batches are drawn at random"
    for form in ("dense", "sparse")
}


def with_checks(*estimators):
    return parametrize_with_checks(list(estimators), expected_failed_checks=lambda _: REPEATED_ROWS)


@with_checks(FDDClassifier(settings=LINEAR), FDDRegressor(settings=LINEAR))
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@with_checks(FDDClassifier(steps=100), FDDRegressor(steps=100), GapBoostClassifier())
def test_scikit_learns_checks_with_every_member(estimator, check):
    check(estimator)


@pytest.fixture
def packed(blobs):
    """Two sources and a target, as skada packs them, and the true labels."""
    x, truth = map(np.concatenate, zip(blobs(90, 0), blobs(60, 1, -0.5), blobs(90, 2, 0.5), strict=True))
    domains = np.repeat([1, 2, -3], [90, 60, 90])
    return x, np.where(domains < 0, -1, truth), domains, truth


def test_a_negative_domain_is_the_target_and_its_labels_are_ignored(packed):
    x, y, domains, truth = packed
    source = domains > 0
    apart = FDDClassifier(steps=100).fit(
        x[source], y[source], x[~source], sample_domain=np.array(["b", "a"])[domains[source] - 1]
    )
    assert apart.config_.adapts and apart.score(x[~source], truth[~source]) > 0.95
    for labels in y, np.where(source, y, 7):
        together = FDDClassifier(steps=100).fit(x, labels, sample_domain=domains)
        np.testing.assert_array_equal(together.predict_proba(x), apart.predict_proba(x))


@pytest.mark.parametrize(
    "make", [lambda: FDDRegressor(steps=100), lambda: FDDClassifier(steps=100), GapBoostClassifier]
)
def test_weights_settle_a_contradiction_and_zero_has_no_influence(make):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 5))
    frame = pd.DataFrame(np.vstack([x, x, 1e6 * x[:20]])).add_prefix("x")
    y = np.r_[x[:, 0] > 0, x[:, 0] < 0, np.full(20, 9)]
    weights = np.repeat([1, 30, 0], [200, 200, 20])
    model = make().fit(frame, y, sample_weight=weights)
    assert np.mean(model.predict(frame[:200]).round() == y[200:400]) > 0.85
    without = make().fit(frame[:400], y[:400], sample_weight=weights[:400])
    np.testing.assert_array_equal(model.predict(frame), without.predict(frame))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": [1, 1, -2, 1]}, "sample_weight is -2.0 for item 2"),
        ({"sample_weight": [1, np.nan, 1, 1]}, "nan for item 1"),
        ({"sample_domain": [1, 2]}, "sample_domain has shape"),
        ({"sample_domain": [-1] * 4}, "negative for every item"),
        ({"sample_domain": [1, 1, 1, -1], "X_target": np.eye(4)}, "Use one of the two"),
        ({"y": [2.5] * 4}, "nothing to learn"),
        ({"y": [1, 2, 3, np.inf]}, "infinity"),
        ({"y": [1, 2, "low", 3]}, "'low' for item 2"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        FDDRegressor().fit(**{"X": np.eye(4), "y": [1, 2, 3, 4]} | arguments)


def test_each_estimator_keeps_to_its_task():
    with pytest.raises(UserError, match="FDDRegressor"):
        FDDClassifier(settings={"task": "regression"}).fit(np.eye(4), [0, 1, 0, 1])


def test_a_regressor_of_texts_with_gaps():
    texts = [f"{word} film, seen on day {day}" for day in range(10, 40) for word in ("great", "awful")]
    y = pd.Series([None, 1, *[9, 1] * 29], dtype="Int64")
    model = FDDRegressor(settings=LINEAR | {"text_encoder": "none"}).fit(texts, y, X_target=texts)
    np.testing.assert_allclose(
        model.predict(["Great film, seen on day 12", "Awful film, seen on day 12"]), [9, 1], atol=1
    )
    assert model.score(texts, y) > 0.95


def test_values_are_not_stretched_away_from_their_median():
    # A linear model cannot fit these, since a day of one digit is no word. The median label is 1.
    texts = [f"{word} film, seen on day {day}" for day in range(30) for word in ("great", "awful")]
    model = FDDRegressor(settings=LINEAR | {"text_encoder": "none"}).fit(texts[1:], [1, *[9, 1] * 29])
    assert model.predict(texts).mean() == pytest.approx(5, abs=0.4)


def test_a_source_of_noise_gives_the_same_model_as_leaving_it_out():
    random, sites = np.random.default_rng(0), np.repeat([1, 2, 3], 100)
    x = random.normal(size=(300, 3)) + 5 * (sites == 3)[:, None]
    y = np.where(sites == 3, random.random(300) < 0.5, x[:, 0] > 0)
    x[::5, 0] = x[200::5, 1] = np.nan
    with_it, without = (
        FDDClassifier(settings=LINEAR)
        .fit(x[:rows], y[:rows], sample_domain=sites[:rows])
        .predict_proba(x[:200])
        for rows in (300, 200)
    )
    np.testing.assert_allclose(with_it, without, atol=1e-4)


def test_a_search_routes_domains_and_weights_through_a_pipeline(packed):
    x, y, domains, truth = packed
    values, weights = np.where(y < 0, np.nan, x[:, 0] + truth), 1 + np.arange(len(x)) % 2
    folds = [(np.flatnonzero(domains != held), np.flatnonzero(domains == held)) for held in (1, 2)]
    with sklearn.config_context(enable_metadata_routing=True):
        regressor = (
            FDDRegressor(settings=LINEAR)
            .set_fit_request(sample_weight=True)
            .set_score_request(sample_weight=True)
        )
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), regressor)
        search = GridSearchCV(pipeline, {"fddregressor__random_state": [0, 1]}, cv=folds, error_score="raise")
        search.fit(x, values, sample_domain=domains, sample_weight=weights)
    scaled = StandardScaler().fit_transform(x)
    direct = FDDRegressor(settings=LINEAR, random_state=search.best_params_["fddregressor__random_state"])
    direct.fit(scaled, values, sample_domain=domains, sample_weight=weights)
    assert search.best_score_ > 0.9 and search.best_estimator_[-1].config_.adapts
    np.testing.assert_array_equal(search.predict(x), direct.predict(scaled))


@pytest.mark.parametrize(
    "scorer",
    [
        *(
            "SupervisedScorer",
            "PredictionEntropyScorer",
            "ImportanceWeightedScorer",
            "SoftNeighborhoodDensity",
        ),
        *("CircularValidation", "MixValScorer", "DeepEmbeddedValidation", "MaNoScorer"),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_skadas_splitters_and_scorers(packed, scorer, unavailable):
    x, y, domains, truth = packed
    with sklearn.config_context(enable_metadata_routing=True):
        try:
            from skada import metrics, model_selection
        except ImportError:
            unavailable("needs skada, which `make peers` installs")
        splitter = model_selection.SourceTargetShuffleSplit(2, test_size=0.3, random_state=0)
        params = {"sample_domain": domains} | (
            {"target_labels": truth} if scorer == "SupervisedScorer" else {}
        )
        model = FDDClassifier(settings=LINEAR).set_score_request(sample_weight=True)
        # The last two scorers take any estimator but a pipeline for one of skada's own networks.
        model = make_pipeline(model) if scorer[:2] in ("De", "Ma") else model
        scores = cross_validate(
            model, x, y, cv=splitter, scoring=getattr(metrics, scorer)(), params=params, error_score="raise"
        )["test_score"]
    assert np.isfinite(scores).all()
    if scorer in ("SupervisedScorer", "ImportanceWeightedScorer", "CircularValidation"):
        assert scores.min() > 0.95
