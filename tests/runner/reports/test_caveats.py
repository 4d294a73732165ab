"""What every format has to say about how the two sides were run."""

import json
import re

import pytest

from armnn_runner.reports import COMPARISON_FORMATS, FORMATS, render
from armnn_runner.runs.merge import merge
from armnn_runner.runs.runfile import write_run
from armnn_runner.signoff.compare import compare
from made_up_runs import ENVIRONMENT, add, built, compared, record, run

WARNING = "the delegate loaded the wrong libarmnn"


@pytest.mark.parametrize("form", COMPARISON_FORMATS)
def test_runs_of_one_build_say_so_first(form):
    moved = {"armnn": {**ENVIRONMENT.armnn, "libraries": {"/new/libarmnn.so.33": "ab" * 32}}, "label": "new"}
    comparison = compared(add(), add(), None, moved)
    assert comparison.approved
    text = re.sub(r"(?s).*</header>", "", render(comparison, form))
    assert "are the same build" in text[:150]
    assert "are the same build" not in render(compared(add(), add(), None, built("ef")), form)


def test_the_command_says_it_too_when_the_report_goes_to_a_file(cli):
    write_run(cli.folder / "run.h5", run(add()))
    said = cli("compare", "run.h5", "run.h5", "--allow-same-build", "-o", "a.html").stderr
    assert "same build" in said.partition("APPROVE: ")[2].splitlines()[1]


def test_other_options_or_another_delegate_do_not_hide_an_old_libarmnn():
    def notes(candidate):
        found = json.loads(render(compared(add(), add(), None, candidate), "json"))
        assert not found["same_build"]
        return found["notes"]

    assert "Both runs loaded the same Arm NN libraries." in notes({"options": {"number-of-threads": "2"}})
    libraries = {**ENVIRONMENT.armnn["libraries"], "/new/libarmnnDelegate.so": "ef" * 32}
    assert notes(built("", libraries=libraries)) == ["Both runs loaded the same libarmnn."]


@pytest.mark.parametrize("form", FORMATS)
def test_warnings_paths_and_the_memory_check_of_each_side_reach_every_format(form):
    base = {"library": "/old/delegate.so", "warnings": ["the clock is wrong"]}
    candidate = {"library": "/new/delegate.so", "warnings": [WARNING], "check_memory": True}
    text = render(compared(add(), add(), base, candidate), form)
    for fact in ("/old/delegate.so", "/new/delegate.so", "/lib/libarmnn.so.33", "In the base, the clock"):
        assert fact in text
    assert f"In the candidate, {WARNING}" in text
    assert "Memory check differs: off in the base, on in the candidate." in text


def test_the_warning_of_any_shard_survives_merging():
    records = add(), record("mul/one")
    whole = merge({"1": run(*records, shard=(1, 2)), "2": run(*records, shard=(2, 2), warnings=[WARNING])})
    assert compare(run(*records), whole).warnings == [f"in the candidate, {WARNING}"]
