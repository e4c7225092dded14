"""A measured shift, in words."""

import textwrap

from fdd_jax.shift.columns import LEVEL, ColumnShift, leaning
from fdd_jax.shift.estimates import Estimate
from fdd_jax.shift.impact import SLACK, Impact
from fdd_jax.shift.measure import LEAST_ROWS, Shift
from fdd_jax.theory.bound import Bound

_SHOWN_COLUMNS = 10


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
        return [f"Not measured: it takes {LEAST_ROWS} source rows whose labels are classes, of two or more."]
    return [
        f"A linear classifier trained on the source gets {impact.source_error:.1%} of held-out source rows "
        f"wrong. Its mean confidence is {impact.source_confidence:.1%} there, and "
        f"{impact.target_confidence:.1%} on the target.",
        f"f-DD (KL) {impact.f_dd:.3f}: {_target_error(impact.bound)}.",
        f"Localised f-DD {impact.localised_f_dd:.3f}, against rivals within {100 * SLACK:.0f} points of its "
        f"source error: {_target_error(impact.localised_bound)}.",
    ]


def _columns(columns: tuple[ColumnShift, ...]) -> list[str]:
    moved = [column for column in columns if column.moved]
    lines = [
        f"{column.name!r} {column.change}.{_leaning(column.reliance)}" for column in moved[:_SHOWN_COLUMNS]
    ]
    if len(moved) > _SHOWN_COLUMNS:
        lines.append(f"{len(moved) - _SHOWN_COLUMNS:,} more moved less. --json lists them all.")
    return lines or [f"None of the {len(columns):,} moved by more than chance."] * bool(columns)


def _leaning(reliance: float | None) -> str:
    if reliance is None:
        return ""
    return f" A model of the source {leaning(reliance)}."


def _examples(shift: Shift, domain: str) -> list[str]:
    own = (example for example in shift.examples if example.domain == domain)
    return [repr(each.item) + (f": {each.text!r}" if each.text is not None else "") for each in own]


def summarise(shift: Shift) -> str:
    verdict = "Yes" if shift.p_value <= LEVEL else "No shift was detected"
    chance = "< 0.001" if shift.p_value < 0.001 else f"= {shift.p_value:.3f}"
    sections = {
        "Are the domains different?": [
            f"{verdict}: p {chance}, on {shift.source_rows:,} source and {shift.target_rows:,} target rows.",
            f"The critic ({shift.critic}) has a held-out AUC of {shift.auc:.3f}; 0.5 is chance.",
        ],
        "Which columns moved?": _columns(shift.columns),
        "What does only the source have?": _examples(shift, "source"),
        "What does only the target have?": _examples(shift, "target"),
        "By how much?": [
            _estimate("KL(target || source)", shift.kl),
            _estimate("Chi-squared", shift.chi2),
            _estimate("Jeffreys", shift.jeffreys),
        ],
        "Does it matter to a classifier?": _impact(shift.impact),
        "What this assumes": list(shift.assumptions),
    }
    wrapper = textwrap.TextWrapper(width=100, initial_indent="  ", subsequent_indent="    ")
    return "\n\n".join(
        "\n".join([title, *map(wrapper.fill, lines)]) for title, lines in sections.items() if lines
    )
