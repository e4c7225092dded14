"""Runs the CPU benchmarks in turn, each in a process of its own. Some need Office-31."""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    names = ["start_up", "small_jobs", "lenet_step", "time_to_accuracy", "features", "texts", "classifier"]
    names += ["commands", "gapboost", "large_tables", "million_rows"]
    sys.exit(max(subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py")]) for name in names))
