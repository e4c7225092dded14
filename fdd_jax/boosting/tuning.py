"""Chooses gapBoost's setting, and the scale of its logits, by cross-validation inside one program."""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax.boosting.ensemble import Ensemble, from_rounds, logits
from fdd_jax.boosting.rounds import Plan, Rounds, Setting, gapboost

FOLDS = 3
# λ for two classes, in units of the features' total variance; more classes need less. The first is favoured.
L2_GRID = (6e-4, 6e-5, 2.5e-3)
# With nearly as many directions as rows, the first learner fits almost every row. Later rounds chase noise.
WIDE_L2_GRID = (2e-4, 6e-5, 6e-4)
ROWS_PER_DIRECTION = 4
# Pairs of exp(ρ_S) and the target's first share.
TRUST_SOURCE, LEAN_ON_TARGET, DISTRUST_SOURCE = (1.0, 0.0), (0.6, 0.3), (0.3, 0.7)
# Held-out loss (nats, summed over rows) that it takes to leave a favourite. A few rows seldom give so much.
HANDICAP = 1.0
SHARPNESS_GRID = np.geomspace(0.1, 100, 31, dtype=np.float32)


class Candidates(NamedTuple):
    """Settings, stacked; the rounds after which to stop; and the handicap of each pair of them."""

    settings: Setting
    stops: np.ndarray
    handicaps: np.ndarray


class Choice(NamedTuple):
    """The best setting, the number of rounds to keep, and the factor that calibrates the logits."""

    setting: Setting
    stop: Any
    sharpness: Any


def can_validate(target_rows: int) -> bool:
    return target_rows >= 2 * FOLDS


def candidates(
    target_rows: int,
    classes: int,
    rounds: int,
    *,
    l2: float | None = None,
    rho_source: float | None = None,
    rho_target: float = 0.0,
    target_share: float | None = None,
    early_stopping: bool = True,
    wide: bool = False,
) -> Candidates:
    """The grid over whatever is None, for features of total variance 1. `wide` favours one round."""
    # From under three rows a class, the target's own learner is too poor a judge of the source.
    if target_rows >= 3 * classes:
        leans = [LEAN_ON_TARGET, TRUST_SOURCE, DISTRUST_SOURCE]
    else:
        leans = [TRUST_SOURCE, LEAN_ON_TARGET] if can_validate(target_rows) else [TRUST_SOURCE]
    departures: dict[Setting, int] = {}
    for (i, strength), (j, (kept, share)) in product(
        enumerate(WIDE_L2_GRID if wide else L2_GRID), enumerate(leans)
    ):
        setting = Setting(
            strength * (2 / classes) ** 0.5 if l2 is None else l2,
            rho_target + np.log(kept) if rho_source is None else rho_source,
            rho_target,
            share if target_share is None else target_share,
        )
        departures.setdefault(setting, (i > 0) + (j > 0))
    stops = np.array(([1, rounds] if wide else [rounds, 1]) if early_stopping else [rounds])
    handicaps = HANDICAP * (1 + wide) * np.add.outer(list(departures.values()), stops != stops[0])
    return Candidates(Setting(*np.array(list(departures), np.float32).T), stops, handicaps)


def deal_folds(labels: np.ndarray, active: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each active row's fold, with every class spread evenly; −1 for the other rows."""
    rows = rng.permutation(np.flatnonzero(active))
    folds = np.full(len(labels), -1, np.int32)
    folds[rows[np.argsort(labels[rows], kind="stable")]] = np.arange(len(rows)) % FOLDS
    return folds


def calibrated_loss(scores: jax.Array, labels: jax.Array, counted: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The least summed cross-entropy of `scores` (classes, rows) at any sharpness, and that sharpness.

    Labels are smoothed as in Platt scaling, so that a few rows, all right, do not imply certainty.
    """
    doubt = 1 / (counted.sum() + 2)
    truth = jnp.where(jnp.arange(len(scores))[:, None] == labels, 1 - doubt, doubt / (len(scores) - 1))

    def loss(sharpness: jax.Array) -> jax.Array:
        return -jnp.sum(counted * truth * jax.nn.log_softmax(sharpness * scores, axis=0))

    losses = jax.lax.map(loss, SHARPNESS_GRID)
    return losses.min(), jnp.asarray(SHARPNESS_GRID)[losses.argmin()]


@partial(jax.jit, static_argnums=0)
def cross_validate(
    plan: Plan, x: jax.Array, labels: jax.Array, weights: jax.Array, folds: jax.Array, grid: Candidates
) -> Choice:
    """Scores each candidate on the last `len(folds)` rows, each held out in its own fold."""
    first = len(x) - len(folds)
    held_out = folds == jnp.arange(FOLDS)[:, None]

    def assess(setting: Setting) -> tuple[jax.Array, jax.Array]:
        runs = jax.vmap(lambda held: gapboost(plan, x, labels, weights.at[first:].multiply(~held), setting))
        by_fold = runs(held_out)

        def stopped(stop: jax.Array) -> tuple[jax.Array, jax.Array]:
            scores = jax.vmap(lambda rounds: logits(_ensemble(plan, rounds, stop), x[first:]).T)(by_fold)
            return calibrated_loss((held_out[:, None] * scores).sum(axis=0), labels[first:], folds >= 0)

        return jax.lax.map(stopped, grid.stops)

    losses, sharpness = jax.lax.map(assess, grid.settings)
    best, stop = jnp.unravel_index(jnp.argmin(losses + grid.handicaps), losses.shape)
    setting = jax.tree.map(lambda values: values[best], grid.settings)
    return Choice(setting, grid.stops[stop], sharpness[best, stop])


def _ensemble(plan: Plan, rounds: Rounds, stop: jax.Array) -> Ensemble:
    return from_rounds(rounds._replace(votes=rounds.votes * (jnp.arange(plan.rounds) < stop)), plan.hard_vote)


@partial(jax.jit, static_argnums=0)
def train(
    plan: Plan, x: jax.Array, labels: jax.Array, weights: jax.Array, choice: Choice
) -> tuple[Ensemble, Rounds]:
    rounds = gapboost(plan, x, labels, weights, choice.setting)
    ensemble = _ensemble(plan, rounds, choice.stop)
    return ensemble._replace(votes=choice.sharpness * ensemble.votes), rounds
