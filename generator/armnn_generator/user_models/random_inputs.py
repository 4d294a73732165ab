"""Makes up inputs for a model that came without any, and keeps those that test it best."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from armnn_generator.authoring.builder import Builder, Span
from armnn_generator.authoring.dtypes import f32
from armnn_generator.cutting.trace import Sample
from armnn_generator.networks.network import Network, Port
from armnn_generator.tflite.model import Node, Tensor
from armnn_generator.user_models.weak_tests import is_saturated
from armnn_golden.case import Array, Case
from armnn_golden.diff import identical
from armnn_golden.errors import GoldenError
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.targets.memory import OutOfMemory

_STATEFUL_STEPS = 3
# A window of sound, or a stack of strided layers, needs more than the first: about a second, or a photo.
_DYNAMIC_SIZES = (32, 1, 16384, 256, 65536, 1024)
_LARGEST, _LARGEST_GUESS = 2**27, 2**22


class _Style(NamedTuple):
    real: Span
    share: Span
    """Of a quantized input's range: -1 is its lowest value, 0 its centre and 1 its highest."""
    whole: Span
    smooth: bool
    """Pooling averages noise away, so to a trained model all noise looks alike."""


# Best first. The later ones are for models that overflow or saturate, or that need positive values.
_STYLES = (
    _Style((-1, 1), (-1, 1), (-20, 20), False),
    _Style((0, 1), (-0.7, 0.7), (0, 9), True),
    _Style((-4, 4), (-0.25, 0.25), (-99, 99), True),
    _Style((0.05, 1), (-0.1, 0.1), (1, 9), False),
    _Style((-0.25, 0.25), (-0.4, 0.4), (0, 1), False),
    _Style((0.5, 4), (0.05, 1), (1, 3), True),
    _Style((0.01, 0.2), (0.02, 0.2), (1, 1), False),
    _Style((1, 2), (0.2, 0.6), (0, 0), False),
    _Style((-0.02, 0.02), (-0.03, 0.03), (1, 2), True),
)
_KNOTS = 4
# So few integers are more often sizes than data, and large sizes exhaust the memory.
_FEW = 8
_SHAPING = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE")
_MOVES = ("CAST", *_SHAPING, "SLICE", "STRIDED_SLICE", "UNPACK", "SPLIT")
_SHAPE_OPERANDS = {"RESHAPE": 1, "BROADCAST_TO": 1, "FILL": 0, "TRANSPOSE_CONV": 0, "SCATTER_ND": 2}


def _uses(network: Network, start: int) -> Iterator[tuple[Node, int]]:
    """Each node that takes the tensor, or integers computed from it, with the operand's position."""
    reached = {start}
    for node in network.model.nodes:
        positions = [position for position, index in enumerate(node.inputs) if index in reached]
        yield from ((node, position) for position in positions)
        if positions and node.operator not in ("SHAPE", "ARG_MAX", "ARG_MIN", "TOPK_V2"):
            is_move = node.operator in _MOVES
            reached.update(i for i in node.outputs if is_move or _is_whole(network.model.tensors[i]))


def _is_whole(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "iu" and not tensor.quantization


def _index_count(network: Network, node: Node, position: int) -> int | None:
    """How many values are valid, if this operand holds indices."""
    tensors = network.model.tensors
    shapes = [tensors[index].shape for index in (*node.inputs[:2], *node.outputs[:1])]
    try:
        match node.operator, position:
            case "GATHER", 1:
                return shapes[0][int(node.options.get("axis", 0))]
            case "GATHER_ND", 1:
                return min(shapes[0][: shapes[1][-1]])
            case "EMBEDDING_LOOKUP", 0:
                return shapes[1][0]
            case "ONE_HOT", 0:
                return shapes[2][int(node.options.get("axis", -1))]
            case "SCATTER_ND", 0:
                return min(shapes[2][: shapes[0][-1]])
    except (IndexError, ValueError):
        # The file need not state the shape of a computed tensor; 0 is valid whatever that is.
        return 1
    return None


def _stated_shape(network: Network, port: Port) -> Array | None:
    """The value that the file implies, if the input is the shape of some operator's output."""
    for index in network.consumers.get(port.index, ()):
        node = network.model.nodes[index]
        shape = network.model.tensors[node.outputs[0]].shape if node.outputs else ()
        position = _SHAPE_OPERANDS.get(node.operator)
        if node.operator.startswith("RESIZE_"):
            shape, position = shape[1:3], 1
        if position == node.inputs.index(port.index) and port.tensor.shape == (len(shape),):
            return np.array(shape, port.tensor.dtype)
    return None


def _quantized_as(network: Network, port: Port) -> Tensor | None:
    """The input itself, or what the model quantizes it to: that tells the range it was calibrated for."""
    if port.tensor.quantization:
        return port.tensor
    nodes = (node for node, _ in _uses(network, port.index) if node.operator == "QUANTIZE")
    tensors = (network.model.tensors[node.outputs[0]] for node in nodes)
    return next((tensor for tensor in tensors if tensor.quantization), None)


def _share_of(tensor: Tensor, share: Span) -> Span:
    limits = np.iinfo(tensor.dtype)
    assert tensor.quantization
    scale, zero_point = tensor.quantization.scales[0], tensor.quantization.zero_points[0]
    low, high = (limits.min - zero_point) * scale, (limits.max - zero_point) * scale
    centre = 0 if low < 0 < high else (low + high) / 2
    first, last = (centre + part * (high - centre if part > 0 else centre - low) for part in share)
    return first, last


def _unit(t: Builder, shape: tuple[int, ...], smooth: bool) -> Array:
    """Values from 0 to 1: noise, or a little of it on slopes between a few random knots."""
    noise = t.random(*shape)
    if not smooth:
        return noise
    field = t.random(shape[0], *(min(size, _KNOTS) for size in shape[1:]))
    for axis, size in enumerate(shape):
        if size > field.shape[axis]:
            weights = 1 - np.abs(np.linspace(0, _KNOTS - 1, size)[:, None] - np.arange(_KNOTS))
            field = np.moveaxis(np.tensordot(weights.clip(0), field, (1, axis)), 0, axis)
    # Rounded, so that the last bits of a matrix product do not make other inputs on another machine.
    return np.asarray(0.8 * field.round(4) + 0.2 * noise)


def _values(network: Network, port: Port, shape: tuple[int, ...], style: _Style, t: Builder) -> Array:
    tensor = port.tensor
    if _is_whole(tensor) and (stated := _stated_shape(network, port)) is not None:
        return np.tile(stated, (shape[0], 1))
    counts = [count for use in _uses(network, port.index) if (count := _index_count(network, *use))]
    if tensor.dtype.kind == "b" or (_is_whole(tensor) and "mask" in tensor.name.lower()):
        counts.append(2)
    if counts and not tensor.quantization:
        return tensor.encode(np.floor(t.random(*shape) * min(counts)))
    if _is_whole(tensor) and tensor.dtype.itemsize > 1:
        low, high = np.clip(style.whole, -3, 3) if np.prod(shape[1:]) <= _FEW else style.whole
        return tensor.encode(np.floor(t.random(*shape, span=(low, high + 1))))
    if _is_whole(tensor):
        limits = np.iinfo(tensor.dtype)
        low, high = (limits.min + (part + 1) * 128 for part in style.share)
    else:
        calibrated = _quantized_as(network, port)
        low, high = _share_of(calibrated, style.share) if calibrated else style.real
    return tensor.encode(low + _unit(t, shape, style.smooth) * (high - low))


def input_shapes(network: Network, resets_state: bool) -> list[dict[int, tuple[int, ...]]]:
    """Shapes to try, with steps. A file states 1 for a dynamic dimension, which suits only a batch."""
    steps = _STATEFUL_STEPS if network.is_stateful and not resets_state else 1

    def widened(port: Port, size: int) -> tuple[int, ...]:
        shape = list(port.tensor.shape)
        for axis, (stated, declared) in enumerate(zip(port.tensor.shape, port.dimensions, strict=False)):
            if axis > 0 and (stated, declared) == (1, -1):
                shape[axis] = size
        return steps, *shape[: len(port.dimensions)]

    choices = [{port.position: widened(port, size) for port in network.fed} for size in _DYNAMIC_SIZES]
    for port in network.fed:
        if min(port.tensor.shape, default=0) < 0 or math.prod(choices[0][port.position]) > _LARGEST:
            raise GoldenError(f"cannot make up values for {port}")
    larger = [
        each for each in choices[2:] if all(math.prod(shape) <= _LARGEST_GUESS for shape in each.values())
    ]
    return choices[:1] if choices[0] == choices[1] else [*choices[:2], *larger]


def invented(network: Network, shapes: Mapping[int, tuple[int, ...]]) -> Iterator[Sample]:
    """Seeded samples in several styles, best first."""
    for number, style in enumerate(_STYLES if network.fed else _STYLES[:1]):
        inputs = {}
        for port in network.fed:
            seeded = Builder(f"{number}:{port.key}", f32)
            inputs[port.position] = _values(network, port, shapes[port.position], style, seeded)
        yield Sample(inputs)


_SAMPLES = 4

Outputs = tuple[Array, ...]
Answered = tuple[Sample, Outputs]


def _answered(network: Network, samples: Iterable[Sample], reference: Reference) -> Iterator[Answered]:
    """Each different sample that the reference can run. Raises if there is none."""
    seen: set[tuple[bytes, ...]] = set()
    failures = []
    for sample in samples:
        key = tuple(values.tobytes() for values in sample.inputs.values())
        if key not in seen:
            seen.add(key)
            try:
                yield sample, reference.outputs(network.content, sample.inputs)
            # A made-up integer may be a size.
            except (ReferenceFailed, OutOfMemory) as error:
                failures.append(error)
    if len(failures) == len(seen):
        raise failures[0]


def _best(network: Network, draws: Iterable[Answered]) -> list[Answered]:
    sound, saturated, infinite = [], [], []
    for sample, outputs in draws:
        if not all(np.isfinite(values).all() for values in outputs):
            infinite.append((sample, outputs))
        elif any(is_saturated(network, port, outputs[port.position]) for port in network.outputs):
            saturated.append((sample, outputs))
        else:
            sound.append((sample, outputs))
        if len(sound) == _SAMPLES:
            break
    return ([*sound, *saturated] or infinite)[:_SAMPLES]


def best_inputs(network: Network, reference: Reference, resets_state: bool) -> list[Answered]:
    """The first few samples with sound outputs; saturated ones only to make up the number."""
    choices, failures = input_shapes(network, resets_state), []
    for shapes in choices:
        try:
            return _best(network, _answered(network, invented(network, shapes), reference))
        except (ReferenceFailed, OutOfMemory) as error:
            failures.append(error)
    if len(choices) == 1:
        raise failures[0]
    tried = ", ".join(" and ".join(str(list(shape[1:])) for shape in each.values()) for each in choices)
    raise GoldenError(
        f"none of the sizes that were tried for its dynamic dimensions fits ({tried}): {failures[0]}"
    )


def other_outputs(network: Network, cases: Sequence[Case], reference: Reference) -> list[Outputs] | None:
    """What is needed besides the cases to tell whether outputs vary; None if that cannot be told."""
    fed = (
        tuple(values[step].tobytes() for values in case.inputs.values())
        for case in cases
        for step in range(case.steps)
    )
    first = next(fed)
    if any(each != first for each in fed):
        return []
    found = []
    if network.fed and cases[0].source == "reference":
        shapes = {position: values.shape for position, values in cases[0].inputs.items()}
        with suppress(ReferenceFailed, OutOfMemory):
            for _, outputs in _answered(network, invented(network, shapes), reference):
                found.append(outputs)
                if not any(map(identical, outputs, cases[0].outputs)):
                    break
    return found or None
