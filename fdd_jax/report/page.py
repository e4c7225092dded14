"""Gathers what the report says from a run folder, and fills the template."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import image_chunks
from fdd_jax.encoders.base import holds_images
from fdd_jax.files import write_text
from fdd_jax.report.charts import feature_map, line_chart
from fdd_jax.runs.folder import RunFolder

MOST_CLASSES = 100
_CRITIC_METRICS = {"discrepancy": "Discrepancy", "domain_loss": "Domain loss", "margin_loss": "Margin loss"}


def write_report(run: RunFolder, result: dict[str, Any], target: Dataset) -> None:
    import jinja2

    classes, config, records = run.read_manifest()["classes"], run.read_config(), run.read_metrics()
    with np.load(run.sample) as file:
        sample = dict(file)
    accuracies = {"source_accuracy": "Held-out source", "target_accuracy": "Target"}
    charts = [
        line_chart("Loss on the source", records, {"task_loss": "Cross-entropy"}),
        line_chart("What the critic sees", records, _CRITIC_METRICS),
        line_chart("Accuracy", records, accuracies, percent=True),
    ]
    maps = {
        moment: feature_map(sample[f"source_{moment}"], sample[f"target_{moment}"])
        for moment in ("before", "after")
        if f"source_{moment}" in sample
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fdd_jax.report", ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = "{:.1%}".format
    page = environment.get_template("template.html").render(
        config=config,
        settings=run.config.read_text(encoding="utf-8"),
        result=result,
        losses=[record["task_loss"] for record in records if "task_loss" in record],
        chance_loss=_entropy(sample["source_counts"]),
        charts=[chart for chart in charts if chart and config.method != "gapboost"],
        maps=maps,
        margin=float(sample.get("target_margin", -1)),
        items=len(target),
        classes=len(classes),
        shares=_shares(classes, sample),
        unsure=int(sample["confidence_counts"][:16].sum()),
        doubtful=_doubtful(classes, sample, target),
    )
    write_text(run.report, page.encode(errors="replace").decode())


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))


def _shares(classes: list[str], sample: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    source, counts = sample["source_counts"] / sample["source_counts"].sum(), sample["predicted_counts"]
    assumed = sample.get("assumed_shares", source)
    return [
        {
            "name": classes[index],
            "count": int(counts[index]),
            "target": counts[index] / counts.sum(),
            "source": source[index],
            "assumed": assumed[index],
        }
        for index in np.argsort(-counts, kind="stable")[:MOST_CLASSES]
    ]


def _doubtful(classes: list[str], sample: dict[str, np.ndarray], target: Dataset) -> list[dict[str, Any]]:
    rows = sample["doubtful_rows"].tolist()
    images = (
        np.concatenate(list(image_chunks(target, 128, 3, rows)))
        if holds_images(target)
        else [None] * len(rows)
    )
    return [
        {
            "item": target.items[row],
            "guesses": [
                (classes[index], probabilities[index])
                for index in np.argsort(-probabilities, kind="stable")[:2]
            ],
            "thumbnail": None if image is None else _data_url(image),
        }
        for row, probabilities, image in zip(rows, sample["doubtful_probabilities"], images, strict=True)
    ]


def _data_url(pixels: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
