import unicodedata

import pytest

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.image_lists import read_image_list
from fdd_jax.errors import UserError

ITEMS = ["Real World/Drill/1 a.jpg", "Real World/café/2.PNG", "Art/Drill/1 a.jpg"]
CLEAN = f"{ITEMS[0]} 10\n{ITEMS[1]} 2\n{ITEMS[2]} 0\n"


@pytest.fixture
def read(tmp_path):
    for item in ITEMS:
        (tmp_path / item).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / item).write_bytes(b"not decoded yet")

    def read(text, saved_as="utf-8", **options):
        (tmp_path / "list.txt").write_bytes(text.encode(saved_as))
        return read_image_list(tmp_path / "list.txt", ReadOptions(**options))

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "# made by hand\n\n" + CLEAN.replace("\n", "  \n \n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("g ", "g\t").replace("G ", "G,"),
        f'"{ITEMS[0]}" 10\n"{ITEMS[1]}" "2"\n{ITEMS[2]} 0',
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_saved_forms_read_like_the_clean_list(read, tmp_path, text):
    data = read(text)
    assert data.content == [str(tmp_path / item) for item in ITEMS]
    assert (list(data.labels), data.label_type) == (["10", "2", "0"], "int")


def test_labels_are_optional_and_stay_text(read):
    data = read(f"{ITEMS[0]} 007\n{ITEMS[1]}\n{ITEMS[2]} power drill")
    assert (data.items, list(data.labels), data.label_type) == (ITEMS, ["007", "", "power drill"], "str")


@pytest.mark.parametrize("prefix", ["/data/office-home/images/", "D:\\sets\\home\\"])
def test_another_machines_paths_are_found_under_root(read, tmp_path, prefix):
    data = read("".join(prefix + line for line in CLEAN.splitlines(keepends=True)), root=str(tmp_path))
    assert data.items == ITEMS
    assert data.content == [str(tmp_path / item) for item in ITEMS]


def test_a_missing_image_is_not_replaced_by_its_namesake(read, tmp_path):
    (tmp_path / "3.jpg").write_bytes(b"another image")
    with pytest.raises(UserError, match=r"line 2, Art/Drill/3\.jpg \(missing\)"):
        read(f"/data/{ITEMS[0]} 0\n/data/Art/Drill/3.jpg 1", root=str(tmp_path))


def test_another_encoding_is_named_and_can_be_set(read):
    with pytest.raises(UserError, match="set encoding"):
        read(CLEAN, "cp1252")
    assert read(CLEAN, "cp1252", encoding="cp1252").items == ITEMS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "holds no images"),
        (f"{ITEMS[0]} 1 2", "line 1 .* gives several labels"),
        ("x" * 10_000, "line 1 is over the limit"),
        (
            CLEAN + "".join(f"/far/{i}.jpg 0\n" for i in range(7)),
            r"7 of the 10.*line 4.*and 2 more.*set root",
        ),
    ],
)
def test_refused_lists(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_cdans_list_finds_office31(shared):
    options = ReadOptions(root=str(shared / "data/office31"))
    data = read_image_list(shared / "data/image_lists/cdan/office/dslr_list.txt", options)
    assert (len(data), data.items[0], data.labels[0]) == (498, "dslr/images/calculator/frame_0001.jpg", "5")
