"""Files that a command writes where the user says. None replaces a file that someone else made or changed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fdd_jax.data.decoding import file_digest
from fdd_jax.errors import UserError
from fdd_jax.paths import cache_dir
from fdd_jax.runs.folder import RunFolder


@contextmanager
def claiming(out: Path, overwrite: bool, run: RunFolder, inputs: Iterable[str | None]) -> Iterator[None]:
    """Refuses `out` if writing it would lose anything, and afterwards notes it as our own.

    Args:
        overwrite: Allows any file to be replaced, except the `inputs` and those of the run.
    """
    if out.exists() and not out.is_file():
        raise UserError(f"--out {out} is not an ordinary file. Give a file name.")
    in_run = any(out.resolve().is_relative_to(own.resolve()) for own in run.own_paths())
    if in_run or any(
        out.exists() and name and os.path.exists(name) and out.samefile(name) for name in inputs
    ):
        raise UserError(f"--out {out} would overwrite an input or a file of the run. Choose another name.")
    earlier = _receipt(out) if out.exists() and out.stat().st_size and not overwrite else None
    if earlier and not earlier.exists():
        raise UserError(
            f"--out {out} exists, and is not an earlier output as fdd left it. Choose another name, or add "
            "--overwrite to replace it."
        )
    yield
    with suppress(OSError):  # Without a receipt, the next command only asks for --overwrite.
        receipt = _receipt(out)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _receipt(path: Path) -> Path:
    """An output is known by its content, since predictions that someone corrected look just like ours."""
    return cache_dir() / "outputs" / file_digest(path).hex()[:32]
