"""metrics.jsonl, and the same for TensorBoard."""

import json
import sys
import time
from contextlib import ExitStack
from typing import Any, TextIO

from fdd_jax.files import write_text
from fdd_jax.runs.folder import RunFolder


class MetricsLog(ExitStack):
    """A context that logs records, each with the seconds so far over all attempts."""

    def __init__(self, run: RunFolder, tensorboard: bool, started: float) -> None:
        super().__init__()
        self._run, self._tensorboard, self._started = run, tensorboard, started
        self._file: TextIO | None = None
        self.records = run.read_metrics()
        self._earlier = max((record["seconds"] for record in self.records), default=0)

    @property
    def seconds(self) -> float:
        return round(self._earlier + time.monotonic() - self._started, 2)

    def __call__(self, record: dict[str, Any]) -> None:
        if self._file is None:
            self._file = self._open(record["step"])
        self.records.append(record := {**record, "seconds": record.get("seconds", self.seconds)})
        self._file.write(json.dumps(record) + "\n")
        for name, value in record.items():
            if self._tensorboard and isinstance(value, float):
                self._board.add_scalar(name, value, record["step"])

    def _open(self, step: int) -> TextIO:
        """Drops the records from `step` on, which a resumed run repeats."""
        self.records = [record for record in self.records if record["step"] < step]
        write_text(self._run.metrics, "".join(json.dumps(record) + "\n" for record in self.records))
        if self._tensorboard:
            writer = _summary_writer()(str(self._run.tensorboard.absolute()), purge_step=step)
            self._board = self.enter_context(writer)
        return self.enter_context(self._run.metrics.open("a", buffering=1))


def _summary_writer() -> Any:
    """Where PyTorch is installed, tensorboardX spends over a second importing it, for a type annotation."""
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    try:
        from tensorboardX import SummaryWriter
    finally:
        if sys.modules["torch"] is None:
            del sys.modules["torch"]
    return SummaryWriter
