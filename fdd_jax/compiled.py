"""A bound on the compiled programs that fits leave behind."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import jax

# JAX keeps a program for every shape that it has seen. Each takes memory maps, and when the system's limit
# on those is reached, LLVM aborts the process.
MOST_PROGRAMS = 48
_outermost = threading.Lock()
_left_behind = 0


@contextmanager
def bounded_programs() -> Iterator[None]:
    """Counts the programs that its blocks add, and empties JAX's caches once they pass the bound."""
    global _left_behind
    if not _outermost.acquire(blocking=False):
        yield
        return
    live = jax.local_devices()[0].client.live_executables
    if _left_behind > MOST_PROGRAMS:
        jax.clear_caches()
        _left_behind = 0
    before = len(live())
    try:
        yield
    finally:
        _left_behind += len(live()) - before
        _outermost.release()
