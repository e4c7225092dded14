"""Commands neither lose a file nor give a stale or meaningless result."""

import re
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest

import fdd_jax
from fdd_jax.cli.main import main


def patients(seed, count=90):
    random = np.random.default_rng(seed)
    sex, dose = random.choice(["F", "M"], count), random.normal(2000, 600, count).round()
    label = np.where((sex == "F") & (dose > 1500), "+ve", "=neg")
    return pd.DataFrame(
        {"id": [f"P{seed}x{row}" for row in range(count)], "sex": sex, "dose": dose, "label": label}
    )


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A project with a network's run and gapBoost's. The target's last row has no feature."""
    folder = tmp_path_factory.mktemp("project")
    patients(0).to_csv(folder / "s.csv", index=False)
    pd.concat([patients(1), pd.DataFrame({"id": ["void"]})]).to_csv(folder / "t.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fdd_jax.cli.main.tune_process", lambda: None)
        patch.chdir(folder)
        main(["adapt", "s.csv", "t.csv", "--workdir", "run", "steps=100"])
        main(["adapt", "s.csv", "t.csv", "--workdir", "boosted", "method=gapboost"])
    return folder.rename(folder.with_name("moved"))


@pytest.fixture(autouse=True)
def project(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(saved, tmp_path / "project"))
    return tmp_path / "project"


def test_only_our_own_unchanged_output_is_replaced(fdd, project):
    fdd("predict", "run", "t.csv", "--out", "p.csv")
    fdd("predict", "run", "s.csv", "--out", "p.csv")
    corrected = (project / "p.csv").read_text().replace("+ve", "=neg", 1)
    (project / "p.csv").write_text(corrected)
    (project / "model.zip").write_text("notes")
    before = {path: path.read_bytes() for path in project.glob("*.*")}
    for name in "p.csv", "s.csv":
        assert "--overwrite" in fdd("predict", "run", "t.csv", "--out", name, status=2)
    assert "--overwrite" in fdd("export", "run", "--out", "model.zip", status=2)
    assert "zip" in fdd("export", "run", "--out", "s.csv", "--overwrite", status=2)
    assert "an input" in fdd("predict", "run", "t.csv", "--out", "t.csv", "--overwrite", status=2)
    for name in "-", "/dev/stdout", "p.json":
        assert ".parquet" in fdd("predict", "run", "t.csv", "--out", name, status=2)
    assert {path: path.read_bytes() for path in project.glob("*.*")} == before
    fdd("predict", "run", "t.csv", "--out", "p.csv", "--overwrite")
    assert (project / "p.csv").read_text() == (project / "run/predictions.csv").read_text()


@pytest.mark.parametrize(
    ("name", "read"), [("p.parquet", pd.read_parquet), ("p.XLSX", partial(pd.read_excel, engine="openpyxl"))]
)
def test_other_formats_hold_the_exact_labels(fdd, name, read):
    fdd("predict", "run", "t.csv", "--out", name, "--probabilities")
    found, guarded = read(name), pd.read_csv("run/predictions.csv")
    assert found.columns.tolist() == ["item", "label", "confidence", "p_+ve", "p_=neg", "unfamiliar"]
    assert set(guarded.label.dropna()) == {"'+ve", "'=neg"}
    assert found.label[:-1].tolist() == guarded.label[:-1].str[1:].tolist()
    np.testing.assert_allclose(found.confidence, guarded.confidence, atol=1e-6)


def test_a_row_with_no_feature_gets_no_label(project):
    assert (project / "run/predictions.csv").read_text().endswith("\nvoid,,,\n")
    assert fdd_jax.load("run").predict_proba("t.csv")[-1].tolist() == [0.5, 0.5]


def test_eval_scores_what_it_is_given_and_says_what_was_trained_on(fdd, project):
    swapped = patients(1).replace({"+ve": "=neg", "=neg": "+ve"})
    fresh = patients(2).assign(dose=lambda frame: frame.dose + 0.5)
    pd.concat([swapped[:60], fresh[:10]]).to_csv("t.csv", index=False)
    printed = fdd("eval", "boosted", "--data", "t.csv")
    assert float(re.search(r"t\.csv: ([\d.]+)%", printed)[1]) < 40
    assert re.search(r"trained on 6\d of these items \(P1x0, .* On the others", printed)
    (project / "t.csv").unlink()
    assert "does not exist" in fdd("eval", "boosted", "--data", "t.csv", status=2)
    assert "as it was in training, cross-validated" in fdd("eval", "boosted")
    assert "--data" in fdd("eval", "run", status=2)


def test_the_report_uses_what_the_run_saved(fdd, project):
    before = (project / "run/report.html").read_text()
    patients(1)[::-1].to_csv("t.csv", index=False)
    fdd("report", "run")
    assert (project / "run/report.html").read_text() == before
    assert pd.read_csv("run/predictions.csv").nsmallest(1, "confidence").item.item() + "<" in before


@pytest.mark.parametrize(
    "name",
    [
        "encoder/tabular.npz",
        "encoder/tabular.json",
        "encoder/kind.json",
        "result.json",
        "run.json",
        "sample.npz",
        "model.safetensors",
    ],
)
def test_a_cut_off_file_is_named(fdd, project, name):
    path = project / "run" / name
    path.write_bytes(path.read_bytes()[:5])
    assert path.name in fdd("eval", "run", "--data", "t.csv", status=2)


def test_a_place_that_cannot_be_written_is_named(fdd):
    assert "s.csv as a run folder: it is a file" in fdd(
        "adapt", "s.csv", "t.csv", "--workdir", "s.csv", status=2
    )
    assert re.search(
        r"Cannot write .*s\.csv/p\.csv", fdd("predict", "run", "t.csv", "--out", "s.csv/p.csv", status=2)
    )


def test_a_broken_column_stops_adapt_and_predict(fdd, project):
    patients(1).replace({"F": "Female", "M": "Male"}).to_csv("t.csv", index=False)
    for command in (
        ("adapt", "s.csv", "t.csv", "--workdir", "new"),
        ("predict", "run", "t.csv", "--out", "p.csv"),
    ):
        assert re.search(r"column 'sex' holds .*'Female'.*accept_columns=\[sex\]", fdd(*command, status=2))
    assert not (project / "p.csv").exists() and not (project / "new/run.json").exists()
    fdd("predict", "run", "t.csv", "--out", "p.csv", "accept_columns=[sex]")


def test_a_setting_decides_the_marks_of_later_data(fdd, project):
    thousands = patients(1).assign(dose=lambda frame: frame.dose.map("{:,.0f}".format).str.replace(",", "."))
    thousands.to_csv("de.csv", sep=";", index=False)
    assert "decimal_mark" in fdd("predict", "run", "de.csv", "--out", "p.csv", status=2)
    fdd("predict", "run", "de.csv", "--out", "p.csv", "decimal_mark=comma")
    assert (project / "run/predictions.csv").read_text().startswith((project / "p.csv").read_text())
    assert "after training" in fdd("eval", "run", "--data", "t.csv", "keep_case=true", status=2)


def test_a_dry_run_says_what_was_read_and_writes_nothing(fdd, project):
    frame = pd.DataFrame(
        {
            "id": range(40),
            "weight": [f"{60 + row},5 kg" for row in range(40)],
            "born": [f"{1 + row % 28}/02/1978" for row in range(40)],
            "size": ["36", "38", "40", "XL"] * 10,
            "note": [f"came back after {row} days" for row in range(40)],
            "site": 1,
            "class": ["yes"] * 15 + ["Yes"] + ["no"] * 24,
        }
    )
    frame.to_csv("a.csv", index=False)
    settings = "column_kinds.size=category", "ignore_columns=[site]"
    printed = fdd("adapt", "a.csv", "a.csv", "--workdir", "new", "--dry-run", *settings).splitlines()
    assert printed[:-1] == [
        f"Source: 40 rows in {project}/a.csv",
        f"Target: 40 rows in {project}/a.csv",
        "Label: column 'class', with 2 classes: no (24), yes (16)",
        "Read as the class that they respell (see keep_case): 'Yes'",
        "Numbers: weight (kg, decimal comma)",
        "Dates: born (day first)",
        "Categories: size (4 values)",
        "Free text, for the encoder e5_small: note",
        "Ignored: id (names the items), site",
    ]
    assert not (project / "new").exists()


@pytest.mark.parametrize("setting", ["root=.", "class_depth=2", "pixel_range=[0,1]"])
def test_a_reading_setting_that_does_nothing_is_refused(fdd, setting):
    assert "no effect" in fdd("adapt", "s.csv", "t.csv", "--dry-run", setting, status=2)
