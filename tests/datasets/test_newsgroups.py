import io
import tarfile

import numpy as np
import pytest

from fdd_jax.datasets import download, newsgroups
from fdd_jax.errors import UserError


def write_archive(path, groups=20):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for split in ("train", "test"):
            for group in reversed(range(groups)):
                text = f"café {group}".encode("latin-1")
                member = tarfile.TarInfo(f"./20news-bydate-{split}/group.{group:02}/1")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text))


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("FDD_DATA_DIR", str(tmp_path))
    return newsgroups.archive_path()


def test_a_missing_archive_is_fetched_with_its_checksum(path, monkeypatch):
    calls = []
    monkeypatch.setattr(download, "fetch", lambda *arguments: (calls.append(arguments), write_archive(path)))
    news = newsgroups.load_newsgroups()
    assert news.texts == [f"café {group - 1}" for group in news.groups] == newsgroups.load_newsgroups().texts
    assert (news.names[0], news.is_test.sum(), len(news.texts)) == ("group.00", 20, 40)
    assert calls == [(path, newsgroups.URL, newsgroups.CHECKSUM)]


def test_a_damaged_archive_is_named(path):
    write_archive(path, groups=3)
    with pytest.raises(UserError, match="3 newsgroups"):
        newsgroups.load_newsgroups()
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UserError, match=r"20news-bydate\.tar\.gz.*Delete it"):
        newsgroups.load_newsgroups()


def test_the_real_archive(shared, monkeypatch):
    monkeypatch.setenv("FDD_DATA_DIR", str(shared / "data"))
    news = newsgroups.load_newsgroups()
    assert np.bincount(news.is_test).tolist() == [11314, 7532]
    assert (news.names[11 - 1], news.names[19 - 1]) == ("rec.sport.hockey", "talk.politics.misc")
