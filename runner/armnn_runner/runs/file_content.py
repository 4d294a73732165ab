"""A file as it was read, so that what is hashed or packed later is what was judged."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from armnn_golden.files.reading import read_bytes
from armnn_golden.files.tomlfile import LARGEST_BYTES, decode_text


@dataclass(frozen=True)
class FileContent:
    name: str
    """Its path, as the user gave it."""
    content: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def text(self) -> str:
        return decode_text(self.content, self.name)


def read_toml(path: Path | None) -> FileContent | None:
    return FileContent(str(path), read_bytes(path, LARGEST_BYTES, "a TOML file")) if path else None
