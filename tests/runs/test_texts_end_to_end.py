import codecs
import json
import shutil
import zipfile
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import fdd_jax
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.sources import read_data
from fdd_jax.encoders.sentences import SentenceEncoder
from fdd_jax.errors import UserError

WORDS = {"liked": ["good", "great"], "disliked": ["bad", "awful"]}
ODD_TEXTS = ["", "N/A", "good " * 200_000, "great 東京 good مرحبا great 🙂 good"]


def reviews(thing, seed, count=60):
    random, labels = np.random.default_rng(seed), list(WORDS) * (count // 2)
    texts = [
        f"the {thing} is {' '.join(random.choice(WORDS[label], random.integers(2, 6)))}" for label in labels
    ]
    return pd.DataFrame({"review": texts, "label": labels})


def write_folder(folder, table):
    for row, (text, label) in enumerate(table.itertuples(index=False)):
        Path(folder, label).mkdir(parents=True, exist_ok=True)
        Path(folder, label, f"{row:02}.txt").write_text(text, encoding="utf-8")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FDD_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def test_folders_of_texts_give_a_run_that_can_be_moved_and_exported(fdd, small_text_encoder, offline):
    shutil.copytree(small_text_encoder, "bert")
    write_folder("films", reviews("film", 0))
    write_folder("phones", reviews("phone", 1))
    fdd("adapt", "films", "phones", "--workdir", "first", "text_encoder=bert", "members=[linear]")
    assert json.loads(Path("first/result.json").read_text())["target_accuracy"] > 0.9
    assert pd.read_csv("first/predictions.csv").item[0] == "disliked/01.txt"
    Path("phones/liked/00.txt").write_text("changed")
    again = fdd(
        "adapt", "films", "phones", "--workdir", "first", "text_encoder=bert", "members=[linear]", status=2
    )
    assert "the data in target has changed" in again

    for gone in ("bert", "cache", "films"):
        shutil.rmtree(gone)
    model = fdd_jax.load(shutil.move("first", "moved"))
    write_folder("odd", pd.DataFrame({"text": ODD_TEXTS, "label": "liked"}))
    fdd("predict", "moved", "odd", "--out", "odd.csv")
    predicted = pd.read_csv("odd.csv").iloc[:, 1]
    assert predicted.isin(list(WORDS)).all() and predicted[2:].tolist() == ["liked", "liked"]
    together = model.predict_proba([*ODD_TEXTS, *reviews("phone", 2, 996).review])
    shutil.rmtree("cache")
    for row, text in enumerate(ODD_TEXTS):
        np.testing.assert_allclose(model.predict_proba([text])[0], together[row], atol=1e-5)

    fdd("export", "moved", "--out", "model.zip")
    np.testing.assert_allclose(
        run_export("model.zip", "the film is bad"), model.predict_proba(["the film is bad"]), atol=1e-5
    )


def run_export(path, text):
    """Follows only what the archive says."""
    import re

    from tokenizers import Tokenizer

    archive = zipfile.ZipFile(path)
    about = json.loads(archive.read("model.json"))
    assert about["requires"] == ["jax", "flatbuffers", "tokenizers"]
    words, tokens = about["input"]["words"], about["input"]["tokens"]
    counts = [re.findall(words["pattern"], text).count(word) for word in words["vocabulary"]]
    tokenizer = Tokenizer.from_str(archive.read(tokens["file"]).decode()).compile()
    ids = tokenizer.encode_batch([tokens["prefix"] + text])[0].ids
    row = np.array([[*counts, *ids, *[-1] * (tokens["length"] - len(ids))]], np.float32)
    assert row.shape[1] == about["input"]["width"]
    return jax.export.deserialize(bytearray(archive.read("model.jaxexport"))).call(row)


def test_a_text_column_gets_its_vector_last_beside_its_word_counts(small_text_encoder):
    table = reviews("film", 0).assign(stars=np.arange(60) % 7)
    settings = {"text_encoder": small_text_encoder, "members": ["linear"], "column_kinds": {"review": "text"}}
    x = table.drop(columns="label")
    encoder = fdd_jax.FDDClassifier(settings=settings).fit(x, table.label)._model.encoder
    assert list(encoder.parts) == ["numbers", "words", "embedding"]
    rows = encoder.encode(read_data(x, ReadOptions(), encoder.columns))
    np.testing.assert_allclose(rows[:, -8:], 8**0.5 * SentenceEncoder(small_text_encoder).embed(table.review))


def test_offline_the_default_says_what_it_needs_and_word_counts_need_nothing(offline):
    table = reviews("film", 0)
    texts = [f"{text} number {row}" for row, text in enumerate(table.review)]
    with pytest.raises(UserError, match=r"Cannot download intfloat/e5-small-v2.*text_encoder=none"):
        fdd_jax.FDDClassifier().fit(texts, table.label)
    model = fdd_jax.FDDClassifier(settings={"text_encoder": "none", "members": ["linear"]}).fit(
        texts, table.label
    )
    assert model.predict(["an awful bad film"]).tolist() == ["disliked"]
    with pytest.raises(UserError, match="text_encoder would have no effect"):
        fdd_jax.FDDClassifier(settings={"text_encoder": "minilm"}).fit(np.eye(60)[:, :3], table.label)


def test_text_files_are_read_however_they_were_saved():
    text = "très bien\nmerci"
    saved = [text.encode(), codecs.BOM_UTF8 + text.encode(), text.replace("\n", "\r\n").encode("utf-16")]
    Path("texts/liked").mkdir(parents=True)
    for name, content in zip(["a.txt", "b.TXT", "c.txt", ".hidden.txt"], [*saved, b"\xff"], strict=True):
        Path("texts/liked", name).write_bytes(content)
    data = read_data("texts", ReadOptions())
    assert data.content.sample.text("text").to_pylist() == [text] * 3
    assert data.labels.tolist() == ["liked"] * 3
    for encoding in ("utf-16-le", "cp1252"):
        Path("texts/liked/a.txt").write_bytes(text.encode(encoding))
        with pytest.raises(UserError, match=r"a\.txt as utf-8 text.*encoding="):
            read_data("texts", ReadOptions())
    assert (
        read_data("texts", ReadOptions(encoding="cp1252")).content.sample.text("text").to_pylist()
        == [text] * 3
    )
    with pytest.raises(UserError, match="holds only texts, but the source has the columns"):
        read_data("texts", ReadOptions(), ["review", "stars"])
