"""Boosted trees and extra trees, fitted by scikit-learn and kept as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fdd_jax.learners.samples import source_sample
from fdd_jax.model import Model
from fdd_jax.models.trees import TreesFunction
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import NO_HOOKS, Hooks

# Time and size grow with the outputs, and with so many columns a linear model does as well.
MOST_OUTPUTS = 32
MOST_COLUMNS_TIMES_OUTPUTS = 2048
_MOST_LEAVES = 5000
_LEAST_PLACES = 8192


class _Tree(NamedTuple):
    """One entry for each node, with the root first."""

    is_leaf: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray


_LEAF = _Tree(np.ones(1, bool), *np.zeros((4, 1), int), np.zeros((1, 1)))  # type: ignore[call-arg]


def suits_trees(problem: Problem) -> bool:
    outputs = problem.task.outputs
    return outputs <= MOST_OUTPUTS and problem.source.shape[1] * outputs <= MOST_COLUMNS_TIMES_OUTPUTS


@dataclass(frozen=True)
class BoostedTreesLearner:
    """Gradient boosting (Friedman 2001). It draws nothing at random.

    Attributes:
        loss: `log_loss` for classes, and either of the others for values.
    """

    rounds: int = 60
    most_rows: int = 100_000
    loss: Literal["log_loss", "squared_error", "absolute_error"] = "log_loss"
    learning_rate: float = 0.15

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        rows, labels, weights = source_sample(problem, self.most_rows)
        booster = HistGradientBoostingClassifier if self.loss == "log_loss" else HistGradientBoostingRegressor
        fitted = booster(
            self.loss,
            max_iter=self.rounds,
            learning_rate=self.learning_rate,
            max_leaf_nodes=16,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        ).fit(rows, labels, None if problem.weights is None else weights)
        # scikit-learn has no public view of these trees. A test holds the copy to its predictions.
        first, rounds = fitted._baseline_prediction[0], fitted._predictors
        seen = getattr(fitted, "classes_", [0])
        # A class that the rows lack is never predicted. Of two classes, only the second has a logit.
        bias, boosted = np.full(problem.task.outputs, -1e4), seen[-len(first) :]
        bias[seen], bias[boosted] = 0, first
        trees = [[_LEAF] * len(bias) for _ in rounds]
        for own, each in zip(trees, rounds, strict=True):
            for output, tree in zip(boosted, each, strict=True):
                own[output] = _boosted_tree(tree.nodes)
        if len(first) == 1:
            # One group of trees, with a value for every output, is half the work.
            trees = [
                [
                    own[boosted[0]]._replace(
                        values=own[boosted[0]].values * (np.arange(len(bias)) == boosted[0])
                    )
                ]
                for own in trees
            ]
        return Model(problem.task, TreesFunction(), _as_arrays(trees, bias))


@dataclass(frozen=True)
class ExtraTreesLearner:
    """Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), of classes or else of `values`."""

    seed: int = 0
    trees: int = 100
    most_rows: int = 30_000
    values: bool = False

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        sample, outputs = source_sample(problem, self.most_rows), problem.task.outputs
        settings = {"min_samples_leaf": max(2, len(sample.rows) // _MOST_LEAVES), "random_state": self.seed}
        if self.values:
            forest = ExtraTreesRegressor(self.trees, max_features=min(sample.rows.shape[1], 32), **settings)
        else:
            forest = ExtraTreesClassifier(self.trees, **settings)
        placing = np.eye(outputs)[getattr(forest.fit(*sample), "classes_", [0])] / self.trees
        trees = [
            [
                _Tree(
                    tree.children_left < 0,
                    tree.feature,
                    tree.threshold,
                    tree.children_left,
                    tree.children_right,
                    tree.value[:, 0] @ placing,
                )
            ]
            for tree in (each.tree_ for each in forest.estimators_)
        ]
        # The bias keeps the logarithms finite.
        return Model(problem.task, TreesFunction(not self.values), _as_arrays(trees, np.full(outputs, 1e-7)))


def _boosted_tree(nodes: np.ndarray) -> _Tree:
    return _Tree(
        nodes["is_leaf"] > 0,
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["left"],
        nodes["right"],
        nodes["value"][:, None],
    )


def _as_arrays(trees: Sequence[Sequence[_Tree]], bias: np.ndarray) -> dict[str, np.ndarray]:
    """The variables of a `TreesFunction`, from trees that are listed by round and then by group."""
    flat = [tree for each in trees for tree in each]
    sizes = [len(tree.is_leaf) for tree in flat]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = _Tree(*map(np.concatenate, zip(*flat, strict=True)))
    children = np.stack([nodes.left, nodes.right], axis=1) + np.repeat(roots, sizes)[:, None]
    children[nodes.is_leaf] = np.flatnonzero(nodes.is_leaf)[:, None]
    # Rounding a threshold down leaves every float32 value on the side where it was.
    threshold = nodes.threshold.astype(np.float32)
    threshold = np.where(threshold > nodes.threshold, np.nextafter(threshold, -np.inf), threshold)
    # Leaves and splits each get a round number of places, so that similar forests share a compiled program.
    places = max(_LEAST_PLACES, 1 << int(nodes.is_leaf.sum() - 1).bit_length())
    place = np.where(nodes.is_leaf, np.cumsum(nodes.is_leaf), places + np.cumsum(~nodes.is_leaf)) - 1

    def placed(values: np.ndarray, dtype: type) -> np.ndarray:
        array: np.ndarray = np.zeros((2 * places, *values.shape[1:]), dtype)
        array[place] = values
        return array

    return {
        "roots": place[roots].reshape(len(trees), -1).astype(np.int32),
        "column": placed(np.where(nodes.is_leaf, 0, nodes.column), np.int32),
        "threshold": placed(threshold, np.float32),
        "children": placed(place[children], np.int32),
        "values": placed(nodes.values, np.float32)[:places].copy(),
        "bias": bias.astype(np.float32),
    }
