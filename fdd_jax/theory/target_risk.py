"""Bounds on a classifier's target risk (Wang and Mao 2024), for the 0-1 loss.

`source` and `target` are disagreement rates, as in `discrepancy`. `joint_risk` is λ*, the least source plus
target risk of any one rival. It takes target labels to know it, so it has no default.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize_scalar

from fdd_jax.errors import UserError
from fdd_jax.theory.bound import Bound, require_non_negative, require_positive
from fdd_jax.theory.discrepancy import (
    DivergenceName,
    absolute_discrepancy,
    as_rates,
    cumulant,
    cumulants,
    disagreement_rates,
    f_dd,
    localised_f_dd,
    phi,
)

_CONFIDENCE = "O(√(log(1/δ)/n) + √(log(1/δ)/m))"


def _bound(source_risk: float, joint_risk: float, **terms: float) -> Bound:
    require_non_negative(source_risk=source_risk, joint_risk=joint_risk, **terms)
    named = {"source_risk": source_risk, **terms, "joint_risk": joint_risk}
    return Bound({name: float(value) for name, value in named.items()})


def absolute_bound(
    source_risk: float,
    source: ArrayLike,
    target: ArrayLike,
    joint_risk: float,
    divergence: DivergenceName = "kl",
) -> Bound:
    """Lemma 3.1: source risk + absolute discrepancy + λ*."""
    return _bound(source_risk, joint_risk, discrepancy=absolute_discrepancy(source, target, divergence))


def absolute_sample_bound(
    source_risk: float,
    source: ArrayLike,
    target: ArrayLike,
    joint_risk: float,
    *,
    source_complexity: float,
    target_complexity: float,
) -> Bound:
    """Theorem 3.1 (KL), from a sample's risk and rates, with the constants that its proof gives.

    The complexities are the empirical Rademacher complexities of `disagreement_class` on each sample.
    """
    bound = _bound(
        source_risk,
        joint_risk,
        discrepancy=absolute_discrepancy(source, target),
        source_complexity=4 * source_complexity,
        target_complexity=2 * math.e * target_complexity,
    )
    return replace(bound, omitted=(_CONFIDENCE,))


def f_dd_bound(
    source_risk: float,
    source: ArrayLike,
    target: ArrayLike,
    joint_risk: float,
    divergence: DivergenceName = "kl",
) -> Bound:
    """Theorem 4.1: source risk + inf over t > 0 of (D + K(t))/t + λ*."""
    discrepancy = f_dd(source, target, divergence)
    if 0 < discrepancy < math.inf:
        # K is convex, so the ratio has one valley. Any t gives a valid bound, so a finite range is safe.
        discrepancy = minimize_scalar(
            lambda log_t, d: (d + cumulant(source, math.exp(log_t), divergence)) / math.exp(log_t),
            args=(discrepancy,),
            bounds=(-16, 24),
            options={"xatol": 1e-8},
        ).fun
    return _bound(source_risk, joint_risk, discrepancy=discrepancy)


def square_root_bound(
    source_risk: float,
    source: ArrayLike,
    target: ArrayLike,
    joint_risk: float,
    divergence: DivergenceName = "kl",
) -> Bound:
    """Theorem 4.1's second form, and for KL Corollary 4.1: source risk + √(2D/φ″(1)) + λ*."""
    discrepancy = math.sqrt(2 * f_dd(source, target, divergence) / phi(divergence).curvature)
    return _bound(source_risk, joint_risk, discrepancy=discrepancy)


def largest_c1(c2: float, source: ArrayLike | None = None, divergence: DivergenceName = "kl") -> float:
    """The largest C₁ with K_h′(C₁) ≤ C₁·C₂·E_source ℓ for each rival; it may be infinite.

    Without `source` it is the limit that is safe for any rivals. For KL that solves
    `exp(C₁) − C₁ − 1 = C₁·C₂`, which replaces the condition of Lemma 5.1.

    >>> round(largest_c1(0.1), 6), round(largest_c1(0.1, [0.25]), 6)
    (0.187685, 0.255967)
    """
    require_positive(c2=c2)
    phi(divergence)
    if source is None:
        # The condition is tightest as the rate a goes to 0, where K(t)/a tends to φ*(t) − t.
        limits = {
            "kl": (lambda t: math.expm1(t) - t, 700.0),
            "chi2": (lambda t: t**2 / 4, 8 * c2),
            "reverse_kl": (lambda t: -math.log1p(-t) - t, 1 - 1e-15),
        }
        relative_cumulant, top = limits[divergence]
    else:
        (rates,) = as_rates(source)
        if not rates.all():
            # A rival that never disagrees has K(t) = 0, though under reverse KL only up to t = 1.
            limit = 1.0 if divergence == "reverse_kl" else math.inf
            return min(limit, largest_c1(c2, rates[rates > 0], divergence)) if rates.any() else limit
        relative_cumulant, top = (lambda t: (cumulants(rates, t, divergence) / rates).max()), 1e12

    def slack(log_t: float) -> float:
        return c2 - relative_cumulant(math.exp(log_t)) / math.exp(log_t)

    if slack(math.log(top)) >= 0:
        return top if source is None else math.inf
    # The limit is at least min(C₂, 1)/2 for each of these divergences.
    return math.exp(brentq(slack, math.log(min(c2, 1) / 2), math.log(top), xtol=1e-13))


def localised_bound(
    source_risk: float,
    source: ArrayLike,
    target: ArrayLike,
    joint_risk: float,
    divergence: DivergenceName = "kl",
    *,
    c1: float,
    c2: float,
) -> Bound:
    """Theorem 5.1, and for χ² Theorem D.2: source risk + D_r/C₁ + C₂·R_r + λ*_r.

    Give the rates and the joint risk of the rivals with source risk ≤ r only. Constants that break the
    theorem's condition are refused.
    """
    require_positive(c1=c1, c2=c2)
    rates, _ = as_rates(source, target)
    if np.any(cumulants(rates, c1, divergence) > c1 * c2 * rates * (1 + 1e-9) + 1e-15):
        raise UserError(
            f"c1={c1} breaks the condition K(c1) ≤ c1·c2·(source disagreement) at c2={c2}. "
            f"Raise c2, or keep c1 below {largest_c1(c2, rates, divergence):.6g}."
        )
    discrepancy = localised_f_dd(source, target, divergence) / c1
    return _bound(source_risk, joint_risk, discrepancy=discrepancy, localisation=c2 * rates.max())


def with_sampling_error(bound: Bound) -> Bound:
    """A bound computed from samples (Theorems 5.2, D.1 and D.2), whose further terms have no constants."""
    return replace(
        bound, omitted=("O(·) of the Rademacher complexities", "O(·) of log(1/δ)/n and log(1/δ)/m")
    )


def f_dd_sample_bound(
    empirical: float, *, best_t: float, lipschitz: float, source_complexity: float, target_complexity: float
) -> Bound:
    """Lemma 4.2: the true f-DD, from the sample's, the t that attains it, and a Lipschitz constant of φ*."""
    require_positive(lipschitz=lipschitz)
    terms = {
        "empirical": empirical,
        "source_complexity": 2 * lipschitz * abs(best_t) * source_complexity,
        "target_complexity": 2 * abs(best_t) * target_complexity,
    }
    require_non_negative(**terms)
    return Bound(terms, (_CONFIDENCE,), trivial=math.inf)


def cross_domain_error(
    rivals: ArrayLike,
    source_truth: ArrayLike,
    target_truth: ArrayLike,
    source_mass: ArrayLike,
    target_mass: ArrayLike,
) -> float:
    """Appendix D.3: min(R_target(f_source), R_source(f_target)), which may stand in for `joint_risk`.

    All are given on the same points. Both labelling functions must be among `rivals` (rivals, points).
    """
    for name, truth in (("source_truth", source_truth), ("target_truth", target_truth)):
        if disagreement_rates(truth, rivals).min() > 0:
            raise UserError(f"{name} is not among the rivals, so this cannot replace the joint risk. Add it.")
    masses = (source_mass, target_mass)
    return float(min(disagreement_rates(source_truth, target_truth, mass) for mass in masses))
