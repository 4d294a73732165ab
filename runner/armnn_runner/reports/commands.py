"""The commands that a report shows. Each works from any folder.

A run file can hold anything, so each value is one quoted word after a flag that is written here.
"""

import os
import shlex
from collections.abc import Iterator, Sequence

from armnn_golden.messages import printable
from armnn_golden.policy import Policy
from armnn_runner.runs.record import Record
from armnn_runner.runs.run import Environment
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.judge import WRONG, Result
from armnn_runner.worker.options import given

_TOOL = "armnn-golden"
_TARGET_FLAGS = ("--target", "--delegate", "--external-delegate", "--option", "--project")
_MODEL_SWITCHES = ("--steps", "--reset-state", "--ignore-metadata")
_MODEL_FLAGS = (
    *("--inputs", "--labels", "--normalize", "--layout", "--resize", "--store"),
    *("--expected", "--expected-tolerance", "--trust-expected"),
)


def rerun_command(
    environment: Environment, record: Record, policy: Policy | None = None, require_delegation: bool = False
) -> str:
    """Runs one case again as the run did, and judges it as the report did."""
    setting = [*_setting(environment, record.backend), *_policy(environment, policy)]
    if environment.is_of_check:
        return _line(_TOOL, "check", *_model(environment, record.case.suite), *setting)
    words = ["--case", record.case.id, *setting, *_goldens(environment)]
    if environment.repeat:
        words += ["--repeat", str(environment.repeat)]
    if require_delegation or environment.require_delegation:
        words.append("--require-delegation")
    program = os.path.join(environment.bundle, "run") if environment.bundle else _TOOL
    return _line(program, "run", *words, "--no-expectations")


def workaround_command(environment: Environment, record: Record) -> str:
    """For a case of a user's model. A bundle's run goes back to the workstation, which has the store."""
    suite = record.case.suite
    if environment.bundle:
        return _line(_TOOL, "workaround", suite, "--run", "RUN.h5", "-o", f"{suite}-fixed.tflite")
    backends = record.backend if len(environment.backends) == 1 else ""
    words = [*_model(environment, suite), *_setting(environment, backends), *_policy(environment, None)]
    store = [] if environment.is_of_check else _goldens(environment)[:2]
    return _line(_TOOL, "workaround", *words, *store, "-o", f"{suite}-fixed.tflite")


def explain_command(environment: Environment, record: Record) -> str:
    if environment.bundle:
        return _line(_TOOL, "explain", record.case.id, "--run", "RUN.h5")
    words = [*_setting(environment, record.backend), *_policy(environment, None), *_goldens(environment)]
    return _line(_TOOL, "explain", record.case.id, *words)


def _line(*words: object) -> str:
    return shlex.join(printable(str(word)) for word in words)


def _known(words: Sequence[str], flags: Sequence[str], switches: Sequence[str]) -> Iterator[str]:
    rest = iter(words)
    for flag in rest:
        if flag in switches:
            yield flag
        elif flag in flags:
            yield from (flag, next(rest, ""))


def _model(environment: Environment, suite: str) -> list[str]:
    """Its file, or else its suite, and any samples."""
    first, *others = environment.user_models[suite].arguments or [suite]
    return [suite if first.startswith("-") else first, *_known(others, _MODEL_FLAGS, _MODEL_SWITCHES)]


def _setting(environment: Environment, backend: str) -> list[str]:
    """Without a `backend`, for all of the run's."""
    try:
        words = list(_known(shlex.split(environment.target_flags), _TARGET_FLAGS, ["--pyarmnn"]))
    except ValueError:
        words = ["--target", environment.target]
    for each in [backend] if backend else environment.backends:
        words += ["--backend", each]
    options = options_for(environment.options, backend) if backend else environment.options
    for name, value in given(options).items():
        words += ["--option", f"{name}={value}"]
    return words + ["--check-memory"] * environment.check_memory


def _policy(environment: Environment, policy: Policy | None) -> list[str]:
    """One that the run recorded counts from the run's folder, and any other from here."""
    recorded = [name for name, _ in environment.policy[1:]]
    names = [name for name, _ in policy.sources[1:]] if policy else recorded
    paths = (os.path.join(environment.folder, name) if name in recorded else name for name in names)
    return [word for path in paths for word in ("--policy", os.path.abspath(path))]


def _goldens(environment: Environment) -> list[str]:
    store, version = environment.goldens["store"], environment.goldens["version"]
    if not store:
        # In a project's folder, its own store would be taken.
        return [] if environment.bundle else ["--store", "built-in"]
    return ["--store", os.path.abspath(os.path.join(environment.folder, store)), "--goldens", str(version)]


def workaround_for(result: Result, environment: Environment) -> str:
    """The command for a failure of a user's model, if the reference runs all of that. Else empty."""
    is_refused = result.attempt is not None and result.attempt.outcome == "refused"
    is_failure = is_refused or (result.status in WRONG and result.status != "missing")
    model = environment.user_models.get(result.record.case.suite)
    can_be_proven = model is not None and not model.left_out
    return workaround_command(environment, result.record) if is_failure and can_be_proven else ""
