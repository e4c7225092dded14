"""Discrepancies and error bounds from the f-DD and gapBoost papers, as pure functions."""

from fdd_jax.theory.bound import Bound
from fdd_jax.theory.discrepancy import (
    absolute_discrepancy,
    cumulant,
    cumulants,
    disagreement_rates,
    f_dd,
    localised_f_dd,
)
from fdd_jax.theory.gap import (
    Gap,
    hinge_loss_bound,
    linear_y_discrepancy,
    lq_loss_bound,
    norm_bound,
    performance_gap,
    y_discrepancy,
)
from fdd_jax.theory.rademacher import disagreement_class, rademacher_complexity
from fdd_jax.theory.stability import (
    Constants,
    ensemble_bound,
    excess_bound,
    weighted_bound,
    y_discrepancy_bound,
)
from fdd_jax.theory.target_risk import (
    absolute_bound,
    absolute_sample_bound,
    cross_domain_error,
    f_dd_bound,
    f_dd_sample_bound,
    largest_c1,
    localised_bound,
    square_root_bound,
    with_sampling_error,
)

__all__ = [
    "Bound",
    "Constants",
    "Gap",
    "absolute_bound",
    "absolute_discrepancy",
    "absolute_sample_bound",
    "cross_domain_error",
    "cumulant",
    "cumulants",
    "disagreement_class",
    "disagreement_rates",
    "ensemble_bound",
    "excess_bound",
    "f_dd",
    "f_dd_bound",
    "f_dd_sample_bound",
    "hinge_loss_bound",
    "largest_c1",
    "linear_y_discrepancy",
    "localised_bound",
    "localised_f_dd",
    "lq_loss_bound",
    "norm_bound",
    "performance_gap",
    "rademacher_complexity",
    "square_root_bound",
    "weighted_bound",
    "with_sampling_error",
    "y_discrepancy",
    "y_discrepancy_bound",
]
