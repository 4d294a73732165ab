"""A run: what was asked for, on what, and all that was observed."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from armnn_golden.case import Entry
from armnn_golden.policy import Policy
from armnn_runner.runs.file_content import FileContent
from armnn_runner.runs.models import UserModel
from armnn_runner.runs.record import Record


def core_libraries(paths: Iterable[str]) -> list[str]:
    """Those that are libarmnn itself."""
    return [path for path in paths if os.path.basename(path).startswith("libarmnn.so")]


@dataclass(frozen=True)
class Environment:
    """Everything here is JSON, and is what reports show under "environment"."""

    tool: str
    created: str
    """By the clock of the machine that ran the tool, which on a board may be wrong."""
    label: str
    target: str
    target_flags: str
    """The flags of `run` that select the target. Shown to the user, never run."""
    front_end: str
    armnn: Mapping[str, Any]
    """version (an ABI number), release (if the version tells), and libraries: the SHA-256 for each path."""
    interpreter: str
    backends: Sequence[str]
    left_out: Mapping[str, str]
    """The backends that were not used because they do not work, with the cause."""
    options: Mapping[str, str]
    machine: Mapping[str, str]
    """host, architecture, cpu, kernel and python."""
    emulated: bool
    goldens: Mapping[str, Any]
    """store (empty for the built-in one), version and hash."""
    selection: Sequence[str]
    shard: Sequence[int] | None
    repeat: int
    """0 if the run was not repeated or timed."""
    policy: Sequence[Sequence[str]]
    """The name and text of each file."""
    expectations: Mapping[str, Any] | None
    """sources, like the policy's, the suites that they cover, and whether they are the shipped ones."""
    require_delegation: bool
    dies_at_exit: Sequence[str] = ()
    """The backends on which the process dies as it exits, whatever it ran. That is charged to no case."""
    library: str = ""
    """The delegate's path on the target, if the front end takes one."""
    warnings: Sequence[str] = ()
    """What was doubtful about how the run was set up."""
    check_memory: bool = False
    """Whether every case ran with freed memory unmapped, as the worker proved."""
    models: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """A `UserModel` for each suite that is one."""
    checks_each_model: bool = False
    """Whether each model was to run once more, with freed memory unmapped."""
    folder: str = ""
    """From which the run was started, and from which its relative paths count."""
    bundle: str = ""
    """The folder of the bundle that made it, if one did."""

    @property
    def is_of_check(self) -> bool:
        """Whether `check` made it, from goldens that were not kept."""
        return bool(self.goldens["version"] == 0)

    @cached_property
    def user_models(self) -> Mapping[str, UserModel]:
        return {suite: UserModel.parse(values) for suite, values in self.models.items()}

    @property
    def memory_check(self) -> str:
        return "on" if self.check_memory else "once for each model" if self.checks_each_model else "off"

    def build(self) -> dict[str, object]:
        """The code that computed the run's outputs, and how it was set."""
        return {
            "front end": self.front_end,
            "Arm NN libraries": sorted(self.armnn["libraries"].values()),
            "interpreter": self.interpreter,
            "architecture": self.machine["architecture"],
            "options": dict(self.options),
        }

    def identity(self) -> dict[str, object]:
        """What has to be equal for results to belong to one run, under the name that an error gives it."""
        cases = {"goldens": self.goldens["hash"], "selection": list(self.selection)}
        manner = {"backends": list(self.backends), "repeat": self.repeat, "--check-memory": self.check_memory}
        return {**cases, **self.build(), **manner}

    def differences(self, other: "Environment") -> list[str]:
        ours, theirs = self.identity(), other.identity()
        return [name for name in ours if ours[name] != theirs[name]]

    def load_policy(self) -> Policy:
        return Policy(self.policy)


@dataclass(frozen=True)
class Run:
    environment: Environment
    cases: Sequence[Entry]
    """All that were selected, those of other shards too."""
    records: Mapping[tuple[str, str], Record]
    """By case id and backend, for those that ran."""
    source: FileContent | None = field(default=None, compare=False)
    """The run file or journal that it was read from."""

    @property
    def models(self) -> Mapping[str, UserModel]:
        return self.environment.user_models

    @property
    def due(self) -> Sequence[Entry]:
        """The cases of this shard."""
        number, count = self.environment.shard or (1, 1)
        return self.cases[number - 1 :: count]

    def due_records(self) -> Iterator[Record]:
        """One for each of those on each backend, whether it ran or not."""
        for case in self.due:
            for backend in self.environment.backends:
                yield self.records.get((case.id, backend)) or Record(case, backend)

    @property
    def finished(self) -> bool:
        backends = self.environment.backends
        return all((case.id, backend) in self.records for case in self.due for backend in backends)
