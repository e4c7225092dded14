"""Running many runs, with one worker process for each core or GPU."""

import multiprocessing
import os
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from tqdm import tqdm

from fdd_jax.config import Config
from fdd_jax.errors import Diverged, UserError
from fdd_jax.experiments.grid import Run
from fdd_jax.experiments.outcomes import failure_file
from fdd_jax.files import write_json


class Slot(NamedTuple):
    """What one worker may use. Empty means everything."""

    cores: tuple[int, ...] = ()
    gpu: str | None = None


def core_hours(config: Config) -> float:
    """Rough, from one core's rate on each kind of network. It leaves out extracting frozen features."""
    seconds_per_row = 3e-5 if config.fixed_features else 1.2e-4 if config.backbone == "lenet" else 0.5
    return (5 + config.steps * config.batch_size * (1 + config.adapts) * seconds_per_row) / 3600


def run_sweep(runs: Sequence[Run], workers: int | None, prepare: Callable[[bool], None]) -> None:
    """Each failure is written into its run's folder.

    `prepare` is called in each worker before JAX loads, with whether a run must be deterministic.
    """
    if not runs:
        return
    prepare_worker = partial(prepare, any(run.config.deterministic for run in runs))
    waiting: SimpleQueue[Run] = SimpleQueue()
    for run in runs:
        waiting.put(run)
    slots = _slots(workers, len(runs))
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    bar = tqdm(
        desc=f"{len(runs)} runs",
        total=sum(core_hours(r.config) for r in runs),
        bar_format=layout,
        smoothing=0,
    )

    def serve(slot: Slot) -> None:
        # A worker lives on from run to run, and is replaced only if it dies.
        while not waiting.empty():
            with _worker(prepare_worker, slot) as worker:
                try:
                    while run := waiting.get_nowait():
                        worker.submit(_train, run).result()
                        bar.update(min(core_hours(run.config), bar.total - bar.n))
                except BrokenProcessPool:
                    _record_failure(run, "Its process was killed, perhaps for want of memory.")
                except Empty:
                    return

    with bar, ThreadPoolExecutor(len(slots)) as threads:
        try:
            list(threads.map(serve, slots))
        finally:
            while not waiting.empty():
                waiting.get()


def _slots(workers: int | None, runs: int) -> list[Slot]:
    with _worker(None, Slot()) as probe:
        backend, devices = probe.submit(_describe_devices).result()
    if backend == "gpu":
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(devices)))).split(",")
        return [Slot(gpu=gpus[index % len(gpus)]) for index in range(min(workers or len(gpus), runs))]
    if backend != "cpu":
        return [Slot()]
    if not hasattr(os, "sched_getaffinity"):
        return [Slot()] * min(workers or os.cpu_count() or 1, runs)
    # The same cores each, however few the runs, so that a run's bits do not depend on the sweep around it.
    cores = sorted(os.sched_getaffinity(0))
    count = workers or len(cores)
    return [Slot(tuple(cores[index % len(cores) :: count])) for index in range(min(count, runs))]


def _worker(prepare: Callable[[], None] | None, slot: Slot) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker, (prepare, slot))


def _start_worker(prepare: Callable[[], None] | None, slot: Slot) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if slot.cores:
        os.sched_setaffinity(0, slot.cores)
    if slot.gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = slot.gpu
    if prepare:
        prepare()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An orphan would keep its run's folder locked against the sweep that resumes it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _describe_devices() -> tuple[str, int]:
    import jax

    return jax.default_backend(), jax.local_device_count()


def _train(run: Run) -> None:
    from fdd_jax.runs.folder import Busy
    from fdd_jax.runs.train import train

    try:
        train(run.config, run.folder, light=True)
        failure_file(run.folder).unlink(missing_ok=True)
    except Busy:
        pass  # Another sweep over the same folder has it.
    except UserError as error:
        _record_failure(run, str(error), diverged=isinstance(error, Diverged))
    except Exception:
        _record_failure(run, traceback.format_exc())


def _record_failure(run: Run, message: str, diverged: bool = False) -> None:
    write_json(failure_file(run.folder), {"diverged": diverged, "message": message})
