"""Words a history, for the formats that people read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from os.path import commonpath
from typing import NamedTuple

from armnn_golden.messages import counted, listed
from armnn_runner.history.content import History, Unsteady
from armnn_runner.history.faults import Incident
from armnn_runner.history.grid import Lane, PlacedRun
from armnn_runner.history.track import BadPeriod, State
from armnn_runner.reports.findings import Tone, subjects
from armnn_runner.reports.scorecard import FIGURES, UNMEASURED
from armnn_runner.runs.run import Environment
from armnn_runner.verdicts.judge import RIGHT, UNTESTED, Status
from armnn_runner.verdicts.scorecard import Scorecard

NAMED_CASES = 5
_LABEL = 17
_EARLIER_PERIODS = 2
_ENDINGS: Mapping[State, str] = {
    "unsteady": "right in {}, but that is the same build",
    "not_run": "not run in {}, the last",
    "declined": "declined since {}",
    "changed": "its goldens changed in {}",
    "fixed": "fixed in {}",
}
_OUTCOMES = {"fails": "fails too on", "right": "right on", "not_run": "untested on"}
_MODEL_FIELDS = ("accuracy", "top1_agreement", "inference_ms", "peak_memory_mb")
MODEL_FIGURES = {field: (name, written) for name, field, written in FIGURES if field in _MODEL_FIELDS}


class Group(NamedTuple):
    heading: str
    tone: Tone


_BROKEN = Group("Broken, and right before", "blocking")
_GROUPS: Mapping[State, Group] = {
    "open": Group("Still failing", "failing"),
    "unsteady": Group("Right again without a new build", "waived"),
    "not_run": Group("Failing when last run", "untested"),
    "declined": Group("Declined, not fixed", "untested"),
    "changed": Group("Goldens changed, not fixed", "untested"),
    "fixed": Group("Fixed", "improved"),
}


def grouped(history: History) -> list[tuple[Group, list[Incident]]]:
    def group(fault: Incident) -> Group:
        return _BROKEN if fault.state == "open" and fault.is_regression else _GROUPS[fault.state]

    return [(key, list(faults)) for key, faults in groupby(history.faults, group)]


def answer(history: History) -> tuple[str, str]:
    """What has broken, and what to do about it."""
    broken = [fault for fault in history.faults if fault.state == "open" and fault.is_regression]
    if not broken:
        failing = [fault for fault in history.faults if fault.state == "open"]
        rest = f"; still failing from before: {size(failing)}" if failing else ""
        return f"Nothing that was right is failing now{rest}.", ""
    release, newest = history.grid.release, broken[0]
    assert newest.latest.last_good is not None
    good, bad = release(newest.latest.last_good), release(newest.latest.first_bad)
    return (
        f"Broken now: {size(broken)}. "
        f"The newest, in {newest.name}, was last right in {good} and is bad from {bad}.",
        f"Bisect between {good} and {bad}, with 'armnn-golden run --case {newest.cases[0]}'.",
    )


def short_labels(releases: Sequence[str]) -> list[str]:
    """For an axis. A long one keeps the part that tells it from the others."""
    shared = len(commonpath(list(releases))) if len(releases) > 1 else 0

    def short(label: str) -> str:
        start = min(shared - _LABEL // 2, len(label) - _LABEL)
        part = label[max(start, 0) :]
        return "…" * (start > 0) + part[:_LABEL] + "…" * (len(part) > _LABEL)

    return list(map(short, releases))


def operators_of(faults: Sequence[Incident]) -> str:
    return subjects((operator for fault in faults for operator in fault.operators), 5)


def size(faults: Sequence[Incident]) -> str:
    cases = {case for fault in faults for case in fault.cases}
    return f"{counted(len(faults), 'fault')}, {counted(len(cases), 'case')}"


def tone_of(status: Status) -> Tone:
    if status in RIGHT:
        return "right"
    return "untested" if status in UNTESTED or status == "missing" else "failing"


def tones(history: History, run: PlacedRun, lane: Lane) -> Counter[Tone]:
    found: Counter[Tone] = Counter()
    for status, count in history.cell(run, lane).counts.items():
        found[tone_of(status)] += count
    return found


def tally(history: History, run: PlacedRun, lane: Lane) -> str:
    found = tones(history, run, lane)
    return f"{found['right']:,} right, {found['failing']:,} wrong, {found['untested']:,} untested"


def news(history: History, run: PlacedRun, lane: Lane) -> str:
    bad, fixed = (history.events[run.index, lane, event] for event in ("bad", "fixed"))
    return ", ".join(f"{count:,} {what}" for what, count in (("newly bad", bad), ("fixed", fixed)) if count)


def summary(history: History, run: PlacedRun, lane: Lane) -> str:
    return "; ".join(filter(None, [tally(history, run, lane), news(history, run, lane)]))


def matrix(history: History) -> Iterator[tuple[str, list[tuple[Lane, PlacedRun | None]]]]:
    """Each release, with its run in each lane."""
    by_row = {lane: {run.row: run for run in runs} for lane, runs in history.grid.lanes.items()}
    for row, release in enumerate(history.grid.releases):
        yield release, [(lane, runs.get(row)) for lane, runs in by_row.items()]


def _conditions(environment: Environment) -> dict[str, object]:
    """What may explain a change as well as Arm NN does."""
    return {
        "front end": environment.front_end,
        "set of options": environment.options,
        "interpreter": environment.interpreter,
        "memory check": environment.memory_check,
    }


def _besides(history: History, before: int | None, after: int) -> str:
    if before is None:
        return ""
    old, new = (_conditions(history.grid.runs[each].environment) for each in (before, after))
    differing = [name for name in old if old[name] != new[name]]
    return f" (with another {' and '.join(differing)})" if differing else ""


def _period(history: History, period: BadPeriod) -> str:
    release = history.grid.release
    start = release(period.first_bad) + _besides(history, period.last_good, period.first_bad)
    parts = [f"first bad in {start}"]
    if period.last_good is not None:
        parts = [f"last right in {release(period.last_good)}", f"bad from {start}"]
    if period.worse:
        parts.append(f"worse in {listed(map(release, period.worse), 3)}")
    if period.cause_since != period.first_bad:
        parts.append(f"with this cause since {release(period.cause_since)}")
    if period.since is not None:
        besides = _besides(history, period.bad[-1], period.since) if period.state != "not_run" else ""
        parts.append(_ENDINGS[period.state].format(release(period.since)) + besides)
    return ", ".join(parts)


def story(history: History, fault: Incident) -> str:
    """Its last period in full, and the few before that in short."""
    release = history.grid.release
    *earlier, latest = fault.periods
    ended = (
        f"{release(each.first_bad)} ({_ENDINGS[each.state].format(release(each.since))})"
        for each in reversed(earlier)
        if each.since is not None
    )
    before = f"; also bad in {listed(ended, _EARLIER_PERIODS)}" if earlier else ""
    return _period(history, latest) + before


def reach(fault: Incident) -> str:
    """Where the fault is, and how its cases fare elsewhere."""
    parts = [f"on {', '.join(map(str, fault.lanes))}"]
    for outcome, words in _OUTCOMES.items():
        lanes = [
            str(each.lane) if each.same_releases or outcome == "not_run" else f"{each.lane} (other releases)"
            for each in fault.elsewhere
            if each.outcome == outcome
        ]
        parts += [f"{words} {', '.join(lanes)}"] if lanes else []
    return "; ".join(parts)


def unsteady_cases(each: Unsteady) -> list[str]:
    return [track.case.id for track in each.tracks]


def unsteadiness(each: Unsteady) -> str:
    track = each.tracks[0]
    counts = ", ".join(f"{count} {status}" for status, count in Counter(track.statuses.values()).items())
    return f"{'varies within one build' if track.varies else 'came back after a fix'} ({counts})"


def turnovers(history: History) -> Iterator[tuple[str, str]]:
    """Where the cases themselves changed, and how. Lanes in which they did so alike are given together."""
    for release, cells in matrix(history):
        lanes = defaultdict(list)
        for lane, run in cells:
            turnover = history.cell(run, lane).turnover._asdict() if run else {}
            for what, cases in turnover.items():
                if cases:
                    lanes[f"{len(cases):,} {what}: {listed(cases, NAMED_CASES)}"].append(str(lane))
        yield from ((f"{release} on {', '.join(names)}", change) for change, names in lanes.items())


def figure(card: Scorecard, field: str) -> float | None:
    """A sample that never ran counts as wrong on a scorecard, which here would look like a loss."""
    value: float | None = getattr(card, field)
    return None if card.status == "missing" else value


def model_table(history: History, suite: str) -> tuple[list[str], list[list[str]]]:
    """Its head and its rows."""
    rows = []
    for lane, points in history.models[suite].items():
        content = points[0][1].content
        for run, point in points:
            values = ((figure(point.card, field), written) for field, (_, written) in MODEL_FIGURES.items())
            figures = [UNMEASURED if value is None else written(value) for value, written in values]
            samples = f"{point.card.samples:,}{'' if point.content == content else ', changed'}"
            rows.append([str(lane), history.grid.releases[run.row], point.card.status, samples, *figures])
            content = point.content
    return ["Where", "Release", "Status", "Samples", *(name for name, _ in MODEL_FIGURES.values())], rows


def run_table(history: History) -> tuple[list[str], list[list[str]]]:
    """Its head and its rows."""
    rows, releases = [], history.grid.releases
    for run in history.grid.runs:
        made, sha256 = run.environment, history.observed.hashes[run.index]
        rows.append([releases[run.row], run.board, made.front_end, made.created, str(run.path), sha256])
    return ["Release", "Board", "Front end", "Made", "File", "SHA-256"], rows
