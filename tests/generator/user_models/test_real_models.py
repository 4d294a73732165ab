"""Arm NN's own test cases, models with known faults, and trained models."""

import json
import shlex
import signal
import subprocess

import pytest

from armnn_generator.explain.diagnose import explain
from armnn_generator.explain.origin import Origin
from armnn_generator.explain.reproducer import write_reproducer
from armnn_golden.errors import GoldenError
from armnn_runner.verdicts.failure import failures

WRONG_REFERENCE = ("ref_add_inf", "ref_lrn", "ref_exp_i16", "ref_resize_bilinear_i16")


def _index(folder):
    return json.loads((folder / "index.json").read_text())


@pytest.fixture
def status(make, statuses):
    def run(folder, **how):
        files = {"inputs": folder / "inputs.npz", "expected": folder / "expected.npz"}
        (found,) = set(statuses(make(folder / "model.tflite", **files, **how)).values())
        return found

    return run


def test_every_upstream_case_passes(test_data, status):
    folder, rounded = test_data / "upstream", "Conv3DFp32Small_Fp32_CpuRef_Test"
    names = _index(folder).keys() - {rounded}
    assert {name: status(folder / name) for name in names} == dict.fromkeys(names, "pass")
    assert status(folder / rounded, expected_tolerance=1e-2) == "pass"


def test_every_fault_gets_its_status(test_data, status):
    folder = test_data / "faults"
    for name, facts in _index(folder).items():
        trust = "The reference is wrong." if name in WRONG_REFERENCE else None
        found = status(folder / name, steps=facts["steps"], trust_expected=trust)
        assert found == facts["delegate_23_08"], name
    for name in WRONG_REFERENCE:
        with pytest.raises(GoldenError, match="oracles agree with you"):
            status(folder / name)


@pytest.mark.parametrize("name", ["resnet_f32", "resnet_i8", "kws_i8", "face_f16"])
def test_a_sound_model_gives_no_false_alarm(test_data, make, statuses, name):
    cases = make(test_data / "models" / f"{name}.tflite", per_operator=name != "face_f16")
    assert set(statuses(cases).values()) == {"pass"}


def test_hybrid_convolutions_fall_back(test_data, make, opened):
    (result,) = opened.results([make(test_data / "models/kws_hybrid.tflite")["sample-0"]], "CpuRef")
    assert (result.status, set(result.fallback)) == ("partial", {"CONV_2D"})


def test_the_float_lstm_fails_from_its_second_step(test_data, make, opened):
    for result in opened.results([*make(test_data / "models/lstm_f32.tflite").values()], "CpuRef"):
        assert [failure.steps[0] for failure in failures(result, opened.settings.policy, {})] == [1]


def test_the_int8_lstm_is_explained_and_reproduced(test_data, make, opened, reference, tmp_path):
    explanation = explain(make(test_data / "models/lstm_i8.tflite")["sample-0"], opened, "CpuRef", reference)
    assert [each.place.index for each in explanation.culprits] == [0]
    assert [each.judged.result.status for each in explanation.operators[1:]] == ["pass"] * 3
    command = shlex.split(write_reproducer(Origin.of_target(opened, "CpuRef"), tmp_path, explanation.fault))
    done = subprocess.run(command, capture_output=True, text=True)
    # The fault overruns the heap, so it shows as wrong values, as a crash, or as both.
    crashed = -done.returncode in (signal.SIGSEGV, signal.SIGABRT)
    wrong = done.returncode == 1 and "largest error" in done.stdout and done.stdout.endswith("FAIL\n")
    assert crashed or wrong, done.stdout + done.stderr
    assert "Created TfLite ArmNN delegate" in done.stderr
    assert "Traceback" not in done.stderr


def test_each_operator_of_the_face_detector_is_cleared(test_data, make, opened, reference):
    explanation = explain(make(test_data / "models/face_f16.tflite")["sample-0"], opened, "CpuRef", reference)
    assert [each.judged.result.status for each in explanation.operators] == ["pass"] * 90
    assert len(explanation.growth) == 90
