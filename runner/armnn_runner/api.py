"""The public functions that run goldens and compare runs. They print nothing, but may warn."""

import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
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


def _several(words: str | Sequence[str]) -> Sequence[str]:
    return [words] if isinstance(words, str) else words


class Rendered:
    """A result that has reports, and whose attributes are as in the JSON one."""

    def __init__(self, render: Callable[[str], str], formats: Sequence[str], is_good: bool = True) -> None:
        self._render, self._formats, self._is_good = render, formats, is_good

    def __bool__(self) -> bool:
        return self._is_good

    def render(self, format: str = "text") -> str:
        if format not in self._formats:
            raise GoldenError(f"unknown format {format!r}; {suggest(format, self._formats)}")
        return self._render(format)

    @cached_property
    def _json(self) -> dict[str, list[dict[str, Any]]]:
        return dict(json.loads(self.render("json")))

    @property
    def models(self) -> list[dict[str, Any]]:
        return self._json["models"]


class RunReport(Rendered):
    def __init__(self, verdict: Verdict, output: Path | None = None) -> None:
        self._verdict, self._output = verdict, output
        self.passed, self.warnings = verdict.passed, list(verdict.warnings)
        super().__init__(partial(reports.render, verdict), reports.FORMATS, self.passed)

    @property
    def results(self) -> list[dict[str, Any]]:
        return self._json["results"]


class SignOff(Rendered):
    def __init__(self, comparison: Comparison) -> None:
        self.approved, self.same_build = comparison.approved, comparison.same_build
        self.warnings = list(comparison.warnings)
        super().__init__(partial(reports.render, comparison), reports.COMPARISON_FORMATS, self.approved)

    @property
    def changes(self) -> list[dict[str, Any]]:
        return self._json["changes"]


def request_of(keywords: Mapping[str, Any]) -> RunRequest:
    """From the keywords of `run`, which take plainer values than the fields of those names."""
    readers: dict[str, Callable[[Any], object]] = {
        **dict.fromkeys(("policy", "store", "output"), Path),
        **dict.fromkeys(("backends", "select"), _several),
        "options": lambda given: Table({"options": dict(given)}, "the call", None).options("options"),
        "expectations": lambda given: given if isinstance(given, bool) else Path(given),
        "goldens": str,
        "shard": parse_shard,
    }
    given = {name: value for name, value in keywords.items() if value is not None}
    given |= {name: read(given[name]) for name, read in readers.items() if name in given}
    return RunRequest(patterns=given.pop("select", ()), **given)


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
    request = request_of(locals())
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
