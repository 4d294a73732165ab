"""Keeps operators off any delegate, in a plain .tflite file.

TFLite applies no delegate to a subgraph whose name starts with VALIDATION:. So an operator moves into such a
subgraph, and an IF whose condition is always true calls it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.tflite.extract import Numbering, tensors_of
from armnn_generator.tflite.flatbuffer import has_data
from armnn_generator.tflite.model import ABSENT, Node
from armnn_generator.tflite.references import integers, with_tensors_renumbered
from armnn_generator.workaround.editing import Editor, Site
from armnn_runner.worker.stepwise.graph import KEPT_OFF


def keep_off(editor: Editor, site: Site) -> None:
    for node in editor.nodes_at(site):
        name = KEPT_OFF + f"{editor.name_of(node)}_{site.subgraph}_{site.operator}".encode()
        _move_out(editor, editor.root.subgraphs[site.subgraph], [node], name)


def keep_off_from(editor: Editor, first: int) -> None:
    """Keeps off all of the main subgraph but its operators before `first`, which move into one of their own.

    TFLite refuses the delegate for a subgraph in which any tensor's shape depends on values.
    """
    if start := [node for node in editor.main.operators if node.site.operator < first]:
        _move_out(editor, editor.main, start, b"delegated")
    editor.main.name = KEPT_OFF + (editor.main.name or b"main")


def _move_out(editor: Editor, graph: Any, nodes: Sequence[Any], name: bytes) -> None:
    """Replaces neighbouring operators by an IF that calls them. Their constants share the same buffers."""
    inputs, outputs = _ends(editor, graph, nodes)
    inner, numbers = schema.SubGraphT(name=name), Numbering()
    inner.inputs = list(map(numbers, inputs))
    inner.operators = [with_tensors_renumbered(node, numbers) for node in nodes]
    inner.outputs = list(map(numbers, outputs))
    inner.tensors = tensors_of(graph, numbers)
    branches = dict.fromkeys(("then_subgraph_index", "else_subgraph_index"), len(editor.root.subgraphs))
    editor.root.subgraphs.append(inner)

    always = editor.constant(np.array([True]), graph)
    call = editor.node(Node("IF", (always, *inputs), tuple(outputs), "If", branches))
    call.site, start = nodes[0].site, graph.operators.index(nodes[0])
    graph.operators[start : start + len(nodes)] = [call]


def _ends(editor: Editor, graph: Any, nodes: Sequence[Any]) -> tuple[list[int], list[int]]:
    """A variable has to be among the inputs, or TFLite resets it for each call."""
    results = [index for node in nodes for index in integers(node.outputs)]
    others = [node for node in graph.operators if node not in nodes]
    supplied = {*integers(graph.inputs), *(index for node in others for index in integers(node.outputs))}
    read_elsewhere = {
        *integers(graph.outputs),
        *(index for node in others for index in integers(node.inputs)),
    }

    def is_passed(index: int) -> bool:
        tensor = graph.tensors[index]
        return bool(tensor.isVariable) or (index in supplied and not has_data(editor.root, tensor))

    operands = dict.fromkeys(index for node in nodes for index in integers(node.inputs) if index != ABSENT)
    outputs = [index for index in results if index in read_elsewhere or len(nodes) == 1]
    return list(filter(is_passed, operands)), outputs
