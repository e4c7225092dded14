import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from fdd_jax.data import decoding
from fdd_jax.data.dataset import Dataset
from fdd_jax.data.image_files import read_image_folder
from fdd_jax.encoders import images
from fdd_jax.encoders.images import ImageEncoder
from fdd_jax.errors import UserError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FDD_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "set").mkdir()
    rng = np.random.default_rng(0)
    for index in range(5):
        Image.fromarray(rng.integers(0, 256, (9 + index, 30, 3), np.uint8)).save(
            tmp_path / f"set/{index}.bmp"
        )
    return tmp_path / "set"


def as_pixels(array):
    return Dataset("array", "pixels", array, range(len(array)), np.full(len(array), ""))


def pillow(folder, size):
    return np.stack(
        [Image.open(path).resize((size, size), Image.BILINEAR) for path in sorted(folder.iterdir())]
    )


def test_files_are_decoded_once_even_by_rivals(folder, monkeypatch):
    decoded, read_image = [], decoding.read_image
    monkeypatch.setattr(
        decoding, "read_image", lambda path, **to: decoded.append(path) or read_image(path, **to)
    )
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(ImageEncoder(16, 3).encode, [read_image_folder(folder)] * 6))
    assert len(decoded) == 5
    for rows in results:
        assert isinstance(rows, np.memmap)
        np.testing.assert_array_equal(rows, pillow(folder, 16))


def test_a_changed_image_or_size_or_a_cut_cache_is_decoded_again(folder):
    ImageEncoder(16, 3).encode(read_image_folder(folder))
    Image.new("RGB", (30, 9), "red").save(folder / "0.bmp")
    data = read_image_folder(folder)
    for size in (16, 8):
        np.testing.assert_array_equal(ImageEncoder(size, 3).encode(data), pillow(folder, size))
    for cached in folder.parent.glob("cache/images/*.uint8"):
        cached.write_bytes(b"cut")
    np.testing.assert_array_equal(ImageEncoder(16, 3).encode(data), pillow(folder, 16))


def test_a_damaged_file_leaves_nothing_in_the_cache(folder):
    (folder / "3.bmp").write_bytes((folder / "3.bmp").read_bytes()[:100])
    with pytest.raises(UserError, match=r"3\.bmp"):
        ImageEncoder(16, 3).encode(read_image_folder(folder))
    assert {path.suffix for path in folder.parent.glob("cache/images/*")} <= {".lock"}


def test_too_little_disk_is_refused_before_decoding(folder, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100))
    with pytest.raises(UserError, match=r"GB are free.*FDD_CACHE_DIR"):
        ImageEncoder(16, 3).encode(read_image_folder(folder))


def test_memory_stays_flat_for_large_results(folder, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES_IN_MEMORY", 2**20)
    shades = np.arange(8000).astype(np.uint8)
    data = as_pixels(np.tile(shades[:, None, None, None], (1, 2, 2, 1)))
    tracemalloc.start()
    rows = ImageEncoder(32, 3).encode(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 4
    np.testing.assert_array_equal(rows[:, 17, 5, 2], shades)


def test_digits_are_resized_in_memory_by_a_reloaded_encoder(tmp_path):
    digits = np.random.default_rng(0).integers(0, 256, (300, 16, 16, 1), np.uint8)
    ImageEncoder(28, 1).save(tmp_path)
    rows = ImageEncoder.load(tmp_path).encode(as_pixels(digits))
    assert not isinstance(rows, np.memmap)
    expected = [Image.fromarray(digit[..., 0]).resize((28, 28), Image.BILINEAR) for digit in digits]
    np.testing.assert_array_equal(rows[..., 0], np.stack(expected))


def test_other_kinds_of_data_are_refused():
    with pytest.raises(UserError, match=r"rows\.npy holds a matrix"):
        ImageEncoder(28, 1).encode(Dataset("rows.npy", "matrix", np.ones((2, 3)), range(2), np.full(2, "")))
    with pytest.raises(UserError, match="uint8"):
        ImageEncoder(28, 1).encode(as_pixels(np.ones((2, 28, 28, 1))))
