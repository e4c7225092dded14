"""Texts of mixed lengths to vectors: SentenceEncoder against sentence-transformers, both in float32.

    python benchmarks/texts.py [--encoder e5_small] [--texts 200]

The texts are reviews from all domains of FDD_DATA_DIR/shifts/text. Both sides tokenise, and have loaded their
weights. Ours also writes an empty cache. The peer has its default batch size, and a process of its own
because it needs an older `tokenizers`.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from matrix_rates import print_fair
from peer_process import call
from timing import compare, with_empty_cache


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--encoder", default="e5_small")
    parser.add_argument("--texts", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    from fdd_jax.cli.process import tune_process

    tune_process()
    import pandas as pd

    from fdd_jax.encoders.sentences import SentenceEncoder
    from fdd_jax.models.text_models import text_model_folder
    from fdd_jax.paths import data_dir

    reviews = pd.read_parquet(data_dir() / "shifts/text/reviews.parquet")
    texts, encoder = (
        reviews.text.sample(options.texts, random_state=0).tolist(),
        SentenceEncoder(options.encoder),
    )
    arguments = str(text_model_folder(options.encoder)), [encoder.model.prefix + text for text in texts]
    lengths, vectors = np.array(list(map(len, encoder.tokenize(texts)))), {}
    with ProcessPoolExecutor(1, get_context("spawn")) as peer:
        sides = {
            "fdd-jax": lambda: vectors.update(ours=with_empty_cache(encoder.embed, texts)),
            "sentence-transformers": lambda: vectors.update(
                theirs=peer.submit(call, "sentence_transformer_vectors", *arguments).result()
            ),
        }
        title = f"{options.encoder}, {len(texts)} texts of {lengths.min()} to {lengths.max()} tokens"
        ours, theirs = compare(
            f"{title}, {lengths.mean():.0f} on average", sides, options.rounds, len(texts), "ms"
        ).values()
    print(f"  The vectors differ by {np.abs(vectors['ours'] - vectors['theirs']).max():.0e}.")
    depth, width, hidden = (encoder.model.architecture[key] for key in ("depth", "width", "hidden"))
    work = 4e-9 * depth * width * np.mean(lengths * (2 * width + hidden + lengths))
    print_fair(theirs / ours, work, "text")


if __name__ == "__main__":
    main()
