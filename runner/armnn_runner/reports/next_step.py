"""What a reader should do about a report."""

from collections.abc import Sequence

from armnn_runner.reports.commands import explain_command, workaround_for
from armnn_runner.reports.findings import Finding
from armnn_runner.runs.run import Environment
from armnn_runner.verdicts.judge import WRONG

_WAIVE = "waive it: '--format waivers' drafts the file"


def next_step(
    findings: Sequence[Finding], environment: Environment, is_good: bool, is_comparison: bool
) -> tuple[str, str]:
    """The advice, and the command for it if there is one."""
    if is_good:
        return ("Ship it, and keep the candidate's run as the next base." if is_comparison else ""), ""
    rows = [each.first for each in findings if each.first.tone == "blocking" and each.first.kind != "missing"]
    if not rows:
        return "Put right what is named above, and run again.", ""
    result = rows[0].result
    if result and (command := workaround_for(result, environment)):
        return "Put the model right:", command
    advice = f"Fix each finding, or {_WAIVE if is_comparison else 'list it in your expectations'}."
    if result and result.status in WRONG and result.attempt and not environment.is_of_check:
        return f"{advice} To explain the first:", explain_command(environment, result.record)
    return advice, ""
