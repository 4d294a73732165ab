import pytest

from armnn_golden.errors import GoldenError
from armnn_golden.storage.manifest import BUILTIN, Manifest
from armnn_runner.runs.record import Record
from armnn_runner.targets.lookup import known_targets
from armnn_runner.targets.target import Target
from armnn_runner.verdicts.expectations import Expectations, own_expectations
from armnn_runner.verdicts.gate import Gate
from armnn_runner.verdicts.judge import Result
from samples import relu

KNOWN = """
[[expect]]
cases = ["a/broken-*"]
status = ["mismatch", "crash"]
backend = "cpuref"
reason = "Broken."

[[expect]]
cases = "a/drifts"
reference = "drifted"
interpreter = "tflite-runtime 2.14*"
reason = "Old."
"""


def fails(
    case_id, status, reference="agrees", *, backend="CpuRef", interpreter="tflite-runtime 2.14.0", **case
):
    result = Result(Record(relu(case_id, **case).entry(), backend), status, reference, None)
    return bool(Gate(Expectations([("known.toml", KNOWN)], ["a"]), False, interpreter).rule(result).objection)


@pytest.mark.parametrize(
    ("case_id", "status", "failing"),
    [
        ("a/broken-1", "crash", False),
        ("a/broken-1", "timeout", True),
        ("a/broken-1", "unsupported", True),
        ("a/broken-1", "pass", True),
        ("a/other", "pass", False),
        ("a/other", "partial", True),
        ("a/other", "host_error", True),
        ("uncovered/x", "unsupported", False),
        ("uncovered/x", "flaky", True),
        ("uncovered/x", "missing", True),
    ],
)
def test_statuses(case_id, status, failing):
    assert fails(case_id, status) == failing


def test_an_entry_is_for_its_backend_only():
    assert fails("a/broken-1", "crash", backend="CpuAcc")
    assert not fails("a/broken-1", "pass", backend="CpuAcc")


def test_drift():
    assert fails("a/other", "pass", "drifted")
    assert fails("a/broken-1", "crash", "drifted")
    assert not fails("a/other", "pass", "drifted", source="oracle")
    assert not fails("a/other", "pass", "unavailable")
    assert not fails("a/drifts", "pass", "drifted")
    assert fails("a/drifts", "mismatch", "drifted")
    assert fails("a/drifts", "pass", "agrees")
    assert fails("a/drifts", "pass", "drifted", interpreter="ai-edge-litert 2.4.1")


def test_shipped_expectations_say_nothing_of_a_users_model_named_like_an_operator():
    sources = {"lstm": {"kind": "model"}, "relu": BUILTIN}
    manifest = Manifest(1, None, "", "", {"sources": sources}, dict.fromkeys(sources, ""))
    shipped = own_expectations(Target("armnn-23.08"), manifest)
    assert shipped.about(Record(relu("lstm/steps-plain-float32").entry(), "CpuRef"), "") is None
    assert shipped.about(Record(relu("relu/new").entry(), "CpuRef"), "") == []


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("cases = 'a/*'\nstatus = 'crash'", "'reason' is missing"),
        ("case = 'a/*'", "did you mean 'cases'"),
        ("cases = 'a/*'\nreason = 'r'", "give the 'status'"),
        ("cases = 'a/*'\nreason = 'r'\nstatus = 'mismach'", "did you mean 'mismatch'"),
        ("cases = 'a/*'\nreason = 'r'\nstatus = 'missing'", "never passes"),
    ],
)
def test_a_bad_expectation_is_named(entry, message):
    with pytest.raises(GoldenError, match=f"known.toml, expect 1: .*{message}"):
        Expectations([("known.toml", f"[[expect]]\n{entry}")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stor = 'x'", "did you mean 'store'"),
        ("[targets.a]\nlibary = 'x'", "did you mean 'library'"),
        ("[targets.a]\npython = ['python3']", "'library' is missing"),
        ("[targets.a]\nfront_end = 'parser'", "unknown front_end"),
        ("[targets.a]\nlibrary = 'x'\noptions = { backends = 'CpuAcc' }", "'backends' is refused"),
    ],
)
def test_a_bad_target_is_named(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "armnn-golden.toml").write_text(text)
    with pytest.raises(GoldenError, match=f"armnn-golden.toml.*{message}"):
        known_targets()
