"""Times the gapBoost experiment against the same algorithms looped over scikit-learn.

    python benchmarks/gapboost.py [--tasks 6] [--shares 0.01 0.1] [--repeats 20] [--runs 3]

Both sides run every method, the sweep over ρ_S and the cross-validation, on the same rows and folds. The loop
gets the same rotated features and warm starts, and no padding.
"""

import argparse
import time
from functools import partial

import numpy as np
import sklearn
from scipy.special import log_expit
from sklearn.linear_model import LogisticRegression

from fdd_jax.boosting import tuning
from fdd_jax.boosting.basis import fit_basis
from fdd_jax.boosting.rounds import TOP_FIRST_WEIGHT
from fdd_jax.data.newsgroups import load_newsgroups
from fdd_jax.experiments import gapboost_trials as trials

ROUNDS = 20


def learner(l2):
    model = LogisticRegression(C=1 / (2 * l2), fit_intercept=False, warm_start=True)

    def fit(x, y, weights):
        if y.min() == y.max():
            return (2.0 * y[0] - 1) * np.eye(x.shape[1])[0]
        return model.fit(x, y, sample_weight=weights / weights.sum()).coef_[0].copy()

    return fit


def vote(weights, wrong):
    error = np.average(wrong, weights=weights) or 0.5 / len(weights)
    return np.log((1 - error) / error) if error < 0.5 else 0.0


def cap(weights, most):
    weights = weights / weights.sum()
    while weights.max() > most:
        full = weights >= most
        weights = np.where(full, most, weights * (1 - most * full.sum()) / weights[~full].sum())
    return weights


def first_weights(sources, rows, share):
    share = max(min(share, TOP_FIRST_WEIGHT * (rows - sources)), 1 - sources / rows)
    return np.repeat([(1 - share) / sources, share / (rows - sources)], [sources, rows - sources])


def gapboost(x, y, sources, l2, rho, share=0.0):
    fits, parts = [learner(l2) for _ in range(3)], (slice(None), slice(sources), slice(sources, None))
    weights, rounds = first_weights(sources, len(x), share), []
    rho = rho * (np.arange(len(x)) < sources) * np.isin(y, y[sources:])
    for _ in range(ROUNDS):
        weights = cap(weights, (len(x) - sources) ** -0.5)
        h, h_source, h_target = (fit(x[p], y[p], weights[p]) for fit, p in zip(fits, parts, strict=True))
        wrong = (x @ h > 0) != y
        rounds.append((h, vote(weights, wrong)))
        weights = weights * np.exp(rounds[-1][1] * wrong + rho * ((x @ h_source > 0) != (x @ h_target > 0)))
    return rounds


def adaboost(x, y, l2, sources=0):
    """With `sources`, TrAdaBoost."""
    fit, weights, rounds = learner(l2), np.ones(len(x)), []
    fade = np.log1p(np.sqrt(2 * np.log(max(sources, 1)) / ROUNDS))
    for _ in range(ROUNDS):
        h = fit(x, y, weights)
        wrong = (x @ h > 0) != y
        rounds.append((h, vote(weights[sources:], wrong[sources:])))
        weights = weights * np.exp(wrong * np.where(np.arange(len(x)) < sources, -fade, rounds[-1][1]))
    return rounds[(ROUNDS - 1) // 2 :] if sources else rounds


def scores(rounds, x, ballot=np.positive):
    learners, votes = map(np.array, zip(*rounds, strict=True))
    return np.average(ballot(x @ learners.T), axis=1, weights=votes if votes.any() else None)


def tuned_gapboost(x, y, sources, folds):
    grid = tuning.candidates(len(folds), 2, ROUNDS)
    settings = list(zip(grid.settings.l2, grid.settings.rho_source, grid.settings.target_share, strict=True))
    folds, losses = np.append(np.full(sources, -1), folds), grid.handicaps.copy()
    doubt = 1 / (len(x) - sources + 2)
    for index, setting in enumerate(settings):
        held = np.zeros((len(grid.stops), len(x)))
        for out in folds == np.arange(tuning.FOLDS)[:, None]:
            rounds = gapboost(x[~out], y[~out], sources, *setting)
            held[:, out] = [scores(rounds[:stop], x[out]) for stop in grid.stops]
        margins = np.multiply.outer(tuning.SHARPNESS_GRID, (held * (2 * y - 1))[:, sources:])
        losses[index] -= ((1 - doubt) * log_expit(margins) + doubt * log_expit(-margins)).sum(-1).max(0)
    best, stop = np.unravel_index(losses.argmin(), losses.shape)
    return gapboost(x, y, sources, *settings[best])[: grid.stops[stop]]


def looped_repeat(task, plain, rescaled, variance, folds):
    sources, train = task.source_rows, np.append(np.ones(task.source_rows, bool), folds >= 0)
    x, y, l2 = plain[train], task.labels[train], 1 / (2 * train.sum() * variance)

    def error(rounds, x=plain, ballot=np.sign):
        return np.mean((scores(rounds, x[~train], ballot) > 0) != task.labels[~train])

    sweep = [error(gapboost(x, y, sources, l2, np.log(factor))) for factor in trials.SWEEP]
    upweighted = first_weights(sources, len(x), tuning.LEAN_ON_TARGET[1])
    return {
        "gapboost": error(
            tuned_gapboost(rescaled[train], y, sources, folds[folds >= 0]), rescaled, np.positive
        ),
        "gapboost_published": sweep[trials.SWEEP.index(trials.PUBLISHED_FACTOR)],
        "adaboost_pooled": error(adaboost(x, y, l2)),
        "adaboost_target": error(adaboost(x[sources:], y[sources:], l2 * len(x) / (len(x) - sources))),
        "tradaboost": error(adaboost(x, y, l2, sources)),
        "logistic_pooled": error([(learner(l2)(x, y, np.ones(len(x))), 1)]),
        "logistic_weighted": error([(learner(tuning.L2_GRID[0])(x, y, upweighted), 1)]),
    }


def looped_runner(task):
    bases = [fit_basis(task.x, task.source_rows, rescale) for rescale in (False, True)]
    features = [(basis.project(task.x) / basis.variance**0.5).astype(np.float32) for basis in bases]

    def run(folds):
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            repeats = [looped_repeat(task, *features, bases[0].variance, row) for row in folds]
        return {method: [repeat[method] for repeat in repeats] for method in trials.METHODS}

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", type=int, default=1)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1])
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    news = load_newsgroups()
    words = trials.word_presence(news)
    tasks = [trials.build_task(words, news.groups, numbers) for numbers in trials.TASKS[: options.tasks]]
    batched_runner = partial(trials.trial_runner, block_rows=2 * int(np.bincount(news.groups).max()))

    def measure(runner):
        start, results = time.perf_counter(), []
        for seed, task in enumerate(tasks):
            run = runner(task)
            results += [
                run(trials.draw_folds(task, share, options.repeats, seed)) for share in options.shares
            ]
        return time.perf_counter() - start, results

    print(f"fdd-jax, first run, with compilation: {measure(batched_runner)[0]:.1f} s")
    sides = {"fdd-jax": batched_runner, "scikit-learn": looped_runner}
    runs = [{name: measure(runner) for name, runner in sides.items()} for _ in range(options.runs)]
    medians = []
    for name in sides:
        seconds = [run[name][0] for run in runs]
        medians.append(np.median(seconds))
        errors = (f"{key} {np.mean([part[key] for part in runs[0][name][1]]):.1%}" for key in trials.METHODS)
        print(f"{name}: median {medians[-1]:.2f} s ({min(seconds):.2f} to {max(seconds):.2f})")
        print(f"  errors: {', '.join(errors)}")
    print(f"Ratio: {medians[1] / medians[0]:.1f}")


if __name__ == "__main__":
    main()
