"""Lists known faults, for a team that is about to design a model."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from armnn_golden.messages import counted
from armnn_runner.faults.declared import REFERENCE, Fault
from armnn_runner.reports.formats.markdown import table

_FRONT_ENDS = {"delegate": "the delegate", "pyarmnn": "PyArmNN", "xnnpack": "XNNPACK", REFERENCE: "TFLite"}


def _where(fault: Fault) -> str:
    builds = [
        f"{_FRONT_ENDS[front_end]} {', '.join(releases)}".strip()
        for front_end, releases in fault.releases.items()
    ]
    return "; ".join(builds) + (f", on {' and '.join(fault.backends)}" if fault.backends else "")


def _effect(fault: Fault) -> str:
    effect = " or ".join(status for status in fault.statuses if status != "pass")
    return effect + (", for some sizes or values" if fault.sometimes else "")


def described(fault: Fault) -> dict[str, Any]:
    """As JSON."""
    triggers = [
        {
            "operators": sorted(each.operators),
            "traits": [sorted(choices) for choices in each.needs],
            "without": sorted(each.without),
        }
        for each in fault.when
    ]
    plain = ("id", "summary", "releases", "backends", "statuses", "sometimes", "rewrite")
    declared = {name: getattr(fault, name) for name in plain} | {"stray_memory": bool(fault.stray_memory)}
    return {**declared, "front_ends": list(fault.releases), "when": triggers, "cases": fault.cases.patterns}


def as_text(faults: Sequence[Fault]) -> str:
    lines = []
    for fault in faults:
        lines += [f"{fault.id}: {fault.summary}", f"  gives  {_effect(fault)}", f"  in     {_where(fault)}"]
        lines += [*(f"  when   {trigger}" for trigger in fault.when), ""]
    lines.append(f"{counted(len(faults), 'known fault')}. To try a model: armnn-golden check MODEL.tflite")
    return "\n".join(lines) + "\n"


def as_json(faults: Sequence[Fault]) -> str:
    return json.dumps({"format": 1, "faults": list(map(described, faults))}) + "\n"


def as_markdown(faults: Sequence[Fault]) -> str:
    rows = (
        [each.id, each.summary, ". Or ".join(map(str, each.when)), _effect(each), _where(each)]
        for each in faults
    )
    return table(["Id", "Fault", "Trigger", "Gives", "In"], rows) + "\n"


FORMATS: Mapping[str, Callable[[Sequence[Fault]], str]] = {
    "text": as_text,
    "json": as_json,
    "markdown": as_markdown,
}
