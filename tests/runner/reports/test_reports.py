"""The text formats, held by snapshots, and what they do with hostile text."""

import datetime
import json
import os
import shlex
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from armnn_golden.patterns import EXACTLY, Selection
from armnn_runner.reports import FORMATS, render
from armnn_runner.reports.commands import rerun_command
from armnn_runner.reports.content import report_of
from armnn_runner.reports.formats.picture import error_map
from armnn_runner.reports.formats.text import render as render_text
from armnn_runner.runs.file_content import FileContent
from armnn_runner.runs.runfile import write_run
from armnn_runner.signoff.compare import compare
from armnn_runner.verdicts.failure import Failure
from armnn_runner.verdicts.gate import decide
from armnn_runner.verdicts.judge import STATUSES
from armnn_runner.worker.messages import Cost
from made_up_runs import HOSTILE, attempt, hostile_run, record, run, spoilt, timed, waivers

SUFFIXES = {"text": ".txt", "json": ".json", "junit": ".xml", "markdown": ".md"}
KNOWN = 'suites = ["pad"]\n[[expect]]\ncases = ["pad/*"]\nstatus = "mismatch"\nreason = "It pads with 0."\n'
WAIVERS = """
[[waive]]
cases = ["mean/*"]
reason = "No model of ours has MEAN."
until = 2027-06-30
[[waive]]
cases = ["add/*"]
reason = "A fix is promised."
until = 2025-01-31
"""


def candidate():
    return run(
        record("add/one", "mismatch"),
        record("add/two", attempts=(attempt(output=spoilt(np.nan, -np.inf)),), host="two"),
        record("gelu/one", "unsupported"),
        record("mean/one", "crash"),
        record("pad/one", "mismatch"),
        record("sum/one", reference=attempt(output=spoilt(5))),
        timed("tanh/one", [20, 20.2, 20.4]),
        record("tile/one", "partial"),
        label="23.08 rc2",
        options={"number-of-threads": "4"},
        left_out={"GpuAcc": "this Arm NN does not have it"},
        repeat=3,
        expectations={"sources": [("known.toml", KNOWN)], "suites": None},
    )


@pytest.fixture
def comparison():
    base = run(
        *(record(case) for case in ("abs/one", "add/one", "add/two", "gelu/one", "mean/one")),
        *(record(case, "mismatch") for case in ("pad/one", "sum/one")),
        timed("tanh/one", [10, 10.1, 10.2]),
        record("tile/one", "unsupported"),
        front_end="pyarmnn",
        repeat=3,
    )
    old, new = (
        replace(base, source=FileContent("old.h5", b"1")),
        replace(candidate(), source=FileContent("new.h5", b"2")),
    )
    compared = compare(old, new, waivers=waivers(WAIVERS), today=datetime.date(2026, 2, 1))
    return replace(compared, waivers_file=FileContent("waivers.toml", WAIVERS.encode()))


def strict_json(text):
    return json.loads(text, parse_constant=lambda token: pytest.fail(f"{token} is not JSON"))


def check(file_regression, subject, form, name):
    text = render(subject, form)
    if form == "json":
        text = json.dumps(strict_json(text), indent=1) + "\n"
    file_regression.check(text, basename=name, extension=SUFFIXES.get(form, ".toml"), encoding="utf-8")


@pytest.mark.parametrize("form", [*SUFFIXES, "expectations"])
def test_a_run(form, file_regression):
    check(file_regression, decide(candidate()), form, "run")


@pytest.mark.parametrize("form", SUFFIXES)
def test_a_comparison(form, comparison, file_regression):
    check(file_regression, comparison, form, "comparison")


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_names_the_goldens_and_marks_emulation(form):
    made = run(
        record("add/one"), emulated=True, goldens={"store": "/our/store", "version": 7, "hash": "9f" * 32}
    )
    for subject in (decide(made), compare(made, made)):
        text = render(subject, form)
        assert "/our/store" in text and "9f9f9f9f9f9f" in text
        assert ('"emulated": true' if form == "json" else "emulated aarch64") in text


def test_fifty_cases_of_one_fault_are_one_finding():
    thrown = [attempt("error", message=f"Layer {n}: [1,{n}] != [{n}]") for n in range(50)]
    records = [record(f"add/{n}", attempts=(each,)) for n, each in enumerate(thrown)]
    verdict = decide(run(*records, record("add/wrong", "mismatch"), record("mul/0", attempts=(thrown[0],))))
    findings = [(each.first.kind, each.operators, len(each.rows)) for each in report_of(verdict).findings]
    assert findings == [("mismatch", "ADD", 1), ("error", "ADD", 50), ("error", "MUL", 1)]
    brief = render_text(verdict, 3)
    assert brief.count("\nFAIL ") == 3 and "FAIL mul/0" in brief and "49 more" in brief


def test_junit_fails_a_run_that_no_case_fails():
    root = ElementTree.fromstring(render(decide(run(record("add/one", "unsupported"))), "junit"))
    assert root.get("failures") == "1"
    assert root.find(".//failure").get("message") == "Nothing passed on CpuRef."


def test_junit_repeats_each_message_in_the_text_that_gitlab_shows(comparison):
    for subject in (comparison, decide(candidate()), decide(run(record("add/one", "unsupported")))):
        outcomes = ElementTree.fromstring(render(subject, "junit")).findall(".//*[@message]")
        assert outcomes and all(each.text.startswith(each.get("message")) for each in outcomes)


def test_junit_has_the_time_of_a_load_and_an_inference_and_adds_them_up():
    made = run(
        timed("add/one", [10, 20, 90]), record("net/one", cost=Cost(1.5, 0.25, None)), record("mul/one")
    )
    root = ElementTree.fromstring(render(decide(made), "junit"))
    times = {each.get("name"): each.get("time") for each in root.iter("testcase")}
    assert times == {"add/one": "0.040", "net/one": "1.750", "mul/one": "0.000"}
    assert root.get("time") == root.find("testsuite").get("time") == "1.790"


@pytest.mark.parametrize("form", [*FORMATS, "expectations"])
def test_no_control_character_survives(form):
    text = render(decide(hostile_run()), form)
    assert "ring" in text
    assert not set(text) & set("\x00\x07\x1b\r\x9b\u202e\udc80\ufffe")


def test_hostile_text_stays_text_in_xml_and_markdown():
    comparison = compare(run(record("add/one")), hostile_run())
    failure = ElementTree.fromstring(render(comparison, "junit").encode()).find(".//failure")
    assert HOSTILE.partition("\x00")[0] in failure.text
    page = MarkdownIt("commonmark").enable("table").render(render(comparison, "markdown"))
    assert not any(tag in page for tag in ("<script", "<img", "<a ", "<em>"))
    assert page.count("<table>") == 3


@pytest.mark.parametrize("flags", [HOSTILE, "--target x; touch owned", "--target '$(touch owned)' -o owned"])
def test_the_rerun_command_is_one_command_whatever_the_run_file_says(flags, tmp_path):
    made = hostile_run(target_flags=flags)
    command = rerun_command(made.environment, made.records["add/one", "CpuRef"])
    (tmp_path / "armnn-golden").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "armnn-golden").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", command], cwd=tmp_path, env=path, capture_output=True, text=True)
    assert done.stdout.splitlines() == shlex.split(command)[1:]
    assert "-o" not in done.stdout.splitlines()
    assert [each.name for each in tmp_path.iterdir()] == ["armnn-golden"]


@pytest.mark.parametrize("case", ["add/rank=1", "add/odd-", "add/a+b,c"])
def test_the_rerun_command_selects_only_its_case(case):
    made = run(record(case))
    words = shlex.split(rerun_command(made.environment, made.records[case, "CpuRef"]))
    selection = Selection([EXACTLY + words[words.index("--case") + 1]])
    assert [selection.match(each) for each in (case, f"{case}0", f"logical_{case}")] == [True, False, False]


@pytest.mark.parametrize("shape", [(1,), (1, 7), (5, 2, 3), (1, 100_000), (1, 1, 224, 224, 3)])
def test_one_wrong_element_shows_in_a_small_picture(shape):
    errors = np.zeros(shape)
    errors.flat[-1] = 2
    drawn = error_map(Failure(0, "target", "golden", "values", "", 2, 1, "", errors=errors))
    assert drawn.rows * drawn.columns <= 24 * 64
    assert drawn.paths[1:] == ["", "", f"M{drawn.columns - 1} {drawn.rows - 1}h1"]


def test_the_picture_marks_each_element_by_its_own_limit():
    errors, limits = np.array([[5, 0.5]]), np.array([[10, 0.1]])
    drawn = error_map(
        Failure(0, "target", "golden", "values", "", 0.5, 0.1, "", errors=errors, limits=limits)
    )
    assert drawn.paths == ["M0 0h1", "", "", "M1 0h1"]


def test_a_sign_off_says_that_an_old_run_judged_a_model_only_by_its_outputs():
    whole = record("net/sample-0", legacy=True)
    made = run(whole._replace(case=whole.case._replace(tolerance="quantized-model")))
    assert render(compare(made, made), "text").count("judged a whole model only by its outputs") == 2


@pytest.mark.parametrize("made", [candidate(), hostile_run()], ids=["ordinary", "hostile"])
def test_a_run_passes_under_the_expectations_written_from_it(made):
    every = [record(f"all/{status}", status) for status in STATUSES[:-1]]
    records = *made.records.values(), *every
    text = render(decide(run(*records, interpreter=made.environment.interpreter)), "expectations")
    expectations = {"sources": [("first.toml", text)], "suites": None}
    verdict = decide(run(*records, interpreter=made.environment.interpreter, expectations=expectations))
    assert verdict.passed and not verdict.warnings


@pytest.mark.parametrize(
    ("statuses", "passed"), [('["mismatch", "pass"]', True), ('["mismatch", "crash"]', False)]
)
def test_repeats_may_disagree_only_among_the_expected_statuses(statuses, passed):
    expectations = {"sources": [("known.toml", KNOWN.replace('"mismatch"', statuses))], "suites": None}
    assert (
        decide(run(record("pad/one", "flaky"), record("add/one"), expectations=expectations)).passed == passed
    )


def test_the_command_judges_again_under_another_policy(cli):
    write_run(cli.folder / "run.h5", run(record("add/one", "mismatch")))
    rules = '[[rule]]\nabsolute = 1\n[[rule]]\nmatch = { case = "nothing/*" }\nabsolute = 2\n'
    (cli.folder / "loose.toml").write_text(rules)
    assert "FAIL add/one" in cli("report", "run.h5", code=1).stdout
    done = cli("report", "run.h5", "--policy", "loose.toml", "--format", "json")
    assert strict_json(done.stdout)["results"][0]["status"] == "pass"
    assert done.stderr == "Warning: loose.toml, rule 2 matches nothing\n"
    assert "[[expect]]" in cli("report", "run.h5", "--format", "expectations").stdout


@pytest.mark.parametrize("words", [("report", "new.h5"), ("compare", "old.h5", "new.h5")], ids=str)
def test_each_output_is_written_in_its_own_format(cli, words):
    write_run(cli.folder / "old.h5", run(record("add/one")))
    write_run(cli.folder / "new.h5", run(record("add/one", "mismatch")))
    starts = {"a.html": "<!doctype", "a.xml": "<?xml", "a.toml": "# ", "a.out": '{"format"'}
    outputs = [word for name in starts for word in ("-o", name)]
    assert "is an input" in cli.error(*words, *outputs, "-o", "new.h5")
    assert "fits no -o" in cli.error(*words, *outputs[:4], "--format", "json")
    assert not list(cli.folder.glob("a.*"))
    cli(*words, *outputs, "--format", "json", code=1)
    for name, start in starts.items():
        assert (cli.folder / name).read_text().startswith(start)


def test_junit_keeps_to_what_jenkins_allows(comparison):
    counts = {"name", "tests", "failures", "errors", "time"}
    # Of each element: the attributes that it must have, others that junit-10.xsd allows, and its children.
    rules = {
        "testsuites": (set(), counts, {"testsuite"}),
        "testsuite": (counts, {"skipped"}, {"properties", "testcase", "system-out"}),
        "properties": (set(), set(), {"property"}),
        "property": ({"name", "value"}, set(), set()),
        "testcase": ({"name", "time"}, {"classname"}, {"failure", "skipped", "system-out"}),
        "failure": (set(), {"type", "message"}, set()),
        "skipped": (set(), {"type", "message"}, set()),
        "system-out": (set(), set(), set()),
    }
    for subject in (comparison, decide(candidate()), decide(run(record("add/one", "unsupported")))):
        for element in ElementTree.fromstring(render(subject, "junit")).iter():
            required, optional, children = rules[element.tag]
            assert required <= element.attrib.keys() <= required | optional
            assert {child.tag for child in element} <= children


@pytest.mark.parametrize(
    ("store", "shown"),
    [("goldens", "/team/goldens"), ("../beside", "/beside"), ("/b/s", "/b/s"), ("", "built-in")],
)
def test_the_rerun_command_names_its_store_from_any_folder(store, shown):
    made = run(record("add/one"), folder="/team", goldens={"store": store, "version": 1, "hash": "ab"})
    words = shlex.split(rerun_command(made.environment, made.records["add/one", "CpuRef"]))
    assert words[words.index("--store") + 1] == shown
