"""A sheet of target labels, as people and spreadsheets leave it."""

import pandas as pd
import pytest

from fdd_jax.data.answers import read_answers
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.sources import read_data
from fdd_jax.errors import UserError

CLASSES = ["007", "=sum", "Café"]
SHEET = "item,label,note\n003,Café,é\n001,007,x\n=a,=sum,y\n002,,z\n"
EXPECTED = ["007", "", "Café", "=sum"]


@pytest.fixture
def read(tmp_path):
    def labels(content, name="sheet.csv", classes=CLASSES, target="id,note\n001,x\n002,z\n003,é\n=a,y\n"):
        (tmp_path / "target.csv").write_text(target, "utf-8")
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        data = read_data(tmp_path / "target.csv", ReadOptions())
        return read_answers(str(tmp_path / name), data, data.options, classes).labels.tolist()

    return labels


@pytest.mark.parametrize(
    "content",
    [
        SHEET,
        SHEET.replace(",", ";").replace("\n", "\r\n").encode("cp1252") + b";;\r\n",
        SHEET.replace(",", "\t").encode("utf-16"),
        b"\xef\xbb\xbf" + SHEET.encode(),
        "My labels\n\nLabel, Item\n7,1\n'=sum,'=a\n café ,3.0\n?,2\n",
        SHEET + "003,CAFÉ,again\n999,,not an item and not labelled\n",
        SHEET.replace("item", "id").replace("002,,", "002,-1,"),
    ],
    ids=["as written", "German Excel", "Unicode text", "BOM", "retyped", "repeated", "by ID"],
)
def test_every_way_to_save_it_gives_the_same_labels(read, content):
    assert read(content) == EXPECTED


def test_a_workbook(read, tmp_path):
    pd.DataFrame({"item": [3, 1], "label": ["Café", 7]}).to_excel(tmp_path / "s.xlsx", index=False)
    assert read(None, "s.xlsx") == ["007", "", "Café", ""]


def test_values_may_have_a_decimal_comma(read):
    assert read("item;label\n001;1,5\n002;\n003;-1\n", classes=[]) == ["1.5", "", "-1.0", ""]
    with pytest.raises(UserError, match="row 3, column 'label': 'tall' is not a finite number"):
        read("item,label\n001,1.5\n002,tall\n", classes=[])


def test_rows_are_numbered_where_ids_repeat_and_a_feature_may_be_called_item(read):
    target = "id,item\n1,hat\n1,cap\n"
    assert read("item,label,item (feature)\n1,007,cap\n", target=target) == ["", "007"]
    assert read("item,label\n1,007\n", target="id,item,size\n1,hat,2\n1,cap,3\n") == ["", "007"]


@pytest.mark.parametrize(
    "content, message",
    [
        (SHEET.replace("Café", "Cafe"), "row 2: 'Cafe' is not one of the source's classes.*nearest is Café"),
        (SHEET.replace("007", "tea"), "row 3: 'tea' .*if it is a new class"),
        (SHEET.replace("003", "1.2E+11"), "row 2: '1.2E\\+11' names no single item"),
        (SHEET + "3,007,x\n", "row 6 gives '3' the label '007', and row 2 gives it 'Café'"),
        ("item,label\n001,\n", "gives no item a label"),
        ("item,answer\n001,007\n", "needs the columns item and label"),
        ("item,label\n", "no rows"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)
