"""A history as strict JSON. docs/reference/history.md lists the keys."""

import json
from collections.abc import Iterator
from typing import Any

from armnn_runner.history.content import History
from armnn_runner.history.faults import Incident
from armnn_runner.history.grid import PlacedRun
from armnn_runner.history.track import BadPeriod
from armnn_runner.reports.formats.json import figures
from armnn_runner.reports.provenance import title

_FORMAT = 1


def render(history: History) -> str:
    content = {
        "format": _FORMAT,
        "notes": history.notes,
        "policy": history.policy.name,
        "runs": [_run(history, run) for run in history.grid.runs],
        "cases": [timeline._asdict() for timeline in history.timelines()],
        "faults": list(map(_fault, history.faults)),
        "come_and_go": [
            {"case": track.case.id, **each.lane._asdict(), "within_one_build": track.varies}
            for each in history.unsteady
            for track in each.tracks
        ],
        "models": list(_models(history)),
    }
    return json.dumps(content, allow_nan=False) + "\n"


def _run(history: History, run: PlacedRun) -> dict[str, Any]:
    cells = {lane.backend: history.cell(run, lane) for lane in run.lanes}
    return {
        "file": str(run.path),
        "label": title(run.environment),
        "host": run.environment.machine["host"],
        "release": history.grid.releases[run.row],
        "board": run.board,
        "created": run.environment.created,
        "sha256": history.observed.hashes[run.index],
        "backends": {
            name: {"counts": cell.counts, **cell.turnover._asdict()} for name, cell in cells.items()
        },
    }


def _period(period: BadPeriod) -> dict[str, Any]:
    keys = ("last_good", "first_bad", "cause_since", "worse", "state", "since")
    return {key: getattr(period, key) for key in keys}


def _fault(fault: Incident) -> dict[str, Any]:
    return {
        "operators": fault.operators,
        "cause": fault.cause,
        "state": fault.state,
        "places": [
            {
                **lane._asdict(),
                "cases": [each.track.case.id for each in fault.members if each.lane == lane],
                "spells": list(map(_period, member.periods)),
            }
            for lane, member in fault.lanes.items()
        ],
        "elsewhere": [
            {**each.lane._asdict(), "outcome": each.outcome, "same_releases": each.same_releases}
            for each in fault.elsewhere
        ],
    }


def _models(history: History) -> Iterator[dict[str, Any]]:
    for suite, lanes in history.models.items():
        for lane, points in lanes.items():
            for run, point in points:
                yield {"suite": suite, **lane._asdict(), "run": run.index, **figures(point.card)}
