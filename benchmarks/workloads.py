"""Makes the stores that are measured, and the same cases in the form that the bare loop reads."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from armnn_generator.tflite.flatbuffer import read_model, write_model
from armnn_generator.tflite.model import Model, Node, Tensor
from armnn_golden.case import Case
from armnn_golden.patterns import Selection
from armnn_golden.storage.store import Store, builtin_store
from armnn_golden.storage.writer import SuiteContents, commit
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.runs.record import Record
from armnn_runner.runs.run import Run
from armnn_runner.targets.target import Target
from armnn_runner.verdicts.expectations import own_expectations
from armnn_runner.worker import wire


def stored_cases(store: Store) -> list[Case]:
    return [case for file, _ in store.select(store.version(), Selection()) for case in file.cases()]


def passing_cases(target: Target) -> list[Case]:
    """The built-in cases of one step and no state that pass, with a live reference that agrees."""
    store = builtin_store()
    known = own_expectations(target, store.version())
    cases = [case for case in stored_cases(store) if case.steps == 1 and not case.state]
    # A bare interpreter lacks these custom operators.
    cases = [case for case in cases if not any(name.endswith("Pool3D") for name in case.operators)]
    cases = [case for case in cases if not (known and known.about(Record(case.entry(), "CpuRef"), ""))]
    with open_target(RunSettings(target, ["CpuRef"])) as opened:
        results = zip(cases, opened.results(cases, "CpuRef"), strict=True)
        return [case for case, found in results if (found.status, found.reference) == ("pass", "agrees")]


def multiplied(cases: Sequence[Case], count: int) -> list[Case]:
    """Each round of copies has suites of its own, so that no two cases share a stored model."""
    copies = (replace(c, id=f"r{n}_{c.id}") for n in itertools.count() for c in cases)
    return list(itertools.islice(copies, count))


def relabelled(run: Run, label: str, host: str) -> Run:
    machine = {**run.environment.machine, "host": host}
    return replace(run, environment=replace(run.environment, label=label, machine=machine))


def write_store(folder: Path, cases: Sequence[Case]) -> Path:
    by_suite = itertools.groupby(cases, lambda case: case.suite)
    commit(
        Store(folder),
        None,
        {name: SuiteContents(list(some), {"kind": "declared"}) for name, some in by_suite},
        "",
    )
    return folder


def write_plain(path: Path, cases: Sequence[Case]) -> Path:
    blob, index = wire.Blob(), []
    tensors = {model: read_model(model).inputs for model in {case.model for case in cases}}
    for case in cases:
        inputs = [(tensors[case.model][p], blob.add_array(steps[0, ...])) for p, steps in case.inputs.items()]
        index.append((blob.add(case.model), inputs))
    path.write_bytes(b"".join([json.dumps(index).encode(), b"\n", *blob.parts]))
    return path


def large_case(megabytes: int) -> Case:
    """A FULLY_CONNECTED whose weights are that large, and whose sums are exact in float32."""
    width, units = 1000, megabytes * 250
    weights = np.random.default_rng(0).integers(-4, 5, (units, width), np.int8).astype(np.float32)
    x = np.resize(np.array([1, -2, 3], np.float32), width).reshape(1, 1, width)
    tensors = (
        Tensor("x", x.dtype, (1, width)),
        Tensor("weights", x.dtype, weights.shape, data=weights),
        Tensor("y", x.dtype, (1, units)),
    )
    model = Model(tensors, (Node("FULLY_CONNECTED", (0, 1, -1), (2,), "FullyConnected"),), (0,), (2,))
    return Case(
        "large/one", write_model(model), {0: x}, (x @ weights.T,), model.operators, "accumulating", (0,)
    )
