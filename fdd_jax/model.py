"""What a learner gives: arrays, and a pure function of them. Predicting and saving are written once, here."""

import pkgutil
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import jax
import numpy as np
from jax import Array

from fdd_jax import devices
from fdd_jax.compiled import bounded_programs
from fdd_jax.inference import infer
from fdd_jax.problem import TARGET, Rows
from fdd_jax.tasks import Task, rebuild_task

# A saved model names its function by one of these keys, so that opening it runs no code of its choosing.
FUNCTIONS = {
    "network": "fdd_jax.models.network_function:NetworkFunction",
    "gapboost": "fdd_jax.boosting.ensemble:EnsembleFunction",
    "linear": "fdd_jax.models.linear:LinearFunction",
    "names": "fdd_jax.models.names:NamesFunction",
    "trees": "fdd_jax.models.trees:TreesFunction",
    "committee": "fdd_jax.models.committee:CommitteeFunction",
    "ranges": "fdd_jax.models.ranges:RangesFunction",
    "columns": "fdd_jax.models.committee:OnColumns",
}


class Function(Protocol):
    """A frozen dataclass with no arrays. Equal functions share their compiled programs."""

    def __call__(self, variables: Any, rows: Array, domain: Any, /) -> tuple[Array, Array]:
        """The task's outputs and the features behind them, in JAX that exports for any number of rows."""

    def describe(self) -> dict[str, Any]:
        """JSON for `rebuild`, whose `kind` is a key of `FUNCTIONS`."""

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self: ...


def rebuild_function(description: dict[str, Any]) -> Function:
    return pkgutil.resolve_name(FUNCTIONS[description["kind"]]).rebuild(description)


class Lesson(NamedTuple):
    """What it takes to score a model fairly on the target labels that it learned from.

    Attributes:
        crossed: The outputs for each of `Problem.taught`, from a fit that did not know that row's label.
        others: The numbers of a sample of the other target rows.
        untaught: The outputs for both, in that order, from a fit that knew no target label.
    """

    crossed: np.ndarray
    others: np.ndarray
    untaught: np.ndarray


class Unadapted(NamedTuple):
    """The numbers of some target rows, and the outputs that they would have had without adapting."""

    rows: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model of encoded rows.

    Attributes:
        variables: Nested dicts of NumPy arrays.
        notes: JSON about how training went, for the report. Predictions do not depend on it.
        held_out_outputs: If it trained on the problem's held-out rows in the end, its outputs for them from
            before that. They are not saved, and nor are `lesson` and `unadapted`.
    """

    task: Task
    function: Function
    variables: dict[str, Any]
    notes: dict[str, Any] = field(default_factory=dict)
    held_out_outputs: np.ndarray | None = None
    lesson: Lesson | None = None
    unadapted: Unadapted | None = None

    def outputs(self, rows: Rows, chosen: np.ndarray | None = None, domain: int = TARGET) -> np.ndarray:
        """Logits or standardised values, for the row numbers in `chosen` or for all rows."""
        return self._infer(rows, chosen, domain, 0)

    def features(self, rows: Rows, chosen: np.ndarray | None = None, domain: int = TARGET) -> np.ndarray:
        return self._infer(rows, chosen, domain, 1)

    def vectors(self, rows: Rows, chosen: np.ndarray, domain: int = TARGET) -> np.ndarray:
        """The chosen rows, in a form that distances suit: as they are, or for images their features."""
        return rows[chosen] if len(rows.shape) == 2 else self.features(rows, chosen, domain)

    def predict(self, rows: Rows, chosen: np.ndarray | None = None, domain: int = TARGET) -> np.ndarray:
        """The outputs as the task decodes them: probabilities, or values and the ends of their ranges."""
        return self.task.decode(self.outputs(rows, chosen, domain).astype(np.float64))

    def program(self, rows: Array) -> Array:
        """`predict` for target rows, as pure JAX."""
        return self.task.decode(self._apply(self.variables, rows, TARGET)[0])

    def describe(self) -> dict[str, Any]:
        """JSON that, with the variables, is the whole model."""
        return {"task": asdict(self.task), "function": self.function.describe(), "notes": self.notes}

    @classmethod
    def rebuild(cls, description: dict[str, Any], variables: dict[str, Any]) -> Self:
        task, function = rebuild_task(description["task"]), rebuild_function(description["function"])
        return cls(task, function, variables, description["notes"])

    @bounded_programs()
    def _infer(self, rows: Rows, chosen: np.ndarray | None, domain: int, part: int) -> np.ndarray:
        chosen = np.arange(len(rows)) if chosen is None else chosen
        return infer(self._apply, self._on_devices, rows, chosen, domain, part)

    @property
    def _apply(self) -> "_InFloat32":
        return _InFloat32(self.function)

    @cached_property
    def _on_devices(self) -> Any:
        return devices.replicate(self.variables)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_on_devices"}


@dataclass(frozen=True)
class _InFloat32:
    """Accelerators otherwise round float32 products, and would predict differently from a CPU."""

    function: Function

    def __call__(self, variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        with jax.default_matmul_precision("highest"):
            return self.function(variables, rows, domain)
