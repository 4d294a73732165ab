"""What later releases do differently, shown on 23.08's own files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from armnn_runner.reports.commands import rerun_command
from armnn_runner.reports.provenance import titles
from armnn_runner.runs.runfile import read_run
from armnn_runner.targets.abi import release_of
from armnn_runner.targets.install import install
from armnn_runner.targets.options import implied_options, options_for
from armnn_runner.verdicts.judge import limits
from armnn_runner.worker.front_ends.interpreter import TfLite
from armnn_runner.worker.stepwise.alone import Call
from armnn_runner.worker.stepwise.expected import Reference
from armnn_runner.worker.stepwise.graph import read_graphs
from armnn_runner.worker.version import abi_version
from builds import CORE, copy_build, replace_bytes
from made_up_runs import ENVIRONMENT
from user_models import Net

FAST, FP16 = {"enable-fast-math": "true"}, {"reduce-fp32-to-fp16": "true"}


@pytest.fixture
def core(armnn, tmp_path):
    return copy_build(armnn, tmp_path / "build") / CORE


def test_a_plain_soname_is_named_from_its_contents_and_titles_the_sign_off(cli, armnn, core):
    replace_bytes(core, b"\x0033.0.0\0", b"\x0033.1.0\0")
    words = ("run", "--target", armnn.name, "-k", "gather_nd/rows-int8")
    cli(*words, "-o", "old.h5")
    assert "Arm NN 23.11 or 24.02 or 24.05" in cli(*words, "--delegate", core.parent, "-o", "new.h5").stderr
    title = "armnn-23.08 (Arm NN 23.08) to armnn-23.08 (Arm NN 23.11 or 24.02 or 24.05)"
    assert title in cli("compare", "old.h5", "new.h5", "--verbose").stdout


def test_the_version_comes_from_a_hard_link_or_from_a_library_of_any_name(core):
    assert abi_version([str(core)]) == "33.0"
    assert abi_version([str(shutil.copy(core, core.with_name("linked-in.so")))]) == "33.0"
    replace_bytes(core, b"\x0033.0.0\0", b"\0??????\0")
    shutil.copy(core, f"{core}.0")
    assert abi_version([str(core)]) == "33"
    core.with_name(f"{CORE}.1").hardlink_to(core)
    assert abi_version([str(core)]) == "33.1"


@pytest.mark.parametrize(
    ("version", "release"),
    [
        ("22.0.0", "20.08"),
        ("32", "23.02 or 23.05"),
        ("33", "23.08 or 23.11 or 24.02 or 24.05 or 24.08"),
        ("33.2.0", "24.05 or 24.08"),
        ("34.0", "24.11"),
        ("36.0", "25.11 or 26.01 or 26.07"),
        ("33.9", ""),
        ("3", ""),
        ("unknown", ""),
    ],
)
def test_releases_are_named_only_as_far_as_the_version_tells(version, release):
    assert release_of(version) == release


def test_two_builds_of_one_release_are_titled_by_the_library_that_differs():
    def built(delegate):
        libraries = {"/a/libarmnn.so.33": "c" * 64, "/a/libarmnnDelegate.so": delegate * 64}
        return replace(ENVIRONMENT, label="rc", armnn={**ENVIRONMENT.armnn, "libraries": libraries})

    assert titles(built("a"), built("b")) == ["rc (delegate aaaaaaaa)", "rc (delegate bbbbbbbb)"]
    assert titles(built("a"), built("a")) == ["rc", "rc"]


def test_chatter_is_no_cause_and_declining_without_a_fallback_is_unsupported(cli, armnn):
    options = ("--option=logging-severity=info", "--option=disable-tflite-runtime-fallback=true")
    expected = {
        "broadcast_to/1x4_to_3x4-int8": "unsupported",
        "fill/runtime_value-float32": "crash",
        "fully_connected/rank=1-float32": "error",
        "gather_nd/rows-int8": "pass",
    }
    cli("run", "--target", armnn.name, *options, *(f"-k{case}" for case in expected), "-o", "run.h5")
    results = cli.report("run.h5")["results"]
    assert {result["case"]: result["status"] for result in results} == expected
    assert "info:" not in json.dumps([result["message"] for result in results]).lower()


def test_fast_math_on_the_abi_of_24_11_gives_cpuacc_the_limits_of_float16(cli, tmp_path):
    target = install("armnn-23.08", arch="arm64")
    shutil.copy(target.library, tmp_path)
    core = Path(target.options["dynamic-backends-path"]).with_name(CORE)
    (tmp_path / CORE).symlink_to(shutil.copy(core, tmp_path / "libarmnn.so.34.0"))
    words = ("--target", target.name, "--delegate", tmp_path, "--option=enable-fast-math=true")
    cli("run", *words, "--no-check-memory", "-k", "add/same_shape-float32", "-o", "run.h5")
    run = read_run(tmp_path / "run.h5")
    environment, policy = run.environment, run.environment.load_policy()
    assert environment.armnn["release"] == "24.11"
    for backend, like, unlike in (("CpuAcc", FP16, FAST), ("CpuRef", FAST, FP16)):
        record = run.records["add/same_shape-float32", backend]
        found = limits(record, policy, options_for(environment.options, backend))
        assert found == limits(record, policy, like) != limits(record, policy, unlike)
        assert "fp16" not in rerun_command(environment, record)


@pytest.mark.parametrize(
    ("version", "options", "halves"),
    [
        ("34.0", FAST, True),
        ("36", {"CpuAcc:enable-fast-math": "1", "reduce-fp32-to-fp16": "false"}, True),
        ("34.0", FAST | FP16, True),
        ("33.2", FAST, False),
        ("", FAST, False),
        ("34.0", FAST | {"CpuAcc:enable-fast-math": "false"}, False),
    ],
)
def test_the_stepwise_check_then_lets_float16_turn_a_comparison(version, options, halves):
    t = Net()
    (graph,) = read_graphs(t.model(t.greater(t.input(1), t.input(1))))
    call = Call(graph, graph.operators[0], [np.float32([1.0001]), np.float32([1])], {})
    own = options_for(options | implied_options(options, version), "CpuAcc")
    reference = Reference(TfLite(["ai_edge_litert"]), "CpuAcc", own, "delegate")
    (expected,) = reference.expected(call, [np.array([False])], delegated=True)
    assert expected.values.tolist() == [not halves]
