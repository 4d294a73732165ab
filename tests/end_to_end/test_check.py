"""`check`, with and without --tune, on real Arm NN."""

import json
import shlex

import numpy as np
import pytest

import armnn_golden
import user_models
import whole_models
from armnn_generator.authoring.dtypes import i8
from with_metadata import COLOURS, colour_classifier, photos, with_metadata

SCREEN = 24


@pytest.fixture
def check(cli, armnn):
    def checked(model, *words, code, env=None):
        (cli.folder / "m.tflite").write_bytes(model)
        before = set(cli.folder.rglob("*"))
        env = {"TMPDIR": str(cli.folder), **(env or {})}
        said = cli("check", "m.tflite", "--target", armnn.name, *words, code=code, env=env).stdout
        assert set(cli.folder.rglob("*")) == before and len(said.splitlines()) <= SCREEN
        return said

    return checked


def test_a_wrong_model_gets_its_operator_its_fault_and_a_command_that_works(cli, check):
    said = check(user_models.recurrent(), code=1)
    assert said.startswith("m.tflite is wrong on CpuRef")
    assert "0 UNIDIRECTIONAL_SEQUENCE_LSTM" in said and "(lstm-state)" in said
    cli(*shlex.split(said.partition("to put it right: ")[2])[1:])
    assert (cli.folder / "m-fixed.tflite").exists()


def test_a_right_model_gets_its_accuracy_and_its_cost(cli, check):
    photos(cli.folder / "photos")
    model = with_metadata(colour_classifier(), (127.5, 127.5), COLOURS)
    said = check(model, "--inputs", "photos", "--labels", "photos", code=0)
    assert said.startswith("m.tflite is right on CpuRef")
    assert "100.0%" in said and "4 of 4 operators" in said and "ms for an inference" in said


def test_it_says_that_pixels_in_an_array_are_not_scaled(cli, armnn):
    (cli.folder / "m.tflite").write_bytes(colour_classifier(8))
    np.save(cli.folder / "pixels.npy", np.arange(192, dtype=np.uint8).reshape(8, 8, 3))
    words = ("check", "m.tflite", "--target", armnn.name, "--inputs", "pixels.npy")
    assert "unscaled" in cli(*words).stderr and "unscaled" not in cli(*words, "--normalize", "0,255").stderr


def test_it_says_what_was_left_to_tflite(check):
    assert "Left to TFLite        1 GELU" in check(whole_models.with_gelu(), code=0)


def test_a_model_of_which_arm_nn_ran_nothing_is_not_right(check):
    t = user_models.Net()
    assert "is not tested on CpuRef" in check(t.model(t.gelu(t.input(4))), code=1)


def test_nor_is_one_that_a_custom_operator_cuts_short(check, armnn):
    said = check(whole_models.with_custom("MyOp"), code=1)
    assert said.startswith("m.tflite is only partly tested on CpuRef") and "1 MyOp, 2 NEG" in said
    with pytest.warns(UserWarning, match="MyOp"):
        assert not armnn_golden.check(whole_models.with_custom("MyOp"), armnn.name)


def test_the_weights_of_a_custom_operator_go_with_it(cli):
    (cli.folder / "m.tflite").write_bytes(whole_models.custom_with_half_weights())
    done = cli("check", "m.tflite", "--target", "xnnpack", code=1)
    assert "is only partly tested" in done.stdout and "does not vary" not in done.stderr


def test_right_answers_beside_a_wrong_reference_are_in_doubt(check):
    """The target's TFLite 2.14 gets this SUM wrong."""
    t = user_models.Net(i8)
    said = check(t.model(t.sum(t.input(3, 9, 2, span=(0, 3)), t.indices([0]))), code=1)
    assert said.startswith("m.tflite is in doubt on CpuRef") and "has drifted from the golden" in said


def test_tuning_ends_with_options_that_are_right(check):
    t = user_models.Net()
    beyond_float16 = t.model(
        t.tanh(t.mul(t.mul(t.input(8), t.tensor(1e6, constant=True)), t.tensor(1e-6, constant=True)))
    )
    said = check(beyond_float16, "--tune", code=0)
    options = json.loads("{" + said.splitlines()[-1].partition("{")[2].removesuffix(")"))
    assert options["backends"] == "CpuRef" and "reduce-fp32-to-fp16" not in options
    assert "reduce-fp32-to-fp16=true" in said.partition("rong")[2] and "XNNPACK" in said


def test_a_right_model_has_a_page(cli, armnn):
    (cli.folder / "m.tflite").write_bytes(user_models.classifier())
    cli("check", "m.tflite", "--target", armnn.name, "-o", "page.html")
    assert "Largest: " in (cli.folder / "page.html").read_text()


def test_trained_models(armnn, test_data):
    assert armnn_golden.check(test_data / "models/resnet_i8.tflite", armnn.name)
    report = armnn_golden.check(test_data / "models/lstm_f32.tflite", armnn.name)
    assert not report and report.results[0]["stepwise"]["first_wrong"]["index"] == 0
