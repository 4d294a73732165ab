"""Gathers what a reader needs to believe and to reproduce one result. Made only for those that are shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from armnn_golden.policy import Policy
from armnn_runner.reports.commands import rerun_command, workaround_for
from armnn_runner.reports.content import Report
from armnn_runner.reports.findings import Row
from armnn_runner.runs.models import UserModel
from armnn_runner.runs.recorded_policy import parts_of
from armnn_runner.runs.run import Environment
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.failure import Element, Failure, Value, failures
from armnn_runner.verdicts.judge import Result, judge
from armnn_runner.verdicts.metrics import predicted


@dataclass(frozen=True)
class Details:
    remarks: Sequence[str]
    """Ours, and the lines of Arm NN's message."""
    failures: Sequence[Failure]
    command: str
    workaround: str = ""

    def lines(self) -> Iterator[str]:
        yield from self.remarks
        for failure in self.failures:
            yield f"{failure.party} output {failure.output}: {failure.summary}"
            yield f"  limit {failure.limit:.3g}, from {failure.rule}"
            for element in failure.worst:
                live = "none" if element.reference is None else element.reference
                values = f"target {element.target}, golden {element.golden}, reference {live}"
                yield f"  {place(element)}: {values}"
        if self.command:
            yield f"rerun: {self.command}"
        if self.workaround:
            yield f"to put it right: {self.workaround}"


def place(element: Element) -> str:
    return f"step {element.step + 1} {list(element.index)}"


def shown_failures(result: Result, policy: Policy, environment: Environment) -> list[Failure]:
    """With each float in the fewest digits that its own type needs."""

    def shorten(value: Value, output: int) -> Value:
        dtype = result.record.goldens[output].values.dtype
        return float(str(dtype.type(value))) if isinstance(value, float) and dtype.kind == "f" else value

    def shortened(failure: Failure) -> Failure:
        worst = tuple(
            Element(e.step, e.index, *(shorten(v, failure.output) for v in (e.target, e.golden, e.reference)))
            for e in failure.worst
        )
        return replace(failure, worst=worst)

    options = options_for(environment.options, result.record.backend)
    return list(map(shortened, failures(result, policy, options)))


def _policy_to_rerun(result: Result, policy: Policy, environment: Environment) -> Policy:
    """`run` takes one policy. Of two that a result was held to, this is one that gives its status."""
    *others, candidates = parts_of(policy)
    if not others:
        return policy
    options = options_for(environment.options, result.record.backend)
    alike = (
        each for each in (candidates, *others) if judge(result.record, each, options).status == result.status
    )
    return next(alike, candidates)


def details(report: Report, row: Row) -> Details:
    result, environment = row.result, report.environments[-1]
    remarks = [row.note] if row.note else []
    if not result or not result.attempt:
        return Details(remarks, (), "")
    if row.case.sample:
        name = environment.user_models.get(row.case.suite, UserModel()).class_name
        label = "" if row.case.label is None else f", labelled {name(row.case.label)}"
        top = f", taken for {name(predicted(result))}" if label and predicted(result) is not None else ""
        remarks.append(f"sample: {row.case.sample}{label}{top}")
    remarks += (f"matches a known fault: {fault}" for fault in row.faults)
    if row.models:
        remarks.append(f"your models with its trigger: {', '.join(row.models)}")
    if report.has_several_hosts:
        remarks.append(f"host: {result.record.host}")
    if result.fallback:
        remarks.append(f"left to TFLite: {', '.join(result.fallback)}")
    remarks += filter(None, result.attempt.message.split("\n"))
    found = shown_failures(result, report.policy, environment)
    policy = _policy_to_rerun(result, report.policy, environment)
    command = rerun_command(environment, result.record, policy, row.kind == "lost_support")
    return Details(remarks, found, command, workaround_for(result, environment))
