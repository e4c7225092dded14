"""The same as `fdd eval`."""

import sys

from fdd_jax.cli.main import main

if __name__ == "__main__":
    main(["eval", *sys.argv[1:]])
