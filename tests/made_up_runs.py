"""Made-up runs, for what judges, compares and reports them. No Arm NN takes part."""

import datetime
from dataclasses import replace

import numpy as np

from armnn_golden.case import Entry
from armnn_golden.diff import magnitude
from armnn_runner.runs.file_content import FileContent
from armnn_runner.runs.models import is_sample
from armnn_runner.runs.record import Attempt, Golden, Record, Timing, deviations
from armnn_runner.runs.run import Environment, Run
from armnn_runner.signoff.compare import compare
from armnn_runner.signoff.waivers import parse_waivers

TODAY = datetime.date(2027, 6, 30)
GOLDEN = np.linspace(0.1, 1.2, 12, dtype=np.float32).reshape(1, 3, 4)
POLICY = (("default policy", "[[rule]]\nrelative = 1e-5\nslower = 1.25\nslower_ms = 0.5\n"),)
ENVIRONMENT = Environment(
    tool="armnn-golden 1.0",
    created="2026-01-02T03:04:05Z",
    label="",
    target="board",
    target_flags="--target board",
    front_end="delegate",
    armnn={"version": "33.0", "release": "23.08", "libraries": {"/lib/libarmnn.so.33": "ab" * 32}},
    interpreter="tflite-runtime 2.14.0",
    backends=["CpuRef"],
    left_out={},
    options={},
    machine={"host": "one", "architecture": "aarch64", "cpu": "A76", "kernel": "Linux 6", "python": "3.11"},
    emulated=False,
    goldens={"store": "", "version": 3, "hash": "cd" * 32},
    selection=[],
    shard=None,
    repeat=0,
    policy=POLICY,
    expectations=None,
    require_delegation=False,
)


def attempt(outcome="ran", output=GOLDEN, delegated=(0, 1), message=""):
    outputs = (output,) if outcome == "ran" else ()
    measured = deviations(outputs, [GOLDEN])
    return Attempt(outcome, "invoke", message, delegated, (), outputs, measured, measured)


def spoilt(*values):
    """The golden with other values at its start."""
    output = GOLDEN.copy()
    output.flat[: len(values)] = values
    return output


_ATTEMPTS = {
    "pass": [attempt()],
    "partial": [attempt(delegated=(0,))],
    "unsupported": [attempt(delegated=())],
    "host_error": [attempt("error", delegated=(), message="TFLite has no such kernel")],
    "mismatch": [attempt(output=spoilt(0.7, 0.3))],
    "error": [attempt("error", message="Layer 3 has the wrong shape")],
    "crash": [attempt("crash", message="SIGSEGV at invoke")],
    "timeout": [attempt("timeout", message="no answer in time at invoke")],
    "flaky": [attempt(), attempt(output=spoilt(0.7))],
    "missing": [],
}


def record(case, status="pass", backend="CpuRef", content="same", **changes):
    """A record of two operators that is judged to have `status`."""
    operator = case.partition("/")[0].upper()
    made = Record(
        Entry(case, (operator, operator), "elementwise", "reference", content),
        backend,
        (Golden(GOLDEN, 0.0, magnitude(GOLDEN)),),
        tuple(_ATTEMPTS[status]),
        attempt(delegated=()),
        _ATTEMPTS[status][0] if status == "host_error" else None,
        host="one",
    )
    return made._replace(**changes)


def timed(case, milliseconds, reference=1):
    seconds = tuple(each / 1e3 for each in milliseconds)
    return record(case, timing=Timing(seconds, seconds, (reference / 1e3,) * len(seconds)))


def run(*records, **changes):
    cases = list({each.case.id: each.case for each in records}.values())
    backends = list(dict.fromkeys(each.backend for each in records))
    models = {case.suite: {} for case in cases if is_sample(case)}
    environment = replace(ENVIRONMENT, backends=backends, **{"models": models} | changes)
    return Run(environment, cases, {each.key: each for each in records if each.attempts})


def answered(
    case, goldens, outputs, operators=("SOFTMAX",), label=None, quantum=0.0, outcome="ran", **changes
):
    """A record of a user's model with these outputs, each of one step."""
    goldens, outputs = ([np.asarray(each)[None] for each in side] for side in (goldens, outputs))
    delegated = tuple(range(len(operators)))
    made = Attempt(outcome, "invoke", "", delegated, (), tuple(outputs), deviations(outputs, goldens))
    # As trusted outputs, they are judged without the model's operators.
    entry = Entry(case, operators, "model", "expected", "same", f"{case.partition('/')[2]}.png", label)
    wanted = tuple(Golden(each, quantum, magnitude(each)) for each in goldens)
    return Record(entry, "CpuRef", wanted, (made,), host="one")._replace(**changes)


def classified(marks, suite="pets", **changes):
    """A classifier's samples: + for each that it gets right, and - for each that it does not.

    The reference gets all right. A near tie decides, so that every answer is within tolerance.
    """
    scores = {"+": np.float32([[0.5000001, 0.5]]), "-": np.float32([[0.5, 0.5000001]])}
    return [
        answered(f"{suite}/sample-{number}", [scores["+"]], [scores[mark]], label=0, **changes)
        for number, mark in enumerate(marks)
    ]


def add(status="pass", **changes):
    return status and record("add/one", status, **changes)


def built(libarmnn, **armnn):
    """The changes to an environment that make it another build."""
    return {"armnn": {**ENVIRONMENT.armnn, "libraries": {"/lib/libarmnn.so.33": libarmnn * 32}, **armnn}}


def compared(old, new, base=None, candidate=None, **arguments):
    """Compares one case, beside another that passes on both sides."""
    sides = [
        run(*filter(None, [each, record("mul/fine")]), **(changes or {}))
        for each, changes in ((old, base), (new, candidate))
    ]
    return compare(*sides, **{"today": TODAY} | arguments)


def between(*pair, **arguments):
    """The change and the decision that `compared` gives."""
    comparison = compared(*pair, **arguments)
    (change,) = (each for each in comparison.outcomes if each.case != "mul/fine")
    return change.change, comparison.decision


def waivers(text):
    return parse_waivers(FileContent("waivers.toml", text.encode()))


HOSTILE = (
    "ring </script></template><script>document.title='owned'</script>"
    "<img src=x onerror=\"document.title='owned'\">"
    " ]]> | *a* [b](c) `touch owned` $(touch owned) {{ 7 }} "
    "\x00\x07\x1b[2J\r\x9b\u202e\udc80\ufffe\n```\n<img src=y>"
)


def hostile_run(**changes):
    """Has HOSTILE wherever a run file holds free text."""
    made = record("add/one", attempts=(attempt("error", message=HOSTILE),), host=HOSTILE)
    odd = record("odd/one", "mismatch")
    texts = dict.fromkeys(("label", "target", "target_flags", "interpreter", "tool", "created"), HOSTILE)
    return run(
        made,
        odd._replace(case=odd.case._replace(operators=(HOSTILE, HOSTILE))),
        options={HOSTILE: HOSTILE},
        left_out={"GpuAcc": HOSTILE},
        goldens={"store": HOSTILE, "version": HOSTILE, "hash": HOSTILE},
        policy=(*POLICY, (HOSTILE, "[[rule]]\nrelative = 1e-5\n")),
        **texts | changes,
    )
