"""Process-wide settings. They belong to the command line: importing the library changes none of them."""

import ctypes
import gc
import ipaddress
import os
import platform
import socket
import sys

from fdd_jax.errors import UserError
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
    # Importing and tracing make a million objects that last. Searching them for garbage again and again would
    # take much of a small job's time.
    gc.set_threshold(200_000)
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", _compiled_folder())
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # For `package.module:name`. Last, so that the user's files shadow no installed package.
    sys.path.append(os.getcwd())


def require_determinism() -> None:
    """Call before JAX first uses a device."""
    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops=true".strip()


def join_processes(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """With no coordinator, JAX finds the others by itself under Slurm, Open MPI or on a TPU pod."""
    import jax

    # Only process 0 writes to the cache. With a folder per host it would skip a compilation that the others
    # start, and on GPUs they would wait for its share of the autotuning for ever.
    if jax.config.jax_compilation_cache_dir == _compiled_folder():
        jax.config.update("jax_enable_compilation_cache", False)
    # JAX would swallow SIGTERM. The training loop handles it instead.
    jax.config.update("jax_enable_preemption_service", False)
    if coordinator is not None:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            coordinator_bind_address=_bind_address(coordinator),
            cluster_detection_method="deactivate",
        )
        return
    jax.distributed.initialize()
    # Under a scheduler JAX gives each process one GPU, even if no other process is there to use the rest.
    if _is_alone_on_its_host() and "JAX_LOCAL_DEVICE_IDS" not in os.environ:
        for vendor in ("cuda", "rocm"):
            jax.config.update(f"jax_{vendor}_visible_devices", "all")


def _compiled_folder() -> str:
    return str(cache_dir() / "compiled" / platform.node())


def _is_alone_on_its_host() -> bool:
    if "OMPI_COMM_WORLD_LOCAL_SIZE" in os.environ:
        return os.environ["OMPI_COMM_WORLD_LOCAL_SIZE"] == "1"
    return os.environ.get("SLURM_NTASKS", "") == os.environ.get("SLURM_STEP_NUM_NODES")


def _bind_address(coordinator: str) -> str:
    """The address as it was given, unless that is a host's name for its own loopback, as on Debian."""
    host, _, port = coordinator.rpartition(":")
    host = host.strip("[]")
    try:
        resolved = ipaddress.ip_address(socket.getaddrinfo(host, int(port))[0][4][0])
    except (OSError, ValueError) as error:
        raise UserError(f"--coordinator {coordinator} is not a known HOST:PORT ({error}).") from error
    misleads = resolved.is_loopback and host not in ("localhost", str(resolved))
    return f"[::]:{port}" if misleads else coordinator
