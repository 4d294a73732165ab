"""A worker that cannot be reached or understood ends the run, and is never a verdict on a case."""

import sys
from contextlib import closing
from dataclasses import replace

import pytest

from armnn_runner.targets import connection
from armnn_runner.targets.connection import WorkerConnection, WorkerLost
from armnn_runner.targets.front_end import FRONT_ENDS
from armnn_runner.targets.target import Target
from armnn_runner.worker.messages import Batch, Task
from samples import relu

# Stands between the controller and a real worker, and spoils the second frame that comes back.
BAD_LINE = """
import os, subprocess, sys
fault, *command = sys.argv[1:]
worker = subprocess.Popen(command, stdout=subprocess.PIPE)
frames = 0
while chunk := os.read(worker.stdout.fileno(), 1 << 16):
    frames += chunk.count(b"AGF1")
    if frames > 1 and fault == "silent":
        continue
    if frames > 1 and fault == "garbled":
        chunk = chunk[:-1] + bytes([chunk[-1] ^ 1])
    os.write(1, chunk)
"""


def over_a_bad_line(target, fault):
    return replace(target, python=(sys.executable, "-c", BAD_LINE, fault, *target.python))


def run_one(worker):
    case = relu("s/one")
    batch = Batch(["target"], "CpuRef", worker.target.options)
    return worker.run(batch, [Task(case.model, case.inputs, {}, 30, case.outputs, [0], 1)])


def test_a_sound_line_carries_the_answer(armnn):
    with closing(WorkerConnection(over_a_bad_line(armnn, "none"))) as worker:
        ((answer, _),) = run_one(worker).answers
    assert (answer.stages["target"].outcome, answer.stages["target"].delegated) == ("ran", [0])


def test_a_garbled_reply_loses_the_worker(armnn):
    worker = WorkerConnection(over_a_bad_line(armnn, "garbled"))
    with closing(worker), pytest.raises(WorkerLost, match=r"lost the connection.*garbled"):
        run_one(worker)


def test_silence_loses_the_worker_and_is_no_timeout_of_the_case(armnn, monkeypatch):
    with closing(WorkerConnection(over_a_bad_line(armnn, "silent"))) as worker:
        assert worker.hello.interpreter.startswith("tflite-runtime")
        monkeypatch.setattr(connection, "_SILENCE_SECONDS", 1)
        with pytest.raises(WorkerLost, match=r"lost the connection.*silent for 1 s"):
            run_one(worker)


@pytest.mark.parametrize(
    ("front_end", "library", "interpreters", "remedy"),
    [
        ("delegate", "/pyarmnn/external delegate.so", (), "check the path"),
        ("delegate", "libm.so.6", (), "name Arm NN's libarmnnDelegate.so"),
        ("delegate", None, ["absent_interpreter"], "install tflite-runtime"),
        ("pyarmnn", None, (), "install PyArmNN"),
    ],
)
def test_the_remedy_follows_from_the_problem_and_not_from_a_path(front_end, library, interpreters, remedy):
    worker = WorkerConnection(Target("t", FRONT_ENDS[front_end], library), interpreters)
    with closing(worker), pytest.raises(WorkerLost, match=remedy):
        _ = worker.hello
