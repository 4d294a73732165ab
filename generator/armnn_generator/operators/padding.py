"""PAD, PADV2 and MIRROR_PAD."""

from collections.abc import Callable
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Build, Cases, Operator, Recipe, only
from armnn_generator.authoring.draw import Draw, from_rank
from armnn_generator.authoring.dtypes import COMMON, EVERY, NUMERIC, f32, i8, i32, i64
from armnn_generator.operators.indexing import beyond_float
from armnn_generator.operators.shape import given

Paddings = list[list[int]]


def _cases(recipe: Callable[[tuple[int, ...], Paddings], Build], prefix: str = "") -> Cases:
    cases: Cases = {
        "spatial": recipe((2, 4, 5, 2), [[0, 0], [1, 2], [3, 0], [0, 0]]),
        **only(COMMON, {
            "rank=1": recipe((7,), [[2, 3]]),
            "rank=2": recipe((4, 4), [[1, 3], [2, 2]]),
            "rank=3": recipe((3, 4, 5), [[2, 0], [0, 1], [1, 3]]),
            "every_axis": recipe((2, 3, 3, 2), [[1, 0], [0, 2], [2, 1], [1, 1]]),
        }),
        **only((f32,), {
            "rank=5": recipe((2, 2, 3, 2, 2), [[0, 0], [1, 0], [0, 2], [0, 1], [1, 0]]),
            "nothing": recipe((3, 5), [[0, 0], [0, 0]]),
        }),
    }  # fmt: skip
    return {prefix + name: case for name, case in cases.items()}


def _draw(d: Draw, most: Callable[[int], int] = lambda size: 3) -> tuple[Operand, Operand]:
    """`most` gives the widest padding of an axis from its size."""
    x = d.data(from_rank(1))
    padded = range(1, 3) if len(x.shape) == 4 and not d.flag("every axis", 0.3) else range(len(x.shape))
    paddings = [
        [d.number(f"{side} {n}", 0, most(size) if n in padded else 0) for side in ("before", "after")]
        for n, size in enumerate(x.shape)
    ]
    return x, d.t.indices(paddings)


PAD = Operator(
    "PAD",
    lambda x, paddings: np.pad(x, paddings),
    "exact",
    dtypes=EVERY,
    cases={
        **_cases(given),
        "long": Recipe(given((3,), [[260, 270]]), (i8,)),
        **only((f32,), {
            "int64_paddings": lambda t: (t.input(3, 4), t.indices([[1, 2], [3, 0]], i64)),
            "runtime_paddings": lambda t: (t.input(3, 4), t.indices([[1, 2], [3, 0]], constant=False)),
        }),
        "large": Recipe(lambda t: (beyond_float(t, 3, 4), t.indices([[1, 0], [0, 2]])), (i32,)),
    },
    draw=_draw,
)  # fmt: skip


def _with_value(
    shape: tuple[int, ...], paddings: Paddings, value: float = 2.75, constant: bool = True
) -> Build:
    def build(t: Builder) -> tuple[Any, ...]:
        x = t.input(*shape)
        return x, t.indices(paddings), t.tensor(value, like=x, constant=constant)

    return build


def _draw_with_value(d: Draw) -> tuple[Operand, ...]:
    x, paddings = _draw(d)
    return x, paddings, d.t.tensor(d.choice("value", (1, 0, -3, -1e4)), like=x, constant=True)


def _draw_mirror(d: Draw) -> tuple[Any, ...]:
    mode = d.choice("mode", ("SYMMETRIC", "REFLECT"))
    return *_draw(d, lambda size: min(size - (mode == "REFLECT"), 3)), {"mode": mode}


PADV2 = Operator(
    "PADV2",
    lambda x, paddings, value: np.pad(x, paddings, constant_values=value.item()),
    "exact",
    dtypes=EVERY,
    cases={
        **_cases(_with_value),
        "negative_value": Recipe(_with_value((3, 4), [[1, 2], [3, 0]], -3.25), NUMERIC),
        "runtime_value": Recipe(_with_value((3, 4), [[1, 2], [3, 0]], constant=False), (f32, i8)),
    },
    draw=_draw_with_value,
)

MIRROR_PAD = Operator(
    "MIRROR_PAD",
    lambda x, paddings, *, mode: np.pad(x, paddings, mode.lower()),
    "exact",
    dtypes=EVERY,
    cases={
        **_cases(lambda shape, paddings: given(shape, paddings, mode="REFLECT"), "reflect_"),
        **_cases(lambda shape, paddings: given(shape, paddings, mode="SYMMETRIC"), "symmetric_"),
        "outermost_of_five": Recipe(
            given((2, 1, 2, 2, 3), [[1, 1], *[[0, 0]] * 4], mode="SYMMETRIC"), (f32,)
        ),
        "symmetric_whole": Recipe(given((2, 3), [[2, 1], [3, 3]], mode="SYMMETRIC"), (f32,)),
    },
    draw=_draw_mirror,
)
