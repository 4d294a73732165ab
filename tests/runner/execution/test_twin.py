"""The exposed twin finds what real Arm NN gets wrong across operators."""

import shlex
import subprocess

import pytest

import whole_models
from armnn_generator.authoring.dtypes import f32, i8
from armnn_generator.explain.explanation import judged
from armnn_generator.explain.origin import Origin
from armnn_generator.explain.reproducer import write_reproducer
from armnn_golden.storage.store import Store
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
    (of_twin,) = first_sample(cli)["failures"]
    assert of_twin["summary"].startswith("operators 1 MIRROR_PAD, 2 CONV_2D")
    assert of_twin["limit"] == 2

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


def test_a_fault_in_small_scores_is_reproduced(add, cli, armnn, tmp_path):
    add(whole_models.fault_in_small_scores())
    explained = cli("explain", "m/sample-0", "--target", armnn.name, code=1)
    assert "MIRROR_PAD" in explained.stdout.splitlines()[-3]
    assert reproduce(explained, tmp_path).returncode == 1
    assert reproduce(explained, tmp_path, "--reference").returncode == 0


def test_the_parser_runs_a_twin_too(add, cli):
    add(whole_models.folded_mirror_pad(drowned=True), "--no-per-operator")
    cli("run", "--target", "pyarmnn-23.08", "-o", "run.h5", code=1)
    assert "MIRROR_PAD, 2 CONV_2D" in first_sample(cli)["failures"][-1]["summary"]


def test_a_fault_that_only_the_twin_shows_is_reproduced_with_it(add, armnn, tmp_path):
    add(whole_models.folded_mirror_pad(drowned=True), "--no-per-operator")
    store = Store(tmp_path / "goldens")
    with open_target(RunSettings(armnn, ["CpuRef"])) as opened:
        fault = judged(store.case(store.version(), "m/sample-0"), opened, "CpuRef")
        command = shlex.split(
            write_reproducer(Origin.of_target(opened, "CpuRef"), tmp_path / "folder", fault)
        )
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "beyond their limits" in done.stdout) == (1, False)
    assert subprocess.run([*command, "--reference"], capture_output=True).returncode == 0
