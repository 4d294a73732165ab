"""A search from its first graph to its last, on each backend of a target."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from armnn_generator.search.causes import Cause
from armnn_generator.search.drawing import draw_graph
from armnn_generator.search.examiner import Examiner, Known
from armnn_generator.search.findings import Reproduced, Summary, uninterrupted, write_finding
from armnn_generator.search.trials import Referee, Trial
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Progress
from armnn_runner.execution.reference import Reference

_BATCH, _SLOW_BATCH = 32, 16
# With so many graphs drawn and none agreed on, none ever will be.
_HOPELESS = 500


@dataclass(frozen=True)
class Scope:
    """Which graphs to try. The search ends with `count` if that is given, and otherwise with `seconds`."""

    seed: int
    operators: Sequence[str]
    seconds: float
    count: int | None


class Search:
    def __init__(
        self,
        scope: Scope,
        trials: Mapping[Trial, Known],
        reference: Reference,
        folder: Path,
        on_finding: Callable[[Reproduced], None],
    ) -> None:
        self._scope, self._folder, self._on_finding = scope, folder, on_finding
        self._referee = Referee(reference)
        self._examiners = [
            Examiner(trial, self._referee, known, partial(self._write, trial))
            for trial, known in trials.items()
        ]
        is_slow = any(trial.opened.worker.emulated or trial.backend.startswith("Gpu") for trial in trials)
        self._batch = _SLOW_BATCH if is_slow else _BATCH
        self._findings: list[Reproduced] = []
        self._drawn = self._tried = 0
        self._start = time.monotonic()

    def summary(self, *, interrupted: bool = False) -> Summary:
        unrepeatable = sum(each.unrepeatable for each in self._examiners)
        seconds = time.monotonic() - self._start
        return Summary(self._scope.seed, self._tried, seconds, self._findings, unrepeatable, interrupted)

    @property
    def idle_backends(self) -> list[str]:
        """Those that never ran an operator, and so were not tested."""
        return [each.trial.backend for each in self._examiners if not each.reached]

    def run(self, progress: Progress) -> None:
        scope = self._scope

        def has_time() -> bool:
            so_far = self.summary()
            found = f"{len(so_far.new)} new and {len(so_far.known)} known findings"
            share = so_far.tried / scope.count if scope.count else so_far.seconds / scope.seconds
            if share < 1:
                done = (so_far.tried, scope.count) if scope.count else (so_far.seconds, scope.seconds)
                progress(f"{found} ({'graphs' if scope.count else 'seconds'})", *map(int, done))
            return bool(scope.count) or share < 1

        while has_time() and self._tried != scope.count:
            self._try(min(self._batch, scope.count - self._tried) if scope.count else self._batch, has_time)

    def _try(self, count: int, has_time: Callable[[], bool]) -> None:
        scope = self._scope
        graphs = [draw_graph(scope.seed, self._drawn + n, scope.operators) for n in range(count)]
        self._drawn += count
        agreed = self._referee.agreed(graphs)
        if not self._tried and not agreed and self._drawn >= _HOPELESS:
            raise GoldenError(f"the reference and the oracles agree on none of {self._drawn} graphs")
        self._tried += len(agreed)
        unjudged = [examiner.examine(agreed, has_time) for examiner in self._examiners]
        self._tried -= len(set[str]().union(*unjudged))

    def _write(self, trial: Trial, cause: Cause) -> None:
        with uninterrupted():
            self._findings.append(write_finding(cause, trial.opened, self._folder, self._findings))
        self._on_finding(self._findings[-1])
