"""Runs every benchmark in turn, each in a process of its own. Some need Office-31 or 20 Newsgroups."""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    names = ("start_up", "lenet_step", "features", "gapboost", "large_tables", "million_rows")
    sys.exit(max(subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py")]) for name in names))
