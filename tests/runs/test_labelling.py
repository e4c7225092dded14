"""From an estimate, through `fdd sample` and a filled sheet, to a better model."""

import json

import numpy as np
import pandas as pd
import pytest

import fdd_jax
from fdd_jax import FDDClassifier, FDDRegressor, UserError

LINEAR = {"members": ["linear"]}


def table(blobs, rows, seed):
    x, y = blobs(rows, seed)
    frame = pd.DataFrame(x.round(3), columns=["a", "b", "c", "d", "<b>e"])
    return frame.assign(id=[f"{seed}-{row:03}" for row in range(rows)], label=np.array(["x", "y", "z"])[y])


@pytest.fixture
def target(blobs):
    """Two classes have moved to where the source has neither."""
    frame = table(blobs, 150, 1)
    return frame.rename(columns={"a": "d", "d": "a", "b": "<b>e", "<b>e": "b"})


@pytest.fixture
def adapt(fdd, blobs, target, tmp_path):
    table(blobs, 150, 0).to_csv(tmp_path / "source.csv", index=False)
    target.drop(columns="label").to_csv(tmp_path / "target.csv", index=False)

    def run(name, *more, target="target.csv", status=0):
        files = tmp_path / "source.csv", tmp_path / target
        printed = fdd("adapt", *files, "--workdir", tmp_path / name, "members=[linear]", *more, status=status)
        return printed if status else json.loads((tmp_path / name / "result.json").read_text())

    return run


def accuracy(run, target):
    return np.mean(pd.read_csv(run / "predictions.csv")["label"] == target["label"])


def test_a_half_filled_sheet_teaches_and_the_next_one_keeps_its_answers(adapt, fdd, target, tmp_path):
    first, sheet = adapt("first"), tmp_path / "sheet.csv"
    fdd("sample", tmp_path / "first", "--count", 60, "--out", sheet)
    items = pd.read_csv(sheet)
    by_id = target.set_index("id").loc[items["item"]]
    assert items["item"].nunique() == 60 and items["label"].isna().all()
    assert items["<b>e"].tolist() == pytest.approx(by_id["<b>e"].tolist())
    items["label"] = np.where(items.index < 30, by_id["label"], None)
    items.sort_values("a").to_csv(sheet, sep=";", decimal=",", index=False)
    assert "--overwrite" in fdd("sample", tmp_path / "first", "--out", sheet, status=2)
    assert "target_labels has changed" in adapt("first", "--target-labels", sheet, status=2)

    second = adapt("second", "--target-labels", sheet)
    before, after = (accuracy(tmp_path / name, target) for name in ("first", "second"))
    assert before < 0.8 and after > 0.95 and second["target_labels_used"] == 30
    wide, narrow = (result["estimated_target_accuracy"] for result in (first, second))
    assert narrow["low"] > 0.8 and narrow["high"] - narrow["low"] < wide["high"] - wide["low"]
    assert {"taught linear model", "gapBoost model"} <= {member["name"] for member in second["members"]}
    assert "target_labels has changed" in adapt("second", status=2)

    fdd("sample", tmp_path / "second", "--count", 5, "--out", tmp_path / "next.csv")
    again = pd.read_csv(tmp_path / "next.csv").set_index("item")["label"]
    assert again.index.is_unique and again[:5].isna().all()
    assert again[5:].to_dict() == items[:30].set_index("item")["label"].to_dict()

    target.set_index("id").loc[items["item"][:30]].to_csv(tmp_path / "copy.csv", index=False)
    adapt("copy", "--target-labels", tmp_path / "copy.csv")
    assert (tmp_path / "copy/predictions.csv").read_text() == (
        tmp_path / "second/predictions.csv"
    ).read_text()


def test_labels_in_the_target_change_neither_the_estimate_nor_the_sheet(adapt, fdd, target, tmp_path):
    target.assign(label=target["label"].to_numpy()[::-1]).to_csv(tmp_path / "wrong.csv", index=False)
    plain, wrong = adapt("plain"), adapt("wrong", target="wrong.csv")
    assert plain["estimated_target_accuracy"] == wrong["estimated_target_accuracy"]
    for name in ("plain", "wrong"):
        fdd("sample", tmp_path / name, "--out", tmp_path / name / "sheet.csv")
    for file in ("model.safetensors", "predictions.csv", "sheet.csv"):
        assert (tmp_path / "plain" / file).read_bytes() == (tmp_path / "wrong" / file).read_bytes()


def test_the_report_opens_with_the_estimate_and_what_moved(adapt, tmp_path):
    result, page = adapt("run"), (tmp_path / "run/report.html").read_text("utf-8")
    verdict = page.partition('<dl class="verdict">')[2].partition("</dl>")[0]
    assert f"Expect about {result['estimated_target_accuracy']['value']:.0%}" in verdict
    assert {column["name"] for column in result["moved_columns"]} == {"a", "b", "d", "<b>e"}
    assert "4 columns moved" in verdict and "what the labels mean" in verdict and "<b>e" not in page


def test_mistakes_are_refused_before_the_folder_is_claimed(adapt, blobs, tmp_path):
    table(blobs, 5, 7).drop(columns="id").to_csv(tmp_path / "others.csv", index=False)
    given = "--target-labels", tmp_path / "others.csv"
    assert "labelled items that are not in" in adapt("run", *given, status=2)
    assert "target_labels would have no effect" in adapt("run", *given, "method=source_only", status=2)
    assert "does not exist" in adapt("run", "--target-labels", tmp_path / "absent.csv", status=2)
    assert not (tmp_path / "run/run.json").exists()


def test_items_of_a_new_class_are_unfamiliar(adapt, fdd, blobs, target, tmp_path):
    adapt("run")
    mixed = pd.concat([table(blobs, 60, 2), target[target["label"] == "x"]])
    mixed.to_csv(tmp_path / "mixed.csv", index=False)
    fdd("predict", tmp_path / "run", tmp_path / "mixed.csv", "--out", tmp_path / "out.csv")
    scores = pd.read_csv(tmp_path / "out.csv")["unfamiliar"]
    assert np.mean(scores[:60] > 0.5) < 0.1 and np.mean(scores[60:] > 0.5) > 0.8
    np.testing.assert_allclose(fdd_jax.load(tmp_path / "run").unfamiliar(mixed), scores, atol=1e-6)


def test_y_target_takes_each_way_to_leave_a_label_out(blobs):
    (x, y), (target, truth) = blobs(150, 0), blobs(150, 1)
    target, model = target[:, [3, 4, 2, 0, 1]], FDDClassifier(settings=LINEAR)
    gaps = [np.where(np.arange(150) < 30, truth, gap) for gap in (-1, np.nan, None)]
    first, *others = (model.fit(x, y, target, given).predict_proba(target) for given in gaps)
    assert all(np.array_equal(first, other) for other in others) and model.score(target, truth) > 0.95
    assert model.estimated_target_accuracy_["low"] > 0.8
    assert model.fit(x, y).estimated_target_accuracy_ is None
    for arguments, message in [
        ((None, truth), "needs X_target"),
        ((target, truth[:9]), "150 items"),
        ((target, truth + 1), "'3' is not one"),
    ]:
        with pytest.raises(UserError, match=message):
            model.fit(x, y, *arguments)


def test_values_teach_a_regression(blobs):
    x, target = blobs(150, 0)[0], blobs(150, 1)[0] + [0, 0, 0, 0, 9]
    truth, model = target[:, 0] + 5, FDDRegressor(settings=LINEAR)
    given = np.where(np.arange(150) < 30, truth, np.nan)
    before, after = (
        np.abs(model.fit(x, x[:, 0], target, y).predict(target) - truth).mean() for y in (None, given)
    )
    assert before > 4 and after < 1.5
