"""Process-wide settings. They belong to the command line: importing the library changes none of them."""

import ctypes
import os
import platform
import sys

from fdd_jax.paths import cache_dir

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def tune_process(deterministic: bool = False) -> None:
    """Call before importing JAX."""
    if deterministic:
        require_determinism()
    if platform.libc_ver()[0] == "glibc":
        # XLA allocates every step's buffers anew, and glibc would return and refault their pages each time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_ARENA_MAX, 1)
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_dir() / "compiled" / platform.node()))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # For `package.module:name`. Last, so that the user's files shadow no installed package.
    sys.path.append(os.getcwd())


def require_determinism() -> None:
    """Call before JAX first uses a device."""
    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops=true".strip()


def join_processes(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """With no coordinator, JAX finds the others by itself under Slurm, Open MPI or on a TPU pod."""
    import jax

    if coordinator is None:
        jax.distributed.initialize()
    else:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            coordinator_bind_address=coordinator,
            cluster_detection_method="deactivate",
        )
