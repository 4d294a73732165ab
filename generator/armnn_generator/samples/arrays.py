"""Reads the arrays that users give, from files or from Python, and matches them to a model's tensors."""

import os
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from armnn_generator.networks.network import Port
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import check_size

Named = Mapping[str, ArrayLike]
Given = str | os.PathLike[str] | Array | Named | Sequence[Named | Array]
"""A file or a folder of them; or in Python one sample's arrays, or a list of samples."""

UNNAMED = ""
LARGEST_BYTES = 1 << 30
"""Of all the arrays in one file, unpacked."""

_NPY, _ZIP = b"\x93NUMPY", b"PK"


@dataclass(frozen=True)
class Arrays:
    """One sample's inputs or expected outputs."""

    where: str
    by_name: Mapping[str, Array]


def read_header(file: IO[bytes]) -> tuple[Array, bool]:
    """An array of the stated shape and type, which takes no memory; and whether columns come first."""
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, is_by_column, dtype = read(file)
    if dtype.hasobject:
        raise GoldenError("holds a pickled array, which is never loaded; save numbers")
    return np.broadcast_to(np.zeros((), dtype), shape), is_by_column


def _headers(file: IO[bytes]) -> dict[str, Array]:
    start = file.read(len(_NPY))
    file.seek(0)
    if start == _NPY:
        return {UNNAMED: read_header(file)[0]}
    if start.startswith(b"\x80"):
        raise GoldenError("is a pickle, which is never loaded; save the arrays with numpy.savez")
    if not start.startswith(_ZIP):
        raise GoldenError("is not a .npy or .npz file, and its suffix names no other kind that is read here")
    with zipfile.ZipFile(file) as archive:
        return {name.removesuffix(".npy"): read_header(archive.open(name))[0] for name in archive.namelist()}


def _contents(file: IO[bytes]) -> dict[str, Array]:
    loaded = np.load(file, allow_pickle=False)
    return {UNNAMED: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Whatever goes wrong in reading it becomes an error that names the file."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise GoldenError(f"{path}: {error.strerror}") from None
    try:
        with file:
            yield file
    except GoldenError as error:
        raise GoldenError(f"{path}: {error}") from None
    except MemoryError:
        raise
    # NumPy lets through whatever its zip, zlib and header parsers raise.
    except Exception:
        raise GoldenError(f"{path}: is truncated or damaged; save it again") from None


def declared_in(path: Path) -> Arrays:
    """The names, shapes and types, without the values."""
    with opened(path) as file:
        return Arrays(str(path), _headers(file))


def load(path: Path, check: Callable[[Arrays], None]) -> Arrays:
    """`check` sees the names and shapes before anything is unpacked, as a small file can hold gigabytes."""
    declared = declared_in(path)
    check_size(sum(values.nbytes for values in declared.by_name.values()), LARGEST_BYTES, path, "an array")
    check(declared)
    with opened(path) as file:
        return Arrays(str(path), _contents(file))


def _from_python(sample: Any, where: str) -> Arrays:
    named = sample if isinstance(sample, Mapping) else {UNNAMED: sample}
    try:
        return Arrays(where, {str(name): np.asarray(values) for name, values in named.items()})
    except ValueError as error:
        raise GoldenError(f"{where}: not arrays: {error}") from None


def from_python(given: Array | Named | Sequence[Named | Array], what: str) -> list[Arrays]:
    if isinstance(given, Mapping | np.ndarray):
        return [_from_python(given, what)]
    if not given:
        raise GoldenError(f"{what}: the list of samples is empty")
    return [_from_python(sample, f"{what}[{number}]") for number, sample in enumerate(given)]


def listed(ports: Sequence[Port]) -> str:
    return "; ".join(map(str, ports)) or "nothing"


def readings(
    arrays: Arrays, ports: Sequence[Port], usual: Sequence[Port]
) -> Iterator[list[tuple[Port, Array]]]:
    """Each way to match the arrays to `ports`, best first. `usual` are those that a user has to know of.

    Keras calls its first input input_1, so a key alone does not say whether it is a name or a position.
    """
    if list(arrays.by_name) == [UNNAMED]:
        if len(usual) != 1:
            raise GoldenError(f"has one unnamed array, but the model has {listed(usual)}; give a .npz file")
        yield [(usual[0], arrays.by_name[UNNAMED])]
        return
    by_tensor_name = {port.tensor.name: port for port in ports}
    by_key = {port.key: port for port in ports}
    by_alias = {port.alias: port for port in ports}
    # numpy.savez numbers the arrays that it gets without names.
    by_order = {f"arr_{number}": port for number, port in enumerate(usual)}
    by_any = by_order | by_alias | by_key | by_tensor_name
    if unknown := [name for name in arrays.by_name if name not in by_any]:
        raise GoldenError(f"the model has no {unknown[0]!r}; it has {listed(usual)}")
    for scheme in (by_tensor_name, by_key, by_alias, by_any):
        if scheme.keys() >= arrays.by_name.keys():
            yield [(scheme[name], values) for name, values in arrays.by_name.items()]


def converted(values: Array, port: Port, *, rounding: bool = False) -> Array:
    """The values in the port's type, if none is lost. float32 may round, and with `rounding` any float."""
    dtype = port.tensor.dtype
    if values.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            result = values.astype(dtype, order="C")
            if values.dtype.kind == dtype.kind == "f" and (rounding or dtype.itemsize >= 4):
                kept = np.isfinite(result) == np.isfinite(values)
            else:
                # The signs are compared too, since a wrapped integer wraps back.
                kept = (result.astype(values.dtype) == values) & ((result < 0) == (values < 0))
                kept |= np.isnan(result) & np.isnan(values)
        if np.all(kept):
            return result
    advice = ""
    if values.dtype.kind == "f" and (quantization := port.tensor.quantization):
        scale, zero_point = quantization.scales[0], quantization.zero_points[0]
        advice = f"; quantize them with scale {scale:.9g} and zero point {zero_point}"
    if not rounding and values.dtype.kind in "iuf" and port.tensor.quantization:
        advice += "; --normalize MEAN,STD takes them as real values or pixels, and quantizes them"
    raise GoldenError(f"the {values.dtype.name} values do not convert without loss to {port}{advice}")
