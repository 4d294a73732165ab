"""Shows changes to goldens, and asks a person to accept them."""

import re
import sys
from collections import Counter
from collections.abc import Sequence

import click

from armnn_generator.updating.plan import KINDS, GoldenEdit, SuitePlan
from armnn_golden.errors import GoldenError
from armnn_golden.messages import printable
from armnn_runner.reports.formats.fitting import DECISION, OTHER, Section, fitted, section

# Beyond this many cases, a count says enough of a new suite, and one example of a change to all of a suite.
_LISTED = 12


def tally(changes: Sequence[GoldenEdit]) -> str:
    counts = Counter(change.kind for change in changes)
    return ", ".join(f"{counts[kind]} {words}" for kind, words in KINDS.items() if counts[kind])


def _listed(plan: SuitePlan) -> Sequence[GoldenEdit]:
    added = sum(change.kind == "added" for change in plan.changes)
    is_new_suite = plan.suite is not None and added == len(plan.suite.cases)
    if is_new_suite and len(plan.changes) > _LISTED:
        return ()
    alike = {(change.kind, change.detail) for change in plan.changes}
    is_one_change = plan.suite is not None and len(plan.changes) == len(plan.suite.cases) and len(alike) == 1
    return plan.changes[:1] if is_one_change and len(plan.changes) > _LISTED else plan.changes


def summary(plans: Sequence[SuitePlan]) -> str:
    changed = [plan for plan in plans if plan.changes]
    line = "No change."
    if changed:
        changes = [change for plan in changed for change in plan.changes]
        suites = "1 suite" if len(changed) == 1 else f"{len(changed)} suites"
        line = f"{tally(changes)}, in {suites}."
    if kept := sum(len(plan.kept) for plan in plans):
        line += f" {kept} moved within tolerance and keep their goldens (--take-moved replaces them)."
    return line


def suite_text(plan: SuitePlan) -> str:
    lines = [f"{plan.name}: {tally(plan.changes)}"]
    for change in _listed(plan):
        detail = f": {change.detail}" if change.detail else ""
        lines.append(printable(f"  {KINDS[change.kind]:16} {change.case}{detail}"))
    return "\n".join(lines)


def plan_text(plans: Sequence[SuitePlan]) -> str:
    return "\n".join([*(suite_text(plan) for plan in plans if plan.changes), summary(plans)]) + "\n"


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~@#!$])", r"\\\1", printable(" ".join(text.split())))


def plan_markdown(plans: Sequence[SuitePlan]) -> str:
    entries = []
    for plan in (plan for plan in plans if plan.changes):
        rows = [f"\n| `{c.case}` | {KINDS[c.kind]} | {_escape_markdown(c.detail)} |" for c in _listed(plan)]
        head = f"\n\n| case | change | detail |\n| --- | --- | --- |{rows[0]}" if rows else ""
        entries += [f"\n\n### `{plan.name}`: {tally(plan.changes)}{head}", *rows[1:]]
    top = section("summaries", [summary(plans)], lead=["## Changes to the goldens"], rank=DECISION)
    return fitted([top, Section("entries", entries, OTHER)], "`--format text` has all.")


FORMATS = {"text": plan_text, "markdown": plan_markdown}


def accepted(plans: Sequence[SuitePlan], yes: bool) -> list[SuitePlan]:
    """The plans with changes that a person accepts, once they have been shown."""
    plans = [plan for plan in plans if plan.changes]
    if yes or not plans:
        return plans
    if not sys.stdin.isatty():
        raise GoldenError("nothing was written: there is no terminal to ask on; add --yes to accept the plan")
    choices = click.Choice(["y", "n", "s"], case_sensitive=False)
    answer = click.prompt(
        "Accept? y: all, n: none, s: suite by suite", "n", type=choices, show_choices=False, err=True
    )
    if answer == "s":
        return [plan for plan in plans if click.confirm(f"{suite_text(plan)}\nAccept {plan.name}?", err=True)]
    return plans if answer == "y" else []
