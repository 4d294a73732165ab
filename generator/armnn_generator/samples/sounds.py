"""Turns a recording into the input of a model that takes a waveform."""

import io
from pathlib import Path

import numpy as np
import soundfile
import soxr

from armnn_generator.networks.network import Port
from armnn_generator.samples.arrays import LARGEST_BYTES
from armnn_generator.samples.flat import fixed_shape, in_shape
from armnn_generator.samples.scaling import Scaling, spans
from armnn_generator.tflite.metadata import Metadata
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import check_size, read_bytes
from armnn_golden.messages import Warn, counted

_FULL_SCALE = 32768


def _decoded(path: Path) -> tuple[Array, int]:
    """By frame and channel, from -1 to 1; and its rate."""
    content = read_bytes(path, LARGEST_BYTES, "a sound")
    # The library reads what there is of a WAV file. One that was streamed states a size beyond any limit.
    stated = int.from_bytes(content[4:8], "little")
    is_cut = content[:4] == b"RIFF" and len(content) - 8 < stated <= LARGEST_BYTES
    try:
        with soundfile.SoundFile(io.BytesIO(content)) as sound:
            if is_cut or not sound.frames:
                raise GoldenError("is empty or truncated; save it again")
            check_size(8 * sound.frames * sound.channels, LARGEST_BYTES, path, "a decoded sound")
            return sound.read(always_2d=True), sound.samplerate
    except soundfile.SoundFileError:
        raise GoldenError("is damaged, or no sound of a known format; save it as WAV or FLAC") from None


def _levels(path: Path, stated: Metadata, warn: Warn, note: Warn) -> tuple[Array, int]:
    """On the scale of 16 bits, with the rate and the channels that the model states, interleaved."""
    frames, rate = _decoded(path)
    channels = stated.channels or 1
    if frames.shape[1] != channels:
        if frames.shape[1] > 1:
            warn(f"the model takes {counted(channels, 'channel')} of sound, so it gets the mean of a file's")
        frames = frames.mean(axis=1, keepdims=True).repeat(channels, axis=1)
    if not stated.sample_rate:
        note(f"Sound is taken at its own rate of {rate} Hz, which must be the model's")
    elif rate != stated.sample_rate:
        note(
            f"Sound is resampled from {rate} Hz to {stated.sample_rate} Hz, the rate in the model's metadata"
        )
        check_size(frames.nbytes * stated.sample_rate // rate, LARGEST_BYTES, path, "a resampled sound")
        frames, rate = soxr.resample(frames, rate, stated.sample_rate), stated.sample_rate
    return frames.ravel() * _FULL_SCALE, rate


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
    path: Path, port: Port, scaling: Scaling | None, stated: Metadata, steps: bool, warn: Warn, note: Warn
) -> tuple[Array, int]:
    """In the input's shape and type, and its rate."""
    lengths = [size for size in fixed_shape(port) if size != 1]
    if len(lengths) != 1:
        raise GoldenError(
            f"{port} is no waveform; compute its features as your product does, and give arrays"
        )
    (length,) = lengths
    levels, rate = _levels(path, stated, warn, note)
    if 0 < length < len(levels) and not steps:
        raise GoldenError(
            f"has {len(levels)} values at {rate} Hz, but {port} takes {length}; "
            "resample or trim it, or give --steps to feed it piece by piece"
        )
    if length > 0 and len(levels) % length:
        warn(f"sound that does not fill the input's {length} values is followed by silence")
        levels = np.pad(levels, (0, -len(levels) % length))
    return (scaling or _usual_scaling(port, note)).stored(in_shape(levels, port, steps), port), rate
