"""A recipe's compiled functions. Runs that differ only in data or seed share them."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from fdd_jax.config import Config
from fdd_jax.objectives.recipe import build_objective
from fdd_jax.training.assembly import Architecture, build_network
from fdd_jax.training.feeding import Feeder
from fdd_jax.training.inference import Inference, network_apply
from fdd_jax.training.state import TrainState
from fdd_jax.training.step import make_init, make_train_step


class Programs(NamedTuple):
    init: Callable[..., TrainState]
    feeder: Feeder
    inference: Inference


def programs_for(config: Config, classes: int, architecture: Architecture) -> Programs:
    recipe = config.model_copy(update={"source": "", "target": "", "target_test": None, "seed": 0})
    return _programs(recipe, classes, json.dumps(architecture))


@lru_cache(maxsize=16)
def _programs(config: Config, classes: int, architecture: str) -> Programs:
    objective = build_objective(config)
    network, predictor = (
        build_network(config, classes, json.loads(architecture), objective, training)
        for training in (True, False)
    )
    return Programs(
        make_init(config, network, objective),
        Feeder(config, make_train_step(config, network, objective), classes),
        Inference(network_apply(predictor, config.crop_size)),
    )
