"""Joins the parts of one run, made as shards or on several hosts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from armnn_golden.diff import identical
from armnn_golden.errors import GoldenError
from armnn_runner.runs.record import Attempt, Record, Timing
from armnn_runner.runs.recorded_policy import common_default, same_rules, users_sources
from armnn_runner.runs.run import Environment, Run


def _judged_alike(one: Environment, other: Environment) -> bool:
    """Files may lie in another place on each host, and a policy may have other comments."""
    return (
        same_rules(users_sources(one), users_sources(other))
        and _expected(one) == _expected(other)
        and one.require_delegation == other.require_delegation
    )


def _expected(environment: Environment) -> object:
    found = environment.expectations
    return found and ([text for _, text in found["sources"]], found["suites"])


def merge(parts: Mapping[str, Run]) -> Run:
    """`parts` are by the names that errors give them. What none of them ran is missing from the whole."""
    (first_name, first), *_ = parts.items()
    records = defaultdict(list)
    for name, part in parts.items():
        differences = part.environment.differences(first.environment)
        if not differences and list(part.cases) != list(first.cases):
            differences.append("selection")
        if not _judged_alike(part.environment, first.environment):
            differences.append("policy or expectations")
        if differences:
            raise GoldenError(
                f"{name} and {first_name} are not of one run; they differ in: {', '.join(differences)}"
            )
        for key, record in part.records.items():
            records[key].append(record)
    # A case that ran twice keeps both answers, so a disagreement shows as flaky.
    joined = {key: found[0] if len(found) == 1 else combine(found) for key, found in records.items()}
    environments = [part.environment for part in parts.values()]
    whole = replace(
        first.environment,
        policy=[common_default(environments), *users_sources(first.environment)],
        shard=None,
        emulated=any(each.emulated for each in environments),
        dies_at_exit=sorted({backend for each in environments for backend in each.dies_at_exit}),
        warnings=list(dict.fromkeys(line for each in environments for line in each.warnings)),
        checks_each_model=all(each.checks_each_model for each in environments),
    )
    return Run(whole, first.cases, joined)


def combine(repeats: Sequence[Record]) -> Record:
    """One record for the repeats of a case. It keeps each different answer once, and every time."""
    if len({bool(record.legacy) for record in repeats}) > 1:
        raise GoldenError(
            f"{repeats[0].case.id} was run by two releases of this tool that check it differently"
        )
    attempts: list[Attempt] = []
    for attempt in (attempt for record in repeats for attempt in record.attempts):
        if not any(_same(attempt, kept) for kept in attempts):
            attempts.append(attempt)
    timings = [record.timing for record in repeats if record.timing]
    return repeats[0]._replace(
        attempts=tuple(attempts),
        without_delegate=next((r.without_delegate for r in repeats if r.without_delegate), None),
        cost=next((record.cost for record in repeats if record.cost), None),
        timing=Timing(*(sum(column, ()) for column in zip(*timings, strict=True))) if timings else None,
    )


def _same(one: Attempt, other: Attempt) -> bool:
    facts = [
        (a.outcome, a.phase, a.delegated, a.nested, a.twin, a.stepwise, a.unwritten, len(a.outputs))
        for a in (one, other)
    ]
    return facts[0] == facts[1] and all(map(identical, one.outputs, other.outputs))
