"""The public functions that take a model."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from armnn_generator.checking import tuning
from armnn_generator.checking.subject import under_check
from armnn_generator.samples.arrays import Given
from armnn_generator.samples.labels import Labels
from armnn_generator.samples.scaling import Normalize
from armnn_generator.updating import review
from armnn_generator.updating.plan import SuitePlan
from armnn_generator.user_models.adding import add_to_store, declare_added, own_store
from armnn_generator.user_models.spec import ROUNDED, ModelSpec
from armnn_generator.workaround.putting_right import put_right
from armnn_generator.workaround.report import WorkaroundReport
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener
from armnn_runner.api import FileName, RunReport, request_of
from armnn_runner.api_of_many_runs import Ranking
from armnn_runner.commands.flags import refuse_target_flags
from armnn_runner.execution.request import RunRequest
from armnn_runner.verdicts.gate import decide

_OF_TARGET = (
    *("delegate", "external_delegate", "pyarmnn", "backends", "options"),
    *("timeout", "check_memory", "policy", "store"),
)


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
    spec = ModelSpec.of(model, locals())
    found, _ = own_store(Path(store))

    def may_replace(plan: SuitePlan) -> bool:
        if not replace:
            changes = review.tally(plan.changes)
            raise GoldenError(f"{found} has a suite {plan.name}; replace=True accepts {changes}")
        return True

    addition = add_to_store(spec, found, name, Listener(warnings.warn), may_replace=may_replace)
    declare_added(addition, found)
    return [case.id for case in addition.plan.suite.cases] if addition.plan.suite else []


def _split(
    model: FileName | bytes, target: str | None, given: Mapping[str, Any]
) -> tuple[ModelSpec, RunRequest]:
    """The keywords are those of `add_model` for what the model is fed, and those of `run` for its target."""
    of_model = [field.name for field in fields(ModelSpec) if field.name not in ("file", "per_operator")]
    if unknown := given.keys() - {*of_model, *_OF_TARGET}:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return ModelSpec.of(model, given), request_of(
        {"target": target, **{name: given.get(name) for name in _OF_TARGET}}
    )


def check(
    model: FileName | bytes, target: str | None = None, *, tune: bool = False, **given: Any
) -> RunReport | Ranking:
    """Does what `armnn-golden check` does. With `tune`, it returns a ranking."""
    spec, request = _split(model, target, given)
    with under_check(spec, request, Listener(warnings.warn)) as checked:
        return Ranking(tuning.tune(checked, request)) if tune else RunReport(decide(checked.run(request)))


def workaround(
    model: FileName | bytes,
    output: FileName,
    target: str | None = None,
    *,
    run: FileName | None = None,
    **given: Any,
) -> WorkaroundReport:
    """Does what `armnn-golden workaround` does."""
    spec, request = _split(model, target, given)
    if run:
        refuse_target_flags(request)
    return put_right(spec, request, Path(output), Path(run) if run else None, Listener(warnings.warn))
