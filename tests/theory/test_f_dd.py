import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from fdd_jax import theory
from fdd_jax.errors import UserError

CONJUGATES = {"kl": np.expm1, "reverse_kl": lambda y: -np.log(1 - y), "chi2": lambda y: y**2 / 4 + y}
each_divergence = pytest.mark.parametrize("divergence", CONJUGATES)


def searched_i(a, t, divergence):
    """I(t·ℓ) from its definition."""
    conjugate = CONJUGATES[divergence]
    top = 1 - max(t, 0) - 1e-12 if divergence == "reverse_kl" else 40
    return minimize_scalar(
        lambda alpha: a * conjugate(t + alpha) + (1 - a) * conjugate(alpha) - alpha,
        bounds=(-40, top),
        options={"xatol": 1e-10},
    ).fun


@each_divergence
@pytest.mark.parametrize(("a", "b"), [(0.1, 0.8), (0.6, 0.2), (0.3, 0.35)])
def test_closed_forms_match_the_definitions(a, b, divergence):
    def best(low):
        return -minimize_scalar(lambda t: searched_i(a, t, divergence) - t * b, bounds=(low, 20)).fun

    assert theory.f_dd([a], [b], divergence) == pytest.approx(best(-20), abs=1e-5)
    assert theory.localised_f_dd([a], [b], divergence) == pytest.approx(best(0), abs=1e-5)
    assert theory.absolute_discrepancy([a], [b], divergence) == pytest.approx(
        abs(a - searched_i(b, 1, divergence))
    )
    for t in (-3, -0.5, 0.5, 1, 4):
        assert theory.cumulant([a], t, divergence) == pytest.approx(searched_i(a, t, divergence) - t * a)


def test_rates_of_zero():
    assert theory.f_dd([0], [0.5]) == theory.f_dd([0], [0.5], "chi2") == np.inf
    assert theory.f_dd([0], [0.5], "reverse_kl") == pytest.approx(np.log(2))
    assert theory.cumulant([0], 3, "reverse_kl") == pytest.approx(searched_i(0, 3, "reverse_kl"), abs=1e-6)
    assert theory.f_dd_bound(0, [0], [0.5], 0).vacuous


def test_example_1():
    def rates(lowest):
        gaps = 0.5 - np.linspace(lowest, 0.5, 101)
        return gaps, gaps / 2

    assert theory.f_dd(*rates(0)) == pytest.approx(0.130812, abs=1e-6)
    assert theory.square_root_bound(0, *rates(0), 0).total == pytest.approx(0.511492, abs=1e-6)
    assert theory.f_dd(*rates(0.25)) == pytest.approx(0.048238, abs=1e-6)
    assert theory.localised_f_dd(*rates(0.25)) == 0
    assert theory.largest_c1(0.1, [0.25]) == pytest.approx(0.255967, abs=1e-6)
    assert theory.largest_c1(0.1, [1e-7, 0.25]) == pytest.approx(0.187685, abs=1e-6)
    bound = theory.localised_bound(0, *rates(0.25), 0, c1=0.18, c2=0.1)
    assert bound.terms == {"source_risk": 0, "discrepancy": 0, "localisation": 0.025, "joint_risk": 0}
    with pytest.raises(UserError, match=r"c1=3\.74 breaks"):
        theory.localised_bound(0, *rates(0.25), 0, c1=3.74, c2=0.1)


def test_counter_example_to_lemma_5_1():
    assert theory.localised_f_dd([0.1], [0.8]) == pytest.approx(1.362738, abs=1e-6)
    assert theory.localised_f_dd([0.1], [0.8]) / 3.74 + 1.1 * 0.1 == pytest.approx(0.474368, abs=1e-6)
    with pytest.raises(UserError, match="breaks the condition"):
        theory.localised_bound(0.1, [0.1], [0.8], 0, c1=3.74, c2=0.1)
    assert (theory.largest_c1(0.1), theory.largest_c1(1)) == pytest.approx((0.187685, 1.256431), abs=1e-6)
    assert theory.localised_bound(0.1, [0.1], [0.8], 0, c1=0.187685, c2=0.1).total >= 0.8


def test_chi2_limit_is_that_of_theorem_d_2():
    assert theory.largest_c1(0.3, [0.2, 0.5], "chi2") == pytest.approx(4 * 0.3 / 0.8)
    assert theory.largest_c1(0.3, divergence="chi2") == pytest.approx(1.2)


@each_divergence
def test_theorem_4_1_is_tight_for_one_rival(divergence):
    assert theory.f_dd_bound(0, [0.1], [0.4], 0, divergence).total == pytest.approx(0.3, abs=1e-6)


def finite_problem(rng):
    """Classifiers on a few points, the first two of which label the domains, and each domain's masses."""
    points = rng.integers(3, 9)
    classifiers = rng.integers(rng.integers(2, 4), size=(rng.integers(3, 12), points))
    if rng.random() < 0.5:
        classifiers[1] = classifiers[0]
    source = rng.dirichlet(np.ones(points))
    mix = rng.random()
    return classifiers, source, (1 - mix) * source + mix * rng.dirichlet(np.full(points, 0.5))


@each_divergence
@pytest.mark.parametrize("truth_is_a_rival", [False, True])
def test_bounds_hold_on_random_finite_problems(divergence, truth_is_a_rival):
    rng, slacks = np.random.default_rng(0), []
    for _ in range(100):
        everyone, mu, nu = finite_problem(rng)
        rivals = everyone if truth_is_a_rival else everyone[2:]
        on_source, on_target = (rivals != everyone[0]) @ mu, (rivals != everyone[1]) @ nu
        h = rng.integers(len(rivals))
        a, b = (theory.disagreement_rates(rivals[h], rivals, mass) for mass in (mu, nu))
        joint = on_source + on_target
        constants = [joint.min()]
        if truth_is_a_rival:
            constants.append(theory.cross_domain_error(rivals, *everyone[:2], mu, nu))
        bounds = [
            bound(on_source[h], a, b, constant, divergence)
            for bound in (theory.absolute_bound, theory.f_dd_bound, theory.square_root_bound)
            for constant in constants
        ]
        local, c2 = on_source <= rng.choice(on_source), rng.lognormal(-1)
        for limit in (theory.largest_c1(c2, a[local], divergence), theory.largest_c1(c2, None, divergence)):
            arguments = (on_source[h], a[local], b[local], joint[local].min(), divergence)
            bounds.append(theory.localised_bound(*arguments, c1=0.999 * min(limit, 50), c2=c2))
        slacks += [bound.total - on_target[h] for bound in bounds]
    assert -1e-7 <= min(slacks) < 0.01


def test_theorem_3_1_holds_on_samples():
    rng = np.random.default_rng(1)
    for _ in range(20):
        rivals, mu, nu = finite_problem(rng)
        on_source, on_target = (rivals != rivals[0]) @ mu, (rivals != rivals[1]) @ nu
        samples = [rivals[:, rng.choice(len(mu), 300, p=mass)] for mass in (mu, nu)]
        a, b = (theory.disagreement_rates(sample[2], sample) for sample in samples)
        rs, rt = (
            theory.rademacher_complexity(theory.disagreement_class(sample), draws=64) for sample in samples
        )
        joint = (on_source + on_target).min()
        bound = theory.absolute_sample_bound(a[0], a, b, joint, source_complexity=rs, target_complexity=rt)
        assert bound.total >= on_target[2]
    assert (bound.terms["source_complexity"], bound.terms["target_complexity"]) == pytest.approx(
        (4 * rs, 2 * np.e * rt)
    )
    assert bound.omitted


def test_sample_terms_without_constants_are_named_not_invented():
    exact = theory.square_root_bound(0.1, [0.1], [0.2], 0)
    assert theory.with_sampling_error(exact).terms == exact.terms
    assert theory.with_sampling_error(exact).omitted and not exact.omitted
    bound = theory.f_dd_sample_bound(
        0.5, best_t=-2, lipschitz=3, source_complexity=0.1, target_complexity=0.05
    )
    assert bound.terms == pytest.approx(
        {"empirical": 0.5, "source_complexity": 1.2, "target_complexity": 0.2}
    )


def test_rademacher_complexity():
    # E|σ₁ + … + σₙ|/n is 3/8 for n = 4, and tends to √(2/πn).
    assert theory.rademacher_complexity([[1] * 4, [-1] * 4]) == pytest.approx(3 / 8)
    assert theory.rademacher_complexity([[1] * 400, [-1] * 400]) == pytest.approx(
        (2 / np.pi / 400) ** 0.5, rel=0.04
    )
    assert theory.rademacher_complexity([[1, 1], [-1, -1]], weights=[0.9, 0.1]) == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.f_dd([0.1], [1.2]), r"in \[0, 1\]"),
        (lambda: theory.f_dd([0.1], [np.nan]), r"in \[0, 1\]"),
        (lambda: theory.f_dd([0.1], [0.1, 0.2]), "one disagreement rate per rival"),
        (lambda: theory.f_dd([0.1], [0.2], "js"), "no divergence 'js'"),
        (lambda: theory.f_dd_bound(-0.1, [0.1], [0.2], 0), "source_risk"),
        (lambda: theory.localised_bound(0, [0.1], [0.2], 0, c1=0, c2=1), "c1 must be above 0"),
        (
            lambda: theory.cross_domain_error([[0, 1]], [0, 1], [1, 1], [1, 1], [1, 1]),
            "target_truth is not among",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(UserError, match=message):
        call()
