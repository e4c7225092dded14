import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import read_image
from fdd_jax.data.image_files import read_image_folder
from fdd_jax.encoders import frozen
from fdd_jax.encoders.extraction import Extractor
from fdd_jax.encoders.feature_cache import FeatureCache
from fdd_jax.encoders.frozen import FrozenEncoder
from fdd_jax.errors import UserError
from fdd_jax.models.pretrained import checkpoint_folder
from fdd_jax.runs.migration import read_encoder_settings

PLUGIN = """
import flax.linen as nn
import jax
import numpy as np

GAIN, POWER = 2.0, 1

class Corner(nn.Module):
    @nn.compact
    def __call__(self, images, train):
        return self.param("gain", nn.initializers.ones, ()) * images[:, 0, 0] ** POWER

def trained():
    return Corner(), {"params": {"gain": jax.numpy.float32(GAIN) + 0}}
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A backbone whose features are twice the crop's first pixel."""
    (tmp_path / "corner_backbone.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("corner_backbone")
    del sys.modules["corner_backbone"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FDD_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "set").mkdir()
    rng = np.random.default_rng(0)
    for index in range(5):
        Image.fromarray(rng.integers(0, 256, (40 + index, 60, 3), np.uint8)).save(
            tmp_path / f"set/{index}.bmp"
        )
    return tmp_path / "set"


@pytest.fixture
def computed(monkeypatch):
    """The size of each batch that goes through a backbone."""
    sizes, run = [], Extractor._run
    monkeypatch.setattr(Extractor, "_run", lambda *given: sizes.append(len(given[-1])) or run(*given))
    return sizes


def write_checkpoint(folder, seed=0):
    """The stem of a ResNet, as transformers saves it."""
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(
        json.dumps({"model_type": "resnet", "depths": [], "layer_type": "basic"})
    )
    tensors = {
        f"normalization.{name}": np.ones(64, "f4")
        for name in ("weight", "bias", "running_mean", "running_var")
    }
    tensors["convolution.weight"] = np.random.default_rng(seed).normal(size=(64, 3, 7, 7)).astype("f4")
    save_file({f"embedder.embedder.{name}": x for name, x in tensors.items()}, folder / "model.safetensors")
    return str(folder)


def crops(folder):
    resized = [Image.open(path).resize((256, 256), Image.BILINEAR) for path in sorted(folder.iterdir())]
    return np.stack(resized)[:, 16:240, 16:240]


def published_crops(encoder, folder):
    return np.stack([read_image(path, encoder.resizing) for path in sorted(folder.iterdir())])


def encode(folder, backbone="corner_backbone:trained", **options):
    return FrozenEncoder(backbone, **options).encode(read_image_folder(folder))


def assert_corners(features, folder, gain=2, power=1):
    np.testing.assert_allclose(features, gain * (crops(folder)[:, 0, 0] / 255) ** power, rtol=1e-6)


def test_only_new_content_is_computed(plugin, folder, computed):
    assert_corners(encode(folder), folder)
    shutil.copy(folder / "0.bmp", folder / "copy.bmp")
    (folder / "1.bmp").rename(folder / "renamed.bmp")
    Image.new("RGB", (60, 42), "red").save(folder / "2.bmp")
    assert_corners(encode(folder), folder)
    assert sum(computed) == 5 + 1


def test_changed_weights_or_code_are_never_served_old_features(plugin, folder):
    encode(folder)
    plugin.GAIN = 3.0
    assert_corners(encode(folder), folder, gain=3)
    plugin.POWER = 2
    assert_corners(encode(folder), folder, gain=3, power=2)


def test_an_interrupted_extraction_continues(plugin, folder, computed, monkeypatch):
    monkeypatch.setattr("fdd_jax.encoders.extraction.usable_cores", lambda: 2)
    shades = np.arange(70, dtype=np.uint8)
    data = Dataset("shades", "pixels", shades.reshape(70, 1, 1, 1), range(70), np.full(70, ""))
    write, written = FeatureCache.write, []

    def write_once(cache, digests, features):
        if written:
            raise KeyboardInterrupt
        written.extend(digests)
        write(cache, digests, features)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FeatureCache, "write", write_once)
        FrozenEncoder("corner_backbone:trained").encode(data)
    computed.clear()
    np.testing.assert_allclose(
        FrozenEncoder("corner_backbone:trained").encode(data)[:, 1], shades / 127.5, 1e-6
    )
    assert sum(computed) == 70 - len(written) < 70


@pytest.mark.slow
def test_processes_share_one_cache(plugin, folder, computed):
    script = (
        "from fdd_jax.encoders.frozen import FrozenEncoder; import fdd_jax.data.image_files as files;"
        "FrozenEncoder('corner_backbone:trained').encode(files.read_image_folder('set'))"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script], cwd=folder.parent) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert_corners(encode(folder), folder)
    assert not computed


def test_an_accelerators_padded_batches_give_one_row_each(plugin, folder, computed, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert_corners(encode(folder), folder)
    assert computed == [5]


def test_a_damaged_file_is_named_before_any_extraction(plugin, folder, computed):
    (folder / "4.bmp").write_bytes((folder / "4.bmp").read_bytes()[:100])
    with pytest.raises(UserError, match=r"4\.bmp"):
        encode(folder)
    assert not computed


def test_a_module_without_weights_cannot_be_frozen(plugin, folder):
    with pytest.raises(UserError, match="has no weights"):
        encode(folder, "corner_backbone:Corner")


def test_a_users_backbone_can_first_be_loaded_inside_a_trace(plugin, folder):
    assert_corners(jax.jit(FrozenEncoder("corner_backbone:trained").program)(crops(folder)), folder)


def test_cached_features_need_no_weights_and_any_change_misses(folder, tmp_path, monkeypatch, computed):
    name = write_checkpoint(tmp_path / "model")
    first = encode(folder, name)
    with monkeypatch.context() as patch:
        patch.delattr(frozen, "load_backbone")
        np.testing.assert_array_equal(encode(folder, str(shutil.copytree(name, tmp_path / "copy"))), first)
    assert sum(computed) == 5

    rounded = encode(folder, name, precision="bfloat16")
    assert 0 < np.abs(rounded - first).max() < 0.02 * first.max()
    (tmp_path / "copy/preprocessor_config.json").write_text('{"image_mean": [0, 0, 0]}')
    assert not np.allclose(encode(folder, str(tmp_path / "copy")), first, rtol=0.01)
    assert not np.allclose(encode(folder, write_checkpoint(tmp_path / "model", seed=1)), first, rtol=0.01)


def test_a_saved_encoder_is_complete_and_a_light_one_checks_its_hash(folder, tmp_path):
    encoder, data = FrozenEncoder(write_checkpoint(tmp_path / "model")), read_image_folder(folder)
    expected = encoder.encode(data)
    for run in ("full", "light"):
        (tmp_path / run).mkdir()
        encoder.save(tmp_path / run, light=run == "light")
    assert [path.name for path in (tmp_path / "light").iterdir()] == ["frozen.json"]
    np.testing.assert_array_equal(FrozenEncoder.load(tmp_path / "light").encode(data), expected)
    write_checkpoint(tmp_path / "model", seed=1)
    with pytest.raises(UserError, match="not the one"):
        FrozenEncoder.load(tmp_path / "light")

    shutil.rmtree(tmp_path / "model")
    for copy in (FrozenEncoder.load(tmp_path / "full"), pickle.loads(pickle.dumps(encoder))):
        shutil.rmtree(tmp_path / "cache")
        np.testing.assert_array_equal(copy.encode(data), expected)
    weights = tmp_path / "full/backbone.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(UserError, match="has changed"):
        FrozenEncoder.load(tmp_path / "full")


def test_a_saved_encoder_keeps_the_preprocessing_that_it_was_trained_with(folder, tmp_path):
    photograph = np.random.default_rng(0).integers(0, 256, (1100, 1300, 3), np.uint8)
    Image.fromarray(photograph).save(folder / "large.jpg")
    encoder, data = FrozenEncoder(write_checkpoint(tmp_path / "model")), read_image_folder(folder)
    today = encoder.encode(data)
    encoder.save(tmp_path)
    (tmp_path / "model/preprocessor_config.json").write_text('{"crop_pct": 0.5}')
    np.testing.assert_array_equal(FrozenEncoder.load(tmp_path).encode(data), today)

    settings = json.loads((tmp_path / "frozen.json").read_text())
    del settings["resizing"]  # As the first release saved it.
    (tmp_path / "frozen.json").write_text(json.dumps(settings))
    earlier = FrozenEncoder.load(tmp_path, read_encoder_settings).encode(data)
    np.testing.assert_allclose(earlier, jax.jit(encoder.program)(crops(folder)), rtol=1e-4)
    assert not np.allclose(earlier, today, rtol=1e-2)


def test_a_damaged_cache_is_named(plugin, folder):
    encode(folder)
    next(folder.parent.glob("cache/features/*.sqlite")).write_bytes(b"junk" * 100)
    with pytest.raises(UserError, match=r"\.sqlite.*Delete it"):
        encode(folder)


@pytest.mark.parametrize(
    "name",
    [
        "resnet18",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("resnet50", "dinov2_small", "swin_tiny")),
    ],
)
def test_the_exported_program_and_a_lone_image_give_the_same_features(name, folder, unavailable):
    try:
        checkpoint_folder(name)
    except UserError as error:
        unavailable(str(error))
    encoder, data = FrozenEncoder(name), read_image_folder(folder)
    features = encoder.encode(data)
    spec = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), *encoder.input_spec().shape), np.uint8)
    exported = jax.export.export(jax.jit(encoder.program), platforms=["cpu", "cuda", "tpu"])(spec)
    np.testing.assert_allclose(
        exported.call(published_crops(encoder, folder)[:3]), features[:3], atol=2e-5 * features.max()
    )

    shutil.rmtree(folder.parent / "cache")
    alone = encoder.encode(replace(data, content=data.content[3:4], items=range(1)))
    np.testing.assert_array_equal(alone[0], features[3])
