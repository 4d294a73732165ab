"""Says what a run was made on, and how two runs differ in that."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from armnn_golden.messages import listed
from armnn_golden.patterns import as_flag
from armnn_runner.runs.run import Environment, core_libraries
from armnn_runner.signoff.compare import Comparison
from armnn_runner.targets.front_end import front_end_named
from armnn_runner.targets.options import options_for

_FRONT_END_LIBRARIES = ("libarmnnDelegate", "libarmnnTfLiteParser")


class Fact(NamedTuple):
    name: str
    values: tuple[str, ...]
    """One for each run."""
    confounds: bool
    """The runs differ in it, and that may explain a change as well as their Arm NN does."""

    @property
    def differs(self) -> bool:
        return len(set(self.values)) > 1


def title(environment: Environment) -> str:
    return environment.label or environment.target


def titles(base: Environment, candidate: Environment) -> list[str]:
    """Names for two runs. Where their own are equal, the first thing that tells them apart is added."""
    names = [title(base), title(candidate)]
    if names[0] != names[1]:
        return names
    is_one_build = list(build_marks(base)) == list(build_marks(candidate))
    before, after = base.user_models, candidate.user_models
    changed = [
        suite for suite in before if suite in after and before[suite].sha256 not in ("", after[suite].sha256)
    ]
    if is_one_build and changed:
        return [f"{names[0]} with the {age} {listed(changed, 2)}" for age in ("old", "new")]
    for old, new in zip(_marks(base), _marks(candidate), strict=True):
        if old != new:
            return [f"{names[0]} ({old})", f"{names[1]} ({new})"]
    return names


def _marks(environment: Environment) -> Iterator[str]:
    """What can differ between two runs, with the most telling first."""
    yield from build_marks(environment)
    yield environment.machine["architecture"]
    yield environment.machine["host"]
    yield environment.created


def build_marks(environment: Environment) -> Iterator[str]:
    """What can differ between two builds on one machine. The first two do not depend on the machine."""
    armnn, libraries = environment.armnn, environment.armnn["libraries"]
    front_ends = [path for path in libraries if os.path.basename(path).startswith(_FRONT_END_LIBRARIES)]

    def digests(paths: Sequence[str]) -> str:
        return "+".join(sorted(libraries[path][:8] for path in paths)) or "none"

    yield f"Arm NN {armnn['release']}" if armnn["release"] else f"ABI {armnn['version']}"
    yield environment.front_end
    yield f"libarmnn {digests(core_libraries(libraries))}"
    yield f"{environment.front_end} {digests(front_ends)}"
    every_digest = "".join(sorted(libraries.values())).encode()
    yield f"libraries {hashlib.sha256(every_digest).hexdigest()[:8]}"
    yield environment.interpreter
    yield _pairs(environment.options) if environment.options else "no options"


def _pairs(options: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(options.items())) or "none"


class _Cell(NamedTuple):
    text: str
    condition: object = None
    """What has to be equal in two runs that are to differ in Arm NN alone."""


def _condition(text: str) -> _Cell:
    return _Cell(text, text)


def selected_cases(environment: Environment) -> str:
    """Empty if the run is of all cases."""
    chosen = list(map(as_flag, environment.selection))
    if environment.shard:
        chosen.append("shard {}/{}".format(*environment.shard))
    return ", ".join(chosen)


def _library(environment: Environment, path: str) -> str:
    sha256 = environment.armnn["libraries"].get(path)
    return f"{path} (SHA-256 {sha256[:12]})" if sha256 else path


def _front_end_libraries(environment: Environment) -> list[str]:
    """The delegate or the parser. Where the run names none, it is picked from those that were loaded."""
    if environment.library:
        return [environment.library]
    loaded = environment.armnn["libraries"]
    known = [path for path in loaded if os.path.basename(path).startswith(_FRONT_END_LIBRARIES)]
    return known or [path for path in loaded if path not in core_libraries(loaded)]


def _cells(environment: Environment, backends: Sequence[str]) -> dict[str, _Cell]:
    armnn, machine, goldens = environment.armnn, environment.machine, environment.goldens
    cores = [_library(environment, path) for path in core_libraries(armnn["libraries"])]
    front_ends = [_library(environment, path) for path in _front_end_libraries(environment)]
    abi = f"ABI {armnn['version']}"
    store = f"store {goldens['store']}" if goldens["store"] else "built-in store"
    version = "made for this check" if environment.is_of_check else f"{store}, version {goldens['version']}"
    options = options_for(environment.options, backends[0]) if len(backends) == 1 else environment.options
    architecture = f"{'emulated ' if environment.emulated else ''}{machine['architecture']}"
    cells = {
        "Target": _Cell(environment.target + (f" ({environment.label})" if environment.label else "")),
        "Arm NN": _Cell(f"{armnn['release']} ({abi})" if armnn["release"] else abi),
        "libarmnn": _Cell(", ".join(cores) or "not a library of its own"),
        "Front end": _condition(environment.front_end),
        "Library": _Cell(", ".join(front_ends) or "not recorded"),
        "Backends": _condition(", ".join(backends)),
        "Options": _condition(_pairs(options)),
        "Memory check": _condition(environment.memory_check),
        "Interpreter": _condition(environment.interpreter),
        "Machine": _condition(
            f"{machine['host']}: {architecture}, {machine['cpu']}, kernel {machine['kernel']}"
        ),
        # One store can lie in two folders.
        "Goldens": _Cell(f"{version} ({goldens['hash'][:12]})", goldens["hash"]),
        "Cases": _condition(selected_cases(environment) or "all"),
        "Run": _Cell(environment.created),
        "Tool": _Cell(environment.tool),
    }
    if not front_end_named(environment.front_end).is_armnn:
        cells |= {
            "Arm NN": _Cell("none"),
            "libarmnn": _Cell("none"),
            "Library": cells["Library"] if environment.library else _Cell("the interpreter's own"),
        }
    return cells


def facts(sides: Sequence[tuple[Environment, Sequence[str]]]) -> list[Fact]:
    """Each side is a run's environment, and those of its backends that the report is about."""
    columns = [_cells(*side) for side in sides]
    table = []
    for name in columns[0]:
        cells = [column[name] for column in columns]
        if name in ("Arm NN", "libarmnn") and all(cell.text == "none" for cell in cells):
            continue
        confounds = len({cell.condition for cell in cells}) > 1
        table.append(Fact(name, tuple(cell.text for cell in cells), confounds))
    models = [environment.user_models for environment, _ in sides]
    for suite in dict.fromkeys(suite for side in models for suite in side if side[suite].sha256):
        hashes = tuple(
            f"SHA-256 {side[suite].sha256 or 'unknown'}" if suite in side else "absent" for side in models
        )
        table.append(Fact(f"Model {suite}", hashes, False))
    return table


def compared_facts(comparison: Comparison) -> list[Fact]:
    environments = comparison.base.environment, comparison.candidate.environment
    sides = zip(environments, zip(*comparison.backends, strict=True), strict=True)
    return facts([(each, [b for b in backends if b in each.backends]) for each, backends in sides])


def differences(table: Sequence[Fact]) -> Iterator[str]:
    for fact in table:
        if fact.confounds:
            verb = "differ" if fact.name.endswith("s") else "differs"
            yield "{} {}: {} in the base, {} in the candidate.".format(fact.name, verb, *fact.values)
