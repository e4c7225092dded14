"""The commands and code of the README and the docs, run as they are written."""

import doctest
import importlib
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fdd_jax import FDDClassifier
from fdd_jax.cli.arguments import parse
from fdd_jax.config import Config, load_config
from fdd_jax.experiments.grid import Grid

ROOT = Path(__file__).parents[1]
GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))


def blocks(page, languages):
    return re.findall(rf"```({languages})\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readme_and_the_guide(shared, tmp_path, monkeypatch, fdd, capsys):
    monkeypatch.chdir(tmp_path)
    Path("shop_floor").mkdir()
    for index, name in enumerate(("bike", "mug")):
        Path("catalogue", name).mkdir(parents=True)
        for number in range(1, 4):
            images = shared / "data/office31/{}/images" / name / f"frame_000{number}.jpg"
            shutil.copyfile(str(images).format("amazon"), f"catalogue/{name}/{number}.jpg")
            shutil.copyfile(str(images).format("webcam"), f"shop_floor/IMG_44{number}{index}.jpg")
    random = np.random.default_rng(0)
    for name, mean in (("a", 50), ("b", 55)):
        age = random.normal(mean, 15, 120).round()
        table = pd.DataFrame(
            {"patient_id": [f"P-{row}" for row in range(120)], "age": age, "ward": ["north", "south"] * 60}
        )
        table["outcome"] = np.where(age > 55, "readmitted", "recovered")
        table.drop(columns=["outcome"] * (name == "b")).to_csv(f"hospital_{name}.csv", index=False)
    table.assign(outcome=table["outcome"][:15]).to_csv("hospital_b_checked.csv", index=False)

    for language, code in blocks("README.md", "sh|python") + blocks("docs/guide.md", "sh|python"):
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else ():
            fdd(*shlex.split(line, comments=True)[1:])
    assert capsys.readouterr().out == "bike\n"
    assert pd.read_csv("runs/shop/predictions.csv")["label"].tolist() == ["bike", "mug"] * 3
    for predictions in ("predictions.csv", "runs/taught/predictions.csv"):
        assert np.mean(pd.read_csv(predictions)["label"] == table["outcome"]) > 0.85


def test_the_readmes_longer_commands_parse_and_name_real_things(tmp_path):
    train, evaluate, reproduce = (
        shlex.split(line) for line in blocks("README.md", "console")[1][1].splitlines()
    )
    arguments = parse(["train", *train[2:]])
    assert load_config(arguments.config, arguments.settings).method == "jeffreys"
    assert parse(["eval", *evaluate[2:]]).run == arguments.workdir
    assert Grid(parse(reproduce[1:]).name, "short", tmp_path, {}).runs()


def test_the_yaml_examples(tmp_path):
    (tmp_path / "config.yaml").write_text(blocks("docs/configs.md", "yaml")[0][1])
    assert load_config(tmp_path / "config.yaml", ["method=chi2"]).eta == 0.5
    (tmp_path / "grid.yaml").write_text(blocks("docs/reproduce.md", "yaml")[0][1])
    assert len(Grid(str(tmp_path / "grid.yaml"), "short", tmp_path, {}).runs()) == 27


def test_every_setting_is_documented():
    page = (ROOT / "docs/configs.md").read_text()
    settings = Config(source="a", target="b").model_dump()
    keys = [
        key
        for name, value in settings.items()
        for key in (value if value and isinstance(value, dict) else [name])
    ]
    assert [key for key in keys if not re.search(rf"[`.]{key}\b", page)] == []


@pytest.mark.slow
def test_the_quickstart_gains_and_eval_agrees(tmp_path):
    def run(*arguments):
        return subprocess.check_output([sys.executable, *arguments], cwd=ROOT, text=True)

    printed = run("train.py", "--config", "quickstart", "--workdir", tmp_path)
    adapted, plain = re.findall(r"Target accuracy(?: without adaptation)?: ([\d.]+)%", printed)
    assert float(adapted) > max(93, float(plain) + 10)
    assert f"Accuracy on optdigits: {adapted}%" in run("eval.py", tmp_path)


@pytest.mark.parametrize("name", GENERATOR["modules"]())
def test_the_docstrings_examples(name):
    assert doctest.testmod(importlib.import_module(name)).failed == 0


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in GENERATOR["pages"]().items() if path.read_text("utf-8") != text]
    assert stale == [], "run `make docs`"


def test_the_code_on_the_methods_page_trains(blobs, monkeypatch):
    module = types.ModuleType("my_methods")
    monkeypatch.setitem(sys.modules, "my_methods", module)
    for _, code in blocks("docs/methods.md", "python"):
        exec(code, vars(module))
    x, y = blobs(60, 0)
    assert module.adaptation_loss(abs, np.negative, x[:1], x[:1]) == 0
    for name in ("hellinger", "mean_matching"):
        model = FDDClassifier(method=f"my_methods:{name}", steps=60).fit(x, y, X_target=x)
        assert model.score(x, y) > 0.9


@pytest.fixture(params=["nnx", "linen"])
def run_example(request, unavailable):
    python = os.environ.get(f"FDD_TEST_{request.param.upper()}_PYTHON", sys.executable)
    if subprocess.run([python, "-c", f"import flax.{request.param}"], capture_output=True).returncode:
        unavailable("needs a JAX under which Flax NNX imports, as `pip install .[nnx]` gives")

    def run(*steps):
        command = [python, ROOT / f"examples/{request.param}_digits.py", *steps]
        printed = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
        return [float(value) for value in re.findall(r"([\d.]+)% on the target", printed)]

    return run


def test_an_example_learns_in_a_few_steps(run_example):
    plain, adapted = run_example("60")
    assert min(plain, adapted) > 30


@pytest.mark.slow
def test_an_example_gains_from_adapting(run_example):
    plain, adapted = run_example()
    assert adapted > plain + 3


@pytest.mark.slow
@pytest.mark.parametrize("page", ["regression", "sources"])
def test_the_code_for_regression_and_several_sources_runs(page):
    names = {}
    for _, code in blocks(f"docs/{page}.md", "python"):
        exec(code, names)
    model = names["search"] if page == "sources" else names["model"]
    assert np.corrcoef(model.predict(names["X"]), names["X"][:, 0])[0, 1] > 0.7
