from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fdd_jax.data.arrays import from_array
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.labels import MAX_CLASSES, class_indices, find_classes, typed, unknown_labels
from fdd_jax.errors import UserError


def labelled(y):
    return from_array(np.zeros((len(y), 1)), y, "source")


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([1, -1, 1], [-1, 1]),
        (np.arange(10, 0, -1), list(range(1, 11))),
        (np.array([2.0, 1.0, np.nan], np.float32), [1.0, 2.0]),
        ([0.5, -1.5] * 4, [-1.5, 0.5]),
        (np.array([True, False]), [False, True]),
        (pd.Series([3, None, 2], dtype="Int64"), [2, 3]),
        (["class10", "Class9", None, "=1+1"], ["=1+1", "Class9", "class10"]),
        (["10", "007", "7"], ["007", "7", "10"]),
        (np.array([b"b", b"a"]), ["a", "b"]),
    ],
)
def test_classes_come_back_in_order_and_in_their_own_type(y, classes):
    data = labelled(y)
    found = typed(find_classes(data), data.label_type).tolist()
    assert found == classes
    assert list(map(type, found)) == list(map(type, classes))


def test_a_float_and_an_int_name_the_same_class():
    assert labelled([1.0, np.nan, 2.0]).labels.tolist() == ["1", "", "2"]
    assert class_indices(np.array(["2.0", "1", "01", "1.5"]), ["1", "2"]).tolist() == [1, 0, -1, -1]
    assert class_indices(np.array(["TRUE", "false"]), ["False", "True"]).tolist() == [1, 0]


def test_labels_are_matched_by_name_and_unknown_ones_are_listed():
    labels = np.array(["dog", "", "emu10", "Cat", "emu9", "dog"], dtype=object)
    indices = class_indices(labels, ["cat", "cow", "dog"])
    assert (indices.tolist(), indices.dtype) == ([2, -1, -1, 0, -1, 2], np.int32)
    assert unknown_labels(labels, ["cat", "cow", "dog"]) == ["emu9", "emu10"]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([None, None], "source has no labels"),
        (["cat", "cat", None], "only one class, 'cat'"),
        ([f"name {i}" for i in range(100)], "seldom repeat"),
        ([1, np.inf], "infinite"),
        (np.arange(MAX_CLASSES + 1), "task=regression"),
        ([0, 1, 2, -1], "-1 beside 0, 1, 2.*minus_one"),
        (["cat", "dog", "cat|dog"], "'cat|dog', and so gives several labels"),
        (["cat", "dog", "car", "cat dog", "dog car"], "several labels"),
        (["['cat']", "['dog']", "['cat', 'dog']"], "several labels"),
        ([["cat"], ["cat", "dog"]], "several labels"),
        ([[1, 1, 0], [0, 1, 0]], "several labels"),
        (np.repeat(np.arange(MAX_CLASSES + 1), 3), "limit of 10,000"),
    ],
)
def test_labels_that_cannot_train_are_refused(y, message):
    with pytest.raises(UserError, match=message):
        find_classes(labelled(y))


def classes_of(y, declared=False, **options):
    return find_classes(replace(labelled(y), options=ReadOptions(**options)), declared)


def test_labels_that_differ_in_case_or_spaces_are_one_but_for_single_letters():
    y = ["yes", "Yes", "yes", "not sure", "Not  Sure", "not sure", "a", "A"]
    assert classes_of(y) == ["A", "a", "not sure", "yes"]
    assert class_indices(np.array(y), classes_of(y)).tolist() == [3, 3, 3, 2, 2, 2, 1, 0]
    assert class_indices(np.array(["Aa", "AA", "aa"]), classes_of(["AA", "Aa"], keep_case=True)).tolist() == [
        1,
        0,
        -1,
    ]


def test_settings_decide_doubtful_labels():
    assert classes_of([-1, 0, 1], minus_one="class") == ["-1", "0", "1"]
    assert classes_of([-1, 0, 1], minus_one="unlabelled") == ["0", "1"]
    assert len(classes_of(np.arange(100) * 37, declared=True)) == 100


def test_what_only_resembles_doubtful_labels_is_left_alone():
    assert len(classes_of(np.repeat(np.arange(65), 5))) == 65
    assert classes_of([-2, -1, 0, 1]) == ["-2", "-1", "0", "1"]
    assert len(classes_of(["red", "wine", "red wine", "Smith, J"])) == 4
