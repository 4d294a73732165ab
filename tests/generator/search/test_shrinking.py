"""Shrinking, against conditions whose smallest graph is plain to see."""

import math

from armnn_generator.search.drawing import draw_graph
from armnn_generator.search.shrinking import shrink


def shrunk(condition, operators=()):
    """The first large graph that meets the condition, shrunk while it still does."""
    drawn = (draw_graph(3, number, operators) for number in range(2000))
    start = next(graph for graph in drawn if len(graph.plan.steps) > 4 and condition(graph.draft.model))

    def first_failing(graphs):
        return next((graph for graph in graphs if condition(graph.draft.model)), None)

    return shrink(start, first_failing, 500).draft.model


def is_strided_conv(node):
    return node.operator == "CONV_2D" and node.options["stride_w"] > 1


def test_one_operator_is_left_with_only_the_option_that_matters():
    model = shrunk(lambda model: any(map(is_strided_conv, model.nodes)))
    (node,) = model.nodes
    assert (node.options["stride_w"], node.options["fused_activation_function"]) == (2, "NONE")
    assert {(tensor.dtype.name, math.prod(tensor.shape)) for tensor in model.tensors} == {("float32", 1)}


def test_a_size_goes_down_to_its_threshold():
    model = shrunk(lambda model: any(model.tensors[i].shape[-1:] >= (16,) for i in model.inputs), ["ABS"])
    assert [tensor.shape[-1] for tensor in model.tensors] == [16, 16]
    assert math.prod(model.tensors[0].shape) == 16


def test_a_reader_that_only_has_to_be_there_becomes_the_plainest():
    def reads_a_pad(model):
        padded = {node.outputs[0] for node in model.nodes if node.operator == "PAD"}
        return any(node.inputs[0] in padded for node in model.nodes)

    assert shrunk(reads_a_pad, ["PAD", "TILE", "MUL"]).operators == ("PAD", "RELU")
