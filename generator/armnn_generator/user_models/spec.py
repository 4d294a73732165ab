"""A user's model, with all that its suite is made from."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from armnn_generator.samples.arrays import Given
from armnn_generator.samples.images import LAYOUTS, RESIZINGS
from armnn_generator.samples.labels import Labels
from armnn_generator.samples.scaling import Normalize
from armnn_golden.errors import GoldenError
from armnn_golden.files.project import PATH_KEYS
from armnn_golden.files.reading import read_bytes

# Offsets in a flatbuffer are signed 32-bit numbers.
LARGEST_MODEL_BYTES = 2047 << 20
_NAME_LENGTH = 100
ROUNDED = 1e-3
"""People round the floats that they write down."""


def valid_name(text: str) -> str:
    """A name for a suite, as near to `text` as ids allow."""
    return re.sub(r"[^\w.+=,-]+", "_", text).lstrip(".+=,-")[:_NAME_LENGTH].strip("_") or "model"


@dataclass(frozen=True)
class ModelSpec:
    """The fields are the flags of `add`, and the keys of a model in armnn-golden.toml."""

    file: str | os.PathLike[str] | bytes
    inputs: Given | None = None
    normalize: Normalize | None = None
    layout: str | None = None
    resize: str | None = None
    ignore_metadata: bool = False
    labels: Labels | None = None
    steps: bool = False
    reset_state: bool = False
    expected: Given | None = None
    trust_expected: str | None = None
    expected_tolerance: float = ROUNDED
    per_operator: bool | None = None
    """By default, quantized models are cut into one-operator cases, and float ones are not."""

    @classmethod
    def of(cls, file: str | os.PathLike[str] | bytes, given: Mapping[str, Any]) -> "ModelSpec":
        """From flags or keywords, among which may be others."""
        return cls(file, **{field.name: given[field.name] for field in fields(cls) if field.name in given})

    @property
    def default_name(self) -> str:
        return "model" if isinstance(self.file, bytes) else valid_name(Path(self.file).stem)

    def content(self) -> bytes:
        if isinstance(self.file, bytes):
            return self.file
        return read_bytes(
            Path(self.file), LARGEST_MODEL_BYTES, "a model", lambda start: start[4:8] == b"TFL3"
        )

    def given(self) -> dict[str, Any]:
        """The fields that are not as by default."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            f.name: value for f, value in values if type(value) is not type(f.default) or value != f.default
        }

    def arguments(self) -> list[str]:
        """For a command line. What is in memory has none."""
        words = []
        for name, value in self.given().items():
            flag = [] if name == "file" else [f"--{name.replace('_', '-')}"]
            if value is True:
                words += flag
            elif name in PATH_KEYS and isinstance(value, str | os.PathLike):
                words += [*flag, os.path.abspath(value) if os.path.exists(value) else os.fspath(value)]
            elif isinstance(value, str | float):
                words += [*flag, str(value)]
        return words

    def check(self) -> None:
        """Refuses flags that do not go together."""
        if self.trust_expected is not None and (self.expected is None or not self.trust_expected.strip()):
            raise GoldenError("--trust-expected needs --expected, and a reason why those values are right")
        if not 0 <= self.expected_tolerance < math.inf:
            raise GoldenError("--expected-tolerance is a share of an output's scale, such as 1e-2")
        for flag in ("steps", "normalize", "layout", "resize", "labels"):
            value = getattr(self, flag)
            if value is not None and value is not False and self.inputs is None:
                raise GoldenError(f"--{flag} says how to read --inputs; give those too")
        if self.reset_state and self.steps:
            raise GoldenError("--reset-state is for samples of one call each; leave out --steps")
        for flag, known in (("layout", LAYOUTS), ("resize", RESIZINGS)):
            if getattr(self, flag) not in (None, *known):
                raise GoldenError(f"--{flag} is {' or '.join(known)}, not {getattr(self, flag)!r}")
