"""What two failures must share to be taken for one, whatever their graphs."""

import re
from typing import NamedTuple

from armnn_runner.verdicts.judge import WRONG, Result, Status

# The delegate's notes on the operators that it declines come before the cause, and TFLite's remarks after it.
_AROUND_THE_CAUSE = re.compile(
    r".*(?:by armnn_delegate\.|by any specified backend)|Node number.*|.*Delegate: "
)
_VARYING = re.compile(r"0x\w+|[\d\[\], -]+")


class Symptom(NamedTuple):
    status: Status
    message: str = ""
    """The exception or failed assertion, without the numbers that change as a graph shrinks. Else empty."""


def symptom_of(result: Result) -> Symptom:
    """A result that is not wrong fails only against a base, by leaving operators to TFLite."""
    if result.status not in WRONG:
        return Symptom("unsupported")
    lines = result.attempt.message.splitlines() if result.attempt else []
    causes = {
        "error": lines[:1],
        "crash": [line for line in lines if "Assertion" in line or "what()" in line],
    }
    cause = _AROUND_THE_CAUSE.sub("", " ".join(causes.get(result.status, ())))
    return Symptom(result.status, _VARYING.sub(" ", cause).strip())
