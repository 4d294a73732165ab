"""Notes what a user's model has in common with the built-in cases, so that a report can relate the two.

A board cannot read a model's graph, so this is found once, and kept in the suite's source.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from operator import gt
from typing import Any

from armnn_generator.cutting.network import Network, operands
from armnn_generator.tflite.flatbuffer import read_model
from armnn_generator.tflite.model import ABSENT, Model, Node
from armnn_golden.case import DETECTOR, DTYPE_NAMES, Case
from armnn_golden.storage.goldenfile import GoldenFile
from armnn_golden.storage.store import builtin_store

_GRAPHS = "graphs"
# Their built-in cases go by the type of the output.
_PRODUCERS = ("FILL", "QUANTIZE")

Features = frozenset[str]


def likeness(networks: Sequence[Network], cases: Sequence[Case]) -> dict[str, Any]:
    """`types` and `resembles`, as a run's `UserModel` describes them."""
    has_steps = any(case.steps > 1 for case in cases if case.operators == networks[0].model.operators)
    has_state = any(map(_has_state, cases))
    types: dict[str, set[str]] = defaultdict(set)
    resembles: dict[str, set[str]] = defaultdict(set)
    for network in _with_subgraphs(networks):
        model, links = network.model, _links(network.model)
        for node in model.nodes:
            features = _features(model, node, has_steps, has_state)
            for dtype in _types(network, node):
                types[node.operator].add(dtype)
                alone, linked = _special_features(node.operator, dtype), _graph_links(node.operator, dtype)
                resembles[node.operator].update(
                    case for case, special in alone.items() if special <= features
                )
                resembles[node.operator].update(case for case, needed in linked.items() if needed <= links)
    return {
        "types": {operator: sorted(names) for operator, names in types.items()},
        "resembles": {operator: sorted(ids) for operator, ids in resembles.items() if ids},
    }


def _with_subgraphs(networks: Sequence[Network]) -> Iterator[Network]:
    for network in networks:
        yield network
        called = {number for index in network.working for number in network.subgraphs(index)}
        yield from _with_subgraphs([network.subgraph(number) for number in sorted(called)])


def _types(network: Network, node: Node) -> set[str]:
    """Those of the data that an operator works on, without its weights and parameters."""
    varying = [index for index in operands(node) if network.is_fed(index)]
    tensors = node.outputs if node.operator in _PRODUCERS else varying or operands(node)
    return {DTYPE_NAMES[network.model.tensors[index].dtype] for index in tensors}


def _has_state(case: Case) -> bool:
    return any(values.any() for values in case.state.values())


def _features(model: Model, node: Node, has_steps: bool, has_state: bool) -> Features:
    """What a fault of an operator tends to depend on, short of exact sizes and values."""
    features = {f"{name}: {_coarse(value)}" for name, value in node.options.items()}
    tensors = {place: model.tensors[index] for place, index in enumerate(node.inputs) if index != ABSENT}
    features.update(f"no operand {place}" for place, index in enumerate(node.inputs) if index == ABSENT)
    for place, tensor in tensors.items():
        role = "fed" if tensor.data is None else "constant"
        features.add(f"operand {place} is {role} {tensor.dtype}")
        features.add(f"operand {place} has rank {len(tensor.shape)}")
    if any(tensor.variable for tensor in tensors.values()):
        features.update([f"several steps: {has_steps}", f"given state: {has_state}"])
    features.update(f"gives {model.tensors[index].dtype}" for index in node.outputs)
    return frozenset([*features, *_proportions(node, [tensor.shape for tensor in tensors.values()])])


def _proportions(node: Node, shapes: Sequence[tuple[int, ...]]) -> Iterator[str]:
    """The kinds of convolution that only their sizes tell apart."""
    if node.operator == "CONV_2D":
        data, weights = shapes[:2]
        yield f"grouped: {data[-1:] != weights[-1:]}"
    if node.operator == "TRANSPOSE_CONV":
        strides = node.options.get("stride_h", 1), node.options.get("stride_w", 1)
        yield f"stride beyond window: {any(map(gt, strides, shapes[1][1:]))}"


def _coarse(value: object) -> object:
    if isinstance(value, bool | str):
        return value
    if isinstance(value, int | float):
        return "negative" if value < 0 else float(value) if value in (0, 1) else "other"
    return "other"


def _links(model: Model) -> Set[tuple[str, str]]:
    """Which operators feed which. Weights in float16 and in int8 take different paths through Arm NN."""

    def kind(node: Node) -> str:
        is_widening = node.operator == "DEQUANTIZE" and model.tensors[node.inputs[0]].dtype.kind == "f"
        return "DEQUANTIZE of float16" if is_widening else node.operator

    producers = {tensor: kind(node) for node in model.nodes for tensor in node.outputs}
    return {(producers[i], node.operator) for node in model.nodes for i in node.inputs if i in producers}


@cache
def _builtin_file(suite: str) -> GoldenFile | None:
    store = builtin_store()
    manifest = store.version()
    return store.suite(manifest, suite) if suite in manifest.suites else None


def _builtin_cases(suite: str, operator: str, dtype: str) -> list[Case]:
    file = _builtin_file(suite)
    if file is None:
        return []
    return list(file.cases(e for e in file.entries if operator in e.operators and e.id.endswith(f"-{dtype}")))


@cache
def _special_features(operator: str, dtype: str) -> Mapping[str, Features]:
    """For each built-in case of an operator, the features that most of the others lack: its point."""
    found = {}
    suite = "detection_postprocess" if operator == DETECTOR else operator.lower()
    for case in _builtin_cases(suite, operator, dtype):
        model = read_model(case.model)
        node = next(node for node in reversed(model.nodes) if node.operator == operator)
        found[case.id] = _features(model, node, case.steps > 1, _has_state(case))
    counts = Counter(feature for features in found.values() for feature in features)
    usual = {feature for feature, count in counts.items() if 2 * count > len(found)}
    return {case: features - usual for case, features in found.items()}


@cache
def _graph_links(operator: str, dtype: str) -> Mapping[str, Set[tuple[str, str]]]:
    """For each built-in graph in which the operator feeds another or is fed by one, all its links."""
    found = {case.id: _links(read_model(case.model)) for case in _builtin_cases(_GRAPHS, operator, dtype)}
    return {case: links for case, links in found.items() if any(operator in link for link in links)}
