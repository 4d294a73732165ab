"""Joins the parts of one run, made as shards or on several hosts."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from armnn_golden.errors import GoldenError
from armnn_runner.isolation import combine
from armnn_runner.run import Environment, Run


def _terms(environment: Environment) -> object:
    """What the results are judged by. Files may lie in another place on each host."""
    expectations = environment.expectations and (
        [text for _, text in environment.expectations["sources"]],
        environment.expectations["suites"],
    )
    return [text for _, text in environment.policy], expectations, environment.require_delegation


def merge(parts: Mapping[str, Run]) -> Run:
    """`parts` are by the names that errors give them. What none of them ran is missing from the whole."""
    (first_name, first), *_ = parts.items()
    records = defaultdict(list)
    for name, part in parts.items():
        differences = part.environment.differences(first.environment)
        if not differences and list(part.cases) != list(first.cases):
            differences.append("selection")
        if _terms(part.environment) != _terms(first.environment):
            differences.append("policy or expectations")
        if differences:
            raise GoldenError(
                f"{name} and {first_name} are not of one run; they differ in: {', '.join(differences)}"
            )
        for key, record in part.records.items():
            records[key].append(record)
    emulated = any(part.environment.emulated for part in parts.values())
    # A case that ran twice keeps both answers, so a disagreement shows as flaky.
    joined = {key: found[0] if len(found) == 1 else combine(found) for key, found in records.items()}
    dying = sorted({backend for part in parts.values() for backend in part.environment.dies_at_exit})
    return Run(
        replace(first.environment, shard=None, emulated=emulated, dies_at_exit=dying), first.cases, joined
    )
