"""Draws the graph of a seed and a number: its style, its length and its operators."""

from collections.abc import Sequence
from contextlib import suppress
from random import Random

from armnn_generator.authoring.choices import Odds, one_of, weighted
from armnn_generator.authoring.draw import Style
from armnn_generator.authoring.dtypes import boolean, f32, i8, i16, i32, u8
from armnn_generator.operators import OPERATORS
from armnn_generator.search.graph import MOST_OPERATORS, Graph, GraphBuilder
from armnn_generator.search.plan import Step
from armnn_golden.errors import GoldenError
from armnn_golden.spelling import spell, suggest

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
