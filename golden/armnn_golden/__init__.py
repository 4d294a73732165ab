"""Golden cases for Arm NN. The names in __all__ are the whole public API; see docs/reference/api.md."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Loaded by name on first use: a board has no generator, and --help should not wait for NumPy.
_HOMES = {
    "armnn_golden.errors": ("GoldenError",),
    "armnn_runner.api": ("run", "compare", "faults", "RunReport", "SignOff"),
    "armnn_runner.api_of_many_runs": ("rank", "history", "verify", "Ranking", "History", "Verification"),
    "armnn_generator.api": ("add_model", "check", "workaround"),
    "armnn_generator.workaround.report": ("WorkaroundReport",),
    "armnn_generator.authoring.declaration": ("Operator", "Graphs", "Recipe", "only"),
    "armnn_generator.authoring.dtypes": ("DType", "boolean", "f16", "f32", "i8", "i16", "i32", "i64", "u8"),
    "armnn_generator.operators": ("OPERATORS",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(home), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
