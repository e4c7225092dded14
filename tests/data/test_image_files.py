import os
import unicodedata

import pytest

from fdd_jax.data import image_files
from fdd_jax.data.image_files import read_image_folder
from fdd_jax.errors import UserError


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"not decoded yet")
    return folder


@pytest.mark.parametrize(
    "expected",
    [
        {"cat/a.JPG": "cat", "cat/more/b.png": "cat", "dog/a.webp": "dog"},
        {"images/007/a.bmp": "007", "images/=1+1/a.tif": "=1+1"},
        {"export/images/cat/a.jpg": "cat", "export/images/dog/a.jpg": "dog"},
        {"images/cat/a.jpg": "cat", "images/dog/a.jpg": "dog", "preview.png": ""},
        {"10.jpg": "", "2.jpg": "", "a.jpg": ""},
        {"images/a.jpg": "", "images/b.jpg": ""},
        {"cat/a.jpg": "cat", "cat/b.jpg": "cat"},
        {"images/cat/a.jpg": "cat"},
        {"a.jpg": "", "cat/a.jpg": "cat", "z.jpg": ""},
    ],
)
def test_layouts_give_sorted_items_and_their_classes(tmp_path, expected):
    junk = [".DS_Store", "Thumbs.db", "__MACOSX/cat/a.jpg", "._x.jpg", "README.md", ".thumbnails/a.png"]
    data = read_image_folder(make(tmp_path, *reversed(expected), *junk))
    assert list(zip(data.items, data.labels, strict=True)) == list(expected.items())
    assert data.content == [str(tmp_path / item) for item in expected]


def test_one_file_is_one_unlabelled_item(tmp_path):
    data = read_image_folder(make(tmp_path, "cat/a.jpg", "cat/b.jpg") / "cat/b.jpg")
    assert (data.items, list(data.labels)) == (["b.jpg"], [""])


def test_class_names_from_macos_match_other_systems(tmp_path):
    data = read_image_folder(make(tmp_path, unicodedata.normalize("NFD", "café/a.jpg"), "tea/a.jpg"))
    assert list(data.labels) == ["caf\u00e9", "tea"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, "set/cat/a.jpg", "elsewhere/b.jpg")
    os.symlink(tmp_path / "elsewhere", tmp_path / "set/dog")
    os.symlink(tmp_path / "set", tmp_path / "set/cat/loop")
    assert read_image_folder(tmp_path / "set").items == ["cat/a.jpg", "dog/b.jpg"]


def test_empty_files_and_broken_links_are_named(tmp_path):
    make(tmp_path, "a.jpg")
    (tmp_path / "b.jpg").touch()
    os.symlink(tmp_path / "gone", tmp_path / "c.jpg")
    with pytest.raises(UserError, match=r"b\.jpg \(empty\), c\.jpg \(missing\)"):
        read_image_folder(tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["README.md"], "holds no images"),
        (["train/cat/a.jpg", "test/cat/a.jpg"], "splits test, train"),
        (["a.jpg", "b.jpg", "c.jpg"], "limit of 2 images"),
    ],
)
def test_refused_folders(tmp_path, monkeypatch, names, message):
    monkeypatch.setattr(image_files, "MAX_IMAGES", 2)
    with pytest.raises(UserError, match=message):
        read_image_folder(make(tmp_path, *names))
