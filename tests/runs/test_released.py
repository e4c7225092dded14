"""Run folders that released versions saved."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import fdd_jax


@pytest.fixture
def case(shared, tmp_path):
    def copy(name):
        folder = shutil.copytree(
            shared / "released/format1" / name, tmp_path / name, copy_function=shutil.copyfile
        )
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755)
        return folder

    return copy


def assert_predicts_as_expected(path, folder):
    ours, expected = (pd.read_csv(each, dtype={"label": str}) for each in (path, folder / "expected.csv"))
    pd.testing.assert_frame_equal(ours.drop(columns="unfamiliar", errors="ignore"), expected, atol=2e-5)


@pytest.mark.parametrize("name", ["table", "gapboost", "lenet"])
def test_a_finished_run_opens_whole_and_unchanged(case, fdd, name):
    folder = case(name)
    run, target = folder / "run", next(folder.glob("target.*"))
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    fdd("predict", run, target, "--out", folder / "out.csv")
    assert_predicts_as_expected(folder / "out.csv", folder)
    assert "Accuracy" in fdd("eval", run, "--data", next(folder.glob("source.*")))
    fdd("export", run, "--out", folder / "model.zip")
    assert len(fdd_jax.load(run).transform(target)) == len(pd.read_csv(folder / "expected.csv"))
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_an_unfinished_run_resumes_after_a_move(case, fdd):
    folder = case("unfinished")
    run, earlier = folder / "run", (folder / "run/metrics.jsonl").read_text().splitlines()[:4]
    moved = [f"{name}={folder / name}.csv" for name in ("source", "target")]
    fdd("train", "--config", run / "config.yaml", "--workdir", run, *moved)
    assert_predicts_as_expected(run / "predictions.csv", folder)
    assert (run / "metrics.jsonl").read_text().splitlines()[:4] == earlier


def test_a_run_that_names_the_removed_information_term_opens(case):
    folder = case("table")
    manifest = json.loads((folder / "run/run.json").read_text())
    manifest["config"]["information"] = 0.5
    (folder / "run/run.json").write_text(json.dumps(manifest))
    predicted = fdd_jax.load(folder / "run").predict_proba(folder / "target.csv").max(axis=1)
    assert predicted == pytest.approx(pd.read_csv(folder / "expected.csv")["confidence"], abs=2e-5)


def test_predicting_imports_no_training_code(case):
    folder = case("table")
    code = (
        "import sys; from fdd_jax.cli.main import main;"
        "main(['predict', 'run', 'target.csv', '--out', 'out.csv']); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True).split()
    training = "fdd_jax.training", "fdd_jax.learners", "fdd_jax.objectives.base", "fdd_jax.fitting", "orbax"
    assert "fdd_jax.model" in loaded and [name for name in loaded if name.startswith(training)] == []
