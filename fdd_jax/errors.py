"""The exception for mistakes that the user can fix, and the other ways in which a fit ends early."""

import signal
from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Names the file, line or key at fault, and the remedy. The command line prints it and exits with 2."""


class Diverged(UserError):
    """The loss stopped being finite."""


class Preempted(SystemExit):
    """SIGTERM came, and a checkpoint is saved. Uncaught, it ends the process with that signal's status."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


def first_few(names: Iterable[object], limit: int = 5) -> str:
    """Lists the first `limit` names, and counts the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def nearest(name: str, valid: Iterable[str]) -> str:
    """The valid name that is spelled most like `name`."""
    return get_close_matches(name, list(valid), n=1, cutoff=0)[0]
