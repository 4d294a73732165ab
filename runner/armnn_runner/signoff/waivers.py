"""Waivers: the changes that a sign-off accepts, each for a reason and until a date."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from armnn_golden.files.tomlfile import Table
from armnn_golden.patterns import Patterns
from armnn_runner.runs.file_content import FileContent
from armnn_runner.signoff.change import KINDS, Change, Kind
from armnn_runner.signoff.models import LOSS_KINDS, Loss
from armnn_runner.verdicts.judge import WRONG

_KEYS = ("cases", "operator", "change", "backend", "reason", "ticket", "until")


@dataclass(frozen=True, eq=False)
class Waiver:
    where: str
    cases: Patterns
    changes: tuple[str, ...]
    backends: tuple[str, ...]
    reason: str
    until: datetime.date
    """The last day on which it holds."""
    operators: tuple[str, ...] = ()
    ticket: str = ""

    @property
    def grounds(self) -> str:
        return f"{self.reason} ({self.ticket})" if self.ticket else self.reason

    @property
    def scope(self) -> str:
        """The results that it is about, in words."""
        cases = ", ".join(self.cases.patterns)
        operators = f" with {' or '.join(self.operators)}" if self.operators else ""
        backends = f" on {', '.join(self.backends)}" if self.backends else ""
        return ("any case" if cases == "*" and operators else cases) + operators + backends

    def _is_about(self, change: Change) -> bool:
        has_operator = not self.operators or set(self.operators) & set(map(str.upper, change.entry.operators))
        has_backend = not self.backends or change.backend in self.backends
        return bool(has_operator and has_backend and self.cases.match(change.case))

    def covers(self, change: Change) -> bool:
        return (not self.changes or change.change in self.changes) and self._is_about(change)

    def covers_loss(self, loss: Loss) -> bool:
        """Only by name: whoever accepted wrong values has not thereby accepted a worse product."""
        return loss.kind in self.changes and all(map(self._is_about, loss.samples))

    def is_still_needed_by(self, change: Change) -> bool:
        """Whether what it accepted lasts. Once a waived release is the base, that is no longer a change."""
        if change.candidate is None or change.candidate.status == "pass":
            return False
        if change.candidate.status in WRONG:
            is_of_answers = not self.changes or not set(self.changes) <= set(LOSS_KINDS)
            return is_of_answers and self._is_about(change)
        is_as_before = change.change in ("unchanged", "bits_changed")
        return is_as_before and "lost_support" in self.changes and self._is_about(change)


class WaiverUse(NamedTuple):
    waiver: Waiver
    state: Literal["used", "unused", "expired"]
    covers: int
    """How many results it accepts, or would accept had it not expired."""
    lapsed: int = 0
    """Of an expired one, how many of those no other waiver accepts."""

    @property
    def renewed(self) -> bool:
        return self.state == "expired" and self.covers > 0 and not self.lapsed

    @property
    def standing(self) -> str:
        return "renewed" if self.renewed else self.state

    @property
    def warning(self) -> str:
        if self.state != "expired":
            return f"{self.waiver.where} matches nothing" if self.state == "unused" else ""
        advice = "" if self.lapsed else ", and is no longer needed"
        return f"{self.waiver.where} expired on {self.waiver.until}{advice}"


def waive(
    changes: Sequence[Change], losses: Sequence[Loss], waivers: Sequence[Waiver], today: datetime.date
) -> tuple[list[Change], list[Loss], list[WaiverUse]]:
    """The changes and losses as the waivers leave them, and what each waiver did."""
    outcomes = list(changes)
    matches = {waiver: _matches(waiver, changes) for waiver in waivers}
    expired = [waiver for waiver in waivers if waiver.until < today]
    for waiver in sorted(expired, key=lambda waiver: waiver.until, reverse=True):
        for index in matches[waiver]:
            outcomes[index] = _lapsed(outcomes[index], waiver)
    valid = [waiver for waiver in waivers if waiver not in expired]
    for waiver in valid:
        for index in matches[waiver]:
            outcomes[index] = _accepted(outcomes[index], waiver)
    losses = [
        loss._replace(waiver=next((each.grounds for each in valid if each.covers_loss(loss)), ""))
        for loss in losses
    ]

    def use(waiver: Waiver) -> WaiverUse:
        found: list[Change | Loss] = [outcomes[index] for index in matches[waiver]]
        found += [loss for loss in losses if waiver.covers_loss(loss)]
        if waiver in expired:
            return WaiverUse(waiver, "expired", len(found), sum(each.rejects for each in found))
        return WaiverUse(waiver, "used" if found else "unused", len(found))

    return outcomes, losses, list(map(use, waivers))


def _matches(waiver: Waiver, changes: Sequence[Change]) -> list[int]:
    return [
        index
        for index, change in enumerate(changes)
        if (waiver.covers(change) if change.serious else waiver.is_still_needed_by(change))
    ]


def _lapsed(change: Change, waiver: Waiver) -> Change:
    if change.serious:
        return change
    kind: Kind = "still_failing" if change.change == "still_failing" else "lost_support"
    note = f"as in the base, under a waiver that expired on {waiver.until}: {waiver.grounds}"
    return change._replace(change=kind, serious=True, note=note, overdue=True)


def _accepted(change: Change, waiver: Waiver) -> Change:
    if not change.serious:
        return change._replace(note=change.note or f"waived until {waiver.until}: {waiver.grounds}")
    if change.waived:
        return change
    note = f"as in the base, under a waiver that was renewed until {waiver.until}"
    return change._replace(waiver=waiver.grounds, note=note if change.overdue else change.note)


def _parse(table: Table) -> Waiver:
    table.require("operator" if "operator" in table and "cases" not in table else "cases", "reason", "until")
    ticket = table.values.get("ticket")
    return Waiver(
        table.where,
        Patterns(table.texts("cases") or ["*"]),
        table.words("change", tuple(dict.fromkeys((*KINDS, *LOSS_KINDS)))),
        table.backends("backend"),
        " ".join(table.text("reason").split()),
        table.date("until"),
        tuple(name.upper() for name in table.texts("operator")),
        str(ticket) if type(ticket) is int else table.text("ticket").strip(),
    )


def parse_waivers(source: FileContent) -> list[Waiver]:
    file = Table.parse(source.text, source.name, ["waive"])
    return [_parse(table) for table in file.tables("waive", _KEYS)]
