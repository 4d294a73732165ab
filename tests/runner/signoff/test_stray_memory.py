"""What is put down to a fault that reads stray memory, and what is not."""

import json

import pytest

from made_up_runs import add, attempt, between, built, record, spoilt

WORSE, SAME = ("regressed", "reject"), ("still_failing", "approve")
REBUILT, LATER = built("ef"), built("ef", version="34.0", release="")
GROUPED = "conv_2d/grouped-2-float32"


def off(case, *values):
    """A repeat for each value."""
    return record(case, attempts=tuple(attempt(output=spoilt(value)) for value in values))


def expecting(*statuses):
    text = f'[[expect]]\ncases = ["add/*"]\nstatus = {json.dumps(statuses)}\nreason = "Known."\n'
    return {"expectations": {"sources": [("known.toml", text)], "suites": None}}


def test_an_expectation_never_waives():
    pair, either, wrong = (add(), add("mismatch")), expecting("mismatch", "pass"), expecting("mismatch")
    assert between(*pair, wrong, wrong) == WORSE
    assert between(off("add/one", 1), off("add/one", 9), wrong, wrong) == WORSE
    assert between(*pair, either, either | REBUILT) == WORSE
    assert between(*pair, None, either) == WORSE


def test_one_build_does_not_regress_against_itself_by_an_expected_chance():
    known = expecting("mismatch", "pass")
    assert between(add(), add("mismatch"), known, known) == SAME
    assert between(add(), add("flaky"), known, known) == SAME
    assert between(add(), add("crash"), known, known) == WORSE


@pytest.mark.parametrize(
    "pair",
    [
        (add("crash"), add("mismatch")),
        (add("mismatch"), add("crash")),
        (add("mismatch"), off("add/one", 1e30)),
    ],
)
def test_a_rebuild_may_fail_in_another_way_that_is_expected(pair):
    known = expecting("mismatch", "crash")
    assert between(*pair, known, REBUILT) == SAME
    assert between(*pair, known, LATER) == between(*pair, None, REBUILT) == WORSE


def test_a_known_stray_fault_needs_no_expectations():
    small = off(GROUPED, 1)
    for worse in (off(GROUPED, float("nan")), record(GROUPED, "crash")):
        assert between(small, worse, None, REBUILT) == between(small, worse, LATER, LATER) == SAME
        assert between(small, worse, built("ef", release="20.08"), None) == WORSE
    assert between(small, record(GROUPED, "timeout")) == WORSE
    assert between(record(GROUPED), small) == WORSE


def test_in_a_users_model_the_results_have_to_show_it():
    assert between(off("add/one", 1e20), off("add/one", 1e30), None, REBUILT) == SAME
    assert between(off("add/one", 1, 9), off("add/one", 90), None, REBUILT) == SAME
    assert between(off("add/one", 1), off("add/one", 9, 90), None, REBUILT) == WORSE
    assert between(off("add/one", 1), off("add/one", 9, 90)) == SAME
    mine = "conv_2d/mine"
    assert between(off(mine, 3), off(mine, 90)) == SAME
    assert between(off(mine, 3), off(mine, 90), None, REBUILT) == WORSE
    assert between(off(mine, 0.11), off(mine, 90)) == WORSE
