"""What is signed of a sign-off. docs/reference/evidence.md lists the keys."""

import datetime
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from armnn_golden import __version__
from armnn_golden.storage.sealed import check_format
from armnn_runner.runs.file_content import FileContent
from armnn_runner.signoff.compare import Comparison
from armnn_runner.verdicts.judge import RIGHT

TOOL = f"armnn-golden {__version__}"
TIME = "%Y-%m-%dT%H:%M:%SZ"
_EXTENSION = "armnnGolden"
_FORMAT = 2
_RESULTS = {"approve": "PASSED", "reject": "FAILED"}


class Member(NamedTuple):
    """What the statement says of one file in the evidence."""

    file: str
    """Its name when it was judged."""
    sha256: str
    size: int


class Roles(NamedTuple):
    """The members that the decision is made from."""

    base: str
    candidate: str
    policies: Sequence[Sequence[str]]
    """The files of each policy. Of several policies, the stricter limit holds."""
    waivers: str | None


@dataclass(frozen=True)
class Statement:
    tool: str
    signed: datetime.datetime
    decision: str
    date: datetime.date
    """The day on which waivers were held to their expiry."""
    backends: tuple[str, str] | None
    roles: Roles
    members: Mapping[str, Member]
    failed: Sequence[str]


def named_tests(comparison: Comparison) -> dict[str, list[str]]:
    """Only a right result passes. One that is waived, untested or still wrong is a warning."""
    passed: list[str] = []
    warned: list[str] = []
    failed: list[str] = []
    for change in comparison.outcomes:
        is_right = change.candidate and change.candidate.status in RIGHT and not change.serious
        names = failed if change.rejects else passed if is_right else warned
        names.append(f"{change.case} on {change.backend}")
    for loss in comparison.losses:
        (failed if loss.rejects else warned).append(f"{loss.kind} of {loss.suite} on {loss.backend}")
    return {"passedTests": passed, "warnedTests": warned, "failedTests": failed}


def write_statement(
    comparison: Comparison,
    roles: Roles,
    inputs: Mapping[str, FileContent],
    outputs: Mapping[str, FileContent],
) -> bytes:
    """`inputs` and `outputs` are by the names of their members."""
    libraries = comparison.candidate.environment.armnn["libraries"]
    models = {
        f"model {suite}": each.sha256 for suite, each in comparison.candidate.models.items() if each.sha256
    }
    subjects = {roles.candidate: inputs[roles.candidate].sha256, **libraries, **models}
    old, new = comparison.backends[0]
    statement = {
        "subject": [{"name": name, "digest": {"sha256": sha256}} for name, sha256 in subjects.items()],
        "predicate": {
            "result": _RESULTS[comparison.decision],
            _EXTENSION: {
                "format": _FORMAT,
                "tool": TOOL,
                "signed": datetime.datetime.now(datetime.timezone.utc).strftime(TIME),
                "date": str(comparison.today),
                "backends": [old, new] if comparison.backends_were_chosen else None,
                **roles._asdict(),
                "problems": comparison.problems,
                "outputs": _descriptors(outputs),
            },
            "configuration": _descriptors(inputs),
            **named_tests(comparison),
        },
    }
    return f"{json.dumps(statement, indent=1)}\n".encode()


def _descriptors(members: Mapping[str, FileContent]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "digest": {"sha256": source.sha256},
            "annotations": {"file": source.name, "size": len(source.content)},
        }
        for name, source in members.items()
    ]


def parse_statement(data: bytes) -> Statement:
    """Malformed content raises what `sealed.parsing` reports."""
    predicate = json.loads(data)["predicate"]
    ours = predicate[_EXTENSION]
    check_format(ours["format"], _FORMAT)
    members = {
        each["name"]: Member(
            str(each["annotations"]["file"]), each["digest"]["sha256"], int(each["annotations"]["size"])
        )
        for each in (*predicate["configuration"], *ours["outputs"])
    }
    return Statement(
        tool=str(ours["tool"]),
        signed=datetime.datetime.strptime(ours["signed"], TIME).replace(tzinfo=datetime.timezone.utc),
        decision={result: decision for decision, result in _RESULTS.items()}[predicate["result"]],
        date=datetime.date.fromisoformat(ours["date"]),
        backends=ours["backends"] and (ours["backends"][0], ours["backends"][1]),
        roles=Roles(*(ours[name] for name in Roles._fields)),
        members=members,
        failed=list(map(str, predicate["failedTests"])),
    )
