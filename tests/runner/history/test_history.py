"""What a history makes of runs, and its page in headless Chromium."""

import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

import armnn_golden
from armnn_golden.errors import GoldenError
from armnn_golden.policy import load_policy
from armnn_runner.history import FORMATS, render
from armnn_runner.history.content import history_of
from armnn_runner.runs.runfile import write_run
from armnn_runner.targets import install
from armnn_runner.worker.messages import Cost
from made_up_runs import (
    ENVIRONMENT,
    HOSTILE,
    POLICY,
    add,
    attempt,
    built,
    classified,
    hostile_run,
    record,
    run,
    spoilt,
)

FORMAT_1 = Path(__file__).parents[2] / "format_1"


def release(number, *records, host="one", build=None, **changes):
    """A run with a case that always passes. Each number is another build, unless `build` names one."""
    made = [each for each in records if each]
    fine = record("mul/fine", backend=made[0].backend if made else "CpuRef")
    machine = {**ENVIRONMENT.machine, "host": host}
    settings = {
        "label": f"r{number}",
        "machine": machine,
        **built(f"{number if build is None else build:02}"),
    }
    return run(*made, fine, **settings | changes)


def series(*steps):
    """Releases of one case. A step is a status, None for a run without the case, or a record."""
    return [release(n, add(each) if isinstance(each, str) else each) for n, each in enumerate(steps)]


@pytest.fixture
def history(tmp_path):
    def of(runs, **arguments):
        paths = [tmp_path / f"{number}.h5" for number in range(len(runs))]
        for path, each in zip(paths, runs, strict=True):
            write_run(path, each)
        return history_of(paths, **arguments)

    return of


def as_json(history):
    return json.loads(render(history, "json"))


def courses(history):
    periods = (period for fault in as_json(history)["faults"] for period in fault["places"][0]["spells"])
    return sorted(
        ((each["last_good"], each["first_bad"], each["state"], each["since"]) for each in periods),
        key=lambda course: course[1],
    )


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        (["pass", "pass"], []),
        (["unsupported", "pass"], []),
        (["pass", "missing", "pass"], []),
        (["pass", "crash", "crash"], [(0, 1, "open", None)]),
        (["pass", None, "crash"], [(0, 2, "open", None)]),
        (["unsupported", "crash"], [(None, 1, "open", None)]),
        (["pass", add("crash", content="new")], [(None, 1, "open", None)]),
        (["mismatch", "mismatch", "pass"], [(None, 0, "fixed", 2)]),
        (["crash", None, "missing", "unsupported", "pass"], [(None, 0, "fixed", 4)]),
        (["crash", "pass", "crash"], [(None, 0, "fixed", 1), (1, 2, "open", None)]),
        (["crash", "unsupported", "crash"], [(None, 0, "open", None)]),
        (["pass", "unsupported"], [(0, 1, "open", None)]),
        (["pass", "partial", "partial"], [(0, 1, "open", None)]),
        (["pass", "unsupported", "partial", "pass"], [(0, 1, "fixed", 3)]),
        # None of these is a fix.
        (["crash", None], [(None, 0, "not_run", 1)]),
        (["crash", "missing"], [(None, 0, "not_run", 1)]),
        (["crash", "unsupported"], [(None, 0, "declined", 1)]),
        (["crash", "host_error"], [(None, 0, "declined", 1)]),
        (["mismatch", "partial"], [(None, 0, "declined", 1)]),
        (["crash", add(content="new")], [(None, 0, "changed", 1)]),
        (["crash", None, add(content="new")], [(None, 0, "changed", 2)]),
        (["crash", add("unsupported", content="new"), add(content="new")], [(None, 0, "changed", 2)]),
        (["pass", "unsupported", add(content="new")], [(0, 1, "changed", 2)]),
    ],
)
def test_the_course_of_a_fault(history, steps, wanted):
    found = history(series(*steps))
    assert courses(found) == wanted
    is_fixed = any(state == "fixed" for _, _, state, _ in wanted)
    for form in ("text", "markdown"):
        assert ("fixed in r" in render(found, form)) == is_fixed


@pytest.mark.parametrize(
    ("steps", "first_bad"),
    [
        (["pass", "crash"], 1),
        (["crash", "pass"], None),
        (["crash", "pass", "error", "crash"], 2),
        (["pass", "unsupported"], 1),
        (["crash", None], 0),
        (["crash", "missing", None, "crash"], 0),
        (["pass", "missing", "crash"], 2),
        (["pass", "missing"], 1),
    ],
)
def test_a_case_that_is_ever_not_right_is_listed(history, steps, first_bad):
    found = as_json(history(series(*steps)))
    assert found["cases"] == [
        {"case": "add/one", "backend": "CpuRef", "statuses": steps, "first_bad": first_bad}
    ]
    assert [(each["label"], each["host"]) for each in found["runs"][:2]] == [("r0", "one"), ("r1", "one")]


def test_a_looser_policy_fixes_nothing_unless_it_is_asked_for(history, tmp_path):
    loose = "[[rule]]\nabsolute = 9\n"
    runs = [release(0, add("mismatch")), release(1, add("mismatch"), policy=(*POLICY, ("loose", loose)))]
    found = history(runs)
    assert courses(found) == [(None, 0, "open", None)] and "different policies" in found.notes[0]
    (tmp_path / "loose.toml").write_text(loose)
    assert courses(history(runs, policy=load_policy(tmp_path / "loose.toml"))) == []


def test_a_looser_class_in_the_goldens_fixes_nothing(history):
    policy = (*POLICY, ("mine", '[[rule]]\nmatch = { class = "accumulating" }\nabsolute = 9\n'))
    wrong = add("mismatch")
    excused = wrong._replace(case=wrong.case._replace(tolerance="accumulating"))
    found = history([release(0, wrong, policy=policy), release(1, excused, policy=policy)])
    assert courses(found) == [(None, 0, "changed", 1)]


def test_a_fault_that_grows_or_changes_its_cause_says_when(history):
    grown = add(attempts=(attempt(output=spoilt(70, 30)),))
    text = render(history(series("pass", "mismatch", grown, "crash")), "text")
    assert "last right in r0, bad from r1, worse in r2, r3, with this cause since r3\n" in text


def test_cases_that_come_and_go(history):
    def varying(runs):
        return [each["within_one_build"] for each in as_json(history(runs))["come_and_go"]]

    one_build = [release(0, add("crash")), release(1, add(), build=0)]
    assert courses(history(one_build)) == [(None, 0, "unsteady", 1)]
    assert varying(one_build) == varying(one_build[::-1]) == varying(series("flaky")) == [True]
    back_again = [*series("crash", "crash"), release(2, add(), build=0)]
    assert courses(history(back_again)) == [(None, 0, "unsteady", 2)] and varying(back_again) == [True]
    assert varying(series("crash", "pass", "crash")) == [False]
    assert varying(series("pass", "crash", "pass")) == varying(series("crash", "pass", "unsupported")) == []


def test_cases_that_are_added_dropped_or_changed(history):
    found = history([release(0, add(), record("abs/one")), release(1, add(content="new"), record("pad/one"))])
    cell = as_json(found)["runs"][1]["backends"]["CpuRef"]
    assert cell == {
        "counts": {"pass": 3},
        "added": ["pad/one"],
        "dropped": ["abs/one"],
        "changed": ["add/one"],
    }
    assert "r1 on one CpuRef: 1 dropped: abs/one" in render(found, "text")


def boards():
    """ADD breaks in r1 on two boards. It stays right on a third, and a fourth declines it."""
    later = {"a": "crash", "b": "crash", "c": "pass", "d": "unsupported"}
    first = [release(0, add("unsupported" if host == "d" else "pass"), host=host) for host in later]
    return [*first, *(release(1, add(status), host=host) for host, status in later.items())]


def test_a_fault_is_one_over_boards_and_says_how_the_others_fare(history):
    found = history([*boards(), release(7, add("error", backend="GpuAcc"), host="a")])
    fault = as_json(found)["faults"][0]
    assert [(each["board"], each["spells"][0]["first_bad"]) for each in fault["places"]] == [
        ("a", 4),
        ("b", 5),
    ]
    reach = "on a CpuRef, b CpuRef; fails too on a GpuAcc (other releases); right on c CpuRef; untested on d"
    assert reach in render(found, "text")
    assert "| r1 | 1 right, 1 wrong, 0 untested; 1 newly bad |  | 1 right," in render(found, "markdown")


def test_another_board_or_backend_is_no_fix(history):
    runs = [release(0, add("crash")), release(1, add(), host="two"), release(2, add(backend="CpuAcc"))]
    assert courses(history(runs)) == [(None, 0, "open", None)]
    assert as_json(history([*runs, release(3, add("crash"))]))["cases"][0]["first_bad"] == 0
    assert "--by-cpu" in history(runs).notes[0]
    assert courses(history(runs, by_cpu=True)) == [(None, 0, "fixed", 1)]
    assert courses(history([runs[0], release(1, add(), emulated=True)])) == [(None, 0, "open", None)]


def test_releases_of_one_name_are_told_apart(history):
    nightly = [release(n, label="nightly", build=build) for n, build in enumerate([1, 2, 2])]
    assert history(nightly).grid.releases == [
        "nightly (libarmnn 01010101)",
        "nightly (libarmnn 02020202)",
        "nightly (libarmnn 02020202) #2",
    ]
    assert history([nightly[0], release(5, label="nightly", host="two")]).grid.releases == ["nightly"]


def test_what_is_doubtful_is_noted(history):
    found = history([release(0, add("missing"), created="2026-02"), release(1, add(), created="2026-01")])
    assert "1.h5 was made before" in found.notes[0] and "0.h5: the run is unfinished" in found.notes[1]


def test_runs_of_format_1(cli):
    files = FORMAT_1 / "run.h5", FORMAT_1 / "torn.h5.journal"
    cli("history", *files, "-o", "history.json", "-o", "history.html")
    found = json.loads((cli.folder / "history.json").read_text())
    cases = {each["case"]: (each["statuses"], each["first_bad"]) for each in found["cases"]}
    assert cases["lstm/steps-plain-float32"] == (["mismatch", "mismatch"], 0)
    assert cases["mine/sample-0"] == (["pass", "missing"], 1)
    assert {each["state"] for each in found["faults"]} == {"open"}
    assert [each["suite"] for each in found["models"]] == ["mine", "mine"]


def test_a_damaged_run_is_refused_by_name(tmp_path):
    (tmp_path / "cut.h5").write_bytes((FORMAT_1 / "run.h5").read_bytes()[:-9])
    with pytest.raises(GoldenError, match=r"cut\.h5: damaged"):
        history_of([FORMAT_1 / "run.h5", tmp_path / "cut.h5"])


def test_a_run_files_text_stays_text(history, open_page):
    odd = hostile_run(machine={**ENVIRONMENT.machine, "host": HOSTILE}, warnings=[HOSTILE])
    found = history([odd, release(1, *classified("+")), odd])
    for form in FORMATS:
        assert not set(render(found, form)) & set("\x00\x07\x1b\r\x9b\u202e\udc80\ufffe")
    markdown = MarkdownIt("commonmark").enable("table").render(render(found, "markdown"))
    assert not any(tag in markdown for tag in ("<script", "<img", "<a ", "<em>"))
    page = open_page(render(found, "html"))
    expect(page.locator("h1")).to_contain_text("</script>")
    assert (page.title(), page.locator("img").count()) == ("History of 3 runs on 2 boards", 0)


def test_a_models_figures_are_plotted(history, open_page):
    def pets(number, marks, seconds):
        return release(number, *classified(marks, cost=Cost(0.1, seconds, 3e6)))

    unfinished = [each._replace(attempts=()) for each in classified("+++++")]
    runs = [pets(0, "++++", 0.002), pets(1, "++--", 0.004), pets(2, "++++-", 0.004), release(3, *unfinished)]
    page = open_page(render(history(runs), "html"), viewport={"width": 390, "height": 844})
    accuracy, inference, memory = page.locator("#plots figure").all()

    def values(figure):
        return [text.split(": ")[1].split(" (")[0] for text in figure.locator("title").all_text_contents()]

    assert values(accuracy) == ["100.0%", "50.0%", "80.0%"]
    assert (values(inference), values(memory)) == (["2 ms", "4 ms", "4 ms"], ["3.0 MB"] * 3)
    best, worst, between = (each.bounding_box()["y"] for each in accuracy.locator("circle").all())
    assert best < between < worst
    # The third run has other samples.
    assert [each for each in accuracy.locator("g path").get_attribute("d") if each in "ML"] == list("MLM")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_fault_that_came_back_leads_with_its_present_start(history):
    text = render(history(series("pass", "pass", "mismatch", "pass", "pass", "mismatch", "mismatch")), "text")
    assert "Bisect between r4 and r5" in text.splitlines()[-1]


def test_so_does_one_that_the_same_build_had_right_in_between(history):
    runs = [*series("pass", "crash"), release(2, add(), build=1), release(3, add("crash"))]
    assert courses(history(runs)) == [(0, 1, "unsteady", 2), (2, 3, "open", None)]


def test_what_one_change_broke_is_one_fault(history):
    cases = {"add/one": "mismatch", "pad/one": "crash", "mean/one": "error"}
    found = history([release(0, *map(record, cases)), release(1, *map(record, cases, cases.values()))])
    assert len(as_json(found)["faults"]) == 1


def test_the_page_answers_first_and_keeps_its_search(history, open_page):
    def nightly(day, host, *records):
        return release(day, *records, host=host, label=f"nightly-build-2026-12-{day:02}")

    runs = [nightly(1, "rock", add()), nightly(2, "rock", add("mismatch"))]
    runs += [nightly(day, "pi", record("pad/one", "crash")) for day in (1, 2)]
    page = open_page(render(history(runs), "html"), viewport={"width": 375, "height": 667})
    expect(page.locator("#next")).to_be_in_viewport(ratio=1)
    expect(page.locator("#releases")).to_contain_text("12-02")
    page.get_by_label("Search").fill("rock")
    page.reload()
    expect(page.locator(".finding:visible b")).to_have_text(["ADD"])
    page.emulate_media(media="print")
    expect(page.locator("#narrowed")).to_be_visible()


def test_the_api_gives_the_same(history, tmp_path):
    wanted = as_json(history(series("pass", "crash")))
    assert armnn_golden.history(tmp_path / "0.h5", tmp_path / "1.h5").faults == wanted["faults"]


def test_half_pixel_resize_is_wrong_in_both_parsers_and_fixed_in_the_delegate(cli, open_page):
    targets = ("pyarmnn-20.08", "pyarmnn-23.08", "armnn-23.08")
    cases = ["resize_bilinear/half_pixel_up-float32", "add/scalar-float32"]
    for target in targets:
        install.install(target)
        armnn_golden.run(target, backends="CpuRef", select=cases, output=cli.folder / f"{target}.h5")
    cli("history", *(f"{target}.h5" for target in targets), "-o", "history.html")
    page = open_page((cli.folder / "history.html").read_text())
    expect(page.locator("#releases tr > th:first-child")).to_have_text(["", *targets])
    expect(page.locator("#unsteady")).to_contain_text("add/scalar-float32")
    page.get_by_label("Search").fill("half_pixel RESIZE")
    expect(page.locator(".group:visible h3")).to_have_text(["Fixed"])
    fault = page.locator(".finding:visible")
    expect(fault.locator("b")).to_have_text("RESIZE_BILINEAR")
    story = "first bad in pyarmnn-20.08, fixed in armnn-23.08 (with another front end)"
    expect(fault.locator(".story")).to_have_text(story)
    wrong, right = fault.locator(".strip i").all()
    assert wrong.get_attribute("title") == "pyarmnn-20.08 to pyarmnn-23.08: mismatch"
    assert right.get_attribute("title") == "armnn-23.08: pass"
    assert wrong.bounding_box()["width"] == 2 * right.bounding_box()["width"] > 0
