"""The HTML page, in headless Chromium."""

import io
import math
import re
import shlex

import pypdf
import pytest
from playwright.sync_api import expect

from armnn_golden.policy import Policy
from armnn_runner.reports import render
from armnn_runner.signoff.compare import compare
from armnn_runner.verdicts.gate import decide
from made_up_runs import (
    ENVIRONMENT,
    HOSTILE,
    POLICY,
    TODAY,
    add,
    attempt,
    built,
    classified,
    compared,
    hostile_run,
    record,
    run,
    spoilt,
    waivers,
)

WAIVER = """
[[waive]]
cases = "mean/*"
reason = "No model of ours has MEAN."
ticket = "NN-7"
until = 2027-06-30
"""
PHONE = {"width": 390, "height": 844}


@pytest.fixture
def show(open_page):
    return lambda subject, *address, **settings: open_page(render(subject, "html"), *address, **settings)


def sign_off(passing=1, waiver=""):
    def side(**statuses):
        cases = ["add/one", "add/two", "mean/one", "pad/one", *(f"mul/{n}" for n in range(passing))]
        return [
            *(record(case, statuses.get(case.partition("/")[0], "pass"), "CpuAcc") for case in cases),
            *map(record, cases),
        ]

    base, candidate = run(*side(pad="mismatch")), run(*side(add="mismatch", mean="crash"), **built("ef"))
    return compare(base, candidate, waivers=waivers(waiver), today=TODAY)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def cases(page):
    return texts(page, "#results .id")


def row(page, case):
    return page.locator("#results > table > tbody > tr", has=page.locator(f".id:text-is('{case}')")).first


def filters(page):
    """What the controls show."""
    found = page.eval_on_selector_all("#filters [name]", "all => all.map((each) => [each.name, each.value])")
    return {name: value for name, value in found if value}


def test_a_reader_finds_the_decision_and_each_failure(show):
    page = show(sign_off())
    sections = page.eval_on_selector_all("section", "all => all.map((each) => each.id).join(' ')")
    assert sections == "decision next findings totals facts gaps matrix results waivers sign"
    assert texts(page, "#decision h2") == ["Reject"]
    assert texts(page, ".finding summary b") == ["ADD", "MEAN", "PAD"]
    assert page.locator(".finding[open] .map .level3").first.bounding_box()["width"] > 0
    page.click("[data-operator=ADD][data-backend=CpuAcc]")
    assert cases(page) == ["add/one", "add/two"]
    row(page, "add/two").click()
    assert "run --case add/two --target board --backend CpuAcc " in page.inner_text("#results .command")
    assert texts(page, "#results .values tr:nth-child(2) td") == ["step 1 [0, 0]", "0.7", "0.1", "0.1"]


def test_hostile_text_stays_text(show):
    page = show(decide(hostile_run()))
    for line in page.locator("#results tr[aria-expanded]").all():
        line.click()
    assert page.title().startswith("Run of ring")
    assert page.locator("script, img").count() == 2
    for selector in ("h1", "#results .remark", "#results .cause", "#matrix th"):
        assert HOSTILE.partition("\x00")[0] in "".join(texts(page, selector))
    page.locator("#matrix a").last.click()
    assert cases(page) == ["odd/one"]


def test_twenty_thousand_results_make_a_small_document(show):
    page = show(sign_off(passing=9996))
    assert texts(page, "#count") == ["20,000 of 20,000"]
    assert page.locator("*").count() < 1000
    page.click("#more")
    assert len(cases(page)) == 50
    page.fill("[name=search]", "mul/9995")
    assert cases(page) == ["mul/9995"] * 2


def test_the_keyboard_goes_through_the_table_and_out(show):
    page = show(sign_off(passing=20))
    row(page, "add/one").focus()
    page.keyboard.press("Tab")
    expect(row(page, "add/two")).to_be_focused()
    for key, panels in (("Enter", 1), ("Space", 0), ("Space", 1)):
        page.keyboard.press(key)
        assert page.locator("#results .details").count() == panels
    page.keyboard.press("Shift+Tab")
    expect(row(page, "add/one")).to_be_focused()
    for stop in (
        row(page, "add/two"),
        page.locator("#results .copy"),
        row(page, "mean/one"),
        page.locator("#more"),
    ):
        page.keyboard.press("Tab")
        expect(stop).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#results > table > tbody > tr").nth(26)).to_be_focused()


def printed(page):
    """The PDF's text, the size in points of its smallest, and its number of pages."""
    sizes = []

    def measure(text, placement, text_placement, font, size):
        if text.strip():
            sizes.append(size * math.hypot(*placement[:2]) * math.hypot(*text_placement[:2]))

    pages = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    text = " ".join(each.extract_text(visitor_text=measure) for each in pages)
    return " ".join(text.split()), min(sizes), len(pages)


@pytest.mark.parametrize("scripts", [True, False])
def test_the_printout_is_legible_and_whole_whatever_is_folded(show, scripts):
    page = show(sign_off(300, WAIVER), java_script_enabled=scripts, color_scheme="dark")
    for selector in (".finding[open] > summary", ".group[open] > summary"):
        while page.locator(selector).count():
            page.locator(selector).first.click()
    text, smallest, pages = printed(page)
    for words in ("wrong values", "add/one, add/two", "SIGSEGV at invoke", "Waived: No model", "mean/one"):
        assert words in text
    assert "mul/17" not in text and pages <= 3
    assert smallest > 8.9
    assert not page.locator(".group[open]").count()
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_the_rerun_command_judges_as_the_page_does_and_can_be_copied(show, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = {
        "policy": (*POLICY, ("loose.toml", "[[rule]]\nabsolute = 1\n")),
        "goldens": {**ENVIRONMENT.goldens, "store": str(tmp_path / "goldens")},
        "check_memory": True,
    }
    strict = Policy([*POLICY, ("strict rules.toml", "[[rule]]\nabsolute = 0\n")])
    comparison = compared(add(), add("mismatch"), made, made, policy=strict)
    for subject in (comparison, decide(comparison.candidate, strict)):
        page = show(subject)
        page.click(".finding .copy")
        expect(page.locator(".finding .copy")).to_have_text("Copied")
        page.press("[name=search]", "Control+V")
        command = page.input_value("[name=search]")
        assert command == page.inner_text(".finding .command")
        assert (
            f"--check-memory --policy '{tmp_path}/strict rules.toml' --store {tmp_path}/goldens " in command
        )
        assert "loose" not in command


def test_a_case_that_lost_one_operator_fails_when_rerun(show):
    page = show(compared(add(), add("partial")))
    assert "--require-delegation" in shlex.split(page.inner_text(".finding .command"))


def test_each_row_gives_its_own_cause_and_each_heading_one_count(show):
    def side(*changed):
        graph = record("graphs/one", "unsupported")
        graph = graph._replace(case=graph.case._replace(operators=("PAD", "CONV_2D")))
        same = [*map(record, ["add/1", "add/2", "abs/1", "sum/1", "tile/1"]), record("gelu/1", "mismatch")]
        return run(*{each.key: each for each in (*same, graph, *changed)}.values())

    thrown = [record(f"add/{n}", attempts=(attempt("error", message=f"Layer {n} is bad"),)) for n in (1, 2)]
    nudged = record("sum/1", attempts=(attempt(output=spoilt(0.1000001)),))
    declined = record("gelu/1", "unsupported"), record("tile/1", "unsupported")
    page = show(compare(side(), side(*thrown, nudged, *declined)))

    causes = dict(zip(cases(page), texts(page, "#results .cause"), strict=True))
    assert (causes["add/1"], causes["add/2"]) == ("Layer 1 is bad", "Layer 2 is bad")
    assert "for example, Layer 1 is bad" in page.inner_text(".finding summary")
    assert causes["graphs/one"] == "the delegate leaves it to TFLite"
    row(page, "graphs/one").click()
    assert "left to TFLite: PAD, CONV_2D" in page.inner_text("#results .details")

    totals = dict(zip(texts(page, "#totals a span"), texts(page, "#totals b"), strict=True))
    assert totals == {"Blocking": "3", "Not run by the backend": "2", "Right": "2"}
    assert totals.keys() & set(texts(page, ".group h3")) == {"Blocking"}
    gaps = texts(page, "#gaps li")
    assert "Arm NN did not run 2 of 7 cases on CpuRef." in gaps
    assert "Left out by --backend: CpuAcc, GpuAcc." in gaps
    assert "On CpuRef it ran no case of GELU, TILE, models in graphs/." in gaps
    assert "graphs" not in texts(page, "#matrix th, [name=operator] option")


def test_every_filter_shows_in_the_controls_and_the_address(show):
    page = show(sign_off())
    page.select_option("[name=status]", "crash")
    assert cases(page) == ["mean/one"]
    page.click("[type=reset]")
    assert (len(cases(page)), filters(page)) == (10, {})
    page.fill("[name=search]", "cpuref ADD")
    assert texts(page, "#results .backend") == ["CpuRef"] * 2
    page.click(".finding[open] [data-finding='2']")
    assert (cases(page), filters(page)) == (["mean/one"], {"finding": "2"})
    assert "MEAN on CpuAcc" in page.inner_text("[name=finding] :checked")
    page.fill("[name=search]", "one")
    page.click("nav >> text=Sign")
    expect(page.locator("#sign")).to_be_in_viewport()
    assert cases(page) == ["mean/one"]

    colleague = show(sign_off(), "#" + page.url.partition("#")[2])
    assert (cases(colleague), filters(colleague)) == (["mean/one"], {"search": "one", "finding": "2"})
    stranger = show(sign_off(), "#results&operator=%3Cb%3E&search=%&odd")
    assert (cases(stranger), filters(stranger)) == ([], {"search": "%", "operator": "<b>"})
    expect(stranger.locator("#none")).to_be_in_viewport()


def test_back_and_forward_move_the_controls_and_the_table_together(show):
    page = show(sign_off())
    page.select_option("[name=kind]", "regressed")
    page.locator("[name=search]").press_sequentially("mean")
    page.goto("about:blank")
    regressed, mean = {"kind": "regressed"}, {"kind": "regressed", "search": "mean"}
    steps = [(page.go_back, mean, 1), (page.go_back, regressed, 3), (page.go_back, {}, 10)]
    for move, chosen, count in [*steps, (page.go_forward, regressed, 3), (page.reload, regressed, 3)]:
        move()
        expect(page.locator("#results .id")).to_have_count(count)
        assert filters(page) == chosen


def test_a_renewed_waiver_is_no_reason_to_reject_and_a_waived_row_says_why(show):
    page = show(sign_off(waiver=WAIVER.replace("2027", "2020") + WAIVER))
    assert "Reject" in page.inner_text("#decision") and "expired" not in page.inner_text("#decision")
    assert texts(page, "#waivers .tag") == ["renewed", "used"]
    assert "Waived: No model of ours has MEAN. (NN-7)" in row(page, "mean/one").inner_text()


OFF_SCREEN = """() => [...document.querySelectorAll("body *")]
  .filter((each) => each.checkVisibility() && each.getBoundingClientRect().right > 390.5)
  .map((each) => each.outerHTML.slice(0, 80))"""
BROKEN_NUMBERS = r"""() => {
  const broken = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.parentElement.closest("code, script")) continue;
    for (const number of node.data.matchAll(/\b\d[\d.,]*(e[-+]\d+|-\d\d-\d\d)?\b/g)) {
      const range = new Range();
      range.setStart(node, number.index);
      range.setEnd(node, number.index + number[0].length);
      if (range.getClientRects().length > 1) broken.push(node.parentElement.outerHTML);
    }
  }
  return broken;
}"""


def test_on_a_phone_nothing_is_off_screen_and_no_number_is_broken(show):
    wrong = attempt(output=spoilt(-1.2345678e-20, 3.4028235e38))
    long = "unidirectional_sequence_lstm/steps-cifg+peephole+projection+norm-float32"
    thrown = attempt("error", message=" ".join(f"{'x' * n} 1.2345e-05" for n in range(9)))
    records = record(long, attempts=(wrong,)), record("mean/one", attempts=(thrown,))
    candidate = run(*records, library="/opt/" + "armnn/" * 20 + "libarmnnDelegate.so")
    base = run(record(long), record("mean/one"))
    page = show(compare(base, candidate, waivers=waivers(WAIVER), today=TODAY), viewport=PHONE)
    for line in page.locator("#results tr[aria-expanded]").all():
        line.click()
    assert page.evaluate(OFF_SCREEN) == []
    assert page.evaluate(BROKEN_NUMBERS) == []
    assert "Rule: relative = 1e-05 (default" in page.inner_text("#results")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


COLOURS = """() => [...document.querySelectorAll("body *")]
  .filter((each) => each.checkVisibility() && [...each.childNodes].some((node) => node.data?.trim()))
  .map((each) => {
    let behind = each;
    while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)") behind = behind.parentElement;
    return [getComputedStyle(each).color, getComputedStyle(behind).backgroundColor];
  })"""


def luminance(colour):
    red, green, blue = ((int(each) / 255) ** 2.2 for each in re.findall(r"\d+", colour)[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_theme_is_legible(show, scheme):
    page = show(sign_off(waiver=WAIVER), color_scheme=scheme)
    paper = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (paper < 0.05) == (scheme == "dark")
    for pair in page.evaluate(COLOURS):
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_a_scorecard_fits_a_phone_and_a_sample_is_found_by_its_file(show):
    suite = "a_model_whose_name_is_" + "very_" * 12 + "long"
    models = {suite: {"left_out": [HOSTILE]}}
    base, candidate = (run(*classified(marks, suite), models=models) for marks in ("++++", "+++-"))
    page = show(compare(base, candidate), "#results&search=sample-3.png", viewport=PHONE)
    assert texts(page, ".card tr:has(th:text-is('Accuracy')) td") == ["100.0%", "75.0%"]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert cases(page) == [f"{suite}/sample-3"]
    assert page.title() != "owned"


@pytest.mark.parametrize("size", [{"width": 375, "height": 667}, {"width": 1280, "height": 720}])
def test_the_first_screen_has_the_decision_its_first_reason_and_the_next_step(show, size):
    comparison = sign_off()
    for subject in (comparison, decide(comparison.candidate)):
        page = show(subject, viewport=size)
        for part in ("#decision h2", "#decision li", "#next .command"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)
        assert "add/one" in page.inner_text("#next")


def test_an_expected_failure_says_so_in_words(show):
    listed = '[[expect]]\ncases = ["add/two"]\nstatus = "mismatch"\nreason = "Known."\n'
    made = run(
        record("add/one", "mismatch"),
        record("add/two", "mismatch"),
        expectations={"sources": [("known.toml", listed)], "suites": ["add"]},
    )
    page = show(decide(made))
    assert "blocks" in row(page, "add/one").inner_text() and "known" in row(page, "add/two").inner_text()
