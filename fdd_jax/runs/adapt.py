"""What `fdd adapt` and `fdd shift` share: two inputs and no config file."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from fdd_jax.config import Config, make_config
from fdd_jax.config.files import Settings
from fdd_jax.config.locations import with_absolute_paths
from fdd_jax.data.labels import class_indices
from fdd_jax.encoders.choice import fit_encoder
from fdd_jax.training.defaults import choose_config, describe
from fdd_jax.training.domains import Domains, read_domains, source_classes

if TYPE_CHECKING:
    from fdd_jax.shift.measure import Shift

logger = logging.getLogger(__name__)


def plan(settings: Settings) -> tuple[Config, Domains]:
    """Reads the data, picks a config for it, and says what it picked."""
    domains = read_domains(with_absolute_paths(make_config(settings)))
    classes = source_classes(domains.source)
    config = choose_config(domains.source, settings)
    logger.info(
        f"Source: {len(domains.source):,} items in {len(classes)} classes. "
        f"Target: {len(domains.target):,} items."
    )
    logger.info("Picked %s.", describe(config))
    return config, domains


def shift_between(settings: Settings) -> "Shift":
    from fdd_jax.shift.measure import measure_shift

    domains = read_domains(make_config(settings))
    source, target = domains.source, domains.target
    labels = class_indices(source.labels, source_classes(source)) if any(source.labels) else None
    config = choose_config(source, settings)
    encoder = fit_encoder(config, source, target)
    source_rows, target_rows = (encoder.encode(data)[:].reshape(len(data), -1) for data in (source, target))
    return measure_shift(
        np.asarray(source_rows, np.float32), labels, np.asarray(target_rows, np.float32), config.seed
    )
