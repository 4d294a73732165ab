"""Pictures as cameras and editors save them."""

import struct
import unicodedata
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from armnn_generator.authoring.dtypes import f32, i8, u8
from armnn_generator.tflite.metadata import Metadata
from armnn_golden.errors import GoldenError

RGB = (np.arange(30).reshape(2, 5, 3) * 8).astype(np.uint8)
GREY = RGB[..., 0]
AS_THEY_ARE = {"normalize": "0,1"}


@pytest.fixture
def saved(tmp_path):
    def save(image, name="x.png", **how):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(tmp_path / name, **how)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("image", "name", "wanted"),
    [
        (RGB, "x.BMP", RGB),
        (Image.fromarray(RGB).quantize(), "x.png", RGB),
        (Image.fromarray(RGB).quantize(), "x.gif", RGB),
        (Image.fromarray(RGB).convert("RGBA"), "x.png", RGB),
        (Image.fromarray(RGB).convert("CMYK"), "x.tif", RGB),
        (GREY, "x.pgm", np.dstack([GREY] * 3)),
        (GREY > 100, "x.png", np.dstack([(GREY > 100) * 255] * 3)),
        (GREY.astype(np.uint16) * 257, "x.png", np.dstack([GREY] * 3)),
        (GREY.astype(np.uint16) * 257, "x.tiff", np.dstack([GREY] * 3)),
    ],
)
def test_every_mode_gives_its_colours(read, saved, warnings, image, name, wanted):
    assert read(saved(image, name), (1, 2, 5, 3), **AS_THEY_ARE).tolist() == [[wanted.tolist()]]
    assert not warnings


def test_transparency_is_dropped_with_a_warning(read, saved, warnings):
    assert np.array_equal(read(saved(np.dstack([RGB, GREY])), (1, 2, 5, 3), **AS_THEY_ARE)[0, 0], RGB)
    assert "transparency" in warnings[0]


def test_a_photo_is_turned_upright_and_then_resized(read, saved):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    white_on_the_left = np.kron([[255, 0]], np.ones((32, 32))).astype(np.uint8)
    fed = read(saved(white_on_the_left, "x.jpg", exif=exif), (1, 8, 4, 1), normalize=(0, 255))
    assert fed[0, 0, :, :, 0].round().tolist() == [[1] * 4] * 4 + [[0] * 4] * 4


@pytest.mark.parametrize(
    ("shape", "image", "wanted"),
    [
        ((1, 3, 2, 5), RGB, RGB.transpose(2, 0, 1)[None]),
        ((-1, -1, -1, 3), RGB, RGB[None]),
        ((2, 5, 3), RGB, RGB),
        ((1, 2, 5), GREY, GREY[None]),
        ((1, 1, 2, 5), GREY, GREY[None, None]),
        ((1, 2, 5, 1), np.dstack([GREY] * 3), GREY[None, ..., None]),
        ((2, 5), GREY, GREY),
    ],
)
def test_the_layout_is_the_inputs(read, saved, shape, image, wanted):
    assert read(saved(image), shape, **AS_THEY_ARE).tolist() == [wanted.tolist()]


def test_a_layout_that_could_be_either_needs_the_flag(read, saved):
    square = np.arange(27, dtype=np.uint8).reshape(3, 3, 3)
    with pytest.raises(GoldenError, match="--layout"):
        read(saved(square), (1, 3, 3, 3), **AS_THEY_ARE)
    fed = read(saved(square), (1, 3, 3, 3), layout="nchw", **AS_THEY_ARE)
    assert np.array_equal(fed[0, 0], square.transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("dtype", "quantization", "normalize", "wanted"),
    [
        (u8, (1 / 128, 128), None, RGB),
        (i8, (1 / 255, -128), None, RGB - 128.0),
        (i8, (0.02, -10), "128,100", (RGB - 128.0) / 2 - 10),
        (f32, None, "127.5,127.5", RGB / 127.5 - 1),
        (f32, None, ((1, 2, 3), (2, 4, 8)), (RGB - np.array([1.0, 2, 3])) / [2, 4, 8]),
    ],
)
def test_pixels_are_scaled_and_quantized(read, saved, warnings, dtype, quantization, normalize, wanted):
    fed = read(saved(RGB), (1, 2, 5, 3), dtype, quantization, normalize=normalize)
    assert np.allclose(fed[0, 0], wanted, atol=1e-6)
    assert not warnings


@pytest.mark.parametrize(("dtype", "quantization"), [(f32, None), (i8, (0.0187, -14))])
def test_scaling_is_not_guessed_and_a_likely_slip_is_named(read, saved, warnings, dtype, quantization):
    with pytest.raises(GoldenError, match=r"x\.png: .*--normalize MEAN,STD"):
        read(saved(RGB), (1, 2, 5, 3), dtype, quantization)
    read(saved(RGB), (1, 2, 5, 3), dtype, quantization, normalize="0.5,0.25")
    assert "--normalize" in warnings[0]


@pytest.mark.parametrize("normalize", ["255", "0,0", "a,b", "0,nan", "127,5,127,5", (1, (2, 3))])
def test_a_scaling_that_is_no_mean_and_std_is_refused(read, saved, normalize):
    with pytest.raises(GoldenError, match="is not MEAN,STD"):
        read(saved(RGB), (1, 2, 5, 3), normalize=normalize)


def test_a_folder_has_sub_folders_and_strays(read, saved, warnings, tmp_path):
    for name in ("dogs/1.png", "cats/10.png", "cats/9.png", unicodedata.normalize("NFD", "été.png")):
        saved(RGB, name)
    for name in (".DS_Store", "cats/._9.png", "Thumbs.db", "README.txt", "cats/new.heic"):
        (tmp_path / name).write_text("no sample")
    (tmp_path / "cats/up").symlink_to(tmp_path)
    assert list(read(tmp_path, (1, 2, 5, 3), **AS_THEY_ARE)) == [
        "cats/9.png",
        "cats/10.png",
        "dogs/1.png",
        "été.png",
    ]
    assert ["left out cats/new.heic;" in line for line in warnings] == [True]


def test_a_truncated_image_is_refused(read, saved):
    path = saved(RGB)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(GoldenError, match=r"x\.png: is damaged"):
        read(path, (1, 2, 5, 3), **AS_THEY_ARE)


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_image_is_refused_by_its_header(read, saved, side):
    path = saved(RGB)
    content = bytearray(path.read_bytes())
    struct.pack_into(">II", content, 16, side, side)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(GoldenError, match="over 120 megapixels"):
        read(path, (1, 2, 5, 3), **AS_THEY_ARE)


def tiff(path, data, bits, photometric=1, sample_format=1):
    """One row of four grey pixels."""
    tags = {
        256: 4,
        257: 1,
        258: bits,
        259: 1,
        262: photometric,
        273: 8,
        277: 1,
        279: len(data),
        339: sample_format,
    }
    entries = b"".join(struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    path.write_bytes(
        b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries + bytes(4)
    )
    return path


@pytest.mark.parametrize(
    ("data", "bits", "photometric"),
    [(bytes.fromhex("000555aaafff"), 12, 1), (bytes.fromhex("ffffaaaa55550000"), 16, 0)],
)
def test_a_deep_tiff_gives_its_greys(read, tmp_path, data, bits, photometric):
    fed = read(tiff(tmp_path / "x.tif", data, bits, photometric), (1, 1, 4, 3), layout="nhwc", **AS_THEY_ARE)
    assert np.allclose(fed[..., 0].ravel(), [0, 85, 170, 255], atol=0.01)


@pytest.mark.parametrize(("bits", "sample_format"), [(32, 1), (32, 2), (16, 2)])
def test_a_tiff_whose_white_is_unknown_is_refused(read, tmp_path, bits, sample_format):
    with pytest.raises(GoldenError, match="whose white is unknown"):
        read(
            tiff(tmp_path / "x.tif", bytes(bits // 2), bits, 1, sample_format),
            (1, 1, 4, 3),
            layout="nhwc",
            **AS_THEY_ARE,
        )


def test_lab_is_refused_and_transparent_colours_survive_resizing(read, saved):
    with pytest.raises(GoldenError, match="LAB colours"):
        read(saved(Image.new("LAB", (4, 4)), "x.tif"), (1, 2, 2, 3), **AS_THEY_ARE)
    fed = read(saved(Image.new("RGBA", (9, 9), (200, 101, 50, 1))), (1, 2, 2, 4), **AS_THEY_ARE)
    assert fed[0, 0, 0, 0].tolist() == [200, 101, 50, 1]


def test_an_image_is_cropped_or_letterboxed(read, saved):
    framed = np.full((256, 512), 50, np.uint8)
    framed[14:242, 142:370] = 200

    def column(resize):
        return read(saved(framed), (1, 224, 224, 1), resize=resize, **AS_THEY_ARE)[0, 0, :, 112, 0]

    assert set(column("crop")) == {200}
    assert column("cover")[[0, 112]].tolist() == [50, 200]
    assert column("letterbox")[[0, 55, 57, 112]].tolist() == [0, 0, 50, 200]


def test_metadata_that_only_undoes_the_quantization_gives_the_pixels_themselves(read, saved):
    stated = Metadata(([127.5], [127.5]))
    assert np.array_equal(read(saved(RGB), (1, 2, 5, 3), u8, (1 / 128, 128), metadata=stated)[0, 0], RGB)
