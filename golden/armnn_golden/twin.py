"""The exposed twin of a model: the same file with further tensors as outputs.

An output cannot be fused away, dropped or overwritten, so the twin shows what the operators compute one
by one. A board has no schema to rewrite a model with, so the golden says which four bytes to change.
"""

import math
import struct
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# The unit of a float tensor: this share of its largest magnitude, and this much more.
FLOAT_RELATIVE, FLOAT_ABSOLUTE = 1e-4, 1e-6
_OFFSET = struct.Struct("<I")


def float_unit(scale: float) -> float:
    return FLOAT_RELATIVE * scale + FLOAT_ABSOLUTE


class TwinTensor(NamedTuple):
    """A tensor that an operator computes. Its unit is one step if it is quantized, `float_unit` if it
    is a float, and otherwise 1."""

    tensor: int
    operator: int
    sources: Sequence[int]
    """The computed tensors that its operator reads."""
    quantized: bool
    rounding: float
    """By how many units two honest kernels can differ on the same operands."""
    gain: float | None
    """By how many units it moves if its sources move by one; None if that has no bound."""


@dataclass(frozen=True)
class Twin:
    outputs_field: int
    """Where the file holds the offset of the main subgraph's list of outputs."""
    outputs: tuple[int, ...]
    """The model's own."""
    tensors: tuple[TwinTensor, ...]
    """In the order in which they are computed."""

    @property
    def inner(self) -> list[int]:
        """The tensors that only the twin has as outputs."""
        return [each.tensor for each in self.tensors if each.tensor not in self.outputs]

    def exposing(self, model: bytes, inner: Sequence[int]) -> bytes:
        """The model with these tensors after its own outputs. The new list goes at the end of the file."""
        outputs = [*self.outputs, *inner]
        padding = bytes(-len(model) % _OFFSET.size)
        field, view = self.outputs_field, memoryview(model)
        return b"".join(
            [
                view[:field],
                _OFFSET.pack(len(model) + len(padding) - field),
                view[field + _OFFSET.size :],
                padding,
                struct.pack(f"<I{len(outputs)}i", len(outputs), *outputs),
            ]
        )

    def honest_units(self, hidden: Collection[int]) -> dict[int, float]:
        """By how many units each tensor may differ from the twin's if only `hidden` are not outputs, and
        if the outputs before it are equal."""
        units: dict[int, float] = {}
        for each in self.tensors:
            inherited = max((units[source] for source in each.sources if source in hidden), default=0.0)
            gain = math.inf if each.gain is None else each.gain
            units[each.tensor] = each.rounding + (gain * inherited if inherited and gain else 0.0)
        return units

    def as_json(self) -> dict[str, Any]:
        return {"outputs_field": self.outputs_field, "outputs": self.outputs, "tensors": self.tensors}

    @classmethod
    def from_json(cls, values: Mapping[str, Any], model: bytes, operator_count: int) -> "Twin":
        """Undoes `as_json`, and checks that the twin fits its model."""
        tensors = tuple(
            TwinTensor(tensor, operator, tuple(sources), bool(quantized), float(rounding), gain)
            for tensor, operator, sources, quantized, rounding, gain in values["tensors"]
        )
        twin = cls(values["outputs_field"], tuple(values["outputs"]), tensors)
        (offset,) = _OFFSET.unpack_from(model, twin.outputs_field)
        listed = struct.unpack_from(f"<I{len(twin.outputs)}i", model, twin.outputs_field + offset)
        if listed != (len(twin.outputs), *twin.outputs):
            raise ValueError("a twin does not point at its model's outputs")
        known: set[int] = set()
        for each in tensors:
            if not (known.issuperset(each.sources) and 0 <= each.operator < operator_count):
                raise ValueError("a twin's tensors are not those of its model, in order")
            known.add(each.tensor)
        return twin
