"""The recipe of a layer with weights and a bias, and the variations that every such layer has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Cases, Recipe, only
from armnn_generator.authoring.draw import Draw
from armnn_generator.authoring.dtypes import COMMON, DType, f16, f32, i8, i16, u8
from armnn_generator.operators.conversion import DEQUANTIZE
from armnn_generator.operators.fused import activations

Bias = Literal["constant", "runtime", "absent", "omitted"]
BIAS_TYPE = {"quantized_bias_type": "It repeats the type of the bias tensor."}


@dataclass(frozen=True)
class Layer:
    x: tuple[int, ...]
    weights: tuple[int, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    channel_axis: int = 0
    """The axis of the weights that runs over output channels."""
    per_channel: bool = True
    bias: Bias = "constant"
    """An absent bias is operand -1; an omitted one makes the list of operands shorter."""
    constant_weights: bool = True
    stored_as: DType | None = None
    """The type of the weights in a float model, which a DEQUANTIZE reads unless the layer is hybrid."""
    hybrid: Literal["", "symmetric", "asymmetric"] = ""
    spread: float = 2
    saturating: bool = False

    def having(self, **options: Any) -> "Layer":
        return replace(self, options={**self.options, **options})

    def operands(self, t: Builder, x: Operand) -> list[Operand | None]:
        """The weights and the bias that go with `x`."""
        channels = self.weights[self.channel_axis]
        limit = self.spread * 0.75 / math.sqrt(math.prod(self.weights) / channels)
        axis = self.channel_axis if self.per_channel else None
        weights = t.weights(
            *self.weights, limit=limit, axis=axis, dtype=self.stored_as, constant=self.constant_weights
        )
        if self.stored_as and not self.hybrid:
            weights = t.apply(DEQUANTIZE, weights, dtype=f32)
        if self.bias in ("absent", "omitted"):
            return [weights, None] if self.bias == "absent" else [weights]
        return [weights, t.bias(channels, x, weights, constant=self.bias == "constant")]

    def __call__(self, t: Builder) -> tuple[Any, ...]:
        x = self._roundable_input(t) if self.hybrid else t.input(*self.x)
        output = {"like": t.fit((-self.spread, self.spread))} if self.saturating else {}
        return x, *self.operands(t, x), {**self.options, **output}

    def _roundable_input(self, t: Builder) -> Operand:
        """A hybrid kernel rounds each batch to 8 bits over its range, which leaves these values alone."""
        lowest = -127 if self.hybrid == "symmetric" else -128
        steps = np.round(t.random(self.x[0], math.prod(self.x[1:]), span=(lowest, 127)))
        steps[:, :2] = lowest, 127
        return t.tensor(steps.reshape(self.x) / 32)


def draw_operands(
    d: Draw, x: Operand, layer: Layer, biases: Sequence[Bias] = ("constant", "runtime")
) -> list[Operand | None]:
    """A layer's weights and bias, in one of the ways that they can be given."""
    is_float = d.t.dtype == f32
    stored_as = d.choice("weights stored as", (None, f16, i8), usually_first=0.8) if is_float else None
    return replace(
        layer,
        per_channel=layer.per_channel and d.t.dtype in (i8, i16) and d.flag("per channel", 0.7),
        bias=d.choice("bias", biases, usually_first=0.75),
        constant_weights=not d.flag("runtime weights", 0.06),
        stored_as=stored_as,
        spread=d.choice("spread", (2, 6)),
    ).operands(d.t, x)


def _bias_first(base: Layer) -> Recipe:
    """Only -1 marks an absent operand, and a converter may well make a bias tensor 0."""

    def build(t: Builder) -> tuple[Any, ...]:
        bias = t.input(base.weights[base.channel_axis], constant=True)
        x, weights, options = replace(base, bias="omitted")(t)
        return x, weights, bias, options

    return Recipe(build, (f32,))


def operand_cases(base: Layer, dtypes: tuple[DType, ...] = COMMON) -> Cases:
    """Each operand constant, given at run time or missing."""
    cases = {
        "no_bias": replace(base, bias="absent"),
        "runtime_weights": replace(base, constant_weights=False),
        "runtime_bias": replace(base, bias="runtime"),
        "runtime_both": replace(base, constant_weights=False, bias="runtime"),
    }
    return {**only(dtypes, cases), "bias_first": _bias_first(base)}


def weight_cases(base: Layer) -> Cases:
    """Each way to store weights."""
    return {
        "per_tensor": Recipe(replace(base, per_channel=False), (i8,)),
        "saturating": Recipe(replace(base, saturating=True), (i8, u8)),
        "float16_weights": Recipe(replace(base, stored_as=f16), (f32,), tolerance="accumulating"),
        "int8_weights": Recipe(
            replace(base, stored_as=i8, per_channel=False), (f32,), tolerance="accumulating"
        ),
    }


def activation_cases(base: Layer, dtypes: tuple[DType, ...] = (f32, i8, u8)) -> Cases:
    return activations(
        lambda name, spread: replace(base.having(fused_activation_function=name), spread=spread), dtypes
    )
