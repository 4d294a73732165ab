"""Holds a user's model to what its owner requires of it. What was not measured is not met."""

import math
from collections.abc import Iterator

from armnn_golden.messages import counted
from armnn_runner.runs.models import UserModel
from armnn_runner.verdicts.scorecard import Scorecard

# For each key of armnn-golden.toml: the scorecard's field, its name, its format, and what measuring it takes.
_FIGURES = {
    "min_accuracy": ("accuracy", "accuracy", "{:.2%}", "labels"),
    "min_delegated_share": ("delegated_share", "the share delegated", "{:.1%}", "a model that loads"),
    "max_inference_ms": ("inference_ms", "inference", "{:.4g} ms", "no emulation and no --check-memory"),
    "max_memory_mb": (
        "peak_memory_mb",
        "peak memory",
        "{:.4g} MB",
        "a model that runs, and no --check-memory",
    ),
}


def is_held(card: Scorecard, model: UserModel) -> bool:
    """Not if -k or a shard left some of its samples out."""
    return card.samples >= model.samples


def unmet(card: Scorecard, model: UserModel) -> Iterator[str]:
    if len(model.left_out) > (most := model.requires.get("max_untested_operators", math.inf)):
        untested = counted(len(model.left_out), "operator")
        yield f"a custom operator leaves {untested} untested, and max_untested_operators is {most:g}"
    for key, (field, name, form, needs) in _FIGURES.items():
        if key not in model.requires or not is_held(card, model):
            continue
        value, limit = getattr(card, field), model.requires[key]
        if value is None:
            yield f"{name} was not measured, so {key} is not met; that takes {needs}"
        elif value < limit if key.startswith("min_") else value > limit:
            yield f"{name} is {form.format(value)}, and {key} is {form.format(limit)}"


def staleness(suite: str, model: UserModel) -> str:
    remedy = "run 'armnn-golden update-goldens'"
    return f"{model.stale} is not the model that the goldens of {suite} were made of; {remedy}"
