"""Gathers the results of pytest's workers into one run, and applies the rules about a run as a whole."""

from collections import defaultdict
from typing import Any

import pytest

from armnn_golden.errors import GoldenError
from armnn_runner.pytest_plugin.options import request_of
from armnn_runner.runs.merge import merge
from armnn_runner.runs.runfile import parse_journal, replace_run
from armnn_runner.verdicts.gate import decide


class Gatherer:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._journals: dict[str, bytearray] = defaultdict(bytearray)
        self._lines: list[str] = []
        self._unprepared = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._unprepared |= report.failed and report.nodeid == "armnn"

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "armnn"):
            worker, frames = report.armnn
            self._journals[worker] += bytes.fromhex(frames)
            del report.armnn

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._unprepared:
            session.exitstatus = 2
        if not self._journals:
            return
        try:
            parts = {f"worker {name}": parse_journal(bytes(data)) for name, data in self._journals.items()}
            run = merge(parts)
            store, version = (run.environment.goldens[key] for key in ("store", "version"))
            self._lines.append(f"Goldens: {store or 'the built-in store'}, version {version}")
            if output := request_of(self._config).output:
                replace_run(output, run)
                self._lines.append(f"Run file: {output}")
        except GoldenError as error:
            self._lines.append(f"Error: {error}")
            session.exitstatus = 2
            return
        # To pytest, a session of nothing but skips is a success.
        verdict = decide(run)
        self._lines += [f"Warning: {each}" for each in verdict.warnings]
        # What is missing, pytest was told to leave out, or it has stopped early and fails already.
        problems = [*verdict.model_problems, *verdict.backend_problems]
        self._lines += [f"FAILED: {each}" for each in problems]
        if problems and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("armnn-golden")
            terminalreporter.write_line("\n".join(self._lines))
