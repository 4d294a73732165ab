"""The HTML page, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from armnn_runner.reports import render
from armnn_runner.signoff.compare import compare
from armnn_runner.verdicts.gate import decide
from made_up_runs import HOSTILE, hostile_run, record, run

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
)
PROBE = """<script>
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const cases = () => all("#results .id").map((cell) => cell.textContent);
function set(name, value) {
  one(`[name=${name}]`).value = value;
  one(`[name=${name}]`).dispatchEvent(new Event("input", { bubbles: true }));
}
const seen = {};
try { STEPS } catch (error) { seen.error = String(error); }
document.body.replaceChildren(JSON.stringify(seen));
</script>"""


@pytest.fixture
def chromium(tmp_path):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")

    def open_page(page, flag):
        (tmp_path / "page.html").write_text(page, "utf-8")
        words = [
            program,
            *FLAGS,
            f"--user-data-dir={tmp_path / 'profile'}",
            flag,
            (tmp_path / "page.html").as_uri(),
        ]
        return subprocess.run(words, capture_output=True, check=True, text=True, timeout=120).stdout

    return open_page


@pytest.fixture
def use(chromium):
    def follow(subject, steps):
        """Runs `steps` in the page, and returns what they put in `seen`."""
        dom = chromium(render(subject, "html") + PROBE.replace("STEPS", steps), "--dump-dom")
        seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
        assert "error" not in seen, seen
        return seen

    return follow


def sign_off(passing=1):
    def side(**statuses):
        cases = ["add/one", "add/two", "mean/one", "pad/one", *(f"mul/{n}" for n in range(passing))]
        return run(
            *(record(case, statuses.get(case.partition("/")[0], "pass"), "CpuAcc") for case in cases),
            *map(record, cases),
        )

    return compare(side(pad="mismatch"), side(add="mismatch", mean="crash"))


def test_a_reader_finds_the_decision_and_each_failure(use):
    seen = use(
        sign_off(),
        """
        seen.sections = all("section").map((section) => section.id);
        seen.decision = one("#decision h2").textContent;
        seen.findings = all(".finding summary b").map((name) => name.textContent);
        seen.drawn = one(".finding[open] .map .level3").getBoundingClientRect().width > 0;
        seen.fetched = performance.getEntriesByType("resource").length;
        set("search", "SIGSEGV mean"); seen.search = cases();
        one("[type=reset]").click(); seen.cleared = cases().length;
        set("kind", "fixed"); seen.fixed = cases();
        all("[data-finding]")[2].click(); seen.finding = cases();
        one("[data-operator=ADD][data-backend=CpuAcc]").click(); seen.cell = cases();
        all("#results tr[aria-expanded]")[1].click();
        seen.command = one("#results .command").textContent;
        seen.worst = [...one("#results .values tr + tr").cells].map((cell) => cell.textContent);
        """,
    )
    assert "--backend CpuAcc -k 'add/tw[o]'" in seen.pop("command")
    assert seen == {
        "sections": [
            "decision",
            "totals",
            "facts",
            "gaps",
            "findings",
            "matrix",
            "results",
            "waivers",
            "sign",
        ],
        "decision": "Reject",
        "findings": ["ADD", "MEAN", "PAD"],
        "drawn": True,
        "fetched": 0,
        "search": ["mean/one"],
        "cleared": 10,
        "fixed": ["pad/one"],
        "finding": ["pad/one"],
        "cell": ["add/one", "add/two"],
        "worst": ["step 1 [0, 0]", "0.7", "0.1", "0.1"],
    }


def test_hostile_text_stays_text(use):
    seen = use(
        decide(hostile_run()),
        """
        all("#results tr[aria-expanded]").forEach((line) => line.click());
        seen.title = document.title;
        seen.active = all("script, img").length;
        seen.shown = ["h1", "#results .remark", "#results .cause", "#matrix th"].map(
          (selector) => all(selector).map((each) => each.textContent).join());
        """,
    )
    assert seen["title"].startswith("Run of ring")
    assert seen["active"] == 3
    assert all(HOSTILE.partition("\x00")[0] in text for text in seen["shown"])


def test_twenty_thousand_results_make_a_small_document(use):
    seen = use(
        sign_off(passing=9996),
        """
        seen.count = one("#count").textContent;
        seen.elements = all("*").length;
        one("#more").click(); seen.paged = cases().length;
        set("search", "mul/9995"); seen.last = cases();
        """,
    )
    assert seen.pop("elements") < 1000
    assert seen == {"count": "20,000 of 20,000", "paged": 50, "last": ["mul/9995"] * 2}


def test_print_leaves_out_the_table_of_all_results(chromium, tmp_path):
    chromium(render(sign_off(passing=300), "html"), f"--print-to-pdf={tmp_path / 'page.pdf'}")
    assert 1 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes())) <= 2
