"""Turns tables and matrices into dense float32 rows of moderate width and scale."""

import json
from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from scipy import sparse

from fdd_jax.data.dataset import Dataset
from fdd_jax.encoders.columns import WORD, Column
from fdd_jax.encoders.schema import Raw, Schema
from fdd_jax.encoders.transforms import Projection, Scaler, TfIdf, root_shares
from fdd_jax.errors import UserError, first_few

if TYPE_CHECKING:
    import jax

MAX_WIDTH = 2048
MAX_ENCODED_VALUES = 2**31
Style = Literal["measurements", "counts", "sparse"]
_STEPS = {
    "scaler": Scaler,
    "dense_svd": Projection,
    "sparse_tfidf": TfIdf,
    "sparse_svd": Projection,
    "words_tfidf": TfIdf,
    "words_svd": Projection,
}


@dataclass(frozen=True, eq=False)
class TabularEncoder:
    """The `Encoder` for tables and matrices. `fit` makes one.

    Attributes:
        schema: Reads the data as numbers, category indices and word counts.
        style: What the numbers are, taken together.
        offsets: Taken off the numbers while they are still float64. Zero but for columns, such as
            timestamps, whose differences float32 would lose.
        steps: The fitted transforms that this data needs, by their names in `_STEPS`.
    """

    schema: Schema
    style: Style
    offsets: np.ndarray
    steps: dict[str, Any]

    @classmethod
    def fit(cls, source: Dataset, target: Dataset | None = None) -> Self:
        """Takes meanings and scales from the source, and the vocabulary and the SVDs from both domains."""
        schema = Schema.fit(source, target)
        first = schema.sample(source)
        style = _style(first.numbers)
        offsets = _offsets(_dense(first.numbers)) if style == "measurements" else np.zeros(0)
        steps: dict[str, Any] = {}
        encoder = cls(schema, style, offsets, steps)  # Its steps are filled in as they are fitted.
        first = encoder._narrow(first)
        if style != "sparse":
            steps["scaler"] = Scaler.fit(encoder._evened(np, first.numbers))
        too_wide = encoder._dense_part(np, first.take(slice(1))).shape[1] > MAX_WIDTH
        if target is not None:
            schema.check(target)
        if not (too_wide or style == "sparse" or schema.vocabulary):
            return encoder
        both = [first] if target is None else [first, encoder._narrow(schema.sample(target))]
        if too_wide:
            steps["dense_svd"] = Projection.fit(
                np.concatenate([encoder._dense_part(np, raw) for raw in both])
            )
        for name, parts in zip(("sparse", "words"), zip(*map(encoder._bags, both), strict=True), strict=True):
            if parts[0] is not None:
                bag = sparse.vstack(parts, format="csr")
                steps[f"{name}_tfidf"] = tfidf = TfIdf.fit(bag)
                steps[f"{name}_svd"] = Projection.fit(tfidf(np, bag))
        return encoder

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a table must have; none if the source was a matrix."""
        return tuple(column.name for column in self.schema.columns if column.meaning != "unused")

    @property
    def parts(self) -> dict[str, slice]:
        """Which columns of the encoded rows are which kind. Sparse features count as words."""
        reduced = {name: len(step.centre) for name, step in self.steps.items() if name.endswith("svd")}
        scaler = self.steps.get("scaler")
        widths = {
            "numbers": len(scaler.centre) + len(scaler.gaps) if scaler else 0,
            "categories": sum(len(column.categories) for column in self.schema.having("category")),
        }
        if "dense_svd" in reduced:
            widths = {"numbers": reduced.pop("dense_svd")}
        widths["words"] = sum(reduced.values())
        ends = accumulate(widths.values())
        return {
            kind: slice(end - size, end)
            for (kind, size), end in zip(widths.items(), ends, strict=True)
            if size
        }

    def encode(self, data: Dataset) -> np.ndarray:
        rows, start = None, 0
        for raw in self.schema.chunks(data):
            chunk = self._rows(np, self._narrow(raw))
            if rows is None:
                if len(data) * chunk.shape[1] > MAX_ENCODED_VALUES:
                    raise UserError(
                        f"{data.name} would be encoded as {len(data):,} rows of {chunk.shape[1]:,} values, "
                        f"past the limit of {MAX_ENCODED_VALUES:,} values. Train on a sample of its rows; "
                        "`fdd predict` then takes them all."
                    )
                rows = np.empty((len(data), chunk.shape[1]), np.float32)
            rows[start : start + len(chunk)] = chunk
            start += len(chunk)
        assert rows is not None and start == len(data)
        return rows

    def input_spec(self) -> "jax.ShapeDtypeStruct":
        import jax

        return jax.ShapeDtypeStruct((self._ends()[-1],), np.float32)

    def program(self, batch: "jax.Array") -> "jax.Array":
        import jax.numpy as jnp

        numbers, categories, words = jnp.split(jnp.asarray(batch, jnp.float32), self._ends()[:2], axis=1)
        return self._rows(jnp, Raw(numbers, categories, words if self.schema.vocabulary else None))

    def describe(self) -> dict[str, Any]:
        schema = self.schema
        description: dict[str, Any] = {
            "kind": "table" if schema.columns else "matrix",
            "dtype": "float32",
            "width": self._ends()[-1],
            "layout": "One row per item: the numbers, then the categories, then the word counts.",
        }
        if schema.width:
            description["numbers"] = {
                "how": "Each value as it is, with NaN where it is missing. True is 1, false is 0, 12% is "
                "0.12, and a date is its seconds since 1970 in UTC. Where `subtract` lists a position, take "
                "that amount off before converting to float32.",
                "count": schema.width,
                "columns": [column.name for column in schema.having("number", "date")],
                "dates": [column.name for column in schema.having("date")],
                "subtract": {str(at): float(self.offsets[at]) for at in np.flatnonzero(self.offsets)},
            }
        if schema.having("category"):
            description["categories"] = {
                "how": "For each column, the position from 0 of the cell among `values`, after stripping "
                "spaces and NFKC normalisation. Without an exact match ignore case; without any, use -1.",
                "columns": [{"name": c.name, "values": c.categories} for c in schema.having("category")],
            }
        if schema.vocabulary:
            description["words"] = {
                "how": "Join the columns' texts with spaces, apply NFKC normalisation and lower case, find "
                "all matches of `pattern` (Python's syntax), and count each word of `vocabulary`.",
                "columns": [column.name for column in schema.having("text")],
                "pattern": WORD.pattern,
                "vocabulary": schema.vocabulary,
            }
        return description

    def summary(self) -> str:
        """One line that says how the features are read."""
        numbers = {
            "measurements": "standardised",
            "counts": "read as counts (roots of their shares, standardised)",
            "sparse": "sparse (tf-idf)",
        }[self.style]
        count = self.schema.width
        parts = [f"{count:,} numeric feature{'s' * (count != 1)}, {numbers}"] if count else []
        for meaning, title in (
            ("date", "dates among them"),
            ("category", "categories"),
            ("text", f"free text (tf-idf of {len(self.schema.vocabulary):,} words)"),
            ("unused", "left out, as no value repeats"),
        ):
            if columns := self.schema.having(meaning):
                parts.append(f"{title}: {first_few(column.name for column in columns)}")
        if components := sum(len(step.centre) for name, step in self.steps.items() if name.endswith("svd")):
            parts.append(f"{components} SVD components")
        return "; ".join(parts)

    def save(self, folder: Path) -> None:
        settings = {"schema": asdict(self.schema), "style": self.style}
        (folder / "tabular.json").write_text(json.dumps(settings), encoding="utf-8")
        arrays = {f"{name}.{key}": array for name, s in self.steps.items() for key, array in vars(s).items()}
        np.savez(folder / "tabular.npz", offsets=self.offsets, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = json.loads((folder / "tabular.json").read_text(encoding="utf-8"))
        columns = [Column(**column) for column in settings["schema"].pop("columns")]
        with np.load(folder / "tabular.npz", allow_pickle=False) as stored:
            arrays = dict(stored)
        offsets = arrays.pop("offsets")
        fields: dict[str, dict[str, np.ndarray]] = {}
        for path, array in arrays.items():
            name, key = path.split(".")
            fields.setdefault(name, {})[key] = array
        steps = {name: _STEPS[name](**values) for name, values in fields.items()}
        return cls(Schema(columns=columns, **settings["schema"]), settings["style"], offsets, steps)

    def _ends(self) -> list[int]:
        """Where the numbers, the categories and the word counts end in the array that `program` takes."""
        schema = self.schema
        return np.cumsum([schema.width, len(schema.having("category")), len(schema.vocabulary)]).tolist()

    def _narrow(self, raw: Raw) -> Raw:
        """Down to float32, after which `encode` and `program` do the same."""
        if self.style == "sparse":
            return raw._replace(numbers=sparse.csr_array(raw.numbers.astype(np.float32)))
        numbers = _dense(raw.numbers) - self.offsets if self.offsets.any() else _dense(raw.numbers)
        return raw._replace(numbers=np.ascontiguousarray(numbers, np.float32))

    def _rows(self, xp: Any, raw: Raw) -> Any:
        dense = self._dense_part(xp, raw)
        parts = [self.steps["dense_svd"](xp, dense) if "dense_svd" in self.steps else dense]
        for name, bag in zip(("sparse", "words"), self._bags(raw), strict=True):
            if bag is not None:
                parts.append(self.steps[f"{name}_svd"](xp, self.steps[f"{name}_tfidf"](xp, bag)))
        return xp.concatenate(parts, axis=1)

    def _dense_part(self, xp: Any, raw: Raw) -> Any:
        parts = [xp.zeros((raw.categories.shape[0], 0), np.float32)]
        if self.style != "sparse":
            parts += self.steps["scaler"](xp, self._evened(xp, raw.numbers))
        for position, column in enumerate(self.schema.having("category")):
            one_hot = raw.categories[:, position : position + 1] == np.arange(len(column.categories))
            parts.append(one_hot.astype(np.float32))
        return xp.concatenate(parts, axis=1)

    def _evened(self, xp: Any, numbers: Any) -> Any:
        return root_shares(xp, numbers) if self.style == "counts" else numbers

    def _bags(self, raw: Raw) -> tuple[Any, Any]:
        """The two parts that may be wide and sparse."""
        return raw.numbers if self.style == "sparse" else None, raw.words


def _dense(x: Any) -> np.ndarray:
    return x.toarray() if sparse.issparse(x) else x


def _style(x: Any) -> Style:
    """Judges by the values, so that a matrix is treated alike however it is stored."""
    count, width = x.shape
    if width < 64:
        return "measurements"
    density = (x != 0).sum() / (count * width)
    if width > MAX_WIDTH and density < 0.1:
        return "sparse"
    if density > 0.7:
        return "measurements"
    x = _dense(x).astype(np.float32)
    sizes = np.abs(x).sum(axis=0, dtype=np.float64)
    # Scaling rows would let a price or an age drown the one-hot columns beside it.
    if np.isnan(x).any() or sizes.max() > 0.15 * sizes.sum():
        return "measurements"
    if width > 500 and density < 0.05:
        return "sparse"
    whole = x.min() >= 0 and np.array_equal(x, np.rint(x))
    return "counts" if whole and np.mean(x.max(axis=0) > 1) > 0.5 else "measurements"


def _offsets(x: np.ndarray) -> np.ndarray:
    """A middle value for each column that lies a thousand times its spread from zero; otherwise zero."""
    some = np.sort(x[:: 1 + len(x) // 1000].astype(np.float64), axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(some), axis=0) - 1, 0)
    low, middle, high = np.take_along_axis(some, np.array([last // 10, last // 2, last - last // 10]), axis=0)
    # Whole numbers below 2**24 are exact in float32, so a constant column needs no offset.
    return np.where(np.abs(middle) > np.where(high > low, 1000 * (high - low), 2**24), middle, 0.0)
