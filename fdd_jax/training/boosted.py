"""gapBoost on encoded rows, for targets with a few labels."""

from typing import Any

from jax import Array


def boosted_apply(variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
    from fdd_jax.boosting.ensemble import Ensemble, logits

    return logits(Ensemble(**variables["ensemble"]), rows), rows
