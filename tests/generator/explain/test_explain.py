"""armnn-golden explain, on faults that Arm NN 23.08 really has."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

import user_models as models
from armnn_generator.authoring.dtypes import i32
from armnn_generator.explain.anonymize import anonymized
from armnn_generator.explain.diagnose import explain
from armnn_generator.explain.explanation import judged
from armnn_generator.explain.origin import Origin
from armnn_generator.explain.reproducer import write_reproducer
from armnn_generator.explain.text import explanation_text
from armnn_generator.tflite.flatbuffer import read_model
from armnn_golden.errors import GoldenError
from armnn_runner.execution.bisection import fewest


@pytest.fixture
def explained(make, opened, reference):
    def run(model, **how):
        case = make(model, per_operator=False, **how)["sample-0"]
        explanation = explain(case, opened, "CpuRef", reference=reference)
        return explanation, explanation_text(explanation, opened.settings.policy, {})

    return run


def _exit(*command):
    return subprocess.run(command, capture_output=True).returncode


def test_the_wrong_operator_is_named_even_if_the_output_hardly_moves(explained):
    explanation, text = explained(models.hidden_fault())
    assert explanation.whole.result.status == "mismatch"
    assert [each.judged.result.status for each in explanation.operators] == [
        "pass",
        "mismatch",
        "pass",
        "pass",
    ]
    assert explanation.growth[0].size <= 1 < explanation.growth[3].size < explanation.growth[1].size
    for words in (
        "Operator 1 PAD on its own",
        "input 0: int8[1, 2, 2, 3, 4]",
        "steps; limit 0",
        "3 of the other",
    ):
        assert words in text


def test_a_crash_is_traced_and_the_error_measured_up_to_it(explained):
    explanation, text = explained(models.crashing())
    assert [str(each.place) for each in explanation.culprits] == ["1 MEAN"]
    assert list(explanation.growth) == [0]
    assert "SIGABRT" in text
    assert "keep_dims=False" in text


@pytest.mark.parametrize("before", [1, 6])
def test_the_shortest_failing_run_is_found(explained, before):
    explanation, text = explained(models.badly_fused(before))
    assert not explanation.culprits
    assert explanation.fault.case.operators == ("MIRROR_PAD", "CONV_2D")
    assert f"operators {before} MIRROR_PAD, {before + 2} CONV_2D together" in text


def test_a_run_too_long_to_try_all_is_found_by_halving():
    assert fewest(range(300), lambda run: {120, 170} <= set(run)) == [120, 170]


def test_what_fell_back_is_named_and_is_no_fault(explained):
    explanation, text = explained(models.hybrid())
    assert explanation.fault is None
    assert "Fell back to TFLite: 0 FULLY_CONNECTED" in text


def test_a_wrong_reference_is_not_charged_to_arm_nn(explained):
    explanation, _ = explained(models.normalized())
    assert explanation.fault is None
    assert max(explanation.growth.values()).size < 1e-5


@pytest.mark.parametrize("model", [models.recurrent, models.badly_fused, models.hidden_fault])
def test_an_anonymous_reproducer_fails_and_shares_no_data(explained, opened, reference, tmp_path, model):
    fault = explained(model())[0].fault
    anonymous = anonymized(fault, lambda case: judged(case, opened, "CpuRef"), reference)
    command = shlex.split(write_reproducer(Origin.of_target(opened, "CpuRef"), tmp_path, anonymous))
    assert (_exit(*command), _exit(*command, "--reference")) == (1, 0)
    shared = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    tensors = read_model(fault.case.model).tensors
    data = [each.data for each in tensors if each.data is not None and each.dtype != np.int32]
    assert not any(
        values.tobytes() in shared for values in [*data, *(x[0] for x in fault.case.inputs.values())]
    )
    names = {each.name for each in read_model(anonymous.case.model).tensors}
    assert names.isdisjoint(each.name for each in tensors)


def test_a_fault_that_needs_the_users_data_is_not_anonymized(explained, opened, reference):
    t = models.Net(i32)
    model = t.model(t.floor_div(t.input(4), t.tensor([7], constant=True)))
    # Arm NN is wrong only below 0, where hardly any random value in this range falls.
    fault = explained(model, inputs=np.array([-1, 5, 900, 1_000_000]))[0].fault
    with pytest.raises(GoldenError, match="did not remain"):
        anonymized(fault, lambda case: judged(case, opened, "CpuRef"), reference)


def test_the_command_writes_a_reproducer_that_stands_alone(cli, armnn, tmp_path):
    (tmp_path / "m.tflite").write_bytes(models.badly_fused())
    cli("add", "m.tflite", "--per-operator")
    flags = ("--target", armnn.name, "-o", "it's here")
    assert "No fault found" in cli("explain", "m/op-000-neg", *flags).stdout
    folder = tmp_path / "it's here"
    assert not folder.exists()

    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    shown = cli("explain", "m/sample-0", *flags, code=1).stdout
    command = shlex.split(shown.rpartition("Run it with: ")[2])
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.endswith("FAIL\n")
    script = folder / "reproduce.py"
    assert "armnn_" not in script.read_text()
    assert _exit(sys.executable, script, "--delegate", tmp_path / "absent.so") == 2
    assert json.loads((folder / "case.json").read_text())["operators"] == ["MIRROR_PAD", "CONV_2D"]

    assert "fault remains" in cli("explain", "m/sample-0", *flags, "--anonymize", code=1).stdout
    (folder / "model.tflite").write_text("mine")
    assert "would overwrite" in cli.error("explain", "m/sample-0", *flags)
    assert {(folder / name).read_text() for name in ("model.tflite", "notes.txt")} == {"mine"}
