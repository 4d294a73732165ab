"""A use after free in the real delegate is charged to the cases that commit it, and to no other."""

import json
import shlex
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import armnn_golden
import user_models
from armnn_golden.storage.store import find_store
from armnn_runner.execution.examining import isolation
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.runs.record import Attempt
from armnn_runner.targets import heap
from armnn_runner.targets.target import Target
from samples import relu, write_store
from use_after_free import compile_faulty_delegate

SELECTION = ("conv_2d/runtime_*", "conv_2d/grouped-*", "gather_nd/*")
GUILTY = {
    f"conv_2d/runtime_{part}-{dtype}" for part in ("weights", "bias", "both") for dtype in ("float32", "int8")
}

# Uses up the kernel's mappings as soon as a child of the worker starts to unmap freed memory.
USE_UP_MAPPINGS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>
int mallopt(int setting, int value) {
    static int done;
    int (*real)(int, int) = dlsym(RTLD_NEXT, "mallopt");
    if (!done++) {
        while (mmap(0, 1, 0, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {}
        sleep(1);
    }
    return real(setting, value);
}
"""


@pytest.fixture(scope="module")
def faulty(armnn, tmp_path_factory):
    return compile_faulty_delegate(tmp_path_factory.mktemp("use-after-free"))


@pytest.fixture
def store(tmp_path):
    write_store(tmp_path / "store", [relu("s/one"), relu("s/two")])
    return tmp_path / "store"


def objected(report):
    return {result["case"]: result["status"] for result in report["results"] if result["objection"]}


def run_faulty(cli, faulty, target, *words, code=1):
    selection = [f"-k{pattern}" for pattern in SELECTION]
    cli("run", "--target", target, "--delegate", faulty, *selection, "-o", "run.h5", *words, code=code)
    return cli.report("run.h5")


def test_the_check_names_exactly_the_guilty_cases(cli, armnn, faulty):
    report = run_faulty(cli, faulty, armnn.name, "--check-memory", "-j", 2)
    assert objected(report) == dict.fromkeys(GUILTY, "crash")
    assert report["environment"]["check_memory"] is True


def test_so_does_a_plain_run(cli, armnn, faulty):
    report = run_faulty(cli, faulty, armnn.name)
    assert objected(report) == dict.fromkeys(GUILTY, "crash")


def test_what_a_plain_explain_finds_so_is_reproduced_so(cli, armnn, faulty):
    said = cli(
        "explain", "conv_2d/runtime_bias-float32", "--target", armnn.name, "--delegate", faulty, code=1
    ).stdout
    command = shlex.split(said.rpartition("Run it with: ")[2])
    assert subprocess.run(command, cwd=cli.folder, capture_output=True).returncode == -signal.SIGSEGV


def test_a_plain_run_checks_one_sample_of_a_model_and_times_it_on_the_usual_heap(cli, armnn, faulty):
    t = user_models.Net()
    x = t.input(1, 4, 4, 3)
    (cli.folder / "bad.tflite").write_bytes(t.model(t.tanh(t.conv(x, t.input(4, 3, 3, 3)))))
    (cli.folder / "good.tflite").write_bytes(user_models.classifier())
    for name in ("bad", "good"):
        cli("add", f"{name}.tflite")
    cli("run", "--target", armnn.name, "--delegate", faulty, "-o", "run.h5", code=1)
    report = cli.report("run.h5")
    assert objected(report)["bad/sample-0"] == "crash"
    assert next(each for each in report["models"] if each["suite"] == "good")["inference_ms"] > 0


def test_a_patch_that_worsens_only_a_stray_fault_is_rejected(cli, armnn, off_operator):
    patched = cli.folder / "patched.so"
    patched.write_bytes(Path(armnn.library).read_bytes() + bytes(8))
    run = ("run", "--target", armnn.name, "-kconv_2d/grouped-*", "-kgather_nd/rows-*", "--no-expectations")
    cli(*run, "-o", "base.h5", code=1)
    cli(*run, "--delegate", patched, "-j2", "-o", "rebuilt.h5", code=1)
    cli(*run, "--delegate", patched, "-o", "worse.h5", code=1, env=off_operator(50, "convolution"))
    cli("compare", "base.h5", "rebuilt.h5")
    assert "Failing worse than in the base" in cli("compare", "base.h5", "worse.h5", code=1).stdout


def test_without_it_no_innocent_case_is_blamed(cli, armnn, faulty):
    report = run_faulty(cli, faulty, armnn.name, "--no-check-memory", code=None)
    assert set(objected(report)) <= GUILTY
    assert report["environment"]["check_memory"] is False


@pytest.mark.parametrize("is_last", [True, False])
def test_the_second_look_finds_the_guilty_case_among_those_that_ran(armnn, faulty, is_last):
    """Whether the usual heap lets the fault kill is luck, so this starts from the cases of such a batch."""
    builtin = find_store(None)
    guilty = builtin.case(builtin.version(), "conv_2d/runtime_bias-float32")
    cases = [relu("s/before"), guilty, *([] if is_last else [relu("s/after")])]
    with open_target(RunSettings(replace(armnn, library=str(faulty)), ["CpuRef"])) as opened:
        runner = opened.runner("CpuRef")
        ran = [runner.prepare(case.entry(), case) for case in cases]
        death = isolation._Stray(len(ran) - 1, Attempt("crash", "load", "SIGSEGV at load"))
        index, record = isolation._blame(runner, ran, death, ran[-1].blank)
        assert (index, record.case.id, runner.judge(record).status) == (1, guilty.id, "crash")
    assert "freed memory unmapped" in record.attempts[0].message


def test_a_sound_delegate_keeps_its_results(cli, armnn, small_store):
    words = ["run", "--target", armnn.name, "--store", small_store, "-kgather_nd/*", "-kbroadcast_to/*"]
    cli(*words, "-o", "plain.h5")
    cli(*words, "--check-memory", "-o", "checked.h5")
    assert cli.statuses("checked.h5") == cli.statuses("plain.h5")
    assert "differ in: --check-memory" in cli.error("merge", "plain.h5", "checked.h5", "-o", "both.h5")
    assert "changed: --check-memory" in cli.error(*words, "--resume", "-o", "checked.h5")


def test_a_run_with_unchecked_parts_does_not_claim_the_check(cli, armnn, store):
    words = ["run", "--target", armnn.name, "--store", store]
    cli(*words, "--shard", "1/2", "-o", "checked.h5")
    cli(*words, "--shard", "2/2", "--no-check-memory", "-o", "unchecked.h5")
    cli(*words, "--shard", "2/2", "--resume", "-o", "unchecked.h5")
    cli("merge", "checked.h5", "unchecked.h5", "-o", "both.h5")
    claims = [
        cli.report(f"{run}.h5")["environment"]["checks_each_model"]
        for run in ("checked", "unchecked", "both")
    ]
    assert claims == [True, False, False]


def test_it_works_over_ssh(cli, armnn, faulty, ssh):
    (cli.folder / "armnn-golden.toml").write_text(
        f"[targets.board]\npython = {json.dumps([*ssh, *armnn.python])}\nlibrary = '{faulty}'\n"
        + "".join(f"options.{name} = '{value}'\n" for name, value in armnn.options.items())
    )
    cli("run", "--target", "board", "-kconv_2d/runtime_*", "--check-memory", "-o", "run.h5", code=1)
    assert objected(cli.report("run.h5")) == dict.fromkeys(GUILTY, "crash")


def test_the_usual_fill_travels_over_ssh(ssh):
    program = "import ctypes; c = ctypes.CDLL(None); c.malloc.restype = ctypes.c_void_p; "
    program += "print(ctypes.string_at(c.malloc(64), 64).hex())"
    target = Target("board", python=(*ssh, sys.executable))
    with target.start(heap.restart_under(heap.FILLED) + program, {}, subprocess.DEVNULL) as python:
        assert python.stdout.read().strip() == b"c0" * 64


def test_explain_the_api_and_pytest_take_it(cli, armnn, faulty, tmp_path):
    case = "conv_2d/runtime_bias-float32"
    words = ["--target", armnn.name, "--delegate", faulty, "--check-memory"]
    assert "SIGSEGV at load" in cli("explain", case, *words, code=1).stdout
    with pytest.warns(UserWarning, match="own libarmnn"):
        report = armnn_golden.run(armnn.name, delegate=faulty, select=f"{case}*", check_memory=True)
    assert [result["status"] for result in report.results] == ["crash"]
    options = [f"--armnn-target={armnn.name}", f"--armnn-delegate={faulty}", "--armnn-check-memory"]
    command = [sys.executable, "-m", "pytest", *options, "-k", case, "--armnn-output=run.h5"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    report = cli.report("run.h5")
    assert (objected(report)[case], report["environment"]["check_memory"]) == ("crash", True)


def test_nothing_is_timed_under_it(cli, armnn, store):
    done = cli("run", "--target", armnn.name, "--store", store, "--check-memory", "--repeat", 2, "-o", "r.h5")
    assert "not timed" in done.stderr
    assert [result["timing"] for result in cli.report("r.h5")["results"]] == [None, None]


@pytest.mark.parametrize("own", ["", "glibc.malloc.mmap_threshold=4096"])
def test_it_is_refused_under_a_heap_that_keeps_freed_memory(cli, armnn, store, own):
    words = ["run", "--target", armnn.name, "--store", store, "-o", "run.h5"]
    assert "cannot check memory" in cli.error(*words, "--check-memory", env={"GLIBC_TUNABLES": own})
    assert not (cli.folder / "run.h5").exists()
    assert "use after free could go unseen in 2 cases" in cli(*words, env={"GLIBC_TUNABLES": own}).stdout


def test_a_heap_that_runs_out_of_mappings_is_neither_a_pass_nor_a_crash(cli, armnn, store, tmp_path):
    if int(Path("/proc/sys/vm/max_map_count").read_text()) > 1 << 20:
        pytest.skip("this kernel allows too many mappings to use them up")
    build = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "heap.so"]
    subprocess.run(build, input=USE_UP_MAPPINGS, text=True, check=True)
    words = ["run", "--target", armnn.name, "--store", store, "--check-memory"]
    assert "vm.max_map_count" in cli.error(*words, env={"LD_PRELOAD": str(tmp_path / "heap.so")})
