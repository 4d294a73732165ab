"""`compare` between two versions of one model, on one build of real Arm NN."""

import pytest

import armnn_golden
from armnn_generator.authoring.dtypes import f32, i8
from user_models import Net
from with_metadata import photos


def colours(dtype, order=(0, 1, 2), last="softmax"):
    t = Net(dtype)
    means = t.mean(t.input(1, 4, 4, 3, span=(0, 1)), t.indices([1, 2]))
    scores = t.gather(means, t.indices(order), axis=1)
    return t.model(t.softmax(scores, beta=1.0) if last == "softmax" else t.gelu(scores))


@pytest.fixture(scope="module")
def runs(armnn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrained")
    samples = photos(folder / "photos")
    (samples / "labels.txt").write_text("red\ngreen\ndeep blue\n")
    models = {
        "good": colours(f32),
        "confused": colours(f32, (0, 2, 1)),
        "int8": colours(i8),
        "declined": colours(f32, last="gelu"),
    }
    made = {}
    for name, model in models.items():
        given = {"inputs": samples, "labels": samples, "normalize": (0, 255), "replace": True}
        armnn_golden.add_model(model, folder / "goldens", name="colours", **given)
        made[name] = armnn_golden.run(armnn.name, store=folder / "goldens")
    return made


def test_a_gain_is_approved_and_the_same_loss_is_rejected(runs):
    gain = armnn_golden.compare(runs["confused"], runs["good"])
    assert gain.approved and not gain.same_build and "33.3% -> 100.0%" in gain.render()
    loss = armnn_golden.compare(runs["good"], runs["confused"])
    assert not loss.approved and [each["kind"] for each in loss.models[0]["losses"]] == ["accuracy"]
    assert "green/0.png" in loss.render()


def test_a_float_model_is_paired_with_its_int8_version(runs):
    sign_off = armnn_golden.compare(runs["good"], runs["int8"])
    assert sign_off.approved and "100.0% -> 100.0%" in sign_off.render()


def test_a_model_that_leaves_more_to_tflite_is_rejected(runs):
    sign_off = armnn_golden.compare(runs["good"], runs["declined"])
    assert {each["change"] for each in sign_off.changes if each["rejects"]} == {"lost_support"}
