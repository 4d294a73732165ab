"""Reads the runs board by board, so that only the last in each lane of one board stays in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from armnn_golden.errors import GoldenError
from armnn_golden.policy import Policy
from armnn_runner.history.grid import Grid, Lane, PlacedRun
from armnn_runner.history.track import Track, Visit
from armnn_runner.runs.models import is_sample
from armnn_runner.runs.run import Environment, Run
from armnn_runner.runs.runfile import detached, read_run
from armnn_runner.signoff.change import Standard
from armnn_runner.signoff.pairing import Pairing
from armnn_runner.verdicts.gate import Gate
from armnn_runner.verdicts.judge import Result, Status
from armnn_runner.verdicts.known_faults import KnownFaults
from armnn_runner.verdicts.scorecard import Scorecard, scorecards


class ModelPoint(NamedTuple):
    card: Scorecard
    content: frozenset[tuple[str, str, int | None]]
    """The id, hash and label of each sample. Figures of different content are not to be compared."""


class Turnover(NamedTuple):
    """The cases of a run, against those of the run before it in a lane."""

    added: Sequence[str]
    dropped: Sequence[str]
    changed: Sequence[str]


@dataclass(frozen=True)
class Cell:
    """What is kept of one run in one lane."""

    counts: Mapping[Status, int]
    turnover: Turnover
    models: Mapping[str, ModelPoint]


@dataclass
class Observations:
    tracks: dict[Lane, dict[str, Track]] = field(default_factory=dict)
    cells: dict[tuple[int, Lane], Cell] = field(default_factory=dict)
    """By the run's index and the lane."""
    hashes: dict[int, str] = field(default_factory=dict)
    """The SHA-256 of each run's file."""


def observe(grid: Grid, policy: Policy) -> Observations:
    found = Observations({lane: {} for lane in grid.lanes})
    for board in dict.fromkeys(run.board for run in grid.runs):
        reader = _BoardReader(found, policy)
        for run in grid.runs:
            if run.board == board:
                reader.read(run)
        for lane, runs in grid.lanes.items():
            for track in found.tracks[lane].values() if lane.board == board else ():
                track.close(runs[-1].index)
    return found


class _BoardReader:
    def __init__(self, found: Observations, policy: Policy) -> None:
        self._found, self._policy = found, policy
        self._runs: dict[int, Run] = {}
        """Those read so far, without their cases and records."""
        self._contents: dict[Lane, dict[str, str]] = {}
        """The hash of each case in a lane's last run."""
        self._gates: dict[str, Gate] = {}

    def read(self, placed: PlacedRun) -> None:
        run = read_run(placed.path)
        if replace(run.environment, models=placed.environment.models) != placed.environment:
            raise GoldenError(f"{placed.path}: was replaced while it was being read; try again")
        assert run.source
        self._found.hashes[placed.index] = run.source.sha256
        self._runs[placed.index] = replace(run, cases=(), records={}, source=None)
        results = defaultdict(list)
        for result in self._follow(placed, run):
            results[result.record.backend].append(result)
        for lane in placed.lanes:
            self._found.cells[placed.index, lane] = self._cell(lane, results[lane.backend], run)
            self._free_earlier_run(lane, placed.index)

    def _follow(self, placed: PlacedRun, run: Run) -> Iterator[Result]:
        standard = Standard(self._policy, run.environment, swing=None, base=run.environment)
        pairings = {index: Pairing(base, run, standard) for index, base in self._runs.items()}
        visit = self._visit(placed)
        tracks = {lane.backend: self._found.tracks[lane] for lane in placed.lanes}
        for record in run.due_records():
            case = record.case
            track = tracks[record.backend].get(case.id)
            if not track:
                track = tracks[record.backend][case.id] = Track(case)
            index, old = track.basis or (placed.index, None)
            change = pairings[index].change(old, record)
            track.see(record, change, visit)
            assert change.candidate
            yield change.candidate

    def _visit(self, placed: PlacedRun) -> Visit:
        build, goldens = placed.environment.build(), placed.environment.goldens["hash"]
        alike = {index for index, run in self._runs.items() if run.environment.build() == build}
        repeats = {index for index in alike if self._runs[index].environment.goldens["hash"] == goldens}
        gate, known = self._gate(placed.environment), KnownFaults(placed.environment)
        return Visit(placed.index, gate, known, alike, repeats)

    def _gate(self, environment: Environment) -> Gate:
        """Most runs have the expectations of an earlier one, and those are slow to read."""
        key = repr((environment.expectations, environment.require_delegation, environment.interpreter))
        if key not in self._gates:
            self._gates[key] = Gate.of(environment)
        return self._gates[key]

    def _free_earlier_run(self, lane: Lane, index: int) -> None:
        """Lets go of the lane's run before this one, though some of its records are still needed."""
        earlier = [run for run in self._runs if run < index and (run, lane) in self._found.cells]
        for track in self._found.tracks[lane].values() if earlier else ():
            if track.basis and track.basis.run == earlier[-1]:
                track.basis = track.basis._replace(record=detached(track.basis.record))

    def _cell(self, lane: Lane, results: Sequence[Result], run: Run) -> Cell:
        cases = [result.record.case for result in results]
        now = {case.id: case.content_hash for case in cases}
        before = self._contents.get(lane, now)
        self._contents[lane] = now
        turnover = Turnover(
            added=[case for case in now if case not in before],
            dropped=[case for case in before if case not in now],
            changed=[case for case, content in now.items() if before.get(case, content) != content],
        )
        samples = defaultdict(set)
        for case in filter(is_sample, cases):
            samples[case.suite].add((case.id, case.content_hash, case.label))
        models = {
            suite: ModelPoint(card, frozenset(samples[suite]))
            for (suite, _), card in scorecards(results, run.models).items()
        }
        return Cell(Counter(result.status for result in results), turnover, models)
