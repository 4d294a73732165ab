"""Models that are made of another: its exposed twin, its start, and one of its operators alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from armnn_runner.worker.stepwise import flatbuffer
from armnn_runner.worker.stepwise.flatbuffer import WORD, Table
from armnn_runner.worker.stepwise.graph import ABSENT, Graph, Operator, Tensor

_OUTPUTS, _OPERATORS = 2, 3
_SPARSE_INDEX_TYPES = {1: "<i4", 2: "<u2", 3: "u1"}


def with_outputs(main: Graph, outputs: Sequence[int]) -> bytes:
    """An output cannot be fused away, dropped or overwritten. The new list goes at the end of the file."""
    content, field = bytearray(main.table.data), main.table.place(_OUTPUTS)
    start = flatbuffer.append_vector(content, np.array(outputs, "<i4"))
    WORD.pack_into(content, field, start - field)
    return bytes(content)


def start_of(main: Graph, count: int) -> bytes:
    """The first `count` operators. Their outputs are the tensors that none of them reads."""
    kept = main.operators[:count]
    unread = {*main.inner, *main.outputs}.difference(index for each in kept for index in each.inputs)
    content = bytearray(with_outputs(main, [i for each in kept for i in each.outputs if i in unread]))
    # A list starts with its length.
    WORD.pack_into(content, flatbuffer.follow(main.table.data, main.table.place(_OPERATORS)), count)
    return bytes(content)


def alone(
    operator: Operator,
    options: Any,
    operands: Sequence[Tensor | None],
    outputs: Sequence[Tensor],
    intermediates: Sequence[Tensor],
) -> bytes:
    """The tensors are numbered in the order given. Operands without data are inputs, or variables."""
    tensors = [each or Tensor(0, ()) for each in (*operands, *outputs, *intermediates)]
    numbers = np.arange(len(tensors), dtype="<i4")
    taken, results, between = np.split(numbers, [len(operands), len(operands) + len(outputs)])
    fed = [n for n, each in enumerate(operands) if each and each.data is None and not each.is_variable]
    source, code = operator.table, operator.code
    node = {
        1: np.where([each is None for each in operands], ABSENT, taken).astype("<i4"),
        2: results,
        3: source.number(3, "B"),
        4: options if source.place(4) else None,
        5: source.vector(5, "u1") if source.place(5) else None,
        8: between if intermediates else None,
    }
    graph = {0: list(map(_tensor, tensors, numbers.tolist())), 1: taken[fed], 2: results, 3: [node]}
    codes = [{0: code.number(0, "b"), 1: code.vector(1, "u1"), 2: code.number(2) or 1, 3: code.number(3)}]
    # Arm NN's parser needs a buffer for each tensor, and names.
    buffers = [{}, *({0: each.data} for each in tensors)]
    return flatbuffer.write({0: 3, 1: codes, 2: [graph], 4: buffers}, b"TFL3")


def _tensor(tensor: Tensor, number: int) -> dict[int, Any]:
    return {
        0: np.array(tensor.shape, "<i4"),
        1: tensor.type,
        2: number + 1,
        3: np.frombuffer(b"t%d" % number, "u1"),
        4: {2: tensor.scales, 3: tensor.zero_points, 6: tensor.axis} if tensor.scales.size else None,
        5: int(tensor.is_variable),
        6: _sparsity(tensor.sparsity) if tensor.sparsity else None,
    }


def _sparsity(table: Table) -> dict[int, Any]:
    return {0: table.vector(0), 1: table.vector(1), 2: list(map(_sparse_dimension, table.tables(2)))}


def _sparse_dimension(table: Table) -> dict[int, Any]:
    """Its segments and its indices each follow a field that gives their type."""
    fields: dict[int, Any] = {0: table.number(0, "b"), 1: table.number(1)}
    for field in (2, 4):
        indices = table.table(field + 1)
        if indices:
            fields[field] = table.number(field, "B")
            fields[field + 1] = {0: indices.vector(0, _SPARSE_INDEX_TYPES[fields[field]])}
    return fields
