"""Says what a run was made on, and how two runs differ in that."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from armnn_runner.runs.run import Environment
from armnn_runner.targets.options import options_for

# Two runs are meant to differ in Arm NN. A difference in one of these may explain a change just as well.
_CONFOUNDERS = ("Front end", "Backends", "Options", "Interpreter", "Machine", "Goldens", "Cases")


class Fact(NamedTuple):
    name: str
    values: tuple[str, ...]
    """One for each run."""

    @property
    def differs(self) -> bool:
        return len(set(self.values)) > 1


def title(environment: Environment) -> str:
    return environment.label or environment.target


def _pairs(options: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(options.items())) or "none"


def _facts(environment: Environment, backends: Sequence[str]) -> dict[str, str]:
    armnn, machine, goldens = environment.armnn, environment.machine, environment.goldens
    cores = [h for path, h in armnn["libraries"].items() if os.path.basename(path).startswith("libarmnn.so")]
    version = (
        f"{armnn['release']} (ABI {armnn['version']})" if armnn["release"] else f"ABI {armnn['version']}"
    )
    store = f"store {goldens['store']}" if goldens["store"] else "built-in store"
    chosen = [f"-k {pattern}" for pattern in environment.selection]
    if environment.shard:
        chosen.append("shard {}/{}".format(*environment.shard))
    options = options_for(environment.options, backends[0]) if len(backends) == 1 else environment.options
    return {
        "Target": environment.target + (f" ({environment.label})" if environment.label else ""),
        "Arm NN": version,
        "libarmnn": ", ".join(f"SHA-256 {sha256[:12]}" for sha256 in cores) or "not a library of its own",
        "Front end": environment.front_end,
        "Backends": ", ".join(backends),
        "Options": _pairs(options),
        "Interpreter": environment.interpreter,
        "Machine": f"{machine['host']}: {'emulated ' if environment.emulated else ''}"
        f"{machine['architecture']}, {machine['cpu']}, kernel {machine['kernel']}",
        "Goldens": f"{store}, version {goldens['version']} ({goldens['hash'][:12]})",
        "Cases": ", ".join(chosen) or "all",
        "Run": environment.created,
        "Tool": environment.tool,
    }


def facts(sides: Sequence[tuple[Environment, Sequence[str]]]) -> list[Fact]:
    """Each side is a run's environment, and those of its backends that the report is about."""
    columns = [_facts(*side) for side in sides]
    return [Fact(name, tuple(column[name] for column in columns)) for name in columns[0]]


def differences(table: Sequence[Fact], base: Environment, candidate: Environment) -> Iterator[str]:
    for fact in table:
        # One store can lie in two folders.
        moved = fact.name == "Goldens" and base.goldens["hash"] == candidate.goldens["hash"]
        if fact.name in _CONFOUNDERS and fact.differs and not moved:
            verb = "differ" if fact.name.endswith("s") else "differs"
            yield "{} {}: {} in the base, {} in the candidate.".format(fact.name, verb, *fact.values)
