"""What a waiver accepts, what happens when it expires, and the drafts that compare writes."""

import json

import pytest
import tomli

from armnn_golden.errors import GoldenError
from armnn_runner.reports import FORMATS, render
from armnn_runner.runs.runfile import write_run
from armnn_runner.signoff.compare import compare
from made_up_runs import TODAY, add, between, compared, hostile_run, record, run, waivers

WAIVER = '[[waive]]\ncases = ["add/*"]\nchange = "regressed"\nreason = "Unused."\nuntil = 2027-06-30\n'
EXPIRED = WAIVER.replace("06-30", "06-29")
ANY_CHANGE = EXPIRED.replace('change = "regressed"\n', "")


@pytest.mark.parametrize(
    ("text", "state"),
    [
        (WAIVER, "used"),
        (WAIVER.replace("2027-06-30", '"2027-06-30"').replace("regressed", "Regressed"), "used"),
        (WAIVER.replace('cases = ["add/*"]', 'operator = "add"'), "used"),
        (WAIVER + 'operator = ["SUB", "ADD"]\n', "used"),
        (EXPIRED, "expired"),
        (WAIVER.replace("regressed", "new_failure"), "unused"),
        (WAIVER.replace("add/*", "add"), "unused"),
        (WAIVER.replace("add/*", "mul/*") + 'operator = "ADD"\n', "unused"),
        (WAIVER + 'operator = "ADD_N"\n', "unused"),
        (WAIVER + 'backend = "GpuAcc"\n', "unused"),
    ],
)
def test_a_waiver_holds_for_what_it_names_through_its_last_day(text, state):
    comparison = compare(run(add()), run(add("mismatch")), waivers=waivers(text), today=TODAY)
    assert [use.state for use in comparison.waivers] == [state]
    assert comparison.approved == comparison.changes[0].waived == (state == "used")
    assert len(comparison.warnings) == (state != "used")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WAIVER.replace("Unused.", " "), "'reason' is missing"),
        (WAIVER.partition("until")[0], "'until' is missing"),
        (WAIVER.replace('cases = ["add/*"]', ""), "'cases' is missing"),
        (WAIVER.replace('cases = ["add/*"]', "operator = []"), "'operator' is missing or empty"),
        (WAIVER + "ticket = true", "'ticket' must be text"),
        (WAIVER.replace("2027-06-30", '"soon"'), "must be a date"),
        (WAIVER.replace("regressed", "regresed"), "did you mean 'regressed'"),
        (WAIVER.replace("until", "untill"), "did you mean 'until'"),
    ],
)
def test_a_bad_waiver_is_refused(text, message):
    with pytest.raises(GoldenError, match=rf"waivers\.toml, waive 1: .*{message}"):
        waivers(text)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("ticket", ['"NN-4711"', "4711"])
def test_every_format_gives_the_ticket(form, ticket):
    comparison = compared(add(), add("mismatch"), waivers=waivers(f"{WAIVER}ticket = {ticket}"))
    assert "4711" in render(comparison, form)


@pytest.mark.parametrize(
    ("status", "text", "outcome"),
    [
        ("mismatch", WAIVER, ("still_failing", "approve")),
        ("mismatch", EXPIRED, ("still_failing", "reject")),
        ("crash", ANY_CHANGE, ("still_failing", "reject")),
        ("error", EXPIRED.replace("regressed", "new_failure"), ("still_failing", "reject")),
        ("mismatch", EXPIRED.replace('cases = ["add/*"]', 'operator = "ADD"'), ("still_failing", "reject")),
        ("mismatch", EXPIRED + WAIVER, ("still_failing", "approve")),
        ("mismatch", WAIVER.replace("regressed", "still_failing") + EXPIRED, ("still_failing", "approve")),
        ("mismatch", EXPIRED + WAIVER.replace("add/*", "add/two"), ("still_failing", "reject")),
        ("mismatch", EXPIRED + WAIVER + 'backend = "GpuAcc"', ("still_failing", "reject")),
        ("mismatch", EXPIRED + WAIVER.replace("regressed", "slower"), ("still_failing", "reject")),
        ("mismatch", EXPIRED.replace("regressed", "slower"), ("still_failing", "approve")),
        ("mismatch", EXPIRED + 'backend = "GpuAcc"', ("still_failing", "approve")),
        ("unsupported", EXPIRED.replace("regressed", "lost_support"), ("lost_support", "reject")),
        ("partial", EXPIRED.replace("regressed", "lost_support"), ("lost_support", "reject")),
        ("unsupported", (EXPIRED + WAIVER).replace("regressed", "lost_support"), ("lost_support", "approve")),
        ("unsupported", ANY_CHANGE, ("unchanged", "approve")),
        ("pass", EXPIRED.replace("regressed", "lost_support"), ("unchanged", "approve")),
    ],
)
def test_once_a_waived_release_is_the_base_its_waivers_still_expire(status, text, outcome):
    assert between(add(status), add(status), waivers=waivers(text)) == outcome


def test_a_waiver_of_a_lasting_fault_is_not_called_unused_until_that_is_fixed():
    lasting = compared(add("mismatch"), add("mismatch"), waivers=waivers(WAIVER))
    assert (lasting.waivers[0].state, lasting.warnings) == ("used", [])
    fixed = compared(add("mismatch"), add(), waivers=waivers(WAIVER + EXPIRED))
    assert ([use.state for use in fixed.waivers], fixed.approved) == (["unused", "expired"], True)


def test_the_reasons_count_only_what_no_waiver_has_renewed():
    failing = run(record("add/one", "mismatch"), record("add/two", "mismatch"), record("mul/fine"))
    text = EXPIRED + WAIVER.replace("add/*", "add/two")
    report = render(compare(failing, failing, waivers=waivers(text), today=TODAY), "text")
    assert "Still failing after a waiver has expired: 1 case of ADD." in report
    assert "A waiver of 1 change expired on 2027-06-29." in report


def test_a_draft_loads_only_when_completed_and_then_approves(cli):
    cases = {"add/one": "mismatch", "add/two": "mismatch", "mean/one": "crash", "pad/one": "unsupported"}
    write_run(cli.folder / "old.h5", run(*map(record, cases), record("abs/gone")))
    write_run(cli.folder / "new.h5", run(*map(record, cases, cases.values())))
    sides = "compare", "old.h5", "new.h5", "--allow-same-build"
    draft = cli(*sides, "--format", "waivers", code=1).stdout
    assert [(each["change"], each["cases"]) for each in tomli.loads(draft)["waive"]] == [
        ("regressed", ["add/*"]),
        ("regressed", ["mean/one"]),
        ("lost_support", ["pad/one"]),
        ("not_compared", ["abs/gone"]),
    ]
    file = cli.folder / "w.toml"
    cli(*sides, "-o", file, code=1)
    assert "'reason' is missing" in cli.error(*sides, "--waivers", file)
    file.write_text(file.read_text().replace('reason = ""', 'reason = "Accepted."'))
    assert "'until' is missing" in cli.error(*sides, "--waivers", file)
    file.write_text(file.read_text().replace('until = ""', "until = 2999-01-01"))
    found = json.loads(cli(*sides, "--waivers", file, "--format", "json").stdout)
    assert {each["state"] for each in found["waivers"]} == {"used"}
    assert tomli.loads(cli(*sides, "--waivers", file, "--format", "waivers").stdout) == {}


def test_hostile_text_stays_a_comment_in_a_draft():
    draft = tomli.loads(render(compare(run(add()), hostile_run()), "waivers"))
    assert [each["cases"] for each in draft.pop("waive")] == [["add/one"], ["odd/one"]]
    assert not draft
