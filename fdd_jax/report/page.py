"""Gathers what the report says from a run folder, and fills the template."""

import base64
from itertools import pairwise
from typing import Any

import numpy as np

from fdd_jax.files import write_text
from fdd_jax.report.charts import feature_map, line_chart
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.sample import read_sample
from fdd_jax.shift.columns import as_figure, leaning

MOST_CLASSES = 100
_CRITIC_METRICS = {"discrepancy": "Discrepancy", "domain_loss": "Domain loss", "margin_loss": "Margin loss"}


def write_report(run: RunFolder, result: dict[str, Any]) -> None:
    import jinja2

    classes, config, records = run.read_manifest()["classes"], run.read_config(), run.read_metrics()
    sample = read_sample(run)
    accuracies = {"source_accuracy": "Held-out source", "target_accuracy": "Target"}
    charts = [
        line_chart(
            "Loss on the source",
            records,
            {"task_loss": "Cross-entropy" if classes else "Scaled absolute error"},
        ),
        line_chart("What the critic sees", records, _CRITIC_METRICS),
        line_chart("Accuracy", records, accuracies, percent=True),
        line_chart("Mean absolute error", records, {"source_mae": "Held-out source", "target_mae": "Target"}),
    ]
    maps = {
        moment: feature_map(sample[f"source_{moment}"], sample[f"target_{moment}"])
        for moment in ("before", "after")
        if f"source_{moment}" in sample
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fdd_jax.report", ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["leaning"] = leaning
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["figure"] = as_figure
    page = environment.get_template("template.html").render(
        config=config,
        settings=run.config.read_text(encoding="utf-8"),
        result=result,
        losses=[record["task_loss"] for record in records if "task_loss" in record],
        chance_loss=_entropy(sample["source_counts"]) if classes else sample["chance_loss"],
        charts=[chart for chart in charts if chart and config.method != "gapboost"],
        maps=maps,
        margin=float(sample.get("target_margin", -1)),
        items=int(sample["predicted_counts"].sum()),
        classes=len(classes),
        shares=_shares(classes, sample) if classes else _bands(sample),
        unsure=int(sample["confidence_counts"][:16].sum()) if classes else None,
        usual_width=sample.get("usual_width"),
        doubtful=_doubtful(classes, sample),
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
            "target": counts[index] / max(counts.sum(), 1),
            "source": source[index],
            "assumed": assumed[index],
        }
        for index in np.argsort(-counts, kind="stable")[:MOST_CLASSES]
    ]


def _bands(sample: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    edges = [f"{edge:,.12g}" for edge in sample["edges"]]
    names = [f"under {edges[0]}", *map(" to ".join, pairwise(edges)), f"{edges[-1]} or more"]
    return sorted(_shares(names, sample), key=lambda share: names.index(share["name"]))


def _doubtful(classes: list[str], sample: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    items = sample["doubtful_items"].tolist()
    images = sample.get("doubtful_images", [None] * len(items))
    return [
        {
            "item": item,
            "guesses": [
                (classes[index], probabilities[index])
                for index in np.argsort(-probabilities, kind="stable")[:2]
                if classes
            ],
            "values": probabilities,
            "thumbnail": image and f"data:image/jpeg;base64,{base64.b64encode(image).decode()}",
        }
        for item, probabilities, image in zip(items, sample["doubtful_probabilities"], images, strict=True)
    ]
