import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fdd_jax.paths import cache_dir

SHARED = Path(__file__).resolve().parents[2] / "shared"
USER_CACHE = cache_dir()


@pytest.fixture(scope="session")
def unavailable():
    """Skips a test for want of something optional. In CI nothing is optional, so there it fails."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared(unavailable):
    if not SHARED.is_dir():
        unavailable("needs the benchmark data and reference values in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps tests out of the user's own data and cache folders."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FDD_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.setenv("FDD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def start_fdd():
    """Starts the real command in a process of its own."""

    def start(*arguments, devices=1, **options):
        command = [sys.executable, "-c", "from fdd_jax.cli.main import main; main()", *map(str, arguments)]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=environment, text=True, **pipes, **options)

    return start


@pytest.fixture
def fdd(capsys, monkeypatch):
    """Runs the command in this process, which is quicker. Returns what it printed."""
    from fdd_jax.cli import main

    monkeypatch.setattr(main, "tune_process", lambda: None)

    def run(*arguments, status=0):
        try:
            main.main(list(map(str, arguments)))
            code = 0
        except SystemExit as stop:
            code = stop.code
        out, error = capsys.readouterr()
        assert code == status, error
        return error if status == 2 else out

    return run


@pytest.fixture(scope="session")
def blobs():
    """Three well-separated classes in five dimensions, as (x, y)."""

    def make(rows, seed, shift=0.0):
        random = np.random.default_rng(seed)
        y = random.permutation(rows) % 3
        return (6 * np.eye(5)[y] + random.normal(size=(rows, 5)) + shift).astype(np.float32), y

    return make


@pytest.fixture
def user_cache(monkeypatch):
    """For slow tests, whose frozen features take minutes to compute again."""
    monkeypatch.setenv("FDD_CACHE_DIR", str(USER_CACHE))


@pytest.fixture
def real_data(shared, monkeypatch, user_cache):
    monkeypatch.setenv("FDD_DATA_DIR", str(shared / "data"))
