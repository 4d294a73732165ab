"""The terms that a golden carries with it. Today those are ties; runs of format 2 have all the others."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armnn_golden.detections import COLUMNS, Detections

Array = NDArray[Any]

ARRAY_PARTS = ("error", "alternatives", "candidates")


@dataclass(frozen=True, eq=False)
class OwnLimit:
    error: Array | None = field(default=None, repr=False)
    """How far off each element may be, in the output's units: one number, or an array of the output's
    shape. None if the policy alone says."""
    only_tightens: bool = False
    """Whether the limit of the case's class holds as well."""
    bias: float = math.inf
    """The largest mean signed error."""
    alternatives: Array | None = field(default=None, repr=False)
    """Values that are as right as the golden's, such as the other neighbour of a tie. Each row of the
    leading axis is like the output, and repeats the golden where an element has no more."""
    detections: Detections | None = None
    """Of a detector's boxes, which are matched rather than compared place by place."""

    @cached_property
    def largest(self) -> float:
        return math.inf if self.error is None else float(self.error.max(initial=0))

    def undecided(self, golden: Array) -> Array:
        """Where more than one value is right."""
        if self.alternatives is None:
            return np.zeros(golden.shape, bool)
        return np.asarray((self.alternatives != golden).any(axis=0))

    def decided_count(self, golden: Array) -> int:
        return golden.size - (0 if self.alternatives is None else int(self.undecided(golden).sum()))

    def settled(self, output: Array, golden: Array) -> Array:
        """The output, with the golden's value wherever it has an alternative."""
        if self.alternatives is None or output.shape != golden.shape:
            return output
        return np.where((self.alternatives == output).any(axis=0), golden.astype(output.dtype), output)

    def as_json(self, put: Callable[[str, Array], Any]) -> dict[str, Any]:
        """`put` stores an array under a name, and returns the JSON that finds it again."""
        values: dict[str, Any] = {}
        if self.error is not None:
            values["error"] = put("error", self.error)
        if self.alternatives is not None:
            values["alternatives"] = put("alternatives", self.alternatives)
        if self.detections:
            values["candidates"] = put("candidates", self.detections.candidates)
            values["detector"] = self.detections.positions
        if self.only_tightens:
            values["only_tightens"] = True
        if math.isfinite(self.bias):
            values["bias"] = self.bias
        return values

    @classmethod
    def from_json(
        cls, values: Mapping[str, Any], get: Callable[[str, Any], Array], golden: Array
    ) -> "OwnLimit":
        """Undoes `as_json`, and checks that the limit fits its golden."""
        error, alternatives, candidates = (get(n, values[n]) if n in values else None for n in ARRAY_PARTS)
        bias = float(values.get("bias", math.inf))
        if error is not None and (error.shape not in ((), golden.shape) or not (error >= 0).all()):
            raise ValueError("a limit is negative, or has another shape than its output")
        form = golden.shape, golden.dtype
        if alternatives is not None and (alternatives.shape[1:], alternatives.dtype) != form:
            raise ValueError("alternatives have another shape or type than their output")
        if not bias >= 0:
            raise ValueError("a limit on the mean error is negative")
        detections = None
        if candidates is not None:
            detections = Detections(tuple(map(int, values["detector"])), candidates)
            has_rows = candidates.ndim == 3 and candidates.shape[::2] == (len(golden), COLUMNS)
            if not (has_rows and len(set(detections.positions)) == 4):
                raise ValueError("a detector's candidates do not fit its outputs")
        return cls(error, bool(values.get("only_tightens")), bias, alternatives, detections)
