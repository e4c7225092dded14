"""Time and peak memory of `fdd adapt` and `fdd predict`, on CSV files of 100 numeric columns.

    python benchmarks/million_rows.py [TARGET_ROWS ...]

The source has a tenth of the target's rows.
"""

import sys
import tempfile
from pathlib import Path

from large_tables import write
from timing import FDD, python

if __name__ == "__main__":
    for rows in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as name:
            source, target, run, out = (Path(name) / part for part in ("s.csv", "t.csv", "run", "out.csv"))
            write(source, rows // 10)
            write(target, rows)
            print(f"{rows:,} target rows", flush=True)
            print("  fdd adapt:", python(*FDD, "adapt", source, target, "--workdir", run))
            print("  fdd predict:", python(*FDD, "predict", run, target, "--out", out))
