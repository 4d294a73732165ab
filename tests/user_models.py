"""Small models in the shapes that converters give them, to stand for users' own."""

from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.authoring.builder import Builder
from armnn_generator.authoring.dtypes import f16, f32, i8, i32
from armnn_generator.operators import OPERATORS
from armnn_generator.operators.recurrent import Cell
from armnn_generator.tflite.flatbuffer import pack, unpack, write_model
from armnn_generator.tflite.model import Model, Node, Tensor

FLOAT = np.dtype("float32")


class Net(Builder):
    """A builder whose operators are methods: `t.relu(x)`."""

    def __init__(self, dtype=f32):
        super().__init__("user", dtype)

    def __getattr__(self, name):
        return lambda *operands, **options: self.apply(OPERATORS[name.upper()], *operands, **options)

    def conv(self, x, weights=None, padding="SAME"):
        weights = weights or self.weights(4, 3, 3, x.shape[-1], limit=0.3, axis=0)
        bias = self.bias(4, x, weights)
        return self.conv_2d(x, weights, bias, padding=padding, stride_h=1, stride_w=1)

    def dense(self, x, units=5, **how):
        weights = self.weights(units, x.shape[-1], limit=0.3, **how)
        return self.fully_connected(x, weights, self.bias(units, x, weights))

    def model(self, *outputs):
        return write_model(self.finish(outputs).model)


def classifier(dtype=f32):
    t = Net(dtype)
    x = t.relu(t.conv(t.input(1, 4, 4, 3, span=(-1, 1))))
    return t.model(t.softmax(t.dense(t.reshape(x, t.indices([1, 64]))), beta=1.0))


def wrapped(dtype):
    """Float outside, quantized inside."""
    t = Net(dtype)
    x = t.quantize(t.input(1, 4, 4, 3, span=(40, 90), dtype=f32), dtype=dtype)
    return t.model(t.dequantize(t.conv(x), dtype=f32))


def half_weights():
    t = Net()
    weights = t.dequantize(t.weights(4, 3, 3, 3, dtype=f16))
    return t.model(t.relu(t.conv(t.input(1, 4, 4, 3), weights)))


def hybrid():
    t = Net()
    return t.model(t.tanh(t.dense(t.input(1, 32), dtype=i8)))


def recurrent():
    t = Net()
    *operands, options = Cell(leading=(1, 3), warm=False)(t)
    return t.model(t.tanh(t.unidirectional_sequence_lstm(*operands, **options)))


def subtraction(dtype=f32):
    t = Net(dtype)
    return t.model(t.sub(t.input(2, 3), t.input(2, 3)))


def embedding(index_type):
    t = Net()
    ids = t.tensor([[0, 1, 2, 3, 4, 5, 6, 0, 1, 2]], index_type)
    ids = t.reshape(ids if index_type == i32 else t.cast(ids, dtype=i32), t.indices([10]), dtype=i32)
    return t.model(t.gather(t.input(7, 3, constant=True), ids))


def normalized():
    """The reference is wrong on its second operator."""
    t = Net()
    x = t.local_response_normalization(t.conv(t.input(1, 3, 3, 3)), radius=1, bias=1.0, alpha=0.5, beta=0.5)
    return t.model(t.conv(x))


def hidden_fault():
    """Arm NN 23.08 gets its PAD wrong, but that moves the output by only a few steps."""
    t = Net(i8)
    small = t.pad(t.relu(t.input(1, 2, 2, 3, 4, span=(-1, 1))), t.indices([[0, 0]] * 4 + [[1, 1]]))
    return t.model(t.add(t.reshape(small, t.indices([72])), t.input(72, span=(-60, 60))))


def passed_on_fault():
    """Arm NN 23.08 gets its PAD wrong, and the output shows it."""
    t = Net()
    padded = t.pad(t.tanh(t.input(1, 2, 2, 3, 4)), t.indices([[0, 0]] * 4 + [[1, 1]]))
    return t.model(t.neg(padded))


def crashing():
    """Arm NN 23.08 aborts on its MEAN."""
    t = Net()
    return t.model(t.neg(t.mean(t.tanh(t.input(2, 2, 3, 2, 3)), t.indices([2]))))


def badly_fused(before=1):
    """Arm NN 23.08 folds its MIRROR_PAD into the CONV_2D as if it padded with zeros."""
    t = Net()
    x = t.input(1, 4, 4, 3)
    for _ in range(before):
        x = t.neg(x)
    padded = t.mirror_pad(x, t.indices([[0, 0], [1, 1], [1, 1], [0, 0]]), mode="REFLECT")
    aside = t.abs(t.input(5))
    return t.model(t.tanh(t.conv(padded, padding="VALID")), aside)


def edited(content, change):
    root = unpack(content)
    change(root, root.subgraphs[0])
    return pack(root)


def renamed(content, *names):
    def change(root, graph):
        for index, name in zip(graph.inputs, names, strict=True):
            graph.tensors[index].name = name

    return edited(content, change)


def custom(name):
    def change(root, graph):
        code = root.operatorCodes[0]
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
        code.customCode = name

    return edited(subtraction(), change)


def dynamic():
    """Any height and width. Its FILL takes its dimensions from a SHAPE."""
    t = Net()
    x = t.input(1, 1, 1, 3)
    filled = t.fill(t.shape(x, dtype=i32, out_type="INT32"), t.tensor(2.0, constant=True))

    def change(root, graph):
        for tensor in graph.tensors:
            if tensor.shape is not None and list(tensor.shape[:3]) == [1, 1, 1]:
                tensor.shapeSignature = [1, -1, -1, tensor.shape[3]]

    return edited(t.model(t.conv(t.add(x, filled))), change)


def _with_subgraphs(content, *others):
    root = unpack(content)
    for other in map(unpack, others):
        (graph,) = other.subgraphs
        for tensor in graph.tensors:
            tensor.buffer += len(root.buffers)
        for node in graph.operators:
            node.opcodeIndex += len(root.operatorCodes)
        root.buffers += other.buffers
        root.operatorCodes += other.operatorCodes
        root.subgraphs.append(graph)
    return root


def _alias(name, index):
    alias = schema.TensorMapT()
    alias.name, alias.tensorIndex = name, index
    return alias


def _signature(root, number, key, inputs, outputs):
    graph, signature = root.subgraphs[number], schema.SignatureDefT()
    signature.signatureKey, signature.subgraphIndex = key, number
    signature.inputs = list(map(_alias, inputs, graph.inputs))
    signature.outputs = list(map(_alias, outputs, graph.outputs))
    return signature


def signed(content, inputs, outputs):
    root = unpack(content)
    root.signatureDefs = [_signature(root, 0, "serving_default", inputs, outputs)]
    return pack(root)


def two_signatures():
    root = _with_subgraphs(classifier(), subtraction())
    root.signatureDefs = [
        _signature(root, 0, "classify", ["image"], ["result"]),
        _signature(root, 1, "subtract", ["a", "b"], ["result"]),
    ]
    return pack(root)


def branching():
    """An IF between a float and a quantized branch."""
    plain = Net()
    tensors = (
        Tensor("choice", np.dtype(bool), (1,)),
        Tensor("x", FLOAT, (1, 4, 4, 3)),
        Tensor("y", FLOAT, (1, 4, 4, 4)),
    )
    node = Node("IF", (0, 1), (2,), "If", {"then_subgraph_index": 1, "else_subgraph_index": 2})
    main = write_model(Model(tensors, (node,), (0, 1), (2,)))
    return pack(_with_subgraphs(main, plain.model(plain.conv(plain.input(1, 4, 4, 3))), wrapped(i8)))


def accumulator(operator="ADD"):
    """Adds each input to a resource variable that starts at 1, as a stateful Keras layer does."""
    handle, value = Tensor("handle", np.dtype("int32"), ()), Tensor("x", FLOAT, (4,))
    named = Node("VAR_HANDLE", (), (0,), "VarHandle", {"container": "", "shared_name": "secret_total"})
    nodes = (
        Node("CALL_ONCE", (), (), "CallOnce", {"init_subgraph_index": 1}),
        named,
        Node("READ_VARIABLE", (0,), (2,)),
        Node(operator, (1, 2), (3,), "Add" if operator == "ADD" else ""),
        Node("ASSIGN_VARIABLE", (0, 3), ()),
    )
    main = Model((handle, value, replace(value, name="old"), replace(value, name="new")), nodes, (1,), (3,))
    start = replace(value, data=np.ones(4, FLOAT))
    first = Model((handle, start), (named, Node("ASSIGN_VARIABLE", (0, 1), ())), (), ())
    root = _with_subgraphs(write_model(main), write_model(first))
    for graph in root.subgraphs:
        graph.tensors[0].type = schema.TensorType.RESOURCE
    return pack(root)


def sparse():
    """Adds a sparse constant, [[5, 0, 0], [0, 0, 7]], and negates."""
    x = Tensor("x", FLOAT, (2, 3))
    tensors = (x, *(replace(x, name=name) for name in ("sparse", "dense", "sum", "y")))
    nodes = (Node("DENSIFY", (1,), (2,)), Node("ADD", (0, 2), (3,), "Add"), Node("NEG", (3,), (4,)))

    def vector(*values):
        made = schema.Int32VectorT()
        made.values = list(values)
        return made

    def change(root, graph):
        rows, columns = schema.DimensionMetadataT(), schema.DimensionMetadataT()
        rows.denseSize, columns.format = 2, schema.DimensionType.SPARSE_CSR
        columns.arraySegmentsType = columns.arrayIndicesType = schema.SparseIndexVector.Int32Vector
        columns.arraySegments, columns.arrayIndices = vector(0, 1, 2), vector(0, 2)
        sparsity = graph.tensors[1].sparsity = schema.SparsityParametersT()
        sparsity.traversalOrder, sparsity.dimMetadata = [0, 1], [rows, columns]
        root.buffers[graph.tensors[1].buffer].data = np.array([5, 7], FLOAT).view(np.uint8)

    return edited(write_model(Model(tensors, nodes, (0,), (4,))), change)


def ragged():
    """Quantized, with a tensor whose shape depends on the input's values."""
    t = Net(i8)
    model = t.finish([t.dequantize(t.input(6), dtype=f32)]).model
    more = (Tensor("found", np.dtype("int64"), (6, 1)), Tensor("count", np.dtype("int32"), (2,)))
    nodes = (Node("WHERE", (1,), (2,)), Node("SHAPE", (2,), (3,), "Shape", {"out_type": "INT32"}))
    return write_model(Model((*model.tensors, *more), (*model.nodes, *nodes), model.inputs, (3,)))
