"""Which reader a path or an object gets."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

from fdd_jax.data.arrays import with_labels
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.decoding import image_chunks, image_digests
from fdd_jax.data.sources import read_data, stream_data
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError

FRAME = pd.DataFrame({"size": [1.5, None, 3.0, 4.5], "town": ["Bern", "Köln", None, "Bern"]})
LABELS = ["007", "yes", "007", "yes"]
# The sizes standardised, whether each is missing, and the town as none, Bern or Köln.
ROWS = [[-(1.5**0.5), 0, 0, 1, 0], [0, 1, 0, 0, 1], [0, 0, 1, 0, 0], [1.5**0.5, 0, 0, 1, 0]]


def assert_frame(data):
    np.testing.assert_allclose(TabularEncoder.fit(data).encode(data), ROWS, atol=1e-6)


def picture(path, values=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.full((4, 4), values, np.uint8) if np.isscalar(values) else values).save(path)


@pytest.mark.parametrize(
    "name", ["a.csv.gz", "a.tsv.GZ", "a.csv.bz2", "a.txt", "a.jsonl", "a.jsonl.gz", "a.feather"]
)
def test_formats(tmp_path, name):
    frame, path = FRAME.assign(label=LABELS), tmp_path / name
    if "feather" in name:
        frame.to_feather(path)
    elif "jsonl" in name:
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_csv(path, sep="," if "csv" in name else "\t", index=False)
    data = read_data(path, ReadOptions())
    assert_frame(data)
    assert data.labels.tolist() == LABELS


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.set_axis([7, 5, 3, 1]),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"town": pl.Categorical}).lazy(),
        pa.Table.from_pandas,
    ],
)
def test_frames_of_any_library(convert):
    assert_frame(read_data(convert(FRAME), ReadOptions()))


@pytest.mark.parametrize(
    "column", [list, lambda cells: pd.Series(cells, dtype="string"), pl.Series, pa.array]
)
def test_texts_and_labels_in_a_column_of_any_library(column):
    data = with_labels(
        read_data(column([None, "a b", "c"]), ReadOptions(), ["note"]), column(["u", None, "v"])
    )
    assert data.content.sample.text("note").to_pylist() == ["", "a b", "c"]
    assert data.labels.tolist() == ["u", "", "v"]


def test_what_cannot_be_read_is_told_the_right_form(tmp_path):
    for name in "a.csv", "b.csv", "c.arff":
        (tmp_path / name).write_text("x,label\n1,a\n")
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(b"x,label\n" + b"1,a\n" * 999)[:-9])
    for data, message in {
        tmp_path / "c.arff": r"\.csv, .*\.jsonl",
        tmp_path / "cut.csv.gz": r"Cannot read .*cut\.csv\.gz",
        tmp_path: r"holds a\.csv, b\.csv.*fdd adapt a\.csv b\.csv TARGET",
        f"{tmp_path}/a.csv,{tmp_path}/b.csv": "several paths.*fdd adapt",
    }.items():
        with pytest.raises(UserError, match=message):
            read_data(data, ReadOptions())


@pytest.mark.parametrize("name", ["list.csv", "list.txt", "metadata.csv", "metadata.jsonl"])
def test_a_table_of_paths_is_a_list_of_images(tmp_path, name):
    files = ["sub/b.png", "sub/a.png"]
    for file in files:
        picture(tmp_path / file)
    frame = pd.DataFrame({"camera": [4, 5], "file_name": files, "label": ["cat", "dog"]})
    if name.endswith("jsonl"):
        frame.to_json(tmp_path / name, orient="records", lines=True)
    else:
        frame.to_csv(tmp_path / name, index=False)
    given = tmp_path if "metadata" in name else tmp_path / name
    for data in read_data(given, ReadOptions()), next(stream_data(given, ReadOptions())):
        assert (data.kind, data.items, data.labels.tolist()) == ("image_files", files, ["cat", "dog"])
    assert read_data(tmp_path / name, ReadOptions(id_column="file_name")).content.columns == ("camera",)
    (tmp_path / files[1]).unlink()
    with pytest.raises(UserError, match=r"sub/a\.png \(missing\).*id_column=file_name"):
        read_data(given, ReadOptions())


def test_features_beside_the_names_of_absent_images_are_a_table(tmp_path):
    frame = pd.DataFrame(np.eye(20)).add_prefix("f")
    frame.insert(0, "image", [f"p{row}.jpg" for row in range(20)])
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert read_data(tmp_path / "a.csv", ReadOptions()).content.id_column == "image"


@pytest.mark.parametrize(
    ("tops", "subfolders", "depth", "classes"),
    [
        ("site_a site_b", "bolt nut", None, "bolt nut"),
        ("site_a site_b", "images/bolt images/nut", None, "bolt nut"),
        ("bolt nut", "2019 2020", 1, "bolt nut"),
        ("bolt nut", "images", None, "bolt nut"),
        ("bolt nut", "test train", None, "bolt nut"),
        ("bus train", ".", None, "bus train"),
        ("empty full", ".", None, "empty full"),
    ],
)
def test_classes_are_the_folders_that_repeat(tmp_path, tops, subfolders, depth, classes):
    for top in tops.split():
        for subfolder in subfolders.split():
            picture(tmp_path / top / subfolder / "0.png")
    data = read_data(tmp_path, ReadOptions(class_depth=depth))
    assert sorted(set(data.labels)) == classes.split()
    assert ("site_a, site_b" in data.layout) == tops.startswith("site")


@pytest.mark.parametrize(
    ("splits", "inside"),
    [("train crossval test full", "0 1"), ("train dev", "0 1"), ("train extra", "0 1"), ("train test", ".")],
)
def test_splits_are_never_classes(tmp_path, splits, inside):
    for split in splits.split():
        for name in inside.split():
            picture(tmp_path / split / name / "0.png")
    with pytest.raises(UserError, match="holds the splits"):
        read_data(tmp_path, ReadOptions())


def test_the_source_decides_the_depth_of_image_files(tmp_path):
    picture(tmp_path / "source/a.png", np.full((4, 4), 4095, np.uint16))
    picture(tmp_path / "dim.png", np.full((4, 4), 819, np.uint16))
    source = read_data(tmp_path / "source", ReadOptions())
    dim, alone = (read_data(tmp_path / "dim.png", options) for options in (source.options, ReadOptions()))
    assert [next(image_chunks(data, 4, 1)).max() for data in (source, dim)] == [255, 51]
    assert image_digests(dim) != image_digests(alone)


def test_an_infrared_band_is_not_taken_for_transparency(tmp_path):
    picture(tmp_path / "a.tif", np.random.default_rng(0).integers(20, 200, (9, 9, 4), np.uint8))
    with pytest.raises(UserError, match=r"a\.tif .*neither a colour nor transparency"):
        next(image_chunks(read_data(tmp_path, ReadOptions()), 4, 3))
