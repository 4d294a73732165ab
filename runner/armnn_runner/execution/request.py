"""Works out what a run will do, and on what, before any case runs."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from armnn_golden import __version__
from armnn_golden.case import Entry
from armnn_golden.errors import GoldenError
from armnn_golden.patterns import Selection
from armnn_golden.storage.goldenfile import GoldenFile
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store
from armnn_runner.execution.open_target import OpenTarget, RunSettings, describe_armnn
from armnn_runner.runs.run import Environment, Run
from armnn_runner.targets.options import BACKENDS_PATH
from armnn_runner.verdicts.expectations import Expectations, load_expectations, own_expectations

Chosen = Sequence[tuple[GoldenFile, Sequence[Entry]]]


@dataclass(frozen=True)
class RunRequest:
    setup: RunSettings
    store: Store
    manifest: Manifest
    selection: Selection = field(default_factory=Selection)
    expectations: Path | bool = True
    """A file, True for the target's own, or False for none."""
    require_delegation: bool = False
    label: str = ""
    shard: tuple[int, int] | None = None
    repeat: int = 0

    def load_expectations(self) -> Expectations | None:
        if isinstance(self.expectations, Path):
            return load_expectations(self.expectations)
        return own_expectations(self.setup.target, self.manifest) if self.expectations else None


def blank_run(request: RunRequest, opened: OpenTarget, chosen: Chosen) -> Run:
    """The run that `job` makes on `rig`, with no results yet."""
    target, hello, expectations = request.setup.target, opened.worker.hello, request.load_expectations()
    environment = Environment(
        tool=f"armnn-golden {__version__}",
        created=datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        label=request.label,
        target=target.name,
        target_flags=target.flags if target.flags.startswith("--") else f"--target {target.flags}",
        front_end=target.front_end,
        armnn=describe_armnn(opened.worker, list(opened.probes.values())),
        interpreter=hello["interpreter"],
        backends=list(opened.backends),
        left_out=opened.left_out,
        # Where the backends lie is no part of how they behave; their hashes are among the libraries.
        options={key: value for key, value in target.options.items() if key != BACKENDS_PATH},
        machine={key: hello[key] for key in ("host", "architecture", "cpu", "kernel", "python")},
        emulated=opened.worker.emulated,
        goldens={
            "store": "" if request.store.is_builtin else str(request.store.root),
            "version": request.manifest.number,
            "hash": request.manifest.hash,
        },
        selection=list(request.selection.typed),
        shard=request.shard,
        repeat=request.repeat,
        policy=request.setup.policy.sources,
        expectations={"sources": expectations.sources, "suites": expectations.suites}
        if expectations
        else None,
        require_delegation=request.require_delegation,
        dies_at_exit=opened.dies_at_exit,
    )
    return Run(environment, [entry for _, entries in chosen for entry in entries], {})


def chosen_expectations(file: Path | None, none: bool) -> Path | bool:
    if file and none:
        raise GoldenError("give --expectations or --no-expectations, not both")
    return file or not none


def protect(output: Path | None, *inputs: Path | None) -> None:
    if output and any(path and path.resolve() == output.resolve() for path in inputs):
        raise GoldenError(f"{output}: is an input of this command; give -o another name")
