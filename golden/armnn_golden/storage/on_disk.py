"""Cases whose arrays stay in a file until each is asked for, so that a data set need not fit the memory."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from armnn_golden.case import Array

Load = Callable[[], Array]
# A smaller array takes less memory than the means to load it.
SMALL_BYTES = 512


class InputsOnDisk(Mapping[int, Array]):
    def __init__(self, loads: Mapping[int, Load]) -> None:
        self._loads = loads

    def __getitem__(self, position: int) -> Array:
        return self._loads[position]()

    def __iter__(self) -> Iterator[int]:
        return iter(self._loads)

    def __len__(self) -> int:
        return len(self._loads)


class OutputsOnDisk(Sequence[Array]):
    def __init__(self, loads: Sequence[Load]) -> None:
        self._loads = loads

    def __getitem__(self, position: Any) -> Any:
        return tuple(self)[position] if isinstance(position, slice) else self._loads[position]()

    def __len__(self) -> int:
        return len(self._loads)


class Spool:
    """A nameless temporary file, which goes with the last array that it holds."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def inputs(self, arrays: Mapping[int, Array]) -> Mapping[int, Array]:
        return InputsOnDisk({position: self._put(values) for position, values in arrays.items()})

    def outputs(self, arrays: Sequence[Array]) -> Sequence[Array]:
        return OutputsOnDisk(list(map(self._put, arrays)))

    def _put(self, values: Array) -> Load:
        if values.nbytes <= SMALL_BYTES:
            return values.copy().view
        offset = self._file.tell()
        try:
            self._file.write(values.tobytes())
            self._file.flush()
        except OSError as error:
            cause = f"{error.strerror}; samples wait here, so set TMPDIR to a folder with room for them"
            raise OSError(error.errno, cause, tempfile.gettempdir()) from None
        return partial(self._get, offset, values.nbytes, values.dtype, values.shape)

    def _get(self, offset: int, size: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
        return np.frombuffer(os.pread(self._file.fileno(), size, offset), dtype).reshape(shape)
