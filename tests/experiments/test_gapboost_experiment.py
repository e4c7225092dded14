import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fdd_jax.boosting.classifier import GapBoostClassifier
from fdd_jax.datasets.newsgroups import Newsgroups, load_newsgroups
from fdd_jax.errors import UserError
from fdd_jax.experiments import gapboost
from fdd_jax.experiments import gapboost_trials as trials


def test_a_dry_run_needs_no_data_and_writes_nothing(tmp_path):
    text = gapboost.reproduce(tmp_path / "run", "full", dry_run=True)
    assert "20 repeats" in text and "6 of 6 tasks" in text
    assert not (tmp_path / "run").exists()
    with pytest.raises(UserError, match="no budget 'long'"):
        gapboost.reproduce(tmp_path, "long", dry_run=True)


def test_labelled_rows_are_dealt_into_even_folds():
    task = trials.Task(np.zeros((400, 1)), np.arange(400) % 2, source_rows=100)
    folds = trials.draw_folds(task, 0.1, repeats=2, seed=0)
    assert [np.bincount(row + 1).tolist() for row in folds] == [[270, 10, 10, 10]] * 2
    assert np.any((folds[0] < 0) != (folds[1] < 0))


def test_only_unfinished_tasks_run_and_tables_hold_their_means(tmp_path, monkeypatch):
    ran = []

    def runner(task, block_rows):
        ran.append(task)
        errors = np.array([0.1, 0.1, 0.2, 0.3, 0.3])
        return lambda folds: dict.fromkeys(trials.METHODS, errors) | {"sweep": np.outer(errors, trials.SWEEP)}

    groups = np.repeat(np.arange(1, 21), 3)
    texts = [f"word{group} shared text" for group in groups]
    monkeypatch.setattr(gapboost, "load_newsgroups", lambda: Newsgroups(texts, groups, groups < 0, []))
    monkeypatch.setattr(trials, "DIMENSIONS", 2)
    monkeypatch.setattr(trials, "trial_runner", runner)

    text = gapboost.reproduce(tmp_path, "short", dry_run=False)
    assert "| 0.01 | 20.0 ± 4.5 |" in text and "| 0.4 | 2.0 ± 0.4 | 4.0 ± 0.9 |" in text
    assert len(pd.read_csv(tmp_path / "gapboost_figure1.csv")) == 7 * 5 * len(trials.METHODS)
    assert (tmp_path / "gapboost_figure2.tex").read_text(encoding="utf-8").isascii()
    assert len(list(tmp_path.glob("gapboost_figure[12].p[nd][gf]"))) == 4
    assert ran[0].labels.tolist() == [0, 0, 0, 1, 1, 1] * 2

    (tmp_path / "gapboost_short" / "task3.json").write_text('{"protocol": {"sha')
    assert gapboost.reproduce(tmp_path, "short", dry_run=False) == text
    assert len(ran) == 7


@pytest.mark.slow
def test_batched_trials_score_the_estimators_that_users_get(shared, monkeypatch):
    monkeypatch.setenv("FDD_DATA_DIR", str(shared / "data"))
    news = load_newsgroups()
    task = trials.build_task(trials.word_presence(news), news.groups, trials.TASKS[1])
    folds = trials.draw_folds(task, 0.05, repeats=5, seed=0)
    batched = trials.trial_runner(task, 2000)(folds)

    (xs, xt), (ys, yt) = (np.split(part, [task.source_rows]) for part in (task.x, task.labels))
    errors = []
    for known in folds >= 0:
        ours = GapBoostClassifier().fit(xs, ys, xt[known], yt[known])
        pooled = LogisticRegression(max_iter=500).fit(np.vstack([xs, xt[known]]), np.append(ys, yt[known]))
        errors.append([1 - model.score(xt[~known], yt[~known]) for model in (ours, pooled)])
    ours, pooled = np.mean(errors, axis=0)
    assert (batched["gapboost"].mean(), batched["logistic_pooled"].mean()) == pytest.approx(
        (ours, pooled), abs=0.01
    )
    assert ours < min(pooled, batched["adaboost_pooled"].mean(), batched["adaboost_target"].mean())
