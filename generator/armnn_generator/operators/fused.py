"""The cases that every operator with a fused activation has."""

from collections.abc import Callable

from armnn_generator.authoring.declaration import Build, Recipe
from armnn_generator.authoring.dtypes import DType, f32, i8, u8
from armnn_runner.faults.declared import summary_of

IGNORED_TANH = {"activation=tanh-*": summary_of("reference-fused-tanh")}

# How widely results should spread for some to pass each clamp and most to stay inside.
_SPREADS = {"RELU": 4.0, "RELU6": 4.0, "RELU_N1_TO_1": 1.0, "TANH": 1.0}


def activations(
    recipe: Callable[[str, float], Build], dtypes: tuple[DType, ...] = (f32, i8, u8)
) -> dict[str, Recipe]:
    """A case for each activation. `recipe` takes its name and the spread that results should have."""
    return {
        f"activation={name.lower()}": Recipe(recipe(name, spread), (f32,) if name == "TANH" else dtypes)
        for name, spread in _SPREADS.items()
    }
