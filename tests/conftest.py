import json
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

from fdd_jax.errors import UserError
from fdd_jax.paths import cache_dir

# Test workers share a GPU, and the tolerances are for float32 products, not TF32.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")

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


@pytest.fixture(scope="session")
def peer(unavailable):
    """Calls a function of benchmarks/torch_references.py in a process that has transformers' `tokenizers`."""
    with pytest.MonkeyPatch.context() as patch, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        patch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
        from peer_process import call

        def compute(name, *arguments):
            try:
                return pool.submit(call, name, *arguments).result()
            except ImportError as error:
                unavailable(f"needs torch and transformers, which `make peers` installs: {error}")

        yield compute


@pytest.fixture(scope="session")
def pretrained(unavailable):
    """Calls a function that finds a pretrained model's folder, which may need a download."""

    def find(function, *arguments):
        try:
            return function(*arguments)
        except UserError as error:
            unavailable(str(error))

    return find


@pytest.fixture(scope="session")
def small_text_encoder(tmp_path_factory):
    """The folder of a BERT with random weights and one layer, which knows a few words."""
    from safetensors.numpy import save_file

    folder, random = tmp_path_factory.mktemp("small_bert"), np.random.default_rng(0)
    words = ["[UNK]", "good", "bad", "great", "awful", "film", "phone", "the", "is"]
    model = {"type": "WordLevel", "vocab": {word: at for at, word in enumerate(words)}, "unk_token": "[UNK]"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": model,
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {"model_type": "bert", "vocab_size": len(words), "max_position_embeddings": 70, "hidden_size": 8}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    (folder / "config.json").write_text(json.dumps(config))
    tensors = {
        "embeddings.word_embeddings.weight": random.normal(size=(len(words), 8)),
        "embeddings.position_embeddings.weight": 0.1 * random.normal(size=(70, 8)),
    }
    block = "encoder.layer.0."
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        tensors[f"{block}attention.{name}.weight"] = 0.1 * random.normal(size=(8, 8))
    for name in ("intermediate", "output"):
        tensors[f"{block}{name}.dense.weight"] = 0.1 * random.normal(size=(8, 8))
    for name in ("embeddings", f"{block}attention.output", f"{block}output"):
        tensors[f"{name}.LayerNorm.weight"] = np.ones(8)
    tensors |= {name.replace("weight", "bias"): np.zeros(8) for name in tensors if "_embed" not in name}
    save_file({name: x.astype(np.float32) for name, x in tensors.items()}, folder / "model.safetensors")
    return str(folder)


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
