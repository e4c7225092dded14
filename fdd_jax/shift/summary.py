"""A measured shift, in words."""

import textwrap

from fdd_jax.shift.estimates import PERMUTATIONS, Estimate
from fdd_jax.shift.impact import SLACK, Impact
from fdd_jax.shift.measure import LEAST_ROWS, Shift
from fdd_jax.theory.bound import Bound

LEVEL = 0.05


def _estimate(name: str, estimate: Estimate) -> str:
    if estimate.saturated:
        return f"{name:<22}{estimate.value:.3f} or more (the most that these rows can show)"
    return f"{name:<22}{estimate.value:.3f} (95% interval {estimate.low:.3f} to {estimate.high:.3f})"


def _target_error(bound: Bound) -> str:
    if bound.vacuous:
        return f"the bound on target error is vacuous ({bound.total:.0%}; guessing gives {bound.trivial:.0%})"
    return f"target error up to about {bound.total:.1%}"


def _impact(impact: Impact | None) -> list[str]:
    if impact is None:
        return [f"Not measured: it takes {LEAST_ROWS} labelled source rows, of two classes or more."]
    return [
        f"A linear classifier trained on the source gets {impact.source_error:.1%} of held-out source rows "
        f"wrong. Its mean confidence is {impact.source_confidence:.1%} there, and "
        f"{impact.target_confidence:.1%} on the target.",
        f"f-DD (KL) {impact.f_dd:.3f}: {_target_error(impact.bound)}.",
        f"Localised f-DD {impact.localised_f_dd:.3f}, against rivals within {100 * SLACK:.0f} points of its "
        f"source error: {_target_error(impact.localised_bound)}.",
    ]


def summarise(shift: Shift) -> str:
    verdict = "Yes" if shift.p_value <= LEVEL else "No shift was detected"
    sections = {
        "Are the domains different?": [
            f"{verdict}: p = {shift.p_value:.3f}, from {PERMUTATIONS} permutations, on {shift.source_rows:,} "
            f"source and {shift.target_rows:,} target rows.",
            f"The critic ({shift.critic}) has a held-out AUC of {shift.auc:.3f}; 0.5 is chance.",
        ],
        "By how much?": [
            _estimate("KL(target || source)", shift.kl),
            _estimate("χ²(target || source)", shift.chi2),
            _estimate("Jeffreys", shift.jeffreys),
        ],
        "Does it matter to a classifier?": _impact(shift.impact),
        "What this assumes": list(shift.assumptions),
    }
    wrapper = textwrap.TextWrapper(width=100, initial_indent="  ", subsequent_indent="    ")
    return "\n\n".join("\n".join([title, *map(wrapper.fill, lines)]) for title, lines in sections.items())
