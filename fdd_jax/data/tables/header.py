"""Which row of a table is its header, and which columns hold labels, IDs and features."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from statistics import median_low, mode
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fdd_jax.data.tables.cells import Cells, is_text, matches
from fdd_jax.data.tables.dates import look_like_dates
from fdd_jax.data.tables.numbers import parse_numbers
from fdd_jax.errors import UserError, first_few

LABEL_NAMES = ("label", "class", "target", "y")
UNNAMED = "(unnamed column "
NEEDS_FEATURES = "It needs every feature of the source: add what is missing, or train with ignore_columns."
_ALWAYS_ID = re.compile(r"id|uuid|guid|unnamed: 0(\.\d+)?|__index_level_\d+__|\(unnamed column 1\)")
_MAYBE_ID = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*|index|idx|key|row|row[ _]?(id|number)|no\.?|nr\.?|#)|.*[a-z]I[dD]"
)


class Header(NamedTuple):
    fit: tuple[int, ...]  # Ranks the ways to read a file: by sheet, or by separator.
    row: int
    names: list[str]


def loose(name: str) -> str:
    """A column's name, regardless of case, spacing, and how its accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> Header:
    """The first row that holds the wanted names; failing that, the first that spans the table."""
    asked = set(map(loose, wanted))
    filled = [[at for at, cell in enumerate(row, 1) if cell.strip()] for row in rows]
    ends = [max(cells, default=0) for cells in filled]
    usual = median_low(list(filter(None, ends)) or [1])
    # A title may consist of the very name that was asked for.
    named = (at for at, row in enumerate(rows) if ends[at] >= min(usual, 2) and asked <= set(map(loose, row)))
    # The first name may be empty, as pandas leaves it above its index.
    spanning = (at for at, end in enumerate(ends) if end >= usual and 2 * len({1, *filled[at]}) > usual)
    at = next(chain(named if asked else (), spanning), 0)
    widths = [len(row) for row, end in zip(rows[at + 1 :], ends[at + 1 :], strict=True) if end]
    width, found = max(mode(widths or [len(rows[at])]), ends[at]), set(map(loose, rows[at]))
    names = [name.strip() or f"{UNNAMED}{n})" for n, name in enumerate([*rows[at], *[""] * width][:width], 1)]
    fit = len(found & asked), bool(found & set(LABEL_NAMES)), ends[at] > 1, widths.count(len(rows[at]))
    return Header(fit, at, names)


def find_columns(wanted: Collection[str], cells: Cells, remedy: str | None = None) -> dict[str, str]:
    """Finds each name as written, or else regardless of case and spacing. With a `remedy`, all must exist."""
    names = dict.fromkeys(cells.values.column_names)
    others = {loose(name): name for name in sorted(names.keys() - wanted)}
    found = {name: name if name in names else others.get(loose(name), "") for name in wanted}
    if remedy and (absent := [repr(name) for name in wanted if found[name] not in names]):
        present = f"Its columns are {first_few(map(repr, names), 20)}"
        raise UserError(f"{cells.origin} has no column {first_few(absent)}. {present}. {remedy}")
    return {name: match for name, match in found.items() if match in names}


def assign_roles(first: Cells, columns: Sequence[str], is_file: bool) -> tuple[list[str], Any, Any]:
    """The features, label and ID. With `columns`, those are the features and nothing else is required."""
    names, options, strict = first.values.column_names, first.options, is_file and not columns
    roles = options.label, options.id_column, options.domain_column, options.weight_column
    named = [name for name in (*roles, *options.ignore_columns) if name]
    found = find_columns(named, first, "Check the setting that names it, such as label." if strict else None)
    label, features = found.get(options.label or ""), [*find_columns(columns, first, NEEDS_FEATURES).values()]
    taken = {*found.values(), *features}
    # A frame's labels usually come apart from it, and then a column called y is a feature.
    candidates = [name for name in names if name not in taken and loose(name) in LABEL_NAMES]
    if strict and options.label is None and len(candidates) == 1:
        taken.add(label := candidates[0])
    repeated = {name for name, count in Counter(names).items() if count > 1}
    if confusing := repeated & taken if columns else repeated - {*options.ignore_columns}:
        fault = f"has more than one column called {first_few(map(repr, sorted(confusing)))}"
        raise UserError(f"{first.origin} {fault}. Give it one header row, with a name for each column.")
    no_ids = {*taken, *repeated, *find_columns(options.column_kinds, first).values()}
    identifiers = [name for name in names if name not in no_ids and _is_identifier(first, name)]
    # A column that someone named says more than the row numbers that pandas writes.
    identifiers.sort(key=lambda name: bool(re.search("unnamed|__index", loose(name))))
    taken.update(identifiers)
    features = features or [name for name in names if name not in taken and not name.startswith(UNNAMED)]
    return features, label, found.get(options.id_column or "") or next(iter(identifiers), None)


def _is_identifier(cells: Cells, name: str) -> bool:
    """Whether a column is surely no feature: called an ID, or leading the table with a code for each row."""
    values, always, maybe = cells.values[name], _ALWAYS_ID.fullmatch(loose(name)), _MAYBE_ID.fullmatch(name)
    leads = name == cells.values.field(0).name and is_text(values) and len(cells) >= 10
    if pa.types.is_nested(values.type) or not (always or maybe or leads):
        return False
    text = cells.text(name)
    if always:
        return bool(matches(text, ".").any())
    if pc.count_distinct(text).as_py() < len(cells) or matches(text, r"^$|^[+-]?\d*[.,]\d*[1-9]").any():
        return False
    codes = matches(text, r"^[!-~]*[A-Za-z][!-~]*$").all() and not look_like_dates(cells, name).any()
    return bool(maybe or (codes and parse_numbers(cells, name).other.any()))
