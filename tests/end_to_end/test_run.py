"""The main job, on the real 23.08 delegate."""

import fnmatch
import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from samples import relu, write_store


@pytest.fixture(scope="module")
def results(session_cli, armnn, small_store):
    session_cli("run", "--target", armnn.name, "--store", small_store, "-o", "small.h5")
    return {result["case"]: result for result in session_cli.report("small.h5")["results"]}


def statuses(results, pattern):
    return {results[case]["status"] for case in fnmatch.filter(results, pattern)}


@pytest.fixture
def run(cli, armnn, small_store):
    def run(*words, store=small_store, **how):
        return cli("run", "--target", armnn.name, "--store", store, *words, **how)

    return run


def test_what_arm_nn_gets_right_passes_as_delegated(results):
    assert statuses(results, "gather_nd/rows-*[28]") == statuses(results, "lstm/cifg-float32") == {"pass"}
    assert all(not result["fallback"] for result in results.values() if result["status"] == "pass")


def test_a_declined_operator_is_unsupported_although_its_output_is_perfect(results):
    assert statuses(results, "broadcast_to/*") == {"unsupported"}


def test_tflites_own_fault_is_not_charged_to_arm_nn(results):
    assert statuses(results, "gather_nd/*-bool") == {"host_error"}


def test_lost_state_is_a_mismatch_from_the_second_step_and_fails_unless_expected(run, results):
    assert statuses(results, "lstm/steps-*-float32") == {"mismatch"}
    shown = run(
        "-k", "lstm/steps-plain-float32", "-k", "lstm/cifg-float32", "--no-expectations", code=1
    ).stdout
    assert "first at step 2" in shown


def test_an_absent_backend_is_refused_with_those_that_work(cli, armnn):
    if os.uname().machine != "x86_64":
        pytest.skip("Arm machines have CpuAcc")
    assert "backends that work: CpuRef" in cli.error("run", "--target", armnn.name, "--backend", "cpuacc")
    checked = cli("targets", "check", armnn.name).stdout
    assert "CpuRef       works" in checked
    assert "remedy: it needs an Arm CPU" in checked
    cli("targets", "check", armnn.name, "--backend", "CpuAcc", code=1)


def test_a_run_in_which_nothing_reached_arm_nn_fails(run):
    done = run("-k", "broadcast_to/*", "--no-expectations", code=1)
    assert "nothing passed on CpuRef" in done.stdout.replace("Nothing", "nothing")
    assert "Left out GpuAcc" in done.stderr


def test_lost_delegation_fails_only_when_it_is_asked_about(run, tmp_path):
    words = ("-k", "broadcast_to/*", "-k", "gather_nd/rows-float32")
    run(*words, "--no-expectations")
    run(*words, "--no-expectations", "--require-delegation", code=1)
    (tmp_path / "none.toml").write_text("")
    run(*words, "--expectations", "none.toml", code=1)


def test_an_expectation_that_now_passes_fails_the_run(run, tmp_path):
    (tmp_path / "old.toml").write_text(
        '[[expect]]\ncases = "gather_nd/rows-int8"\nstatus = "Crash"\nreason = "Was."'
    )
    assert "remove it" in run("-k", "gather_nd/rows-*", "--expectations", "old.toml", code=1).stdout


def test_a_targets_own_expectations_cover_only_the_suites_that_they_name(cli, armnn, tmp_path):
    write_store(
        tmp_path / "own", [relu("s/right"), relu("s/stale", wrong_by=0.01), relu("t/stale", wrong_by=0.01)]
    )
    (tmp_path / "known.toml").write_text(
        '[[expect]]\ncases = "s/stale"\nstatus = "mismatch"\nreference = "drifted"\nreason = "Stale."'
    )
    (tmp_path / "armnn-golden.toml").write_text(
        f"store = 'own'\n[targets.board]\npython = {json.dumps(armnn.python)}\nlibrary = '{armnn.library}'\n"
        f"options.dynamic-backends-path = '{armnn.options['dynamic-backends-path']}'\n"
        "expectations = 'known.toml'\n"
    )
    cli("run", "--target", "board", "-k", "s/*")
    cli("run", "--target", "board", "-k", "s/*", "--no-expectations", code=1)
    assert "t/stale" in cli("run", "--target", "board", code=1).stdout


def test_the_three_sides_tell_a_wrong_golden_from_a_wrong_target(run, cli, tmp_path):
    write_store(tmp_path / "own", [relu("s/right"), relu("s/stale", wrong_by=0.01)])
    run("-o", "run.h5", store="own", code=1)
    right, stale = cli.report("run.h5")["results"]
    assert (right["reference"], stale["status"], stale["reference"]) == ("agrees", "mismatch", "drifted")
    (tmp_path / "lax.toml").write_text("[[rule]]\nabsolute = 0.02\n[[rule]]\nmatch.case = 'x/*'\nsteps = 9")
    assert "rule 2 matches nothing" in cli("report", "run.h5", "--policy", "lax.toml").stderr


def test_a_reference_that_aborts_is_not_charged_to_arm_nn(cli, armnn):
    cli("run", "--target", armnn.name, "-k", "mul/*", "-o", "run.h5")
    found = {(result["status"], result["reference"]) for result in cli.report("run.h5")["results"]}
    assert ("pass", "unavailable") in found


def test_a_users_own_target_and_library(cli, armnn, small_store, tmp_path):
    (tmp_path / "armnn-golden.toml").write_text(
        f"store = {json.dumps(str(small_store))}\n[targets.mine]\nfront_end = 'Delegate'\n"
        f"library = {json.dumps(armnn.library)}\npython = {json.dumps(armnn.python)}\n"
        f"options.dynamic-backends-path = {json.dumps(armnn.options['dynamic-backends-path'])}\n"
        "options.number-of-threads = 2"
    )
    assert "mine" in cli("targets", "list").stdout
    cli("run", "--target", "mine", "-k", "gather_nd/rows-*", "--label", "rc1", "-o", "run.h5")
    environment = cli.report("run.h5")["environment"]
    assert (environment["label"], environment["options"]) == ("rc1", {"number-of-threads": "2"})
    assert environment["armnn"]["release"] == "23.08"
    assert any("libarmnn.so.33" in path for path in environment["armnn"]["libraries"])
    replaced = cli("run", "--target", armnn.name, "--delegate", armnn.library, "-k", "gather_nd/rows-int8")
    assert "the target's own libarmnn" in replaced.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-k", "no such case"], "no case matches"),
        (["--option", "backends=CpuAcc,CpuRef"], "'backends' is refused"),
        (["--backend", "CpuAcc,CpuRef"], "unknown backend"),
        (["--option", "fast=1"], "Unknown option"),
        (["--delegate", "./absent.so"], "no such file"),
        (["--delegate", "libm.so.6"], "not a TFLite external delegate"),
        (["--delegate", ""], "an empty name"),
        (["--expectations", "same", "-o", "same"], "is an input"),
        (["--shard", "0/2"], "from 1 to N"),
        (["--goldens", "7"], "no version '7'"),
        (["--resume"], "needs the -o"),
        (["-o", "."], "is a folder"),
        (["--expectations", "absent.toml"], "absent.toml: No such file"),
    ],
)
def test_bad_input_is_refused_in_a_line(cli, armnn, small_store, words, cause):
    assert cause in cli.error("run", "--target", armnn.name, "--store", small_store, *words)


def test_a_terminal_gets_a_progress_bar(cli, armnn, small_store):
    ours, theirs = pty.openpty()
    command = [
        *cli.command,
        "run",
        "--target",
        armnn.name,
        "--store",
        small_store,
        "-k",
        "gather_nd/rows-int*",
    ]
    shown = b""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    ):
        os.close(theirs)
        # A terminal gives 4 kB at a time, and ends with an error.
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    assert b"Running" in shown
