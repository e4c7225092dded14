from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.tables.files import frame_cells
from fdd_jax.encoders.columns import decide, read_categories, read_numbers
from fdd_jax.encoders.words import count_words, find_vocabulary
from fdd_jax.errors import UserError

NUMBERS = [str(number) for number in range(30)]


def cells(values, separator=",", **options):
    return replace(
        frame_cells(pd.DataFrame({"c": values}), "data", ReadOptions(**options)), separator=separator
    )


@pytest.mark.parametrize(
    ("values", "meaning"),
    [
        ([*NUMBERS, "", "NA", "n/a", "?", "NULL", "#DIV/0!"], "number"),
        (["TRUE", "false", ""], "number"),
        (["$5", "$ 6.50", "7"], "number"),
        (["10th", "11th", "HS-grad", "Masters"] * 9, "category"),
        (["3 stars", "4 stars", "5 stars", "unrated"] * 9, "category"),
        (["gas_1", "gas_2", "Q1", "Room 5"] * 9, "category"),
        (["4A", "4B", "5A"] * 9, "category"),
        (["1 bed 1 bath", "2 bed 1 bath"] * 9, "category"),
        (["2x4", "2x6", "4x4"] * 9, "category"),
        (["14Mar21", "15Mar21"], "date"),
        ([f"{number} {street}" for number in range(9) for street in ("Elm St", "Oak Road")] * 3, "category"),
        (["".join(words) for words in permutations(["บริการ", "ดีมาก", "สินค้า", "ส่งเร็ว"])], "text"),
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
        (["12,5", "3,25", "4.75"], "'4.75' is not a plain number with a decimal comma"),
        (["1,234", "939"], "'1,234'.*decimal_mark"),
        (["939", "3.452", "216"], "row 1, column 'c': '3.452'.*decimal_mark"),
        ([f"{n} kg" for n in NUMBERS] + ["900 g"], "'900 g' is not a number in kg"),
        ([f"{n} {unit}" for n in NUMBERS for unit in ("kg", "lb", "g")], "'0 lb' is not a number in kg"),
        ([f"{n}k" for n in NUMBERS] + ["800"], "'800'"),
        (["$5", "$6", "€7"], "'€7'"),
        (["12%", "15", "20%"], "'15' has no % sign"),
        (["14 mars 2021", "2 avril 2021"], "'14 mars 2021' is not a date"),
        (["36", "38", "40", "42", "44", "46", "48", "XL"] * 20, "'XL'.*column_kinds"),
        (["21/02/78", "23/04/42", "14/05/75"], "'23/04/42'.*earliest_year"),
        (["24/01/15", "24/02/03", "24/03/28"], "date_order"),
        (["2024-01-31 10:00 EST"] * 3, "'2024-01-31 10:00 EST' is not a date"),
        (["1", "-inf"], "row 1, column 'c': '-inf' is infinite"),
        (["01/02/2024", "03/04/2024"], "date_order"),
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
        ["2024-01-31 00:00:00 UTC", "2024/02/01 12:30 PM", ""],
        ["Wed, 31 Jan 2024 00:00:00 GMT", "Thu Feb 1 12:30:00 2024", ""],
        ["31st January 2024", "Feb 1, 2024 at 12:30 p.m.", ""],
        ["31-Jan-24", "2024-02-01 13:30 GMT+1", ""],
        ["2024年1月31日", "20240201T123000Z", ""],
        ["31 Jan 2024", "February 1, 2024 12:30", ""],
        ["2024 Jan 31", "Thu Feb 01 13:30:00 +0100 2024", ""],
        ["2024.01.31.", "2024:02:01 12:30:00", ""],
        ["2024-01-31_00-00-00", "01/Feb/2024:13:30:00 +0100", ""],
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


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["9,869.21", "1,043", "12"], [9869.21, 1043, 12]),
        (["9.869,21", "(1.043)", "12-"], [9869.21, -1043, -12]),
        (["1 234,5", "1\u202f000", "−0,25"], [1234.5, 1000, -0.25]),
        (["1'234.5", "12,34,567", "1e3"], [1234.5, 1234567, 1000]),
        (["1.234.567", "3.452", "939"], [1234567, 3452, 939]),
        (["68.5 kg", "70kg", "n/a"], [68.5, 70, np.nan]),
        (["EUR 68,5", "-EUR 2", "(3 EUR)"], [68.5, -2, -3]),
        (["$(5)", "-$1,000.50", "$-2"], [-5, -1000.5, -2]),
        (["68.5°C", "−3 ℃"], [68.5, -3]),
        (["1 year", "2 years"], [1, 2]),
        (["12%", "0.5", "2.5 %"], [0.12, 0.5, 0.025]),
        (["5 mg/dL", "6.5 mg/dL"], [5, 6.5]),
        (["R$ 5,50", "R$ 1.200,-"], [5.5, 1200]),
        (["HKD 5", "6.5 HKD"], [5, 6.5]),
        (["71/min", "61 1/min"], [71, 61]),
        (["5 10^9/L", "6.5 x10^9/L"], [5, 6.5]),
        (["90 mL/min/1.73m²", "61.5 mL/min/1.73m2"], [90, 61.5]),
        (["'5", '="6.5"', "\u200e7\u200b"], [5, 6.5, 7]),
        (["0:01", "1:00 PM", "23:59:30.5"], [60, 13 * 3600, 86370.5]),
        (["3.452", "1.234", "12.000"], [3.452, 1.234, 12]),
    ],
)
def test_numbers_as_people_write_them(texts, values):
    np.testing.assert_allclose(read_numbers(cells(texts), "c", decide(cells(texts), "c")), values)


def test_what_a_column_leaves_open_is_decided_by_a_setting_or_by_the_source():
    def read(source, **options):
        return read_numbers(cells(["939", "3.452"], ";", **options), "c", decide(cells(source, ";"), "c"))[1]

    for source in ["939", "3452"], ["3452.5"]:
        with pytest.raises(UserError, match="decimal_mark"):
            read(source)
    assert read(["939"], decimal_mark="comma") == read(["1.234,5"]) == 3452
    assert read(["939"], decimal_mark="point") == 3.452
    with pytest.raises(UserError, match="decimal_mark"):
        decide(cells(["1.234", "3.452"], ";"), "c")


def test_a_unit_must_be_the_sources():
    kilograms = decide(cells(["5 kg", "6 kg"]), "c")
    assert read_numbers(cells(["7", "8"]), "c", kilograms).tolist() == [7, 8]
    for column in kilograms, decide(cells(NUMBERS), "c"):
        with pytest.raises(UserError, match="'7 lb' has another unit"):
            read_numbers(cells(["7 lb"]), "c", column)


@pytest.mark.parametrize(
    ("texts", "options", "dates"),
    [
        (["1978-02", "03/1978", "Apr 1978"], {}, ["1978-02-01", "1978-03-01", "1978-04-01"]),
        (["2021Q2", "Q3 2021", "2021M11", "2021年12月"], {}, ["2021-04", "2021-07", "2021-11", "2021-12"]),
        (["21/02/78", "23/04/02"], {}, ["1978-02-21", "2002-04-23"]),
        (
            ["21/02/78", "23/04/42", "1-May-25"],
            {"earliest_year": 1920},
            ["1978-02-21", "1942-04-23", "1925-05-01"],
        ),
        (["01/02/2024", "03/04/2024"], {"date_order": "mdy"}, ["2024-01-02", "2024-03-04"]),
        (["24/01/15", "24/02/03"], {"date_order": "ymd"}, ["2024-01-15", "2024-02-03"]),
    ],
)
def test_months_centuries_and_declared_orders(texts, options, dates):
    given = cells(texts, **options)
    assert read_numbers(given, "c", decide(given, "c")).tolist() == [
        pd.Timestamp(d).timestamp() for d in dates
    ]


def test_a_target_may_show_another_order_of_day_and_month():
    day_first = decide(cells(["28/02/2024", "18/03/2024"]), "c")
    assert read_numbers(cells(["01/02/1970", "01/13/1970"]), "c", day_first).tolist() == [86400, 12 * 86400]
    with pytest.raises(UserError, match=r"'11/01/2024'.*date_order"):
        read_numbers(cells([f"11/0{day}/2024" for day in range(1, 6)]), "c", day_first)
    week = read_numbers(cells([f"0{day}/11/2024" for day in range(1, 6)]), "c", day_first)
    assert np.diff(week).tolist() == [86400] * 4


@pytest.mark.parametrize("seed", range(4))
def test_random_numbers_read_back_or_get_a_message(seed):
    random, read = np.random.default_rng(seed), 0
    for _ in range(60):
        places, (mark, group) = (
            random.integers(0, 5),
            random.choice([".,", ",.", ". ", ", ", ".'", "._", ",_"]),
        )
        values = (random.normal(size=random.integers(8, 30)) * 10.0 ** random.integers(0, 8)).round(places)
        dress, minus = (
            random.choice(["{}", "{} kg", "€{}", "{} €", "USD {}"]),
            random.choice(["-{}", "({})", "−{}"]),
        )
        marks = str.maketrans({".": mark, ",": group.strip("_")})
        texts = [
            (minus if v < 0 else "{}").format(dress.format(f"{abs(v):,.{places}f}".translate(marks)))
            for v in values
        ]
        given = cells(texts, ";" if "," in mark or group == "." else ",")
        try:
            np.testing.assert_array_equal(read_numbers(given, "c", decide(given, "c")), values)
            read += 1
        except UserError as error:
            assert "decimal_mark" in str(error) and places in (0, 3)
    assert read > 45


@pytest.mark.parametrize("seed", range(4))
def test_random_dates_read_back_or_get_a_message(seed):
    random, read = np.random.default_rng(seed), 0
    days = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y"]
    days += ["%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%d%b%Y"]
    times = {"": 86400, " %H:%M": 60, " %I:%M:%S %p": 1, " %H:%M:%S UTC": 1, " %H:%M:%S+00:00": 1}
    for day in days * 2:
        time = random.choice(list(times))
        seconds = random.integers(0, 2 * 10**9, random.integers(1, 25)) // times[time] * times[time]
        given = cells(pd.to_datetime(seconds, unit="s").strftime(day + time))
        try:
            np.testing.assert_array_equal(read_numbers(given, "c", decide(given, "c")), seconds)
            read += 1
        except UserError as error:
            assert "date_order" in str(error) and "%m" in day and day[1] != "Y"
    assert read > 18


def test_a_setting_declares_a_kind():
    sizes = cells(["36", "38.0", "38", "XL"] * 9)
    assert decide(sizes, "c", "category").categories == ["36", "38", "XL"]
    assert decide(cells(["red", "blue"] * 9), "c", "text").meaning == "text"
    assert read_numbers(cells([19700102]), "c", decide(cells([19700102]), "c", "date")).tolist() == [86400]
    with pytest.raises(UserError, match="'red'"):
        decide(cells(["1", "red", "blue"]), "c", "number")


def test_categories_that_differ_in_case_or_spaces_are_one():
    texts = ["New York", "new york", "New York", "NEWYORK", "m", "M", "Zürich", ""]
    column = decide(cells(texts), "c")
    assert column.categories == ["", "M", "m", "New York", "Zürich"]
    found = read_categories(cells(["new  York", "m", " ZU\u0308RICH", None, "Bern"]), "c", column)
    assert found.tolist() == [3, 2, 4, 0, -1]
    genes = decide(cells(["AA", "Aa"] * 2, keep_case=True), "c")
    assert read_categories(cells(["Aa", "AA", "aa"], keep_case=True), "c", genes).tolist() == [1, 0, -1]


def test_words_are_counted_in_any_script():
    vocabulary = find_vocabulary(["Café, café! 好 हिंदी a", "CAFE\u0301 很好 हिंदी a once"])
    assert vocabulary == ["café", "हिंदी", "好"]
    counts = count_words(["café好café new", ""], vocabulary)
    assert counts.toarray().tolist() == [[2, 0, 1], [0, 0, 0]]
