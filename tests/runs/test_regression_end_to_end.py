"""Regression from several weighted sources, through every command."""

import json
import zipfile

import jax
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import mean_absolute_error, r2_score

import fdd_jax
from fdd_jax.cli.main import main

ADAPT = ["adapt", "year=1.csv", "b.csv", "t.csv", "--workdir", "run", "steps=100", "weight_column=w"]


def turbine(seed, count, shift=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 5)).round(3) + np.array([0, shift, 0, 0, 0])
    label = 1e6 + 20 * x[:, 0] + random.normal(0, 2, count).round(2)
    return pd.DataFrame(x, columns=list("abcde")).assign(label=label, w=random.integers(1, 4, count))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regression")
    turbine(0, 200).to_csv(folder / "year=1.csv", index=False)
    turbine(1, 100, -2).to_csv(folder / "b.csv", index=False)
    pd.concat([turbine(2, 150, 1), pd.DataFrame({"label": [0.5], "w": 1})]).to_csv(
        folder / "t.csv", index=False
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fdd_jax.cli.main.tune_process", lambda: None)
        # Training then follows a sample of the target, and the final scores must still be of all of it.
        patch.setattr("fdd_jax.evaluation.MOST_FOLLOWED", 50)
        patch.chdir(folder)
        main(ADAPT)
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_the_scores_are_those_of_the_predictions(fdd, folder):
    result = json.loads((folder / "run/result.json").read_text())
    target, predicted = pd.read_csv("t.csv")[:-1], pd.read_csv("run/predictions.csv")
    assert list(predicted) == ["item", "value", "low", "high"] and predicted.iloc[-1, 1:].isna().all()
    label, value, weight = target.label, predicted.value[:-1], target.w
    assert result["target_mae"] == pytest.approx(
        mean_absolute_error(label, value, sample_weight=weight), 1e-3
    )
    assert result["target_r2"] == pytest.approx(r2_score(label, value, sample_weight=weight), 1e-3)
    inside = label.between(predicted.low[:-1], predicted.high[:-1])
    assert result["target_coverage"] == pytest.approx(np.average(inside, weights=weight))
    # The noise alone gives an error of 1.6.
    assert result["target_mae"] < 2.6 and result["target_coverage"] > 0.85
    assert f"{result['target_mae']:.4g}" in fdd("eval", "run") and "Target R²" in fdd(*ADAPT)


def test_the_output_and_the_report_say_what_was_done(fdd, folder):
    assert "has fractions, so this is a regression" in fdd(*ADAPT, "--dry-run")
    near, far = json.loads((folder / "run/result.json").read_text())["sources"]
    assert (near["name"], near["items"], far["name"]) == ("year=1.csv", 200, "b.csv")
    assert near["distance"] < far["distance"] and near["weight"] == pytest.approx(2 / 3, abs=0.05)
    page = (folder / "run/report.html").read_text(encoding="utf-8")
    assert f"{far['distance']:.3f}" in page and "mean absolute error on the target" in page
    assert "nan" not in page.replace("domin", "") and "accuracy" not in page.lower().split("<details>")[0]


def test_predict_load_and_export_agree(fdd, folder):
    fdd("predict", "run", "t.csv", "--out", "p.parquet")
    expected = pd.read_parquet("p.parquet").to_numpy()[:-1, 1:]
    np.testing.assert_allclose(pd.read_csv("run/predictions.csv").to_numpy()[:-1, 1:], expected, 0, 1e-3)
    model, rows = fdd_jax.load("run"), pd.read_csv("t.csv")[:-1]
    np.testing.assert_allclose(
        np.column_stack([model.predict(rows), model.predict_range(rows)]), expected, 0, 1e-3
    )
    fdd("export", "run", "--out", "model.zip")
    program = jax.export.deserialize(bytearray(zipfile.ZipFile("model.zip").read("model.jaxexport")))
    np.testing.assert_allclose(program.call(np.float32(rows[list("abcde")])), expected, 0, 0.2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "run", "t.csv", "--out", "q.csv", "--probabilities"], "has no probabilities"),
        (["predict", "run", "t.csv", "--out", "b.csv", "--overwrite"], "would overwrite an input"),
        ([*ADAPT, "--dry-run", "method=mdd"], "needs classes"),
        ([*ADAPT, "--dry-run", "self_training=1"], "self_training would have no effect"),
        ([*ADAPT[:5], "other", "--try-eta", "0.1,1"], "this is a regression"),
        (["adapt", "b.csv", "year=1.csv", *ADAPT[3:]], "the data in source has changed"),
    ],
)
def test_what_has_no_meaning_is_refused(fdd, arguments, message):
    assert message in fdd(*arguments, status=2)


def test_shift_weighs_the_columns_by_a_regression(fdd):
    columns = json.loads(fdd("shift", "year=1.csv", "b.csv", "t.csv", "--json"))["columns"]
    reliance = {column["name"]: column["reliance"] for column in columns}
    assert columns[0]["name"] == "b" and reliance["a"] > 0.5 > reliance["b"]


@pytest.mark.slow
def test_a_list_of_images_with_the_length_of_a_bar(fdd, tmp_path):
    random = np.random.default_rng(0)
    for name, background in ("s", 0), ("t", 20):
        lines = []
        for at, length in enumerate(random.integers(4, 24, 100)):
            pixels = np.full((28, 28), background, np.uint8)
            pixels[12:16, 2 : 2 + length] = 255
            Image.fromarray(pixels).save(tmp_path / f"{name}{at}.png")
            lines.append(f"{name}{at}.png {length / 10}\n")
        (tmp_path / f"{name}.txt").write_text("".join(lines))
    fdd(
        "adapt",
        tmp_path / "s.txt",
        tmp_path / "t.txt",
        "--workdir",
        tmp_path / "run",
        "steps=150",
        "batch_size=16",
    )
    assert json.loads((tmp_path / "run/result.json").read_text())["target_r2"] > 0.8
    assert "data:image/jpeg" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
