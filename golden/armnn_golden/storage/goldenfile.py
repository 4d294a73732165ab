"""The golden file: the cases of one suite, as HDF5."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from armnn_golden.case import DTYPE_NAMES, DTYPES, Array, Case, Entry, check_id
from armnn_golden.errors import GoldenError
from armnn_golden.storage import datasets, sealed
from armnn_golden.storage.datasets import Place

KIND = "goldens"
_INDEX = "index"


def encode(cases: Sequence[Case]) -> memoryview:
    """The bytes of a golden file. The same cases always give the same bytes."""
    ordered = sorted(cases, key=lambda case: check_id(case.id))
    if len({case.suite for case in cases}) != 1 or len({case.id for case in cases}) != len(cases):
        raise GoldenError("a golden file holds one suite of at least one case, and each id once")

    def fill(file: Any) -> None:
        models: dict[bytes, Any] = {}
        rows = [{**_index_row(case), "places": _put_case(file, case, models)} for case in ordered]
        sealed.put_json(file, _INDEX, rows)

    return sealed.seal(KIND, fill)


def _put_case(file: Any, case: Case, models: dict[bytes, Any]) -> dict[str, Place]:
    """Writes a case's datasets, and says where they lie. `models` has those that are in the file already."""
    group = file.create_group(_group(case.id))
    if case.model in models:
        group["model"] = models[case.model]
    else:
        models[case.model] = sealed.put(group, "model", case.model)
    places = {"model": datasets.place_of(models[case.model])}
    for name, array in case.arrays().items():
        places[name] = datasets.place_of(sealed.put(group, name, array))
    return places


def _dataset_names(row: Any) -> tuple[str, ...]:
    """What the group of a case holds, according to its row of the index."""
    return "model", *row["tensors"]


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
            self.entries = [
                Entry.parse(r["id"], r["operators"], r["tolerance"], r["source"], r["content_hash"])
                for r in rows
            ]
            self._rows: dict[str, Any] = {row["id"]: row for row in rows}
            if {entry.suite for entry in self.entries} != {suite} or len(self._rows) != len(rows):
                raise GoldenError(f"does not hold the cases of suite {suite!r}, each once")
            self._places = self._actual_places() if self.format == 1 else self._recorded_places()
            wanted = {f"{_group(row['id'])}/{name}" for row in rows for name in _dataset_names(row)}
            datasets.check_names(self._places.keys(), wanted)

    def _actual_places(self) -> dict[str, Place]:
        """Asks HDF5 for each dataset of each case, which takes about as long as running the cases."""
        places = datasets.locate_datasets(self.path)
        del places[_INDEX]
        return places

    def _recorded_places(self) -> dict[str, Place]:
        recorded = {}
        for case_id, row in self._rows.items():
            group = _group(case_id)
            for name, place in row["places"].items():
                recorded[f"{group}/{name}"] = place
        return datasets.parse_places(recorded, self.path.stat().st_size)

    def verify(self) -> None:
        """Checks that any HDF5 reader finds the same bytes as this one, and reads every case."""
        with sealed.parsing(self.path):
            actual = self._actual_places()
            datasets.check_names(actual.keys(), self._places.keys())
            for name, place in self._places.items():
                if actual[name] != place:
                    raise GoldenError(f"dataset {name!r} is not at the place that the index records")
        for _ in self.cases():
            pass

    def cases(self, entries: Iterable[Entry] | None = None) -> Iterator[Case]:
        """Reads cases one at a time. Neighbours with the same model share one copy of it."""
        with sealed.parsing(self.path), self.path.open("rb") as file:
            place, model = None, b""
            for entry in self.entries if entries is None else entries:
                found = self._places[f"{_group(entry.id)}/model"]
                if found != place:
                    place, model = found, datasets.read(file, found)
                yield self._read(file, entry, model)

    def _read(self, file: BinaryIO, entry: Entry, model: bytes) -> Case:
        row, group = self._rows[entry.id], _group(entry.id)
        tensors: dict[str, dict[int, Array]] = {"input": {}, "output": {}, "state": {}}
        for name, (dtype, shape) in row["tensors"].items():
            role, _, number = name.partition("_")
            data = datasets.read(file, self._places[f"{group}/{name}"])
            tensors[role][int(number)] = np.frombuffer(data, DTYPES[dtype]).reshape(shape)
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
        )
        if case.content_hash() != entry.content_hash:
            raise GoldenError(f"the data of case {entry.id} do not match its content hash")
        lengths = {len(array) for array in (*case.inputs.values(), *case.outputs)}
        if not case.steps or lengths != {case.steps}:
            raise GoldenError(f"case {entry.id} has no steps, or tensors with different numbers of steps")
        if not all(0 <= quantum < math.inf for quantum in case.quanta):
            raise GoldenError(f"case {entry.id} has a quantization step that is negative or not finite")
        return case


def _group(case_id: str) -> str:
    return f"cases/{case_id.partition('/')[2]}"
