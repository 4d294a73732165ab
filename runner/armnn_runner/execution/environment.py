"""Describes what a run is made on, before any case runs."""

import datetime
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from armnn_golden import __version__
from armnn_golden.case import Entry
from armnn_golden.messages import PROGRAM_VARIABLE
from armnn_golden.storage.goldenfile import GoldenFile
from armnn_runner.execution.open_target import OpenTarget, describe_armnn
from armnn_runner.execution.request import RunRequest
from armnn_runner.runs.models import recorded_model
from armnn_runner.runs.run import Environment, Run, core_libraries
from armnn_runner.targets.install import cache
from armnn_runner.targets.options import BACKENDS_PATH

Chosen = Sequence[tuple[GoldenFile, Sequence[Entry]]]


def blank_run(request: RunRequest, opened: OpenTarget, chosen: Chosen) -> Run:
    """The run that `request` makes on the open target, with no results yet."""
    target, hello = opened.settings.target, opened.worker.hello
    store, expectations = request.golden_store, request.known_failures
    armnn = describe_armnn(opened.worker, list(opened.probes.values()))
    environment = Environment(
        tool=f"armnn-golden {__version__}",
        created=datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        label=request.label,
        target=target.name,
        target_flags=target.flags if target.flags.startswith("--") else f"--target {target.flags}",
        front_end=target.front_end.name,
        armnn=armnn,
        interpreter=hello.interpreter,
        backends=list(opened.backends),
        left_out=opened.left_out,
        # Where the backends lie is no part of how they behave; their hashes are among the libraries.
        options={key: value for key, value in target.options.items() if key != BACKENDS_PATH},
        machine=hello.machine,
        emulated=opened.worker.emulated,
        goldens={
            "store": "" if store.is_builtin else str(store.root),
            "version": request.manifest.number,
            "hash": request.manifest.hash,
        },
        selection=list(request.patterns),
        shard=request.shard,
        repeat=request.repeat,
        policy=request.settings.policy.sources,
        expectations=expectations.as_json() if expectations else None,
        require_delegation=request.require_delegation,
        dies_at_exit=opened.dies_at_exit,
        library=target.library or "",
        warnings=list(_warnings(request, opened, core_libraries(armnn["libraries"]))),
        check_memory=request.check_memory is True,
        folder=os.getcwd(),
        bundle=os.path.dirname(os.environ.get(PROGRAM_VARIABLE, "")),
        checks_each_model=request.check_memory is None,
        models=dict(_models(request, chosen)),
    )
    return Run(environment, [entry for _, entries in chosen for entry in entries], {})


def _models(request: RunRequest, chosen: Chosen) -> Iterator[tuple[str, dict[str, Any]]]:
    for file, (first, *_) in chosen:
        if (source := request.manifest.sources.get(first.suite, {})).get("kind") == "model":
            yield (
                first.suite,
                recorded_model({**source, **request.declared_models.get(first.suite, {})}, file),
            )


def _warnings(request: RunRequest, opened: OpenTarget, cores: Sequence[str]) -> Iterator[str]:
    if request.check_memory and request.repeat:
        yield "the repeats are not timed, since --check-memory slows every allocation"
    if not request.delegate:
        return
    for path in cores:
        if Path(path).is_relative_to(cache.root().resolve()):
            yield (
                f"the delegate loaded the target's own libarmnn ({path}), not yours; "
                "put yours beside the delegate"
            )
    files = opened.worker.hello.files
    is_lent = files.plug_ins and opened.settings.target.plug_ins_are_default and not files.has_plug_ins
    if is_lent and core_libraries(files.libraries):
        yield (
            "your build has no backend plug-ins, so a backend that is not built into "
            f"its libarmnn is the target's own, from {files.plug_ins}"
        )
