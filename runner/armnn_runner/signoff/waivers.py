"""Waivers: the changes that a sign-off accepts, each for a reason and until a date."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from armnn_golden.case import BACKENDS
from armnn_golden.patterns import Patterns
from armnn_golden.tomlfile import Table, read_text
from armnn_runner.signoff.change import KINDS, Change

_KEYS = ("cases", "change", "backend", "reason", "until")


@dataclass(frozen=True, eq=False)
class Waiver:
    where: str
    cases: Patterns
    changes: tuple[str, ...]
    backends: tuple[str, ...]
    reason: str
    until: datetime.date
    """The last day on which it holds."""

    def covers(self, change: Change) -> bool:
        return (
            (not self.changes or change.change in self.changes)
            and (not self.backends or change.backend in self.backends)
            and self.cases.match(change.case)
        )


def _parse(table: Table) -> Waiver:
    table.require("cases", "reason", "until")
    return Waiver(
        table.where,
        Patterns(table.texts("cases")),
        table.words("change", KINDS),
        table.words("backend", BACKENDS),
        " ".join(table.text("reason").split()),
        table.date("until"),
    )


def load_waivers(path: Path) -> list[Waiver]:
    file = Table.parse(read_text(path), str(path), ["waive"])
    return [_parse(table) for table in file.tables("waive", _KEYS)]
