"""Reports as strict JSON. docs/reference/reports.md lists the keys."""

from __future__ import annotations

import dataclasses
import json
import math
from collections import Counter
from typing import TYPE_CHECKING, Any

from armnn_golden.policy import Policy
from armnn_runner.reports.caveats import alerts, of_comparison
from armnn_runner.reports.content import candidates_blind_spots
from armnn_runner.reports.evidence import shown_failures
from armnn_runner.runs.run import Environment
from armnn_runner.verdicts.failure import Failure, Value
from armnn_runner.verdicts.gate import Verdict
from armnn_runner.verdicts.judge import Result

if TYPE_CHECKING:
    from armnn_runner.signoff.compare import Comparison

_FORMAT = 1


def render(subject: Verdict | Comparison) -> str:
    content = _run(subject) if isinstance(subject, Verdict) else _comparison(subject)
    return json.dumps({"format": _FORMAT, **content}, allow_nan=False) + "\n"


def _number(value: Value) -> Value | str:
    """JSON has no NaN or infinity, so they are the strings "nan", "inf" and "-inf"."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _failure(failure: Failure) -> dict[str, Any]:
    plain = ("output", "party", "against", "kind", "summary", "error", "limit", "rule", "wrong", "total")
    worst = [{key: _number(value) for key, value in vars(each).items()} for each in failure.worst]
    return {**{key: _number(getattr(failure, key)) for key in plain}, "worst": worst}


def _result(result: Result, policy: Policy, environment: Environment) -> dict[str, Any]:
    record, timing = result.record, result.record.timing
    taken = set(result.delegated)
    clean = result.status in ("pass", "unsupported") and result.reference != "drifted"
    return {
        "case": record.case.id,
        "backend": record.backend,
        "operators": record.case.operators,
        "status": result.status,
        "reference": result.reference,
        "delegated": [name for index, name in enumerate(record.case.operators) if index in taken],
        "fallback": result.fallback,
        "message": result.attempt.message if result.attempt else "",
        "failures": [] if clean else list(map(_failure, shown_failures(result, policy, environment))),
        "timing": timing and {name: list(map(_number, each)) for name, each in timing._asdict().items()},
        "host": record.host,
    }


def _run(verdict: Verdict) -> dict[str, Any]:
    environment = verdict.run.environment
    return {
        "passed": verdict.passed,
        "problems": verdict.problems,
        "blind_spots": verdict.blind_spots,
        "policy": verdict.policy.name,
        "environment": dataclasses.asdict(environment),
        "results": [
            _result(result, verdict.policy, environment) | verdict.rulings[result.record.key]._asdict()
            for result in verdict.results
        ],
    }


def _comparison(comparison: Comparison) -> dict[str, Any]:
    base, candidate, policy = comparison.base.environment, comparison.candidate.environment, comparison.policy
    return {
        "same_build": comparison.same_build,
        "notes": [*alerts(comparison), *of_comparison(comparison)],
        "decision": comparison.decision,
        "problems": comparison.problems,
        "blind_spots": candidates_blind_spots(comparison),
        "policy": policy.name,
        "environments": {"base": dataclasses.asdict(base), "candidate": dataclasses.asdict(candidate)},
        "counts": Counter(each.change for each in comparison.outcomes),
        "changes": [
            {
                "case": each.case,
                "backend": each.backend,
                "change": each.change,
                "rejects": each.rejects,
                "waived": each.waived,
                "waiver": each.waiver,
                "note": each.note,
                "base": each.base and _result(each.base, policy, base),
                "candidate": each.candidate and _result(each.candidate, policy, candidate),
            }
            for each in comparison.changes
        ],
        "waivers": [
            {
                "cases": use.waiver.cases.patterns,
                "operators": use.waiver.operators,
                "reason": use.waiver.reason,
                "ticket": use.waiver.ticket,
                "until": str(use.waiver.until),
                "state": use.state,
                "covers": use.covers,
                "renewed": use.renewed,
            }
            for use in comparison.waivers
        ],
    }
