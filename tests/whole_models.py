"""Small whole models, each of a kind on which a fixed limit fails."""

from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.authoring.dtypes import boolean, f16, f32, i8, i32, u8
from armnn_generator.operators import OPERATORS
from armnn_generator.operators.control_flow import _branching, _looping
from armnn_generator.operators.pooling import pool_options
from armnn_generator.tflite.flatbuffer import pack, write_model
from armnn_generator.tflite.model import Model, Node, Quantization, Tensor
from armnn_golden.case import DETECTOR
from user_models import FLOAT, Net, _with_subgraphs, edited, sparse

AROUND = [[0, 0], [1, 1], [1, 1], [0, 0]]


def layers(t, count=3, size=8):
    x = t.input(1, size, size, 3, span=(-1, 1))
    for _ in range(count):
        x = t.conv(x)
    return x


def deep(count=3, size=8):
    t = Net(i8)
    return t.model(layers(t, count, size))


def scores():
    t = Net(i8)
    return t.model(t.softmax(t.dense(t.reshape(layers(t, size=4), t.indices([1, 64])), 6), beta=1.0))


def segmenter(dtype=i8):
    t = Net(dtype)
    return t.model(t.arg_max(layers(t, 2, 16), t.indices(3), dtype=i32, output_type="INT32"))


def mask():
    t = Net(i8)
    x = t.dequantize(layers(t, 2, 16), dtype=f32)
    return t.model(t.greater(x, t.tensor([[[[0.3]]]], f32, constant=True), dtype=boolean))


def boxes_beside_scores(dtype=f32):
    """Pixels in the first four channels, and scores below 0.05 in the last four."""
    t = Net(dtype)
    heads = [layers(t, 2), layers(t, 2)]
    if dtype != f32:
        heads = [t.dequantize(head, dtype=f32) for head in heads]
    scaled = [
        t.mul(x, t.tensor(by, f32, constant=True), dtype=f32)
        for x, by in zip(heads, (640.0, 0.01), strict=True)
    ]
    return t.model(t.concatenation(*scaled, axis=3, dtype=f32))


def masked_attention(alone=False):
    t = Net()
    x = t.input(6, 6)
    hidden = np.where(np.tri(6), 0, -1e9)
    return t.model(t.add(x if alone else t.dense(x, 6), t.tensor(hidden, constant=True)))


def float_behind_bytes():
    t = Net()
    return t.model(t.conv(t.conv(t.dequantize(t.input(1, 6, 6, 3, dtype=u8)))))


def float_beside_quantized():
    t = Net(i8)
    return t.model(layers(t), t.tanh(t.input(4, 5, dtype=f32), dtype=f32))


def folded_mirror_pad(drowned=False):
    """Arm NN 23.08 folds operator 1 into operator 2 as if it padded with zeros. Drowned, that moves the
    output by no more than honest rounding might."""
    t = Net(i8)
    x = t.relu(t.input(1, 6, 6, 3, span=(0.3, 1)), like=Quantization((2.0**-7,)))
    y = t.conv(t.mirror_pad(x, t.indices(AROUND), mode="REFLECT"), padding="VALID")
    y = t.add(y, t.input(1, 6, 6, 4, span=(-70, 70))) if drowned else t.conv(y)
    return t.model(t.reshape(y, t.indices([1, 144])))


def unused_part(dtype):
    """Arm NN 23.08 gets an unequal SPLIT_V wrong if its first part is unused."""
    t = Net(dtype)
    operands = t.input(1, 3, 3, 7), t.indices([2, 5]), t.indices(3)
    _, used = t.apply_many(OPERATORS["SPLIT_V"], *operands, num_splits=2)
    return t.model(t.conv(used))


def halving(then=False):
    """Every result of its SUB is a tie."""
    t = Net(i8)
    x = t.input(1, 20, 20, 2, span=(-50, 50), like=Quantization((0.5,)), grid=1)
    half = t.tensor(0.5, like=Quantization((0.5,)), constant=True)
    y = t.sub(x, half, like=Quantization((1.0,)))
    fed = t.finish([y]).inputs[0][0]
    return t.model(t.conv(y) if then else y), fed


def odd_bias(factor=8):
    t = Net(i8)

    def change(root, graph):
        bias = graph.tensors[graph.operators[0].inputs[2]].quantization
        bias.scale = np.array(bias.scale) * factor

    return edited(t.model(t.conv(t.input(1, 5, 5, 3, span=(-1, 1)))), change)


def many_classes():
    t = Net(i8)
    return t.model(t.softmax(t.dense(t.input(1, 16), 1001), beta=1.0))


def to_scalar():
    """Its RESHAPE takes an empty constant as the shape."""
    x = Tensor("x", FLOAT, (1, 1))
    tensors = x, replace(x, name="y"), Tensor("shape", np.dtype("int32"), (0,)), Tensor("z", FLOAT, ())
    return write_model(Model(tensors, (Node("TANH", (0,), (1,)), Node("RESHAPE", (1, 2), (3,))), (0,), (3,)))


def with_nothing():
    """Joins its input with an empty one, and has an empty output too."""
    x, nothing = Tensor("x", FLOAT, (2, 3)), Tensor("nothing", FLOAT, (0, 3))
    tensors = x, nothing, replace(nothing, name="negated"), replace(x, name="joined")
    nodes = Node("NEG", (1,), (2,)), Node("CONCATENATION", (0, 2), (3,), "Concatenation", {"axis": 0})
    return write_model(Model(tensors, nodes, (0, 1), (3, 2)))


def fault_in_small_scores():
    """The folded MIRROR_PAD again, in float, before scores that lie beside boxes."""
    t = Net()
    x = t.input(1, 5, 5, 3)
    padded = t.mirror_pad(x, t.indices(AROUND), mode="SYMMETRIC")
    small = t.mul(t.conv(padded, padding="VALID"), t.tensor(0.01, constant=True))
    return t.model(t.concatenation(t.mul(x, t.tensor(640.0, constant=True)), small, axis=3))


def with_gelu():
    """Arm NN 23.08 leaves its GELU to TFLite."""
    t = Net()
    return t.model(t.dense(t.gelu(t.dense(t.input(3, 6)))))


def detector(dtype, threshold=0.1, regular=False):
    """Two heads on 64 anchors. In uint8, many of its scores are equal."""
    t = Net(dtype)
    x = layers(t, 2)
    encodings = t.reshape(t.conv(x), t.indices([1, 64, 4]))
    scores = t.logistic(t.reshape(t.conv(x), t.indices([1, 64, 4])))
    centres = (np.indices((8, 8)).reshape(2, 64).T + 0.5) / 8
    anchors = t.tensor(np.concatenate([centres, np.full((64, 2), 0.25)], axis=1), constant=True)
    options = dict.fromkeys(("y_scale", "x_scale", "h_scale", "w_scale"), 10.0) | {
        "max_detections": 10,
        "num_classes": 3,
        "nms_score_threshold": threshold,
        "nms_iou_threshold": 0.3,
        "use_regular_nms": regular,
    }
    return t.model(*t.apply_many(OPERATORS[DETECTOR], encodings, scores, anchors, dtype=f32, **options))


def with_custom(name):
    """Operator 1 is custom, 2 depends on it, and 3 does not."""
    t = Net()
    x = t.conv(t.input(1, 4, 4, 3))
    outputs = t.neg(t.abs(x)), t.tanh(x)

    def change(root, graph):
        code = root.operatorCodes[graph.operators[1].opcodeIndex]
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
        code.customCode = name

    return edited(t.model(*outputs), change)


def custom_with_half_weights():
    """Operator 2 is custom, and operator 1 unpacks its weights."""
    t = Net()
    x = t.conv(t.input(1, 4, 4, 3))
    weights = t.dequantize(t.tensor([0.5], f16, constant=True), dtype=f32)

    def change(root, graph):
        code = root.operatorCodes[graph.operators[2].opcodeIndex]
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
        code.customCode = "MyOp"

    return edited(t.model(t.mul(x, weights)), change)


def sparse_weights():
    """A layer whose weights are those of `user_models.sparse`. XNNPACK unpacks such weights itself."""

    def change(root, graph):
        code = root.operatorCodes[graph.operators[1].opcodeIndex]
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.FULLY_CONNECTED
        layer = graph.operators[1]
        layer.inputs, layer.builtinOptions = [0, 2, -1], schema.FullyConnectedOptionsT()
        layer.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
        graph.tensors[3].shape = graph.tensors[4].shape = [2, 2]

    return edited(sparse(), change)


def _pooled(t, x):
    return t.average_pool_2d(x, **pool_options((3, 3)))


def pooled(dtype=i8):
    """Operator 1 is its one pooling."""
    t = Net(dtype)
    return t.model(t.conv(_pooled(t, layers(t, 1))))


def _pooled_and_mixed(t, x):
    return t.apply(OPERATORS["ADD"], t.apply(OPERATORS["MAX_POOL_2D"], x, **pool_options((1, 2))), x, like=x)


def looping(dtype=i8):
    """The first operator in the body of its WHILE is a pooling."""
    t = Net(dtype)
    return t.model(t.conv(_looping(_pooled_and_mixed)(t)))


def branching(dtype=i8):
    """The first operator in the first branch of its IF is a pooling."""
    t = Net(dtype)
    return t.model(t.conv(_branching(True, _pooled_and_mixed, _pooled_and_mixed)(t)))


def streaming():
    """Keeps its input's last rows in a resource variable, as a wake-word model does. Operator 6 pools."""
    t = Net(i8)
    row = t.input(1, 1, 8, 3, span=(-1, 1))
    window = t.concatenation(t.input(1, 3, 8, 3, span=(-1, 1), like=row), row, axis=1, like=row)
    kept = t.slice(window, t.indices([0, 1, 0, 0]), t.indices([1, 3, 8, 3]))
    model = t.finish([t.conv(_pooled(t, window)), kept]).model
    (fed, old), (result, new), handle = model.inputs, model.outputs, len(model.tensors)
    named = Node("VAR_HANDLE", (), (handle,), "VarHandle", {"container": "", "shared_name": "rows"})
    nodes = (
        Node("CALL_ONCE", (), (), "CallOnce", {"init_subgraph_index": 1}),
        named,
        Node("READ_VARIABLE", (handle,), (old,)),
        *model.nodes[:2],
        Node("ASSIGN_VARIABLE", (handle, new), ()),
        *model.nodes[2:],
    )
    resource = Tensor("handle", np.dtype("int32"), ())
    main = Model((*model.tensors, resource), nodes, (fed,), (result,))
    start = replace(model.tensors[old], data=np.full((1, 3, 8, 3), 5, np.int8))
    first = Model(
        (start, resource), (replace(named, outputs=(1,)), Node("ASSIGN_VARIABLE", (1, 0), ())), (), ()
    )
    root = _with_subgraphs(write_model(main), write_model(first))
    for graph in root.subgraphs:
        graph.tensors[-1].type = schema.TensorType.RESOURCE
    return pack(root)


def fake_quantized():
    """A FAKE_QUANT rounds what operator 1, a pooling, gives."""
    t = Net()
    model = t.finish([t.conv(t.neg(_pooled(t, layers(t, 1))))]).model
    options = {"min": -2.0, "max": 2.0, "num_bits": 8}
    rounding = replace(model.nodes[2], operator="FAKE_QUANT", table="FakeQuant", options=options)
    return write_model(replace(model, nodes=(*model.nodes[:2], rounding, model.nodes[3])))


def log_spectrum(floor=1e-9, length=400):
    """With a tone to feed it, beside whose frequency every sum cancels."""
    t = Net()
    x = t.input(1, 8, 1, length)
    angles = 2 * np.pi * np.outer(np.arange(64), np.arange(length)) / length
    powers = []
    for wave in (np.cos(angles), np.sin(angles)):
        weights = t.tensor((wave * np.hanning(length)).reshape(64, 1, 1, length), constant=True)
        part = t.conv_2d(
            x, weights, t.tensor(np.zeros(64), constant=True), padding="VALID", stride_h=1, stride_w=1
        )
        powers.append(t.mul(part, part))
    tone = np.sin(0.1727 * np.arange(8 * length)).reshape(1, 8, 1, length).astype(np.float32)
    return t.model(t.log(t.add(t.add(*powers), t.tensor(floor, constant=True)))), tone


def clamped_sum(then=True):
    """Its sums have terms hundreds of times larger than their clamp. With an input for it."""
    t = Net()
    weights = t.weights(2048, 1024, limit=1)
    y = t.fully_connected(t.input(2, 1024), weights, None, fused_activation_function="RELU_N1_TO_1")
    return t.model(t.neg(y) if then else y), np.random.default_rng(0).normal(0, 3, (2, 1024)).astype(
        np.float32
    )


def after_wrong_reference(name):
    """A model with an operator that some release of the reference gets wrong, or dies on."""
    t = Net(i8 if name in ("NEG", "SUM") else f32)
    x = layers(t, 2)
    y = {
        "NEG": lambda: t.neg(t.relu(x)),
        "SUM": lambda: t.sum(x, t.indices([1]), keep_dims=True),
        "LRN": lambda: t.local_response_normalization(x, radius=1, bias=1.0, alpha=0.5, beta=0.5),
        "TANH": lambda: t.add(x, x, fused_activation_function="TANH"),
        "PRELU": lambda: t.reshape(
            t.prelu(t.reshape(x, t.indices([2, 4, 8, 2, 2])), t.input(8, 1, 2)), t.indices([1, 8, 8, 4])
        ),
        "BATCH_MATMUL": lambda: t.batch_matmul(x, t.input(1, 1, 8, 4, constant=True), adj_x=True),
        "ELU": lambda: t.elu(x),
        "MUL": lambda: t.reshape(
            t.mul(t.reshape(x, t.indices([2, 4, 8, 2, 2])), t.input(2, 1, 8, 1, 2)), t.indices([1, 8, 8, 4])
        ),
    }[name]()
    return t.model(t.conv(y))
