"""How the command sets up its process. JAX's own `initialize` is replaced by a record of its arguments."""

import os
import socket
import subprocess
import sys

import jax
import pytest

from fdd_jax.cli import process
from fdd_jax.errors import UserError


@pytest.fixture
def joined(monkeypatch):
    """Joins, and gives the settings that JAX got."""

    def join(coordinator=None, **environment):
        given = {}
        with monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            patch.setattr(jax.distributed, "initialize", lambda *_, **options: given.update(options))
            patch.setattr(jax.config, "update", given.__setitem__)
            process.join_processes(coordinator, 2, 0)
        return given

    return join


@pytest.mark.parametrize(
    ("environment", "takes_all"),
    [
        ({"SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2"}, True),
        ({"SLURM_NTASKS": "16", "SLURM_STEP_NUM_NODES": "2"}, False),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "1"}, True),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "8", "SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2"}, False),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "1", "JAX_LOCAL_DEVICE_IDS": "0,1"}, False),
    ],
)
def test_a_process_alone_on_its_host_takes_every_gpu(environment, takes_all, joined):
    assert (joined(**environment).get("jax_cuda_visible_devices") == "all") == takes_all


@pytest.mark.parametrize(
    ("host", "resolved", "bound"),
    [
        ("node1", "127.0.1.1", "[::]:99"),
        ("node1", "192.0.2.7", "node1:99"),
        ("localhost", "127.0.0.1", "localhost:99"),
        ("127.0.0.1", "127.0.0.1", "127.0.0.1:99"),
    ],
)
def test_the_coordinator_listens_where_the_others_call(host, resolved, bound, joined, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, port: [(None, None, None, "", (resolved, port))])
    assert joined(f"{host}:99")["coordinator_bind_address"] == bound
    with pytest.raises(UserError, match="HOST:PORT"):
        joined(host)


@pytest.mark.parametrize("own", [False, True])
def test_hosts_share_a_compile_cache_or_have_none(own, joined):
    before = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", "/shared" if own else process._compiled_folder())
    try:
        assert joined().get("jax_enable_compilation_cache", True) == own
    finally:
        jax.config.update("jax_compilation_cache_dir", before)


def test_adapt_asks_for_determinism_before_jax_loads():
    program = """
import sys
from fdd_jax.cli import main, process
process.require_determinism = lambda: sys.exit(f"asked with JAX {'jax' in sys.modules}")
main.main(["adapt", "a.csv", "b.csv", "--workdir", "run", "deterministic=true"])
"""
    assert (
        "asked with JAX False"
        in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    )


def test_redirected_output_survives_a_narrow_code_page():
    program = """
from fdd_jax.cli import commands, main
commands.run_report = lambda _: print("χ² 猫")
main.main(["report", "run"])
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert printed.decode("cp1252").strip() == "\\u03c7² \\u732b"
