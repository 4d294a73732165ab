"""Builds a graph step by step: drawing each step's choices from a seed, or replaying those of a plan."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Draft, Operand
from armnn_generator.authoring.choices import Choices, Odds, one_of, weighted
from armnn_generator.authoring.draw import Draw, Link, Style
from armnn_generator.authoring.drawn_builder import DrawnBuilder, Unfit
from armnn_generator.authoring.dtypes import boolean, f32, i8, i16, i32, u8
from armnn_generator.operators import OPERATORS
from armnn_generator.operators.conversion import DEQUANTIZE
from armnn_generator.search.plan import Plan, Step
from armnn_generator.tflite.model import ABSENT, Model
from armnn_golden.errors import GoldenError
from armnn_golden.spelling import spell, suggest

MOST_OPERATORS = 12
_MOST_OUTPUTS = 8
_ROTATIONS = {0: 4, 1: 1, 2: 2, 3: 1, 4: 1}
_MOST_ELEMENTS, _MOST_SMALL_ELEMENTS = 250_000, 4_000
# Beyond this, float32 no longer holds every whole number, and float16 is long past its end.
LARGEST_VALUE = 2.0**24


@dataclass(frozen=True, eq=False)
class Graph:
    plan: Plan
    """With exactly the choices and links that were used."""
    draft: Draft
    step_keys: Sequence[int]
    """For each node, the key of the step that added it."""


class GraphBuilder:
    def __init__(self, seed: str, style: Style | None = None, allowed: Collection[str] = OPERATORS) -> None:
        """A style weighs draws and limits their size, so a replay needs none."""
        self._seed, self._style, self._allowed = seed, style or Style(real_size=True), allowed
        self.t = DrawnBuilder(self._style.zero_points)
        self.steps: list[Step] = []
        self.tensors: dict[Link, Operand] = {}
        self._step_keys: list[int] = []
        self._results: list[list[Operand]] = []

    def add(self, step: Step, random: Random | None = None) -> None:
        """With `random`, the step's choices and links are drawn. If it raises, nothing was added."""
        operator, choices = OPERATORS[step.operator], Choices(random, step.choices)
        assert operator.draw
        with self.t.step(f"{self._seed}:{step.key}", choices):
            d = Draw(self.t, operator.dtypes, self._style, self.tensors, step.key, step.links, DEQUANTIZE)
            drawn = operator.draw(d)
            operands: list[Any] = [drawn] if isinstance(drawn, Operand) else list(drawn)
            keywords = operands.pop() if isinstance(operands[-1], Mapping) else {}
            results = self.t.apply_many(operator, *operands, **keywords)
            self._check(results)
        choices.take("tensors rotated", _ROTATIONS)
        for position in range(len(results)):
            choices.flag(f"output {position} shared", 0.12)
            choices.flag(f"output {position} unused", 0.35 * (len(results) > 1))
        named = {**d.fresh, **{f"output {position}": each for position, each in enumerate(results)}}
        self.tensors |= {Link(step.key, name): operand for name, operand in named.items()}
        self._step_keys += [step.key] * (len(self.t.nodes) - len(self._step_keys))
        self._results.append(list(results))
        self.steps.append(replace(step, choices=choices.made, links=d.links))

    def _check(self, results: Sequence[Operand]) -> None:
        if len(self.t.nodes) > MOST_OPERATORS or len(results) > _MOST_OUTPUTS:
            raise Unfit("the graph is too large")
        if any(node.operator not in self._allowed for node in self.t.nodes):
            raise Unfit("it needs an operator that was not asked for")
        most = _MOST_ELEMENTS if self._style.real_size else _MOST_SMALL_ELEMENTS
        for result in results:
            values = self.t.values_of(result)
            if not 0 < values.size <= most or len(result.shape) > 5:
                raise Unfit("a result is empty or too large")
            if not np.abs(values).max() < LARGEST_VALUE:
                raise Unfit("a result is out of range")

    def finish(self) -> Graph:
        """The outputs are the results that are read and `shared`, or neither read nor `unused`."""
        read = {index for node in self.t.nodes for index in node.inputs}
        outputs: list[Operand] = []
        for step, results in zip(self.steps, self._results, strict=True):
            chosen = [
                result
                for position, result in enumerate(results)
                if (
                    step.choices[f"output {position} shared"]
                    if result.index in read
                    else not step.choices[f"output {position} unused"]
                )
            ]
            is_dead = not chosen and read.isdisjoint(result.index for result in results)
            outputs += results[-1:] if is_dead else chosen
        plan = Plan(self._seed, tuple(self.steps))
        draft = _rotated(self.t.finish(outputs), self.steps[-1].choices["tensors rotated"])
        return Graph(plan, draft, tuple(self._step_keys))


def _rotated(draft: Draft, places: int) -> Draft:
    """A converter numbers tensors in any order, so that even a bias can be tensor 0."""
    model = draft.model
    cut = -places % len(model.tensors)

    def moved(indices: Iterable[int]) -> tuple[int, ...]:
        return tuple(index if index == ABSENT else (index - cut) % len(model.tensors) for index in indices)

    nodes = tuple(
        replace(node, inputs=moved(node.inputs), outputs=moved(node.outputs)) for node in model.nodes
    )
    tensors = (*model.tensors[cut:], *model.tensors[:cut])
    state = dict(zip(moved(draft.state), draft.state.values(), strict=True))
    return replace(draft, model=Model(tensors, nodes, moved(model.inputs), moved(model.outputs)), state=state)


def build(plan: Plan) -> Graph | None:
    """None if the plan's choices make no valid graph."""
    builder = GraphBuilder(plan.seed)
    try:
        for step in plan.steps:
            builder.add(step)
    except GoldenError:
        return None
    return builder.finish() if plan.steps else None


DRAWN = tuple(sorted(name for name, operator in OPERATORS.items() if operator.draw))
# What networks compute with, and what converters put between those. An optimizer works on such pairs.
_LAYERS = (
    *("CONV_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D"),
    *("FULLY_CONNECTED", "ADD", "MUL"),
)
_GLUE = (
    *("PAD", "PADV2", "MIRROR_PAD", "RESHAPE", "TRANSPOSE", "STRIDED_SLICE"),
    *("CONCATENATION", "SPLIT", "SPLIT_V", "QUANTIZE", "DEQUANTIZE", "RELU6"),
)
# These have many options, and seldom fit what an earlier operator gives. So they often come first.
_INTRICATE = (
    *("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "CONV_3D", "TRANSPOSE_CONV", "BATCH_MATMUL", "L2_POOL_2D"),
    *("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"),
)
_LENGTHS = {1: 5, 2: 5, 3: 5, 4: 4, 5: 3, 6: 2, 7: 1, 8: 1, 9: 0.5, 10: 0.5, 11: 0.5, 12: 0.5}
_TYPES = {f32: 34, i8: 34, u8: 18, i16: 6, i32: 6, boolean: 2}
_RANKS = {4: 12, 3: 3, 2: 4, 1: 1}
_ORDINARY: Odds = {0: 1}
_ZERO_POINTS: Sequence[Odds] = (_ORDINARY, _ORDINARY, {1: 1}, {0: 4, 1: 2, 2: 2, 3: 1, 4: 1})
_REAL_SIZE_SHARE, _LONGEST_REAL = 0.03, 3
_ATTEMPTS = 20


def operator_names(typed: Sequence[str]) -> tuple[str, ...]:
    """In one order and spelling, so that the graphs do not depend on how they were typed."""
    names = set()
    for name in typed:
        if not (found := spell(name, DRAWN)):
            raise GoldenError(f"unknown operator {name!r}; {suggest(name.upper(), DRAWN)}")
        names.add(found)
    return tuple(sorted(names))


def _style(random: Random) -> Style:
    real_size = random.random() < _REAL_SIZE_SHARE
    return Style(weighted(random, _TYPES), weighted(random, _RANKS), real_size, one_of(random, _ZERO_POINTS))


def _next_operator(random: Random, steps: Sequence[Step], style: Style) -> str:
    follows_glue = bool(steps) and steps[-1].operator in _GLUE
    layers = 10 if follows_glue or style.real_size else 2
    return one_of(
        random, weighted(random, {DRAWN: 6, _LAYERS: layers, _GLUE: 2.5, _INTRICATE: 0 if steps else 3})
    )


def draw_graph(seed: int, number: int, operators: Sequence[str] = ()) -> Graph:
    """Of the given `operators` alone, or of all. It depends on nothing but these arguments."""
    random = Random(f"{seed}:{number}")
    style = _style(random)
    length = min(weighted(random, _LENGTHS), _LONGEST_REAL if style.real_size else MOST_OPERATORS)
    builder = GraphBuilder(f"{seed}:{number}", style, operators or OPERATORS)
    attempts = 0
    while len(builder.steps) < length and (attempts < _ATTEMPTS * length or not builder.steps):
        attempts += 1
        operator = one_of(random, operators) if operators else _next_operator(random, builder.steps, style)
        with suppress(GoldenError):
            builder.add(Step(attempts, operator), random)
    return builder.finish()
