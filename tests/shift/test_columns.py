import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.sources import read_data
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.shift.column_tests import between_categories, between_numbers
from fdd_jax.shift.columns import compare_columns, with_reliance


def read(source, target):
    source, target = (read_data(data, ReadOptions()) for data in (source, target))
    return TabularEncoder.fit(source), source, target


def wards(seed, rows=500):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3)).round(3)
    frame = pd.DataFrame(x, columns=list("abd"))
    return frame.assign(firmware=3, ward=random.choice(["east", "west"], rows), label=(x[:, 0] > 0) * 1)


EVERY_SEVENTH = np.arange(500) % 7 == 0
CHANGES = {
    "firmware": (lambda t: t.assign(firmware=900), "is always 900; in the source, always 3"),
    "d": (lambda t: t.assign(d=t.d.mask(EVERY_SEVENTH)), "is missing in 14% of rows; in the source, 0%"),
    "a": (lambda t: t.assign(a=np.nan), "is missing in 100% of rows; in the source, 0%"),
    "ward": (lambda t: t.assign(ward=t.ward.mask(EVERY_SEVENTH, "annex")), "is 'annex' in 14% of rows"),
}


@pytest.mark.parametrize("name", [*CHANGES, None])
def test_the_command_names_the_one_column_that_moved(name, fdd, tmp_path):
    change, phrase = CHANGES.get(name, (lambda t: t, ""))
    wards(0).to_csv(tmp_path / "s.csv", index=False)
    change(wards(1)).to_csv(tmp_path / "t.csv", index=False)
    report = json.loads(fdd("shift", tmp_path / "s.csv", tmp_path / "t.csv", "--json"))
    columns = {column["name"]: column for column in report["columns"]}
    assert [key for key in columns if columns[key]["moved"]] == [name] * bool(name) and len(columns) == 5
    assert (report["p_value"] <= 0.05) == bool(name)
    assert columns["a"]["reliance"] > 0.7 and columns["firmware"]["reliance"] == 0
    if name:
        assert report["columns"][0]["name"] == name and phrase in columns[name]["change"]


@pytest.mark.parametrize("move", [lambda x: x + 0.4, lambda x: 1.7 * x])
def test_one_column_among_hundreds(move):
    source, target = np.random.default_rng(0).normal(size=(2, 500, 300))
    target[:, 123] = move(target[:, 123])
    assert [column.name for column in compare_columns(*read(source, target)) if column.moved] == ["123"]


def test_false_alarms_stay_rare_over_many_awkward_columns():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(40):
        kinds = (
            random.standard_cauchy((430, 10)),
            random.random((430, 10)) < 0.01,
            random.poisson(1, (430, 10)),
        )
        rows = np.where(random.random((430, 30)) < 0.05, np.nan, np.hstack(kinds))
        alarms += compare_columns(*read(rows[:400], rows[400:]))[0].moved
    assert alarms <= 4


def test_values_against_independent_answers():
    source, target = np.array(["x"] * 30 + ["y"] * 10), np.array(["x"] * 10 + ["y"] * 30)
    difference = between_categories(source, target)
    # Three kinds of row are tested: the two values, and the rare ones.
    assert difference.p_value == pytest.approx(3 * fisher_exact([[30, 10], [10, 30]]).pvalue)
    assert difference.distance == 0.5
    assert between_numbers(np.arange(100.0), np.arange(30.0, 130), str).distance == pytest.approx(0.3)


def test_reliance_is_a_linear_models_share_of_variance():
    encoder, source, target = read(*np.random.default_rng(0).normal(size=(2, 2000, 3)))
    columns = compare_columns(encoder, source, target)
    weighed = with_reliance(columns, encoder, encoder.encode(source), lambda rows: rows @ [2.0, 1.0, 0.0])
    assert {c.name: c.reliance for c in weighed} == pytest.approx({"0": 0.8, "1": 0.2, "2": 0}, abs=0.1)


def test_texts_show_what_only_one_domain_has(fdd, tmp_path):
    random, shared = np.random.default_rng(0), [f"word{index}" for index in range(12)]
    for name, own in (("s", "piano violin cello"), ("t", "nappy pram cot")):
        texts = [" ".join(random.choice(shared, 8)) + f" {own}" * (row % 2) for row in range(200)]
        pd.DataFrame({"text": texts, "label": np.arange(200) // 100}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    printed = fdd("shift", tmp_path / "s.csv", tmp_path / "t.csv")
    sections = dict(section.split("\n", 1) for section in printed.split("\n\n"))
    assert sections["What does only the source have?"].count("piano") == 4
    assert sections["What does only the target have?"].count("nappy") == 4
