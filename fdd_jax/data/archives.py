"""Archives are read in place, never unpacked. Even so, one that tries to escape its folder is refused."""

from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from fdd_jax.errors import UserError


def refuse_escaping(members: Iterable[str], archive: Path) -> None:
    for member in members:
        # Windows' rules know both kinds of slash, and drive letters.
        path = PureWindowsPath(member)
        if path.anchor or ".." in path.parts:
            raise UserError(f"The member {member!r} of {archive} points outside it. Get a clean copy.")
