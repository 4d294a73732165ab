"""The public function that adds a model to a store."""

import os
import warnings
from pathlib import Path

from armnn_generator.samples.arrays import Given
from armnn_generator.samples.labels import Labels
from armnn_generator.samples.scaling import Normalize
from armnn_generator.updating import review
from armnn_generator.updating.plan import SuitePlan
from armnn_generator.user_models.adding import add_to_store, declare_added, own_store
from armnn_generator.user_models.expected import ROUNDED
from armnn_generator.user_models.spec import ModelSpec
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener


def add_model(
    model: str | os.PathLike[str] | bytes,
    store: str | os.PathLike[str],
    *,
    name: str | None = None,
    inputs: Given | None = None,
    normalize: Normalize | None = None,
    layout: str | None = None,
    resize: str | None = None,
    ignore_metadata: bool = False,
    labels: Labels | None = None,
    steps: bool = False,
    reset_state: bool = False,
    expected: Given | None = None,
    expected_tolerance: float = ROUNDED,
    trust_expected: str | None = None,
    per_operator: bool | None = None,
    replace: bool = False,
) -> list[str]:
    """Does what `armnn-golden add` does, and returns the ids of the suite's cases. `replace` is --yes."""
    found, _ = own_store(Path(store))

    def may_replace(plan: SuitePlan) -> bool:
        if not replace:
            changes = review.tally(plan.changes)
            raise GoldenError(f"{found} has a suite {plan.name}; replace=True accepts {changes}")
        return True

    spec = ModelSpec(
        model,
        inputs=inputs,
        normalize=normalize,
        layout=layout,
        resize=resize,
        ignore_metadata=ignore_metadata,
        labels=labels,
        steps=steps,
        reset_state=reset_state,
        expected=expected,
        expected_tolerance=expected_tolerance,
        trust_expected=trust_expected,
        per_operator=per_operator,
    )
    addition = add_to_store(spec, found, name, Listener(warnings.warn), may_replace=may_replace)
    declare_added(addition, found)
    return [case.id for case in addition.plan.suite.cases] if addition.plan.suite else []
