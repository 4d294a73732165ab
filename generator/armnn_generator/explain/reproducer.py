"""Writes a failing case as a folder that shows the fault without this tool."""

import hashlib
import io
import json
import math
import os
import shlex
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from armnn_generator.explain.bug_report import bug_report
from armnn_generator.explain.explanation import Judged
from armnn_generator.explain.origin import Origin
from armnn_generator.explain.redact import private_options, redacted
from armnn_generator.explain.text import operator_lines, symptom_lines
from armnn_generator.networks.network import Network, read_network
from armnn_generator.tflite.flatbuffer import pack
from armnn_golden.case import Array, Case
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.policy import within
from armnn_runner.targets.heap import FILLED, UNMAPPED
from armnn_runner.verdicts.judge import class_limits, limits
from armnn_runner.worker.options import given
from armnn_runner.worker.stepwise.graph import read_graphs
from armnn_runner.worker.stepwise.variants import with_outputs

_SCRIPT, _FACTS, _LIMITS, _TWIN = "reproduce.py", "case.json", "limits.npz", "twin.tflite"
_REPORT = "report.md"
_FILES = ("model.tflite", "inputs.npz", "expected.npz", _SCRIPT, _FACTS, _LIMITS, _TWIN, _REPORT)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_folder(folder: Path) -> None:
    """Only the untouched files of an earlier reproducer may be replaced."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise GoldenError(f"{folder}: is not a folder; give -o another name")
    try:
        ours = dict(json.loads((folder / _FACTS).read_bytes())["armnn-golden reproducer"])
    except (OSError, ValueError, KeyError, TypeError):
        ours = {}
    for path in (folder / name for name in _FILES):
        regular = bool(ours) and path.is_file() and not path.is_symlink()
        replaceable = regular and (path.name == _FACTS or ours.get(path.name) == _hash(path.read_bytes()))
        if os.path.lexists(path) and not replaceable:
            raise GoldenError(f"{path}: a reproducer would overwrite this file; give -o another folder")


def holds_or_is_free(folder: Path, case: Case) -> bool:
    """Whether writing this case's reproducer there would lose nothing, not even another reproducer."""
    if not os.path.lexists(folder):
        return True
    try:
        check_folder(folder)
        return (folder / "model.tflite").read_bytes() == case.model
    except (GoldenError, OSError):
        return False


def _sized(network: Network, case: Case) -> bytes:
    """The model with its inputs at the case's sizes, since Arm NN fixes them as soon as it is loaded."""
    model = network.model
    shapes = {model.inputs[position]: values.shape[1:] for position, values in case.inputs.items()}
    if all(model.tensors[index].shape == shape for index, shape in shapes.items()):
        return case.model
    for index, shape in shapes.items():
        network.graph.tensors[index].shape = list(shape)
    return pack(network.root)


def _npz(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def _alternatives(case: Case) -> dict[str, Array]:
    """The other neighbours of ties. As in the other files, one step has no axis."""
    step = slice(None) if case.steps > 1 else 0
    ties = {n: own.alternatives for n, own in enumerate(case.own_limits) if own}
    return {f"alternatives_{n}": values[:, step] for n, values in ties.items() if values is not None}


def _defaults(origin: Origin, anonymous: bool) -> dict[str, Any]:
    """What the script loads and sets, unless its flags say otherwise."""
    withheld = private_options(origin.options) if anonymous else {}
    return {
        "delegate": None if anonymous else origin.delegate,
        "delegate_needs": [] if anonymous else origin.delegate_needs,
        "options": {name: value for name, value in given(origin.options).items() if name not in withheld},
        "withheld_options": list(withheld),
    }


def _withheld_flags(origin: Origin) -> Iterator[str]:
    """They give the script what an anonymous reproducer lacks."""
    if origin.delegate:
        yield f"--delegate={origin.delegate}"
        yield from (f"--library={path}" for path in origin.delegate_needs)
    yield from (f"--option={name}={value}" for name, value in private_options(origin.options).items())


def write_reproducer(origin: Origin, folder: Path, fault: Judged, *, anonymous: bool = False) -> str:
    """Returns the command that runs it where the fault was seen. If `anonymous`, only that has paths."""
    check_folder(folder)
    case, record = fault.case, fault.result.record
    network = read_network(case.model)

    def plain(role: str, arrays: Mapping[int, Array]) -> dict[str, Array]:
        return {f"{role}_{n}": values if case.steps > 1 else values[0, ...] for n, values in arrays.items()}

    state = {f"state_{tensor}": values for tensor, values in case.state.items()}
    files = {
        "model.tflite": _sized(network, case),
        "inputs.npz": _npz(plain("input", case.inputs) | state),
        "expected.npz": _npz(plain("output", dict(enumerate(case.outputs)))),
        _SCRIPT: resources.files(__package__).joinpath(f"{_SCRIPT}.in").read_bytes(),
        _REPORT: bug_report(fault, origin).encode(errors="replace"),
    }
    bounds, attempt = limits(record, origin.policy, origin.options), fault.result.attempt
    if attempt and fault.result.wrong_stretches and within(attempt.to_golden, bounds):
        # Only the twin shows this fault.
        main = read_graphs(files["model.tflite"])[0]
        files[_TWIN] = with_outputs(main, [*main.outputs, *main.inner])
    elif record.is_stepwise:
        # The script cannot judge operators, so it holds the outputs to the limit of their class.
        bounds = class_limits(record, origin.policy, origin.options)
    if alternatives := _alternatives(case):
        files[_LIMITS] = _npz(alternatives)
    symptoms = list(symptom_lines(fault, origin.policy, origin.options))
    is_unmapped = origin.check_memory or bool(attempt and attempt.unmapped)
    facts = {
        "status": fault.result.status,
        "symptoms": [redacted(line, origin) for line in symptoms] if anonymous else symptoms,
        "operators": case.operators,
        "operands": list(operator_lines(case)),
        "expected_from": " ".join([case.source, *([case.reason] if case.source == "oracle" else [])]),
        "front_end": origin.front_end,
        "backend": record.backend,
        **_defaults(origin, anonymous),
        # A program under an emulator cannot start itself again.
        "heap": "" if origin.emulated else UNMAPPED if is_unmapped else FILLED,
        "steps": case.steps,
        "input_tensors": network.model.inputs,
        "output_tensors": network.model.outputs,
        "limits": [
            {name: bound for name in ("worst", "bias") if (bound := getattr(limit, name)) < math.inf}
            for limit in bounds
        ],
        "armnn-golden reproducer": {name: _hash(content) for name, content in files.items()},
    }
    for name, content in {**files, _FACTS: json.dumps(facts, indent=1).encode() + b"\n"}.items():
        write_atomically(folder / name, content)
    for name in {_LIMITS, _TWIN} - files.keys():
        (folder / name).unlink(missing_ok=True)
    # Such a fault shows only by luck under the usual heap.
    heap = ["env", f"GLIBC_TUNABLES={UNMAPPED}"] if is_unmapped else []
    flags = _withheld_flags(origin) if anonymous else ()
    return shlex.join([*heap, *origin.python, os.fspath(folder / _SCRIPT), *flags])
