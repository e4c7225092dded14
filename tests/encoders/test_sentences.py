import pickle
import shutil

import jax
import numpy as np
import pytest

from fdd_jax.encoders.extraction import Extractor
from fdd_jax.encoders.sentences import SentenceEncoder, pad
from fdd_jax.errors import UserError
from fdd_jax.models.text_models import text_model_folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FDD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def random_texts(count, seed):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(["good", "bad", "film", "東京"], rng.integers(1, 90))) for _ in range(count)]


def test_a_text_alone_gets_the_vector_that_it_gets_among_a_thousand(small_text_encoder, cache, monkeypatch):
    shapes, run = set(), Extractor._run
    monkeypatch.setattr(Extractor, "_run", lambda *given: shapes.add(given[-1].shape[1]) or run(*given))
    encoder = SentenceEncoder(small_text_encoder)
    texts = [*random_texts(997, 0), " ?", "good " * 200_000, "bad \ud800 \0 مرحبا"]
    together = encoder.embed(texts)
    assert shapes == {32, 64, 70}
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, rtol=1e-5)
    for row in (0, 1, 500, 997, 998, 999):
        shutil.rmtree(cache)
        np.testing.assert_allclose(encoder.embed([texts[row]])[0], together[row], atol=1e-6)
    longest = pad(encoder.tokenize(texts[:20]), encoder.length)
    np.testing.assert_allclose(jax.jit(encoder.program)(longest), together[:20], atol=1e-5)


def test_cached_vectors_need_no_weights(small_text_encoder, monkeypatch):
    texts = random_texts(5, 1)
    first = SentenceEncoder(small_text_encoder).embed(texts)
    monkeypatch.delattr("fdd_jax.encoders.sentences.read_text_variables")
    np.testing.assert_array_equal(SentenceEncoder(small_text_encoder).embed(texts[::-1]), first[::-1])


def test_a_saved_encoder_is_complete_and_a_light_one_checks_its_hash(small_text_encoder, tmp_path, cache):
    model, texts = shutil.copytree(small_text_encoder, tmp_path / "model"), ["good film", "bad"]
    encoder = SentenceEncoder(str(model))
    expected = encoder.embed(texts)
    for run in ("full", "light"):
        (tmp_path / run).mkdir()
        encoder.save(tmp_path / run, light=run == "light")
    np.testing.assert_array_equal(SentenceEncoder.load(tmp_path / "light").embed(texts), expected)
    (model / "tokenizer.json").write_text("{}")
    with pytest.raises(UserError, match="not the one"):
        SentenceEncoder.load(tmp_path / "light")
    with pytest.raises(UserError, match=r"Cannot read the tokenizer\.json"):
        SentenceEncoder(str(model)).embed(texts)

    shutil.rmtree(model)
    for copy in (SentenceEncoder.load(tmp_path / "full"), pickle.loads(pickle.dumps(encoder))):
        shutil.rmtree(cache)
        np.testing.assert_array_equal(copy.embed(texts), expected)


def test_e5_gets_its_prefix_under_any_name(pretrained, tmp_path):
    (tmp_path / "copy").symlink_to(pretrained(text_model_folder, "e5_small"))
    assert SentenceEncoder(str(tmp_path / "copy")).tokenize(["a"]) == [[101, 23032, 1024, 1037, 102]]


def test_what_cannot_be_used_is_explained(small_text_encoder, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="Did you mean e5_small"):
        SentenceEncoder("e5-small").embed(["a"])
    model = shutil.copytree(small_text_encoder, tmp_path / "model")
    (model / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(UserError, match="its architecture is gpt2"):
        SentenceEncoder(str(model)).embed(["a"])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"Cannot download intfloat/e5-small-v2.*text_encoder=none"):
        SentenceEncoder("e5_small").embed(["a"])
