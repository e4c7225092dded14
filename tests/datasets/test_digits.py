import functools
import gzip
import http.server
import io
import shutil
import sys
import threading

import numpy as np
import pytest
from PIL import Image

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.sources import read_data
from fdd_jax.datasets import digits
from fdd_jax.encoders.images import ImageEncoder
from fdd_jax.errors import UserError


def read(name):
    return read_data(name, ReadOptions())


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that a local server offers in place of the makers' sites, and an empty data folder."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("MNIST_URL", "USPS_URL"):
            monkeypatch.setattr(digits, name, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("FDD_DATA_DIR", str(tmp_path / "data"))
        yield folder
        server.shutdown()


@pytest.mark.parametrize(
    "name, side, first_labels, counts",
    [
        ("mnist", 28, "72104", [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]),
        ("usps", 16, "96366", [359, 264, 198, 166, 200, 160, 170, 147, 166, 177]),
    ],
)
def test_a_missing_set_is_downloaded_once(shared, served, name, side, first_labels, counts):
    shutil.copytree(shared / "data" / name, served / "all")
    for path in (served / "all").iterdir():
        shutil.copyfile(path, served / path.name)
    data = read(f"{name}:test")
    assert data.content.shape == (sum(counts), side, side, 1)
    assert "".join(data.labels[:5]) == first_labels
    assert np.bincount(data.labels.astype(int)).tolist() == counts
    assert (data.content.min(), data.content.max()) == (0, 255)
    assert data.content[:, 0, 0].mean() < 5
    for path in served.glob("*.gz"):
        path.unlink()
    np.testing.assert_array_equal(read(f"{name}:test").content, data.content)


@pytest.mark.parametrize("name, file", [("mnist", "t10k-images-idx3-ubyte.gz"), ("usps", "zip.test.gz")])
@pytest.mark.parametrize(
    "content",
    [None, b"<html>Sign in</html>", gzip.compress(b"1 2 3\n" * 999)[:-9], gzip.compress(b"1 2\n")],
    ids=range(4),
)
def test_a_bad_download_names_the_address_and_leaves_nothing(served, tmp_path, name, file, content):
    if content:
        (served / file).write_bytes(content)
    with pytest.raises(UserError, match=f"http://127.0.0.1.*{file}.*save it as .*data/{name}/{file}"):
        read(f"{name}:test")
    assert not list((tmp_path / "data" / name).iterdir())


def test_a_damaged_local_file_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("FDD_DATA_DIR", str(tmp_path))
    (tmp_path / "usps").mkdir()
    (tmp_path / "usps/zip.train.gz").write_bytes(b"nothing")
    with pytest.raises(UserError, match="usps is damaged"):
        read("usps")


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0]).save(file, "PNG")
    return io.BytesIO(file.getvalue())


def test_tfds_says_why_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    with pytest.raises(UserError, match=r"no build for Python 3\.15"):
        read("tfds:mnist")


@pytest.mark.parametrize("case", ["small", "large", "varied"])
def test_tfds_reads_a_prepared_set_without_tensorflow(case, tmp_path, monkeypatch, unavailable):
    try:
        import tensorflow_datasets as tfds
    except ImportError:
        unavailable("needs TensorFlow Datasets, which installs only on Linux with Python 3.14")

    monkeypatch.setenv("FDD_DATA_DIR", str(tmp_path))
    if case == "large":
        monkeypatch.setattr("fdd_jax.datasets.tfds.MAX_BYTES_IN_MEMORY", 0)
    random, varied = np.random.default_rng(0), case == "varied"
    images = [random.integers(0, 256, (8 + row * varied, 8, 1), dtype=np.uint8) for row in range(6)]

    class TinyShapes(tfds.core.GeneratorBasedBuilder):
        name = f"shapes_{case}"
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "x": tfds.features.Image(shape=(None if varied else 8, 8, 1)),
                "y": tfds.features.ClassLabel(names=["dot", "bar"]),
            }
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features), supervised_keys=("x", "y")
            )

        def _split_generators(self, manager):
            return {"train": self._generate_examples(range(4)), "test": self._generate_examples(range(4, 6))}

        def _generate_examples(self, rows):
            return ((row, {"x": png(images[row]), "y": row % 2}) for row in rows)

    builder = TinyShapes(data_dir=tmp_path / "tfds", file_format="array_record")
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    for name, rows in ((f"tfds:{builder.name}", range(4)), (f"tfds:{builder.name}:test", range(4, 6))):
        data = read(name)
        assert data.kind == ("pixels" if case == "small" else "image_files")
        decoded = ImageEncoder(8, 1).encode(data)
        found = {image.tobytes(): label for image, label in zip(decoded, data.labels, strict=True)}
        resized = (
            Image.fromarray(image[..., 0]).resize((8, 8), Image.Resampling.BILINEAR) for image in images
        )
        assert found == {
            image.tobytes(): ["dot", "bar"][row % 2] for row, image in enumerate(resized) if row in rows
        }
