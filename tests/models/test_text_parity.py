"""Our text encoders against transformers', from the texts to the vectors."""

import json
import shutil

import numpy as np
import pytest

from fdd_jax.encoders.sentences import SentenceEncoder
from fdd_jax.models.pretrained import BACKBONES
from fdd_jax.models.text_models import text_model_folder

# The last is cut. In transformers' batch, all the others are padded to its length.
TEXTS = [
    "",
    "The Zip broke after 2 days!",
    "naïve 東京 مرحبا Привет 🙂\ttab",
    "Too long, and too slow. " * 100,
]


def assert_same_directions(ours, theirs):
    assert np.linalg.norm(ours - theirs, axis=1).max() < 1e-4


@pytest.mark.parametrize(
    ("name", "prefix", "length"),
    [
        ("e5_small", "query: ", 512),
        pytest.param("minilm", "", 256, marks=pytest.mark.slow),
        pytest.param("multilingual", "", 128, marks=pytest.mark.slow),
    ],
)
def test_sentence_vectors_match_transformers(name, prefix, length, peer, pretrained):
    folder = pretrained(text_model_folder, name)
    expected = peer("sentence_vectors", folder, [prefix + text for text in TEXTS], length)
    assert_same_directions(SentenceEncoder(name).embed(TEXTS), expected)


def test_siglips_text_vectors_match_transformers(peer, pretrained):
    folder = pretrained(text_model_folder, "siglip2_base", BACKBONES)
    expected = peer("siglip_text_vectors", folder, [text.lower() for text in TEXTS])
    assert_same_directions(SentenceEncoder("siglip2_base", BACKBONES).embed(TEXTS), expected)


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "distilbert"])
def test_others_of_the_family_match_transformers(kind, peer, pretrained, tmp_path):
    settings = {"vocab_size": 30522, "max_position_embeddings": 41, "pad_token_id": 0, "hidden_size": 16}
    settings |= {"num_hidden_layers": 2, "num_attention_heads": 2}
    settings["hidden_dim" if kind == "distilbert" else "intermediate_size"] = 24
    peer("save_random_text_model", tmp_path, kind, settings)
    shutil.copy(pretrained(text_model_folder, "e5_small") / "tokenizer.json", tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": kind == "bert"}))
    expected = peer("sentence_vectors", tmp_path, TEXTS, 40 if kind == "xlm-roberta" else 41, kind == "bert")
    assert_same_directions(SentenceEncoder(str(tmp_path)).embed(TEXTS), expected)
