"""Says who signed what and when, and whether this release of the tool decides alike."""

from collections.abc import Iterator

from armnn_golden.messages import counted, listed, plain_text
from armnn_runner.evidence.statement import TIME, TOOL, named_tests
from armnn_runner.evidence.verify import Verification
from armnn_runner.reports.content import report_of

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
