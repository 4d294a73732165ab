"""Reads tensors that have no shape of their own: raw bytes, and ExecuteNetwork's text."""

import math
import re
from pathlib import Path

import numpy as np

from armnn_generator.networks.network import Port
from armnn_generator.samples.arrays import LARGEST_BYTES
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import read_bytes
from armnn_golden.files.tomlfile import read_text

LARGEST_TEXT_BYTES = 128 << 20

_TOKEN = re.compile(r"[^\s,:;]+")
_TIGHT_COMMA, _OTHER_SEPARATOR = re.compile(r"[0-9],[0-9]"), re.compile(r"[0-9][\s;]+[-+0-9]")
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_FLOAT = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)


def fixed_shape(port: Port) -> tuple[int, ...]:
    """With a batch of 1, and -1 for any other size that is free."""
    sizes = port.dimensions
    return (1, *sizes[1:]) if len(sizes) > 1 and sizes[0] == -1 else sizes


def in_shape(values: Array, port: Port, steps: bool) -> Array:
    shape = (-1, *fixed_shape(port)) if steps else fixed_shape(port)
    if shape.count(-1) > 1:
        raise GoldenError(f"has no shape, and {port} leaves it open; give a .npy file")
    count = abs(math.prod(shape))
    is_multiple = 0 < count <= values.size and values.size % count == 0
    if values.size != count and not (is_multiple and -1 in shape):
        advice = "; --steps reads them as successive invocations" if is_multiple else ""
        raise GoldenError(f"has {values.size} values, but {port} takes {count}{advice}")
    return values.reshape(shape)


def read_raw(path: Path, port: Port, steps: bool, is_scaled: bool) -> Array:
    """The input's own bytes. To be scaled, they are 8-bit pixels or float32, as their number tells."""
    data = read_bytes(path, LARGEST_BYTES, "an array")
    count = math.prod(fixed_shape(port))
    by_size: dict[int, str] = {count: "uint8", 4 * count: "float32"}
    dtype = port.tensor.dtype
    if is_scaled:
        if steps or len(data) not in by_size:
            raise GoldenError(
                f"has {len(data)} bytes, but --normalize needs a uint8 or float32 for each of {port}"
            )
        dtype = np.dtype(by_size[len(data)])
    elif not steps and count > 0 and len(data) != count * dtype.itemsize:
        advice = ""
        if len(data) in by_size:
            advice = f"; --normalize MEAN,STD reads them as {by_size[len(data)]} and scales them"
        raise GoldenError(f"has {len(data)} bytes, but {port} takes {count * dtype.itemsize}{advice}")
    if len(data) % dtype.itemsize:
        raise GoldenError(f"has {len(data)} bytes, which is no whole number of {dtype.name} values")
    stored = np.uint8 if dtype.kind == "b" else dtype.newbyteorder("<")
    return in_shape(np.frombuffer(data, stored), port, steps)


def read_numbers(path: Path, port: Port, steps: bool) -> Array:
    """ExecuteNetwork skips what is no number, which shifts all that follows. Here it is an error."""
    numbers: list[int | float] = []
    for line_number, line in enumerate(read_text(path, LARGEST_TEXT_BYTES, "a text tensor").splitlines(), 1):
        if _TIGHT_COMMA.search(line) and _OTHER_SEPARATOR.search(line) and "." not in line:
            raise GoldenError(f"line {line_number}: seems to have a decimal comma; write 0.5, not 0,5")
        for token in _TOKEN.findall(line):
            if token[0] == token[-1] == '"':
                token = token[1:-1]
            if not _FLOAT.fullmatch(token):
                raise GoldenError(
                    f"line {line_number}: {token[:40]!r} is not a number; "
                    "a text tensor has only numbers, between spaces, commas or line ends"
                )
            numbers.append(int(token) if _INTEGER.fullmatch(token) else float(token))
    return in_shape(np.array(numbers), port, steps)
