"""What a history holds, whichever its format."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from armnn_golden.messages import counted, listed, sentence
from armnn_golden.policy import Policy
from armnn_runner.history.faults import Incident, faults_of
from armnn_runner.history.grid import Grid, Lane, PlacedRun, place
from armnn_runner.history.observations import Cell, ModelPoint, Observations, observe
from armnn_runner.history.track import Track
from armnn_runner.runs.recorded_policy import StricterPolicy, recorded_strictest
from armnn_runner.runs.runfile import read_environment
from armnn_runner.verdicts.gate import dying
from armnn_runner.verdicts.judge import RIGHT, Status

_NAMED_RUNS = 4


class Timeline(NamedTuple):
    """One case on one backend, over all boards."""

    case: str
    backend: str
    statuses: Sequence[Status | None]
    """For each run; None if it has no such case or backend."""
    first_bad: int | None


class Unsteady(NamedTuple):
    """Cases that come and go alike in one lane."""

    lane: Lane
    tracks: Sequence[Track]


@dataclass(frozen=True)
class History:
    grid: Grid
    policy: Policy
    observed: Observations

    def cell(self, run: PlacedRun, lane: Lane) -> Cell:
        return self.observed.cells[run.index, lane]

    @cached_property
    def faults(self) -> list[Incident]:
        return faults_of(self.grid, self.observed.tracks)

    @cached_property
    def events(self) -> Counter[tuple[int, Lane, str]]:
        """How many cases became "bad" and how many were "fixed", by run and lane. A first run has none."""
        found: Counter[tuple[int, Lane, str]] = Counter()
        for lane, tracks in self.observed.tracks.items():
            for period in (period for track in tracks.values() for period in track.periods):
                if period.first_bad != self.grid.lanes[lane][0].index:
                    found[period.first_bad, lane, "bad"] += 1
                if period.state == "fixed" and period.since is not None:
                    found[period.since, lane, "fixed"] += 1
        return found

    @cached_property
    def unsteady(self) -> list[Unsteady]:
        groups = defaultdict(list)
        for lane, tracks in self.observed.tracks.items():
            for track in tracks.values():
                if track.comes_and_goes:
                    groups[lane, track.varies, tuple(track.statuses.items())].append(track)
        found = (Unsteady(lane, tracks) for (lane, *_), tracks in groups.items())
        return sorted(found, key=lambda each: not each.tracks[0].varies)

    @cached_property
    def models(self) -> dict[str, dict[Lane, list[tuple[PlacedRun, ModelPoint]]]]:
        """By suite and lane, in the order of the runs."""
        found: dict[str, dict[Lane, list[tuple[PlacedRun, ModelPoint]]]] = {}
        for lane, runs in self.grid.lanes.items():
            for run in runs:
                for suite, point in self.cell(run, lane).models.items():
                    found.setdefault(suite, {}).setdefault(lane, []).append((run, point))
        return dict(sorted(found.items()))

    def timelines(self) -> Iterator[Timeline]:
        """Of each case that is ever not right."""
        joined: dict[tuple[str, str], dict[int, Status]] = defaultdict(dict)
        for lane, tracks in self.observed.tracks.items():
            for case, track in tracks.items():
                joined[case, lane.backend].update(track.statuses)
        for (case, backend), statuses in joined.items():
            if any(status not in RIGHT for status in statuses.values()):
                by_run = [statuses.get(run.index) for run in self.grid.runs]
                yield Timeline(case, backend, by_run, _first_bad(statuses, self.grid.runs))

    @cached_property
    def notes(self) -> list[str]:
        """What a reader has to know before trusting it."""
        by_remark = defaultdict(list)
        for run in self.grid.runs:
            for remark in self._remarks(run):
                by_remark[remark].append(str(run.path))
        notes = [f"In {listed(files, _NAMED_RUNS)}: {remark}." for remark, files in by_remark.items()]
        return [*map(sentence, self._general_notes()), *notes]

    def _remarks(self, run: PlacedRun) -> Iterator[str]:
        environment = run.environment
        if any("missing" in self.cell(run, lane).counts for lane in run.lanes):
            yield "the run is unfinished"
        if environment.shard and environment.shard[1] > 1:
            yield "the run is one shard; join the shards with 'merge'"
        if environment.emulated:
            yield "the run was emulated, so it says nothing of real hardware"
        yield from map(dying, environment.dies_at_exit)
        yield from environment.warnings

    def _general_notes(self) -> Iterator[str]:
        lanes = self.grid.lanes
        if isinstance(self.policy, StricterPolicy):
            yield "the runs recorded different policies, so each output is held to the strictest limit"
        if len(self.grid.releases) > 1 and all(len(runs) == 1 for runs in lanes.values()):
            yield (
                "no backend of any board has two runs, so nothing can be seen to break or be fixed; "
                "if host names change from run to run, add --by-cpu"
            )
        steps = dict.fromkeys((a.index, b.index) for runs in lanes.values() for a, b in pairwise(runs))
        backwards = [
            (self.grid.runs[before].path, self.grid.runs[after].path)
            for before, after in steps
            if self.grid.runs[after].environment.created < self.grid.runs[before].environment.created
        ]
        if backwards:
            yield "runs are taken in the order given, though {1} was made before {0}".format(*backwards[0])

    @property
    def title(self) -> str:
        boards = {run.board for run in self.grid.runs}
        return f"History of {counted(len(self.grid.runs), 'run')} on {counted(len(boards), 'board')}"


def _first_bad(statuses: Mapping[int, Status], runs: Sequence[PlacedRun]) -> int | None:
    """The start of the last stretch of runs in which a case is not right.

    A result that is missing neither starts nor ends one, unless it is all there is to see.
    """
    seen = [run for run in sorted(statuses) if statuses[run] != "missing"]
    if not seen or statuses[seen[-1]] in RIGHT:
        return min((run for run in statuses if not seen or run > seen[-1]), default=None)

    def start(some: Sequence[int]) -> int:
        last_right = max((run for run in some if statuses[run] in RIGHT), default=-1)
        return next(run for run in some if run > last_right)

    # That another board is right in between does not end it.
    on_last_board = [run for run in seen if runs[run].board == runs[seen[-1]].board]
    own_start = start(on_last_board)
    return start([run for run in seen if run <= own_start])


def history_of(paths: Sequence[Path], policy: Policy | None = None, by_cpu: bool = False) -> History:
    """Without a policy, the strictest that any run recorded holds, so that loosening one fixes nothing."""
    environments = list(map(read_environment, paths))
    policy = policy or recorded_strictest(environments)
    grid = place(paths, environments, by_cpu)
    return History(grid, policy, observe(grid, policy))
