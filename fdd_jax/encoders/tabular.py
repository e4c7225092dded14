"""Turns tables and matrices into dense float32 rows of moderate width and scale."""

from dataclasses import asdict, dataclass, replace
from itertools import accumulate, compress, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from fdd_jax.data.dataset import Dataset
from fdd_jax.encoders.columns import Column
from fdd_jax.encoders.schema import Raw, Schema
from fdd_jax.encoders.transforms import Projection, Scaler, TfIdf, root_shares
from fdd_jax.errors import UserError, first_few
from fdd_jax.files import ReadSettings, read_arrays, read_json, replacing, write_json

if TYPE_CHECKING:
    import jax

MAX_WIDTH = 2048
MAX_ENCODED_VALUES = 2**31
Style = Literal["measurements", "counts", "sparse"]
_STEPS = {"scaler": Scaler, "tfidf": TfIdf, "svd": Projection}


@dataclass(frozen=True, eq=False)
class TabularEncoder:
    """The `Encoder` for tables and matrices. `fit` makes one."""

    schema: Schema  # Reads the data as numbers, category indices and word counts.
    style: Style  # What the numbers are, taken together.
    offsets: np.ndarray  # Taken off in float64 from columns, such as times, that float32 would flatten.
    steps: dict[str, Any]  # The scaler, then the transforms of each block in order, such as `words_svd`.

    @classmethod
    def fit(cls, source: Dataset, target: Dataset | None = None) -> Self:
        """Takes meanings and scales from the source, and the vocabulary and the SVDs from both domains."""
        schema = Schema.fit(source, target)
        first = schema.sample(source)
        style = "measurements" if schema.channels else _style(first.numbers)
        offsets = _offsets(_dense(first.numbers), schema.channels) if style == "measurements" else np.zeros(0)
        steps: dict[str, Any] = {}
        encoder = cls(schema, style, offsets, steps)  # Its steps are filled in as they are fitted.
        first = encoder._narrow(first)
        if style != "sparse":
            steps["scaler"] = Scaler.fit(encoder._evened(np, first.numbers), schema.channels)
        too_wide = sum(encoder.dense_widths) > MAX_WIDTH
        if not (too_wide or style == "sparse" or schema.vocabulary):
            return encoder
        raws = [first] if target is None else [first, encoder._narrow(schema.sample(target))]
        domains = [encoder._blocks(np, raw) for raw in raws]
        if too_wide:
            steps["dense_svd"] = Projection.fit(np.concatenate([blocks["dense"] for blocks in domains]))
        for name in list(domains[0])[1:]:
            bag = sparse.vstack([blocks[name] for blocks in domains], format="csr")
            steps[f"{name}_tfidf"] = tfidf = TfIdf.fit(bag)
            steps[f"{name}_svd"] = Projection.fit(tfidf(np, bag))
        return encoder

    def scaled_by(self, data: Dataset, rows: np.ndarray) -> Self:
        """The same encoder, with scales from these rows alone, unless a projection rests on the old ones."""
        if "scaler" not in self.steps or "dense_svd" in self.steps:
            return self
        some, start = [], 0
        for raw in self.schema.chunks(data):
            numbers = np.arange(start, start := start + len(raw.categories))
            some.append(self._narrow(raw).numbers[np.isin(numbers, rows)])
        scaler = Scaler.fit(self._evened(np, np.concatenate(some)), self.schema.channels)
        return replace(self, steps=self.steps | {"scaler": scaler})

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a table must have; none if the source was a matrix."""
        return tuple(column.name for column in self.schema.columns if column.meaning != "unused")

    @property
    def parts(self) -> dict[str, slice]:
        """Which columns of the encoded rows are which kind. Sparse features count as words."""
        reduced = {name: len(step.centre) for name, step in self.steps.items() if name.endswith("svd")}
        numbers, *categories = [reduced.pop("dense_svd")] if "dense_svd" in reduced else self.dense_widths
        ends = pairwise(accumulate((0, numbers, sum(categories), sum(reduced.values()))))
        spans = zip(("numbers", "categories", "words"), ends, strict=True)
        return {kind: slice(start, end) for kind, (start, end) in spans if start < end}

    @property
    def dense_widths(self) -> list[int]:
        """Before any SVD: that of the numbers with their indicators, then that of each category column."""
        numbers = len(scaler.centre) + len(scaler.gaps) if (scaler := self.steps.get("scaler")) else 0
        return [numbers, *(len(column.categories) for column in self.schema.having("category"))]

    def encode(self, data: Dataset) -> np.ndarray:
        width, start = max(part.stop for part in self.parts.values()), 0
        if len(data) * width > MAX_ENCODED_VALUES:
            raise UserError(
                f"{data.name} would be encoded as {len(data):,} rows of {width:,} values, past the limit of "
                f"{MAX_ENCODED_VALUES:,} values. Train on a sample of its rows; `fdd predict` takes them all."
            )
        # JAX on a CPU shares memory that is aligned as Arrow's is. NumPy's own would be copied.
        rows = np.ndarray((len(data), width), np.float32, pa.allocate_buffer(4 * len(data) * width))
        for raw in self.schema.chunks(data):
            block = self._rows(np, self._narrow(raw))
            # A subclass fills in any further parts.
            rows[start : (start := start + len(block)), : block.shape[1]] = block
        return rows

    def input_spec(self) -> "jax.ShapeDtypeStruct":
        import jax

        return jax.ShapeDtypeStruct((sum(self._input_widths()),), np.float32)

    def program(self, batch: "jax.Array") -> "jax.Array":
        import jax.numpy as jnp

        ends = np.cumsum(self._input_widths()[:2]).tolist()
        numbers, categories, words = jnp.split(jnp.asarray(batch, jnp.float32), ends, axis=1)
        return self._rows(jnp, Raw(numbers, categories, words if self.schema.vocabulary else None))

    def summary(self, text_title: str = "Free text") -> str:
        """How the features are read, with a line for each kind of column."""
        schema = self.schema
        numbers = {"measurements": "Numbers", "counts": "Counts", "sparse": "Sparse features"}[self.style]
        if schema.channels:
            return f"{numbers}: {schema.width // schema.channels:,} steps of {schema.channels:,} channels"
        titles = {"number": numbers, "date": "Dates", "category": "Categories", "text": text_title}
        groups = {title: [*map(str, schema.having(meaning))] for meaning, title in titles.items()}
        lines = [f"{title}: {first_few(names, 10)}" for title, names in groups.items() if names]
        return "\n".join(lines) or f"{numbers}: {schema.width:,} columns"

    def describe(self) -> dict[str, Any]:
        schema = self.schema
        numbers = {
            "how": "Each value as it is, with NaN where it is missing. True is 1, false is 0, 12% is 0.12, "
            "a date is its seconds since 1970 in UTC, and a time of day its seconds since midnight. Where "
            "`subtract` lists a position, take that amount off before converting to float32.",
            "count": schema.width,
            "columns": [column.name for column in schema.having("number", "date")],
            "dates": [column.name for column in schema.having("date")],
            "subtract": {str(at): float(self.offsets[at]) for at in np.flatnonzero(self.offsets)},
        }
        categories = {
            "how": "For each column, the position from 0 of the cell among `values`, after NFKC "
            "normalisation. Without an exact match ignore case and spaces; without any, use -1.",
            "columns": [{"name": c.name, "values": c.categories} for c in schema.having("category")],
        }
        words = {
            "how": "Join the columns' texts with spaces, apply NFKC normalisation and lower case, find all "
            "matches of `pattern` (Python's syntax), and count each word of `vocabulary`.",
            "columns": [column.name for column in schema.having("text")],
            "pattern": schema.word,
            "vocabulary": schema.vocabulary,
        }
        sections = {"numbers": numbers, "categories": categories, "words": words}
        layout = "One row per item: the numbers, then the categories, then the word counts."
        whole = {"kind": "table" if schema.columns else "matrix", "dtype": "float32", "layout": layout}
        used = {name: sections[name] for name in compress(sections, self._input_widths())}
        return whole | {"width": sum(self._input_widths())} | used

    def save(self, folder: Path) -> None:
        settings = {"schema": asdict(self.schema), "style": self.style}
        write_json(folder / "tabular.json", settings)
        arrays = {f"{name}.{key}": array for name, s in self.steps.items() for key, array in vars(s).items()}
        with replacing(folder / "tabular.npz") as partial, partial.open("wb") as file:
            np.savez(file, offsets=self.offsets, **arrays)

    @classmethod
    def load(cls, folder: Path, read: ReadSettings = read_json) -> Self:
        settings = read(folder / "tabular.json")
        schema = settings["schema"]
        schema["columns"] = [Column(**column) for column in schema["columns"]]
        fields: dict[str, dict[str, np.ndarray]] = {}
        for path, array in read_arrays(folder / "tabular.npz").items():
            fields.setdefault(path.split(".")[0], {})[path.split(".")[-1]] = array
        offsets = fields.pop("offsets")["offsets"]
        steps = {name: _STEPS[name.split("_")[-1]](**values) for name, values in fields.items()}
        return cls(Schema(**schema), settings["style"], offsets, steps)

    def _input_widths(self) -> list[int]:
        """Those of the numbers, the categories and the word counts in the array that `program` takes."""
        return [self.schema.width, len(self.schema.having("category")), len(self.schema.vocabulary)]

    def _narrow(self, raw: Raw) -> Raw:
        """Down to float32, after which `encode` and `program` do the same."""
        if self.style == "sparse":
            return raw._replace(numbers=sparse.csr_array(raw.numbers.astype(np.float32)))
        numbers = _dense(raw.numbers) - self.offsets if self.offsets.any() else _dense(raw.numbers)
        return raw._replace(numbers=np.ascontiguousarray(numbers, np.float32))

    def _rows(self, xp: Any, raw: Raw) -> Any:
        blocks = self._blocks(xp, raw)
        for name, step in self.steps.items():
            if (block := name.split("_")[0]) in blocks:
                blocks[block] = step(xp, blocks[block])
        return xp.concatenate(list(blocks.values()), axis=1)

    def _blocks(self, xp: Any, raw: Raw) -> dict[str, Any]:
        """Scaled numbers and one-hots, then whatever is wide and sparse."""
        dense = [xp.zeros((raw.categories.shape[0], 0), np.float32)]
        if self.style != "sparse":
            dense += self.steps["scaler"](xp, self._evened(xp, raw.numbers))
        for at, size in enumerate(self.dense_widths[1:]):
            dense.append((raw.categories[:, at : at + 1] == np.arange(size)).astype(np.float32))
        bags = {"sparse": raw.numbers if self.style == "sparse" else None, "words": raw.words}
        return {"dense": xp.concatenate(dense, axis=1)} | {k: v for k, v in bags.items() if v is not None}

    def _evened(self, xp: Any, numbers: Any) -> Any:
        return root_shares(xp, numbers) if self.style == "counts" else numbers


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


def _offsets(x: np.ndarray, channels: int) -> np.ndarray:
    """A middle value for each column that lies a thousand times its spread from zero; otherwise zero."""
    some = x[:: 1 + len(x) // 1000].astype(np.float64)
    some = np.sort(some.reshape(-1, channels) if channels else some, axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(some), axis=0) - 1, 0)
    low, middle, high = np.take_along_axis(some, np.array([last // 10, last // 2, last - last // 10]), axis=0)
    # Whole numbers below 2**24 are exact in float32, so a constant column needs no offset.
    far = np.abs(middle) > np.where(high > low, 1000 * (high - low), 2**24)
    return np.resize(np.where(far, middle, 0.0), x.shape[1])
