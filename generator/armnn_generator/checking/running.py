"""Runs one model from a store that lasts only as long as that takes."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from armnn_generator.checking.subject import Subject, find_subject, with_several_calls
from armnn_generator.user_models.spec import ModelSpec
from armnn_golden.messages import Listener
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import commit
from armnn_runner.execution.execute import execute
from armnn_runner.execution.reference import Reference
from armnn_runner.execution.request import RunRequest
from armnn_runner.runs.run import Run


@dataclass(frozen=True)
class ModelUnderCheck:
    subject: Subject
    arguments: Sequence[str]
    """The words that give the model and its samples to a command."""
    store: Store
    listener: Listener

    def run(self, request: RunRequest) -> Run:
        request = replace(request, store=self.store.root, expectations=False)
        run = execute(request, progress=self.listener.progress)
        # Reports must not lead to a store that will be gone.
        models = {
            suite: {**model, "arguments": self.arguments} for suite, model in run.environment.models.items()
        }
        goldens = {**run.environment.goldens, "store": "", "version": 0}
        return replace(run, environment=replace(run.environment, goldens=goldens, models=models))


@contextmanager
def under_check(spec: ModelSpec, request: RunRequest, listener: Listener) -> Iterator[ModelUnderCheck]:
    _ = request.settings
    with Reference() as reference:
        subject = find_subject(spec, request.golden_store, reference, listener)
        suite = with_several_calls(subject.suite, reference)
    stored_in = ["--store", os.path.abspath(request.store)] if request.store else []
    with tempfile.TemporaryDirectory(prefix="armnn-golden-") as folder:
        commit(Store(Path(folder)), None, {subject.name: suite}, "Check")
        yield ModelUnderCheck(subject, [*spec.arguments(), *stored_in], Store(Path(folder)), listener)
