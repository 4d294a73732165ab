"""The model that `check` or `workaround` is asked about: its best samples, in a temporary store."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armnn_generator.updating.plan import stored_cases
from armnn_generator.updating.sequence import RESETS_STATE
from armnn_generator.user_models.adding import completed, declared_models
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.suite import KIND, model_suite
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.files.project import FILE_NAME
from armnn_golden.messages import Listener
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import SuiteContents, commit
from armnn_runner.execution.execute import execute
from armnn_runner.execution.reference import Reference
from armnn_runner.execution.request import RunRequest
from armnn_runner.runs.models import SEQUENCE, is_as_shipped, is_sample
from armnn_runner.runs.run import Run

_CALLS = 2


class Subject(NamedTuple):
    name: str
    content: bytes
    suite: SuiteContents
    """Only the model as it is shipped, without one-operator cases."""
    is_stored: bool = False


def find_subject(spec: ModelSpec, store: Store, reference: Reference, listener: Listener) -> Subject:
    """Without inputs: those that the store has for this model, else the declared ones, else random ones.

    In place of a file, `spec` may name a suite of the store.
    """
    manifest = None if store.is_builtin else store.newest()
    models = {n: each for n, each in manifest.sources.items() if each["kind"] == KIND} if manifest else {}
    path = None if isinstance(spec.file, bytes) else Path(spec.file)
    is_suite = path and str(spec.file) in models and not path.is_file()
    if is_suite:
        name = str(spec.file)
        content = _model_of(stored_cases(store, manifest, name), name, models[name].get("sha256"))
    else:
        content = spec.content()
        sha256 = hashlib.sha256(content).hexdigest()
        name = next((name for name, source in models.items() if source.get("sha256") == sha256), "")
    if name and spec.inputs is None and spec.reset_state <= bool(models[name].get(RESETS_STATE)):
        listener.note(f"The samples are those of {name} in {store}")
        cases = [case for case in stored_cases(store, manifest, name) if is_as_shipped(case)]
        return Subject(name, content, SuiteContents(cases, models[name]), is_stored=True)

    for declared_name, declared in declared_models(store.root).items():
        if path and path.resolve() == Path(str(declared.file)).resolve():
            if spec.inputs is None and declared.inputs is not None:
                listener.note(f"The samples are those that {FILE_NAME} declares for {declared_name}")
            name, spec = declared_name, completed(spec, declared)
    is_stored, name = name in models, name or spec.default_name
    spec = replace(spec, file=content if is_suite else spec.file, per_operator=False)
    return Subject(name, content, model_suite(spec, name, reference, listener), is_stored)


def _model_of(cases: Sequence[Case], name: str, sha256: str | None) -> bytes:
    models = {case.model for case in cases if is_sample(case)}
    whole = [model for model in models if sha256 in (None, hashlib.sha256(model).hexdigest())]
    if not whole:
        raise GoldenError(f"the store has only a part of the model of {name}; give its file")
    return max(whole, key=len)


def with_several_calls(suite: SuiteContents, reference: Reference) -> SuiteContents:
    """Some faults show only from the second call on, so each entry point gets a case that has several."""
    if suite.source.get(RESETS_STATE):
        return suite
    return replace(suite, cases=[*suite.cases, *_repeated(suite.cases, reference)])


def _repeated(cases: Sequence[Case], reference: Reference) -> Iterator[Case]:
    called_again = {case.model for case in cases if case.steps > 1}
    firsts = {case.model: case for case in reversed(cases) if case.source == "reference" and case.inputs}
    for model, case in firsts.items():
        # Ties are stored for one step, and a model with them has no state.
        if model not in called_again and not case.own_limits:
            inputs = {position: np.concatenate([values] * _CALLS) for position, values in case.inputs.items()}
            outputs = reference.outputs(model, inputs, case.state)
            case_id = case.id.rpartition("sample-")[0] + SEQUENCE
            yield replace(case, id=case_id, inputs=inputs, outputs=outputs, sample="", label=None)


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
