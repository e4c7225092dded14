"""Which row of a table is its header, and which columns hold labels, IDs and features."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import pyarrow as pa
import pyarrow.compute as pc

from fdd_jax.data.cells import DATE, Cells, is_text, loose, matches
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.errors import UserError, first_few

PREVIEW_ROWS = 50
LABEL_NAMES = ("label", "class", "target", "y")
_UNNAMED = "(unnamed column {})"
_ALWAYS_ID = re.compile(r"id|uuid|guid|unnamed: 0(\.\d+)?|__index_level_\d+__|\(unnamed column 1\)")
_MAYBE_ID = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*|index|idx|key|row|row[ _]?(id|number)|no\.?|nr\.?|#)|.*[a-z]I[dD]"
)


@dataclass(frozen=True)
class Roles:
    """What the columns are for, by their names in this table."""

    features: tuple[str, ...]
    label: str | None
    id: str | None


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> int:
    """The first row that holds the wanted names; failing that, the first that spans the table."""
    names = set(map(loose, wanted))
    extents = [extent(row) for row in rows]
    usual = median_low([size for size in extents if size] or [0])
    for position, row in enumerate(rows):
        # A title may consist of the very name that was asked for.
        if names and names <= set(map(loose, row)) and extents[position] >= min(usual, 2):
            return position
    for position, row in enumerate(rows):
        # The first name may be empty, as pandas leaves it above its index.
        filled = 1 + sum(bool(cell.strip()) for cell in row[1:])
        if extents[position] >= max(usual, 1) and 2 * filled > usual:
            return position
    return 0


def header_fit(header: Sequence[str], wanted: Sequence[str]) -> tuple[int, bool, bool]:
    """Ranks the ways to read a file: by sheet, or by separator."""
    names = set(map(loose, header))
    return len(names & set(map(loose, wanted))), bool(names & set(LABEL_NAMES)), extent(header) > 1


def extent(row: Sequence[str]) -> int:
    """The length of a row without its trailing empty cells."""
    return next((size for size in range(len(row), 0, -1) if row[size - 1].strip()), 0)


def column_names(header: Sequence[str], width: int) -> list[str]:
    padded = [*header, *[""] * width][:width]
    return [name.strip() or _UNNAMED.format(position) for position, name in enumerate(padded, 1)]


def is_unnamed(name: str) -> bool:
    return name.startswith(_UNNAMED[:-3])


def match_columns(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Finds each wanted name that is there: as written, or else regardless of case and spacing."""
    exact = set(names)
    others = {loose(name): name for name in sorted(exact - set(wanted))}
    found = {name: name if name in exact else others.get(loose(name)) for name in wanted}
    return {name: match for name, match in found.items() if match is not None}


def require_columns(wanted: Sequence[str], names: Sequence[str], origin: str, remedy: str) -> list[str]:
    found = match_columns(wanted, names)
    if absent := [name for name in wanted if name not in found]:
        raise UserError(
            f"{origin} has no column {first_few(map(repr, absent))}. "
            f"Its columns are {first_few(map(repr, names), 20)}. {remedy}"
        )
    return [found[name] for name in wanted]


def require_features(wanted: Sequence[str], names: Sequence[str], origin: str) -> list[str]:
    remedy = "It needs every feature column of the source: add what is missing, or train with ignore_columns."
    return require_columns(wanted, names, origin, remedy)


def assign_roles(first: Cells, options: ReadOptions, columns: Sequence[str], is_file: bool) -> Roles:
    """Decides from the first rows. With `columns`, those are the features and nothing else is required."""
    names = first.values.column_names
    named = [name for name in (options.label, options.id_column, *options.ignore_columns) if name]
    if is_file and not columns:
        require_columns(named, names, first.origin, "Check the label, id_column and ignore_columns settings.")
    found = match_columns(named, names)
    label, identifier = found.get(options.label or ""), found.get(options.id_column or "")
    features = require_features(columns, names, first.origin)
    taken = {*found.values(), *features}
    free = [name for name in names if name not in taken]

    # A frame's labels usually come apart from it, and then a column called y is a feature.
    if is_file and not columns and options.label is None:
        candidates = [name for name in free if loose(name) in LABEL_NAMES]
        if len(candidates) == 1:
            label = candidates[0]
            free.remove(label)

    repeated = {name for name, count in Counter(names).items() if count > 1}
    if confusing := repeated & taken if columns else repeated - {*options.ignore_columns}:
        raise UserError(
            f"{first.origin} has more than one column called {first_few(map(repr, sorted(confusing)))}. "
            "Give the table one header row, with a different name for each column."
        )
    identifiers = [name for name in free if name not in repeated and _is_identifier(first, name)]
    # A column that someone named says more than the row numbers that pandas writes.
    identifier = identifier or min(
        identifiers, key=lambda name: bool(re.search("unnamed|__index", loose(name))), default=None
    )
    if not columns:
        features = [name for name in free if name not in identifiers and not is_unnamed(name)]
    return Roles(tuple(features), label, identifier)


def _is_identifier(cells: Cells, name: str) -> bool:
    """Whether a column is surely no feature: called an ID, or leading the table with a code for each row."""
    values = cells.values[name]
    leads = name == cells.values.field(0).name and is_text(values) and len(cells) >= 10
    if _ALWAYS_ID.fullmatch(loose(name)):
        return not pa.types.is_nested(values.type) and bool(matches(cells.text(name), ".").any())
    if not (_MAYBE_ID.fullmatch(name) or leads) or pa.types.is_nested(values.type):
        return False
    text = cells.text(name)
    if pc.count_distinct(text).as_py() < len(cells) or matches(text, r"^$|^[+-]?\d*[.,]\d*[1-9]").any():
        return False
    if _MAYBE_ID.fullmatch(name):
        return True
    is_code = matches(text, r"^[!-~]+$") & matches(text, "[A-Za-z]")
    return bool(
        is_code.all() and cells.numbers(name)[1].all() and not matches(cells.spelling(name), DATE).any()
    )
