"""Gives each run its place among releases, boards and backends."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from armnn_runner.reports.provenance import build_marks, title
from armnn_runner.runs.run import Environment

# So many of `build_marks` mean the same on every board: the release and the front end.
_PORTABLE_MARKS = 2


class Lane(NamedTuple):
    """A case is only ever compared with itself in one lane."""

    board: str
    backend: str

    def __str__(self) -> str:
        return f"{self.board} {self.backend}"


@dataclass(frozen=True)
class PlacedRun:
    index: int
    """Among the runs as they were given."""
    path: Path
    environment: Environment
    board: str
    row: int
    """An index of `Grid.releases`."""

    @property
    def lanes(self) -> list[Lane]:
        return [Lane(self.board, backend) for backend in self.environment.backends]


@dataclass(frozen=True)
class Grid:
    runs: Sequence[PlacedRun]
    releases: Sequence[str]
    """Each has at most one run in a lane, and the runs of a lane are in this order."""

    @cached_property
    def lanes(self) -> dict[Lane, list[PlacedRun]]:
        """With those of one board together."""
        found = defaultdict(list)
        for run in self.runs:
            for lane in run.lanes:
                found[lane].append(run)
        boards = list(dict.fromkeys(lane.board for lane in found))
        return dict(sorted(found.items(), key=lambda item: boards.index(item[0].board)))

    def release(self, index: int) -> str:
        """Of the run with that index."""
        return self.releases[self.runs[index].row]


def place(paths: Sequence[Path], environments: Sequence[Environment], by_cpu: bool) -> Grid:
    boards = _boards(environments, by_cpu)
    names: list[str] = []
    last_rows: dict[Lane, int] = {}
    runs = []
    for index, name in enumerate(_release_names(environments, boards)):
        lanes = [Lane(boards[index], backend) for backend in environments[index].backends]
        first_free = max((last_rows.get(lane, -1) for lane in lanes), default=-1) + 1
        if name not in names[first_free:]:
            names.append(name)
        row = names.index(name, first_free)
        last_rows |= dict.fromkeys(lanes, row)
        runs.append(PlacedRun(index, paths[index], environments[index], boards[index], row))
    return Grid(runs, _numbered(names))


def _numbered(names: Sequence[str]) -> list[str]:
    """A release that was run again is "NAME #2"."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered


def _boards(environments: Sequence[Environment], by_cpu: bool) -> list[str]:
    """One host is several boards if it also emulates another, or if unlike machines have its name."""
    names = [each.machine["cpu" if by_cpu else "host"] for each in environments]
    kinds = [f"{'emulated ' if each.emulated else ''}{each.machine['architecture']}" for each in environments]
    kinds_of = Counter(name for name, _ in set(zip(names, kinds, strict=True)))
    return [
        f"{name} ({kind})" if kinds_of[name] > 1 else name for name, kind in zip(names, kinds, strict=True)
    ]


def _release_names(environments: Sequence[Environment], boards: Sequence[str]) -> list[str]:
    """Each run's label or target, with what tells it from another build that has the same."""
    titles = list(map(title, environments))
    added: list[tuple[str, ...]] = [() for _ in environments]
    for position, marks in enumerate(zip(*map(build_marks, environments), strict=True)):
        names = list(zip(titles, added, strict=True))
        variants = defaultdict(set)
        for name, board, mark in zip(names, boards, marks, strict=True):
            variants[name, board if position >= _PORTABLE_MARKS else ""].add(mark)
        ambiguous = {name for (name, _), found in variants.items() if len(found) > 1}
        added = [
            (*name[1], mark) if name in ambiguous else name[1]
            for name, mark in zip(names, marks, strict=True)
        ]
    return [f"{name} ({', '.join(more)})" if more else name for name, more in zip(titles, added, strict=True)]
