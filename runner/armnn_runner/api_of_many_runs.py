"""The public functions that read many runs, or evidence. Not part of a bundle."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from armnn_golden.errors import GoldenError
from armnn_golden.policy import load_policy
from armnn_runner import history as histories
from armnn_runner import ranking
from armnn_runner.api import FileName, Rendered, RunReport, SignOff, run_of
from armnn_runner.evidence import verify as evidence
from armnn_runner.history.content import history_of
from armnn_runner.ranking import content, formats


class Ranking(Rendered):
    """It is true if some configuration gets each model right."""

    def __init__(self, ranked: content.Ranking) -> None:
        super().__init__(partial(formats.render, ranked), ranking.FORMATS, ranked.has_right_for_each)


class History(Rendered):
    @property
    def faults(self) -> list[dict[str, Any]]:
        return self._json["faults"]

    @property
    def cases(self) -> list[dict[str, Any]]:
        return self._json["cases"]


class Verification:
    """Of evidence that is sound. It is true if that approves, as signed and as decided again."""

    def __init__(self, verified: evidence.Verification) -> None:
        self._verified = verified
        self.approved = verified.approved
        self.signers = list(verified.evidence.signer.names)
        self.sign_off = SignOff(verified.comparison)

    def __bool__(self) -> bool:
        return self.approved

    def render(self) -> str:
        return evidence.render(self._verified)


def _each(runs: Sequence[Any]) -> list[Any]:
    """They may be given one by one, or as one list."""
    found = list(runs[0]) if len(runs) == 1 and isinstance(runs[0], list | tuple) else list(runs)
    if not found:
        raise GoldenError("give at least one run")
    return found


def rank(*runs: RunReport | FileName | Sequence[RunReport | FileName]) -> Ranking:
    """Does what `armnn-golden rank` does, with run files or with what `run` returned."""
    named = {
        f"run {number}" if isinstance(each, RunReport) else os.fspath(each): run_of(each)
        for number, each in enumerate(_each(runs), 1)
    }
    return Ranking(content.rank(named))


def history(
    *runs: FileName | Sequence[FileName], policy: FileName | None = None, by_cpu: bool = False
) -> History:
    """Does what `armnn-golden history` does, with run files, the oldest first."""
    found = history_of(list(map(Path, _each(runs))), load_policy(Path(policy)) if policy else None, by_cpu)
    return History(partial(histories.render, found), histories.FORMATS)


def verify(evidence_file: FileName, signers: FileName) -> Verification:
    """Does what `armnn-golden verify` does. Evidence that is not sound raises GoldenError."""
    return Verification(evidence.verify(Path(evidence_file), Path(signers)))
