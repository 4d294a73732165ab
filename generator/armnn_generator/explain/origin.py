"""Where a fault was seen: on an open target, or in a recorded run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from armnn_golden.policy import Policy
from armnn_runner.execution.open_target import OpenTarget, describe_armnn
from armnn_runner.runs.run import Environment, core_libraries
from armnn_runner.targets.options import options_for, plug_in_option


@dataclass(frozen=True)
class Origin:
    """What it shares with a run's `Environment` means the same."""

    front_end: str
    armnn: Mapping[str, Any]
    interpreter: str
    machine: Mapping[str, str]
    emulated: bool
    check_memory: bool
    policy: Policy
    options: Mapping[str, str]
    """Those of the fault's backend."""
    delegate: str | None
    delegate_needs: Sequence[str]
    """The libraries to load before it, in order."""
    python: Sequence[str]

    @classmethod
    def of_target(cls, opened: OpenTarget, backend: str) -> "Origin":
        settings, hello = opened.settings, opened.worker.hello
        return cls(
            front_end=settings.target.front_end.name,
            armnn=describe_armnn(opened.worker, list(opened.probes.values())),
            interpreter=hello.interpreter,
            machine=hello.machine,
            emulated=opened.worker.emulated,
            check_memory=bool(settings.check_memory),
            policy=settings.policy,
            options=options_for(settings.target.options, backend),
            delegate=settings.target.library,
            delegate_needs=hello.files.libraries,
            python=settings.target.python,
        )

    @classmethod
    def of_run(cls, environment: Environment, policy: Policy, backend: str) -> "Origin":
        libraries = list(environment.armnn["libraries"])
        options = options_for(environment.options, backend)
        return cls(
            front_end=environment.front_end,
            armnn=environment.armnn,
            interpreter=environment.interpreter,
            machine=environment.machine,
            emulated=environment.emulated,
            check_memory=environment.check_memory,
            policy=policy,
            options=plug_in_option(libraries) | options,
            delegate=environment.library or None,
            delegate_needs=_in_load_order(libraries),
            python=("python3",),
        )


def _in_load_order(libraries: Sequence[str]) -> list[str]:
    """Arm's own libraries, of which a run keeps no order."""

    def named(start: str) -> list[str]:
        return [path for path in libraries if os.path.basename(path).startswith(start)]

    return [*named("libarm_compute"), *core_libraries(libraries), *named("libarmnnAclCommon")]
