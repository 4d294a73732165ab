"""What a failure looks like, apart from the model that it is in."""

import re
from typing import NamedTuple

from armnn_runner.runs.record import Attempt
from armnn_runner.verdicts.judge import WRONG, Result

# The delegate's notes on what it declines and on where it was come before the cause, and places after it.
_AROUND_THE_CAUSE = re.compile(
    r"^.*(by armnn_delegate\.|by any specified backend)(?=\s*\w)|^Failed to parse operator .*? error: "
    r"|^An error occurred when preparing the network workloads: *|^\S+: \S+:\d+: .*: (?=Assertion)"
    r"| (at +)?(at function|subgraph:\d).*|(?<=.)Node number.*"
)
# A dying process's other lines are warnings, which may be of any operator.
_LAST_WORDS = re.compile(r"Assertion|what\(\)|^(free|malloc|realloc|munmap_chunk)\(|corrupt|^seen once")
_VARYING = re.compile(r"0x\w+|\[[\d, ]*\]|-?\d[\d.e+-]*|'[^']*'")
# The delegate means to append the operator's index, and drops that many characters from the start instead.
_UNPARSED = "TfLiteArmnnDelegate: Unable to parse node:"
_LONGEST_LINE = 1000


class Symptom(NamedTuple):
    """Two failures with one cause share it."""

    status: str
    message: str = ""
    """The exception or failed assertion, without its numbers and names."""


def cause_of(attempt: Attempt) -> str:
    """The gist of an exception, or the words that a process died with."""
    lines = [line[:_LONGEST_LINE] for line in attempt.message.split("\n")]
    if attempt.outcome in ("crash", "timeout"):
        lines = list(filter(_LAST_WORDS.search, lines[1:]))
    cause = _AROUND_THE_CAUSE.sub("", lines[0]).strip() if lines else ""
    return _UNPARSED if cause and _UNPARSED.endswith(cause) else cause


def without_details(text: str) -> str:
    return _VARYING.sub("#", text)


def symptom_of_attempt(attempt: Attempt) -> Symptom:
    cause = cause_of(attempt) if attempt.outcome in ("error", "crash") else ""
    # How a damaged heap shows is luck.
    is_telling = attempt.outcome == "error" or "Assertion" in cause or "what()" in cause
    return Symptom(attempt.outcome, without_details(cause) if is_telling else "")


def symptom_of(result: Result) -> Symptom:
    """A result that is not wrong fails only against a base, by leaving operators to TFLite."""
    if result.status not in WRONG:
        return Symptom("unsupported")
    is_loud = result.attempt and result.status in ("error", "crash")
    return symptom_of_attempt(result.attempt) if result.attempt and is_loud else Symptom(result.status)
