"""Turns a .wav file into the input of a model that takes a waveform."""

import io
import wave
from pathlib import Path

import numpy as np

from armnn_generator.networks.network import Port
from armnn_generator.samples.arrays import LARGEST_BYTES
from armnn_generator.samples.flat import fixed_shape, in_shape
from armnn_generator.samples.scaling import Scaling, spans
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import read_bytes
from armnn_golden.messages import Warn

_FULL_SCALE = 32768


def _levels(path: Path, warn: Warn) -> tuple[Array, int]:
    """One channel on the scale of 16 bits, and its rate."""
    try:
        with wave.open(io.BytesIO(read_bytes(path, LARGEST_BYTES, "a sound"))) as sound:
            form = sound.getparams()
            data = sound.readframes(form.nframes)
    except (wave.Error, EOFError, RuntimeError):
        raise GoldenError("is damaged, or not plain PCM; save it as a 16-bit .wav file") from None
    if not data or len(data) != form.nframes * form.nchannels * form.sampwidth:
        raise GoldenError("is empty or truncated; save it again")
    octets = np.frombuffer(data, np.uint8).reshape(-1, form.nchannels, form.sampwidth)
    # Only 8-bit sound is unsigned.
    top = octets[..., -1] - 128.0 if form.sampwidth == 1 else octets[..., -1].view(np.int8)
    levels = top * 256.0
    for lower in range(1, form.sampwidth):
        levels += octets[..., -1 - lower] * 256.0 ** (1 - lower)
    if form.nchannels > 1:
        warn("the model takes one channel of sound, so it gets the mean of a file's channels")
    return levels.mean(axis=1), form.framerate


def _usual_scaling(port: Port, note: Warn) -> Scaling:
    is_integer = port.tensor.dtype.kind in "iu"
    if is_integer and spans(port, -_FULL_SCALE, _FULL_SCALE):
        return Scaling.parse((0, 1))
    if port.tensor.dtype.kind == "b" or (is_integer and not spans(port, -1, 1)):
        raise GoldenError(
            f"{port} does not say how sound is scaled; give --normalize MEAN,STD: "
            "0,32768 for -1 to 1, or 0,1 for 16-bit values"
        )
    note("Sound is scaled to -1 to 1; --normalize 0,1 gives its 16-bit values instead")
    return Scaling.parse((0, _FULL_SCALE))


def read_sound(
    path: Path, port: Port, scaling: Scaling | None, steps: bool, warn: Warn, note: Warn
) -> tuple[Array, int]:
    """In the input's shape and type, and the file's rate, which the model does not state."""
    lengths = [size for size in fixed_shape(port) if size != 1]
    if len(lengths) != 1:
        raise GoldenError(
            f"{port} is no waveform; compute its features as your product does, and give arrays"
        )
    (length,) = lengths
    levels, rate = _levels(path, warn)
    if 0 < length < len(levels) and not steps:
        raise GoldenError(
            f"has {len(levels)} values at {rate} Hz, but {port} takes {length}; "
            "resample or trim it, or give --steps to feed it piece by piece"
        )
    if length > 0 and len(levels) % length:
        warn(f"sound that does not fill the input's {length} values is followed by silence")
        levels = np.pad(levels, (0, -len(levels) % length))
    note(f"Sound is taken at its own rate of {rate} Hz, which must be the model's")
    return (scaling or _usual_scaling(port, note)).stored(in_shape(levels, port, steps), port), rate
