"""Has the worker measure each operator of a model whose outputs are not its goldens bit for bit."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from armnn_golden.diff import SAME, comparable, identical
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.execution.examining.twin import beside_twin, why_not
from armnn_runner.runs.models import is_as_shipped
from armnn_runner.runs.record import Attempt, Golden, Record, TwinCheck
from armnn_runner.targets.memory import OutOfMemory
from armnn_runner.verdicts.operators import judge_operators
from armnn_runner.worker.messages import Check, Stepwise, Task
from armnn_runner.worker.stepwise.graph import read_graphs

# The worker holds a twin's tensors about three times.
_LARGEST_TWIN_BYTES = 48 << 20
_USERS_CASE = re.compile(r"[/-](sample-\d+$|sequence$|op-\d{3})")


def with_stepwise_checks(
    runner: BackendRunner, cases: Mapping[str, PreparedCase], records: Sequence[Record]
) -> list[Record]:
    """`cases` are by id."""
    runner, answers = replace(runner, timed=False, check_exit=False), dict[str, Attempt]()
    due = [(cases[record.case.id], record.attempts[-1]) for record in records if _is_due(record)]
    # A child gets only one model, so that a fault which damages memory harms no other.
    for _, alike in itertools.groupby(due, key=lambda pair: pair[0].task.model):
        answers |= {case.blank.case.id: answer for case, answer in _measured(runner, list(alike))}
    return [_with(runner, cases[each.case.id], each, answers.get(each.case.id)) for each in records]


def _is_due(record: Record) -> bool:
    case, attempt = record.case, record.attempts[-1]
    if set(attempt.to_golden) <= {SAME} or not (record.is_stepwise or _is_users_float(record)):
        return False
    goldens = [golden.values for golden in record.goldens]
    return (
        (attempt.used_backend or is_as_shipped(case))
        and len(attempt.outputs) == len(goldens)
        and all(map(comparable, attempt.outputs, goldens))
    )


def _is_users_float(record: Record) -> bool:
    """A user's one float operator is measured too, so that a large element excuses no small one."""
    return (
        bool(_USERS_CASE.search(record.case.id))
        and record.case.source == "reference"
        and record.case.tolerance in ("elementwise", "accumulating")
        and any(golden.scale and not golden.quantum for golden in record.goldens)
    )


def _measured(
    runner: BackendRunner, due: Sequence[tuple[PreparedCase, Attempt]]
) -> Iterator[tuple[PreparedCase, Attempt]]:
    """For samples of one model and their answers. If its twin fails, its operators run one by one."""
    waiting = list(due)
    while waiting:
        lessons = runner.lessons_of(waiting[0][0])
        apart = lessons.twin_fails or _twin_bytes(waiting[0][0].task) > _LARGEST_TWIN_BYTES
        for answer in _run(runner, waiting, apart):
            case, plain = waiting[0]
            if not apart and not (answer.stepwise and _stands_for_the_model(runner, case, plain, answer)):
                lessons.twin_fails = True
                break
            del waiting[0]
            yield case, answer


def _run(runner: BackendRunner, due: Sequence[tuple[PreparedCase, Attempt]], apart: bool) -> list[Attempt]:
    """Answers for the first samples, and for at least one."""
    try:
        batch = runner.run([_asking(runner, case, plain, apart) for case, plain in due], ["target"])
    except OutOfMemory as error:
        return [Attempt("error", message=str(error))]
    # A death is believed only of a first case; a later one is run again, first.
    trusted = batch.records[: batch.death.task or 1] if batch.death else batch.records
    return [record.attempts[0] for record in trusted]


def _wrong_operators(runner: BackendRunner, case: PreparedCase, answer: Attempt) -> list[tuple[int, ...]]:
    """Their paths."""
    if not answer.stepwise:
        return []
    found = judge_operators(answer.stepwise, case.blank, runner.policy, runner.options)
    return [each.measured.path for each in found if each.is_wrong and each.measured.delegated]


def _stands_for_the_model(runner: BackendRunner, case: PreparedCase, plain: Attempt, twin: Attempt) -> bool:
    """Arm NN has faults that show only in a tensor that is an output. The twin has one of those if the
    operators give the model's outputs one by one, and the one that it finds wrong is then right."""
    wrong, known = _wrong_operators(runner, case, twin), runner.lessons_of(case).wrong
    if not wrong or wrong[0] in known or not read_graphs(case.task.model)[0].inner:
        return True
    (apart,) = _run(runner, [(case, plain)], apart=True)
    gives_the_outputs = apart.stepwise and all(map(identical, plain.outputs, apart.outputs))
    if gives_the_outputs and wrong[0] not in _wrong_operators(runner, case, apart):
        return False
    known.add(wrong[0])
    return True


def _asking(runner: BackendRunner, case: PreparedCase, plain: Attempt, apart: bool) -> PreparedCase:
    """With the plain run's outputs as its goldens, so that equal ones need not travel."""
    stretch = runner.lessons_of(case).stretch
    check = Check(apart, plain.delegated or (), plain.nested, [stretch.tensor] if stretch else [])
    blank = case.blank._replace(goldens=tuple(Golden(output, 0.0, 0.0) for output in plain.outputs))
    return PreparedCase(blank, case.task._replace(goldens=plain.outputs, check=check))


def _twin_bytes(task: Task) -> float:
    """For one step. Tensors are taken to grow with an input that the task resizes."""
    main = read_graphs(task.model)[0]
    declared = sum(math.prod(main.tensors[main.inputs[position]].shape) for position in task.inputs)
    growth = sum(each.size for each in task.inputs.values()) / task.steps / max(declared, 1)
    inner = (main.tensors[index] for index in main.inner)
    return max(growth, 1) * sum(math.prod(each.shape) * np.dtype(each.dtype).itemsize for each in inner)


def _with(runner: BackendRunner, case: PreparedCase, record: Record, answer: Attempt | None) -> Record:
    *earlier, plain = record.attempts
    if answer is None or not (answer.stepwise or record.is_stepwise):
        return record
    stepwise = answer.stepwise or Stepwise((), len(record.case.operators), why_not(answer))
    plain = plain._replace(stepwise=stepwise, twin=TwinCheck())
    if not record.is_stepwise:
        # A sum that cancels, or that is clamped, errs by more than its results suggest.
        scale = max((each.scale for each in stepwise.errors), default=0.0)
        goldens = tuple(each._replace(scale=each.scale and max(each.scale, scale)) for each in record.goldens)
        record = record._replace(goldens=goldens)
    elif answer.stepwise and not _wrong_operators(runner, case, answer):
        plain = plain._replace(twin=beside_twin(runner, case, plain.outputs, answer.outputs))
    return record._replace(attempts=(*earlier, plain))
