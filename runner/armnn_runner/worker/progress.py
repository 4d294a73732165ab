"""What a child leaves where the supervisor can read it, even after a crash."""

from __future__ import annotations

import mmap
import re
import struct
import time
from typing import IO, NamedTuple

from armnn_runner.worker import machine
from armnn_runner.worker.messages import PHASES, STAGES, Phase, Stage

_PROGRESS = struct.Struct("iiid")
_READ_BYTES, _LOG_CHARACTERS = 100_000, 2000
# The cause of nothing: what TFLite and Arm NN log below the level of a warning.
_CHATTER = re.compile(r"\s*(INFO|VERBOSE|Info|Debug|Trace): ")


class Progress(NamedTuple):
    task: int
    stage: Stage
    phase: Phase
    deadline: float


class Shared:
    def __init__(self) -> None:
        self._progress = mmap.mmap(-1, _PROGRESS.size)
        self.answers: IO[bytes] = machine.scratch_file()
        self.log: IO[bytes] = machine.scratch_file()

    def reset(self) -> None:
        for file in (self.answers, self.log):
            file.seek(0)
            file.truncate()

    def enter(self, task: int, stage: Stage, phase: Phase, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        # pack_into would clear the bytes first, and the supervisor would take that for a deadline gone by.
        self._progress[:] = _PROGRESS.pack(task, STAGES.index(stage), PHASES.index(phase), deadline)

    def progress(self) -> Progress:
        task, stage, phase, deadline = _PROGRESS.unpack_from(self._progress)
        # A child that writes out of bounds can leave any number here.
        return Progress(task, STAGES[stage % len(STAGES)], PHASES[phase % len(PHASES)], deadline)

    def take_log(self) -> str:
        """The end of what was printed since the last call."""
        size = self.log.tell()
        if not size:
            return ""
        self.log.seek(max(0, size - _READ_BYTES))
        lines = self.log.read().decode(errors="replace").splitlines()
        self.log.seek(0)
        self.log.truncate()
        # A line that lost its start has lost its level too.
        whole = lines[1:] if size > _READ_BYTES and len(lines) > 1 else lines
        kept = (line.strip() for line in whole if line.strip() and not _CHATTER.match(line))
        return "\n".join(kept)[-_LOG_CHARACTERS:]
