"""The geometry of the report's charts. The page draws them as SVG."""

from collections.abc import Sequence
from typing import Any

import numpy as np

MAP_ROWS = 200


def line_chart(
    title: str, records: Sequence[dict[str, Any]], series: dict[str, str], percent: bool = False
) -> dict[str, Any] | None:
    """`series` maps metric names to captions. Points run from 0 to 100, with y downwards."""
    lines = {
        caption: np.array(points)
        for name, caption in series.items()
        if (points := [(r["step"], r[name]) for r in records if r.get(name) is not None])
    }
    if not lines:
        return None
    values = np.concatenate([line[:, 1] for line in lines.values()])
    low, high, last = values.min(), values.max(), records[-1]["step"]
    if high == low:
        low, high = low - 0.01, high + (0 if percent and high == 1 else 0.01)
    show = "{:.1%}".format if percent else "{:.3g}".format
    return {
        "title": title,
        "low": show(low),
        "high": show(high),
        "steps": last,
        "lines": {
            caption: [
                (round(100 * step / last, 2), round(100 * (high - value) / (high - low), 2))
                for step, value in line.tolist()
            ]
            for caption, line in lines.items()
        },
    }


def feature_map(source: np.ndarray, target: np.ndarray) -> dict[str, Any]:
    """A t-SNE of both domains, and how mixed they are: 0 when apart, and about 1 when indistinguishable."""
    from sklearn.manifold import TSNE
    from sklearn.metrics import pairwise_distances

    random = np.random.default_rng(0)
    source, target = (random.permutation(rows)[:MAP_ROWS] for rows in (source, target))
    features = np.nan_to_num(np.concatenate([source, target], dtype=np.float32), posinf=65504, neginf=-65504)
    distances, count = pairwise_distances(features), len(features)
    # So few points settle without exaggeration, in a fifth of the usual time.
    quick = {"early_exaggeration": 1, "max_iter": 250, "angle": 0.9}
    tsne = TSNE(perplexity=min(20, count / 4), metric="precomputed", init="random", random_state=0, **quick)
    points = tsne.fit_transform(distances)
    points = (2 + 96 * (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9)).tolist()

    np.fill_diagonal(distances, np.inf)
    neighbours = np.argsort(distances[len(source) :], axis=1)[:, : min(10, count - 1)]
    mixing = np.mean(neighbours < len(source)) / (len(source) / (count - 1))
    return {"source": points[: len(source)], "target": points[len(source) :], "mixing": float(mixing)}
