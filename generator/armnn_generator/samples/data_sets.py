"""Reads a whole data set from one .npy or .npz file, whose leading axis counts the samples."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from armnn_generator.networks.network import Network, Port
from armnn_generator.samples.arrays import LARGEST_BYTES, UNNAMED, Arrays, opened, read_header, readings
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import check_size

MOST_SAMPLES, LARGEST_SET_BYTES = 1_000_000, 64 << 30
LABEL_KEYS = ("labels", "label", "y", "targets", "y_test")


@dataclass(frozen=True)
class DataSet:
    path: Path
    count: int
    ports: Mapping[str, Port]
    """The input of each array, by its name in the file."""
    label_key: str | None

    def samples(self) -> Iterator[Arrays]:
        """One at a time, since the whole may not fit the memory."""
        with opened(self.path) as file, ExitStack() as stack:
            archive = None if UNNAMED in self.ports else stack.enter_context(zipfile.ZipFile(file))
            streams = [_rows(archive.open(f"{name}.npy") if archive else file) for name in self.ports]
            for number, rows in enumerate(zip(*streams, strict=True)):
                pairs = zip(self.ports.values(), rows, strict=True)
                named = {port.key: row.reshape(_shape_in(row.shape, port) or ()) for port, row in pairs}
                yield Arrays(f"{self.path}[{number}]", named)


def _rows(stream: IO[bytes]) -> Iterator[Array]:
    whole, is_by_column = read_header(stream)
    if is_by_column:
        check_size(whole.nbytes, LARGEST_BYTES, "its data", "an array in Fortran's order")
        yield from np.frombuffer(stream.read(whole.nbytes), whole.dtype).reshape(whole.shape, order="F")
        return
    for row in whole:
        yield np.frombuffer(stream.read(row.nbytes), whole.dtype).reshape(row.shape)


def _shape_in(shape: Sequence[int], port: Port) -> tuple[int, ...] | None:
    """That of a row as the input takes it. It may lack the batch, and a lone channel."""
    wanted = port.dimensions
    for option in (shape, (1, *shape), (1, *shape, 1), (1, 1, *shape), (*shape, 1)):
        if len(option) == len(wanted) and all(w in (-1, s) for s, w in zip(option, wanted, strict=True)):
            return tuple(option)
    return None


def label_key(declared: Arrays, inputs: Sequence[Port] = ()) -> str | None:
    taken = {name for port in inputs for name in (port.alias, port.tensor.name)}
    return next((key for key in LABEL_KEYS if key in declared.by_name and key not in taken), None)


def data_set(path: Path, declared: Arrays, network: Network) -> DataSet | None:
    """None if the arrays are not rows of the network's inputs."""
    labels = label_key(declared, network.inputs)
    arrays = {name: values for name, values in declared.by_name.items() if name != labels}
    if len(arrays) == len(network.fed) == 1:
        ports = dict(zip(arrays, network.fed, strict=True))
    else:
        try:
            pairs = next(readings(Arrays(declared.where, arrays), network.fed, network.fed))
        except GoldenError:
            return None
        ports = {name: port for name, (port, _) in zip(arrays, pairs, strict=True)}
    counts = {len(values) if values.ndim else 0 for values in arrays.values()}
    fits = all(_shape_in(arrays[name].shape[1:], port) is not None for name, port in ports.items())
    if not fits or len(counts) != 1 or max(counts) < (1 if labels else 2):
        return None
    (count,) = counts
    check_size(sum(values.nbytes for values in arrays.values()), LARGEST_SET_BYTES, path, "a data set")
    check_size(sum(values[0].nbytes for values in arrays.values()), LARGEST_BYTES, path, "a sample")
    if count > MOST_SAMPLES:
        raise GoldenError(f"{path}: has {count:,} samples, and the limit is {MOST_SAMPLES:,}")
    return DataSet(path, count, ports, labels)


def labels_in(path: Path, declared: Arrays) -> list[int | float | str]:
    """Of a file of labels, or of a data set with them. One-hot rows count as their class."""
    key = label_key(declared) if len(declared.by_name) != 1 else next(iter(declared.by_name))
    if key is None:
        raise GoldenError(f"{path}: has no array of labels; name it {LABEL_KEYS[0]!r}")
    check_size(declared.by_name[key].nbytes, LARGEST_BYTES, path, "an array")
    with opened(path) as file:
        loaded = np.load(file, allow_pickle=False)
        values = np.atleast_1d(loaded if key == UNNAMED else loaded[key])
    if values.size == len(values):
        return list((values.astype(str) if values.dtype.kind == "S" else values).ravel().tolist())
    if values.ndim != 2 or not np.isin(values, (0, 1)).all() or (values.sum(axis=1) != 1).any():
        raise GoldenError(f"{path}: its labels have the shape {list(values.shape)}; give one for each sample")
    return list(values.argmax(axis=1).tolist())
