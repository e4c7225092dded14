"""How a sweep's run ended, read from its folder."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from fdd_jax.errors import UserError
from fdd_jax.experiments.grid import Run
from fdd_jax.files import read_json
from fdd_jax.runs.folder import RunFolder


class Outcome(NamedTuple):
    """Diverging is a result, which running again would only repeat. A failure is tried again."""

    status: Literal["finished", "diverged", "failed", "not run"]
    result: dict[str, Any] = {}  # noqa: RUF012
    message: str = ""


def failure_file(folder: Path) -> Path:
    return folder / "failure.json"


def outcome_of(run: Run) -> Outcome:
    folder = RunFolder(run.folder)
    try:
        folder.require_same(run.config)
    except UserError as error:
        return Outcome("failed", message=str(error))
    # If the data lies elsewhere now, only reading it can tell whether it is the same.
    if folder.result.exists() and folder.read_config().places == run.config.places:
        return Outcome("finished", read_json(folder.result))
    if failure_file(run.folder).exists():
        failure = read_json(failure_file(run.folder))
        # A run that could not start, as when its data is missing, has not failed at training.
        started = "failed" if folder.manifest.exists() else "not run"
        return Outcome("diverged" if failure["diverged"] else started, message=failure["message"])  # type: ignore[arg-type]
    return Outcome("not run")
