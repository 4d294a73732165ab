"""Each --armnn-* flag changes what pytest does, on real Arm NN."""

import shutil
import subprocess
import sys

import pytest

from armnn_runner.targets.install import install
from samples import relu, write_store


@pytest.fixture
def run_pytest(armnn, tmp_path):
    def run(*words, code=0, target=armnn):
        command = [sys.executable, "-m", "pytest", "-q", f"--armnn-target={target.name}", *words]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def store(tmp_path):
    """Version 1 has a right golden. Version 2 adds one that is 0.5 off."""
    write_store(tmp_path / "store", [relu("s/right")])
    write_store(tmp_path / "store", [relu("s/right"), relu("s/off", wrong_by=0.5)])
    return "--armnn-store=store"


@pytest.fixture
def sound(store):
    return [store, "--armnn-goldens=1"]


def test_store_and_goldens_choose_the_cases_and_output_keeps_them(cli, run_pytest, store):
    assert "1 failed, 1 passed" in run_pytest(store, "--armnn-output=new.h5", code=1)
    assert cli.statuses("new.h5") == {"s/right": "pass", "s/off": "mismatch"}
    run_pytest(store, "--armnn-goldens=1", "--armnn-output=old.h5")
    assert cli.statuses("old.h5") == {"s/right": "pass"}


def test_policy_sets_the_limit(run_pytest, store, tmp_path):
    (tmp_path / "loose.toml").write_text("[[rule]]\nabsolute = 1.0\n")
    assert "2 passed" in run_pytest(store, "--armnn-policy=loose.toml")


def test_expectations_excuse_a_failure(run_pytest, store, tmp_path):
    (tmp_path / "known.toml").write_text(
        '[[expect]]\ncases = "s/off"\nstatus = "mismatch"\nreference = "drifted"\nreason = "Known."\n'
    )
    assert "1 passed, 1 xfailed" in run_pytest(store, "--armnn-expectations=known.toml")


def test_no_expectations_drops_the_shipped_ones(run_pytest, small_store):
    words = [f"--armnn-store={small_store}", "-k", "lstm/steps-plain-float32 or gather_nd/rows-int8"]
    assert "1 xfailed" in run_pytest(*words)
    assert "1 failed" in run_pytest(*words, "--armnn-no-expectations", code=1)


def test_require_delegation_fails_what_was_skipped(run_pytest, small_store):
    words = [f"--armnn-store={small_store}", "--armnn-no-expectations"]
    words += ["-k", "broadcast_to/1x4_to_3x4-int8 or gather_nd/rows-int8"]
    assert "1 passed, 1 skipped" in run_pytest(*words)
    assert "1 failed, 1 passed" in run_pytest(*words, "--armnn-require-delegation", code=1)


def test_target_and_backend_choose_where_the_cases_run(cli, run_pytest, sound):
    board = install("armnn-23.08", arch="arm64")
    run_pytest(*sound, "--armnn-backend=CpuAcc", "--armnn-output=run.h5", target=board)
    report = cli.report("run.h5")
    assert report["environment"]["machine"]["architecture"] == "aarch64"
    assert [result["backend"] for result in report["results"]] == ["CpuAcc"]


def test_delegate_is_the_library_that_is_loaded(cli, run_pytest, armnn, sound, tmp_path):
    mine = shutil.copy(armnn.library, tmp_path / "libarmnnDelegate.so")
    run_pytest(*sound, f"--armnn-delegate={mine}", "--armnn-output=run.h5")
    loaded = cli.report("run.h5")["environment"]["armnn"]["libraries"]
    assert str(mine) in loaded
    assert armnn.library not in loaded


def test_option_reaches_arm_nn(run_pytest, sound):
    refusal = run_pytest(*sound, "--armnn-option=nonesuch=1", code=2)
    assert "Unknown option for the ArmNN Delegate given: nonesuch" in refusal
