"""Free text as counts of words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse

MAX_WORDS = 30_000
# Chinese and Japanese put no spaces between words, so each character counts as one. Python's \w leaves out
# the vowel signs of Indic scripts.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
SPACED_WORD = rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\w\u0900-\u0e7f]){{2,}}"
# Nor do Thai, Lao, Burmese and Khmer, where a consonant with the vowels and marks around it counts as one.
WORD = (
    "[\u0e40-\u0e44\u0ec0-\u0ec4]?[\u0e01-\u0e2e\u0e81-\u0eae\u1000-\u102a\u1780-\u17b3]"
    f"[\u0e30-\u0e3a\u0e47-\u0e4e\u0eb0-\u0ebd\u0ec8-\u0ecd\u102b-\u103e\u17b6-\u17d3]*|{SPACED_WORD}"
)


def find_words(document: str, pattern: str = WORD) -> list[str]:
    text = unicodedata.normalize("NFKC", document).lower()
    return re.findall(r"\w\w+" if text.isascii() else pattern, text)


def find_vocabulary(documents: Sequence[str]) -> list[str]:
    """The words that most documents hold, leaving out any that only one does."""
    counts = Counter(word for document in documents for word in set(find_words(document)))
    common = sorted((word for word in counts if counts[word] > 1), key=lambda word: (-counts[word], word))
    return sorted(common[:MAX_WORDS])


def count_words(documents: Sequence[str], vocabulary: Sequence[str], pattern: str = WORD) -> sparse.csr_array:
    at = {word: position for position, word in enumerate(vocabulary)}
    found = [[at[word] for word in find_words(document, pattern) if word in at] for document in documents]
    rows, columns = np.repeat(np.arange(len(found)), list(map(len, found))), np.fromiter(chain(*found), int)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(found), len(at)))
