"""The golden file: the cases of one suite, as HDF5. docs/reference/formats.md lists its datasets.

Format 1 records no places. Format 2 may also have a `twin` for a case, which is not read, and the datasets of
own limits, which own_limit.py describes.
"""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from armnn_golden.case import DTYPE_NAMES, DTYPES, Array, Case, Entry, check_id
from armnn_golden.errors import GoldenError
from armnn_golden.own_limit import ARRAY_PARTS, OwnLimit
from armnn_golden.storage import datasets, sealed
from armnn_golden.storage.datasets import Extent
from armnn_golden.storage.on_disk import SMALL_BYTES, InputsOnDisk, Load, OutputsOnDisk

KIND = "goldens"
_INDEX = "index"
_TWIN = "twin"
# Of a group or a dataset, with its part of the index.
_OVERHEAD_BYTES = 4096


def encode(cases: Sequence[Case]) -> memoryview:
    """The bytes of a golden file. The same cases always give the same bytes."""
    return sealed.seal(KIND, partial(_fill, cases))


def write(cases: Sequence[Case], stream: BinaryIO) -> None:
    """The same bytes, into a file. HDF5 does not survive a full disk, so their room is reserved first."""

    def fill(file: Any) -> None:
        os.posix_fallocate(stream.fileno(), 0, _most_bytes(cases))
        _fill(cases, file)

    sealed.write_sealed(stream, KIND, fill)


def _most_bytes(cases: Sequence[Case]) -> int:
    """More than their file takes. An output may have as much again in ties."""
    models = {id(case.model): len(case.model) for case in cases}
    arrays = (
        array for case in cases for array in (*case.arrays().values(), *case.outputs[: len(case.own_limits)])
    )
    indices = (len(str(case.operators)) + _OVERHEAD_BYTES for case in cases)
    contents = sum(models.values()) + sum(array.nbytes + _OVERHEAD_BYTES for array in arrays)
    return contents + sum(indices) + (1 << 16)


def _fill(cases: Sequence[Case], file: Any) -> None:
    ordered = sorted(cases, key=lambda case: check_id(case.id))
    if len({case.suite for case in cases}) != 1 or len({case.id for case in cases}) != len(cases):
        raise GoldenError("a golden file holds one suite of at least one case, and each id once")

    shared: dict[object, tuple[str, Extent]] = {}
    sealed.put_json(file, _INDEX, [_put_case(file, case, shared) for case in ordered])


def _put_case(file: Any, case: Case, shared: dict[object, tuple[str, Extent]]) -> dict[str, Any]:
    """Writes a case's datasets, and returns its row of the index.

    `shared` has the datasets that are in the file already. Equal ones are stored once: the cases of a model
    share it, and what one operator of it gives is what the next one takes.
    """
    group = file.create_group(_group(case.id))
    places: dict[str, Extent] = {}

    def put_shared(name: str, content: bytes | Array, key: object) -> None:
        if key in shared:
            group[name] = file[shared[key][0]]
        else:
            dataset = sealed.put(group, name, content)
            # An open dataset takes far more memory than its name.
            shared[key] = dataset.name, datasets.place_of(dataset)
        places[name] = shared[key][1]

    def put(name: str, array: Array) -> list[Any]:
        put_shared(name, array, (array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest()))
        return [DTYPE_NAMES[array.dtype], array.shape]

    def put_limit(position: int, own: OwnLimit) -> dict[str, Any]:
        return own.as_json(lambda part, array: put(f"{part}_{position}", array))

    put_shared("model", case.model, case.model)
    for name, array in case.arrays().items():
        put(name, array)
    row = _index_row(case)
    if case.sample:
        row["sample"] = case.sample
    if case.label is not None:
        row["label"] = case.label
    if case.own_limits:
        row["limits"] = [own and put_limit(position, own) for position, own in enumerate(case.own_limits)]
    return {**row, "places": places}


def _dataset_names(row: Any) -> list[str]:
    """What the group of a case holds, according to its row of the index."""
    names = ["model", *row["tensors"]]
    for position, limit in enumerate(row.get("limits", ())):
        names += [f"{part}_{position}" for part in ARRAY_PARTS if part in (limit or ())]
    return [*names, _TWIN] if row.get(_TWIN) else names


def _index_row(case: Case) -> dict[str, Any]:
    return {
        "id": case.id,
        "operators": case.operators,
        "tolerance": case.tolerance,
        "source": case.source,
        "reason": case.reason,
        "made_by": case.made_by,
        "content_hash": case.content_hash(),
        "quanta": [float(quantum) for quantum in case.quanta],
        "tensors": {name: [DTYPE_NAMES[a.dtype], a.shape] for name, a in case.arrays().items()},
    }


class GoldenFile:
    """A checked golden file. Only its index is held in memory."""

    def __init__(self, path: Path, suite: str, sha256: str | None = None) -> None:
        self.path = path
        self.format = sealed.check_seal(path, KIND, sha256)
        with sealed.parsing(path), path.open("rb") as file:
            rows = datasets.read_json(file, datasets.locate_dataset(path, _INDEX))
            self.entries = list(map(_entry, rows))
            self._rows: dict[str, Any] = {row["id"]: row for row in rows}
            if {entry.suite for entry in self.entries} != {suite} or len(self._rows) != len(rows):
                raise GoldenError(f"does not hold the cases of suite {suite!r}, each once")
            if self.format == 1:
                for row, places in zip(rows, self._actual_places(), strict=True):
                    row["places"] = places
            size = path.stat().st_size
            for row in rows:
                datasets.check_names(row["places"].keys(), set(_dataset_names(row)), _group(row["id"]))
                datasets.check_places(row["places"], size, _group(row["id"]))

    def _actual_places(self) -> list[dict[str, Extent]]:
        """Asks HDF5 for each dataset of each case, which takes about as long as running the cases."""
        found = datasets.locate_datasets(self.path)
        paths = [{n: f"{_group(row['id'])}/{n}" for n in _dataset_names(row)} for row in self._rows.values()]
        datasets.check_names(found.keys(), {_INDEX, *(path for each in paths for path in each.values())})
        return [{name: found[path] for name, path in each.items()} for each in paths]

    def verify(self) -> None:
        """Checks that any HDF5 reader finds the same bytes as this one, and reads every case."""
        with sealed.parsing(self.path):
            for row, actual in zip(self._rows.values(), self._actual_places(), strict=True):
                for name in (name for name in actual if actual[name] != tuple(row["places"][name])):
                    path = f"{_group(row['id'])}/{name}"
                    raise GoldenError(f"dataset {path!r} is not at the place that the index records")
        for _ in self.cases():
            pass

    def cases(self, entries: Iterable[Entry] | None = None) -> Iterator[Case]:
        """Reads cases one at a time. Neighbours with the same model share one copy of it."""
        with sealed.parsing(self.path), self.path.open("rb") as file:
            place, model = None, b""
            for entry in self.entries if entries is None else entries:
                found = self._rows[entry.id]["places"]["model"]
                if found != place:
                    place, model = found, datasets.read(file, found)
                yield self._read(file, entry, model)

    def cases_on_disk(self) -> Iterator[Case]:
        """All, each checked. Their inputs and outputs are read again whenever they are used."""
        for case in self.cases():
            inputs = {n: self._load(case, f"input_{n}", values) for n, values in case.inputs.items()}
            outputs = [self._load(case, f"output_{n}", values) for n, values in enumerate(case.outputs)]
            yield replace(case, inputs=InputsOnDisk(inputs), outputs=OutputsOnDisk(outputs))

    def _load(self, case: Case, name: str, like: Array) -> Load:
        if like.nbytes <= SMALL_BYTES:
            return like.view
        place = self._rows[case.id]["places"][name]
        return partial(self._read_again, place, DTYPE_NAMES[like.dtype], like.shape)

    def _read_again(self, place: Extent, dtype: str, shape: Sequence[int]) -> Array:
        with sealed.parsing(self.path), self.path.open("rb") as file:
            return _array(file, place, dtype, shape)

    def _read(self, file: BinaryIO, entry: Entry, model: bytes) -> Case:
        row = self._rows[entry.id]
        tensors: dict[str, dict[int, Array]] = {"input": {}, "output": {}, "state": {}}
        for name, (dtype, shape) in row["tensors"].items():
            role, _, number = name.partition("_")
            tensors[role][int(number)] = _array(file, row["places"][name], dtype, shape)
        case = Case(
            id=entry.id,
            model=model,
            inputs=tensors["input"],
            outputs=tuple([tensors["output"][position] for position in range(len(row["quanta"]))]),
            operators=entry.operators,
            tolerance=entry.tolerance,
            quanta=tuple(map(float, row["quanta"])),
            state=tensors["state"],
            source=entry.source,
            reason=row["reason"],
            made_by=row["made_by"],
            sample=entry.sample,
            label=entry.label,
        )
        if case.content_hash() != entry.content_hash:
            raise GoldenError(f"the data of case {entry.id} do not match its content hash")
        lengths = {len(array) for array in (*case.inputs.values(), *case.outputs)}
        if not case.steps or lengths != {case.steps}:
            raise GoldenError(f"case {entry.id} has no steps, or tensors with different numbers of steps")
        if not all(0 <= quantum < math.inf for quantum in case.quanta):
            raise GoldenError(f"case {entry.id} has a quantization step that is negative or not finite")
        return replace(case, own_limits=self._ties(file, case)) if "limits" in row else case

    def _ties(self, file: BinaryIO, case: Case) -> tuple[OwnLimit | None, ...]:
        """Format 2 also stored limits on the error, and a twin. The stepwise check needs neither."""

        def read_limit(position: int, values: Any) -> OwnLimit | None:
            def get(part: str, form: Any) -> Array:
                return _array(file, self._rows[case.id]["places"][f"{part}_{position}"], *form)

            is_of_ties = values and "error" not in values
            return OwnLimit.from_json(values, get, case.outputs[position]) if is_of_ties else None

        rows = self._rows[case.id]["limits"]
        if rows and len(rows) != len(case.outputs):
            raise GoldenError(f"case {case.id} has limits for other outputs than its own")
        ties = tuple(read_limit(position, row) for position, row in enumerate(rows))
        return ties if any(ties) else ()


def _entry(row: Any) -> Entry:
    given = row["id"], row["operators"], row["tolerance"], row["source"], row["content_hash"]
    return Entry.parse(*given, row.get("sample", ""), row.get("label"))


def _array(file: BinaryIO, place: Extent, dtype: str, shape: Sequence[int]) -> Array:
    return np.frombuffer(datasets.read(file, place), DTYPES[dtype]).reshape(shape)


def _group(case_id: str) -> str:
    return f"cases/{case_id.partition('/')[2]}"
