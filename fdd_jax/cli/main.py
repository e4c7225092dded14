"""The `fdd` command."""

import io
import logging
import sys
from collections.abc import Sequence

from fdd_jax.cli import commands
from fdd_jax.cli.arguments import parse
from fdd_jax.cli.process import tune_process
from fdd_jax.errors import UserError


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parse(argv)
    tune_process()
    # Redirected output on Windows has a code page without "χ²", and often without the user's class names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("fdd_jax")
    logger.handlers = [logging.StreamHandler()]
    logger.propagate = False
    logger.setLevel(logging.INFO)
    try:
        getattr(commands, f"run_{arguments.command}")(arguments)
    except UserError as error:
        print(f"fdd: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        # A write that fails, unlike an opening, does not know its file.
        place = error.filename or vars(arguments).get("out") or vars(arguments).get("workdir") or "a file"
        print(
            f"fdd: Cannot use {place}: {error.strerror or error}. Mend that, and run again.", file=sys.stderr
        )
        sys.exit(2)
    except KeyboardInterrupt:
        print("fdd: Interrupted. The same command picks up from here.", file=sys.stderr)
        sys.exit(130)
    finally:
        logger.handlers, logger.propagate = [], True
