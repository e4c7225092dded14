"""L-BFGS for thousands of small convex problems at once.

A failed trial step uses up an iteration, where a usual line search would loop. So under `vmap` no problem
waits for another's line search, and each iteration is one batched evaluation.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

MEMORY = 6


class Accuracy(NamedTuple):
    """Stop once the predicted decrease is below `tolerance` times the objective, or after `max_steps`."""

    tolerance: float
    max_steps: int


class _State(NamedTuple):
    point: jax.Array
    value: jax.Array
    gradient: jax.Array
    direction: jax.Array
    length: jax.Array
    moves: jax.Array
    changes: jax.Array
    steps: jax.Array


def _dot(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.sum(a * b)


def _direction(gradient: jax.Array, moves: jax.Array, changes: jax.Array, diagonal: jax.Array) -> jax.Array:
    """The two-loop recursion. Pairs come newest first, scaled so that move · change is 1, or all zero."""

    def remove(q: jax.Array, pair: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        amount = _dot(pair[0], q)
        return q - amount * pair[1], amount

    def restore(r: jax.Array, item: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        move, change, amount = item
        return r + (amount - _dot(change, r)) * move, None

    q, amounts = jax.lax.scan(remove, gradient, (moves, changes))
    stiffness = _dot(changes[0], changes[0] / diagonal)
    q = q / diagonal / jnp.where(stiffness > 0, stiffness, 1)
    return -jax.lax.scan(restore, q, (moves, changes, amounts), reverse=True)[0]


def minimise(
    objective: Callable[[jax.Array], tuple[jax.Array, jax.Array]],
    start: jax.Array,
    at_start: tuple[jax.Array, jax.Array],
    diagonal: jax.Array,
    accuracy: Accuracy,
) -> jax.Array:
    """The minimiser of a smooth convex function.

    Args:
        objective: Gives the value and the gradient.
        start: The first point.
        at_start: `objective(start)`, which callers get along with `diagonal`.
        diagonal: A positive estimate of the Hessian's diagonal.
        accuracy: When to stop.
    """
    rounding = 4 * jnp.finfo(start.dtype).eps

    def unfinished(state: _State) -> jax.Array:
        decrease = -_dot(state.gradient, state.direction)
        return (state.steps < accuracy.max_steps) & (decrease > accuracy.tolerance * jnp.abs(state.value))

    def step(state: _State) -> _State:
        move = state.length * state.direction
        value, gradient = objective(state.point + move)
        change = gradient - state.gradient
        slope, curvature = _dot(state.gradient, move), _dot(change, move)
        accept = value <= state.value + 1e-4 * slope + rounding * jnp.abs(state.value)
        remember = accept & (curvature > -rounding * slope)

        def push(history: jax.Array, newest: jax.Array) -> jax.Array:
            pushed = jnp.concatenate([newest[None] * jax.lax.rsqrt(curvature), history[:-1]])
            return jnp.where(remember, pushed, history)

        moves, changes = push(state.moves, move), push(state.changes, change)
        gradient = jnp.where(accept, gradient, state.gradient)
        shrink = jnp.clip(jnp.nan_to_num(-slope / curvature), 0.1, 0.5)
        return _State(
            point=jnp.where(accept, state.point + move, state.point),
            value=jnp.where(accept, value, state.value),
            gradient=gradient,
            direction=_direction(gradient, moves, changes, diagonal),
            length=jnp.where(remember, 1, state.length * jnp.where(accept, 2, shrink)),
            moves=moves,
            changes=changes,
            steps=state.steps + 1,
        )

    value, gradient = at_start
    history = jnp.zeros((MEMORY, *start.shape), start.dtype)
    first = _State(
        start, value, gradient, -gradient / diagonal, jnp.ones_like(value), history, history, jnp.int32(0)
    )
    return jax.lax.while_loop(unfinished, step, first).point
