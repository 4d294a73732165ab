"""LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Operator, Recipe, only
from armnn_generator.authoring.draw import Draw, Draws
from armnn_generator.authoring.dtypes import DType, f16, f32, i8, i16
from armnn_generator.authoring.oracle import FUSED, activate
from armnn_generator.operators.conversion import DEQUANTIZE
from armnn_generator.tflite.model import Quantization
from armnn_golden.case import Array
from armnn_runner.faults.declared import summary_of

GATES = ("input", "forget", "cell", "output")
OPERANDS = (
    "x",
    *(f"x_to_{gate}" for gate in GATES),
    *(f"h_to_{gate}" for gate in GATES),
    *(f"c_to_{gate}" for gate in GATES if gate != "cell"),
    *(f"{gate}_bias" for gate in GATES),
    *("projection", "projection_bias", "h", "c"),
    *(f"{gate}_norm" for gate in GATES),
)
NORM_EPSILON = 1e-8


def _advance(
    p: Mapping[str, Array], x: Array, h: Array, c: Array, activation: str, clips: tuple[float, float]
) -> tuple[Array, Array]:
    """The output and cell state after one time step."""

    def linear(gate: str, cell: Array) -> Array:
        z = x @ p[f"x_to_{gate}"].T + h @ p[f"h_to_{gate}"].T + cell * p.get(f"c_to_{gate}", 0)
        if f"{gate}_norm" in p:
            z = (z - z.mean(-1, keepdims=True)) / np.sqrt(z.var(-1, keepdims=True) + NORM_EPSILON)
            z = z * p[f"{gate}_norm"]
        return np.asarray(z + p[f"{gate}_bias"])

    def gate(name: str, cell: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(-linear(name, cell))))

    def clip(values: Array, limit: float) -> Array:
        return np.clip(values, -limit, limit) if limit > 0 else values

    forget = gate("forget", c)
    admit = gate("input", c) if "x_to_input" in p else 1 - forget
    c = clip(forget * c + admit * activate(linear("cell", c), activation), clips[0])
    output = gate("output", c) * activate(c, activation)
    if "projection" in p:
        output = clip(output @ p["projection"].T + p.get("projection_bias", 0), clips[1])
    return output, c


def lstm(
    *operands: Array | None,
    fused_activation_function: str,
    cell_clip: float,
    proj_clip: float,
    time_major: bool = True,
) -> tuple[Array, Array, Array]:
    p = {name: value for name, value in zip(OPERANDS, operands, strict=False) if value is not None}
    x, h, c = p["x"], p["h"], p["c"]
    time_axis = 0 if time_major else 1
    outputs = []
    for sample in np.moveaxis(x, time_axis, 0) if x.ndim == 3 else [x]:
        h, c = _advance(p, sample, h, c, fused_activation_function, (cell_clip, proj_clip))
        outputs.append(h)
    return np.stack(outputs, time_axis) if x.ndim == 3 else h, h, c


@dataclass(frozen=True)
class Cell:
    """The recipe of one LSTM: which optional parts it has, and its sizes."""

    parts: str = ""
    """Any of cifg, peephole, projection, bias (of the projection) and norm, joined by +."""
    leading: tuple[int, ...] = (2,)
    features: int = 5
    units: int = 4
    options: Mapping[str, Any] = field(default_factory=dict)
    span: float = 2
    warm: bool = True
    """Whether the state starts away from zero."""
    stored_as: DType | None = None
    """The type of a float model's weights: int8 for a hybrid kernel, or float16 behind a DEQUANTIZE."""
    intermediates: bool = False
    """Whether a float model lists the intermediate tensors that an integer one needs."""
    arity: int = len(OPERANDS)
    gain: float = 1
    """Scales the projection and its state up, and the recurrent weights down to match."""

    def has(self, name: str) -> bool:
        parts = self.parts.split("+")
        absent = {
            "cifg" in parts and "input" in name,
            "peephole" not in parts and name.startswith("c_to"),
            "projection" not in parts and name.startswith("projection"),
            "bias" not in parts and name == "projection_bias",
            "norm" not in parts and name.endswith("norm"),
        }
        return not any(absent)

    def __call__(self, t: Builder, x: Operand | None = None) -> tuple[Any, ...]:
        batch = self.leading[-1 if self.options.get("time_major") else 0]
        width = self.units - 1 if self.has("projection") else self.units
        hidden = t.fit((-1, 1))
        cell_dtype = i16 if t.dtype.quantized else f32
        made: dict[str, Operand] = {
            "x": x or t.input(*self.leading, self.features, span=(-self.span, self.span)),
            "h": t.variable(batch, width, span=(-self.gain, self.gain) if self.warm else None, like=hidden),
            "c": t.variable(
                batch, self.units, span=(-2, 2) if self.warm else None, dtype=cell_dtype, like=_CELL_SCALE
            ),
        }
        shapes = {"x_to": (self.units, self.features), "h_to": (self.units, width), "c_to": (self.units,)}
        shapes["proj"] = (width, self.units)
        for name in OPERANDS:
            if name in made or not self.has(name):
                continue
            if name == "projection_bias":
                made[name] = t.bias(width, made["h"], made["projection"])
            elif name.endswith("bias"):
                made[name] = t.bias(self.units, made["x"], made[f"x_to_{name.removesuffix('_bias')}"])
            elif name.endswith("norm"):
                made[name] = t.input(self.units, span=(0.5, 1.5), constant=True)
            else:
                limit = 0.7 * {"proj": self.gain, "h_to": 1 / self.gain}.get(name[:4], 1)
                weights = t.weights(*shapes[name[:4]], limit=limit, dtype=self.stored_as)
                made[name] = t.apply(DEQUANTIZE, weights) if self.stored_as == f16 else weights
        keywords = {FUSED: "TANH", **self.options}
        if t.dtype.quantized or self.intermediates:
            gates = [t.intermediate(cell_dtype, _GATE_SCALE) for _ in GATES]
            inside = [*gates, t.intermediate(t.dtype, hidden)]
            keywords |= {"like": hidden, "intermediates": inside}
        return (*(made.get(name) for name in OPERANDS[: self.arity]), keywords)


_CELL_SCALE = Quantization((2.0**-11,))
_GATE_SCALE = Quantization((2.0**-12,))
_CHOICES = (("", "cifg"), ("", "peephole"), ("", "projection", "projection+bias"), ("", "norm"))
_COMBINATIONS = ["+".join(filter(None, parts)) for parts in itertools.product(*_CHOICES)]
_FULL = "peephole+projection+bias+norm"
_CLIPS = {"cell_clip": 0.9, "proj_clip": 0.35}
_RELU = {FUSED: "RELU"}
_WIDE: dict[str, Any] = {"span": 90, "units": 17}


def _cases(base: Cell) -> dict[str, Cell | Recipe]:
    def cell(parts: str = "", **options: Any) -> Cell:
        return replace(base, parts=parts, options=options)

    return {
        **{parts or "plain": cell(parts) for parts in _COMBINATIONS},
        "cell_clip": cell(cell_clip=0.6),
        "cell_clip+peephole": cell("peephole", cell_clip=0.6),
        "projection_clip": cell("projection+bias", proj_clip=0.45),
        "both_clips": replace(cell(_FULL, **_CLIPS), units=7),
        "both_clips+cifg": replace(cell("cifg+projection+bias", **_CLIPS), units=7),
        "projection_clip_unused": cell(proj_clip=0.1),
        "cell_clip+projection+bias": replace(cell("projection+bias", cell_clip=0.3), units=7),
        # Only RELU lets the state and the output grow as large as the clips that converters write.
        "wide_clips": replace(cell("projection+bias", **_RELU, cell_clip=10.0, proj_clip=12.0), **_WIDE),
        "wide_unclipped": replace(cell("projection+bias", **_RELU), **_WIDE),
        **{
            f"activation={name.lower()}": replace(cell(fused_activation_function=name), span=span, units=9)
            for name, span in {"NONE": 2, "RELU": 3, "RELU6": 12, "RELU_N1_TO_1": 2}.items()
        },
        **{
            f"batch={batch},units={units}": replace(
                cell("peephole+projection+bias"), leading=(batch, *base.leading[1:]), units=units
            )
            for batch, units in ((1, 3), (3, 17), (5, 8))
        },
        "one_unit": replace(base, units=1, features=1),
        "zero_state": replace(base, warm=False),
        "20_operands": replace(cell("peephole"), arity=20),
        "hybrid": replace(base, stored_as=i8),
        "hybrid+cifg+peephole": replace(cell("cifg+peephole"), stored_as=i8),
        "hybrid+projection+bias+norm": replace(cell("projection+bias+norm"), stored_as=i8),
        "float16_weights": Recipe(replace(base, stored_as=f16), tolerance="accumulating"),
        "steps-plain": Recipe(base, steps=4),
        "steps-cifg+peephole": Recipe(cell("cifg+peephole"), steps=3),
        "steps-zero_state": Recipe(replace(cell(_FULL, **_CLIPS), warm=False), steps=5),
    }


def _drawn(rank: int) -> Draws:
    def draw(d: Draw) -> tuple[Any, ...]:
        x = d.data((rank,))
        parts = "+".join(d.choice(each[1], each, usually_first=0.2) for each in _CHOICES)
        options: dict[str, Any] = {name: limit for name, limit in _CLIPS.items() if d.flag(name, 0.3)}
        options[FUSED] = d.choice("activation", ("TANH", "RELU", "RELU6"), usually_first=0.5)
        if rank == 3:
            options["time_major"] = d.flag("time major", 0.3)
        # The variance of two or three values is mostly rounding.
        units = d.number("units", 5 if "norm" in parts else 2, 9)
        return Cell(parts, x.shape[:-1], x.shape[-1], units, options)(d.t, x)

    return draw


_WRONG = {
    "hybrid*": summary_of("reference-hybrid"),
    "activation=none-*": summary_of("reference-lstm-no-activation"),
}
_INERT = {"asymmetric_quantize_inputs": "It only changes how a hybrid kernel rounds its activations."}

# Arm NN 23.08 adds a projection without a bias to whatever its output buffer holds. This one dwarfs
# ordinary values, so that the known fault does not hide another in the projection.
LARGE_PROJECTION = Cell("projection", gain=1e8)

LSTM = Operator(
    "LSTM",
    lstm,
    "accumulating",
    dtypes=(f32,),
    cases={
        **_cases(Cell()),
        "large_projection_only": LARGE_PROJECTION,
        **only((i8,), {"integer": Cell(warm=False)}),
    },
    wrong_reference=_WRONG,
    inert=_INERT,
    uncovered={"kernel_type": "BASIC is a five-operand form that only the retired TOCO converter wrote."},
    draw=_drawn(rank=2),
)

_SEQUENCE = Cell(leading=(2, 3))
_TIME_MAJOR = {"time_major": True}

UNIDIRECTIONAL_SEQUENCE_LSTM = Operator(
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    lstm,
    "accumulating",
    dtypes=(f32,),
    cases={
        **_cases(_SEQUENCE),
        "intermediates": replace(_SEQUENCE, parts="norm", intermediates=True),
        "one_time_step": Cell(leading=(3, 1)),
        "time_major-square": Cell(leading=(3, 3), options=_TIME_MAJOR),
        "time_major-square+full": Cell(_FULL, leading=(2, 2), options=_TIME_MAJOR | _CLIPS),
        "time_major-long": Cell(leading=(4, 2), options=_TIME_MAJOR),
        **only((i8,), {"integer": replace(_SEQUENCE, warm=False)}),
    },
    wrong_reference=_WRONG,
    inert=_INERT,
    uncovered={"diagonal_recurrent_tensors": "It selects IndyLSTM, whose recurrent weights are vectors."},
    draw=_drawn(rank=3),
)
