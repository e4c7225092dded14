"""Several sources and row weights, from files to a `Problem`."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from fdd_jax.errors import UserError
from fdd_jax.runs.adapt import overview, plan


def site(seed, count=40):
    random = np.random.default_rng(seed)
    dose = random.normal(1500 + 100 * seed, 600, count).round(2)
    ward = random.choice(["north", "south", f"own{seed}"], count)
    label = np.where(dose + random.normal(0, 100, count) > 1500, "ill", "well")
    return pd.DataFrame({"dose": dose, "ward": ward, "label": label})


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Takes frames, or the names of files that are already there."""
    monkeypatch.chdir(tmp_path)
    site(9).drop(columns="label").to_csv("t.csv", index=False)

    def make(*sources, target="t.csv", **settings):
        names = [each if isinstance(each, str) else f"{'abcd'[at]}.csv" for at, each in enumerate(sources)]
        for name, each in zip(names, sources, strict=True):
            if not isinstance(each, str):
                each.to_csv(name, index=False)
        return plan({"source": names, "target": target} | settings)

    return make


def assert_same(first, second, fields=("source", "labels", "target", "train", "domains", "weights")):
    for name in fields:
        np.testing.assert_array_equal(getattr(first.problem, name), getattr(second.problem, name), name)


def test_files_in_any_format_are_the_same_as_a_column_of_sites(job):
    a, b, c, d = map(site, range(4))
    expected = job(
        pd.concat([each.assign(site=f"s{at}") for at, each in enumerate((a, b, c, d))]), domain_column="site"
    )
    np.testing.assert_array_equal(expected.problem.domains, np.repeat(range(4), 40))
    assert "Sources: s0 (40), s1 (40), s2 (40), s3 (40)" in overview(expected)
    b.iloc[:, ::-1].rename(columns=str.upper).to_csv("german.csv", sep=";", decimal=",", index=False)
    c.astype({"ward": "category"}).to_parquet("c.parquet")
    d.to_excel("d.xlsx", index=False)
    found = job(a, "german.csv", "c.parquet", "d.xlsx")
    assert_same(found, expected)
    assert found.sources[0] == ["a.csv", "german.csv", "c.parquet", "d.xlsx"]


def test_a_respelled_site_is_the_same_source(job):
    found = job(site(0).assign(s=["york", *["Leeds", "York", "leeds "] * 13]), domain_column="s")
    assert found.sources[0] == ["Leeds", "York"] and found.sources[1][:4].tolist() == [1, 0, 1, 0]


def test_the_labels_of_rows_with_a_negative_domain_are_never_used(job):
    source = site(0).assign(d=np.arange(40) % 2)
    packed = pd.concat([site(5).assign(d=-1), source])
    assert_same(job(packed, domain_column="d"), job(source, domain_column="d"))


def test_sources_may_have_other_classes_or_three_rows(job):
    found = job(site(0), site(1, 3).assign(label=["ILL", "dead", "well"]))
    assert found.classes == ["dead", "ill", "well"]
    assert found.problem.labels[-3:].tolist() == [1, 0, 2] and set(found.problem.train) >= {40, 41, 42}


def test_arrays_and_site_folders(job, tmp_path):
    x = np.random.default_rng(0).normal(size=(12, 3))
    np.savez("dense.npz", x=x[:5], y=np.arange(5) % 2)
    sparse.save_npz("sparse.npz", sparse.csr_array(x[5:]))
    np.savez("sparse.npz", **np.load("sparse.npz"), y=np.arange(5, 12) % 2)
    np.savez("whole.npz", x=x, y=np.arange(12) % 2)
    found = job("dense.npz", "sparse.npz", target="whole.npz")
    assert_same(found, job("whole.npz", target="whole.npz"), ("source", "labels"))
    for name, side in ("small", 16), ("large", 28):
        np.savez(name, x=np.full((4, side, side), side, np.uint8), y=[0, 1, 0, 1])
    pixels = job("small.npz", "large.npz", target="large.npz").problem.source[:]
    assert pixels.reshape(8, -1).mean(axis=1).tolist() == [16] * 4 + [28] * 4
    for path in "east/cat/1", "east/dog/1", "west/cat/1", "west/cat/2", "west/dog/1":
        (tmp_path / "root" / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (28, 28)).save(f"root/{path}.png")
    for sources in ["root"], ["root/east", "root/west"]:
        names, numbers = job(*sources, target="root/east").sources
        assert (names, numbers.tolist()) == (["east", "west"], [0, 0, 1, 1, 1])


@pytest.mark.parametrize("sample_bytes", [2**27, 2**9])
def test_a_row_of_weight_zero_decides_nothing(job, monkeypatch, sample_bytes):
    kept = site(0).assign(w=np.arange(40) % 3 + 1)
    junk = pd.DataFrame({"dose": 1e9, "ward": "moon", "label": ["alien"] * 30, "w": 0})
    expected = job(kept, weight_column="w")
    weights = expected.problem.weights
    np.testing.assert_allclose(weights / weights[0], kept.w, rtol=1e-6)
    monkeypatch.setattr("fdd_jax.data.tables.table.SAMPLE_BYTES", sample_bytes)
    found = job(pd.concat([junk, kept]), weight_column="w")
    assert found.classes == expected.classes and found.problem.source.shape[0] == 40
    # A large file's scales come from a sample, and which rows that holds depends on their places.
    assert_same(found, expected, *[("labels", "weights")] * (sample_bytes < 2**27))


@pytest.mark.parametrize(
    ("sources", "settings", "message"),
    [
        (
            [site(0).assign(w=[1] * 39 + [-1])],
            {"weight_column": "w"},
            "row 41, column 'w': '-1' is not a weight",
        ),
        ([site(0).assign(w=[None] + [1] * 39)], {"weight_column": "w"}, "row 2, column 'w'"),
        ([site(0).assign(w=0)], {"weight_column": "w"}, "Every weight in .*a.csv is zero"),
        ([site(0)], {"weight_column": "w"}, "has no column 'w'"),
        ([site(0).assign(w=1), site(1)], {"weight_column": "w"}, "b.csv has no column 'w'"),
        (
            [site(0).assign(s=[""] + ["x"] * 39)],
            {"domain_column": "s"},
            "row 2, column 's': '' names no source",
        ),
        ([site(0), site(1).drop(columns="label")], {}, "b.csv has no labels in a column 'label'"),
        ([site(0), site(1).drop(columns="dose")], {}, "b.csv has no column 'dose'"),
        ([site(0), site(1).assign(dose=["<5", *range(39)])], {}, "row 2 of b.csv, column 'dose'"),
        ([site(0), "a.csv"], {}, "a source twice"),
    ],
)
def test_faults_are_named(job, sources, settings, message):
    with pytest.raises(UserError, match=message):
        _ = job(*sources, **settings).problem
