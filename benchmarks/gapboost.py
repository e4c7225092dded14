"""Times the gapBoost experiment against the same algorithms looped over scikit-learn.

    python benchmarks/gapboost.py [--whole] [--give-up 2]

Both sides run every method, the sweep over ρ_S and the cross-validation, on the same rows and folds. The loop
gets the same rotated features and warm starts, and no padding. The sides alternate at each task and share.
"""

import argparse
import time
from collections import Counter

import numpy as np
import sklearn
from scipy.special import log_expit
from sklearn.linear_model import LogisticRegression
from timing import timed

from fdd_jax.boosting import tuning
from fdd_jax.boosting.basis import fit_basis
from fdd_jax.boosting.rounds import TOP_FIRST_WEIGHT
from fdd_jax.datasets.newsgroups import load_newsgroups
from fdd_jax.experiments import gapboost_trials as trials
from fdd_jax.experiments.gapboost import BUDGETS, Protocol

ROUNDS = 20


def learner(l2):
    model = LogisticRegression(alpha=2 * l2, fit_intercept=False, warm_start=True)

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

    def run(folds, patience):
        """The repeats that it starts within `patience` seconds."""
        start, repeats = time.perf_counter(), []
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            while len(repeats) < len(folds) and time.perf_counter() - start < patience:
                repeats.append(looped_repeat(task, *features, bases[0].variance, folds[len(repeats)]))
        return repeats

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--whole", action="store_true", help="the whole experiment, not one task and share")
    parser.add_argument(
        "--give-up",
        type=float,
        default=np.inf,
        help="at each task and share, start no more repeats once the loop has had this multiple of our time",
    )
    options = parser.parse_args()
    protocol, tasks = (
        (BUDGETS["full"], trials.TASKS) if options.whole else (Protocol([0.1], 20), trials.TASKS[:1])
    )
    news = load_newsgroups()
    words, block_rows = trials.word_presence(news), 2 * int(np.bincount(news.groups).max())
    spent, our_errors, loop_errors = Counter(), [], []
    for seed, numbers in enumerate(tasks):
        task = trials.build_task(words, news.groups, numbers)
        batched, ours = timed(trials.trial_runner, task, block_rows)
        looped, loop = timed(looped_runner, task)
        spent.update(ours=ours, loop=loop, projected=loop)
        for share in protocol.shares:
            folds = trials.draw_folds(task, share, protocol.repeats, seed)
            errors, ours = timed(batched, folds)
            repeats, loop = timed(looped, folds, options.give_up * ours)
            spent.update(ours=ours, loop=loop, projected=loop * len(folds) / len(repeats))
            our_errors += list(errors["gapboost"][: len(repeats)])
            loop_errors += [repeat["gapboost"] for repeat in repeats]
            print(
                f"Task {seed + 1}, share {share}: {ours:.1f} s; loop {loop:.1f} s for {len(repeats)}",
                flush=True,
            )
    total = len(tasks) * len(protocol.shares) * protocol.repeats
    print(f"fdd-jax: {spent['ours']:.0f} s for all {total} repeats, compilation included")
    print(
        f"scikit-learn: {spent['loop']:.0f} s ({spent['loop'] / spent['ours']:.1f}×) for {len(loop_errors)}"
    )
    print(f"  at that rate, {spent['projected']:.0f} s ({spent['projected'] / spent['ours']:.1f}×) for all")
    print(f"Errors on the repeats that both ran: {np.mean(our_errors):.2%} and {np.mean(loop_errors):.2%}")


if __name__ == "__main__":
    main()
