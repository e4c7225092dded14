import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC, LinearSVR

from fdd_jax.boosting.learner import fit_linear, mixed_weights
from fdd_jax.errors import UserError


def problem(seed, classes=2):
    """Correlated columns of unequal scale, noisy labels and uneven weights, some of them 0."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(120, 6)) @ rng.normal(size=(6, 6)) * np.geomspace(0.1, 3, 6) + 0.5
    scores = x @ rng.normal(size=(6, classes)) + 3 * rng.normal(size=(120, classes))
    weights = rng.dirichlet(np.ones(120)) * (np.arange(120) >= 5)
    return x, scores.argmax(axis=1), scores[:, 0], weights / weights.sum()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("l2", [1e-4, 0.1])
def test_logistic_matches_scikit_learn(classes, intercept, l2):
    x, y, _, weights = problem(0, classes)
    peer = LogisticRegression(alpha=2 * l2, fit_intercept=intercept, solver="newton-cg", tol=1e-11)
    peer.fit(x, y, sample_weight=weights)
    ours = fit_linear(x, y, weights, l2=l2, intercept=intercept)
    np.testing.assert_allclose(ours.coef, peer.coef_, atol=1e-5)
    # Several classes' intercepts are fixed only up to a common constant.
    offset = ours.intercept - peer.intercept_
    np.testing.assert_allclose(offset - (offset.mean() if classes > 2 else 0), 0, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("l2", [1e-3, 0.1])
def test_hinge_matches_scikit_learn(seed, l2):
    x, y, _, weights = problem(seed)
    peer = LinearSVC(loss="hinge", C=1 / (2 * l2), fit_intercept=False, tol=1e-9, max_iter=10**7)
    peer.fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(fit_linear(x, y, weights, l2=l2, loss="hinge").coef, peer.coef_, atol=1e-5)


def test_hinge_with_more_classes_is_one_against_the_rest():
    x, y, _, weights = problem(1, classes=3)
    peer = LinearSVC(loss="hinge", C=50, fit_intercept=False, tol=1e-9, max_iter=10**7)
    expected = [peer.fit(x, y == label, sample_weight=weights).coef_[0].copy() for label in range(3)]
    np.testing.assert_allclose(fit_linear(x, y, weights, l2=0.01, loss="hinge").coef, expected, atol=1e-5)


def test_squared_loss_matches_ridge():
    x, _, y, weights = problem(2)
    peer = Ridge(alpha=0.01).fit(x, y, sample_weight=weights)
    ours = fit_linear(x, y, weights, l2=0.01, loss="lq", intercept=True)
    np.testing.assert_allclose(ours.scores(x)[:, 0], peer.predict(x), atol=1e-5)


def test_absolute_loss_matches_a_support_vector_regressor():
    x, _, y, weights = problem(3)
    peer = LinearSVR(C=50, fit_intercept=False, tol=1e-9, max_iter=10**7).fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(
        fit_linear(x, y, weights, l2=0.01, loss="lq", q=1).coef[0], peer.coef_, atol=1e-5
    )


@pytest.mark.parametrize("q", [1.3, 3.0])
def test_other_powers_match_a_general_minimiser(q):
    x, _, y, weights = problem(4)
    best = minimize(
        lambda h: weights @ np.abs(x @ h - y) ** q + 0.05 * h @ h, np.zeros(6), jac="3-point", tol=1e-10
    )
    np.testing.assert_allclose(fit_linear(x, y, weights, l2=0.05, loss="lq", q=q).coef[0], best.x, atol=1e-4)


def test_more_features_than_rows():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(12, 40)), rng.normal(size=12)
    expected = np.linalg.solve(x.T @ x / 12 + 0.1 * np.eye(40), x.T @ y / 12)
    np.testing.assert_allclose(fit_linear(x, y, l2=0.1, loss="lq").coef[0], expected, atol=1e-6)


def test_mixed_weights():
    np.testing.assert_allclose(mixed_weights(4, 2, 0.6), [0.1, 0.1, 0.1, 0.1, 0.3, 0.3])
    np.testing.assert_allclose(mixed_weights(2, 0, 0), [0.5, 0.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"l2": 0}, "l2 > 0"),
        ({"loss": "lq", "q": 0.5}, "q ≥ 1"),
        ({"loss": "huber"}, "'huber'"),
        ({"weights": [1, -1]}, "at least 0"),
        ({"weights": [1]}, "one weight for each row"),
        ({"x": [[1], [np.nan]]}, "finite"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(UserError, match=message):
        fit_linear(**{"x": [[1], [2]], "y": [0, 1], "l2": 1} | change)
