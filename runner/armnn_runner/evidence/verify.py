"""Checks evidence, makes its decision again from nothing but what was signed, and says what came of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from armnn_golden.messages import counted, listed, plain_text
from armnn_golden.policy import Policy
from armnn_golden.storage.sealed import parsing
from armnn_runner.evidence.archive import Evidence, open_evidence
from armnn_runner.evidence.statement import TIME, TOOL, named_tests
from armnn_runner.reports.content import report_of
from armnn_runner.runs.recorded_policy import strictest
from armnn_runner.runs.runfile import parse_run
from armnn_runner.signoff.compare import Comparison, compare
from armnn_runner.signoff.waivers import parse_waivers


@dataclass(frozen=True)
class Verification:
    path: Path
    evidence: Evidence
    comparison: Comparison
    """As this release of the tool makes it."""

    @property
    def agrees(self) -> bool:
        return self.comparison.decision == self.evidence.statement.decision

    @property
    def approved(self) -> bool:
        return self.agrees and self.comparison.approved


def verify(path: Path, signers: Path) -> Verification:
    evidence = open_evidence(path, signers)
    statement, roles, sources = evidence.statement, evidence.statement.roles, evidence.sources
    with parsing(path):
        policies = [
            Policy((sources[name].name, sources[name].text) for name in names) for names in roles.policies
        ]
        base, candidate = parse_run(sources[roles.base]), parse_run(sources[roles.candidate])
        waivers = parse_waivers(sources[roles.waivers]) if roles.waivers else None
    comparison = compare(
        base,
        candidate,
        policy=strictest(policies),
        waivers=waivers,
        backends=statement.backends,
        today=statement.date,
    )
    return Verification(path, evidence, comparison)


_NAMED_TESTS = 5


def render(verification: Verification) -> str:
    return plain_text(_lines(verification))


def _lines(verification: Verification) -> Iterator[str]:
    statement, signer = verification.evidence.statement, verification.evidence.signer
    report = report_of(verification.comparison)
    files = counted(len(statement.members), "file")
    yield f"{verification.path} is sound: its signature and the hashes of its {files} are right."
    yield report.title
    yield f"  Signed by    {', '.join(signer.names)}, with the {signer.key}"
    yield f"  Signed at    {statement.signed.strftime(TIME)}, by the signer's clock"
    yield f"  Decision     {statement.decision}, as of {statement.date}, by {statement.tool}"
    yield from ("", "Files, by SHA-256:")
    for name, member in statement.members.items():
        yield f"  {member.sha256}  {name}{'' if member.file == name else f' ({member.file})'}"
    yield from ("", "The candidate's libraries:")
    for path, sha256 in report.environments[-1].armnn["libraries"].items():
        yield f"  {sha256}  {path}"
    if models := report.environments[-1].user_models:
        yield from ("", "Its models:")
        yield from (f"  {each.sha256 or 'unknown'}  {name}" for name, each in models.items())
    yield ""
    yield from (f"Note: {caveat}" for caveat in report.caveats)
    if verification.agrees:
        yield f"{report.decision.upper()}, as signed and as decided again by {TOOL}"
    else:
        yield (
            f"THIS RELEASE DECIDES OTHERWISE: the signed decision is {statement.decision}, "
            f"but from the same files and date {TOOL} decides {report.decision}"
        )
    yield from (f"  {line}" for line in (*report.alerts, *report.reasons, *_differences(verification)))


def _differences(verification: Verification) -> Iterator[str]:
    then = set(verification.evidence.statement.failed)
    now = set(named_tests(verification.comparison)["failedTests"])
    if names := sorted(now - then):
        yield f"Rejecting now, and not when it was signed: {listed(names, _NAMED_TESTS)}."
    if names := sorted(then - now):
        yield f"Rejecting when it was signed, and not now: {listed(names, _NAMED_TESTS)}."
