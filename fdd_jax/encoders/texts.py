"""Tables whose free text is also read by a pretrained encoder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax.data.dataset import Dataset
from fdd_jax.encoders.sentences import SentenceEncoder
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.files import ReadSettings, read_json
from fdd_jax.models.text_models import TOKENIZER


@dataclass(frozen=True, eq=False)
class TextEncoder(TabularEncoder):
    """The rows of a `TabularEncoder`, and after them one vector for all of a row's free text."""

    sentences: SentenceEncoder

    @classmethod
    def extending(cls, table: TabularEncoder, sentences: SentenceEncoder) -> Self:
        return cls(table.schema, table.style, table.offsets, table.steps, sentences)

    @property
    def table(self) -> TabularEncoder:
        """The same encoder without the pretrained part."""
        return TabularEncoder(self.schema, self.style, self.offsets, self.steps)

    @property
    def parts(self) -> dict[str, slice]:
        start = max((part.stop for part in super().parts.values()), default=0)
        return super().parts | {"embedding": slice(start, start + self.sentences.width)}

    def encode(self, data: Dataset) -> np.ndarray:
        rows, start = super().encode(data), 0
        for cells in data.content.chunks():
            vectors = self.sentences.embed(self.schema.documents(cells), f"Texts of {data.name}")
            rows[start : (start := start + len(vectors)), self.parts["embedding"]] = self._gain * vectors
        return rows

    def input_spec(self) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((super().input_spec().shape[0] + self.sentences.length,), np.float32)

    def program(self, batch: jax.Array) -> jax.Array:
        table, tokens = jnp.split(batch, [batch.shape[1] - self.sentences.length], axis=1)
        vectors = self._gain * self.sentences.program(tokens.astype(jnp.int32))
        return jnp.concatenate([super().program(table), vectors], axis=1)

    @property
    def _gain(self) -> float:
        """At unit length, a vector's values would be lost among standardised columns."""
        return self.sentences.width**0.5

    def summary(self, text_title: str = "Free text") -> str:
        return super().summary(f"{text_title}, for the encoder {self.sentences.name}")

    def describe(self) -> dict[str, Any]:
        description, model = super().describe(), self.sentences.model
        return description | {
            "width": self.input_spec().shape[0],
            "layout": f"{description['layout']} Last come the tokens.",
            "tokens": {
                "how": "Strip the columns' texts and join them with spaces. Put that in lower case if "
                "`lower_case` says so, and put `prefix` before it. Encode it with `file` from this archive, "
                "truncated by the tokenizer to `length` tokens. Pad the token numbers with -1 to `length`.",
                "columns": [column.name for column in self.schema.having("text")],
                "prefix": model.prefix,
                "lower_case": model.lower_case,
                "length": self.sentences.length,
                "file": TOKENIZER,
            },
        }

    def save(self, folder: Path, light: bool = False) -> None:
        super().save(folder)
        self.sentences.save(folder, light)

    @classmethod
    def load(cls, folder: Path, read: ReadSettings = read_json) -> Self:
        return cls.extending(TabularEncoder.load(folder, read), SentenceEncoder.load(folder, read))
