"""Imports transformers from the folder `peers` of this environment, where `make` installs it.

It needs an older `tokenizers` than fdd-jax does, so a process that imports this cannot run our text encoders.
"""

import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(sys.prefix) / "peers"))
transformers = importlib.import_module("transformers")
