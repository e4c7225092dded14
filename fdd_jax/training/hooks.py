"""How a fit reports to the outside. Only a checkpoint comes back to the weights."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from fdd_jax.model import Model

Record = dict[str, Any]


class Store(Protocol):
    """Keeps trees of arrays, so that a fit can resume."""

    def save(self, step: int, tree: Any) -> None: ...

    def newest[Tree](self, first: Tree) -> Tree:
        """The newest tree, which has the form of `first`; or `first` if none is saved."""

    def within(self, name: str) -> "Store":
        """A separate store, for one of several fits."""


class Hooks(NamedTuple):
    """With the defaults, a fit stays in memory and says nothing.

    Attributes:
        begin: Is shown the model before any training.
        evaluate: Scores a model, `evaluations` times at even spaces.
        log: Takes a record with a `step`, each `log_every` steps and with each evaluation.
        progress: The title of a progress bar, if one is wanted.
    """

    begin: Callable[[Model], None] = lambda model: None
    evaluate: Callable[[Model], Record] = lambda model: {}
    evaluations: int = 1
    log: Callable[[Record], None] = lambda record: None
    log_every: int = 100
    checkpoints: Store | None = None
    checkpoint_every: int = 1000
    progress: str | None = None


NO_HOOKS = Hooks()
