"""The public functions that run goldens and compare runs. They print nothing, but may warn."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.files.tomlfile import Table
from armnn_golden.patterns import Selection
from armnn_golden.spelling import suggest
from armnn_runner import reports
from armnn_runner.execution.execute import execute
from armnn_runner.execution.open_target import faults_of_target
from armnn_runner.execution.request import RunRequest, parse_shard, protect
from armnn_runner.reports.faults import described
from armnn_runner.runs.run import Run
from armnn_runner.runs.runfile import as_stored, files_of, read_run
from armnn_runner.signoff.compare import Comparison, refuse_same_build, selected, sign_off
from armnn_runner.signoff.signing import check_signing, is_evidence
from armnn_runner.targets.options import backend_names
from armnn_runner.verdicts.gate import Verdict, decide

FileName = str | os.PathLike[str]


def _path(place: FileName | None) -> Path | None:
    return None if place is None else Path(place)


def _several(words: str | Sequence[str]) -> Sequence[str]:
    return [words] if isinstance(words, str) else words


def _render(subject: Verdict | Comparison, form: str) -> str:
    formats = reports.FORMATS if isinstance(subject, Verdict) else reports.COMPARISON_FORMATS
    if form not in formats:
        raise GoldenError(f"unknown format {form!r}; {suggest(form, formats)}")
    return reports.render(subject, form)


class RunReport:
    def __init__(self, verdict: Verdict, output: Path | None = None) -> None:
        self._verdict = verdict
        self._output = output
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
    delegate: FileName | None = None,
    external_delegate: FileName | None = None,
    pyarmnn: bool = False,
    backends: str | Sequence[str] = (),
    options: Mapping[str, str | int | bool] = {},
    store: FileName | None = None,
    goldens: str | int | None = None,
    select: str | Sequence[str] = (),
    policy: FileName | None = None,
    expectations: FileName | bool = True,
    require_delegation: bool = False,
    label: str = "",
    jobs: int = 1,
    output: FileName | None = None,
    timeout: float | None = None,
    shard: str | None = None,
    repeat: int = 0,
    resume: bool = False,
    check_memory: bool | None = None,
    fail_fast: bool = False,
) -> RunReport:
    """Does what `armnn-golden run` does. `select` is -k, and `expectations=False` is --no-expectations."""
    request = RunRequest(
        target=target,
        delegate=delegate,
        external_delegate=external_delegate,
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
        fail_fast=fail_fast,
        output=_path(output),
    )
    report = RunReport(decide(execute(request)), request.output)
    _warn(report.warnings)
    return report


def _warn(lines: Sequence[str]) -> None:
    for line in lines:
        warnings.warn(line, stacklevel=3)


def run_of(side: RunReport | FileName) -> Run:
    if isinstance(side, RunReport):
        return as_stored(side._verdict.run, str(side._output or "a run in memory"))
    return read_run(Path(side))


def _files_of(side: RunReport | FileName) -> Sequence[Path | None]:
    return [side._output] if isinstance(side, RunReport) else files_of(Path(side))


def compare(
    base: RunReport | FileName,
    candidate: RunReport | FileName,
    *,
    backends: tuple[str, str] | None = None,
    select: str | Sequence[str] = (),
    policy: FileName | None = None,
    waivers: FileName | None = None,
    key: FileName | None = None,
    output: FileName | None = None,
    allow_same_build: bool = False,
) -> SignOff:
    """Does what `armnn-golden compare` does, with run files or with what `run` returned.

    `output` is a .zip, which gets the evidence that `key` signs.
    """
    policy, waivers, key, output = (Path(each) if each else None for each in (policy, waivers, key, output))
    if output and not is_evidence(output):
        raise GoldenError(f"{output}: the output is evidence, so name it .zip; render() gives the reports")
    protect(output, *_files_of(base), *_files_of(candidate), policy, waivers, key)
    pair = (backend_names(backends[:1])[0], backend_names(backends[1:])[0]) if backends else None
    check_signing([output] if output else [], key)
    if select and output:
        raise GoldenError("evidence covers whole runs; leave out select")
    runs = selected(run_of(base), run_of(candidate), Selection(_several(select)))
    comparison = sign_off(*runs, policy, waivers, pair)
    if not allow_same_build:
        refuse_same_build(comparison, "allow_same_build=True")
    if output and key:
        # Only now, since a bundle does not have it.
        from armnn_runner.evidence.archive import pack

        write_atomically(output, pack(comparison, key))
    _warn(comparison.warnings)
    return SignOff(comparison)


def faults(target: str | None = None) -> list[dict[str, Any]]:
    """As `armnn-golden faults --format json` lists them."""
    return list(map(described, faults_of_target(target)))
