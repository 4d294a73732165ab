"""Writes each cause's reproducer, and lists the causes as text or JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from armnn_generator.explain.origin import Origin
from armnn_generator.explain.reproducer import holds_or_is_free, write_reproducer_from
from armnn_generator.explain.text import symptom_lines
from armnn_generator.search.causes import Cause
from armnn_golden.case import Case
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.reports.wording import printable
from armnn_runner.targets.front_end import DELEGATE
from armnn_runner.verdicts.judge import Status

_NO_FALLBACK = {"disable-tflite-runtime-fallback": "true"}
_LONGEST_LINE = 160


@dataclass(frozen=True)
class Finding:
    cause: Cause
    backend: str
    folder: Path
    symptom: str
    """The first line of what went wrong."""

    @property
    def case(self) -> Case:
        return self.cause.example.judged.case

    @property
    def status(self) -> Status:
        return self.cause.example.symptom.status

    def __str__(self) -> str:
        return f"{self.status} on {self.backend}: {' + '.join(self.case.operators)}"


@dataclass(frozen=True)
class Summary:
    seed: int
    tried: int
    seconds: float
    findings: Sequence[Finding]
    unrepeatable: int
    interrupted: bool

    @property
    def new(self) -> list[Finding]:
        return [each for each in self.findings if not each.cause.known]

    @property
    def known(self) -> list[Finding]:
        return [each for each in self.findings if each.cause.known]


def case_name(case: Case) -> str:
    return "+".join(dict.fromkeys(case.operators)).lower()[:100]


def write_finding(cause: Cause, opened: OpenTarget, parent: Path, taken: Sequence[Finding]) -> Finding:
    """Into the first numbered folder that is free, or has this model from an earlier search."""
    fault = cause.example.judged
    backend = fault.result.record.backend
    folders = (parent / f"{case_name(fault.case)}-{number}" for number in count(1))
    ours = {each.folder for each in taken}
    folder = next(each for each in folders if each not in ours and holds_or_is_free(each, fault.case))
    origin = Origin.of_target(opened, backend)
    symptom = next(symptom_lines(fault, origin.policy, origin.options), "")
    if not fault.is_wrong:
        symptom = "the base runs an operator that this target declines"
        if origin.front_end == DELEGATE.name:
            origin = replace(origin, options={**origin.options, **_NO_FALLBACK})
    write_reproducer_from(origin, folder, fault)
    return Finding(cause, backend, folder, symptom)


def as_json(summary: Summary) -> str:
    findings = [
        {
            "status": each.status,
            "operators": each.case.operators,
            "known": each.cause.known,
            "count": each.cause.count,
            "folder": str(each.folder),
            "backend": each.backend,
            "symptom": each.symptom,
        }
        for each in (*summary.new, *summary.known)
    ]
    facts = {"seed": summary.seed, "seconds": round(summary.seconds, 1), "interrupted": summary.interrupted}
    counts = {"tried": summary.tried, "unrepeatable": summary.unrepeatable}
    return json.dumps({"format": 1, **facts, **counts, "findings": findings}, indent=1) + "\n"


def _section(heading: str, findings: Sequence[Finding]) -> Iterator[str]:
    if findings:
        yield f"{heading}:"
    for each in findings:
        graphs = f"{each.cause.count} graph{'s' * (each.cause.count != 1)}"
        yield f"  {each}, in {graphs}: {each.folder}"
        yield f"    {printable(each.cause.known or each.symptom[:_LONGEST_LINE])}"


def as_text(summary: Summary) -> str:
    lines = [*_section("Known", summary.known), *_section("New", summary.new)]
    if summary.unrepeatable:
        lines.append(
            f"{summary.unrepeatable} crashes did not recur alone, so an earlier graph may have damaged "
            "the heap; --check-memory looks for that"
        )
    ending = "Interrupted after" if summary.interrupted else "Tried"
    lines.append(
        f"{ending} {summary.tried:,} graphs of seed {summary.seed} in {summary.seconds:.0f} s: "
        f"{len(summary.new)} new, {len(summary.known)} known."
    )
    return "\n".join(lines) + "\n"


FORMATS = {"text": as_text, "json": as_json}
