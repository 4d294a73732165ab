"""Turns a picture into a model's input."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin

from armnn_generator.networks.network import Port
from armnn_generator.samples.scaling import Scaling, real_range, spans
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Warn

LAYOUTS = ("nhwc", "nchw")
RESIZINGS = ("stretch", "crop", "cover", "letterbox")
LARGEST_PIXELS = 120_000_000

# Pillow knows further formats, of which some start other programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_USUAL_RANGES = ((0, 255), (0, 1), (-1, 1), (-128, 127))
# Classifiers are commonly evaluated on the central 224 pixels of 256.
_CROP_SHARE = 224 / 256
_FILTER = Image.Resampling.BILINEAR
_WHITE_IS_ZERO, _UNSIGNED = 0, (1,)


@dataclass(frozen=True)
class ImageOptions:
    scaling: Scaling | None = None
    layout: str | None = None
    resize: str | None = None


@dataclass(frozen=True)
class _Frame:
    """The picture that an input takes. A size of -1 is the picture's own."""

    height: int
    width: int
    channels: int
    channels_first: bool = False


def _frame(port: Port, layout: str | None) -> _Frame:
    sizes = port.dimensions
    has_batch = len(sizes) > 2 and sizes[0] in (1, -1)
    if len(sizes) == 4 and has_batch:
        sizes = sizes[1:]
    elif len(sizes) == 3 and has_batch and sizes[2] not in (1, 3):
        return _Frame(sizes[1], sizes[2], 1)
    if len(sizes) == 2 and 1 not in sizes and sizes[0] != -1:
        return _Frame(sizes[0], sizes[1], 1)
    frames = {}
    if len(sizes) == 3:
        frames = {
            "nhwc": _Frame(sizes[0], sizes[1], sizes[2]),
            "nchw": _Frame(sizes[1], sizes[2], sizes[0], True),
        }
    fitting = [frame for name, frame in frames.items() if frame.channels in _MODES and layout in (None, name)]
    fitting = [frame for frame in fitting if frame.channels != 4] or fitting
    if not fitting:
        how = f" as {layout}" if layout else ""
        raise GoldenError(f"{port} does not take one image of 1, 3 or 4 channels{how}; give arrays")
    if len(fitting) > 1:
        raise GoldenError(f"the channels of {port} could be first or last; give --layout nhwc or nchw")
    return fitting[0]


def _upright(path: Path) -> Image.Image:
    too_large = GoldenError(f"has over {LARGEST_PIXELS // 10**6} megapixels, which is the limit; shrink it")
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            # They are of sizes, which have a limit here, and of metadata that is not used.
            warnings.simplefilter("ignore")
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > LARGEST_PIXELS:
                raise too_large
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except Image.DecompressionBombError:
        raise too_large from None
    except (FileNotFoundError, PermissionError) as error:
        raise GoldenError(str(error.strerror)) from None
    except (GoldenError, MemoryError):
        raise
    # Pillow lets through whatever its decoders raise.
    except Exception:
        raise GoldenError("is damaged, or not an image of a known format; save it as PNG or JPEG") from None


def _resized(image: Image.Image, size: tuple[int, int], how: str | None) -> Array:
    if how == "letterbox":
        return np.asarray(ImageOps.pad(image, size, _FILTER))
    if how in ("crop", "cover"):
        margin = (1 - _CROP_SHARE) / 2 if how == "crop" else 0.0
        return np.asarray(ImageOps.fit(image, size, _FILTER, bleed=margin))
    return np.asarray(image.resize(size, _FILTER))


def _pixels(image: Image.Image, frame: _Frame, resize: str | None, warn: Warn) -> Array:
    """From 0 to 255, by row, column and channel."""
    size = image.width if frame.width < 0 else frame.width, image.height if frame.height < 0 else frame.height
    if image.mode == "LAB":
        raise GoldenError("has LAB colours, which no model takes as they are; save it as RGB")
    if image.mode.startswith(("I", "F")):
        grey = _resized(_deep_grey(image), size, resize)
        return np.stack([grey, grey, grey, np.full_like(grey, 255)][: frame.channels], axis=-1)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if frame.channels != 4 and np.asarray(image.getchannel("A")).min() < 255:
            warn("the model takes no transparency, so transparent pixels have the colour stored under them")
    if image.mode != _MODES[frame.channels]:
        image = image.convert(_MODES[frame.channels])
    # Pillow would weigh the colours by their opacity.
    parts = image.split() if frame.channels == 4 else [image]
    return np.dstack([_resized(part, size, resize) for part in parts])


def _deep_grey(image: Image.Image) -> Image.Image:
    """From 0 to 255, in floats. Pillow leaves such pixels as they are stored."""
    tags = getattr(image, "tag_v2", {})
    (bits,) = tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))
    if image.mode == "F" or bits > 16 or tags.get(TiffImagePlugin.SAMPLEFORMAT, _UNSIGNED) != _UNSIGNED:
        raise GoldenError(
            "has 32-bit or signed pixels, whose white is unknown; save it with 8 or 16 bits, or as .npy"
        )
    grey = np.asarray(image).astype(np.float32) / np.float32((2**bits - 1) / 255)
    is_inverted = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO
    return Image.fromarray(255 - grey if is_inverted else grey)


def _unscaled(pixels: Array, port: Port, note: Warn) -> Array:
    """Without --normalize, only an 8-bit input with one of the usual ranges says what it wants."""
    dtype = port.tensor.dtype
    if dtype.name not in ("uint8", "int8") or not any(spans(port, *ends) for ends in _USUAL_RANGES):
        raise GoldenError(
            f"{port} does not say how pixels are scaled; give --normalize MEAN,STD: "
            "0,255 for 0 to 1, 127.5,127.5 for -1 to 1, or 0,1 for 0 to 255"
        )
    low, high = real_range(port)
    note(f"Pixels of 0 to 255 stand for {low:.3g} to {high:.3g}, the input's range; --normalize sets another")
    return (np.rint(pixels.astype(np.float32)) + np.iinfo(dtype).min).astype(dtype)


def read_image(path: Path, port: Port, options: ImageOptions, warn: Warn, note: Warn) -> Array:
    """In the input's shape and type."""
    frame, scaling = _frame(port, options.layout), options.scaling
    pixels = _pixels(_upright(path), frame, options.resize, warn)
    if scaling:
        scaling.check_pixels(port, warn)
    values = scaling.stored(pixels, port) if scaling else _unscaled(pixels, port, note)
    rank = len(port.dimensions)
    if frame.channels_first:
        values = values.transpose(2, 0, 1)
    elif rank == 2 or (rank == 3 and port.dimensions[2] != frame.channels):
        values = values[..., 0]
    return values if values.ndim == rank else values[None]
