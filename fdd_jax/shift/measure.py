"""Measures the shift between two domains' feature rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from fdd_jax.errors import UserError
from fdd_jax.shift.columns import ColumnShift
from fdd_jax.shift.critic import fit_critic
from fdd_jax.shift.estimates import PERMUTATIONS, Estimate, estimate_divergences, permutation_p_value
from fdd_jax.shift.features import critic_features, principal_components
from fdd_jax.shift.impact import Impact, measure_impact
from fdd_jax.shift.typical import typical_rows
from fdd_jax.theory.bound import Bound

LEAST_ROWS = 20
MOST_ROWS = 5000
ASSUMPTIONS = (
    "Rows are independent draws. Repeated or grouped rows make the p-value and the intervals too small.",
    "Only the inputs are compared. A change in what the labels mean cannot be seen without target labels.",
    "A trained critic finds only part of a divergence, and the intervals cover only the noise of scoring it.",
)
CLASSIFIER_ASSUMPTIONS = (
    "Target errors are estimates, not guarantees. They take it that some linear classifier is right on both "
    "domains, and that no rival disagrees more than those that were trained.",
)


class Example(NamedTuple):
    """A typical item of a kind that only its domain has, and the start of its text if it has any."""

    domain: str
    item: str
    text: str | None


@dataclass(frozen=True)
class Shift:
    """How the target differs from the source.

    Attributes:
        source_rows, target_rows: How many rows were used.
        p_value: The chance of evidence this strong if the domains were the same.
        auc: The chance that the critic ranks a held-out target row above a source row.
        critic: The kind of critic that did best.
        kl, chi2: The target's divergence from the source; KL is in nats.
        jeffreys: The sum of KL in both directions.
        impact: What it means for a source classifier; None without labels of two classes.
        typical_rows: For the source and the target, the numbers of rows that stand for what only it has.
        columns, examples: What `fdd shift` adds for tables, and for texts and images.
    """

    source_rows: int
    target_rows: int
    p_value: float
    auc: float
    critic: str
    kl: Estimate
    chi2: Estimate
    jeffreys: Estimate
    impact: Impact | None
    typical_rows: tuple[list[int], list[int]]
    columns: tuple[ColumnShift, ...] = ()
    examples: tuple[Example, ...] = ()

    @property
    def assumptions(self) -> tuple[str, ...]:
        return ASSUMPTIONS + (CLASSIFIER_ASSUMPTIONS if self.impact else ())

    def to_json(self) -> dict[str, Any]:
        return {
            "source_rows": self.source_rows,
            "target_rows": self.target_rows,
            "p_value": self.p_value,
            "permutations": PERMUTATIONS,
            "auc": self.auc,
            "critic": self.critic,
            "kl": self.kl._asdict(),
            "chi2": self.chi2._asdict(),
            "jeffreys": self.jeffreys._asdict(),
            "classifier": self.impact
            and {name: _plain(part) for name, part in self.impact._asdict().items()},
            "columns": [column._asdict() for column in self.columns],
            "examples": [example._asdict() for example in self.examples],
            "assumptions": list(self.assumptions),
        }


def _plain(part: Any) -> Any:
    if isinstance(part, Bound):
        return {"target_error": min(part.total, 1.0), "vacuous": part.vacuous, "terms": part.terms}
    return part


def _sample(name: str, x: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most `MOST_ROWS` row numbers, and those rows."""
    if len(x.shape) != 2 or not x.shape[1]:
        raise UserError(f"The {name} has shape {x.shape}. Give a matrix with one row of features per item.")
    if len(x) < LEAST_ROWS:
        raise UserError(
            f"The {name} has {len(x)} rows. Measuring shift takes at least {LEAST_ROWS} a domain."
        )
    numbers = np.sort(rng.permutation(len(x))[:MOST_ROWS])
    rows = np.asarray(x[numbers], np.float32)
    if (broken := numbers[~np.isfinite(rows).all(axis=1)]).size:
        raise UserError(f"Row {broken[0]} of the {name} holds NaN or infinity. Fill it in or remove it.")
    return numbers, rows


def _auc(scores: np.ndarray, in_target: np.ndarray) -> float:
    return float((rankdata(scores)[in_target].mean() - (in_target.sum() + 1) / 2) / np.sum(~in_target))


def _impact(components: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Impact | None:
    labelled = labels >= 0
    classes, indices = np.unique(labels[labelled], return_inverse=True)
    if len(classes) < 2 or len(indices) < LEAST_ROWS:
        return None
    if len(classes) > max(LEAST_ROWS, len(indices) / 2):
        raise UserError(
            f"The source has {len(classes)} classes in {len(indices)} rows, too many to learn. "
            "Check that the labels are classes, not measurements or IDs."
        )
    return measure_impact(np.delete(components, np.flatnonzero(~labelled), axis=0), indices, rng)


def measure_shift(
    source: np.ndarray, source_labels: np.ndarray | None, target: np.ndarray, seed: int = 0
) -> Shift:
    """Compares two matrices of features, sampling `MOST_ROWS` rows from a larger one.

    `source_labels` holds each source row's class index, or −1 where it has none.
    """
    rng = np.random.default_rng(seed)
    numbers, source_rows = _sample("source", source, rng)
    target_numbers, target_rows = _sample("target", target, rng)
    if source.shape[1] != target.shape[1]:
        raise UserError(
            f"The source has {source.shape[1]} features and the target {target.shape[1]}. Encode them alike."
        )
    if source_labels is not None and np.shape(source_labels) != (len(source),):
        raise UserError(f"The source has {len(source)} rows and {len(source_labels)} labels. Give one a row.")
    x = np.concatenate([source_rows, target_rows])
    in_target = np.arange(len(x)) >= len(source_rows)

    components = principal_components(x)
    critic = fit_critic(critic_features(x, components, rng), in_target, rng)
    p_value = permutation_p_value(critic.test_scores, in_target[critic.tested], rng)
    estimates = estimate_divergences(critic.scores[~in_target], critic.scores[in_target], rng)
    return Shift(
        source_rows=len(source_rows),
        target_rows=len(target_rows),
        p_value=p_value,
        auc=_auc(critic.scores, in_target),
        critic=critic.level,
        kl=estimates["kl"],
        chi2=estimates["chi2"],
        jeffreys=estimates["jeffreys"],
        impact=None
        if source_labels is None
        else _impact(components, np.asarray(source_labels)[numbers], rng),
        typical_rows=(
            numbers[typical_rows(components[~in_target], -critic.scores[~in_target])].tolist(),
            target_numbers[typical_rows(components[in_target], critic.scores[in_target])].tolist(),
        ),
    )
