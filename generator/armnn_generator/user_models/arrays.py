"""Reads the arrays that users give, from files or from Python, and matches them to a model's tensors."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armnn_generator.cutting.network import Port
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError

Named = Mapping[str, ArrayLike]
Given = str | os.PathLike[str] | Array | Named | Sequence[Named | Array]
"""A .npz or .npy file, or a folder of them; or in Python one sample's arrays, or a list of samples."""

_UNNAMED = ""
_SUFFIXES = (".npz", ".npy")
_MAGIC = (b"\x93NUMPY", b"PK")


@dataclass(frozen=True)
class Arrays:
    """One sample's inputs or expected outputs."""

    where: str
    by_name: Mapping[str, Array]


def _load(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            start = file.read(6)
    except OSError as error:
        raise GoldenError(f"{path}: {error.strerror}") from None
    if not start.startswith(_MAGIC):
        kind = "a pickle, which is never loaded" if start.startswith(b"\x80") else "not a .npy or .npz file"
        raise GoldenError(f"{path}: is {kind}; save the arrays with numpy.savez")
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            found = {_UNNAMED: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    # NumPy lets through whatever its zip, zlib and header parsers raise.
    except Exception as error:
        if "allow_pickle" in str(error):
            raise GoldenError(f"{path}: holds a pickled array, which is never loaded; save numbers") from None
        raise GoldenError(f"{path}: is truncated or damaged; save it again") from None
    return Arrays(str(path), {name: np.asarray(values) for name, values in found.items()})


def _natural_order(path: Path) -> tuple[str, str]:
    """Sorts 2.npy before 10.npy."""
    padded = re.sub("[0-9]+", lambda digits: digits[0].zfill(20), path.name)
    return padded, path.name


def _in_folder(folder: Path) -> list[Path]:
    files = [p for p in folder.iterdir() if p.suffix.lower() in _SUFFIXES and not p.name.startswith(".")]
    if not files:
        raise GoldenError(f"{folder}: holds no .npz or .npy file")
    return sorted(files, key=_natural_order)


def _from_python(sample: Any, where: str) -> Arrays:
    named = sample if isinstance(sample, Mapping) else {_UNNAMED: sample}
    try:
        return Arrays(where, {str(name): np.asarray(values) for name, values in named.items()})
    except ValueError as error:
        raise GoldenError(f"{where}: not arrays: {error}") from None


def read_arrays(given: Given, what: str) -> list[Arrays]:
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        return [_load(file) for file in (_in_folder(path) if path.is_dir() else [path])]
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
    if list(arrays.by_name) == [_UNNAMED]:
        if len(usual) != 1:
            raise GoldenError(f"has one unnamed array, but the model has {listed(usual)}; give a .npz file")
        yield [(usual[0], arrays.by_name[_UNNAMED])]
        return
    by_tensor_name = {port.tensor.name: port for port in ports}
    by_key = {port.key: port for port in ports}
    by_alias = {port.alias: port for port in ports}
    by_any = by_alias | by_key | by_tensor_name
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
    raise GoldenError(f"the {values.dtype.name} values do not convert without loss to {port}{advice}")
