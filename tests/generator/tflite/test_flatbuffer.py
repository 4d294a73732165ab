"""Models survive writing and reading, and bad files are refused."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armnn_generator.authoring.cases import oracle_cases
from armnn_generator.tflite.flatbuffer import Unrepresentable, pack, read_model, unpack, write_model
from armnn_generator.tflite.model import Quantization, Tensor
from armnn_generator.updating.builtin import builtin_suites
from armnn_golden.errors import GoldenError


@pytest.fixture(scope="module")
def convolution():
    cases = oracle_cases(builtin_suites()["conv_2d"])
    return next(case.model for case in cases if case.name == "same_strided-int8")


def test_a_model_reads_back_as_it_was_declared(convolution):
    model = read_model(convolution)
    (node,) = model.nodes
    assert (node.operator, node.table) == ("CONV_2D", "Conv2D")
    assert (node.options["padding"], node.options["stride_h"], node.options["stride_w"]) == ("SAME", 2, 3)
    x, weights, bias = (model.tensors[index] for index in node.inputs)
    assert (x.data, weights.data.shape, bias.dtype) == (None, (3, 5, 4, 2), np.int32)
    assert len(set(weights.quantization.scales)) == 3
    assert write_model(model) == convolution


def test_a_model_in_an_option_is_written_as_a_subgraph(convolution):
    inner = read_model(convolution)
    branches = {"then_subgraph_index": inner, "else_subgraph_index": inner}
    outer = replace(inner, nodes=(replace(inner.nodes[0], operator="IF", table="If", options=branches),))
    root = unpack(write_model(outer))
    options = root.subgraphs[0].operators[0].builtinOptions
    assert (options.thenSubgraphIndex, options.elseSubgraphIndex) == (1, 2)
    assert [graph.operators[0].opcodeIndex for graph in root.subgraphs] == [0, 1, 1]
    weights = root.buffers[root.subgraphs[2].tensors[1].buffer]
    assert weights.data.tobytes() == inner.tensors[1].data.tobytes()


def test_constants_are_aligned_for_vector_loads(convolution):
    constants = [tensor.data for tensor in read_model(convolution).tensors if tensor.data is not None]
    assert [convolution.index(data.tobytes()) % 16 for data in constants] == [0, 0]


def test_weights_after_the_flatbuffer_are_read(convolution):
    root = unpack(convolution)
    buffer = root.buffers[2]
    weights = buffer.data.tobytes()
    buffer.data, buffer.offset, buffer.size = None, 4096, len(weights)
    large = pack(root).ljust(4096, b"\0") + weights
    assert read_model(large).tensors[1].data.tobytes() == weights
    with pytest.raises(GoldenError, match="cut short"):
        read_model(large[:-1])


def test_what_is_not_a_whole_model_is_refused(convolution):
    with pytest.raises(GoldenError, match="not a TFLite model"):
        read_model(b"PK\x03\x04 an archive")
    with pytest.raises(GoldenError, match="truncated"):
        read_model(convolution[:200])


def test_a_type_without_a_numpy_form_is_named(convolution):
    root = unpack(convolution)
    root.subgraphs[0].tensors[1].type = 17
    with pytest.raises(Unrepresentable, match="'constant_1' is int4"):
        read_model(pack(root))


def test_encoding_rounds_half_away_from_zero_and_saturates():
    tensor = Tensor("t", np.dtype("int8"), (6,), Quantization((0.5,), (10,)))
    assert tensor.encode(np.array([0.25, -0.25, 0.24, 0, 99, -99])).tolist() == [11, 9, 10, 10, 127, -128]


@given(st.lists(st.floats(2**-10, 8, width=32), min_size=3, max_size=3), st.integers(0, 1))
def test_encoding_undoes_decoding_on_either_axis(scales, axis):
    stored = np.arange(-120, 120, 27, dtype=np.int8).reshape(3, 3)
    tensor = Tensor("t", stored.dtype, stored.shape, Quantization(tuple(scales), axis=axis))
    real = tensor.decode(stored)
    assert np.array_equal(real.take(2, axis), stored.take(2, axis) * np.float64(scales[2]))
    assert np.array_equal(tensor.encode(real), stored)
