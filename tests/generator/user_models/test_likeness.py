"""A model resembles the built-in cases whose point it shares, and no others."""

import pytest

import whole_models
from armnn_generator.authoring.dtypes import i8
from armnn_generator.cutting.network import read_network
from armnn_generator.user_models.likeness import likeness
from armnn_golden.storage.store import builtin_store
from armnn_runner.targets.target import Target
from armnn_runner.verdicts.expectations import own_expectations
from armnn_runner.verdicts.judge import WRONG
from user_models import Net, half_weights, wrapped


def of(model):
    return likeness([read_network(model)], [])


def test_types_are_those_of_the_data():
    assert of(wrapped(i8))["types"] == {"QUANTIZE": ["int8"], "CONV_2D": ["int8"], "DEQUANTIZE": ["int8"]}
    assert of(half_weights())["types"] == {
        "DEQUANTIZE": ["float16"],
        "CONV_2D": ["float32"],
        "RELU": ["float32"],
    }


def test_an_option_decides_what_an_operator_resembles():
    def alike(activation):
        t = Net()
        x = t.input(2, 8)
        weights = t.weights(3, 8)
        y = t.fully_connected(x, weights, t.bias(3, x, weights), fused_activation_function=activation)
        return of(t.model(y))["resembles"]["FULLY_CONNECTED"]

    assert "fully_connected/activation=relu6-float32" in alike("RELU6")
    assert not [case for case in alike("NONE") if "activation=" in case]


def test_a_graph_is_resembled_by_its_links():
    assert "graphs/mirror_pad+conv-int8" in of(whole_models.folded_mirror_pad())["resembles"]["CONV_2D"]
    assert "graphs/mirror_pad+conv-int8" not in of(whole_models.deep())["resembles"]["CONV_2D"]


def faults_resembled(path, target):
    known = own_expectations(Target(target), builtin_store().version())
    cases = [case for ids in of(path.read_bytes())["resembles"].values() for case in ids]
    wrong = (entry for entry in known.entries if set(entry.statuses) & set(WRONG))
    return [entry.reason for entry in wrong if any(map(entry.cases.match, cases))]


@pytest.mark.parametrize("name", ["face_f16", "kws_i8", "mobilenet_u8", "resnet_f32", "resnet_i8"])
def test_a_healthy_model_resembles_no_known_fault(test_data, name):
    for target in ("armnn-23.08", "pyarmnn-23.08"):
        assert faults_resembled(test_data / "models" / f"{name}.tflite", target) == []


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("faults/conv_grouped", "Grouped convolution"),
        ("faults/cast_to_u8", "A uint8 output"),
        ("field/inside_if", "fused activation of TRANSPOSE_CONV"),
    ],
)
def test_a_faulty_model_resembles_its_fault(test_data, folder, words):
    (reason,) = faults_resembled(test_data / folder / "model.tflite", "armnn-23.08")
    assert words in reason
