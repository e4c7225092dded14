"""Prints the libraries that every platform needs, without the versions that they are held to."""

import re
import tomllib
from pathlib import Path

requirements = tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]
print(*(re.split("[<>=]", each)[0] for each in requirements if ";" not in each))
