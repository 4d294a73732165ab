"""The golden file: the cases of one suite, as HDF5."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from armnn_golden.case import DTYPE_NAMES, DTYPES, Array, Case, Entry, check_id
from armnn_golden.errors import GoldenError
from armnn_golden.storage import datasets, sealed

KIND = "goldens"


def encode(cases: Sequence[Case]) -> memoryview:
    """The bytes of a golden file. The same cases always give the same bytes."""
    ordered = sorted(cases, key=lambda case: check_id(case.id))
    if len({case.suite for case in cases}) != 1 or len({case.id for case in cases}) != len(cases):
        raise GoldenError("a golden file holds one suite of at least one case, and each id once")

    def fill(file: Any) -> None:
        sealed.put_json(file, "index", [_index_row(case) for case in ordered])
        models: dict[bytes, Any] = {}
        for case in ordered:
            group = file.create_group(f"cases/{case.name}")
            if case.model in models:
                group["model"] = models[case.model]
            else:
                models[case.model] = sealed.put(group, "model", case.model)
            for name, array in case.arrays().items():
                sealed.put(group, name, array)

    return sealed.seal(KIND, fill)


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
        sealed.check_seal(path, KIND, sha256)
        with sealed.parsing(path), path.open("rb") as file:
            self._places = datasets.locate_datasets(path)
            datasets.check_names(self._places.keys() & {"index"}, {"index"})
            rows = datasets.read_json(file, self._places["index"])
            self.entries = [
                Entry.parse(r["id"], r["operators"], r["tolerance"], r["source"], r["content_hash"])
                for r in rows
            ]
            self._rows: dict[str, Any] = {row["id"]: row for row in rows}
            if {entry.suite for entry in self.entries} != {suite} or len(self._rows) != len(rows):
                raise GoldenError(f"does not hold the cases of suite {suite!r}, each once")
            wanted = {f"{_group(row['id'])}/{name}" for row in rows for name in ("model", *row["tensors"])}
            datasets.check_names(self._places.keys(), wanted | {"index"})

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
        steps = {len(array) for array in (*case.inputs.values(), *case.outputs)}
        if steps != {case.steps} or not case.steps or not all(0 <= q < math.inf for q in case.quanta):
            raise GoldenError(f"case {entry.id} has no steps, steps that do not line up, or bad quanta")
        return case


def _group(case_id: str) -> str:
    return f"cases/{case_id.partition('/')[2]}"
