"""Running out of memory ends the run, and is never a verdict on a case."""

from dataclasses import replace

import numpy as np
import pytest

import user_models as models
from armnn_golden.case import Case
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.targets.memory import OutOfMemory
from samples import relu

# Starts the real worker, in which something befalls the invocations that meet a condition.
BEFALLEN = """
import itertools, os, signal, sys, tflite_runtime.interpreter as tflite
invoke, calls = tflite.Interpreter.invoke, itertools.count()
def befallen(self):
    if os.path.exists({flag!r}) and {condition}:
        {event}
    invoke(self)
tflite.Interpreter.invoke = befallen
exec(sys.argv[2])
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"


def statuses(armnn, flag, event, condition):
    program = BEFALLEN.format(flag=str(flag), event=event, condition=condition)
    with open_target(
        RunSettings(replace(armnn, python=(*armnn.python, "-c", program)), ["CpuRef"])
    ) as opened:
        flag.touch()
        return [each.status for each in opened.results([relu(f"s/{n}") for n in range(6)], "CpuRef")]


@pytest.mark.parametrize(("event", "cause"), [(KILL, "SIGKILL"), ("bytearray(1 << 60)", "out of memory")])
def test_a_case_that_has_no_room_alone_ends_the_run(armnn, tmp_path, event, cause):
    with pytest.raises(OutOfMemory, match=f"ran out of memory .*{cause}"):
        statuses(armnn, tmp_path / "flag", event, "True")


def test_a_case_that_had_no_room_after_others_runs_again_first(armnn, tmp_path):
    assert statuses(armnn, tmp_path / "flag", KILL, "next(calls) > 4") == ["pass"] * 6


def test_an_allocation_that_fails_in_arm_nn_ends_the_run(armnn):
    t = models.Net()
    column, row = t.input(2, 1), t.input(1, 2)
    small = t.model(t.mean(t.add(column, row), t.indices([0, 1])))

    def enlarge(root, graph):
        for tensor in graph.tensors:
            if len(tensor.shape) == 2:
                tensor.shape = [30_000 if size == 2 else 1 for size in tensor.shape]

    inputs = {0: np.zeros((1, 30_000, 1), np.float32), 1: np.zeros((1, 1, 30_000), np.float32)}
    case = Case(
        "s/large",
        models.edited(small, enlarge),
        inputs,
        (np.zeros(1, np.float32),),
        ("ADD", "MEAN"),
        "model",
        (0.0,),
    )
    limited = replace(armnn, python=("prlimit", f"--as={2 << 30}", *armnn.python))
    with (
        open_target(RunSettings(limited, ["CpuRef"])) as opened,
        pytest.raises(OutOfMemory, match="bad_alloc"),
    ):
        list(opened.results([case], "CpuRef"))
