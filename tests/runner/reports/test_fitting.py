"""Markdown fits a GitHub comment, keeps what matters most, and counts what it cuts."""

import re
from itertools import product
from string import ascii_lowercase

import pytest
from markdown_it import MarkdownIt

from armnn_runner import history
from armnn_runner.history.content import history_of
from armnn_runner.reports import render
from armnn_runner.runs.runfile import write_run
from armnn_runner.signoff.compare import compare
from armnn_runner.verdicts.gate import decide
from made_up_runs import attempt, built, record, run

COMMENT = 65_536
CASES = [f"{one}{two}/one" for one, two in product(ascii_lowercase, repeat=2)][:300]


def throwing(message, cases=CASES):
    """A finding for each case, and a wrong answer, which is worse and comes last."""
    thrown = (record(case, attempts=(attempt("error", message=message),)) for case in cases)
    return run(*thrown, record("zzz/one", "mismatch"), label="new", **built("ef"))


def passing():
    return run(*map(record, [*CASES, "zzz/one"]), label="old")


def cut(text, what):
    """How many of these were cut, and of how many."""
    assert COMMENT * 0.95 < len(text.encode()) <= COMMENT
    notice = text.splitlines()[-1]
    assert notice.startswith("> **Cut to fit GitHub:**")
    return tuple(map(int, re.search(rf"(\d+) of (\d+) {what}", notice).groups()))


@pytest.mark.parametrize(
    "message", ["wrong shape " * 30, "\N{COLLISION SYMBOL}|" * 150], ids=["ascii", "wide"]
)
def test_the_decision_and_the_worst_findings_survive(message):
    new = throwing(message)
    for subject, decision in ((decide(new), "failed"), (compare(passing(), new), "reject")):
        text = render(subject, "markdown")
        lost, total = cut(text, 'findings under "Blocking"')
        rows = re.findall(r"^\| \w+ \| ([A-Z]+) \| CpuRef \| 1 \|", text, re.MULTILINE)
        assert (rows[0], len(rows), total) == ("ZZZ", total - lost, len(CASES) + 1)
        assert re.search(f"^# .*: {decision}$", text, re.MULTILINE)
        assert "### zzz/one on CpuRef" in text and "## What was" in text
        assert MarkdownIt("commonmark").enable("table").render(text).endswith("</blockquote>\n")


@pytest.mark.parametrize("message", ["x" * 2**20, "a line\n" * 20_000], ids=["long", "many lines"])
def test_one_huge_message_crowds_out_no_finding(message):
    text = render(decide(throwing(message, CASES[:2])), "markdown")
    assert len(text.encode()) <= COMMENT
    assert all(f"| {operator} | CpuRef |" in text for operator in ("ZZZ", "AA", "AB"))
    assert re.search("characters were cut|Cut to fit GitHub", text)


def test_a_history_keeps_its_totals_and_its_runs(tmp_path):
    paths = [tmp_path / "old.h5", tmp_path / "new.h5"]
    for path, made in zip(paths, [throwing("wrong shape " * 30)] * 2, strict=True):
        write_run(path, made)
    text = history.render(history_of(paths), "markdown")
    lost, total = cut(text, "faults under")
    assert len(re.findall(r"^\| [A-Z]+ \| [a-z]+/one \|", text, re.MULTILINE)) == total - lost
    assert f"{total} faults" in text and "## Runs" in text
