"""Finds the files of samples in a folder, and names them."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from armnn_golden.errors import GoldenError
from armnn_golden.messages import Warn

Kind = Literal["array", "image", "sound", "raw", "text"]

# A folder's samples are of the first kind that it has: beside photos, a .txt file is no tensor.
SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "array": (".npz", ".npy"),
    "image": (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"),
    "sound": (".wav", ".flac", ".ogg"),
    "raw": (".bin", ".raw"),
    "text": (".txt", ".csv"),
}
_KINDS = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes}
_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx")
_NOTE_SUFFIXES = ("", ".txt", ".csv", ".md", ".json", ".xml", ".toml", ".yaml", ".tflite")


@dataclass(frozen=True)
class SampleFile:
    path: Path
    name: str
    """Its path inside the folder of samples."""

    @property
    def kind(self) -> Kind | None:
        return _KINDS.get(self.path.suffix.lower())


def composed(name: str) -> str:
    """The same text for a name wherever it was saved: macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def some(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def _natural_order(file: SampleFile) -> tuple[str, str]:
    """Sorts 2.npy before 10.npy."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), file.name), file.name


def _walk(folder: Path, skipped: Collection[Path]) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name.lower() in _SYSTEM_NAMES or path.resolve() in skipped:
            continue
        if path.is_dir():
            # A link may lead back to a folder that is being read.
            yield from _walk(path, {*skipped, folder.resolve()})
        else:
            yield path


def sample_files(path: Path, warn: Warn, others: Collection[Path] = ()) -> list[SampleFile]:
    """The file itself, or those of a folder. `others` serve another purpose, such as labels."""
    if not path.is_dir():
        return [SampleFile(path, composed(path.name))]
    paths = _walk(path, {other.resolve() for other in others} - {path.resolve()})
    files = [SampleFile(each, composed(each.relative_to(path).as_posix())) for each in paths]
    files.sort(key=_natural_order)
    kind = next((kind for kind in SUFFIXES if any(file.kind == kind for file in files)), None)
    if kind is None:
        raise GoldenError(f"{path}: holds no sample; these are read: {' '.join(_KINDS)}")
    taken = [file for file in files if file.kind == kind]
    if kind == "array":
        # Beside arrays, a sub-folder tends to hold their expected outputs.
        taken = [file for file in taken if file.path.parent == path] or taken
    left_out = set(files) - set(taken)
    if names := [f.name for f in files if f in left_out and f.path.suffix.lower() not in _NOTE_SUFFIXES]:
        warn(f"{path}: left out {some(names)}; the samples are {some([file.name for file in taken])}")
    return taken
