"""The gapBoost experiment's tables and figures. Errors have shape (tasks, shares, repeats, ...)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fdd_jax.experiments.gapboost_trials import METHODS, SWEEP, TASKS
from fdd_jax.experiments.typesetting import typeset

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#D55E00", "#E69F00", "#0072B2", "#56B4E9", "#009E73", "#000000", "#CC79A7")
STYLES = dict(zip(METHODS, zip(COLOURS, "osv^Dx+", strict=True), strict=True))
SWEEP_BASELINES = ("adaboost_pooled", "adaboost_target", "tradaboost", "logistic_pooled")
SWEEP_SHARES = (0.01, 0.05, 0.1, 0.4)


def mean_and_error(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In percent: the mean over tasks and repeats, and its standard error over repeats, for each share."""
    by_repeat = 100 * errors.mean(axis=0)
    return by_repeat.mean(axis=1), by_repeat.std(axis=1, ddof=1) / np.sqrt(by_repeat.shape[1])


def _task_subsets() -> dict[str, slice]:
    names = ["{} / {} to {} / {}".format(*groups) for groups in TASKS]
    return {name: slice(index, index + 1) for index, name in enumerate(names)} | {"Average": slice(None)}


def _write_table(stem: Path, caption: str, shares: Sequence[float], columns: dict[str, np.ndarray]) -> str:
    """Every task's numbers as CSV, and their average as Markdown (returned) and LaTeX."""
    numbers = pd.DataFrame(
        (task, name, *row)
        for task, subset in _task_subsets().items()
        for name, errors in columns.items()
        for row in zip(shares, *mean_and_error(errors[subset]), strict=True)
    ).set_axis(["task", "method", "share", "error_percent", "standard_error"], axis=1)
    numbers.to_csv(stem.with_suffix(".csv"), index=False, float_format="%.4f")

    cells = {
        name: [f"{mean:.1f} ± {error:.1f}" for mean, error in zip(*mean_and_error(errors), strict=True)]
        for name, errors in columns.items()
    }
    rows = [[str(share), *row] for share, *row in zip(shares, *cells.values(), strict=True)]
    return typeset(stem, caption, [["Share", *cells], *rows], text_columns=0)


def _curve(axes: Any, method: str, x: Sequence[float], mean: np.ndarray, error: np.ndarray) -> None:
    colour, marker = STYLES[method]
    width = 2 if method.startswith("gapboost") else 1
    axes.errorbar(
        x, mean, error, color=colour, marker=marker, markersize=3.5, lw=width, label=METHODS[method]
    )
    axes.grid(alpha=0.25)


def _learning_curves(shares: Sequence[float], results: dict[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(13, 6.5), layout="constrained")
    *panels, legend = figure.subplots(2, 4).flat
    for axes, (title, subset) in zip(panels, _task_subsets().items(), strict=True):
        for method in METHODS:
            _curve(axes, method, shares, *mean_and_error(results[method][subset]))
        ticks = [share for share in shares if share in (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)]
        axes.set(title=title if title == "Average" else f"Groups {title}", xscale="log", ylim=(0, None))
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
    legend.axis("off")
    legend.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.supxlabel("Labelled share of the target")
    figure.supylabel("Test error (%), with standard errors")
    return figure


def _sensitivity(shares: Sequence[float], results: dict[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(13, 3.6), layout="constrained")
    subsets = {f"Share {share}": [shares.index(share)] for share in SWEEP_SHARES}
    subsets["Average over all shares"] = list(range(len(shares)))
    for axes, (title, subset) in zip(figure.subplots(1, len(subsets)), subsets.items(), strict=True):
        mean, error = mean_and_error(results["sweep"][:, subset].mean(axis=1, keepdims=True))
        _curve(axes, "gapboost_published", SWEEP, mean[0], error[0])
        for method in SWEEP_BASELINES:
            level = 100 * results[method][:, subset].mean()
            axes.axhline(level, color=STYLES[method][0], lw=1, linestyle="--", label=METHODS[method])
        axes.set(title=title, xlabel=r"$\exp(\rho_S)$", xticks=SWEEP[::2])
    figure.supylabel("Test error (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure


def write_report(folder: Path, shares: Sequence[float], results: dict[str, np.ndarray]) -> str:
    """Writes `gapboost_figure1.*` and `gapboost_figure2.*`, and returns both tables as text."""
    first, second = folder / "gapboost_figure1", folder / "gapboost_figure2"
    caption = "Test error (%) averaged over the tasks, ± its standard error over repeats."
    methods = _write_table(
        first, caption, shares, {title: results[method] for method, title in METHODS.items()}
    )
    factors = {f"exp(ρ_S) = {factor}": results["sweep"][..., index] for index, factor in enumerate(SWEEP)}
    sweep = _write_table(second, "The same for gapBoost as published, for each ρ_S.", shares, factors)
    for stem, draw in ((first, _learning_curves), (second, _sensitivity)):
        figure = draw(shares, results)
        for suffix in (".png", ".pdf"):
            figure.savefig(stem.with_suffix(suffix), dpi=110)
    return f"{methods}\n{sweep}\nTables (.md, .tex, .csv) and figures (.png, .pdf): {first}.* and {second}.*"
