"""Finds the detections that honest rounding can give in a model that ends in the detection operator."""

from dataclasses import fields, replace

import numpy as np

from armnn_generator.limits.evaluation import Evaluator, Values
from armnn_generator.limits.graph import RoundingGraph
from armnn_generator.limits.noise import Draw
from armnn_generator.operators.detection import Suppression, decode_boxes
from armnn_golden.case import DETECTOR, Array, Case
from armnn_golden.detections import COLUMNS, REQUIRED, Detections, detection_rows, fits
from armnn_golden.own_limit import OwnLimit
from armnn_golden.twin import FLOAT_ABSOLUTE, FLOAT_RELATIVE

# Enough to put equal scores in any order.
_JITTER = 1e-5
# Where scores are flat, every anchor and class could be a candidate.
_MOST_CANDIDATES = 2000


class _Step:
    """What the draws have shown of one invocation."""

    def __init__(self, rules: Suppression) -> None:
        self._rules = rules
        self._boxes: list[Array] = []
        self._scores: list[Array] = []
        self._selections: list[set[tuple[int, int]]] = []
        self._lowest_kept = np.inf

    def note(self, boxes: Array, scores: Array, selected: list[tuple[int, int]]) -> None:
        """Keeps only the lowest and the highest of each value."""
        self._boxes = [np.fmin.reduce([boxes, *self._boxes]), np.fmax.reduce([boxes, *self._boxes])]
        self._scores = [np.fmin.reduce([scores, *self._scores]), np.fmax.reduce([scores, *self._scores])]
        self._selections.append(set(selected))
        is_full = len(selected) == self._rules.max_detections and selected
        last = scores[selected[-1]] if is_full else self._rules.nms_score_threshold
        self._lowest_kept = min(self._lowest_kept, last)

    def candidates(self) -> Array:
        lowest, highest = self._scores
        can_be_kept = highest >= self._lowest_kept
        if not self._rules.use_regular_nms:
            can_be_kept &= highest >= lowest.max(axis=1, keepdims=True)
        best = np.argsort(-highest[can_be_kept], kind="stable")[:_MOST_CANDIDATES]
        possible = {(int(anchor), int(kind)) for anchor, kind in np.argwhere(can_be_kept)[best]}
        certain = set.intersection(*self._selections)
        rows = [self._row(*each, each in certain) for each in sorted(possible.union(*self._selections))]
        return np.array(rows, np.float32).reshape(-1, COLUMNS)

    def _row(self, anchor: int, kind: int, is_required: bool) -> list[float]:
        low_box, high_box = (bounds[anchor] for bounds in self._boxes)
        low_score, high_score = (bounds[anchor, kind] for bounds in self._scores)
        box_slack = FLOAT_RELATIVE * np.abs(high_box).max() + FLOAT_ABSOLUTE
        score_slack = FLOAT_RELATIVE * abs(high_score) + FLOAT_ABSOLUTE
        lowest = [*(low_box - box_slack), kind, low_score - score_slack]
        return [*lowest, *(high_box + box_slack), kind, high_score + score_slack, is_required]


class Detector:
    """Let it `revise` each draw, and then ask it for the limits."""

    def __init__(self, graph: RoundingGraph, evaluator: Evaluator, index: int) -> None:
        self.index, self._evaluator = index, evaluator
        self._node = graph.model.nodes[index]
        self._positions = tuple(graph.model.outputs.index(tensor) for tensor in self._node.outputs)
        self._rules = Suppression(
            **{each.name: self._node.options[each.name] for each in fields(Suppression)}
        )
        self._steps = [_Step(self._rules) for _ in range(evaluator.steps)]

    @classmethod
    def all_of(cls, graph: RoundingGraph, evaluator: Evaluator) -> list["Detector"]:
        """Those whose four results are outputs of the model."""
        nodes = [(index, graph.model.nodes[index]) for index in graph.tail]
        return [
            cls(graph, evaluator, index)
            for index, node in nodes
            if node.operator == DETECTOR and set(node.outputs) <= set(graph.model.outputs)
        ]

    def _operand(self, position: int, step: int, values: Values) -> Array:
        index = self._node.inputs[position]
        tensor = self._evaluator.tensor(index)
        return tensor.decode(values[index][step] if tensor.data is None else tensor.data)

    def revise(self, draw: Draw, values: Values) -> None:
        """Computes the operator again, with equal scores in an order of the draw's."""
        options = self._node.options
        scales = options["y_scale"], options["x_scale"], options["h_scale"], options["w_scale"]
        results = []
        for number, step in enumerate(self._steps):
            encodings, scores, anchors = (self._operand(position, number, values) for position in range(3))
            boxes = decode_boxes(encodings, anchors, scales)
            scores = scores[0, :, -options["num_classes"] :]
            scores = scores * (1 + _JITTER * draw.uniform(scores.shape).astype(np.float64))
            with np.errstate(all="ignore"):
                selected = self._rules.select(boxes, scores)
            step.note(boxes, scores, selected)
            results.append(self._rules.outputs(boxes, scores, selected))
        for tensor, steps in zip(self._node.outputs, zip(*results, strict=True), strict=True):
            values[tensor] = np.stack(steps).astype(np.float32)

    def amend(self, case: Case, limits: list[OwnLimit]) -> None:
        """Replaces the limits of its outputs, which are those that any float would get."""
        boxes, classes, scores, count = self._positions
        exact = np.asarray(FLOAT_ABSOLUTE, np.float32)
        limits[boxes] = OwnLimit(exact, detections=Detections(self._positions, self._candidates(case)))
        limits[classes] = OwnLimit(exact)
        # One box more or less moves every later one by a place, which the draws show only in part.
        for position in (scores, count):
            room = limits[position].error
            assert room is not None
            limits[position] = replace(limits[position], error=2 * _largest_nearby(room), only_tightens=False)

    def _candidates(self, case: Case) -> Array:
        by_step = [step.candidates() for step in self._steps]
        padded = np.full((len(by_step), max(map(len, by_step)), COLUMNS), np.nan, np.float32)
        for number, candidates in enumerate(by_step):
            golden = detection_rows(*(case.outputs[position][number] for position in self._positions))
            if golden is not None:
                # What the golden lacks cannot be required.
                candidates[~fits(golden, candidates).any(axis=0), REQUIRED] = 0
            padded[number, : len(candidates)] = candidates
        return padded


def _largest_nearby(room: Array) -> Array:
    """Along the last axis, the largest of each element and its two neighbours."""
    if not room.ndim:
        return room
    padded = np.pad(room, [*[(0, 0)] * (room.ndim - 1), (1, 1)])
    return np.asarray(np.maximum.reduce([padded[..., :-2], room, padded[..., 2:]]))
