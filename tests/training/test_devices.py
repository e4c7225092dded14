"""The same run on one device, on four, and over two processes; and killed along the way."""

import json
import signal
import socket
import time

import numpy as np
import pytest
from safetensors.numpy import load_file

CONFIG = """
source: {folder}/source.npz
target: {folder}/target.npz
backbone: lenet
image_size: 16
channels: 1
augment: warp
method: jeffreys
network: {{width: 16, dropout: 0.0, channel_dropout: 0.0}}
optimizer: {{learning_rate: 0.003}}
reversal_steps: 1
batch_size: 8
steps: 6
log_every: 1
evaluations: 2
checkpoint_every: 3
"""


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("devices"), np.random.default_rng(0)
    for name, rows in (("source", 33), ("target", 21)):
        np.savez(
            folder / name, x=random.integers(0, 256, (rows, 16, 16), dtype=np.uint8), y=np.arange(rows) % 3
        )
    (folder / "config.yaml").write_text(CONFIG.format(folder=folder))
    return folder / "config.yaml"


def finish(*processes):
    for process in processes:
        error = process.communicate(timeout=600)[1]
        assert process.returncode == 0, error


@pytest.fixture(scope="module")
def one_device(config, start_fdd):
    finish(start_fdd("train", "--config", config, "--workdir", config.parent / "one"))
    return config.parent / "one"


def records(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def assert_same_run(run, expected, atol):
    for ours, theirs in zip(records(run), records(expected), strict=True):
        assert ours.pop("grad_norm") == pytest.approx(theirs.pop("grad_norm"), rel=atol, abs=0)
        assert ours | {"seconds": 0} == pytest.approx(theirs | {"seconds": 0}, abs=atol, rel=0)
    ours, theirs = load_file(run / "model.safetensors"), load_file(expected / "model.safetensors")
    for name in ours | theirs:
        np.testing.assert_allclose(ours[name], theirs[name], atol=atol, rtol=0, err_msg=name)


def test_four_devices_match_one(config, one_device, start_fdd, tmp_path):
    finish(start_fdd("train", "--config", config, "--workdir", tmp_path, devices=4))
    assert len(json.loads((tmp_path / "result.json").read_text())["devices"]) == 4
    assert_same_run(tmp_path, one_device, atol=1e-5)
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 1 + 21


@pytest.fixture
def start_both(config, start_fdd):
    def start(run, *settings):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            joining = "--coordinator", f"127.0.0.1:{probe.getsockname()[1]}", "--processes", 2
        command = "train", "--config", config, "--workdir", run, *joining
        return [start_fdd(*command, "--process-id", index, *settings) for index in (0, 1)]

    return start


def wait_for_checkpoint(process, run, step):
    while process.poll() is None and not (run / f"checkpoints/{step}").exists():
        time.sleep(0.005)


def test_two_processes_match_one_through_a_checkpoint(one_device, start_both, tmp_path):
    finish(*start_both(tmp_path))
    assert len(json.loads((tmp_path / "result.json").read_text())["devices"]) == 2
    assert_same_run(tmp_path, one_device, atol=1e-5)

    # Back to how a kill after the first checkpoint would leave it. The rest is then read from the host.
    earlier = records(tmp_path)[:3]
    (tmp_path / "checkpoints/6").rename(tmp_path / "discarded")
    for name in ("result.json", "model.safetensors"):
        (tmp_path / name).unlink()
    finish(*start_both(tmp_path, "device_data_mb=0"))
    assert records(tmp_path)[:3] == earlier
    assert_same_run(tmp_path, one_device, atol=1e-5)


def test_two_processes_stop_on_sigterm_and_resume(start_both, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path / "shared_cache"))
    settings, run = (
        ("steps=400", "log_every=10", "checkpoint_every=100", "network.dropout=0.5"),
        tmp_path / "run",
    )
    processes = start_both(run, *settings)
    wait_for_checkpoint(processes[0], run, 100)
    # Schedulers do not reach all hosts at once, so one signal must stop both.
    processes[1].terminate()
    assert [process.wait(timeout=15) for process in processes] == [143, 143]
    saved = max(int(path.name) for path in (run / "checkpoints").iterdir())
    assert 100 <= saved == records(run)[-1]["step"] < 400
    finish(*start_both(run, *settings))
    finish(*start_both(tmp_path / "alone", *settings))
    assert_same_run(run, tmp_path / "alone", atol=0)


@pytest.fixture
def interruptible():
    """A background job ignores Ctrl-C, and its children would inherit that."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_a_killed_run_resumes_to_the_same_weights(config, start_fdd, tmp_path, interruptible):
    settings = [
        "steps=1500",
        "log_every=10",
        "checkpoint_every=100",
        "network.dropout=0.5",
        "class_shares=estimated",
    ]
    command = ["train", "--config", config, *settings, "--workdir"]
    finish(start_fdd(*command, tmp_path / "alone"))
    run = tmp_path / "killed"
    stops = (signal.SIGKILL, 200, -signal.SIGKILL), (signal.SIGTERM, 400, 143), (signal.SIGINT, 700, 130)
    for stop, step, status in stops:
        process = start_fdd(*command, run)
        wait_for_checkpoint(process, run, step)
        process.send_signal(stop)
        error = process.communicate()[1]
        assert (
            process.returncode == status and "Traceback" not in error and not (run / "result.json").exists()
        )
    earlier = (run / "metrics.jsonl").read_text().splitlines()[:70]
    finish(start_fdd(*command, run))
    assert (run / "metrics.jsonl").read_text().splitlines()[:70] == earlier
    assert_same_run(run, tmp_path / "alone", atol=0)
