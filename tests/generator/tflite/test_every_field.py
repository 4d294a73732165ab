"""Walks TFLite's schema, to prove that a model that is cut or rewritten loses no field."""

import re

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import user_models as models
from armnn_generator.tflite.extract import extracted, promoted
from armnn_generator.tflite.flatbuffer import pack, unpack
from armnn_generator.tflite.references import called_subgraphs, integers, names_subgraphs

TABLES = {name: each for name, each in vars(schema).items() if name.endswith("T") and isinstance(each, type)}
OPTIONS = {name: each for name, each in TABLES.items() if name.endswith("OptionsT")}
# Of a table that a rewrite copies, the fields that it has to renumber, and those that it is meant to change.
FIELDS = {
    "ModelT": "operatorCodes subgraphs buffers signatureDefs description metadata metadataBuffer",
    "SubGraphT": "tensors inputs outputs operators name debugMetadataIndex",
    "OperatorT": "opcodeIndex inputs outputs intermediates builtinOptions builtinOptions2",
    "TensorT": "buffer shape shapeSignature quantization",
}
# These sound like references to another part of the model. They are none, or that part stays in place.
NO_REFERENCES = {
    *(
        "arrayIndices",
        "arrayIndicesType",
        "startIndexMap",
        "indexVectorDim",
        "indicesAreSorted",
        "startIndices",
    ),
    *("limitIndices", "uniqueIndices", "validateIndices", "diagonalRecurrentTensors", "debugMetadataIndex"),
    *("externalBuffer", "externalBuffers", "externalBufferGroups", "variantTensors"),
}
RENUMBERED = {
    "buffer",
    "buffers",
    "metadataBuffer",
    "opcodeIndex",
    "subgraphs",
    "subgraphIndex",
    "tensorIndex",
    "tensors",
}


def test_every_field_that_sounds_like_a_reference_is_known():
    fields = {(name, field) for name, table in TABLES.items() for field in vars(table())}
    sounding = {
        (n, f) for n, f in fields if re.search("(?i)index|indices|subgraph|computation|buffer|tensor", f)
    }
    followed = {(name, field) for name, field in fields if name in OPTIONS and names_subgraphs(field)}
    assert {(n, f) for n, f in sounding - followed if f not in NO_REFERENCES | RENUMBERED} == set()
    details = {name for name, field in fields if field in ("scales", "zeroPoints")}
    assert details == {name for name in TABLES if name.endswith("QuantizationT")} - {"CustomQuantizationT"}


def rewrites(root):
    """Each with the main subgraph's last operator."""
    graph = root.subgraphs[0]
    node = graph.operators[-1]
    ends = integers(node.inputs)[:1], integers(node.outputs)
    yield extracted(root, [len(graph.operators) - 1], ends, {}, {})[0]
    yield promoted(root, 0)


def test_every_other_field_is_carried_over():
    root = unpack(models.classifier())
    graph = root.subgraphs[0]
    node = graph.operators[-1]
    marks = {}
    for table in (root, node, graph.tensors[node.outputs[0]]):
        name = type(table).__name__
        marks[name] = {
            field: object() for field in [*vars(table), "aLaterField"] if field not in FIELDS[name].split()
        }
        vars(table).update(marks[name])
    for new in rewrites(root):
        last = new.subgraphs[0].operators[-1]
        for table in (new, last, new.subgraphs[0].tensors[last.outputs[0]]):
            assert vars(table).items() >= marks[type(table).__name__].items()


@pytest.mark.parametrize(
    ("name", "field"),
    [(name, f) for name, table in OPTIONS.items() for f in vars(table()) if names_subgraphs(f)],
)
def test_every_subgraph_that_an_operator_names_comes_along(name, field):
    root = unpack(models.classifier())
    root.subgraphs += [schema.SubGraphT(name=f"called {n}") for n in (1, 2, 3)]
    options = root.subgraphs[0].operators[-1].builtinOptions = OPTIONS[name]()
    for each in filter(names_subgraphs, vars(options)):
        setattr(options, each, [3, 2] if getattr(options, each) is None else 3)
    for new in rewrites(root):
        numbers = integers(getattr(new.subgraphs[0].operators[-1].builtinOptions, field))
        assert [new.subgraphs[n].name for n in numbers] == [
            f"called {n}" for n in integers(getattr(options, field))
        ]
        assert set(called_subgraphs(new.subgraphs[0].operators[-1])) >= set(numbers)


def blockwise():
    """TANH, and then a FULLY_CONNECTED with 4-bit weights that have a scale for each 32."""
    t = models.Net()
    x = t.tanh(t.input(1, 64))
    root = unpack(t.model(t.fully_connected(x, t.weights(4, 64), None)))
    graph, random = root.subgraphs[0], np.random.default_rng(0)
    weights = graph.tensors[graph.operators[1].inputs[1]]
    weights.type = schema.TensorType.INT4
    root.buffers[weights.buffer].data = random.integers(0, 256, 128, np.uint8)
    details = schema.BlockwiseQuantizationT(scales=len(graph.tensors), zeroPoints=-1, blockSize=32)
    kind = schema.QuantizationDetails.BlockwiseQuantization
    weights.quantization = schema.QuantizationParametersT(detailsType=kind, details=details)
    graph.tensors.append(schema.TensorT([4, 2], schema.TensorType.FLOAT16, len(root.buffers), "scales"))
    root.buffers.append(schema.BufferT(random.uniform(0.01, 0.1, 8).astype(np.float16).view(np.uint8)))
    root.operatorCodes[graph.operators[1].opcodeIndex].version = 12
    return pack(root)


def test_a_blockwise_layer_is_cut_with_its_scales(make):
    cases = make(blockwise(), per_operator=True)
    graph = unpack(cases["op-001-fully_connected"].model).subgraphs[0]
    assert (
        graph.tensors[graph.tensors[graph.operators[0].inputs[1]].quantization.details.scales].name
        == b"scales"
    )
    assert np.array_equal(cases["op-001-fully_connected"].outputs[0][0], cases["sample-0"].outputs[0][0])
