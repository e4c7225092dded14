"""Labels as numbers, and the choice between classes and regression."""

import numpy as np
import pandas as pd
import pytest

from fdd_jax.data.arrays import from_array
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.sources import read_data
from fdd_jax.data.values import has_fractions, label_values
from fdd_jax.errors import UserError
from fdd_jax.runs.adapt import plan


@pytest.fixture
def labelled(tmp_path):
    def read(cells, separator=";"):
        lines = [f"x{separator}label", *(f"{at}{separator}{cell}" for at, cell in enumerate(cells))]
        (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_data(tmp_path / "a.csv", ReadOptions())

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "1.234,25", "", "NA"], [1.5, 1234.25, np.nan, np.nan]),
        (["68.5 kg", "70 kg"], [68.5, 70]),
        (["$1,200.50", "($3.25)"], [1200.5, -3.25]),
        (["1e-9", "12%"], [1e-9, 0.12]),
    ],
)
def test_a_label_is_read_as_any_column_of_numbers(labelled, cells, values):
    np.testing.assert_array_equal(label_values(labelled(cells)), values)
    assert has_fractions(labelled(cells))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "<5"], r"row 4, column 'label': '<5' is not a number"),
        (["1.5", "inf"], "row 3, .* infinite"),
        (["939", "3.452"], "decimal_mark"),
    ],
)
def test_faulty_labels_are_named(labelled, cells, message):
    with pytest.raises(UserError, match=message):
        label_values(labelled(cells))


@pytest.mark.parametrize(
    "cells", [["1.0", "2.0"], ["007", "8"], ["cat", "dog"], ["v1.5", "2.5", "other"], ["true", "false"]]
)
def test_classes_have_no_fractions(labelled, cells):
    assert not has_fractions(labelled(cells))


def test_a_faulty_label_that_only_scores_is_left_out(labelled, caplog):
    values = label_values(labelled(["1.5", "pending", "inf"]), only_scored=True)
    np.testing.assert_array_equal(values, [1.5, np.nan, np.nan])
    assert "pending, inf" in caplog.text


def test_stored_numbers_keep_every_digit():
    values = np.array([3.452, 939, 1e-12, 1.7e9 + 0.25, np.nan])
    np.testing.assert_array_equal(label_values(from_array(np.eye(5), values)), values)


def job_for(tmp_path, x, y, suffix="csv", **settings):
    path = str(tmp_path / f"s.{suffix}")
    if suffix == "csv":
        pd.DataFrame(x).add_prefix("x").assign(label=y).to_csv(path, index=False)
    else:
        np.savez(path, x=x, y=y)
    return plan({"source": path, "target": path} | settings)


@pytest.mark.parametrize("seed", range(3))
def test_whole_numbers_are_classes_unless_a_tables_features_predict_their_order(tmp_path, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(600, 5))
    for y in (40 + 5 * x[:, 0] + 8 * random.normal(size=600)).round(), random.poisson(1 + 3 * x[:, 1] ** 2):
        with pytest.raises(UserError, match="task=regression"):
            _ = job_for(tmp_path, x, y).options
        for job in job_for(tmp_path, x, y, "npz"), job_for(tmp_path, x, y, task="classification"):
            assert job.options and len(job.classes) == len(set(y))
    kinds = random.integers(40, size=600)
    job = job_for(tmp_path, x + 5 * random.normal(size=(40, 5))[kinds], 100 + 7 * kinds)
    assert job.options and len(job.classes) == 40


def test_a_constant_label_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"'label' of .* has the label 2.5 for every item"):
        _ = job_for(tmp_path, np.eye(9), 2.5).task
