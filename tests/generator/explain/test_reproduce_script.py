"""The script in a reproducer: it blames Arm NN only for what Arm NN did, through either front end."""

import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest

from armnn_runner.targets.install import install

WRONG, THROWS = "graphs/mirror_pad+conv-float32", "fully_connected/rank=1-float32"
WITH_STATE = "lstm/steps-plain-float32"

# Runs the script, and prints the options that the real optimizer is given and the threads that Arm NN starts.
WATCH = """
import os, runpy, sys, pyarmnn
optimize, enqueue = pyarmnn.Optimize, pyarmnn.IRuntime.EnqueueWorkload
def show_options(graph, backends, device, tuning):
    print("options:", *(option.GetName() for group in tuning.m_ModelOptions for option in group))
    return optimize(graph, backends, device, tuning)
def show_threads(*arguments):
    enqueue(*arguments)
    print("threads:", len(os.listdir("/proc/self/task")))
pyarmnn.Optimize, pyarmnn.IRuntime.EnqueueWorkload = show_options, show_threads
del sys.argv[0]
runpy.run_path(sys.argv[0])
"""


def reproducer(cli, target, case, folder, *flags):
    """The target's Python, and the script that explain wrote."""
    shown = cli("explain", case, "--target", target.name, "-o", folder, *flags, code=1).stdout
    *python, script = shlex.split(shown.rpartition("Run it with: ")[2])
    return python, cli.folder / script


def run(python, *words):
    done = subprocess.run([*python, *words], capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, done.stdout


@pytest.fixture(scope="module", params=["armnn-23.08", "pyarmnn-23.08"])
def target(request):
    return install(request.param)


@pytest.fixture(scope="module")
def wrong(session_cli, target):
    return reproducer(session_cli, target, WRONG, f"wrong-{target.name}", "--backend=CpuRef")


def test_wrong_values_exit_1_and_the_reference_is_right(wrong):
    code, shown = run(*wrong)
    assert (code, shown.splitlines()[-1]) == (1, "FAIL")
    assert "largest error" in shown
    assert run(*wrong, "--reference")[0] == 0


def test_an_exception_of_arm_nn_exits_1(cli, target):
    code, shown = run(*reproducer(cli, target, THROWS, "throws", "--backend=CpuRef"))
    assert code == 1
    assert "The backend threw" in shown


DAMAGE = {
    "no facts": lambda folder: (folder / "case.json").unlink(),
    "no model": lambda folder: (folder / "model.tflite").unlink(),
    "not a model": lambda folder: (folder / "model.tflite").write_text("This is not a model."),
    "inputs of another shape": lambda folder: np.savez(folder / "inputs.npz", input_0=np.zeros(3, "f4")),
    "no expected output": lambda folder: np.savez(folder / "expected.npz"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_folder_exits_2(wrong, tmp_path, damage):
    python, script = wrong
    copy = shutil.copytree(script.parent, tmp_path / "copy")
    DAMAGE[damage](copy)
    code, shown = run(python, copy / script.name)
    assert code == 2
    assert "NOT TESTED" in shown


@pytest.mark.parametrize(
    "flag", ["--backend=GpuAcc", "--option=nonesuch=1", "--option=number-of-threads=four"]
)
def test_a_backend_or_an_option_that_is_not_there_exits_2(wrong, flag):
    code, shown = run(*wrong, flag)
    assert code == 2
    assert "NOT TESTED" in shown


def test_pyarmnn_gets_the_backend_options_of_the_run(cli):
    target = install("pyarmnn-23.08", arch="arm64")
    flags = ["--backend=CpuAcc", "--option=enable-fast-math=true", "--option=number-of-threads=3"]
    python, script = reproducer(cli, target, "resize_bilinear/half_pixel_up-float32", "bug", *flags)

    def watched(*words):
        code, shown = run(python, "-c", WATCH, script, *words)
        assert code == 1
        assert "largest error" in shown
        seen = dict(re.findall(r"^(options|threads):(.*)$", shown, re.MULTILINE))
        return seen["options"].split(), int(seen["threads"])

    options, threads = watched()
    assert options == ["FastMathEnabled", "NumberOfThreads"]
    assert watched("--option=number-of-threads=7") == (options, threads + 4)
    assert watched("--backend=CpuRef")[0] == []


def test_a_read_of_stray_memory_is_wrong_in_the_same_way_every_time(cli, armnn):
    python, script = reproducer(cli, armnn, "unidirectional_sequence_lstm/projection-float32", "stray")
    ((code, _),) = {run(python, script) for _ in range(3)}
    assert code == 1


def test_a_reproducer_with_state_can_be_added_as_a_model(cli, armnn):
    _, script = reproducer(cli, armnn, WITH_STATE, "lstm")
    given = np.load(script.with_name("inputs.npz"))
    assert any(given[key].any() for key in given if key.startswith("state_"))
    files = "--inputs", "lstm/inputs.npz", "--expected", "lstm/expected.npz"
    cli("add", "lstm/model.tflite", *files, "--steps")
    cli("run", "--target", armnn.name, code=1)
