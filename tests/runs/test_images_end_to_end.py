"""`fdd adapt` on folders of images, the report in a browser, and fine-tuning."""

import csv
import json
import shutil
import zipfile

import jax
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

import fdd_jax

NAMES = ["=1+1", "<img src=x onerror=alert(1)>", "plain"]


def bar(label, random):
    """A grey image with a bright band at a height that tells its class."""
    pixels = random.integers(0, 60, (24, 24), dtype=np.uint8)
    pixels[3 + 7 * label : 7 + 7 * label] += 180
    return Image.fromarray(pixels)


def predictions(run):
    return list(csv.DictReader((run / "predictions.csv").read_text().splitlines()))


@pytest.fixture
def run(tmp_path_factory, fdd):
    folder, random = tmp_path_factory.getbasetemp() / "bars", np.random.default_rng(0)
    if not folder.exists():
        # The target lacks the first class, so positions would not match.
        for domain, labels, count in (("source", (0, 1, 2), 12), ("target", (1, 2), 5)):
            for label in labels:
                (folder / domain / NAMES[label]).mkdir(parents=True)
                for index in range(count):
                    bar(label, random).save(folder / domain / NAMES[label] / f"{index}.png")
    fdd(
        "adapt",
        folder / "source",
        folder / "target",
        "--workdir",
        folder / "run",
        "steps=80",
        "batch_size=16",
    )
    return folder / "run"


def test_small_grey_images_train_a_lenet_and_classes_match_by_name(run, fdd, run_export, tmp_path):
    rows = predictions(run)
    assert fdd_jax.load(run).config.backbone == "lenet"
    assert [row["label"] for row in rows] == [row["item"].partition("/")[0] for row in rows] and len(
        rows
    ) == 10
    assert json.loads((run / "result.json").read_text())["target_accuracy"] == 1
    fdd("export", run, "--out", tmp_path / "model.zip")
    images = [
        Image.open(run.parent / "target" / row["item"]).resize((28, 28), Image.BILINEAR) for row in rows
    ]
    run_export(tmp_path / "model.zip", np.stack(images)[..., None], run / "predictions.csv")


def test_the_report_in_a_browser(run, unavailable):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        unavailable("needs chromium or google-chrome on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((run / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [(run / "report.html").as_uri()]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [128] * 10
        assert set(page.locator("tr td:first-child").all_inner_texts()) == set(NAMES)
        assert page.locator("h2").count() == 4 and "100.0%" in page.locator(".scores").inner_text()
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def office_sample(shared, folder, per_class):
    for domain in ("amazon", "webcam"):
        for name in ("bike", "mug"):
            (folder / domain / name).mkdir(parents=True)
            for path in sorted((shared / "data/office31" / domain / "images" / name).iterdir())[:per_class]:
                shutil.copyfile(path, folder / domain / name / path.name)


def test_photographs_use_a_frozen_backbone_that_the_export_holds(shared, fdd, run_export, tmp_path):
    office_sample(shared, tmp_path, 4)
    run = tmp_path / "run"
    fdd("adapt", tmp_path / "amazon", tmp_path / "webcam", "--workdir", run, "backbone=resnet18", "steps=100")
    assert json.loads((run / "result.json").read_text())["target_accuracy"] == 1
    fdd("export", run, "--out", tmp_path / "model.zip")
    images = [Image.open(tmp_path / "webcam" / row["item"]) for row in predictions(run)]
    published = np.stack([image.resize((235, 235), Image.BICUBIC) for image in images])[:, 5:229, 5:229]
    run_export(tmp_path / "model.zip", published, run / "predictions.csv")
    # The guide's simpler program prepares images the same way for every backbone.
    guides = np.stack([image.resize((256, 256), Image.BILINEAR) for image in images])[:, 16:240, 16:240]
    program = jax.export.deserialize(
        bytearray(zipfile.ZipFile(tmp_path / "model.zip").read("model.jaxexport"))
    )
    np.testing.assert_array_equal(program.call(guides).argmax(1), [0] * 4 + [1] * 4)


def test_described_classes_are_read_and_the_run_then_needs_no_weights(shared, fdd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    office_sample(shared, tmp_path, 2)
    for code, name in enumerate(("bike", "mug")):
        shutil.move(f"amazon/{name}", f"amazon/c{code}")
    described = "class_names={c0: a bike, c1: a mug}"
    arguments = "adapt", "amazon", "webcam", "--workdir", "first", "members=[linear]", described
    assert "class_names.c0" in fdd(*arguments, "backbone=resnet18", status=2)
    assert "reader of class names" in fdd(*arguments)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("FDD_CACHE_DIR", str(tmp_path / "cache"))
    assert fdd_jax.load(shutil.move("first", "moved")).predict("webcam").tolist() == ["c0", "c0", "c1", "c1"]
    assert "Cannot download google/siglip2-base-patch16-224" in fdd(*arguments, status=2)


OWN_BACKBONE = """
import flax.linen as nn

class Tiny(nn.Module):
    axis_name: str | None = None

    @nn.compact
    def __call__(self, images, train):
        x = nn.Conv(4, (3, 3), 2)(images)
        x = nn.BatchNorm(not train, momentum=0.9, axis_name=self.axis_name)(x)
        return nn.relu(x).reshape(x.shape[0], -1)
"""


def test_a_users_own_backbone_trains_and_loads(run, fdd, tmp_path, monkeypatch):
    (tmp_path / "own_backbone.py").write_text(OWN_BACKBONE)
    monkeypatch.syspath_prepend(tmp_path)
    settings = [f"{name}={run.parent / name}" for name in ("source", "target")]
    settings += [
        "backbone=own_backbone:Tiny",
        "network.width=16",
        "steps=40",
        "batch_size=8",
        "baseline=false",
    ]
    fdd("train", "--config", "quickstart", "--workdir", tmp_path / "run", *settings)
    assert "target: 100.00%" in fdd("eval", tmp_path / "run")
    assert "crop_size=224" in fdd(
        "train", "--config", run / "config.yaml", "backbone=vit_base", "--workdir", tmp_path / "vit", status=2
    )


def test_an_unreadable_image_is_named_before_training(run, fdd, tmp_path):
    shutil.copytree(run.parent / "target", tmp_path / "target")
    (tmp_path / "target/plain/3.png").write_bytes((tmp_path / "target/plain/3.png").read_bytes()[:100])
    assert "3.png" in fdd(
        "adapt", run.parent / "source", tmp_path / "target", "--workdir", tmp_path / "run", status=2
    )
    assert not (tmp_path / "run/run.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize("devices", [1, 2])
def test_fine_tuning_lowers_the_loss_and_resumes(shared, start_fdd, tmp_path, devices):
    office_sample(shared, tmp_path, 12)
    settings = [f"source={tmp_path}/amazon", f"target={tmp_path}/webcam", "backbone=resnet18", "batch_size=4"]
    settings += ["steps=16", "log_every=4", "evaluations=1", "checkpoint_every=12", "eta=0.1"]

    def train():
        process = start_fdd(
            "train", "--config", "paper/office31", "--workdir", tmp_path / "run", *settings, devices=devices
        )
        error = process.communicate()[1]
        assert process.returncode == 0, error
        return load_file(tmp_path / "run/model.safetensors"), (
            tmp_path / "run/metrics.jsonl"
        ).read_text().splitlines()

    weights, lines = train()
    losses = [json.loads(line)["task_loss"] for line in lines]
    assert losses[-1] < 0.7 * losses[0], losses
    assert fdd_jax.load(tmp_path / "run").predict(tmp_path / "webcam").tolist() == [
        row["label"] for row in predictions(tmp_path / "run")
    ]

    shutil.rmtree(tmp_path / "run/checkpoints/16")
    (tmp_path / "run/result.json").unlink()
    resumed, resumed_lines = train()
    assert resumed_lines[:3] == lines[:3]
    for name in weights:
        np.testing.assert_array_equal(resumed[name], weights[name], err_msg=name)
