import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fdd_jax.data.arrays import with_labels
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.labels import class_indices, find_classes
from fdd_jax.data.sources import read_data
from fdd_jax.encoders.giveaways import blank_rows, name_label_copies
from fdd_jax.encoders.misfits import check_fit, find_misfits, probe
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError


def people(seed, count=300):
    """The label follows sex, weight, heat and change. Ward, noise and firmware have no part in it."""
    random = np.random.default_rng(seed)
    z, sex = random.normal(size=(4, count)), random.choice(["F", "M"], count)
    columns = {"sex": sex, "weight": 70 + 10 * z[0], "heat": 20 + 3 * z[1], "change": z[2], "noise": z[3]}
    frame = pd.DataFrame(columns | {"ward": random.choice(["east", "west"], count), "firmware": 3})
    return frame, (z[:3].sum(axis=0) + 2 * (sex == "F") > 1).astype(int)


def check(target, **options):
    frame, labels = people(0)
    source = read_data(frame, ReadOptions())
    encoder, data = TabularEncoder.fit(source), read_data(target, ReadOptions(**options))
    return check_fit(
        encoder, data, encoder.encode(data), probe(encoder.encode(source), labels, np.arange(300))
    )


TARGET = people(1)[0]
BROKEN = [
    ("sex", TARGET.sex.replace({"F": "Female", "M": "Male"}), "'Female'.*only 'F', 'M'"),
    ("sex", TARGET.sex.replace({"F": "Female"}), "'Female'"),
    ("sex", np.where(TARGET.sex == "F", 1, 0), "'1'"),
    ("sex", "", "is empty"),
    ("weight", np.nan, "is empty"),
    ("weight", TARGET.weight * 2.2, "other units"),
    ("weight", TARGET.weight / 1000, "other units"),
    ("heat", TARGET.heat * 1.8 + 32, "other units"),
    ("heat", TARGET.heat + 273, "other units"),
    ("change", TARGET.change * 100, "other units"),
    ("change", TARGET.change / 100, "other units"),
]


@pytest.mark.parametrize(("column", "values", "fault"), BROKEN)
def test_a_broken_column_that_matters_stops_unless_it_is_accepted(column, values, fault, caplog):
    target = TARGET.assign(**{column: values})
    with pytest.raises(UserError, match=rf"column '{column}' .*{fault}.*accept_columns=\[{column}\]"):
        check(target)
    assert check(target, accept_columns=(column.upper(),)) == (column,)
    assert f"column '{column}'" in caplog.text


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("ward", "annex"),
        ("noise", np.nan),
        ("noise", TARGET.noise * 1000),
        ("firmware", 900),
        ("sex", TARGET.sex.mask(TARGET.index < 45, "X")),
        ("weight", TARGET.weight.mask(TARGET.index > 5)),
        ("heat", TARGET.heat - 16),
    ],
)
def test_what_does_not_matter_or_may_be_a_real_shift_is_only_named(column, values, caplog):
    check(TARGET.assign(**{column: values}))
    assert f"column '{column}'" in caplog.text


def test_data_like_the_source_passes_in_silence_and_one_odd_row_is_named(caplog):
    for count in 1, 2, 5, 20, 300:
        assert check(TARGET[:count]) == ()
    assert not caplog.text
    check(TARGET[:1].assign(sex="Female"))
    assert "'Female'" in caplog.text


def test_no_real_shift_counts_as_broken(shared):
    folder = shared / "data/shifts/tables"
    for task in json.loads((folder / "tasks.json").read_text()):
        frame = pd.read_parquet(folder / task["file"])
        source, target = (
            read_data(frame[frame.domain.isin(names)].drop(columns="domain"), ReadOptions("label"))
            for names in (task["source"], [task["target"]])
        )
        encoder = TabularEncoder.fit(source)
        assert [misfit for misfit in find_misfits(encoder, target) if misfit.level == "broken"] == []
        if task["kind"] == "classification":
            labels = class_indices(source.labels, find_classes(source))
            name_label_copies(encoder, source, encoder.encode(source), labels, find_classes(source))


@pytest.mark.parametrize(
    ("copy", "named", "refused"),
    [
        (lambda frame, y: frame.assign(label=y), "'label'", True),
        (lambda frame, y: frame.assign(outcome=np.array(["No", "yes", "maybe"])[y]), "'outcome'", True),
        (lambda frame, y: frame.assign(outcome=np.array(["F", "M", "X"])[y]), "'outcome'", False),
        (lambda frame, y: frame.assign(is_1=y == 1, is_2=y == 2), "'is_1', 'is_2'", False),
        (lambda frame, y: np.column_stack([frame.noise, 7.5 * y]), "'1'", False),
    ],
)
def test_a_copy_of_the_label_is_named(copy, named, refused, caplog):
    def check(x, accepted=()):
        source = with_labels(read_data(x, ReadOptions(accept_columns=accepted)), y)
        encoder = TabularEncoder.fit(source)
        name_label_copies(encoder, source, encoder.encode(source), y, ["no", "yes", "maybe"])

    y = np.arange(len(TARGET)) % 3
    check(copy(TARGET, y), accepted=("label", "outcome", "is_1", "1"))
    check(TARGET.assign(hint=y == 1))
    assert not caplog.text
    if refused:
        with pytest.raises(UserError, match=f"Column {named} of .* is a copy of the label"):
            check(copy(TARGET, y))
    else:
        check(copy(TARGET, y))
        assert f"Column {named} of" in caplog.text


def test_a_copy_of_a_numeric_label_is_named():
    values = np.random.default_rng(0).normal(size=len(TARGET)).astype(np.float32)
    source = read_data(TARGET.assign(label_in_cents=100 * values.astype(float)), ReadOptions())
    encoder = TabularEncoder.fit(source)
    with pytest.raises(UserError, match=r"'label_in_cents' of .* is a copy"):
        name_label_copies(encoder, source, encoder.encode(source), values, [])


def test_rows_with_no_feature_are_found():
    source = pd.DataFrame({"x": [1, 2, None, 4], "pain": ["None", "mild", "", "None"]})
    later = pd.DataFrame({"x": ["", "NA", "?", "", "1"], "pain": ["", "n/a", "None", "new", ""]})
    encoder = TabularEncoder.fit(read_data(source, ReadOptions()))
    assert blank_rows(encoder, read_data(later, ReadOptions())).tolist() == [True, True, False, False, False]
    x = np.array([[1, 2], [np.nan, 1], [np.nan, np.nan], [0, 0]])
    data = read_data(x, ReadOptions())
    for content in x, sparse.csr_array(x):
        found = blank_rows(TabularEncoder.fit(data), replace(data, content=content))
        assert found.tolist() == [False, False, True, False]
