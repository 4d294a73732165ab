"""A history as one HTML page that needs no other file and no network."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from armnn_runner.history import plot, wording
from armnn_runner.history.content import History
from armnn_runner.history.grid import Lane
from armnn_runner.reports.findings import Tone
from armnn_runner.reports.formats.html import templates
from armnn_runner.verdicts.judge import RIGHT, STATUSES, WRONG, Status


class Segment(NamedTuple):
    """Neighbouring releases in which some cases fare alike."""

    tone: Tone | None
    """None if they are in no run."""
    length: int
    caption: str


def render(history: History) -> str:
    page = templates(__package__).get_template("history.html")
    return page.render(history=history, wording=wording, plot=plot, strip=partial(_strip, history))


def _gravity(status: Status) -> tuple[bool, bool, int]:
    """What is wrong is worse than what never ran, and that is worse than what is right."""
    return status in WRONG and status != "missing", status not in RIGHT, STATUSES.index(status)


def _strip(history: History, lane: Lane, cases: Sequence[str]) -> Iterator[Segment]:
    """The worst status of the cases in each release."""
    tracks = [track for case in cases if (track := history.observed.tracks[lane].get(case))]
    releases = history.grid.releases
    worst: list[Status | None] = [None] * len(releases)
    for run in history.grid.lanes[lane]:
        statuses = {track.statuses[run.index] for track in tracks if run.index in track.statuses}
        worst[run.row] = max(statuses, key=_gravity, default=None)
    start = 0
    for status, same in groupby(worst):
        length = len(list(same))
        span = " to ".join(dict.fromkeys([releases[start], releases[start + length - 1]]))
        yield Segment(status and wording.tone_of(status), length, f"{span}: {status or 'not in a run'}")
        start += length
