"""The six 20 Newsgroups transfer tasks, and every method's error on a batch of repeats."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax.boosting import tuning
from fdd_jax.boosting.basis import fit_basis
from fdd_jax.boosting.blocks import Block, stack
from fdd_jax.boosting.ensemble import Ensemble, from_rounds, logits
from fdd_jax.boosting.rounds import (
    Plan,
    Rounds,
    Setting,
    adaboost,
    blank_learner,
    favour_target,
    fit_and_predict,
    gapboost,
)
from fdd_jax.boosting.tradaboost import tradaboost
from fdd_jax.datasets.newsgroups import Newsgroups

# Group numbers: source negative, source positive, target negative, target positive.
TASKS = ((11, 19, 10, 18), (4, 14, 5, 12), (8, 13, 9, 15), (15, 17, 14, 19), (4, 8, 5, 9), (2, 20, 3, 19))
DIMENSIONS = 100
SWEEP = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
PUBLISHED_FACTOR = 0.5
METHODS = {
    "gapboost": "gapBoost, defaults",
    "gapboost_published": "gapBoost, as published",
    "adaboost_pooled": "AdaBoost, pooled",
    "adaboost_target": "AdaBoost, target only",
    "tradaboost": "TrAdaBoost",
    "logistic_pooled": "Logistic, pooled",
    "logistic_weighted": "Logistic, target upweighted",
}


class Task(NamedTuple):
    """A task's rows and 0/1 labels, with the source's first."""

    x: np.ndarray
    labels: np.ndarray
    source_rows: int


def word_presence(news: Newsgroups) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(binary=True, min_df=3, dtype=np.float32).fit_transform(news.texts)


def build_task(words: Any, groups: np.ndarray, numbers: tuple[int, ...]) -> Task:
    """The SVD sees the words of all four groups, and no label."""
    from sklearn.decomposition import TruncatedSVD

    rows = np.concatenate([np.flatnonzero(groups == number) for number in numbers])
    x = TruncatedSVD(DIMENSIONS, random_state=0).fit_transform(words[rows])
    labels = np.isin(groups[rows], numbers[1::2]).astype(np.int32)
    return Task(x, labels, int(np.isin(groups, numbers[:2]).sum()))


def draw_folds(task: Task, share: float, repeats: int, seed: int) -> np.ndarray:
    """For each repeat, the fold of each labelled target row, and −1 for the test rows."""
    labels = task.labels[task.source_rows :]
    count = max(1, round(share * len(labels)))
    generators = (np.random.default_rng([seed, repeat]) for repeat in range(repeats))
    return np.array(
        [tuning.deal_folds(labels, rng.permutation(len(labels)) < count, rng) for rng in generators]
    )


def _one_repeat(
    plan: Plan, plain: Block, rescaled: jax.Array, variance: float, grid: tuning.Candidates, folds: jax.Array
) -> dict[str, jax.Array]:
    x, labels, target = jnp.asarray(plain.x), jnp.asarray(plain.labels), slice(plan.source_rows, None)
    weights = jnp.asarray(plain.weights).at[target].set(folds >= 0)
    tested = plain.weights[target] * (folds < 0)

    def error_of(predicted: jax.Array) -> jax.Array:
        return jnp.sum(tested * (predicted != labels[target])) / tested.sum()

    def error(ensemble: Ensemble, x: jax.Array) -> jax.Array:
        return error_of(logits(ensemble, x[target]).argmax(axis=1))

    def voted_error(rounds: Rounds) -> jax.Array:
        return error(from_rounds(rounds, hard=True), x)

    def single_error(weights: jax.Array, l2: Any) -> jax.Array:
        return error_of(fit_and_predict(plan, x, labels, weights, l2, blank_learner(plan, x))[1][target])

    def usual_l2(weights: jax.Array) -> jax.Array:
        """scikit-learn's C = 1, for rows that were divided by their total deviation."""
        return 1 / (2 * weights.sum() * variance)

    l2 = usual_l2(weights)
    choice = tuning.cross_validate(plan, rescaled, labels, weights, folds, grid)
    sweep = jax.lax.map(
        lambda rho: voted_error(gapboost(plan, x, labels, weights, Setting(l2, rho))),
        jnp.log(np.array(SWEEP)),
    )
    target_alone = adaboost(plan, x[target], labels[target], weights[target], usual_l2(weights[target]))
    upweighted = favour_target(weights, plan.source_rows, tuning.LEAN_ON_TARGET[1])
    return {
        "gapboost": error(tuning.train(plan, rescaled, labels, weights, choice)[0], rescaled),
        "gapboost_published": sweep[SWEEP.index(PUBLISHED_FACTOR)],
        "adaboost_pooled": voted_error(adaboost(plan, x, labels, weights, l2)),
        "adaboost_target": voted_error(target_alone),
        "tradaboost": voted_error(tradaboost(plan, x, labels, weights, l2)),
        "logistic_pooled": single_error(weights, l2),
        "logistic_weighted": single_error(upweighted, tuning.L2_GRID[0]),
        "sweep": sweep,
        "rounds_kept": choice.stop,
    }


@partial(jax.jit, static_argnums=0)
def _all_repeats(
    plan: Plan, plain: Block, rescaled: jax.Array, variance: float, grid: tuning.Candidates, folds: jax.Array
) -> dict[str, jax.Array]:
    return jax.vmap(partial(_one_repeat, plan, plain, rescaled, variance, grid))(folds)


def trial_runner(task: Task, block_rows: int) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """A function from `draw_folds` to each method's test error in each repeat.

    Each domain is padded to `block_rows`, so that every task and share runs the same compiled program.
    """

    def lay_out(rescale: bool) -> tuple[Block, float]:
        basis = fit_basis(task.x, task.source_rows, rescale)
        x = basis.project(task.x) / basis.variance**0.5
        parts = (slice(None, task.source_rows), slice(task.source_rows, None))
        return stack(
            *(Block.of(x[part], task.labels[part]).padded(block_rows) for part in parts)
        ), basis.variance

    plan = Plan(block_rows)
    (plain, variance), (rescaled, _) = lay_out(rescale=False), lay_out(rescale=True)

    def run(folds: np.ndarray) -> dict[str, np.ndarray]:
        grid = tuning.candidates(int(np.sum(folds[0] >= 0)), plan.classes, plan.rounds)
        folds = np.pad(folds, ((0, 0), (0, block_rows - folds.shape[1])), constant_values=-1)
        return jax.device_get(_all_repeats(plan, plain, rescaled.x, variance, grid, folds))

    return run
