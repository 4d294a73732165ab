"""A case: a model, what to feed it, and the outputs that are right."""

import hashlib
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from armnn_golden.errors import GoldenError
from armnn_golden.own_limit import OwnLimit

Array = NDArray[Any]

ToleranceClass = Literal["exact", "elementwise", "accumulating", "model", "quantized-model"]
TOLERANCE_CLASSES: tuple[ToleranceClass, ...] = get_args(ToleranceClass)

WHOLE_MODEL_CLASSES: tuple[ToleranceClass, ...] = ("model", "quantized-model")

# Who made the golden: the reference interpreter, a NumPy oracle, or a user's --trust-expected.
GoldenSource = Literal["reference", "oracle", "expected"]
SOURCES: tuple[GoldenSource, ...] = get_args(GoldenSource)

BACKENDS = ("CpuRef", "CpuAcc", "GpuAcc")

DETECTOR = "TFLite_Detection_PostProcess"
"""The one custom operator that every interpreter has."""

# The operators that run another subgraph, whose own operators a case does not list.
CALLING_OPERATORS = frozenset(
    {"CALL_ONCE", "IF", "WHILE", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE", "STABLEHLO_WHILE"}
)

DTYPES = {
    name: np.dtype(name)
    for name in (
        *("bool", "float16", "float32", "float64"),
        *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    )
}
# dtype.name is computed in Python on every use, which is too slow for the per-case path.
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

# Names become file names and HDF5 paths, so none may hold a separator or start with a dot.
_NAME = re.compile(r"\w[\w.+=,-]{0,199}")


def check_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise GoldenError(
            f"{what} {name!r} is not allowed: use letters, digits and _.+=,- and start with a letter or digit"
        )
    return name


def check_id(case_id: str) -> str:
    suite, _, name = case_id.partition("/")
    if not (_NAME.fullmatch(suite) and _NAME.fullmatch(name)):
        raise GoldenError(f"case id {case_id!r} is not 'suite/name' in letters, digits and _.+=,-")
    return case_id


class Entry(NamedTuple):
    """What a golden file's index and a run say about a case, without its data."""

    id: str
    operators: tuple[str, ...]
    tolerance: ToleranceClass
    source: GoldenSource
    content_hash: str
    sample: str = ""
    label: int | None = None

    @property
    def suite(self) -> str:
        return self.id.partition("/")[0]

    @classmethod
    def parse(
        cls,
        case_id: str,
        operators: list[str],
        tolerance: Any,
        source: Any,
        content: str,
        sample: str = "",
        label: int | None = None,
    ) -> "Entry":
        """Checks values that were read from a file."""
        if tolerance not in TOLERANCE_CLASSES or source not in SOURCES or not operators:
            raise ValueError(f"case {case_id!r} has an unknown tolerance class or source, or no operators")
        if label is not None and (type(label) is not int or label < 0):
            raise ValueError(f"case {case_id!r} has a label that is no class index")
        names = tuple(map(sys.intern, operators))
        return cls(check_id(case_id), names, tolerance, source, str(content), str(sample), label)


@dataclass(frozen=True, eq=False)
class Case:
    """Inputs and outputs have a leading axis of steps: successive invocations of one interpreter."""

    id: str
    model: bytes = field(repr=False)
    inputs: Mapping[int, Array] = field(repr=False)
    """By position among the subgraph's inputs. Constants and variables listed there are left out."""
    outputs: Sequence[Array] = field(repr=False)
    operators: tuple[str, ...]
    """The builtin name of each operator of the main subgraph, in the model's order."""
    tolerance: ToleranceClass
    quanta: tuple[float, ...]
    """For each output, one quantization step in its own units: 1 for a quantized integer, the scale
    for a float that a quantized computation was dequantized to, and 0 where there are no steps."""
    state: Mapping[int, Array] = field(default_factory=dict, repr=False)
    """Initial values of variables, by tensor index."""
    source: GoldenSource = "reference"
    reason: str = ""
    """Why the golden does not come from the reference."""
    made_by: str = ""
    """The reference interpreter and its version when the golden was made."""
    own_limits: tuple[OwnLimit | None, ...] = field(default=(), repr=False)
    """The other neighbours of exact ties: for each output, or none. They are no part of the content."""
    sample: str = ""
    """The name of the user's file that the inputs came from."""
    label: int | None = None
    """The index of the sample's true class."""

    @property
    def suite(self) -> str:
        return self.id.partition("/")[0]

    @property
    def name(self) -> str:
        return self.id.partition("/")[2]

    @property
    def steps(self) -> int:
        return len(self.outputs[0])

    def own_limit(self, position: int) -> OwnLimit | None:
        return self.own_limits[position] if self.own_limits else None

    def arrays(self) -> dict[str, Array]:
        """Every tensor, by its name in a golden file."""
        return {
            **{f"input_{position}": self.inputs[position] for position in sorted(self.inputs)},
            **{f"state_{tensor}": self.state[tensor] for tensor in sorted(self.state)},
            **{f"output_{position}": array for position, array in enumerate(self.outputs)},
        }

    def entry(self) -> Entry:
        return Entry(
            self.id, self.operators, self.tolerance, self.source, self.content_hash(), self.sample, self.label
        )

    def content_hash(self) -> str:
        """Equal for two cases exactly when they ask the same question and want the same answer."""
        digest = hashlib.sha256(b"%d:" % len(self.model))
        digest.update(self.model)
        for name, array in self.arrays().items():
            digest.update(f"{name}:{DTYPE_NAMES[array.dtype]}:{list(array.shape)}:".encode())
            digest.update(array.tobytes())
        return digest.hexdigest()
