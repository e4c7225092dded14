"""The pieces of f-DD for your own model and train step. They need only JAX, and suit any library of layers.

Give the model a second head with one output per class, the *critic*, and feed it the features through
`reverse_gradient`. Then add `fdd_loss` to the source loss. One optimiser makes the critic raise the
discrepancy, and the features lower it.
"""

from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from fdd_jax import divergences


def reverse_gradient[Tree](x: Tree, strength: ArrayLike = 1.0) -> Tree:
    """Returns `x` unchanged, and multiplies the gradient that flows back through it by `-strength`.

    Args:
        x: An array of any shape, or a tree of arrays.
        strength: A scalar, which may be traced, as a schedule is. It gets no gradient.

    Examples:
        >>> print(jax.value_and_grad(lambda x: reverse_gradient(x, 0.5) ** 2)(3.0)[1])
        -3.0

    References:
        Ganin and Lempitsky, Unsupervised Domain Adaptation by Backpropagation, ICML 2015.
    """
    return jax.tree.map(lambda leaf: _reversed(leaf, jnp.asarray(strength, jnp.result_type(leaf))), x)


@jax.custom_jvp
def _reversed(x: Array, strength: Array) -> Array:
    return x


_reversed.defjvps(lambda tangent, _, x, strength: -strength * tangent, None)


def at_predicted_class(logits: ArrayLike, critic: ArrayLike) -> Array:
    """Each row's `critic[argmax(logits)]`, which is f-DD's measure of how far two heads agree.

    Args:
        logits: The classifier's outputs, of shape (rows, classes).
        critic: The critic's outputs, of the same shape.

    Returns:
        An array of shape (rows,).

    Examples:
        >>> print(at_predicted_class(jnp.array([[0.0, 2.0], [3.0, 1.0]]), jnp.array([[5, 6], [7, 8]])))
        [6 7]
    """
    logits, critic = jnp.asarray(logits), jnp.asarray(critic)
    chex.assert_rank(logits, 2)
    chex.assert_equal_shape([logits, critic])
    return jnp.take_along_axis(critic, logits.argmax(axis=1, keepdims=True), axis=1)[:, 0]


def closeness(values: ArrayLike, critic: ArrayLike, reach: float = 4.0) -> Array:
    """Each row's `-reach · d² / (1 + d²)`, with `d = critic - value`: f-DD's agreement of two regressors.

    Give it to `fdd_loss` as `agreement`. As with the predicted class, no gradient flows into `values`.

    Args:
        values: The regressor's outputs, of shape (rows, 1), for labels whose spread is near 1.
        critic: The critic's outputs, of the same shape.
        reach: The range of the result, which bounds the log density ratio that a critic can show.

    Returns:
        An array of shape (rows,), between `-reach` and 0.

    Examples:
        >>> print(closeness(jnp.array([[1.0], [1.0]]), jnp.array([[2.0], [-1.0]])))
        [-2.  -3.2]
    """
    values, critic = jnp.asarray(values), jnp.asarray(critic)
    chex.assert_shape([values, critic], (len(values), 1))
    squared = jnp.square(critic - jax.lax.stop_gradient(values))[:, 0]
    return -reach * squared / (1 + squared)


def fdd_loss(
    source_logits: ArrayLike,
    source_critic: ArrayLike,
    target_logits: ArrayLike,
    target_critic: ArrayLike,
    *,
    estimator: divergences.Estimator = divergences.kl,
    source_weights: ArrayLike | None = None,
    target_weights: ArrayLike | None = None,
    axis_name: Any = None,
    agreement: Callable[[Any, Any], Array] = at_predicted_class,
) -> Array:
    """The f-DD term of a loss: `-estimator(g_source, g_target)`, with `g = critic[argmax(logits)]`.

    Multiply it by a weight η near 1, and add it to the source loss. The source is P and the target is Q, as
    in the paper's experiments. Swap the two pairs of arguments for the other direction.

    Args:
        source_logits: The classifier's outputs on the source, of shape (source rows, classes).
        source_critic: The critic's outputs on those rows, computed from `reverse_gradient(features)`.
        target_logits: The classifier's outputs on the target, of shape (target rows, classes).
        target_critic: The critic's outputs on those rows, likewise.
        estimator: One of `fdd_jax.divergences`, or your own function of `p` and `q`.
        source_weights: A weight of 0 or more for each source row. Only ratios count, and 0 masks a row.
        target_weights: The same for the target.
        axis_name: The mapped axis that the batch is spread over. Every device then gets the whole batch's
            loss. Take the mean of the devices' gradients, as for any other loss.
        agreement: Maps `(logits, critic)` to the `g` of each row.

    Returns:
        A scalar. It is minus the estimate of the discrepancy, so it is usually negative.

    Examples:
        >>> logits = jnp.array([[2.0, 0.0], [0.0, 1.0]])
        >>> on_source, on_target = jnp.array([[1.0, 9.0], [9.0, 3.0]]), jnp.array([[0.5, 9.0], [9.0, 0.5]])
        >>> print(fdd_loss(logits, on_source, logits, on_target))
        -1.5

    References:
        Wang and Mao, On f-Divergence Principled Domain Adaptation: An Improved Framework, NeurIPS 2024.
    """
    options = {"p_weights": source_weights, "q_weights": target_weights, "axis_name": axis_name}
    p, q = agreement(source_logits, source_critic), agreement(target_logits, target_critic)
    return -jnp.asarray(estimator(p, q, **{name: each for name, each in options.items() if each is not None}))
