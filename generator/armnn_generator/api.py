"""The public function that adds a model to a store."""

import os
import warnings
from pathlib import Path

from armnn_generator.updating import review
from armnn_generator.user_models.adding import own_store, plan_model
from armnn_generator.user_models.arrays import Given
from armnn_generator.user_models.suite import model_suite, valid_name
from armnn_golden.errors import GoldenError
from armnn_golden.storage.writer import commit


def add_model(
    model: str | os.PathLike[str] | bytes,
    store: str | os.PathLike[str],
    *,
    name: str | None = None,
    inputs: Given | None = None,
    steps: bool = False,
    expected: Given | None = None,
    trust_expected: str | None = None,
    per_operator: bool | None = None,
    replace: bool = False,
) -> list[str]:
    """Does what `armnn-golden add` does, and returns the ids of the suite's cases. `replace` is --yes."""
    if name is None:
        name = "model" if isinstance(model, bytes) else valid_name(Path(model).stem)
    found, _ = own_store(Path(store))
    base = found.newest()
    suite = model_suite(
        model,
        name,
        inputs=inputs,
        steps=steps,
        expected=expected,
        trust_expected=trust_expected,
        per_operator=per_operator,
        warn=warnings.warn,
    )
    plan = plan_model(found, base, name, suite)
    if plan.changes:
        replaces = bool(base and name in base.suites)
        if replaces and not replace:
            raise GoldenError(
                f"{found} has a suite {name}; replace=True accepts {review.tally(plan.changes)}"
            )
        commit(found, base, {name: plan.suite}, f"{'Replace' if replaces else 'Add'} model {name}")
    return [case.id for case in suite.cases]
