"""Carries out `workaround`, from the user's file to the one that is written."""

import hashlib
import os
import shlex
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from armnn_generator.checking.subject import Subject, find_subject, with_several_calls
from armnn_generator.networks.custom import named
from armnn_generator.networks.network import read_network
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.workaround.finding import Finder, Found
from armnn_generator.workaround.original import Original
from armnn_generator.workaround.recorded import from_run
from armnn_generator.workaround.report import Times, WorkaroundReport
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.messages import Listener
from armnn_runner.execution.backend_runner import BackendRunner
from armnn_runner.execution.open_target import OpenTarget, open_target
from armnn_runner.execution.reference import Reference
from armnn_runner.execution.request import RunRequest, protect
from armnn_runner.runs.run import Run
from armnn_runner.runs.runfile import read_run
from armnn_runner.targets.connection import WorkerConnection, WorkerLost
from armnn_runner.targets.front_end import XNNPACK, front_end_named
from armnn_runner.targets.options import backend_names


def put_right(
    spec: ModelSpec, request: RunRequest, output: Path, run_file: Path | None, listener: Listener
) -> WorkaroundReport:
    """On the request's target, or else from a run file."""
    given = (spec.file, spec.inputs, spec.labels, spec.expected)
    files = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    protect(output, request.policy, run_file, *files)
    if output.is_dir():
        raise GoldenError(f"{output}: is a folder; give -o the name of a file, such as fixed.tflite")
    run = read_run(run_file) if run_file else None
    settings = None if run else request.settings
    with Reference() as reference:
        subject = find_subject(spec, request.golden_store, reference, listener)
        original = _original(subject, reference)
        if run:
            suite, asked = _suite_in(run, subject), backend_names(request.backends)
            original = _renamed(original, suite)
            found, times = from_run(original, run, suite, asked), {}
            front_end = front_end_named(run.environment.front_end)
            backends = asked or run.environment.backends
            subject = subject._replace(name=suite, is_stored=True)
        else:
            assert settings
            with open_target(settings) as opened:
                found = Finder(original, opened, listener.progress).find()
                times = {} if found.failure else _times(found, opened)
                front_end, backends = settings.target.front_end, opened.backends
    if not found.failure:
        write_atomically(output, found.fix.content)
    is_proven = run is None or not found.fix.changes
    steps = _next_steps(subject, request, output, is_proven) if found.fix.changes else []
    model = subject.name if isinstance(spec.file, bytes) else os.fspath(spec.file)
    return WorkaroundReport(found, model, output, front_end, backends, is_proven, times, steps)


def _original(subject: Subject, reference: Reference) -> Original:
    network = read_network(subject.content)
    if network.custom:
        raise GoldenError(
            f"no change to {subject.name} could be proven: the reference lacks its {named(network.custom)}"
        )
    entry_points = {0, *(each.subgraphIndex for each in network.root.signatureDefs or ())}
    subgraphs = {(network.subgraph(number) if number else network).content: number for number in entry_points}
    cases: dict[int, list[Case]] = {}
    for case in with_several_calls(subject.suite, reference).cases:
        if case.model not in subgraphs:
            raise GoldenError(
                f"{case.id} was stored by an earlier release; give the model's file and --inputs"
            )
        cases.setdefault(subgraphs[case.model], []).append(case)
    return Original(network, cases, bool(subject.suite.source.get("resets_state")), reference)


def _suite_in(run: Run, subject: Subject) -> str:
    sha256 = hashlib.sha256(subject.content).hexdigest()
    for suite, model in run.models.items():
        if model.sha256 == sha256:
            return suite
    raise GoldenError(
        f"the run is not of this model; it has: {', '.join(run.models) or 'none of your models'}"
    )


def _renamed(original: Original, suite: str) -> Original:
    cases = {
        n: [replace(case, id=f"{suite}/{case.name}") for case in each] for n, each in original.cases.items()
    }
    return replace(original, cases=cases)


def _milliseconds(runner: BackendRunner, case: Case) -> float | None:
    cost = runner.cost(runner.prepare(case.entry(), case))
    return None if cost is None or cost.inference is None else 1e3 * cost.inference


def _times(found: Found, opened: OpenTarget) -> dict[str, Times]:
    original = next(iter(found.fix.original.cases.values()))[0]
    if opened.worker.emulated or opened.settings.check_memory:
        return dict.fromkeys(opened.backends, Times(None, None, None))
    tflite = None
    plain = opened.settings.target.with_plain_tflite()
    # PyArmNN's Python need not have an interpreter.
    with suppress(WorkerLost), closing(WorkerConnection(plain)) as worker:
        count = opened.settings.target.options.get("number-of-threads", "0")
        threads = {} if count == "0" else {"number-of-threads": count}
        runner = BackendRunner(worker, XNNPACK.backends[0], threads, opened.settings.policy)
        tflite = _milliseconds(runner, original)
    times = {}
    for backend in opened.backends:
        runner = opened.runner(backend)
        before = _milliseconds(runner, original)
        after = _milliseconds(runner, found.fix.cases[original.id][1]) if found.fix.changes else before
        times[backend] = Times(after, before, tflite)
    return times


def _next_steps(subject: Subject, request: RunRequest, output: Path, is_proven: bool) -> list[str]:
    if not subject.is_stored:
        return [f"Ship {output} in place of the original: your application needs no change."]
    store = ["--store", str(request.store)] if request.store else []
    add = shlex.join(["armnn-golden", "add", str(output), "--name", subject.name, *store, "--yes"])
    steps = [f"To have it take the original's place in its suite: {add}"]
    return steps if is_proven else [*steps, "Then make a new bundle, and run that on the board."]
