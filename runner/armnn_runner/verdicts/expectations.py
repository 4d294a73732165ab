"""Expectations: what is known not to pass on a target."""

import fnmatch
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from armnn_golden.files.tomlfile import Table, read_text
from armnn_golden.patterns import Patterns
from armnn_golden.storage.manifest import BUILTIN, Manifest
from armnn_runner.faults.declared import REFERENCE, declared_faults
from armnn_runner.runs.record import Record
from armnn_runner.runs.run import Environment
from armnn_runner.targets.target import Target
from armnn_runner.verdicts.judge import STATUSES, Result

_FILE_KEYS = ("suites", "dies_at_exit", "expect")
_KEYS = ("cases", "status", "reference", "interpreter", "backend", "reason", "fault")


@dataclass(frozen=True, eq=False)
class Expectation:
    where: str
    cases: Patterns
    statuses: tuple[str, ...]
    drifted: bool
    interpreters: tuple[str, ...]
    backends: tuple[str, ...]
    reason: str

    def applies(self, record: Record, interpreter: str) -> bool:
        return (
            self.cases.match(record.case.id)
            and (not self.backends or record.backend in self.backends)
            and (not self.interpreters or any(fnmatch.fnmatchcase(interpreter, p) for p in self.interpreters))
        )

    def allows(self, result: Result) -> bool:
        """Repeats may disagree, as two runs may, if each has a status that is listed."""
        # Whether TFLite's own kernels get a declined model right says nothing of Arm NN.
        if result.status == "host_error" and result.declined and "unsupported" in self.statuses:
            return True
        return result.status in self.statuses or (bool(result.seen) and result.seen <= set(self.statuses))


def _named_fault(table: Table) -> dict[str, Any]:
    """What an entry that names a known fault need not say itself."""
    known = declared_faults()
    fault = known[table.words("fault", list(known))[0]]
    statuses = () if REFERENCE in fault.releases else fault.statuses
    lists = {"cases": fault.cases.patterns, "backend": fault.backends, "status": statuses}
    return {"reason": fault.summary, **{key: list(values) for key, values in lists.items() if values}}


def _parse(table: Table) -> Expectation:
    table.require("cases", "reason")
    statuses = table.words("status", STATUSES)
    drifted = bool(table.words("reference", ["drifted"]))
    if "missing" in statuses:
        table.fail("'missing' cannot be expected: an unfinished run never passes")
    if not drifted and set(statuses) <= {"pass"}:
        table.fail("give the 'status' that is expected instead of pass, or reference = \"drifted\"")
    return Expectation(
        table.where,
        Patterns(table.texts("cases")),
        statuses,
        drifted,
        tuple(pattern.lower() for pattern in table.texts("interpreter")),
        table.backends("backend"),
        " ".join(table.text("reason").split()),
    )


class Expectations:
    """The entries of some files, each given as its name and its text.

    They cover the suites that the files list, else those of `suites`, else all.
    """

    def __init__(
        self,
        sources: Sequence[Sequence[str]],
        suites: Sequence[str] | None = None,
        *,
        shipped: bool = False,
        faults: Mapping[str, Mapping[str, Any]] = {},
    ) -> None:
        self.shipped = shipped
        self.sources = tuple((name, text) for name, text in sources)
        files = [Table.parse(text, name, _FILE_KEYS) for name, text in self.sources]
        self._faults = dict(faults)
        tables = (each for file in files for each in file.tables("expect", _KEYS))
        self.entries = [_parse(self._completed(each)) for each in tables]
        self.suites = [suite for file in files for suite in file.texts("suites")] or suites
        self.dies_at_exit = [name for file in files for name in file.backends("dies_at_exit")]
        self._covered = Patterns(self.suites or ())
        self._by_suite: dict[str, list[Expectation] | None] = {}

    def _completed(self, entry: Table) -> Table:
        name = entry.text("fault")
        if "fault" in entry and name not in self._faults:
            self._faults[name] = _named_fault(entry)
        return Table({**self._faults.get(name, {}), **entry.values}, entry.where, _KEYS)

    @property
    def name(self) -> str:
        return " + ".join(name for name, _ in self.sources)

    def as_json(self) -> dict[str, Any]:
        """With the faults as they are declared now, so that a run is always decided alike."""
        faults = {"faults": self._faults} if self._faults else {}
        return {"sources": self.sources, "suites": self.suites, "shipped": self.shipped, **faults}

    def covers(self, suite: str) -> bool:
        return self.suites is None or self._covered.match(suite)

    def about(self, record: Record, interpreter: str) -> list[Expectation] | None:
        """The entries that apply to a record; None if its suite is not covered."""
        suite = record.case.suite
        if suite not in self._by_suite:
            near = (entry for entry in self.entries if entry.cases.may_match_suite(suite))
            self._by_suite[suite] = list(near) if self.covers(suite) else None
        candidates = self._by_suite[suite]
        if not candidates:
            return candidates
        return [entry for entry in candidates if entry.applies(record, interpreter)]


def load_expectations(path: Path) -> Expectations:
    return Expectations([(str(path), read_text(path))])


def own_expectations(target: Target, manifest: Manifest) -> Expectations | None:
    """Those that apply to a target by default. They say nothing of suites that they were not written for."""
    if target.expectations:
        own = load_expectations(target.expectations)
        named = [s for s in manifest.suites if any(entry.cases.may_match_suite(s) for entry in own.entries)]
        return Expectations(own.sources, named)
    sources = [(f"shipped {name}", text) for name, text in _shipped_files(target.name)]
    builtin = [suite for suite, source in manifest.sources.items() if source == BUILTIN]
    return Expectations(sources, builtin, shipped=True) if sources else None


def _shipped_files(target_name: str) -> Iterator[tuple[str, str]]:
    """The name and text of each. A release's file holds everywhere, and its -arm64 file adds to it."""
    release = target_name.removesuffix("-arm64")
    names = [f"{release}.toml"]
    if target_name != release or platform.machine() == "aarch64":
        names.append(f"{release}-arm64.toml")
    for name in names:
        file = resources.files("armnn_artifacts") / "expectations" / name
        if file.is_file():
            yield name, file.read_text("utf-8")


def recorded_expectations(environment: Environment) -> Expectations | None:
    """Those that a run was made with."""
    found = environment.expectations
    if not found:
        return None
    shipped, faults = found.get("shipped", False), found.get("faults", {})
    return Expectations(found["sources"], found["suites"], shipped=shipped, faults=faults)
