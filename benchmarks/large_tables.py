"""Time and peak memory for reading and encoding a source and a target CSV of 100 numeric columns.

Usage: python benchmarks/large_tables.py [ROWS] [--stream]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.tables import read_table, stream_table
from fdd_jax.encoders.tabular import TabularEncoder

BLOCK = 5000


def write(path: Path, rows: int) -> None:
    """Repeats one block of rows, so that writing adds little time and memory."""
    values = np.random.default_rng(0).normal(size=(BLOCK, 100)).round(5)
    block = "".join(f"{','.join(map(str, row))},{int(row[0] > 0)}\n" for row in values.tolist())
    with path.open("w") as file:
        file.write(",".join(f"x{column}" for column in range(100)) + ",label\n")
        file.writelines([block] * (rows // BLOCK))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--stream", action="store_true", help="encode one file in chunks, as `predict` does")
    arguments = parser.parse_args()
    options = ReadOptions(label="label")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        write(path, arguments.rows)
        start = time.perf_counter()
        if arguments.stream:
            encoder = TabularEncoder.fit(next(stream_table(path, options)), None)
            count = sum(len(encoder.encode(chunk)) for chunk in stream_table(path, options, encoder.columns))
        else:
            source = read_table(path, options)
            target = read_table(path, options, source.content.columns)
            encoder = TabularEncoder.fit(source, target)
            count = sum(map(len, [encoder.encode(source), encoder.encode(target)]))
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB.
    print(f"{count:,} rows encoded in {seconds:.1f} s; peak memory {peak:.2f} GiB")


if __name__ == "__main__":
    main()
