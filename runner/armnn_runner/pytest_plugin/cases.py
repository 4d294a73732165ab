"""Presents each golden case, on each backend, to pytest as a test."""

import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from armnn_golden.case import Case, Entry
from armnn_golden.errors import GoldenError
from armnn_golden.storage.goldenfile import GoldenFile
from armnn_runner.execution.environment import blank_run
from armnn_runner.execution.open_target import OpenTarget, open_target
from armnn_runner.execution.request import RunRequest
from armnn_runner.execution.scheduler import first_samples
from armnn_runner.pytest_plugin.options import request_of
from armnn_runner.reports.commands import workaround_for
from armnn_runner.reports.details import Details
from armnn_runner.runs.run import Run
from armnn_runner.runs.runfile import header_frame, records_frame
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.failure import failures
from armnn_runner.verdicts.gate import Gate, dying
from armnn_runner.verdicts.judge import RIGHT, WRONG, Result


class CaseSession:
    """Lives where tests run: under xdist in each worker, and idly in the controller."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._stack = config, ExitStack()
        self._header_sent = False
        config.add_cleanup(self._stack.close)

    @cached_property
    def request(self) -> RunRequest:
        return request_of(self._config)

    @cached_property
    def opened(self) -> OpenTarget:
        return self._stack.enter_context(open_target(self.request.settings))

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """What is no test's fault ends the session, with the status that the command line would give."""
        try:
            yield
        except GoldenError as error:
            # xdist would lose the message of a worker that exits, and start another.
            if hasattr(self._config, "workerinput"):
                pytest.fail(str(error), pytrace=False)
            pytest.exit(str(error), returncode=2)

    def check(self, cases: Sequence[Case]) -> None:
        """Fails the current test unless Arm NN gets these cases, which are in no store, right."""
        with self.stopping():
            found = {backend: self.opened.results(cases, backend) for backend in self.opened.backends}
        gate = Gate(None, self.request.require_delegation, self.opened.worker.hello.interpreter)
        for backend, results in found.items():
            objections = [self.objection(result, gate) for result in results]
            if any(objections):
                pytest.fail("\n".join(filter(None, objections)), pytrace=False)
            if not any(result.status in RIGHT for result in results):
                pytest.fail(f"nothing of the model ran on {backend}", pytrace=False)
            if backend in self.opened.dies_at_exit:
                pytest.fail(dying(backend), pytrace=False)
            if fallback := dict.fromkeys(name for result in results for name in result.fallback):
                warnings.warn(f"{', '.join(fallback)} ran on TFLite, not on {backend}", stacklevel=3)

    def objection(self, result: Result, gate: Gate) -> str:
        """Why a result fails its test, in detail; empty if it does not."""
        record, settings = result.record, self.opened.settings
        if not (objection := gate.rule(result).objection):
            return ""
        found = failures(result, settings.policy, options_for(settings.target.options, record.backend))
        message = result.unchecked or (result.attempt.message if result.attempt else "")
        details = Details(message.splitlines(), found, "")
        return "\n  ".join([f"{record.case.id} on {record.backend}: {objection}", *details.lines()])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        named = [
            Path(self._config.invocation_params.dir, arg.partition("::")[0]) for arg in self._config.args
        ]
        if self._config.args_source == pytest.Config.ArgsSource.ARGS and all(p.is_file() for p in named):
            return
        items += session.genitems(_Cases.from_parent(session, name="armnn", nodeid="armnn", owner=self))

    def prepare(self) -> None:
        request = self.request
        request.check()
        self.chosen = request.golden_store.select(request.manifest, request.selection)
        self.run = blank_run(request, self.opened, self.chosen)
        self.gate, self.costed = Gate.of(self.run.environment), first_samples(self.run)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """The run is of what pytest kept after -k, -m and --lf."""
        kept = [item for item in session.items if isinstance(item, _Case)]
        if kept and len(kept) < len(self.run.cases) * len(self.opened.backends):
            ids, backends = {item.entry.id for item in kept}, {item.backend for item in kept}
            environment = replace(
                self.run.environment,
                backends=[backend for backend in self.opened.backends if backend in backends],
                selection=[f"{len(ids)} cases chosen by pytest"],
            )
            self.run = Run(environment, [entry for entry in self.run.cases if entry.id in ids], {})

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """xdist carries a report's extra attributes to the controller, so results travel as a journal."""
        report = yield
        if isinstance(item, _Case) and item.result and report.when == "call":
            header = [] if self._header_sent else header_frame(self.run)
            self._header_sent = True
            worker = getattr(self._config, "workerinput", {}).get("workerid", "pytest")
            report.armnn = worker, b"".join([*header, *records_frame([item.result.record])]).hex()
        return report


class _Cases(pytest.Collector):
    def __init__(self, *, owner: CaseSession, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.owner = owner

    def collect(self) -> Iterator["_Case"]:
        try:
            self.owner.prepare()
        except GoldenError as error:
            raise self.CollectError(str(error)) from None
        for file, entries in self.owner.chosen:
            for entry in entries:
                for backend in self.owner.opened.backends:
                    name, place = f"{entry.id}[{backend}]", (file, entry, backend)
                    # --lf knows an id with brackets again only if pytest has parsed it from text.
                    yield _Case.from_parent(
                        self, name=name, nodeid=f"armnn::{name}", owner=self.owner, place=place
                    )


class _Case(pytest.Item):
    def __init__(self, *, owner: CaseSession, place: tuple[GoldenFile, Entry, str], **keywords: Any) -> None:
        super().__init__(**keywords)
        self.owner = owner
        self.file, self.entry, self.backend = place
        self.result: Result | None = None
        self.add_marker("armnn_case")

    def reportinfo(self) -> tuple[str, int, str]:
        return "armnn", 0, self.name

    def runtest(self) -> None:
        owner = self.owner
        with owner.stopping():
            cases, is_costed = list(self.file.cases([self.entry])), self.entry.id in owner.costed
            (result,) = owner.opened.results(cases, self.backend, costed=is_costed)
        self.result, ruling = result, owner.gate.rule(result)
        if ruling.objection:
            remedy = workaround_for(result, owner.run.environment)
            advice = f"\n  to put it right: {remedy}" if remedy else ""
            pytest.fail(owner.objection(result, owner.gate) + advice, pytrace=False)
        if result.status in WRONG:
            pytest.xfail(f"{result.status}: {ruling.expected}")
        if result.status != "pass":
            fallback = f"{', '.join(dict.fromkeys(result.fallback))} ran on TFLite" if result.fallback else ""
            pytest.skip(": ".join(filter(None, [result.status, ruling.expected or fallback])))
