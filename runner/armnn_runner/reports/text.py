"""Reports as plain text."""

from collections import Counter

from armnn_runner.failure import failures
from armnn_runner.gate import Verdict
from armnn_runner.judge import STATUSES
from armnn_runner.options import options_for


def run_text(verdict: Verdict, limit: int | None = None) -> str:
    environment = verdict.run.environment
    lines = []
    for result in verdict.failures[:limit]:
        record = result.record
        lines.append(f"FAIL {record.case.id} on {record.backend}: {verdict.rulings[record.key].objection}")
        if result.attempt:
            lines += [f"    {line}" for line in result.attempt.message.splitlines()]
        for failure in failures(result, verdict.policy, options_for(environment.options, record.backend)):
            lines.append(f"    {failure.party} output {failure.output}: {failure.summary}")
            lines.append(f"      limit {failure.limit:.3g}, from {failure.rule}")
            lines += [
                f"      step {e.step + 1} {list(e.index)}: target {e.target}, golden {e.golden}, "
                f"reference {e.reference}"
                for e in failure.worst
            ]
    for backend in environment.backends:
        counts = Counter(result.status for result in verdict.results if result.record.backend == backend)
        lines.append(f"{backend}: " + ", ".join(f"{counts[s]} {s}" for s in STATUSES if counts[s]))
    lines += verdict.problems
    lines.append("PASSED" if verdict.passed else f"FAILED: {len(verdict.failures)} unexpected results")
    return "\n".join(lines) + "\n"
