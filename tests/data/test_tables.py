import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.labels import find_classes
from fdd_jax.data.tables import files, from_frame, read_table, stream_table, table
from fdd_jax.data.tables.dates import parse_dates
from fdd_jax.data.tables.numbers import parse_numbers
from fdd_jax.errors import UserError

CLEAN = "size,town,kind\n1.5,Zürich,007\n-2.25,NA,yes\n,Bern,NA\n"


@pytest.fixture
def read(tmp_path):
    def read(text, columns=(), stored_as="utf-8", **options):
        path = tmp_path / "data [1].csv"
        path.write_bytes(text.encode(stored_as))
        return read_table(path, ReadOptions(**options), columns)

    return read


def assert_clean(data):
    cells = data.content.sample
    size, town = data.content.columns
    np.testing.assert_array_equal(parse_numbers(cells, size)[0], [1.5, -2.25, np.nan])
    assert cells.text(town).to_pylist() == ["Zürich", "NA", "Bern"]
    assert (data.labels.tolist(), data.items) == (["007", "yes", "NA"], range(3))


@pytest.mark.parametrize("columns", [(), ("size", "town")])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2).rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n", 1),
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        CLEAN.replace("size,town,kind", "Size,TOWN ,Kind"),
        CLEAN.replace("-", "−").replace("1.5", "150%"),
        "Survey, final; v2\n\n" + CLEAN,
        "Kind,,\n,,\n" + CLEAN,
        '"A title\non two lines"\nsep=,\n' + CLEAN,
    ],
)
def test_files_as_people_save_them(read, text, columns):
    assert_clean(read(text, columns, label="kind"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_a_setting(read, encoding):
    with pytest.raises(UserError, match="Set encoding"):
        read(CLEAN, stored_as=encoding, label="kind")
    assert_clean(read(CLEAN, stored_as=encoding, encoding=encoding, label="kind"))


def test_a_wrong_encoding_is_noticed_late_in_the_file(read):
    with pytest.raises(UserError, match="Set encoding"):
        read("a,b\n" + "1,x\n" * 9000 + "1,ü\n", stored_as="cp1252")


def test_decimal_commas_do_not_pass_for_separators(read):
    data = read("a;b\n1,5;2,5\n3,5;4,5\n")
    assert parse_numbers(data.content.sample, "b")[0].tolist() == [2.5, 4.5]


def test_a_workbook_with_notes_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet()
    rows = [["Survey"], [], ["size", "town", "kind"], [1.5, "Zürich", "007"], [], [-2.25, "NA", "yes"]]
    for row in [*rows, ["#DIV/0!", "Bern", "NA"]]:
        sheet.append([None, *row])
    book.save(tmp_path / "a.xlsx")
    data = read_table(tmp_path / "a.xlsx", ReadOptions(label="kind"))
    assert_clean(data)
    assert data.content.sample.rows.tolist() == [4, 6, 7]


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "semicolons.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "a.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False, lineterminator="\r\n"),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("seed", range(6))
def test_what_is_written_reads_back(tmp_path, name, seed):
    random = np.random.default_rng(seed)
    count = random.integers(1, 70)
    pieces = ["a", "é", "語", ",", ";", "\t", "|", '"', "'", "\n", " ", "#", "<script>", "007", "NA"]
    frame = pd.DataFrame(
        {
            "id": [f"{i:04}" for i in range(count)],
            "real": random.normal(size=count) * 10.0 ** random.integers(-9, 9, count),
            "whole": random.integers(-(10**9), 10**9, count),
            "flag": random.random(count) < 0.5,
            "day": pd.to_datetime(random.integers(0, 2 * 10**9, count), unit="s"),
            "text, free": ["x" + "".join(random.choice(pieces, 6)) + "x" for _ in range(count)],
            "label": random.choice(["007", "yes", "NA", "1e3", "+1"], count),
        }
    )
    frame.loc[random.random(count) < 0.2, "real"] = np.nan
    frame = frame[random.permutation(frame.columns)]
    WRITERS[name](frame, tmp_path / name)
    for data in read_table(tmp_path / name, ReadOptions()), from_frame(frame, "f", ReadOptions("label")):
        cells = data.content.sample
        assert list(data.content.columns) == [c for c in frame.columns if c not in ("id", "label")]
        assert (data.items, data.labels.tolist()) == (frame["id"].tolist(), frame["label"].tolist())
        for column in "real", "whole", "flag":
            np.testing.assert_allclose(
                parse_numbers(cells, column)[0], frame[column].astype(float), rtol=1e-14
            )
        seconds = [moment.timestamp() for moment in frame["day"]]
        np.testing.assert_allclose(parse_dates(cells, "day")[0], seconds, atol=1e-2, rtol=0)
        assert cells.text("text, free").to_pylist() == frame["text, free"].tolist()


@pytest.mark.parametrize(
    ("header", "label"), [("a,Class", "Class"), ("target,b", "target"), ("y,label", None), ("a,b", None)]
)
def test_the_label_column_is_found_if_there_is_exactly_one(read, header, label):
    data = read(f"A title\n{header}\ny,y\nn,n\n")
    assert data.content.label_column == label
    assert data.labels.tolist() == (["y", "n"] if label else ["", ""])


def test_a_target_may_lack_labels_and_have_other_columns_in_any_order(read):
    data = read("notes,b,a\nx,1,2\n", ("a", "b"), label="kind", id_column="patient")
    assert (data.content.columns, data.labels.tolist(), data.items) == (("a", "b"), [""], range(1))
    assert read("a,kind\n1,\n2,cat\n", ("a",), label="kind").labels.tolist() == ["", "cat"]


@pytest.mark.parametrize(
    ("name", "cell", "is_id"),
    [
        ("ID", lambda i: i // 2, True),
        ("PassengerId", lambda i: i, True),
        ("", lambda i: i, True),
        ("specimen", lambda i: f"S-{i}", True),
        ("store_id", lambda i: i % 3, False),
        ("age", lambda i: 20 + i, False),
        ("acid", lambda i: i, False),
        ("index", lambda i: i + 0.5, False),
        ("visit", lambda i: f"2024-01-{i + 1:02}T10:00", False),
        ("review", lambda i: f"good value {i}", False),
    ],
)
def test_ids_are_found_only_where_that_is_safe(read, name, cell, is_id):
    data = read(f"{name},x\n" + "".join(f"{cell(i)},1\n" for i in range(12)))
    assert data.content.columns == (("x",) if is_id else (name, "x"))
    assert data.items == ([str(cell(i)) for i in range(12)] if is_id else range(12))


def test_id_and_ignored_columns_are_settings(read):
    data = read("a,b,c,y\n007,2,3,=1+1\n", id_column="a", ignore_columns=("c",))
    assert (data.items, data.content.columns, data.content.id_column) == (["007"], ("b",), "a")
    assert data.labels.tolist() == ["=1+1"]


def test_a_frame_keeps_every_row_and_guesses_no_label():
    data = from_frame(pd.DataFrame({"x": [1, None], "y": [2, None], 3: [1, "a"]}), "f", ReadOptions())
    assert (len(data), data.content.columns) == (2, ("x", "y", "3"))


def test_stored_label_types_are_kept(tmp_path):
    pd.DataFrame({"x": [1, 2, 3], "y": pd.array([1, None, -1], "Int64")}).to_parquet(tmp_path / "a.parquet")
    data = read_table(tmp_path / "a.parquet", ReadOptions())
    assert (data.labels.tolist(), data.label_type) == (["1", "", "-1"], "int")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (CLEAN, {"label": "knid"}, "no column 'knid'. Its columns are 'size', 'town', 'kind'"),
        (CLEAN, {"ignore_columns": ("twon",)}, "no column 'twon'"),
        (CLEAN, {"columns": ("size", "age")}, "no column 'age'"),
        (CLEAN, {"encoding": "klingon"}, "Unknown encoding"),
        ("", {}, "is empty"),
        ("\n \n", {}, "no rows"),
        ("a,b", {}, "no rows"),
        ("a,b\n,\n", {}, "no rows"),
        ("a,a,y\n1,2,3\n", {}, "more than one column called 'a'"),
        ("a,,y\n1,2,3\n", {}, "row 2.*no name above it"),
        ("0.5,1.5\n2.5,3.5\n", {}, "Add a header"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", {}, "row 4: '3,4,5' has 3 cells"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", {}, "row 4: '7,8' has 2 cells"),
        ("a,b\n1,2,3\n4,5,6\n", {"columns": ("a", "b")}, "no name above it"),
        ('a,b\n1,"x\n2,y\n3,z\n', {}, "line 2: a cell opens with a quote"),
        ('a,b\n0,w\n1,"x\n2,y\n3,"z"\n', {}, "line 3: a cell opens with a quote"),
        ('a,b\n"x,1\ny,2\n', {}, "line 2: a cell opens with a quote"),
        ("a,b\nx,1\n \ny,2\nTotal,3\n", {}, "row 5.*totals"),
    ],
)
def test_faults_are_named(read, text, settings, message):
    with pytest.raises(UserError, match=message):
        read(text, **settings)


def test_messages_about_labels_name_the_column(read):
    with pytest.raises(UserError, match=r"Column 'price' of .* seldom repeat.*task=regression"):
        find_classes(read("a;price\n" + "".join(f"1;{37 * at}\n" for at in range(30)), label="price"))


def test_a_row_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_ROW_BYTES", 2**12)
    with pytest.raises(UserError, match="past the limit"):
        read("a,b\n1,2\n1," + "x" * 2**14 + "\n")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_missing_and_truncated_files_are_named(tmp_path, name):
    path = tmp_path / name
    with pytest.raises(UserError, match=name):
        read_table(path, ReadOptions())
    WRITERS[name](pd.DataFrame({"a": range(99)}), path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(UserError, match=name):
        read_table(path, ReadOptions())


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_large_file_is_sampled_evenly_and_read_again(tmp_path, monkeypatch, name):
    monkeypatch.setattr(table, "CHUNK_ROWS", 300)
    monkeypatch.setattr(table, "SAMPLE_BYTES", 4000)
    path, frame = tmp_path / name, pd.DataFrame({"x": np.arange(2000), "y": np.arange(2000) % 3})
    WRITERS[name](frame, path)
    chunks = list(stream_table(path, ReadOptions("y"), ["x"]))
    assert max(map(len, chunks)) == 300
    assert [item for chunk in chunks for item in chunk.items] == list(range(2000))

    data = read_table(path, ReadOptions("y"), ["x"])
    sample = parse_numbers(data.content.sample, "x")[0]
    assert 100 < len(sample) < 600 and 850 < sample.mean() < 1150
    assert np.concatenate([parse_numbers(cells, "x")[0] for cells in data.content.chunks()]).tolist() == [
        *range(2000)
    ]
    assert data.labels.tolist() == frame["y"].astype(str).tolist()

    WRITERS[name](frame[["x"]], path)
    unlabelled = read_table(path, ReadOptions("y"), ["x"])
    np.testing.assert_array_equal(parse_numbers(unlabelled.content.sample, "x")[0], sample)
    with pytest.raises(UserError, match="changed while"):
        data.content.chunks()


def test_the_labels_of_a_large_file_hold_no_more_memory_than_they_need(tmp_path):
    (tmp_path / "wide.csv").write_text("x,label\n" + f"{'1' * 1000},a\n" * 12_000)
    before = pa.total_allocated_bytes()
    labels = read_table(tmp_path / "wide.csv", ReadOptions()).annotations
    assert len(labels) == 12_000 and pa.total_allocated_bytes() - before < 500_000
