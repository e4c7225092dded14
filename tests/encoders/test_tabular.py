import json
import pickle
import re
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from fdd_jax.data.arrays import from_array, read_array
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.tables import from_frame, read_table
from fdd_jax.datasets.newsgroups import load_newsgroups
from fdd_jax.encoders import tabular
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.encoders.transforms import TfIdf
from fdd_jax.errors import UserError


def table(frame):
    return from_frame(frame, "frame", ReadOptions())


def mixed_frame(random, count=60):
    words = [f"word{number}" for number in range(40)]
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "size": np.where(random.random(count) < 0.2, np.nan, random.normal(size=count).round(4)),
            "time": 1.7e9 + random.integers(0, 100, count),
            "town": random.choice(["Bern", "Köln", "NA"], count),
            "note": [" ".join(random.choice(words, 6)) for _ in range(count)],
        }
    )


def bag(random, width=3000):
    return random.poisson(0.5, (60, width)) * (random.random((60, width)) < 0.03)


FORMS = {
    "mixed": lambda random: mixed_frame(random),
    "categories": lambda random: mixed_frame(random)[["town"]],
    "text": lambda random: mixed_frame(random)[["note"]],
    "numbers": lambda random: random.standard_cauchy((60, 7)),
    "counts": lambda random: random.poisson(0.7, (60, 100)),
    "sparse": lambda random: sparse.csr_array(bag(random)),
    "signed": lambda random: sparse.csr_array(bag(random) * random.normal(size=(60, 3000))),
    "wide": lambda random: random.normal(size=(60, 2100)),
}


def dataset(x):
    return table(x) if isinstance(x, pd.DataFrame) else from_array(x)


@pytest.fixture(scope="module", params=FORMS)
def fitted(request):
    random = np.random.default_rng(0)
    source, target = FORMS[request.param](random), FORMS[request.param](random)
    encoder = TabularEncoder.fit(dataset(source), dataset(target))
    return encoder, source, target, encoder.encode(dataset(target))


def test_rows_are_narrow_and_of_moderate_scale(fitted):
    encoder, source, _, rows = fitted
    assert rows.dtype == np.float32 and rows.shape[1] <= 2048 and np.isfinite(rows).all()
    assert 0.4 < encoder.encode(dataset(source)).std(axis=0).max() < 1.5


def test_one_item_encodes_as_it_does_among_others(fitted):
    encoder, _, target, rows = fitted
    np.testing.assert_allclose(encoder.encode(dataset(target[7:8])), rows[7:8], atol=1e-5)


def test_the_exported_program_matches_encode(fitted):
    encoder, _, target, rows = fitted
    spec = encoder.input_spec()
    batch = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("n"), *spec.shape), spec.dtype)
    exported = jax.export.export(jax.jit(encoder.program), platforms=("cpu", "cuda", "tpu"))(batch)
    (raw,) = map(encoder._narrow, encoder.schema.chunks(dataset(target)))
    given = np.hstack([tabular._dense(part) for part in raw if part is not None], dtype=np.float32)
    np.testing.assert_allclose(exported.call(given), rows, atol=5e-6, rtol=1e-6)


def test_saving_and_pickling_change_nothing(fitted, tmp_path):
    encoder, _, target, rows = fitted
    encoder.save(tmp_path)
    for copy in TabularEncoder.load(tmp_path), pickle.loads(pickle.dumps(encoder)):
        np.testing.assert_array_equal(copy.encode(dataset(target)), rows)
        assert copy.describe() == encoder.describe()


def test_labels_have_no_say(fitted):
    _, source, target, rows = fitted
    source, target = (replace(dataset(x), labels=None) for x in (source, target))
    np.testing.assert_array_equal(TabularEncoder.fit(source, target).encode(target), rows)


def test_the_description_is_enough_to_prepare_an_input():
    frame = mixed_frame(np.random.default_rng(1))
    encoder = TabularEncoder.fit(table(frame), None)
    told = json.loads(json.dumps(encoder.describe()))
    numbers = frame[told["numbers"]["columns"]].to_numpy(copy=True)
    for position, amount in told["numbers"]["subtract"].items():
        numbers[:, int(position)] -= amount
    codes = [[c["values"].index(cell) for cell in frame[c["name"]]] for c in told["categories"]["columns"]]
    texts = frame[told["words"]["columns"]].agg(" ".join, axis=1)
    found = [re.findall(told["words"]["pattern"], text.lower()) for text in texts]
    counts = [[words.count(word) for word in told["words"]["vocabulary"]] for words in found]
    batch = np.hstack([numbers, np.transpose(codes), counts]).astype(np.float32)
    np.testing.assert_allclose(jax.jit(encoder.program)(batch), encoder.encode(table(frame)), atol=5e-6)
    assert encoder.columns == ("size", "time", "town", "note")


def test_scale_and_offset_make_no_difference():
    z = np.random.default_rng(0).uniform(size=(500, 1))
    x = np.hstack([z, z * 1e-20, z * 1e20, 1.7e12 + z * 1000, np.full_like(z, 0.1)])
    rows = TabularEncoder.fit(from_array(x), None).encode(from_array(x))
    np.testing.assert_allclose(rows, (z - z.mean()) / z.std() * [1, 1, 1, 1, 0], atol=1e-5)


def test_outliers_neither_flatten_a_column_nor_blow_it_up():
    x = np.random.default_rng(0).normal(size=(500, 1))
    x[:2, 0] = 1e30, -999999
    rows = TabularEncoder.fit(from_array(x), None).encode(from_array(x))[:, 0]
    assert rows[2:].std() > 0.6 and rows.std() < 1.001
    assert rows.argmax() == 0 and rows.argmin() == 1


def test_gaps_unseen_categories_and_columns_that_were_constant():
    source = pd.DataFrame({"a": [1, 3, None], "fixed": 5, "c": ["x", "y", "x"]})
    target = pd.DataFrame({"c": ["new", "y"], "extra": 0, "fixed": [9, None], "a": [None, 4]})
    rows = TabularEncoder.fit(table(source), table(target)).encode(table(target))
    assert rows.tolist() == [[0, 0, 1, 0, 0], [2, 0, 0, 0, 1]]


def test_every_form_of_a_table_encodes_alike(tmp_path):
    frame = mixed_frame(np.random.default_rng(2))
    expected = TabularEncoder.fit(table(frame), None).encode(table(frame))
    frame.to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        data = read_table(path, ReadOptions())
        np.testing.assert_array_equal(TabularEncoder.fit(data, None).encode(data), expected)


@pytest.mark.parametrize(("form", "style"), [("counts", "counts"), ("sparse", "sparse")])
def test_dense_sparse_and_frame_encode_alike(form, style):
    x = sparse.csr_array(FORMS[form](np.random.default_rng(0))).toarray()
    forms = [from_array(x), from_array(sparse.coo_matrix(x)), table(pd.DataFrame(x))]
    encoders = [TabularEncoder.fit(data, None) for data in forms]
    for encoder in encoders:
        assert encoder.style == style
        for data in forms:
            np.testing.assert_allclose(encoder.encode(data), encoders[0].encode(forms[0]), atol=1e-5)


def test_counts_become_roots_of_shares():
    x = np.random.default_rng(0).poisson(0.9, (40, 100))
    roots = np.sqrt(x / x.sum(axis=1, keepdims=True))
    rows = TabularEncoder.fit(from_array(x), None).encode(from_array(x))
    np.testing.assert_allclose(rows[:, :100], (roots - roots.mean(axis=0)) / roots.std(axis=0), atol=1e-4)


def test_one_hots_beside_a_price_are_not_taken_for_counts():
    random = np.random.default_rng(0)
    x = np.column_stack([np.eye(600)[random.integers(0, 600, 99)], random.integers(0, 9999, 99)])
    assert TabularEncoder.fit(from_array(sparse.csr_array(x)), None).style == "measurements"


def test_many_categories_are_projected_and_stay_apart():
    frame = pd.DataFrame({name: [f"v{row // 2}" for row in range(500)] for name in "abcdefghi"})
    encoder = TabularEncoder.fit(table(frame), None)
    rows = encoder.encode(table(frame))
    assert rows.shape[1] <= 512
    np.testing.assert_array_equal((rows @ rows[::2].T).argmax(axis=1), np.arange(500) // 2)


def test_tf_idf_matches_scikit_learn():
    x = sparse.csr_array(np.random.default_rng(0).poisson(0.8, (30, 20)), dtype=np.float32)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(x).toarray()
    np.testing.assert_allclose(TfIdf.fit(x)(np, x).toarray(), expected, atol=1e-6)
    np.testing.assert_allclose(TfIdf.fit(-x)(np, -x.toarray()), -expected, atol=1e-6)


@pytest.mark.parametrize("zero_based", [True, False])
def test_svmlight_files_share_the_base_and_width_of_the_source(tmp_path, zero_based):
    def read(x):
        dump_svmlight_file(np.array(x), np.zeros(len(x)), str(tmp_path / "a.libsvm"), zero_based=zero_based)
        return read_array(tmp_path / "a.libsvm")

    source = read([[1, 2, 3], [0, 5, 0], [2, 1, 1]])
    encoder = TabularEncoder.fit(source, None)
    for target in read([[0, 5]]), read([[0, 5, 0, 0, 9]]):
        np.testing.assert_array_equal(encoder.encode(next(target.parts())), encoder.encode(source)[1:2])


@pytest.mark.parametrize(
    ("source", "other", "message"),
    [
        (np.eye(3), np.eye(4), "4 features, but the source has 3"),
        (np.eye(3), sparse.eye_array(2), "2 features, but the source has 3"),
        (np.eye(3), pd.DataFrame(np.eye(2)), "2 features, but the source has 3"),
        (np.eye(3), np.zeros((1, 8, 8)), "holds images"),
        (np.eye(2), [[0, 0], [0, -np.inf]], "row 1, column 1: -inf is infinite"),
        (np.eye(2), sparse.csr_array([[0, 0], [np.inf, 0]]), "row 1, column 0: inf is infinite"),
        (pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"a": [1], "c": [2]}), "no column 'b'"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), np.eye(2), "plain matrix"),
        (pd.DataFrame({"id": [1, 2]}), np.eye(2), "no column to learn from"),
    ],
)
def test_data_that_does_not_fit_is_refused(source, other, message):
    with pytest.raises(UserError, match=message):
        TabularEncoder.fit(dataset(source), None).encode(dataset(other))


def test_data_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(tabular, "MAX_ENCODED_VALUES", 8)
    with pytest.raises(UserError, match="limit of 8 values"):
        TabularEncoder.fit(from_array(np.eye(3)), None).encode(from_array(np.eye(3)))


def test_reading_and_encoding_do_not_import_jax():
    code = "import sys, fdd_jax.data.tables, fdd_jax.encoders.tabular; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_surf_features_are_counts(shared):
    data = read_array(shared / "data/office_caltech_surf/dslr_SURF_L10.mat")
    assert set(data.labels) == {str(label) for label in range(1, 11)}
    assert TabularEncoder.fit(data, None).style == "counts"


@pytest.mark.slow
def test_text_transfers_better_than_tf_idf(shared, monkeypatch):
    """Prints the table in docs/inputs.md."""
    monkeypatch.setenv("FDD_DATA_DIR", str(shared / "data"))
    posts = load_newsgroups()
    scores = []
    for task in (
        [11, 19, 10, 18],
        [4, 14, 5, 12],
        [8, 13, 9, 15],
        [15, 17, 14, 19],
        [4, 8, 5, 9],
        [2, 20, 3, 19],
    ):
        rows = [np.flatnonzero(np.isin(posts.groups, groups)) for groups in (task[:2], task[2:])]
        texts = [[posts.texts[row] for row in domain] for domain in rows]
        y_source, y_target = posts.groups[rows[0]] == task[1], posts.groups[rows[1]] == task[3]
        encoder = TabularEncoder.fit(*map(from_array, texts))
        tf_idf = TfidfVectorizer(sublinear_tf=True).fit(texts[0])
        pairs = (10, map(tf_idf.transform, texts)), (1, map(encoder.encode, map(from_array, texts)))
        scores.append(
            [LogisticRegression(alpha=1 / c).fit(s, y_source).score(t, y_target) for c, (s, t) in pairs]
        )
    print(np.round(100 * np.transpose(scores), 1), np.round(100 * np.mean(scores, axis=0), 1))
    baseline, ours = np.mean(scores, axis=0)
    assert ours > baseline + 0.02


def test_parts_say_which_columns_are_which_kind():
    notes = [f"the parcel number {row % 30} came late on day {row % 40}" for row in range(60)]
    frame = pd.DataFrame(
        {"note": notes, "colour": ["red", "blue", "green"] * 20, "size": [np.nan, *range(59)]}
    )
    data = from_frame(frame, "the frame", ReadOptions())
    encoder = TabularEncoder.fit(data)
    rows = encoder.encode(data)
    assert encoder.parts == {
        "numbers": slice(0, 2),
        "categories": slice(2, 5),
        "words": slice(5, rows.shape[1]),
    }
    assert rows[:3, encoder.parts["categories"]].tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
