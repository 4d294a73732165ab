"""Reports as strict JSON. docs/reference/reports.md lists the keys."""

import dataclasses
import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from armnn_golden.case import DTYPES
from armnn_golden.policy import Policy
from armnn_runner.reports.caveats import alerts, blind_spots, of_comparison
from armnn_runner.reports.commands import workaround_for
from armnn_runner.reports.details import shown_failures
from armnn_runner.runs.models import UserModel, is_sample
from armnn_runner.runs.run import Environment
from armnn_runner.signoff.compare import Comparison
from armnn_runner.signoff.waivers import WaiverUse
from armnn_runner.verdicts.failure import Failure, Value
from armnn_runner.verdicts.gate import Verdict
from armnn_runner.verdicts.judge import Result
from armnn_runner.verdicts.known_faults import KnownFaults, faults_in, triggering
from armnn_runner.verdicts.metrics import predicted
from armnn_runner.verdicts.operators import OperatorResult
from armnn_runner.verdicts.scorecard import Flip, Scorecard

_FORMAT = 1


def render(subject: Verdict | Comparison) -> str:
    content = _run(subject) if isinstance(subject, Verdict) else _comparison(subject)
    return json.dumps({"format": _FORMAT, **content}, allow_nan=False) + "\n"


def _fields(source: object, *names: str) -> dict[str, Any]:
    return {name: _number(getattr(source, name)) for name in names}


def _number(value: Value) -> Value | str:
    """JSON has no NaN or infinity, so they are the strings "nan", "inf" and "-inf"."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _failure(failure: Failure) -> dict[str, Any]:
    plain = ("output", "party", "against", "kind", "summary", "error", "limit", "rule", "wrong", "total")
    return {**_fields(failure, *plain), "worst": [_fields(each, *vars(each)) for each in failure.worst]}


def _operator(found: OperatorResult | None) -> dict[str, Any] | None:
    if found is None:
        return None
    path, name = found.measured.path, found.measured.operator
    return {"index": path[0], "operator": name, "share": _number(found.share), "inside": path[1:]}


def _stepwise(result: Result) -> dict[str, Any] | None:
    if not (result.attempt and (stepwise := result.attempt.stepwise)):
        return None
    return {
        "checked": 0 if stepwise.problem else stepwise.operators,
        "of": stepwise.operators,
        "worst": _operator(max(result.operators, key=lambda each: each.share, default=None)),
        "first_wrong": _operator(next(iter(result.wrong_operators), None)),
    }


def _result(result: Result, policy: Policy, environment: Environment) -> dict[str, Any]:
    record, timing = result.record, result.record.timing
    taken, model = set(result.delegated), environment.user_models.get(record.case.suite, UserModel())
    top = predicted(result) if is_sample(record.case) else None
    clean = result.status in ("pass", "unsupported") and result.reference != "drifted"
    return {
        "case": record.case.id,
        "backend": record.backend,
        "operators": record.case.operators,
        "status": result.status,
        "reference": result.reference,
        "delegated": [name for index, name in enumerate(record.case.operators) if index in taken],
        "fallback": result.fallback,
        "message": result.unchecked or (result.attempt.message if result.attempt else ""),
        "failures": [] if clean else list(map(_failure, shown_failures(result, policy, environment))),
        "stepwise": _stepwise(result),
        "workaround": workaround_for(result, environment) or None,
        "timing": timing and {name: list(map(_number, each)) for name, each in timing._asdict().items()},
        "host": record.host,
        "sample": record.case.sample or None,
        "label": record.case.label,
        "label_name": model.class_name(record.case.label),
        "predicted": top,
        "predicted_name": model.class_name(top),
    }


def _related(result: Result | None, known: KnownFaults) -> dict[str, Any]:
    return {
        "used_in": known.models_with(result),
        "known_faults": known.in_users_model(result),
        "faults": [fault.id for fault in known.met_by(result)],
    }


def _environment(environment: Environment) -> dict[str, Any]:
    """A model's many traits are summed up."""

    def summed_up(model: UserModel) -> dict[str, Any]:
        types: dict[str, set[str]] = defaultdict(set)
        resembles: dict[str, list[str]] = defaultdict(list)
        for operator, traits in model.all_profiles():
            types[operator].update(name for name in DTYPES if f"operand 0: {name}" in traits)
        for fault in faults_in(environment):
            for operator in triggering(model, fault):
                resembles[operator] += fault.cases.patterns
        return {"types": {name: sorted(found) for name, found in types.items()}, "resembles": resembles}

    models = {
        suite: summed_up(model)
        | {key: value for key, value in environment.models[suite].items() if key != "profiles"}
        for suite, model in environment.user_models.items()
    }
    return dataclasses.asdict(environment) | {"models": models}


def figures(card: Scorecard) -> dict[str, Any]:
    return _fields(card, *vars(card)) | _flipped(card.flipped)


def _flipped(flips: Sequence[Flip]) -> dict[str, Any]:
    return {"flipped": [each._asdict() for each in flips]}


def _run_models(verdict: Verdict) -> list[dict[str, Any]]:
    failed = {(each.record.case.suite, each.record.backend) for each in verdict.failures}
    return [
        {
            "suite": suite,
            "backend": backend,
            "passed": (suite, backend) not in failed and not verdict.objections_to(suite, backend),
            "unmet": verdict.unmet[suite, backend],
            **figures(card),
        }
        for (suite, backend), card in verdict.scorecards.items()
    ]


def _compared_models(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {
            **_fields(model, "suite", "backend", "speed_up"),
            "rejects": (model.suite, model.backend) in comparison.rejected,
            "losses": [
                _fields(loss, "kind", "rejects", "waiver", "note") for loss in comparison.losses_of(model)
            ],
            "notes": model.remarks,
            **_flipped(model.flipped),
            "base": model.base and figures(model.base),
            "candidate": model.candidate and figures(model.candidate),
        }
        for model in comparison.models
    ]


def _run(verdict: Verdict) -> dict[str, Any]:
    environment = verdict.run.environment
    known = KnownFaults(environment)
    return {
        "passed": verdict.passed,
        "problems": verdict.problems,
        "models": _run_models(verdict),
        "blind_spots": blind_spots(verdict.run),
        "policy": verdict.policy.name,
        "environment": _environment(environment),
        "results": [
            _result(result, verdict.policy, environment)
            | verdict.rulings[result.record.key]._asdict()
            | _related(result, known)
            for result in verdict.results
        ],
    }


def _comparison(comparison: Comparison) -> dict[str, Any]:
    base, candidate, policy = comparison.base.environment, comparison.candidate.environment, comparison.policy
    known, faster = KnownFaults(candidate), [each for each in comparison.outcomes if each.speed_up]
    return {
        "same_build": comparison.same_build,
        "notes": [*alerts(comparison), *of_comparison(comparison)],
        "decision": comparison.decision,
        "problems": comparison.problems,
        "models": _compared_models(comparison),
        "blind_spots": blind_spots(comparison.candidate, "candidate"),
        "policy": policy.name,
        "date": str(comparison.today),
        "inputs": [
            {"role": role, "file": source.name, "sha256": source.sha256, "recorded_in": recorded_in}
            for role, source, recorded_in in comparison.inputs
        ],
        "environments": {"base": _environment(base), "candidate": _environment(candidate)},
        "counts": Counter(each.change for each in comparison.outcomes),
        "changes": [
            {
                **_fields(each, "case", "backend", "change", "rejects", "waived", "waiver", "note"),
                **_related(each.candidate, known),
                "base": each.base and _result(each.base, policy, base),
                "candidate": each.candidate and _result(each.candidate, policy, candidate),
            }
            for each in comparison.changes
        ],
        "faster": [_fields(each, "case", "backend", "change", "speed_up") for each in faster],
        "waivers": list(map(_waiver, comparison.waivers)),
    }


def _waiver(use: WaiverUse) -> dict[str, Any]:
    waiver = {"cases": use.waiver.cases.patterns, **_fields(use.waiver, "operators", "reason", "ticket")}
    return {**waiver, "until": str(use.waiver.until), **_fields(use, "state", "covers", "renewed")}
