"""metrics.jsonl, and the same for TensorBoard."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from fdd_jax.files import write_text
from fdd_jax.runs.folder import RunFolder


@contextmanager
def metrics_log(run: RunFolder, step: int, tensorboard: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Gives a function that logs one record. Drops those after `step`, which a resumed run repeats."""
    write_text(run.metrics, "".join(json.dumps(r) + "\n" for r in run.read_metrics() if r["step"] <= step))
    with ExitStack() as stack:
        file = stack.enter_context(run.metrics.open("a", buffering=1))
        if tensorboard:
            from tensorboardX import SummaryWriter

            board = stack.enter_context(SummaryWriter(str(run.tensorboard.absolute()), purge_step=step + 1))

        def log(record: dict[str, Any]) -> None:
            file.write(json.dumps(record) + "\n")
            for name, value in record.items():
                if tensorboard and isinstance(value, float):
                    board.add_scalar(name, value, record["step"])

        yield log
