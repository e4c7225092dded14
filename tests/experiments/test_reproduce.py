import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from fdd_jax.experiments.grid import EXPERIMENTS, Grid
from fdd_jax.experiments.tables import write_table
from fdd_jax.files import write_json
from fdd_jax.runs.migration import FORMAT

OWN_GRID = """
title: Mine & yours
benchmarks:
  blobs:
    title: Blobs
    configs: {short: recipe.yaml}
    tasks:
      there: {source: FOLDER/a.npz, target: FOLDER/b.npz}
      lost: {source: FOLDER/a.npz, target: FOLDER/missing.npz}
columns: [{benchmark: blobs}]
seeds: [0, 1]
rows:
  KL: {runs: [{method: kl}], published: [90±1, null, 80]}
  Wild: {runs: [{method: kl, optimizer.learning_rate: 1e30}]}
  Fatal: {runs: [{method: 'fatal:method'}]}
"""


def planned(name, budget="short", search=False, workdir=EXPERIMENTS):
    return Grid(name, budget, workdir, {}, search).runs()


def read_cells(path):
    return {
        (row["method"], row["column"], row["kind"]): row
        for row in csv.DictReader(path.read_text().splitlines())
    }


@pytest.mark.parametrize(
    "name, count",
    {
        "table1": 252,
        "table2": 324,
        "table3": 66,
        "table4": 120,
        "table6": 324,
        "table7": 24,
        "table8": 18,
        "table9": 12,
        "table10": 108,
        "figure1": 4,
        "figure3": 8,
        "figure4": 12,
    }.items(),
)
def test_each_experiment_plans_its_runs(name, count):
    assert len(planned(name, "full")) == count


def test_tables_share_runs_and_the_search_widens_them():
    table1, table7 = (
        {run.folder: run.config for run in planned(name, "full")} for name in ("table1", "table7")
    )
    assert {(table1[folder].method, table1[folder].eta) for folder in table1.keys() & table7.keys()} == {
        ("kl", 5.75)
    }
    assert {
        run.config.eta for run in planned("table9", "full", search=True) if "office31" in run.config.source
    } == {1, 1.75, 2}


def test_a_dry_run_needs_no_data_or_jax_and_shards_split_it(tmp_path, fdd):
    code = "import sys; sys.modules['jax'] = None; from fdd_jax.cli.main import main; main()"
    arguments = ["reproduce", "table9", "--budget", "full", "--dry-run", "--workdir", tmp_path / "out"]
    whole = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).splitlines()
    shards = [fdd(*arguments, "--shard", f"{index}/5").splitlines()[:-2] for index in range(5)]
    assert sorted(line for shard in shards for line in shard) == sorted(whole[:-2])
    assert "12 of 12 runs" in whole[-2] and not (tmp_path / "out").exists()


def test_best_takes_each_tasks_best_method_and_is_oracle_only(tmp_path):
    grid = Grid("table6", "short", tmp_path, {})
    for run in grid.runs():
        if run.task.benchmark == "office31":
            wins = run.config.method == ("kl" if run.task.name.startswith("A") else "chi2")
            accuracy = (0.8 if wins else 0.5) + run.config.seed / 100
            write_json(
                run.folder / "run.json", {"format": FORMAT, "config": run.config.model_dump(), "data": {}}
            )
            write_json(
                run.folder / "result.json",
                {"target_accuracy": accuracy - 0.1, "oracle_target_accuracy": accuracy},
            )
    markdown, cells = write_table(grid), read_cells(tmp_path / "table6-short.csv")
    assert "| f-DD (Best) | oracle | 81.0±1.0 | not run |\n|  | quoted | 90.3 | 70.2 |" in markdown
    assert "Short budget" in markdown and ("f-DD (Best)", "Office-31", "label-free") not in cells
    assert cells["Jeffreys-DD", "Office-31", "label-free"]["mean"] == "41.000"
    assert r"f-DD (Best) & oracle & 81.0$\pm$1.0 & not run \\" in (tmp_path / "table6-short.tex").read_text()


def test_a_sweep_survives_failures_and_skips_what_is_done(tmp_path, blobs, start_fdd):
    for seed, name in enumerate("ab"):
        np.savez(tmp_path / name, **dict(zip("xy", blobs(60, seed), strict=True)))
    (tmp_path / "mine.yaml").write_text(OWN_GRID.replace("FOLDER", str(tmp_path)))
    (tmp_path / "recipe.yaml").write_text("steps: 40\nnetwork: {width: 16}")
    (tmp_path / "fatal.py").write_text("import os\nos._exit(9)")

    def sweep(*options):
        process = start_fdd(
            "reproduce", "mine.yaml", "--workdir", "out", "--workers", 1, *options, cwd=tmp_path
        )
        return process.communicate()[0], process.returncode

    out, status = sweep()
    assert status == 1 and "missing.npz does not exist" in out and "process was killed" in out
    cells, results = read_cells(tmp_path / "out/mine-short.csv"), sorted(tmp_path.rglob("result.json"))
    accuracies = [100 * json.loads(path.read_text())["target_accuracy"] for path in results]
    assert float(cells["KL", "there", "label-free"]["mean"]) == pytest.approx(np.mean(accuracies), abs=1e-3)
    assert [
        cells[row, column, "oracle"]["problem"] for row, column in (("Wild", "there"), ("KL", "Mean"))
    ] == ["diverged", "not run"]
    assert len(results) == 2 and not list(tmp_path.rglob("checkpoints"))
    stamps = [path.stat().st_mtime_ns for path in results]
    assert sweep("--only", "task=there", "--only", "method=kl")[1] == 0
    assert stamps == [path.stat().st_mtime_ns for path in results]


@pytest.mark.slow
def test_office_homes_experiments_run_on_a_generated_tree(tmp_path, monkeypatch, fdd):
    random = np.random.default_rng(0)
    for domain in ("Art", "Clipart", "Product", "Real World"):
        for channel, name in enumerate(("Drill", "Bed", "Fan")):
            folder = tmp_path / "data/office_home/OfficeHomeDataset_10072016" / domain / name
            folder.mkdir(parents=True)
            for index in range(3):
                pixels = random.integers(0, 50, (40, 40, 3)) + 200 * np.eye(3)[channel]
                Image.fromarray(np.uint8(pixels)).save(folder / f"{index:05}.jpg")
    monkeypatch.setenv("FDD_DATA_DIR", str(tmp_path / "data"))
    small = ["steps=10", "evaluations=1", "batch_size=8", "network.width=8", "backbone=resnet18"]
    only = ["--only", "benchmark=office_home", "--only", "seed=0"]
    for name in ("table2", "table4", "table6", "table8", "table9"):
        fdd("reproduce", name, "--workdir", tmp_path, *only, *small)
        home = [
            row
            for (_, column, kind), row in read_cells(tmp_path / f"{name}-short.csv").items()
            if kind != "quoted" and column not in ("Office-31", "Digits", "A→D")
        ]
        assert home and all(row["seeds"] == "1" for row in home)
    fdd("reproduce", "figure3", "--workdir", tmp_path, *only, *small)
    assert (tmp_path / "figure3-short.pdf").read_bytes().startswith(b"%PDF")
