"""`fdd adapt` on tables, and everything that then reads the run folder."""

import errno
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import fdd_jax
from fdd_jax.runs.checkpoints import Checkpoints

CLASSES = np.array(["007", "=1+1", "<script>alert(1)</script>"])
QUICK = ("steps=100", "checkpoint_every=40")


def table(blobs, rows, seed, shift=0.0):
    x, y = blobs(rows, seed, shift)
    numbers = pd.DataFrame(np.round(x.astype(float) * [1, 1e6, 1e-3, 1, 1], 6), columns=list("abcde"))
    extras = {"constant": 1, "ward": np.array(["north", "south", f"wing {seed}"])[np.arange(rows) % 3]}
    return numbers.assign(id=[f"P{seed}-{row}" for row in range(rows)], **extras, outcome=CLASSES[y])


def read_predictions(path):
    return pd.read_csv(path, dtype={"label": str}, keep_default_na=False)


def weights(run):
    return (run / "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def files(tmp_path_factory, blobs):
    folder = tmp_path_factory.mktemp("tables")
    table(blobs, 120, 0).to_csv(folder / "source.csv", index=False)
    table(blobs, 33, 1, shift=0.5).to_csv(folder / "target.csv", index=False)
    return folder


@pytest.fixture
def adapt(fdd, files):
    def run(workdir, *settings, source=files / "source.csv", target=files / "target.csv", status=0):
        return fdd(
            "adapt",
            source,
            target,
            "--label",
            "outcome",
            "--workdir",
            workdir,
            *QUICK,
            *settings,
            status=status,
        )

    return run


@pytest.fixture
def run(adapt, files):
    adapt(files / "run")
    return files / "run"


@pytest.fixture
def target(blobs):
    return table(blobs, 33, 1, shift=0.5)


def test_every_row_is_predicted_once_in_the_users_labels(run, target, fdd):
    predictions, result = (
        read_predictions(run / "predictions.csv"),
        json.loads((run / "result.json").read_text()),
    )
    assert list(predictions) == ["item", "label", "confidence", "unfamiliar"]
    assert predictions["item"].tolist() == target["id"].tolist()
    assert set(predictions["label"]) == {"007", "'=1+1", CLASSES[2]}
    accuracy = np.mean(predictions["label"].str.lstrip("'") == target["outcome"])
    assert result["target_accuracy"] == pytest.approx(accuracy) and accuracy > 0.9
    assert result["oracle_target_accuracy"] >= accuracy and result["source_accuracy"] > 0.9
    assert f"target.csv: {accuracy:.2%}" in fdd("eval", run)
    assert "id" not in fdd_jax.load(run).encoder.columns
    assert "<script>" not in (run / "report.html").read_text()
    assert any((run / "tensorboard").iterdir()) and (run / "checkpoints/100").is_dir()


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(outcome=np.random.default_rng(0).permutation(t["outcome"])),
        lambda t: t.assign(outcome=t["outcome"].where(t.index < 5)),
        lambda t: t.drop(columns="outcome").iloc[:, ::-1],
    ],
    ids=["shuffled", "partly labelled", "unlabelled, columns reversed"],
)
def test_target_labels_change_no_weight(run, adapt, target, tmp_path, change):
    change(target).to_csv(tmp_path / "target.csv", index=False)
    adapt(tmp_path / "run", target=tmp_path / "target.csv")
    assert weights(tmp_path / "run") == weights(run)


def test_a_spreadsheets_file_gives_the_same_predictions(run, adapt, files, tmp_path):
    for name in ("source.csv", "target.csv"):
        text = pd.read_csv(files / name, dtype=str).to_csv(sep=";", index=False, lineterminator="\r\n")
        (tmp_path / name).write_text(
            "Ward export\r\n\r\n" + text.replace(".", ",") + ";;;\r\n", "utf-8-sig", newline=""
        )
    adapt(tmp_path / "run", source=tmp_path / "source.csv", target=tmp_path / "target.csv")
    assert (tmp_path / "run/predictions.csv").read_text() == (run / "predictions.csv").read_text()


def test_unknown_target_labels_are_named_and_not_scored(run, target, tmp_path, start_fdd):
    target.assign(outcome=target["outcome"].replace("007", "novel")).to_csv(tmp_path / "t.csv", index=False)
    out, error = start_fdd("eval", run, "--data", tmp_path / "t.csv").communicate()
    assert "left out of the score: novel" in error
    assert ["007", "0", "-"] in [line.split() for line in out.splitlines()]


def test_the_saved_config_repeats_the_run(run, fdd, tmp_path):
    fdd("train", "--config", run / "config.yaml", "--workdir", tmp_path)
    assert weights(tmp_path) == weights(run)


def test_a_moved_run_needs_no_training_data(adapt, files, target, fdd, tmp_path):
    shutil.copytree(files, tmp_path / "data", ignore=shutil.ignore_patterns("run"))
    adapt(tmp_path / "run", source=tmp_path / "data/source.csv", target=tmp_path / "data/target.csv")
    shutil.rmtree(tmp_path / "data")
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    fdd("predict", moved, files / "target.csv", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == (moved / "predictions.csv").read_text()
    assert "Accuracy" in fdd("eval", moved, "--data", files / "target.csv")
    fdd("export", moved, "--out", tmp_path / "model.zip")
    fdd("predict", moved, files / "target.csv", "--out", tmp_path / "out.csv", "--probabilities")
    np.testing.assert_allclose(
        read_predictions(tmp_path / "out.csv").iloc[:, 3:-1],
        fdd_jax.load(moved).predict_proba(target),
        atol=1e-6,
    )


def test_one_item_alone_or_among_a_thousand(run, blobs):
    model, many = fdd_jax.load(run), table(blobs, 1000, 2)
    np.testing.assert_array_equal(model.predict_proba(many[700:701])[0], model.predict_proba(many)[700])
    assert np.mean(model.predict(many) == many["outcome"]) > 0.9


def test_the_export_runs_from_its_own_description(run, target, fdd, run_export, tmp_path):
    fdd("export", run, "--out", tmp_path / "model.zip")
    description = json.loads(zipfile.ZipFile(tmp_path / "model.zip").read("model.json"))["input"]
    categories = [
        [column["values"].index(cell) if cell in column["values"] else -1 for cell in target[column["name"]]]
        for column in description["categories"]["columns"]
    ]
    batch = np.column_stack([target[description["numbers"]["columns"]], *categories]).astype(np.float32)
    run_export(tmp_path / "model.zip", batch, run / "predictions.csv")


def test_another_run_or_process_in_the_folder_is_refused(run, adapt, target, tmp_path):
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file() and path.name != ".lock"}
    assert "seed is 0 there and 1 here" in adapt(run, "seed=1", status=2)
    with FileLock(run / ".lock"):
        assert "Another process" in adapt(run, status=2)
    assert before == {path: path.read_bytes() for path in before}

    (tmp_path / "predictions.csv").write_text("mine")
    assert "holds predictions.csv" in adapt(tmp_path, status=2)
    assert (tmp_path / "predictions.csv").read_text() == "mine"

    target.to_csv(tmp_path / "t.csv", index=False)
    adapt(tmp_path / "run", target=tmp_path / "t.csv")
    target[1:].to_csv(tmp_path / "t.csv", index=False)
    assert "the data in target has changed" in adapt(tmp_path / "run", target=tmp_path / "t.csv", status=2)


def test_an_output_never_replaces_an_input(run, files, fdd):
    assert "would overwrite" in fdd(
        "predict", run, files / "target.csv", "--out", files / "target.csv", status=2
    )
    assert "not an ordinary file" in fdd("export", run, "--out", files, status=2)
    assert "would overwrite" in fdd("export", run, "--out", run / "model.safetensors", status=2)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda t: t.assign(outcome="one"), "only one class, 'one'"),
        (lambda t: t.assign(outcome=(1000 * t["a"]).round()), "'outcome' .*task=regression"),
        (lambda t: t.drop(columns="outcome"), "outcome"),
        (lambda t: t.assign(extra=t["a"]), "extra"),
        (lambda t: t.assign(d=t["d"].where(t.index != 3, np.inf)), "'d'"),
        (lambda t: t[:0], "no rows"),
    ],
)
def test_bad_sources_are_refused_before_the_folder_is_claimed(adapt, blobs, tmp_path, change, message):
    change(table(blobs, 120, 0)).to_csv(tmp_path / "s.csv", index=False)
    assert (
        pd.Series([adapt(tmp_path / "run", source=tmp_path / "s.csv", status=2)]).str.contains(message).all()
    )
    assert not (tmp_path / "run/run.json").exists()


def test_a_full_disk_loses_nothing(run, adapt, tmp_path, monkeypatch):
    save = Checkpoints.save

    def save_until_full(self, step, state):
        if step > 40:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(self, step, state)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", save_until_full)
        assert "No space left" in adapt(tmp_path, status=2)
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"step": 9')
    adapt(tmp_path)
    assert weights(tmp_path) == weights(run)


def test_a_nan_names_its_step_and_keeps_the_last_checkpoint(adapt, tmp_path, monkeypatch):
    (tmp_path / "breaking.py").write_text(
        "import jax.numpy as jnp\nfrom fdd_jax.objectives.base import Objective\n"
        "at_50 = Objective(lambda outputs, n: (jnp.where(n < 50, 0, jnp.nan), n + 1, {}), state=jnp.int32(1))"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert "at step 50." in adapt(tmp_path / "run", "method=breaking:at_50", "warmup=0.0", status=2)
    assert [path.name for path in (tmp_path / "run/checkpoints").glob("[0-9]*")] == ["40"]


def test_a_later_format_is_refused(run, fdd, tmp_path):
    (tmp_path / "run.json").write_text(
        json.dumps(json.loads((run / "run.json").read_text()) | {"format": 99})
    )
    assert "Upgrade fdd-jax" in fdd("eval", tmp_path, status=2)


def test_gapboost_scores_only_rows_that_it_did_not_train_on(target, fdd, run_export, tmp_path):
    # Each row has a column of its own and a random label: only a model that trained on it can know the label.
    random = np.random.default_rng(0)
    for name in ("source", "target"):
        x = np.eye(60)[:30] if name == "source" else np.eye(60)[30:]
        np.savez(
            tmp_path / name, x=x + 0.05 * random.normal(size=x.shape), y=random.permutation(30) % 2 * 2 - 1
        )
    run = tmp_path / "run"
    fdd("adapt", tmp_path / "source.npz", tmp_path / "target.npz", "--workdir", run, "method=gapboost")
    accuracy = json.loads((run / "result.json").read_text())["target_accuracy"]
    x, y = np.load(tmp_path / "target.npz").values()
    assert accuracy < 0.75 < 0.9 < np.mean(fdd_jax.load(run).predict(x) == y)
    assert f"cross-validated: {accuracy:.2%}" in fdd("eval", run)
    fdd("predict", run, tmp_path / "target.npz", "--out", tmp_path / "out.csv")
    assert set(read_predictions(tmp_path / "out.csv")["label"]) == {"-1", "1"}
    fdd("export", run, "--out", tmp_path / "model.zip")
    run_export(tmp_path / "model.zip", np.float32(x), run / "predictions.csv")

    target.drop(columns="outcome").to_csv(tmp_path / "t.csv", index=False)
    target.to_csv(tmp_path / "s.csv", index=False)
    tables = tmp_path / "s.csv", tmp_path / "t.csv", "--label", "outcome"
    assert "needs some labelled rows" in fdd(
        "adapt", *tables, "--workdir", tmp_path / "none", "method=gapboost", status=2
    )


def test_shift_reads_what_adapt_reads(fdd, files, blobs, tmp_path):
    table(blobs, 120, 5, shift=3.0).drop(columns="outcome").to_csv(tmp_path / "far.csv", index=False)
    assert (
        json.loads(fdd("shift", files / "source.csv", tmp_path / "far.csv", "--label", "outcome", "--json"))[
            "p_value"
        ]
        < 0.05
    )


def test_eta_is_chosen_by_the_nuclear_norm_and_not_by_target_labels(adapt, tmp_path, target):
    target.assign(outcome=target.outcome[::-1].to_numpy()).to_csv(tmp_path / "wrong.csv", index=False)
    adapt(tmp_path / "run", "--try-eta", "0.5,30,1e38")
    adapt(tmp_path / "wrong", "--try-eta", "0.5,30", target=tmp_path / "wrong.csv")
    trials = {eta: tmp_path / f"run/eta/{eta}" for eta in (0.5, 30.0)}
    norms = {
        eta: np.linalg.svdvals(fdd_jax.load(path).predict_proba(target)).sum() for eta, path in trials.items()
    }
    best = max(norms, key=norms.get)
    assert len(set(norms.values())) == 2 and fdd_jax.load(tmp_path / "run").config.eta == best
    assert weights(tmp_path / "run") == weights(trials[best]) == weights(tmp_path / "wrong")
    assert not (tmp_path / "run/checkpoints").exists(), "the winner was trained again"
    assert (tmp_path / "run/report.html").exists()
    assert "different run" in adapt(tmp_path / "run", "--try-eta", "7", "seed=3", status=2)
    assert "eta=-1.0 is not valid" in adapt(tmp_path / "other", "--try-eta", "1,-1", status=2)
