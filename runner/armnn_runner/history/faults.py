"""Joins the cases and lanes that broke together, or that have one cause and one story, into a fault."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from armnn_runner.history.grid import Grid, Lane
from armnn_runner.history.track import STATES, BadPeriod, State, Track
from armnn_runner.reports.findings import operator_of, subjects
from armnn_runner.verdicts.judge import RIGHT, WRONG

Tracks = Mapping[Lane, Mapping[str, Track]]


class Member(NamedTuple):
    lane: Lane
    track: Track
    periods: Sequence[BadPeriod]
    """Those of the track that have the fault's cause."""


class Elsewhere(NamedTuple):
    """How a fault's cases fare in a lane that is not one of its own."""

    lane: Lane
    outcome: Literal["fails", "right", "not_run"]
    same_releases: bool
    """False if the lane has none of the releases that had the fault, so that all its runs were taken."""


@dataclass(frozen=True)
class Incident:
    members: Sequence[Member]
    elsewhere: Sequence[Elsewhere]

    @property
    def periods(self) -> Sequence[BadPeriod]:
        """The first member's. Every other's begin and end in the same releases."""
        return self.members[0].periods

    @property
    def latest(self) -> BadPeriod:
        return self.periods[-1]

    @property
    def state(self) -> State:
        return self.latest.state

    @property
    def is_regression(self) -> bool:
        return self.latest.last_good is not None

    @cached_property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(member.track.case.id for member in self.members))

    @cached_property
    def lanes(self) -> dict[Lane, Member]:
        """With one member in each."""
        return {member.lane: member for member in self.members}

    @cached_property
    def operators(self) -> list[str]:
        return list(dict.fromkeys(operator_of(member.track.case) for member in self.members))

    @property
    def name(self) -> str:
        return subjects(self.operators, 3)

    @cached_property
    def symptoms(self) -> list[str]:
        """A line for each way in which its cases fail, if there are several."""
        groups = defaultdict(list)
        for member in self.members:
            groups[member.periods[-1].cause.key].append(member)
        lines = (
            f"{subjects((operator_of(each.track.case) for each in alike), 3)}: "
            f"{alike[0].periods[-1].cause.text}"
            for alike in groups.values()
        )
        return list(lines) if len(groups) > 1 else []

    @property
    def cause(self) -> str:
        """Where the cases' numbers differ, the first case's are marked as an example."""
        text = self.latest.cause.text
        is_shared = all(member.periods[-1].cause.text == text for member in self.members)
        return text if is_shared else f"for example: {text}"


def faults_of(grid: Grid, tracks: Tracks) -> list[Incident]:
    """By state; then those that were right before; then the newest and the largest first."""

    groups = defaultdict(list)
    for member in _members(tracks):
        story = tuple(_in_releases(period, grid) for period in member.periods)
        # What broke in one run, and fared alike since, most likely has one change behind it.
        came_later = member.periods[-1].last_good is not None
        groups[None if came_later else member.periods[0].cause.key, story].append(member)

    def gravity(fault: Incident) -> tuple[int, bool, int, int, str]:
        began = grid.runs[fault.latest.first_bad].row
        return STATES.index(fault.state), not fault.is_regression, -began, -len(fault.cases), fault.cases[0]

    faults = (Incident(members, list(_elsewhere(members, grid, tracks))) for members in groups.values())
    return sorted(faults, key=gravity)


def _in_releases(period: BadPeriod, grid: Grid) -> tuple[object, ...]:
    """Equal for periods that took the same course, in whichever lanes."""
    runs = (period.last_good, period.first_bad, period.cause_since, period.since, *period.worse)
    return period.state, *(None if run is None else grid.runs[run].row for run in runs)


def _members(tracks: Tracks) -> Iterator[Member]:
    for lane, by_case in tracks.items():
        for track in by_case.values():
            by_cause = defaultdict(list)
            for period in track.periods:
                by_cause[period.cause.key].append(period)
            yield from (Member(lane, track, periods) for periods in by_cause.values())


def _elsewhere(members: Sequence[Member], grid: Grid, tracks: Tracks) -> Iterator[Elsewhere]:
    own = {member.lane for member in members}
    cases = {member.track.case.id for member in members}
    bad_rows = {grid.runs[run].row for member in members for period in member.periods for run in period.bad}
    for lane, runs in grid.lanes.items():
        if lane in own:
            continue
        alike = [run for run in runs if run.row in bad_rows]
        others = [tracks[lane].get(case) for case in cases]
        statuses = {track and track.statuses.get(run.index) for track in others for run in alike or runs}
        if any(status in WRONG and status != "missing" for status in statuses):
            yield Elsewhere(lane, "fails", bool(alike))
        else:
            yield Elsewhere(lane, "not_run" if statuses.isdisjoint(RIGHT) else "right", bool(alike))
