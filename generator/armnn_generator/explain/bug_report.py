"""A fault as Markdown that is ready to be filed. It names no case, tensor, path, host or user."""

import os
from collections.abc import Iterable, Iterator

from armnn_generator.explain.explanation import Judged
from armnn_generator.explain.origin import Origin
from armnn_generator.explain.redact import private_options, redacted
from armnn_generator.explain.text import operator_lines, symptom_lines
from armnn_golden import __version__
from armnn_runner.reports.formats.fitting import DECISION, Section, fitted, section
from armnn_runner.targets.front_end import front_end_named
from armnn_runner.targets.options import BACKENDS_PATH
from armnn_runner.verdicts.failure import failures

_NAMED_OPERATORS = 4
_SOURCES = {"reference": "TFLite's reference kernels", "oracle": "the operator's definition, in NumPy"}


def bug_report(fault: Judged, origin: Origin) -> str:
    operators = list(dict.fromkeys(fault.case.operators))
    if fault.fails_from:
        operators = [f"{fault.fails_from.operator} (operator {fault.fails_from.number})"]
    subject = ", ".join(operators) if len(operators) <= _NAMED_OPERATORS else "A model"
    sections = {
        "Environment": _environment(fault, origin),
        "Libraries (SHA-256)": (
            f"{sha256}  {redacted(os.path.basename(path), origin)}"
            for path, sha256 in origin.armnn["libraries"].items()
        ),
        f"Failing operator: {', '.join(operators)}": operator_lines(fault.case),
        "Expected and got": _outcome(fault, origin),
        "To reproduce, in this folder": [_command(origin)],
    }
    title = f"# {subject} on {fault.result.record.backend}: {fault.result.status} ({_release(origin)})"
    body = (_section(heading, lines) for heading, lines in sections.items())
    return fitted([section("titles", [title], rank=DECISION), *body], "case.json has all.")


def _section(heading: str, lines: Iterable[str]) -> Section:
    """Indented, so that a message of Arm NN's stays text."""
    indented = (f"    {line}" for line in list(lines) or ["none"])
    return section(f'lines under "{heading}"', indented, lead=[f"## {heading}"], gap="\n")


def _release(origin: Origin) -> str:
    if not front_end_named(origin.front_end).is_armnn:
        return origin.interpreter
    abi = f"ABI {origin.armnn['version']}"
    return f"Arm NN {origin.armnn['release']}, {abi}" if origin.armnn["release"] else f"Arm NN {abi}"


def _environment(fault: Judged, origin: Origin) -> Iterator[str]:
    machine = origin.machine
    shown = {**origin.options, **dict.fromkeys(private_options(origin.options), "<withheld>")}
    options = [f"{name}={value}" for name, value in shown.items() if name != BACKENDS_PATH]
    yield f"Release:     {_release(origin)}"
    yield f"Backend:     {fault.result.record.backend}, through the {origin.front_end} front end"
    yield f"Options:     {', '.join(options) or 'none'}"
    yield f"Interpreter: {origin.interpreter}, Python {machine['python']}"
    yield f"Processor:   {machine['architecture']}, {'emulated on ' * origin.emulated}{machine['cpu']}"
    yield f"Kernel:      {redacted(machine['kernel'], origin)}"
    yield f"Found by:    armnn-golden {__version__}{', with freed memory unmapped' * origin.check_memory}"


def _outcome(fault: Judged, origin: Origin) -> Iterator[str]:
    yield f"Expected: the outputs in expected.npz, from {_SOURCES.get(fault.case.source, 'the reporter')}"
    yield f"Got:      {fault.result.status}"
    yield from (redacted(line, origin) for line in symptom_lines(fault, origin.policy, origin.options))
    for failure in failures(fault.result, origin.policy, origin.options):
        for element in failure.worst if failure.party == "target" else ():
            step = f" at step {element.step + 1}" if fault.case.steps > 1 else ""
            where = f"output {failure.output} {list(element.index)}{step}"
            yield f"{where}: expected {element.golden:.8g}, got {element.target:.8g}"


def _command(origin: Origin) -> str:
    return "python3 reproduce.py" + " --delegate PATH/libarmnnDelegate.so" * bool(origin.delegate)
