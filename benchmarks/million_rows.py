"""Time and peak memory of `fdd adapt` and `fdd predict`, on CSV files of 100 numeric columns.

    python benchmarks/million_rows.py [TARGET_ROWS ...]

The source has a tenth of the target's rows.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from large_tables import write


def measure(*arguments):
    start = time.perf_counter()
    command = [sys.executable, "-c", "from fdd_jax.cli.main import main; main()", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"fdd {arguments[0]} failed")
    print(
        f"  fdd {arguments[0]}: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 2**20:.2f} GiB",
        flush=True,
    )


if __name__ == "__main__":
    for rows in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as name:
            source, target, run, out = (Path(name) / part for part in ("s.csv", "t.csv", "run", "out.csv"))
            write(source, rows // 10)
            write(target, rows)
            print(f"{rows:,} target rows", flush=True)
            measure("adapt", source, target, "--workdir", run)
            measure("predict", run, target, "--out", out)
