"""Telling a data set's name from a path."""

import re

_NAMED_SET = re.compile(r"(mnist|usps|mnist5k|optdigits)(:.*)?|tfds:.+|(office31|office_home)(/[^/]*)?")


def is_named_set(data: str) -> bool:
    """A name wins over a folder of the same name in the current one; `./mnist` is the folder."""
    return _NAMED_SET.fullmatch(data) is not None
