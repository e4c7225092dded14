"""Ways to turn a `Problem` into a `Model`."""
