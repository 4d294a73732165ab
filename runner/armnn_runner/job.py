"""Works out what a run will do, and on what, before any case runs."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from armnn_golden import __version__
from armnn_golden.case import Entry
from armnn_golden.goldenfile import GoldenFile
from armnn_golden.manifest import Manifest
from armnn_golden.patterns import Selection
from armnn_golden.store import Store
from armnn_runner.expectations import Expectations, load_expectations, own_expectations
from armnn_runner.options import BACKENDS_PATH
from armnn_runner.rig import Rig, Setup, describe_armnn
from armnn_runner.run import Environment, Run

Chosen = Sequence[tuple[GoldenFile, Sequence[Entry]]]


@dataclass(frozen=True)
class Job:
    setup: Setup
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


def blank_run(job: Job, rig: Rig, chosen: Chosen) -> Run:
    """The run that `job` makes on `rig`, with no results yet."""
    target, hello, expectations = job.setup.target, rig.worker.hello, job.load_expectations()
    environment = Environment(
        tool=f"armnn-golden {__version__}",
        created=datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        label=job.label,
        target=target.name,
        target_flags=target.flags if target.flags.startswith("--") else f"--target {target.flags}",
        front_end=target.front_end,
        armnn=describe_armnn(rig.worker, list(rig.probes.values())),
        interpreter=hello["interpreter"],
        backends=list(rig.backends),
        left_out=rig.left_out,
        # Where the backends lie is no part of how they behave; their hashes are among the libraries.
        options={key: value for key, value in target.options.items() if key != BACKENDS_PATH},
        machine={key: hello[key] for key in ("host", "architecture", "cpu", "kernel", "python")},
        emulated=rig.worker.emulated,
        goldens={
            "store": "" if job.store.is_builtin else str(job.store.root),
            "version": job.manifest.number,
            "hash": job.manifest.hash,
        },
        selection=list(job.selection.typed),
        shard=job.shard,
        repeat=job.repeat,
        policy=job.setup.policy.sources,
        expectations={"sources": expectations.sources, "suites": expectations.suites}
        if expectations
        else None,
        require_delegation=job.require_delegation,
        dies_at_exit=rig.dies_at_exit,
    )
    return Run(environment, [entry for _, entries in chosen for entry in entries], {})
