"""All that shapes the compiled train step."""

from dataclasses import dataclass, field

from fdd_jax.devices import AXIS
from fdd_jax.models.network import Critic, Network
from fdd_jax.models.network_function import NetworkFunction
from fdd_jax.objectives.base import Objective
from fdd_jax.training.optimizer import Sgd


@dataclass(frozen=True)
class Recipe:
    """Fits with equal recipes share their compiled programs, whatever their seeds.

    Attributes:
        batch_size: Rows per domain, over all devices.
        augment: The name of the usual change to an image, for `augment.usual`.
        reversal_max, reversal_steps: The reversal is `reversal_max · tanh(step / (2 · reversal_steps))`.
        bfloat16: Whether the backbone trains in that type.
    """

    objective: Objective
    network: NetworkFunction = field(default_factory=NetworkFunction)
    optimizer: Sgd = field(default_factory=Sgd)
    steps: int = 1000
    batch_size: int = 64
    augment: str = "none"
    reversal_max: float = 0.3
    reversal_steps: float = 100.0
    bfloat16: bool = False

    def module(self, outputs: int) -> Network:
        heads = self.objective.heads.items()
        critics = tuple((name, head if isinstance(head, Critic) else Critic(head)) for name, head in heads)
        return self.network.module(outputs, critics, AXIS, self.bfloat16)
