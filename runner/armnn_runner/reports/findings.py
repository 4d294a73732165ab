"""Groups results by operator and cause, so that many cases of one fault read as one finding."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from armnn_golden.case import Entry
from armnn_golden.messages import counted, listed
from armnn_runner.runs.record import DEATHS
from armnn_runner.signoff.change import KINDS
from armnn_runner.verdicts.judge import RIGHT, UNTESTED, WRONG, Result, Status
from armnn_runner.verdicts.symptom import cause_of, without_details

# How a result bears on the decision, worst first.
Tone = Literal["blocking", "waived", "failing", "untested", "improved", "right"]
TONES: tuple[Tone, ...] = get_args(Tone)
HEADINGS: Mapping[Tone, str] = {
    "blocking": "Blocking",
    "waived": "Waived",
    "failing": "Known failures",
    "untested": "Not run by the backend",
    "improved": "Improved",
    "right": "Right",
}
# Findings leave out what passes or is unchanged, so two of their groups are a part of the total above.
FINDING_HEADINGS: Mapping[Tone, str] = {**HEADINGS, "right": "With a remark"}
CHANGE_HEADINGS: Mapping[Tone, str] = {**FINDING_HEADINGS, "untested": "Newly declined, or new"}

# A wrong answer comes first, since nothing else will tell a user of it.
_STATUSES: tuple[Status, ...] = ("mismatch", "crash", "timeout", "flaky", "error", "missing", *UNTESTED)
_RANKS: Mapping[str, int] = {word: rank for rank, word in enumerate((*KINDS, *_STATUSES))}


_WHOLE = "models in "


def is_of_whole_models(name: str) -> bool:
    """For a name that `operator_of` gave."""
    return name.startswith(_WHOLE)


def subjects(names: Iterable[str], most: int) -> str:
    """Lists the operators, and then the suites of whole models apart from them."""
    names = list(names)
    suites = [name.removeprefix(_WHOLE).rstrip("/") for name in names if is_of_whole_models(name)]
    operators = listed((name for name in names if not is_of_whole_models(name)), most)
    models = f"whole models ({listed(suites, most)})" if suites else ""
    return ", and ".join(filter(None, [operators, models]))


def operator_of(case: Entry) -> str:
    """A model of several operators goes by its suite, in words that cannot be taken for an operator."""
    operators, suite = case.operators, case.suite
    if len(set(operators)) == 1:
        return operators[0]
    return suite.upper() if suite.upper() in operators else f"{_WHOLE}{suite}/"


class Row(NamedTuple):
    """One case on one backend."""

    case: Entry
    backend: str
    kind: str
    """Its status in a run, or its change in a comparison."""
    tone: Tone
    result: Result | None
    """Of a comparison, the candidate's."""
    base: Result | None = None
    cause: str = ""
    known: bool = False
    """The cause is the reason that the expectations give."""
    note: str = ""
    waiver: str = ""
    is_users: bool = False
    """The case is of a user's model."""
    models: tuple[str, ...] = ()
    """Of any other case, the user's models that have the trigger of its known fault."""
    faults: tuple[str, ...] = ()
    """The known faults that a failure in a user's model matches."""

    @property
    def name(self) -> str:
        return f"{self.case.id} ({self.case.sample})" if self.case.sample else self.case.id

    @property
    def operator(self) -> str:
        return operator_of(self.case)

    @property
    def was_right(self) -> bool:
        """Whether a wrong result replaces a right one."""
        return bool(self.base and self.result and self.base.status in RIGHT and self.result.status in WRONG)

    @property
    def statuses(self) -> str:
        after = self.result.status if self.result else "absent"
        return f"{self.base.status} -> {after}" if self.base else after


@dataclass(frozen=True)
class Finding:
    rows: Sequence[Row]

    @property
    def first(self) -> Row:
        """Its tone, kind, cause and waiver are those of the finding."""
        return self.rows[0]

    @property
    def operators(self) -> str:
        return subjects((row.operator for row in self.rows), 3)

    @property
    def backends(self) -> str:
        return ", ".join(dict.fromkeys(row.backend for row in self.rows))

    @property
    def cause(self) -> str:
        """Where the cases' numbers differ, the first case's are marked as an example."""
        cause = self.first.cause
        return cause if all(row.cause == cause for row in self.rows) else f"for example, {cause}"

    @property
    def models(self) -> str:
        """The user's models that it may concern."""
        return listed((model for row in self.rows for model in row.models), 5)

    @property
    def summary(self) -> str:
        line = f"{self.first.kind}: {self.operators} on {self.backends}, {counted(len(self.rows), 'case')}"
        line += f" (can also reach {self.models})" if self.models else ""
        return f"{line}: {self.cause}" if self.cause else line


def symptom(result: Result) -> str:
    """What was seen, in a line that the cases of one fault share but for their numbers."""
    attempt, status = result.attempt, result.status
    if attempt is None:
        return "never run"
    if status == "pass":
        return ""
    if result.unchecked:
        return result.unchecked
    if status == "partial":
        return f"left to TFLite: {listed(result.fallback, 4)}"
    if status == "flaky":
        return "repeats disagree"
    if status == "mismatch":
        shapes = [(each.shape, each.dtype) for each in attempt.outputs]
        if shapes != [(each.values.shape, each.values.dtype) for each in result.record.goldens]:
            return "an output has the wrong shape or type"
        if result.wrong_operators and result.record.is_stepwise:
            return f"wrong values, first from operator {result.wrong_operators[0].measured.place}"
        if any(each.operators for each in result.wrong_stretches) and not attempt.unwritten:
            operators = result.record.case.operators
            names = (operators[index] for each in result.wrong_stretches for index in each.operators)
            return f"wrong values, unlike the exposed twin's, from {listed(names, 4)}"
        return "an output is never written" if attempt.unwritten else "wrong values"
    if status == "unsupported" and attempt.outcome == "ran":
        return "the delegate leaves it to TFLite"
    death = attempt.message.partition("\n")[0] if attempt.outcome in DEATHS else ""
    otherwise = "TFLite fails alike without the delegate" if status == "host_error" else "no cause is given"
    gist = ": ".join(filter(None, [death, cause_of(attempt)])) or otherwise
    return gist if len(gist) <= 200 else f"{gist[:197]}..."


def fault_key(operator: str, cause: str, names_fault: bool) -> tuple[str, str]:
    """What the cases of one fault share. A known fault's reason names it, in whichever operators it shows."""
    return ("", cause) if names_fault else (operator, without_details(cause))


def group(rows: Iterable[Row]) -> list[Finding]:
    """By tone, and then by what a user loses: their own models, what was right, and the rest."""
    groups = defaultdict(list)
    for row in rows:
        names_fault = row.known and row.tone != "untested" and row.kind != "lost_support"
        key = fault_key(row.operator, row.cause, names_fault)
        groups[row.tone, row.kind, row.waiver, row.is_users, row.was_right, key].append(row)
    # A finding's example is then a case that concerns the user.
    findings = (Finding(sorted(rows, key=lambda row: not row.models)) for rows in groups.values())
    return sorted(findings, key=_gravity)


def _gravity(finding: Finding) -> tuple[Any, ...]:
    row, last = finding.first, len(_RANKS)
    loss = TONES.index(row.tone), not row.is_users, not row.was_right, not row.models
    kind = _RANKS.get(row.kind, last), _RANKS.get(row.result.status, last) if row.result else last
    return loss, kind, -len(finding.rows), row.case.id
