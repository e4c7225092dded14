"""The commands and code of the README and the docs, run as they are written."""

import doctest
import importlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fdd_jax import FDDClassifier
from fdd_jax.cli.arguments import parse
from fdd_jax.config import Config, load_config
from fdd_jax.experiments.grid import Grid

ROOT = Path(__file__).parents[1]
RELEASED = "tests/released_programs.md"
GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))


def blocks(page, languages):
    return re.findall(rf"```({languages})\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def run_blocks(fdd, tmp_path, monkeypatch):
    """Runs commands and Python in an empty folder, in order, and gives the Python's names."""
    monkeypatch.chdir(tmp_path)

    def run(listed, **names):
        for language, code in listed:
            if language == "python":
                exec(code, names)
            for line in code.splitlines() if language == "sh" else ():
                names["printed"] = names.get("printed", "") + fdd(*shlex.split(line, comments=True)[1:])
        return names

    return run


def test_the_released_programs_the_readme_and_the_guide(shared, run_blocks, blobs):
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

    shutil.copytree("catalogue", "photos")
    x, y = blobs(60, 0)
    given = {
        "X_labelled": x[:20, :4],
        "y_labelled": y[:20],
        "X_new": x[:, :4],
        "y": np.resize(y, 300),
        "rows": 60,
    }

    # Most of today's programs are the released ones, and are not run twice.
    pages = RELEASED, "README.md", "docs/guide.md"
    names = run_blocks(dict.fromkeys(block for page in pages for block in blocks(page, "sh|python")), **given)
    assert names["about"]["classes"][names["program"].call(names["batch"])[0].argmax()] == "bike"
    assert len(names["features"]) == 6 and names["shift"].p_value < 0.05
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


@pytest.mark.parametrize(("page", "least"), [("table", 60), ("texts", 75)])
def test_a_tutorial_ends_in_a_good_exported_model(page, least, run_blocks, shared, monkeypatch):
    monkeypatch.setenv("FDD_DATA_DIR", str(shared / "data"))
    printed = run_blocks(blocks(f"docs/tutorials/{page}.md", "sh|python"))["printed"]
    assert float(re.search(r"Accuracy on answers.csv: ([\d.]+)%", printed)[1]) > least
    assert zipfile.is_zipfile(next(Path().glob("*.zip")))


def test_the_tutorial_on_photographs(run_blocks, shared, monkeypatch):
    monkeypatch.setenv("FDD_DATA_DIR", str(shared / "data"))
    answers = run_blocks(blocks("docs/tutorials/photographs.md", "sh|python"))["answers"]
    predicted = pd.read_csv("kinds.csv")
    assert predicted["label"].tolist() == [answers["webcam", item] for item in predicted["item"]]
    assert len(predicted) == 21 and zipfile.is_zipfile("office.zip")


def test_the_site_builds_with_no_broken_link(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "zensical.toml", tmp_path)
    subprocess.run([sys.executable, "-m", "zensical", "build", "--strict"], cwd=tmp_path, check=True)
    listed = re.findall(r'"([\w/]+\.md)"', (ROOT / "zensical.toml").read_text())
    assert {ROOT / "docs" / page for page in listed} == set((ROOT / "docs").rglob("*.md"))
    for target in re.findall(r"\]\(([^)#:]+)[)#]", (ROOT / "README.md").read_text()):
        assert (ROOT / target).exists()


@pytest.mark.parametrize("pages", [("docs/configs.md", "docs/reproduce.md"), (RELEASED, RELEASED)])
def test_the_yaml_examples(pages, tmp_path):
    (tmp_path / "config.yaml").write_text(blocks(pages[0], "yaml")[0][1])
    assert load_config(tmp_path / "config.yaml", ["method=chi2"]).eta == 0.5
    (tmp_path / "grid.yaml").write_text(blocks(pages[1], "yaml")[-1][1])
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


def run_example(name, *steps):
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / name, *steps], text=True)
    return [float(value) for value in re.findall(r"([\d.]+)% on the target", printed)]


@pytest.mark.parametrize("name", ["nnx_digits.py", "linen_digits.py"])
def test_an_example_learns_in_a_few_steps(name):
    plain, adapted = run_example(name, "60")
    assert min(plain, adapted) > 30


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nnx_digits.py", "linen_digits.py"])
def test_an_example_gains_from_adapting(name):
    plain, adapted = run_example(name)
    assert adapted > plain + 3
