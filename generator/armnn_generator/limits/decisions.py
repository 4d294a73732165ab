"""Finds every way in which honest rounding can turn a ranking or a comparison.

Random draws would miss the rarer ones, so these go by the range that each operand was seen to have.
"""

from collections.abc import Iterable

import numpy as np

from armnn_generator.cutting.network import operands
from armnn_generator.limits.evaluation import Evaluator, Values
from armnn_generator.limits.graph import RANKING, RoundingGraph
from armnn_generator.limits.noise import Draw
from armnn_generator.tflite.model import Node
from armnn_golden.case import Array

_COMPARISONS = ("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL")


class Decisions:
    """Of the operators in a model's tail. Show it some draws with `note`, then let it `revise` others."""

    def __init__(self, graph: RoundingGraph, evaluator: Evaluator, plain: Values) -> None:
        self._graph, self._evaluator = graph, evaluator
        nodes = graph.model.nodes
        self.nodes = {index for index in graph.tail if nodes[index].operator in (*RANKING, *_COMPARISONS)}
        watched = {tensor for index in self.nodes for tensor in operands(nodes[index])}
        self._lowest = {tensor: self._real(tensor, plain) for tensor in watched}
        self._highest = dict(self._lowest)

    def _real(self, tensor: int, values: Values) -> Array:
        found = self._evaluator.tensor(tensor)
        stored = values[tensor] if found.data is None else found.data[None]
        return found.decode(stored).astype(np.float64)

    def note(self, draws: Iterable[Values]) -> None:
        for values in draws:
            for tensor, lowest in self._lowest.items():
                real = self._real(tensor, values)
                if real.shape == lowest.shape:
                    self._lowest[tensor] = np.fmin(lowest, real)
                    self._highest[tensor] = np.fmax(self._highest[tensor], real)

    def revise(self, draw: Draw, index: int, values: Values) -> None:
        if index not in self.nodes:
            return
        node = self._graph.model.nodes[index]
        output = node.outputs[RANKING.get(node.operator, 0)]
        if node.operator in RANKING:
            revised = self._ranked(node, values[output], draw.number)
        else:
            revised = self._compared(node, values[output], draw)
        values[output] = revised.astype(values[output].dtype)

    def _compared(self, node: Node, natural: Array, draw: Draw) -> Array:
        def aligned(bounds: Array) -> Array:
            """Operands broadcast from the last axis, behind the axis of steps."""
            return bounds.reshape(len(bounds), *[1] * (natural.ndim - bounds.ndim), *bounds.shape[1:])

        low_a, low_b = (aligned(self._lowest[tensor]) for tensor in node.inputs)
        high_a, high_b = (aligned(self._highest[tensor]) for tensor in node.inputs)
        is_open = (low_a <= high_b) & (low_b <= high_a) & ((low_a < high_a) | (low_b < high_b))
        if is_open.shape[1:] != natural.shape[1:]:
            return natural
        return np.where(is_open, draw.uniform(natural.shape) > 0, natural)

    def _ranked(self, node: Node, natural: Array, turn: int) -> Array:
        """For each place of the ranking, the next in turn of the indices that can take it."""
        low, high = self._lowest[node.inputs[0]], self._highest[node.inputs[0]]
        if node.operator == "ARG_MIN":
            low, high = -high, -low
        if node.operator == "TOPK_V2":
            places = natural
        else:
            axis = int(self._lowest[node.inputs[1]].flat[0])
            low, high = (np.moveaxis(each, axis + 1 if axis >= 0 else axis, -1) for each in (low, high))
            places = natural[..., None]
        if places.shape[:-1] != low.shape[:-1]:
            return natural
        count = places.shape[-1]
        floor, ceiling = (-np.sort(-each)[..., :count, None] for each in (low, high))
        can_take = (high[..., None, :] > floor) & (low[..., None, :] < ceiling)
        contenders = can_take.sum(axis=-1)
        wanted = turn % np.maximum(contenders, 1) + 1
        chosen = (np.cumsum(can_take, axis=-1, dtype=np.int32) == wanted[..., None]).argmax(axis=-1)
        return np.where(contenders > 0, chosen, places).reshape(natural.shape)
