"""Gives a run of format 1 or 2, as it is read, what a run of today's format has."""

from collections.abc import Iterable, Mapping
from typing import Any

from armnn_golden.case import Entry
from armnn_runner.runs.models import is_sample
from armnn_runner.runs.record import Record


def measured_in(number: int, environment: Mapping[str, Any]) -> int:
    """`Record.legacy` for a file of this format. The release of format 2 could write format 1 again."""
    if number > 2:
        return 0
    return 1 if environment.get("models") is None else 2


def upgraded(environment: Mapping[str, Any], cases: Iterable[Entry] = ()) -> dict[str, Any]:
    result = dict(environment)
    if result.get("models") is None:
        # Format 1 recorded none, but only `add` names cases as samples.
        result["models"] = {case.suite: {} for case in cases if is_sample(case)}
    if (expectations := result["expectations"]) and "shipped" not in expectations:
        is_shipped = all(name.startswith("shipped ") for name, _ in expectations["sources"])
        result["expectations"] = {**expectations, "shipped": is_shipped}
    return result


def counted_alike(record: Record, other: Record) -> Record:
    """Format 1 did not count what the backend ran in subgraphs. That is taken to be as in the other record,
    so that it is neither lost nor gained."""
    if record.legacy != 1 or other.legacy == 1:
        return record
    nested = max((attempt.nested for attempt in other.attempts), default=0)
    return record._replace(attempts=tuple(attempt._replace(nested=nested) for attempt in record.attempts))
