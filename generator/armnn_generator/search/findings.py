"""What a search leaves: a reproducer for each cause, their list, and their cases in a store."""

import json
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from armnn_generator.explain.origin import Origin
from armnn_generator.explain.reproducer import holds_or_is_free, write_reproducer
from armnn_generator.explain.text import symptom_lines
from armnn_generator.search.causes import Cause
from armnn_generator.search.trials import SUITE
from armnn_generator.updating.plan import SuitePlan, plan_suite, stored_cases
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.messages import printable
from armnn_golden.policy import load_policy
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import SuiteContents
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.targets.front_end import DELEGATE

_NO_FALLBACK = {"disable-tflite-runtime-fallback": "true"}
_LONGEST_LINE = 160


@dataclass(frozen=True)
class Reproduced:
    cause: Cause
    backend: str
    folder: Path
    symptom: str
    """The first line of what went wrong."""

    @property
    def case(self) -> Case:
        return self.cause.example.judged.case

    @property
    def status(self) -> str:
        return self.cause.example.symptom.status

    def __str__(self) -> str:
        return f"{self.status} on {self.backend}: {' + '.join(self.case.operators)}"


@dataclass(frozen=True)
class Summary:
    seed: int
    tried: int
    seconds: float
    findings: Sequence[Reproduced]
    unrepeatable: int
    interrupted: bool

    @property
    def new(self) -> list[Reproduced]:
        return [each for each in self.findings if not each.cause.known]

    @property
    def known(self) -> list[Reproduced]:
        return [each for each in self.findings if each.cause.known]


def case_name(case: Case) -> str:
    return "+".join(dict.fromkeys(case.operators)).lower()[:100]


def write_finding(cause: Cause, opened: OpenTarget, parent: Path, taken: Sequence[Reproduced]) -> Reproduced:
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
    write_reproducer(origin, folder, fault)
    return Reproduced(cause, backend, folder, symptom)


def as_json(summary: Summary) -> str:
    findings = [
        {
            "status": each.status,
            "operators": each.case.operators,
            "known": each.cause.known,
            "fault": each.cause.fault or None,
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


def _section(heading: str, findings: Sequence[Reproduced]) -> Iterator[str]:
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


_SOURCE = {"kind": "search"}
_HASH_DIGITS = 8


def check_room(store: Store, base: Manifest | None) -> None:
    if base and SUITE in base.suites and base.sources.get(SUITE) != _SOURCE:
        raise GoldenError(f"{store} has a suite {SUITE} that no search made; give --keep another --store")


def plan_keeping(findings: Sequence[Reproduced], store: Store, base: Manifest | None) -> SuitePlan:
    """A case is named after its content, so the plan only ever adds, and adds nothing twice."""
    check_room(store, base)
    old = stored_cases(store, base, SUITE)
    found = (
        replace(each.case, id=f"{SUITE}/{case_name(each.case)}-{each.case.content_hash()[:_HASH_DIGITS]}")
        for each in findings
    )
    cases = {case.id: case for case in (*found, *old)}
    return plan_suite(SUITE, old, SuiteContents(list(cases.values()), _SOURCE), load_policy())


@contextmanager
def uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    usual = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        signal.raise_signal(signal.SIGINT)
