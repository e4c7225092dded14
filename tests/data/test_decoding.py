import numpy as np
import pytest
from PIL import Image, ImageCms

from fdd_jax.data import decoding
from fdd_jax.data.decoding import check_images, read_image, resize_pixels
from fdd_jax.data.image_files import read_image_folder
from fdd_jax.data.resizing import Resizing
from fdd_jax.errors import UserError


def palette_image():
    image = Image.new("P", (9, 5), 1)
    image.putpalette([0, 0, 0, 10, 200, 30])
    return image


@pytest.mark.parametrize(
    ("name", "image", "options", "shown"),
    [
        ("grey.JPG", Image.new("L", (9, 5), 90), {}, (90, 90, 90)),
        ("bits.bmp", Image.new("1", (9, 5), 1), {}, (255, 255, 255)),
        ("colour.webp", Image.new("RGB", (9, 5), (10, 200, 30)), {"lossless": True}, (10, 200, 30)),
        ("clear.png", Image.new("RGBA", (9, 5), (0, 0, 0, 0)), {}, (255, 255, 255)),
        ("half.png", Image.new("RGBA", (9, 5), (255, 0, 0, 128)), {}, (255, 127, 127)),
        ("grey_half.png", Image.new("LA", (9, 5), (0, 128)), {}, (127, 127, 127)),
        ("palette.png", palette_image(), {}, (10, 200, 30)),
        ("palette_clear.png", palette_image(), {"transparency": 1}, (255, 255, 255)),
        ("cyan.jpg", Image.new("CMYK", (9, 5), (255, 0, 0, 0)), {}, (0, 255, 255)),
        ("deep.png", Image.new("I;16", (9, 5), 257 * 100), {}, (100, 100, 100)),
        ("deep.tif", Image.new("I;16B", (9, 5), 257 * 100), {}, (100, 100, 100)),
        ("float.tif", Image.new("F", (9, 5), 0.4), {}, (102, 102, 102)),
        ("bad_profile.png", Image.new("RGB", (9, 5), (1, 2, 3)), {"icc_profile": b"junk"}, (1, 2, 3)),
    ],
)
def test_colours_are_what_a_viewer_shows(tmp_path, name, image, options, shown):
    image.save(tmp_path / name, **options)
    np.testing.assert_allclose(read_image(tmp_path / name, 4), np.broadcast_to(shown, (4, 4, 3)), atol=1)


def test_an_embedded_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    Image.new("RGB", (4, 4), (200, 90, 40)).save(tmp_path / "a.png", icc_profile=red_and_blue_swapped)
    np.testing.assert_allclose(read_image(tmp_path / "a.png", 2)[0, 0], (40, 90, 200), atol=1)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    upright = np.random.default_rng(0).integers(0, 256, (6, 6, 3), np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{suffix}", 6), upright)


@pytest.mark.parametrize("seed", range(16))
def test_a_stack_resizes_exactly_like_its_files(tmp_path, seed):
    rng = np.random.default_rng(seed)
    height, width, size = map(int, rng.integers(2, 40, 3))
    pixels, channels = rng.integers(0, 256, (3, height, width, seed % 4 + 1), np.uint8), 1 if seed < 8 else 3
    for image, resized in zip(pixels, resize_pixels(pixels, size, channels), strict=True):
        Image.fromarray(image.squeeze()).save(tmp_path / "a.png")
        np.testing.assert_array_equal(resized, read_image(tmp_path / "a.png", size, channels))


def test_a_large_jpeg_is_decoded_at_a_fraction_and_looks_the_same(tmp_path, monkeypatch):
    coarse = Image.fromarray(np.random.default_rng(0).integers(0, 256, (15, 20, 3), np.uint8))
    exif = Image.Exif()
    exif[0x0112] = 6
    coarse.resize((2001, 1503), Image.BICUBIC).save(tmp_path / "a.jpg", exif=exif)
    decoded, apply = [], Resizing.apply
    monkeypatch.setattr(
        Resizing, "apply", lambda self, image: decoded.append(image.size) or apply(self, image)
    )
    quick, full = (
        read_image(tmp_path / "a.jpg", Resizing(64, 56, True, draft=draft)) for draft in (True, False)
    )
    assert decoded == [(188, 251), (1503, 2001)]
    assert np.abs(quick.astype(int) - full).mean() < 4


def test_a_long_thin_image_is_cropped_to_its_middle():
    pixels = np.zeros((1, 1, 1_000_001, 1), np.uint8)
    pixels[0, 0, 499_990:500_010] = 200
    assert (resize_pixels(pixels, Resizing(256, 224, keep_aspect=True), 1) == 200).all()


def test_every_unreadable_file_is_named_with_its_reason(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "good.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:-500])
    (tmp_path / "page.png").write_text("<html>")
    Image.new("1", (2000, 1001)).save(tmp_path / "vast.png")
    monkeypatch.setattr(decoding, "MAX_PIXELS", 2_000_000)
    reasons = (
        r"3 of the images.*cut\.jpg \(.*truncated.*page\.png \(damaged.*vast\.png \(over the limit of 2 mega"
    )
    with pytest.raises(UserError, match=reasons):
        check_images(read_image_folder(tmp_path))
