"""The exposed twin finds what real Arm NN gets wrong across operators, even where the limit is too wide."""

import shlex
import subprocess

import pytest

import whole_models
from armnn_generator.authoring.dtypes import f32, i8
from armnn_generator.explain.explanation import judged
from armnn_generator.explain.reproducer import write_reproducer
from armnn_golden.storage.store import Store
from armnn_golden.twin import Twin, TwinTensor
from armnn_runner.execution.open_target import RunSettings, open_target


@pytest.fixture
def add(cli, tmp_path):
    def added(model, *words):
        (tmp_path / "m.tflite").write_bytes(model)
        return cli("add", "m.tflite", *words)

    return added


def first_sample(cli):
    return next(each for each in cli.report("run.h5")["results"] if each["case"] == "m/sample-0")


def reproduce(explained, tmp_path, *words):
    command = shlex.split(explained.stdout.rpartition("Run it with: ")[2])
    return subprocess.run([*command, *words], cwd=tmp_path, capture_output=True, text=True)


@pytest.mark.parametrize("drowned", [False, True])
def test_a_wrong_fusion_fails_and_is_named(add, cli, armnn, tmp_path, drowned):
    add(whole_models.folded_mirror_pad(drowned))
    cli("run", "--target", armnn.name, "-o", "run.h5", code=1)
    assert {status for case, status in cli.statuses("run.h5").items() if "/op-" in case} == {"pass"}
    *of_output, of_twin = first_sample(cli)["failures"]
    assert of_twin["summary"].startswith("operators 1 MIRROR_PAD, 2 CONV_2D")
    assert (of_twin["limit"], bool(of_output)) == (2, not drowned)

    explained = cli("explain", "m/sample-0", "--target", armnn.name, code=1)
    assert "FAULT in operators 1 MIRROR_PAD, 2 CONV_2D together" in explained.stdout
    assert "output 0: " in explained.stdout
    assert reproduce(explained, tmp_path).returncode == 1
    assert reproduce(explained, tmp_path, "--reference").returncode == 0


def test_a_users_budget_holds_for_the_twin_too(add, cli, armnn, tmp_path):
    add(whole_models.folded_mirror_pad(drowned=True))
    cli("run", "--target", armnn.name, "-o", "run.h5", code=1)
    for steps, code in ((8, 1), (255, 0)):
        (tmp_path / "p.toml").write_text(f"[[rule]]\nmatch.case = 'm/sample-*'\nsteps = {steps}")
        cli("report", "run.h5", "--policy", "p.toml", code=code)


@pytest.mark.parametrize("dtype", [i8, f32])
def test_an_unused_output_stays_unused(add, cli, armnn, tmp_path, dtype):
    add(whole_models.unused_part(dtype))
    cli("run", "--target", armnn.name, "-o", "run.h5", code=1)
    assert first_sample(cli)["failures"][-1]["summary"].startswith("operator 0 SPLIT_V")
    explained = cli("explain", "m/sample-0", "--target", armnn.name, code=1)
    assert "FAULT in operator 0 SPLIT_V." in explained.stdout
    assert reproduce(explained, tmp_path).returncode == 1


def test_the_reproducer_keeps_each_elements_limit(add, cli, armnn, tmp_path):
    add(whole_models.fault_in_small_scores())
    explained = cli("explain", "m/sample-0", "--target", armnn.name, code=1)
    assert "MIRROR_PAD" in explained.stdout.splitlines()[-3]
    assert reproduce(explained, tmp_path).returncode == 1
    assert reproduce(explained, tmp_path, "--reference").returncode == 0


def test_the_parser_runs_a_twin_too(add, cli):
    add(whole_models.folded_mirror_pad(drowned=True), "--no-per-operator")
    cli("run", "--target", "pyarmnn-23.08", "-o", "run.h5", code=1)
    assert "MIRROR_PAD, 2 CONV_2D" in first_sample(cli)["failures"][-1]["summary"]


@pytest.mark.parametrize(("fault", "cause"), [("dies", "crash (SIGABRT"), ("filled", "it is itself wrong")])
def test_a_fault_that_only_the_twin_has_fails_nothing_and_is_named(add, cli, armnn, faults, fault, cause):
    add(whole_models.deep(count=2, size=24), "--no-per-operator")
    done = cli("run", "--target", armnn.name, env={"LD_PRELOAD": str(faults), "TWIN_FAULT": fault})
    assert f"the exposed twin gave no answer: {cause}" in done.stdout


def test_a_fault_that_only_the_twin_shows_is_reproduced_with_it(add, armnn, tmp_path):
    add(whole_models.folded_mirror_pad(drowned=True), "--no-per-operator")
    store = Store(tmp_path / "goldens")
    with open_target(RunSettings(armnn, ["CpuRef"])) as opened:
        fault = judged(store.case(store.version(), "m/sample-0"), opened, "CpuRef")
        command = shlex.split(write_reproducer(tmp_path / "folder", fault, opened))
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "beyond their limits" in done.stdout) == (1, False)
    assert subprocess.run([*command, "--reference"], capture_output=True).returncode == 0


def test_only_hidden_roundings_widen_a_stretchs_limit():
    pad, conv, relu, label = tensors = (
        TwinTensor(1, 0, (), True, 0, None),
        TwinTensor(2, 1, (1,), True, 2, 16),
        TwinTensor(3, 2, (2,), True, 2, 4),
        TwinTensor(4, 3, (3,), False, 0, None),
    )
    twin = Twin(0, (label.tensor,), tensors)
    assert twin.honest_units([pad.tensor]) == {1: 0, 2: 2, 3: 2, 4: 0}
    assert twin.honest_units([conv.tensor])[relu.tensor] == 10
    assert twin.honest_units([relu.tensor])[label.tensor] == float("inf")
