"""A trained ensemble as plain arrays, and its predictions."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax.boosting.rounds import Rounds, normalise


class Ensemble(NamedTuple):
    """Linear learners and their votes.

    Attributes:
        kernels: Shape (learners, features, classes).
        biases: Shape (learners, classes).
        votes: Shape (learners,).
        hard: A boolean scalar: whether a learner votes with its top class alone, or with its scores.
    """

    kernels: Any
    biases: Any
    votes: Any
    hard: Any


def from_rounds(rounds: Rounds, hard: bool) -> Ensemble:
    """The ensemble with votes that sum to 1. Votes by score add up to a single linear learner."""
    kernels = rounds.learners.mT
    if kernels.shape[-1] == 1:
        kernels = jnp.concatenate([-kernels, kernels], axis=-1) / 2
    # If no learner beat chance, the first is the one that fitted the rows as they were given.
    votes = jnp.where(rounds.votes.sum() > 0, normalise(rounds.votes), jnp.arange(len(kernels)) == 0)
    if not hard:
        kernels, votes = (votes[:, None, None] * kernels).sum(axis=0, keepdims=True), jnp.ones(1)
    return Ensemble(kernels, jnp.zeros((len(votes), kernels.shape[-1])), votes, jnp.bool_(hard))


def tally(ensemble: Ensemble, products: Any) -> Any:
    """Logits from each kernel's product with the rows, of shape (rows, learners, classes), NumPy or JAX."""
    scores = products + ensemble.biases
    winners = scores.argmax(axis=-1)[..., None] == np.arange(scores.shape[-1])
    ballots = winners * ensemble.hard + scores * ~ensemble.hard
    return (ballots * ensemble.votes[:, None]).sum(axis=1)


def logits(ensemble: Ensemble, x: jax.Array) -> jax.Array:
    """Shape (rows, classes). Their softmax is the classes' probabilities."""
    return tally(ensemble, jnp.einsum("rf,lfc->rlc", x, ensemble.kernels, precision="highest"))


@dataclass(frozen=True)
class EnsembleFunction:
    """An ensemble as a model's function. Its features are the rows as they came."""

    def __call__(self, variables: Any, rows: jax.Array, domain: Any) -> tuple[jax.Array, jax.Array]:
        return logits(Ensemble(**variables["ensemble"]), rows), rows

    def describe(self) -> dict[str, Any]:
        return {"kind": "gapboost"}

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        return cls()
