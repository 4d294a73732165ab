"""The public functions that run goldens and compare runs. They print nothing, but may warn."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from armnn_golden.errors import GoldenError
from armnn_golden.policy import load_policy
from armnn_golden.spelling import suggest
from armnn_golden.tomlfile import Table
from armnn_runner import reports
from armnn_runner.execution.execute import execute
from armnn_runner.execution.request import RunRequest, parse_shard
from armnn_runner.runs.run import Run
from armnn_runner.runs.runfile import read_run
from armnn_runner.signoff.compare import Comparison
from armnn_runner.signoff.compare import compare as compare_runs
from armnn_runner.signoff.waivers import load_waivers
from armnn_runner.targets.options import backend_names
from armnn_runner.verdicts.gate import Verdict, decide

Place = str | os.PathLike[str]


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def _several(words: str | Sequence[str]) -> Sequence[str]:
    return [words] if isinstance(words, str) else words


def _render(subject: Verdict | Comparison, form: str) -> str:
    formats = reports.FORMATS if isinstance(subject, Verdict) else reports.COMPARISON_FORMATS
    if form not in formats:
        raise GoldenError(f"unknown format {form!r}; {suggest(form, formats)}")
    return reports.render(subject, form)


class RunReport:
    def __init__(self, verdict: Verdict) -> None:
        self._verdict = verdict
        self.passed = verdict.passed
        self.warnings = list(verdict.warnings)

    def __bool__(self) -> bool:
        return self.passed

    @cached_property
    def results(self) -> list[dict[str, Any]]:
        """As in the JSON report."""
        return list(json.loads(self.render("json"))["results"])

    @cached_property
    def models(self) -> list[dict[str, Any]]:
        """The scorecards, as in the JSON report."""
        return list(json.loads(self.render("json"))["models"])

    def render(self, format: str = "text") -> str:
        return _render(self._verdict, format)


class SignOff:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self.approved = comparison.approved
        self.same_build = comparison.same_build
        self.warnings = list(comparison.warnings)

    def __bool__(self) -> bool:
        return self.approved

    @cached_property
    def changes(self) -> list[dict[str, Any]]:
        """As in the JSON report."""
        return list(json.loads(self.render("json"))["changes"])

    @cached_property
    def models(self) -> list[dict[str, Any]]:
        """The scorecards, as in the JSON report."""
        return list(json.loads(self.render("json"))["models"])

    def render(self, format: str = "text") -> str:
        return _render(self._comparison, format)


def run(
    target: str | None = None,
    *,
    delegate: Place | None = None,
    pyarmnn: bool = False,
    backends: str | Sequence[str] = (),
    options: Mapping[str, str | int | bool] = {},
    store: Place | None = None,
    goldens: str | int | None = None,
    select: str | Sequence[str] = (),
    policy: Place | None = None,
    expectations: Place | bool = True,
    require_delegation: bool = False,
    label: str = "",
    jobs: int = 1,
    output: Place | None = None,
    timeout: float | None = None,
    shard: str | None = None,
    repeat: int = 0,
    resume: bool = False,
    check_memory: bool = False,
) -> RunReport:
    """Does what `armnn-golden run` does. `select` is -k, and `expectations=False` is --no-expectations."""
    request = RunRequest(
        target=target,
        delegate=delegate,
        pyarmnn=pyarmnn,
        backends=_several(backends),
        options=Table({"options": dict(options)}, "run()", None).options("options"),
        timeout=timeout,
        check_memory=check_memory,
        policy=_path(policy),
        store=_path(store),
        goldens=None if goldens is None else str(goldens),
        patterns=_several(select),
        expectations=expectations if isinstance(expectations, bool) else Path(expectations),
        require_delegation=require_delegation,
        label=label,
        shard=parse_shard(shard),
        repeat=repeat,
        jobs=jobs,
        resume=resume,
        output=_path(output),
    )
    report = RunReport(decide(execute(request)))
    _warn(report.warnings)
    return report


def _warn(lines: Sequence[str]) -> None:
    for line in lines:
        warnings.warn(line, stacklevel=3)


def _run_of(side: RunReport | Place) -> Run:
    return side._verdict.run if isinstance(side, RunReport) else read_run(Path(side))


def compare(
    base: RunReport | Place,
    candidate: RunReport | Place,
    *,
    backends: tuple[str, str] | None = None,
    policy: Place | None = None,
    waivers: Place | None = None,
) -> SignOff:
    """Does what `armnn-golden compare` does, with run files or with what `run` returned."""
    comparison = compare_runs(
        _run_of(base),
        _run_of(candidate),
        policy=load_policy(Path(policy)) if policy else None,
        waivers=load_waivers(Path(waivers)) if waivers else None,
        backends=(backend_names(backends[:1])[0], backend_names(backends[1:])[0]) if backends else None,
    )
    sign_off = SignOff(comparison)
    _warn(sign_off.warnings)
    return sign_off
