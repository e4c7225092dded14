"""The same as `fdd train`."""

import sys

from fdd_jax.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
