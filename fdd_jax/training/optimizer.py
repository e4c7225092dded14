"""The paper's update: clip, add weight decay, then Nesterov momentum."""

import optax

from fdd_jax.config.schema import OptimizerConfig


def learning_rate(config: OptimizerConfig, steps: int) -> optax.Schedule:
    if config.schedule == "cosine":
        return optax.cosine_decay_schedule(config.learning_rate, steps)
    if config.schedule == "halving":
        return optax.exponential_decay(config.learning_rate, config.halve_every, 0.5, staircase=True)
    return lambda step: config.learning_rate * (1 + config.inverse_gamma * step) ** -config.inverse_power


def build_optimizer(config: OptimizerConfig, steps: int) -> optax.GradientTransformation:
    return optax.chain(
        optax.clip_by_global_norm(config.clip_norm),
        optax.add_decayed_weights(config.weight_decay),
        optax.sgd(learning_rate(config, steps), config.momentum, nesterov=True),
        optax.masked(
            optax.scale(config.backbone_rate), lambda params: {key: key == "backbone" for key in params}
        ),
    )
