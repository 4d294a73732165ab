"""Reports put the user's models first, and relate the other findings to them."""

import json

import pytest

from armnn_runner.reports import FORMATS, render
from armnn_runner.reports.content import report_of
from armnn_runner.signoff.compare import compare
from armnn_runner.verdicts.gate import decide
from made_up_runs import classified, record, run

KNOWN = """
[[expect]]
cases = ["softmax/beta-*"]
status = "mismatch"
reason = "It ignores beta."
[[expect]]
cases = ["softmax/rank=5-*"]
status = "mismatch"
reason = "It drops an axis."
[[expect]]
cases = ["softmax/plain-*"]
status = "crash"
reason = "It dies."
"""
MODELS = {
    "pets": {
        "types": {"SOFTMAX": ["int8"]},
        "resembles": {"SOFTMAX": ["softmax/beta-int8", "softmax/plain-int8"]},
        "left_out": ["3 MyOperator"],
    }
}


def mixed(**changes):
    failing = ["add/a-int8", "add/b-int8", "softmax/a-float32"]
    others = [*(record(case, "mismatch") for case in failing), record("softmax/a-int8", "crash")]
    return decide(run(*classified("++-"), *others, **{"models": MODELS} | changes))


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_has_the_scorecard_and_what_was_left_out(form):
    text = render(mixed(), form)
    assert ("0.666" if form == "json" else "66.7%") in text
    assert "3 MyOperator" in text


def test_findings_that_a_model_has_the_operator_and_type_of_come_first():
    report = report_of(mixed())
    assert [(each.first.case.id, each.models) for each in report.findings] == [
        ("softmax/a-int8", "pets"),
        ("add/a-int8", ""),
        ("softmax/a-float32", ""),
    ]
    assert report.reasons[1].endswith("4 blocking cases, 1 of an operator and type used in pets.")


def test_without_recorded_types_the_operator_decides():
    results = json.loads(render(mixed(models=None), "json"))["results"]
    assert [each["case"] for each in results if each["used_in"]] == ["softmax/a-float32", "softmax/a-int8"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_failing_sample_is_named_with_the_one_fault_that_it_matches(form):
    failing = record("pets/sample-0", "mismatch")
    failing = failing._replace(case=failing.case._replace(operators=("SOFTMAX",) * 2, sample="café.jpg"))
    known = {"sources": [("known", KNOWN)], "suites": ["softmax"], "shipped": True}
    text = render(decide(run(failing, models=MODELS, expectations=known)), form)
    if form == "json":
        (result,) = json.loads(text)["results"]
        text = f"{result['sample']} {result['known_faults']}"
    assert "café.jpg" in text
    assert "It ignores beta." in text
    assert "It drops an axis." not in text
    assert "It dies." not in text


@pytest.mark.parametrize("form", FORMATS)
def test_a_model_may_be_on_one_side_only(form):
    base = run(record("add/one"), *classified("+", "old"))
    candidate = run(record("add/one"), *classified("+", "new"))
    text = render(compare(base, candidate), form)
    if form == "json":
        found = {
            m["suite"]: (m["rejects"], bool(m["base"]), bool(m["candidate"]))
            for m in json.loads(text)["models"]
        }
        assert found == {"old": (True, True, False), "new": (False, False, True)}
    else:
        assert "absent" in text
