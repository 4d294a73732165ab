"""Reports put the user's models first, and relate the other findings to them."""

import json

import pytest

from armnn_runner.reports import FORMATS, render
from armnn_runner.reports.content import report_of
from armnn_runner.signoff.compare import compare
from armnn_runner.verdicts.gate import decide
from made_up_runs import classified, record, run

PROFILES = [[("PAD", "operand 0: rank 5+"), ("CONV_2D", "operand 0: float32")]]
MODELS = {"pets": {"profiles": {"pets/": PROFILES}, "left_out": ["3 MyOperator"]}}


def mixed():
    failing = ["add/a-int8", "conv_2d/grouped-2-float32", "pad/rank=5-int8"]
    return decide(run(*classified("++-"), *(record(case, "mismatch") for case in failing), models=MODELS))


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_has_the_scorecard_and_what_was_left_out(form):
    text = render(mixed(), form)
    assert ("0.666" if form == "json" else "66.7%") in text
    assert "3 MyOperator" in text


@pytest.mark.parametrize("left_out", [[], ["3 MyOperator"]])
def test_no_workaround_is_offered_that_would_be_refused(left_out):
    verdict = decide(run(record("pets/sample-0", "mismatch"), models={"pets": {"left_out": left_out}}))
    assert ("armnn-golden workaround" in render(verdict, "text")) == (not left_out)


def test_a_finding_names_a_model_only_if_that_has_its_trigger():
    report = report_of(mixed())
    assert [(each.first.case.id, each.models) for each in report.findings] == [
        ("pad/rank=5-int8", "pets"),
        ("add/a-int8", ""),
        ("conv_2d/grouped-2-float32", ""),
    ]
    assert report.reasons[1:] == [
        "No blocking case is one of your own models.",
        "The known faults of 1 built-in case can also reach pets.",
    ]


@pytest.mark.parametrize("form", FORMATS)
def test_a_failing_sample_is_named_with_the_one_fault_that_it_matches(form):
    failing = record("pets/sample-0", "mismatch")
    failing = failing._replace(case=failing.case._replace(operators=("PAD", "CONV_2D"), sample="café.jpg"))
    text = render(decide(run(failing, models=MODELS)), form)
    if form == "json":
        (result,) = json.loads(text)["results"]
        text = f"{result['sample']} {result['known_faults']}"
    assert "café.jpg" in text
    assert "Padding a tensor of rank 5" in text and "Grouped convolution" not in text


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
