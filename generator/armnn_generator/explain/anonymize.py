"""Replaces a failing case's weights, inputs and names, so that it can be shared."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from armnn_generator.cutting.cutter import Cutter
from armnn_generator.explain.explanation import Judged
from armnn_generator.networks.network import read_network, type_name
from armnn_generator.tflite.extract import buffer_of, promoted
from armnn_generator.tflite.flatbuffer import has_data, operator_name, pack
from armnn_generator.tflite.model import ABSENT
from armnn_generator.tflite.references import integers
from armnn_generator.tflite.shape_operands import STRUCTURE
from armnn_generator.user_models.entry_point import checked_cases
from armnn_golden.case import DTYPES, Array, Case
from armnn_golden.errors import GoldenError
from armnn_runner.execution.reference import Reference, ReferenceFailed

_DRAWS = 12
# Whether a wrong answer also brings the process down is luck.
_DAMAGE = {"mismatch", "crash"}


def _structure(root: Any, graph: Any) -> set[int]:
    """The integer tensors that say how operators work, and those that they are computed from."""
    found: set[int] = set()
    for node in reversed(graph.operators):
        name, inputs = operator_name(root.operatorCodes[node.opcodeIndex]), integers(node.inputs)
        if name in ("SHAPE", "RANK") or found.isdisjoint(integers(node.outputs)):
            inputs = [inputs[position] for position in STRUCTURE.get(name, ()) if position < len(inputs)]
        found.update(i for i in inputs if i != ABSENT and type_name(graph.tensors[i]) in ("int32", "int64"))
    return found


def _like(values: Array, tensor: Any, random: np.random.Generator) -> Array:
    """Random values with about the same centre and spread, so that outputs saturate no more than before."""
    if values.dtype.kind == "b":
        return np.asarray(random.random(values.shape) < 0.5)
    finite = values[np.isfinite(values)].astype(np.float64)
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    whole = values.dtype.kind != "f"
    if low == high:
        spread = max(abs(low) / 2, 2) if whole else abs(low) / 2 or 0.1
        low, high = low - spread, high + spread
    elif not whole or (tensor.quantization and tensor.quantization.scale is not None):
        centre, spread = float(finite.mean()), float(finite.std()) * 3**0.5
        low, high = max(low, centre - spread), min(high, centre + spread)
    drawn = np.asarray(random.uniform(low, high, values.shape))
    if whole:
        limits = np.iinfo(values.dtype)
        drawn = np.clip(drawn.round(), limits.min, np.nextafter(limits.max + 1.0, 0))
    return np.asarray(drawn).astype(values.dtype)


def _weights(root: Any, tensor: Any, random: np.random.Generator) -> Any:
    raw, kind = root.buffers[tensor.buffer].data.tobytes(), type_name(tensor)
    if kind in DTYPES:
        return buffer_of(_like(np.frombuffer(raw, DTYPES[kind]), tensor, random))
    if "int" not in kind:
        raise GoldenError(f"--anonymize cannot replace a constant of type {kind}; no reproducer was written")
    return buffer_of(np.frombuffer(random.bytes(len(raw)), np.uint8))


def _scrambled(case: Case, source: Any, random: np.random.Generator) -> Case:
    """Still with the old outputs."""
    root = promoted(source, 0)
    root.signatureDefs = None
    handles: dict[object, str] = {}
    for number, graph in enumerate(root.subgraphs):
        graph.name, kept = f"graph{number}", _structure(root, graph)
        for index, tensor in enumerate(graph.tensors):
            tensor.name, tensor.quantization = f"t{index}", copy(tensor.quantization)
            if tensor.quantization:
                tensor.quantization.min = tensor.quantization.max = None
            if has_data(root, tensor) and index not in kept:
                root.buffers[tensor.buffer] = _weights(root, tensor, random)
        for node in graph.operators:
            if hasattr(node.builtinOptions, "sharedName"):
                options = node.builtinOptions = copy(node.builtinOptions)
                name = handles.setdefault((options.container, options.sharedName), f"v{len(handles)}")
                options.container, options.sharedName = "", name
    main = root.subgraphs[0]
    kept = _structure(root, main)

    def fed(index: int, values: Array) -> Array:
        return values if index in kept else _like(values, main.tensors[index], random)

    return replace(
        case,
        model=pack(root),
        own_limits=(),
        inputs={position: fed(main.inputs[position], values) for position, values in case.inputs.items()},
        state={index: fed(index, values) for index, values in case.state.items()},
    )


def anonymized(fault: Judged, judge: Callable[[Case], Judged], reference: Reference) -> Judged:
    """A case that fails as `fault` does, and has only its structure and quantization in common with it."""
    source, cutter = read_network(fault.case.model).root, Cutter(reference, lambda note: None)
    for draw in range(_DRAWS):
        case = _scrambled(fault.case, source, np.random.default_rng(draw))
        try:
            outputs = reference.outputs(case.model, case.inputs, case.state)
            case = replace(case, outputs=outputs, source="reference", reason="")
            (case,), _ = checked_cases(read_network(case.model), [case], cutter, f"{case.suite}/", cut=False)
        except ReferenceFailed:
            continue
        # The user has said that the reference is wrong here, so on its word alone nothing is a fault.
        doubtful = fault.case.source == "expected" and case.source == "reference"
        found = judge(case)
        statuses = {found.result.status, fault.result.status}
        if (len(statuses) == 1 or statuses == _DAMAGE) and not (doubtful and "mismatch" in statuses):
            return found
    raise GoldenError(
        f"the fault did not remain on {_DRAWS} draws of random weights and inputs, so no reproducer was "
        "written; without --anonymize it holds your own data"
    )
