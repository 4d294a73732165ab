"""What a model's TFLite metadata says of its input and its classes. Field numbers are those of its schema."""

import io
import struct
import zipfile
import zlib
from dataclasses import dataclass

from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import check_size
from armnn_golden.files.tomlfile import LARGEST_BYTES, decode_text
from armnn_runner.worker.stepwise.flatbuffer import Table, follow

_NAME = b"TFLITE_METADATA"
_NORMALIZATION, _AUDIO, _AXIS_LABELS = 1, 4, 2


@dataclass(frozen=True)
class Metadata:
    normalization: tuple[list[float], list[float]] | None = None
    """The mean and the STD of the first input: one number each, or one for each channel."""
    sample_rate: int = 0
    channels: int = 0
    """Of sound."""
    labels: str = ""
    """The text of the label file of the first output that has one."""


def read_metadata(content: bytes) -> Metadata:
    try:
        graphs = _subgraphs(content)
        if not graphs:
            return Metadata()
        inputs, outputs = graphs[0].tables(2), graphs[0].tables(3)
        rate, channels = _audio(inputs[0]) if inputs else (0, 0)
        return Metadata(
            _normalization(inputs[0]) if inputs else None, rate, channels, _labels(outputs, content)
        )
    except (struct.error, IndexError, ValueError, zlib.error):
        raise GoldenError("its metadata is damaged; write it again, or give --ignore-metadata") from None


def _subgraphs(content: bytes) -> list[Table]:
    model = Table(content, follow(content, 0))
    for entry in model.tables(6):
        if entry.vector(0, "u1").tobytes() == _NAME:
            data = model.tables(4)[entry.number(1)].vector(0, "u1").tobytes()
            return Table(data, follow(data, 0)).tables(3) if data else []
    return []


def _normalization(tensor: Table) -> tuple[list[float], list[float]] | None:
    for unit in tensor.tables(4):
        if unit.number(0, "B") == _NORMALIZATION and (options := unit.table(1)):
            return options.vector(0, "<f4").tolist(), options.vector(1, "<f4").tolist()
    return None


def _audio(tensor: Table) -> tuple[int, int]:
    content = tensor.table(3)
    properties = content.table(1) if content and content.number(0, "B") == _AUDIO else None
    return (properties.number(0, "I"), properties.number(1, "I")) if properties else (0, 0)


def _labels(outputs: list[Table], content: bytes) -> str:
    """Attached files are a zip archive after the model. A tool that repacks the model drops them."""
    files = [file for output in outputs for file in output.tables(6) if file.number(2, "b") == _AXIS_LABELS]
    if not files or not zipfile.is_zipfile(io.BytesIO(content)):
        return ""
    name = files[0].vector(0, "u1").tobytes().decode(errors="replace")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(archive.getinfo(name).file_size, LARGEST_BYTES, name, "a label file")
            return decode_text(archive.read(name), name)
    except (KeyError, zipfile.BadZipFile) as error:
        raise ValueError from error
