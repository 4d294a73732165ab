"""A model resembles the built-in cases whose point it shares, and no others."""

import whole_models
from armnn_generator.authoring.dtypes import i8
from armnn_generator.cutting.network import read_network
from armnn_generator.user_models.likeness import likeness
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
