import numpy as np
import pandas as pd
import pytest

from fdd_jax.data.table_files import frame_cells
from fdd_jax.encoders.columns import count_words, decide, find_vocabulary, read_categories, read_numbers
from fdd_jax.errors import UserError

NUMBERS = [str(number) for number in range(30)]


def cells(values):
    return frame_cells(pd.DataFrame({"c": values}), "data")


@pytest.mark.parametrize(
    ("values", "meaning"),
    [
        ([*NUMBERS, "", "NA", "n/a", "?", "NULL", "#DIV/0!"], "number"),
        (["TRUE", "false", ""], "number"),
        (["$5", "€ 6.50", "7 €"], "number"),
        (["true", "false", "maybe"] * 3, "category"),
        (["New York", "Rio de Janeiro", "NA"] * 9, "category"),
        (["1", "2", "J", "Q", "K"] * 9, "category"),
        (["1.2.10", "1.3.11", "10.0.0.1"] * 9, "category"),
        (pd.Categorical([3, 1, 2] * 9), "category"),
        (pd.cut(range(30), 3), "category"),
        ([f"it broke after {day} days" for day in range(30)], "text"),
        ([f"质量很好{day}" for day in range(30)], "text"),
        ([f"x{number}" for number in range(30)], "unused"),
        (["", ""], "unused"),
    ],
)
def test_meanings(values, meaning):
    assert decide(cells(values), "c").meaning == meaning


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ([*NUMBERS, "12 kg", "oops"], "row 30, column 'c': '12 kg'"),
        (["0", "1", "2"] * 9 + ["3+"] * 4, r"row 27, column 'c': '3\+'"),
        (NUMBERS + ["<5"] * 25, "'<5'"),
        (["1,234.5", "2,000"] * 9, "'1,234.5'.*thousands"),
        (["12,5", "3,25"] * 9, "'12,5'.*decimal comma"),
        (["(5)", "(6)", "7"], r"'\(5\)'"),
        (["1", "-inf"], "row 1, column 'c': '-inf' is infinite"),
        (["01/02/2024", "03/04/2024"], "day or the month first"),
        (["2024-01-31", "2024-02-30", "2024-03-01"], "'2024-02-30'"),
        (["31/01/2024", "30/01/2024", "01/29/2024"], "'01/29/2024'"),
        ([[1, 2], [3, 4]], "Column 'c' of data holds list"),
    ],
)
def test_doubtful_columns_are_refused_and_never_become_categories(values, fault):
    with pytest.raises(UserError, match=fault):
        read_numbers(cells(values), "c", decide(cells(values), "c"))


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-01-31", "2024-02-01T12:30:00Z", ""],
        ["2024/1/31", "2024-02-01 13:30:00+01:00", "NaT"],
        ["31.01.2024", "01.02.2024 12:30", ""],
        ["1/31/24", "2/1/24 12:30 PM", ""],
        ["31 Jan 2024", "February 1, 2024 12:30", ""],
        pd.to_datetime(["2024-01-31 01:00", "2024-02-01 13:30", None]).tz_localize("Europe/Paris"),
    ],
)
def test_dates_become_seconds(dates):
    seconds = read_numbers(cells(dates), "c", decide(cells(dates), "c"))
    np.testing.assert_array_equal(seconds, [1706659200, 1706659200 + 36.5 * 3600, np.nan])


def test_other_data_is_read_in_the_sense_of_the_source():
    day_first = decide(cells(["31/01/2024"]), "c")
    assert read_numbers(cells(["02/01/1970", "1970-01-03"]), "c", day_first).tolist() == [86400, 172800]
    for source, target in (["2024-01-31"], ["01/02/2024"]), (["2024-01-31"], [45322]), (NUMBERS, ["many"]):
        with pytest.raises(UserError, match="row 0, column 'c'"):
            read_numbers(cells(target), "c", decide(cells(source), "c"))


def test_categories_match_exactly_before_loosely():
    column = decide(cells(["AA", "Aa", "Zürich", ""] * 2), "c")
    assert column.categories == ["", "AA", "Aa", "Zürich"]
    found = read_categories(cells(["Aa", "AA", " ZU\u0308RICH", None, "Bern"]), "c", column)
    assert found.tolist() == [2, 1, 3, 0, -1]


def test_words_are_counted_in_any_script():
    vocabulary = find_vocabulary(["Café, café! 好 हिंदी a", "CAFE\u0301 很好 हिंदी a once"])
    assert vocabulary == ["café", "हिंदी", "好"]
    counts = count_words(["café好café new", ""], {word: at for at, word in enumerate(vocabulary)})
    assert counts.toarray().tolist() == [[2, 0, 1], [0, 0, 0]]
