"""The paper's update: clip, add weight decay, then Nesterov momentum."""

from dataclasses import dataclass
from typing import Any

import optax


@dataclass(frozen=True)
class Cosine:
    def __call__(self, rate: float, steps: int) -> optax.Schedule:
        return optax.cosine_decay_schedule(rate, steps)


@dataclass(frozen=True)
class Halving:
    every: int

    def __call__(self, rate: float, steps: int) -> optax.Schedule:
        return optax.exponential_decay(rate, self.every, 0.5, staircase=True)


@dataclass(frozen=True)
class Inverse:
    gamma: float
    power: float

    def __call__(self, rate: float, steps: int) -> optax.Schedule:
        return lambda step: rate * (1 + self.gamma * step) ** -self.power


@dataclass(frozen=True)
class Sgd:
    """docs/configs.md explains each setting, under `optimizer`."""

    learning_rate: float = 0.03
    momentum: float = 0.9
    weight_decay: float = 0.001
    clip_norm: float = 10.0
    schedule: Cosine | Halving | Inverse = Cosine()
    backbone_rate: float = 1.0

    def transformation(self, steps: int) -> optax.GradientTransformation:
        def is_backbone(params: dict[str, Any]) -> dict[str, bool]:
            return {key: key == "backbone" for key in params}

        return optax.chain(
            optax.clip_by_global_norm(self.clip_norm),
            optax.add_decayed_weights(self.weight_decay),
            optax.sgd(self.schedule(self.learning_rate, steps), self.momentum, nesterov=True),
            optax.masked(optax.scale(self.backbone_rate), is_backbone),
        )
