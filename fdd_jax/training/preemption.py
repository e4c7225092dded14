"""Stopping cleanly on SIGTERM, which schedulers send before they take a machine away."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fdd_jax import devices


@contextmanager
def deferred_sigterm() -> Iterator[Callable[[], bool]]:
    """Gives a function that tells whether any process has had the signal. All must call it together.

    A handler of the user's own is left alone.
    """
    received = threading.Event()
    free = threading.current_thread() is threading.main_thread()
    if free := free and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda *_: received.set())
    try:
        yield lambda: devices.on_any_process(received.is_set())
    finally:
        if free:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
