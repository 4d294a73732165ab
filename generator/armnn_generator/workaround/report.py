"""What `workaround` did, in JSON and in words."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from armnn_generator.workaround.editing import Site
from armnn_generator.workaround.finding import Found
from armnn_generator.workaround.fix import Remedy
from armnn_golden.messages import counted, listed, milliseconds, plain_text
from armnn_runner.reports.findings import symptom
from armnn_runner.targets.front_end import FrontEnd

_REWRITTEN = {
    "fold": "folded into constants",
    "rescale-bias": "its bias is rescaled",
    "split-groups": "split into its groups",
    "unroll-lstm": "unrolled",
}
_NAMED = 12
# Two single times of one model can differ by this much.
_NOTABLE = 1.25


class Times(NamedTuple):
    """Of one inference, in milliseconds. None where it was not timed, or did not run."""

    fixed: float | None
    original: float | None
    tflite: float | None


@dataclass(frozen=True)
class WorkaroundReport:
    """It is true if a file was written."""

    found: Found
    model: str
    output: Path
    front_end: FrontEnd
    backends: Sequence[str]
    is_proven: bool
    times: Mapping[str, Times]
    """By backend."""
    next_steps: Sequence[str]

    def __bool__(self) -> bool:
        return self.found.failure is None

    def _entries(self, *, rewritten: bool) -> list[dict[str, Any]]:
        fix = self.found.fix
        changes = dict(fix.changes)
        if fix.kept_off_from is not None:
            behind = (Site(0, index) for index in range(fix.kept_off_from, len(fix.original.profiles[0])))
            changes = dict.fromkeys(behind, changes[Site(0, fix.kept_off_from)]) | changes
        return [self._entry(*each) for each in sorted(changes.items()) if bool(each[1].rewrite) == rewritten]

    def _entry(self, site: Site, remedy: Remedy) -> dict[str, Any]:
        return {
            "index": site.operator,
            "operator": self.found.fix.original.profiles[site.subgraph][site.operator].operator,
            "status": remedy.status,
            "fault": remedy.fault.id if remedy.fault else None,
            "subgraph": site.subgraph,
            "reason": remedy.fault.summary if remedy.fault else "",
            **({"rewrite": remedy.rewrite} if remedy.rewrite else {}),
        }

    @property
    def kept_off(self) -> list[dict[str, Any]]:
        """As in the JSON."""
        return self._entries(rewritten=False)

    @property
    def rewritten(self) -> list[dict[str, Any]]:
        """As in the JSON."""
        return self._entries(rewritten=True)

    def _delegation(self) -> tuple[int | None, int]:
        """Of the written model's first entry point, on the backend that takes fewest."""
        fix = self.found.fix
        subgraph, first = next(iter(fix.cases.values()))
        ids = {case_id for case_id, (number, _) in fix.cases.items() if number == subgraph}
        results = [each for each in self.found.results if each.record.case.id in ids]
        if fix.kept_off_from is None:
            return min((len(each.delegated) for each in results), default=None), len(first.operators)
        moved = len(fix.root.subgraphs[-1].operators) - 1 if fix.kept_off_from else 0
        nested = min((each.attempt.nested for each in results if each.attempt), default=None)
        return nested, len(first.operators) + moved

    @property
    def delegated(self) -> int | None:
        return self._delegation()[0]

    @property
    def operators(self) -> int:
        return self._delegation()[1]

    def render(self, format: str = "text") -> str:
        if format == "text":
            return plain_text(self._lines())
        delegated, operators = self._delegation()
        content = {
            "format": 1,
            "kept_off": self.kept_off,
            "rewritten": self.rewritten,
            "delegated": delegated,
            "operators": operators,
            "written": str(self.output) if self else None,
            "proven": bool(self) and self.is_proven,
            "backends": list(self.backends),
            "inference_ms": {backend: each._asdict() for backend, each in self.times.items()},
        }
        return json.dumps(content) + "\n"

    def _lines(self) -> Iterator[str]:
        where = " and ".join(self.backends)
        if failure := self.found.failure:
            yield f"Found no way to put {self.model} right on {failure.record.backend}; nothing was written."
            yield f"  {failure.record.case.id}: {failure.status}: {symptom(failure)}"
            last = self.found.obstacle or failure
            if (last.status, symptom(last)) != (failure.status, symptom(failure)):
                yield f"  With what helped, it ends in {last.status}: {symptom(last)}"
            if last.status == "host_error" and not last.unchecked:
                yield "That is a failure of the target's TFLite; a newer interpreter may not have it."
            if not self.front_end.falls_back:
                yield "PyArmNN's parser has no fallback to TFLite, so only rewrites apply, and none helped."
                yield "An LSTM is unrolled only with --reset-state. The delegate can keep any operator off."
            return
        if not self.found.fix.changes:
            yield f"{self.model} is right on {where} as it is, and was copied to {self.output}."
        elif self.is_proven:
            yield f"Wrote {self.output}, which is right on {where}."
        else:
            yield f"Wrote {self.output}. It is NOT YET PROVEN on {where}: that takes another run there."
        yield from self._changes()
        delegated, operators = self._delegation()
        if delegated is not None:
            runtime = "Arm NN" if self.front_end.is_armnn else where
            yield f"{runtime} runs {delegated} of its {counted(operators, 'operator')}."
        if not self.front_end.falls_back and self.found.fix.changes:
            yield "PyArmNN's parser has no fallback to TFLite, so only rewrites were tried."
        for backend, times in self.times.items():
            yield from _speed(backend, times)
        yield from self.next_steps

    def _changes(self) -> Iterator[str]:
        groups = defaultdict(list)
        for each in (*self.kept_off, *self.rewritten):
            what = f"rewritten ({_REWRITTEN[each['rewrite']]})" if "rewrite" in each else "kept off"
            why = f"{each['reason']} ({each['fault']})" if each["fault"] else "No known fault explains it."
            where = f" of subgraph {each['subgraph']}" if each["subgraph"] else ""
            groups[what, each["status"], why].append(f"{each['index']} {each['operator']}{where}")
        for (what, status, why), operators in groups.items():
            yield f"  {listed(operators, _NAMED)}: {what}"
            yield f"    Status before: {status}. {why}"


def _speed(backend: str, times: Times) -> Iterator[str]:
    if times.fixed is None:
        yield f"It was not timed on {backend}, as under emulation or --check-memory."
        return
    original = "does not run" if times.original is None else f"takes {milliseconds(times.original)}"
    tflite = "" if times.tflite is None else f", and plain TFLite takes {milliseconds(times.tflite)}"
    yield f"Inference takes {milliseconds(times.fixed)} on {backend}; there the original {original}{tflite}."
    if times.tflite is not None and times.tflite * _NOTABLE < times.fixed:
        yield f"Plain TFLite is faster, by {times.fixed / times.tflite:.1f} times: consider shipping on it."
