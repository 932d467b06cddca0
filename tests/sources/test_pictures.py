import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from edge.errors import InputError
from edge.sources import pictures
from edge.sources.pictures import as_grey8, read_picture

GREY = np.random.default_rng(0).integers(0, 256, (40, 60), np.uint8)
BGR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.PNG"),
        ("LA", "a.png"),
        ("P", "测 线.png"),
        ("RGBA", "a.png"),
        ("CMYK", "a.tif"),
        ("F", "a.tif"),
    ],
)
def test_every_mode_gives_the_clean_picture(tmp_path, mode, name):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    frame = read_picture(tmp_path / name)
    assert_array_equal(as_grey8(frame.image), GREY)
    assert frame.source == str(tmp_path / name)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("image", [BGR, GREY.astype(np.uint16) * 16, BGR.astype(np.uint16) * 16])
def test_colour_order_and_depth_are_kept(tmp_path, image, suffix):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), image)
    assert_array_equal(read_picture(tmp_path / f"a{suffix}").image, image, strict=True)


def test_what_is_transparent_is_black(tmp_path):
    Image.new("RGBA", (4, 4), (200, 200, 200, 0)).save(tmp_path / "a.png")
    assert not read_picture(tmp_path / "a.png").image.any()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_exif_rotation(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / f"a{suffix}", exif=exif, quality=100)
    assert_allclose(read_picture(tmp_path / f"a{suffix}").image.astype(int), GREY, atol=2)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_cut_file_is_an_error(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(BGR).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=r"cut\.\w+: .*(cut or damaged|not a whole)"):
        read_picture(path)


def test_a_missing_file_and_too_many_pixels(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_picture(tmp_path / "a.png")
    Image.fromarray(GREY).save(tmp_path / "a.png")
    monkeypatch.setattr(pictures, "MAX_PIXELS", GREY.size - 1)
    with pytest.raises(InputError, match=r"a\.png: it has more than"):
        read_picture(tmp_path / "a.png")


@pytest.mark.parametrize("clean", [GREY, BGR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    "disguise",
    [
        lambda image: image / 255,
        lambda image: image.astype(np.float32),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: (image.astype(np.uint16) * 16).astype(">u2"),
        lambda image: image.astype(np.int64),
        lambda image: np.repeat(image, 2, axis=1)[:, ::2],
        lambda image: np.asfortranarray(image),
        lambda image: np.broadcast_to(image, image.shape),
        lambda image: np.dstack([image, 0 * GREY]) if image.ndim == 3 else image[:, :, None],
    ],
)
def test_arrays_in_any_form_give_the_same_grey(clean, disguise):
    grey = as_grey8(disguise(clean))
    assert_array_equal(
        grey, clean if clean.ndim == 2 else cv2.cvtColor(clean, cv2.COLOR_BGR2GRAY), strict=True
    )
    assert grey.flags.c_contiguous


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "NumPy array"),
        (GREY > 9, "not bool"),
        (BGR.transpose(2, 0, 1), "channels last"),
        (GREY[:0], "height x width"),
        (GREY * np.nan, "NaN"),
        (GREY / 127.5 - 1, "black must be 0"),
    ],
)
def test_arrays_that_are_not_images(image, cause):
    with pytest.raises(InputError, match=cause):
        as_grey8(image)
