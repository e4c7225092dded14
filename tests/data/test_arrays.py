from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from fdd_jax.data.arrays import MAX_FEATURES, from_array, read_array
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.tables.numbers import parse_numbers
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError

WRITERS = {
    "plain.npz": lambda path, x, y: np.savez(path, x=x, y=y),
    "packed.npz": lambda path, x, y: np.savez_compressed(path, X=x, labels=y),
    "dense.mat": lambda path, x, y: scipy.io.savemat(path, {"fts": x, "labels": y[:, None]}),
    "sparse.mat": lambda path, x, y: scipy.io.savemat(path, {"X": sparse.csc_array(x), "Y": y}),
    "a.svmlight": lambda path, x, y: dump_svmlight_file(x, y, str(path)),
    "a.LIBSVM": lambda path, x, y: dump_svmlight_file(x, y, str(path)),
    "unlabelled.npy": lambda path, x, y: np.save(path, np.asfortranarray(x)),
    "unlabelled.npz": lambda path, x, y: sparse.save_npz(path, sparse.coo_array(x)),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("seed", range(4))
def test_what_is_written_reads_back(tmp_path, name, seed):
    random = np.random.default_rng(seed)
    shape = (1, 5) if seed == 0 else random.integers(1, 30, 2)
    x = (random.normal(size=shape) * (random.random(shape) < 0.5)).round(6)
    x[0, -1] = 1
    y = random.integers(-3, 12, len(x))
    WRITERS[name](tmp_path / name, x, y)
    data = read_array(tmp_path / name)
    assert (data.kind, data.items) == ("matrix", range(len(x)))
    np.testing.assert_allclose(sparse.csr_array(data.content).toarray(), x, rtol=1e-14)
    assert data.labels.tolist() == ["" if "unlabelled" in name else str(label) for label in y]


def test_npy_is_memory_mapped(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((3, 2)))
    assert not read_array(tmp_path / "x.npy").content.flags.owndata


@pytest.mark.parametrize("dtype", [object, str])
def test_matlab_text_labels(tmp_path, dtype):
    scipy.io.savemat(tmp_path / "a.mat", {"fts": np.eye(2), "labels": np.array(["cat", "zebra"], dtype)})
    assert read_array(tmp_path / "a.mat").labels.tolist() == ["cat", "zebra"]


@pytest.mark.parametrize(
    "store",
    [
        lambda p: p,
        lambda p: p.astype(int),
        lambda p: p / 255,
        lambda p: p / 127.5 - 1,
        lambda p: p.astype(np.float32),
        lambda p: p.astype(np.uint16) * 257,
        lambda p: np.moveaxis(p, 3, 1),
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_images_read_alike_in_any_range(store, channels):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 5, channels), np.uint8)
    data = from_array(store(pixels))
    assert (data.kind, data.content.dtype) == ("pixels", np.uint8)
    np.testing.assert_array_equal(data.content, pixels)


def test_grey_stacks_gain_a_channel_and_transparency_shows_white():
    assert from_array(np.zeros((2, 8, 8))).content.shape == (2, 8, 8, 1)
    rgba = np.array([[[[10, 20, 30, 255], [10, 20, 30, 0]]]], np.uint8)
    assert from_array(rgba).content.tolist() == [[[[10, 20, 30], [255, 255, 255]]]]


def test_lists_of_texts_and_of_mixed_cells_are_tables():
    assert from_array(["one text", "another"]).content.sample.text("0").to_pylist() == ["one text", "another"]
    cells = from_array([[1.5, "a"], [None, "b"]]).content.sample
    np.testing.assert_array_equal(parse_numbers(cells, "0")[0], [1.5, np.nan])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2, 3], None, "Reshape your data"),
        ([[1, 2], [3]], None, "differ in shape"),
        (np.zeros((0, 3)), None, "empty"),
        (np.eye(2) * 1j, None, "Complex"),
        (np.eye(3), [0, 1], "3 items"),
        (np.eye(3), np.eye(3), "one-hot"),
        (np.linspace(-2, 2.5, 50).reshape(2, 5, 5, 1), None, "from -2 to 2.5"),
        (np.random.default_rng(0).random((9, 6, 26)), None, "signals.*array_kind"),
        (np.random.default_rng(0).integers(20, 60, (2, 8, 8, 4), np.uint8), None, "fourth band"),
        ([pd.DataFrame(np.eye(9))] * 2, None, "list of domains"),
        (iter([np.eye(2)]), None, "batches of a loader"),
        (np.zeros((2, 5, 5, 2)), None, "2 bands"),
        (sparse.csr_array((1, MAX_FEATURES + 1)), None, "limit of 16,777,216"),
    ],
)
def test_bad_arrays_are_refused(x, y, message):
    with pytest.raises(UserError, match=message):
        from_array(x, y)


def test_pickles_are_refused_by_member(tmp_path):
    objects = np.array([{}, {}])
    np.savez(tmp_path / "a.npz", x=np.eye(2), y=objects)
    np.save(tmp_path / "a.npy", objects)
    with pytest.raises(UserError, match=r"member 'y' of .*a\.npz holds pickled"):
        read_array(tmp_path / "a.npz")
    with pytest.raises(UserError, match=r"a\.npy holds pickled"):
        read_array(tmp_path / "a.npy")


@pytest.mark.parametrize("member", ["../up", "/root", "a/../../up"])
def test_a_member_that_points_outside_is_refused(tmp_path, member):
    np.savez(tmp_path / "a.npz", x=np.eye(2), **{member: np.eye(2)})
    with pytest.raises(UserError, match=f"member '{member}.npy' .* points outside"):
        read_array(tmp_path / "a.npz")


def test_unknown_keys_are_listed(tmp_path):
    np.savez(tmp_path / "a.npz", train=np.eye(2), test=np.eye(2))
    with pytest.raises(UserError, match="holds train, test"):
        read_array(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["plain.npz", "dense.mat", "unlabelled.npy", "a.svmlight"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "html"])
def test_damaged_files_are_named(tmp_path, name, damage):
    path = tmp_path / name
    if damage != "missing":
        WRITERS[name](path, np.ones((20, 20)), np.arange(20))
        whole = path.read_bytes()
        cut = whole[: whole.rindex(b":") + 1] if "svmlight" in name else whole[: len(whole) // 2]
        path.write_bytes({"empty": b"", "cut": cut, "html": b"<html>Not found</html>" * 9}[damage])
    with pytest.raises(UserError, match=name):
        read_array(path)


def test_the_source_decides_the_range_of_pixels():
    bright = np.linspace(0.1, 1, 128).reshape(2, 8, 8)
    options = from_array(bright * 2 - 1).options
    assert options.pixel_range == (-1, 1)
    expected = np.rint((bright + 1) * 127.5)
    np.testing.assert_array_equal(from_array(bright, options=options).content[..., 0], expected)
    with pytest.raises(UserError, match=r"white is 1.*pixel_range"):
        from_array(bright * 255, options=options)
    with pytest.raises(UserError, match=r"white is 255.*pixel_range"):
        from_array(bright, options=from_array(bright * 255).options)


def test_after_a_source_of_bytes_the_type_decides_the_range():
    dim = np.full((1, 8, 8), 0.2)
    options = replace(from_array(np.zeros((1, 8, 8), np.uint8)).options, settled=True)
    assert from_array(dim, options=options).content.max() == 51
    with pytest.raises(UserError, match="pixel_range"):
        from_array(np.concatenate([dim, -dim]), options=options)


def test_twelve_bits_fill_the_range():
    assert from_array(np.full((1, 8, 8), 4095, np.uint16)).content.max() == 255


def test_signals_are_scaled_channel_by_channel():
    z = np.random.default_rng(0).uniform(size=(40, 6, 5)) + np.arange(6)[:, None]
    source = from_array(z * [1, 1000, 0.001, 1, 1] + [0, 0, 0, -50, 1.7e9])
    encoder = TabularEncoder.fit(source)
    expected = (z - z.mean(axis=(0, 1))) / z.std(axis=(0, 1))
    np.testing.assert_allclose(encoder.encode(source), expected.reshape(40, 30), atol=1e-4)
    assert from_array(z / 9, options=source.options).kind == "matrix"
    assert from_array(z / 9, options=ReadOptions(array_kind="images")).kind == "pixels"
    with pytest.raises(UserError, match="6 channels, but the source has 5"):
        encoder.encode(from_array(z.transpose(0, 2, 1), options=source.options))


def test_matlab_may_put_the_items_last(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (7, 8, 8, 3), np.uint8)
    scipy.io.savemat(tmp_path / "a.mat", {"X": np.moveaxis(x, 0, -1), "y": np.arange(7)[:, None]})
    np.testing.assert_array_equal(read_array(tmp_path / "a.mat").content, x)
