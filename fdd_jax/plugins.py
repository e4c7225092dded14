"""The user's own code, named as `package.module:name`."""

import pkgutil
import re
from typing import Any

from fdd_jax.errors import UserError


def is_plugin(name: str) -> bool:
    return re.fullmatch(r"[\w.]+:[\w.]+", name) is not None


def load_plugin(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"Cannot load {name}: {error}. Put the module in the current folder or on PYTHONPATH."
        ) from error
