"""Small models with branches, loops, composites, dynamic tensors and empty ones, each as a case."""

from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.tflite.flatbuffer import pack, write_model
from armnn_generator.tflite.model import Model, Node, Tensor
from armnn_golden.case import Case
from user_models import _with_subgraphs

X = np.array([[-2, -1, 0.5], [1, 2, 3]], np.float32)


def _like(name, array, constant=False):
    array = np.asarray(array)
    return Tensor(name, array.dtype, array.shape, data=array if constant else None)


def _case(name, model, operators, steps, outputs):
    """`steps` are the inputs of each step, and `outputs` its goldens."""
    inputs = dict(enumerate(np.stack(each) for each in zip(*steps, strict=True)))
    goldens = tuple(np.stack(each) for each in zip(*outputs, strict=True))
    return Case(f"s/{name}", model, inputs, goldens, tuple(operators), "elementwise", (0.0,) * len(goldens))


def _chain(*operators, x=X):
    tensors = tuple(_like(f"t{n}", x) for n in range(len(operators) + 1))
    nodes = tuple(Node(operator, (n,), (n + 1,)) for n, operator in enumerate(operators))
    return write_model(Model(tensors, nodes, (0,), (len(operators),)))


def _if(then, otherwise, x, y):
    node = Node("IF", (0, 1), (2,), "If", {"then_subgraph_index": 1, "else_subgraph_index": 2})
    main = Model((_like("choice", [True]), _like("x", x), _like("y", y)), (node,), (0, 1), (2,))
    return pack(_with_subgraphs(write_model(main), then, otherwise))


def branch(*choices):
    """Arm NN takes both operators of the first branch, and not the one of the second."""
    model = _if(_chain("RELU", "NEG"), _chain("ZEROS_LIKE"), X, X)
    outputs = [(-np.maximum(X, 0) if choice else np.zeros_like(X),) for choice in choices]
    return _case("branch", model, ["IF"], [([choice], X) for choice in choices], outputs)


def wrong_branch():
    """Arm NN 23.08 rounds an integer FLOOR_DIV towards zero."""
    x = np.array([-7, 7, -1], np.int32)
    tensors = (_like("x", x), _like("by", np.full_like(x, 2), constant=True), _like("y", x))
    divide = write_model(Model(tensors, (Node("FLOOR_DIV", (0, 1), (2,)),), (0,), (2,)))
    return _case("wrong", _if(divide, _chain("ZEROS_LIKE", x=x), x, x), ["IF"], [([True], x)], [(x // 2,)])


def loop():
    """Doubles a number until it reaches 20: one operator in the condition and one in the body."""
    x = np.array([3], np.float32)
    tensors = (_like("x", x), _like("end", x + 17, constant=True), _like("more", [True]))
    condition = Model(tensors, (Node("LESS", (0, 1), (2,)),), (0,), (2,))
    pair = (_like("x", x), _like("y", x))
    body = Model((*pair, _like("two", x - 1, constant=True)), (Node("MUL", (0, 2), (1,), "Mul"),), (0,), (1,))
    node = Node("WHILE", (0,), (1,), "While", {"cond_subgraph_index": 1, "body_subgraph_index": 2})
    model = pack(_with_subgraphs(*map(write_model, (Model(pair, (node,), (0,), (1,)), condition, body))))
    return _case("loop", model, ["WHILE"], [(x,)], [(x * 8,)])


def composite():
    root = _with_subgraphs(_chain("STABLEHLO_COMPOSITE"), _chain("RELU", "NEG"))
    (node,) = root.subgraphs[0].operators
    node.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    options = node.builtinOptions2 = schema.StableHLOCompositeOptionsT()
    options.name, options.decompositionSubgraphIndex, options.compositeAttributes = "test.pair", 1, [0]
    return _case("composite", pack(root), ["STABLEHLO_COMPOSITE"], [(X,)], [(-np.maximum(X, 0),)])


def dynamic(in_branch=False):
    """The shape of its tensor "found" depends on the input's values."""
    found = np.argwhere(X > 0).astype("int64")
    tensors = (_like("x", X), _like("positive", X), _like("found", found))
    model = write_model(Model(tensors, (Node("RELU", (0,), (1,)), Node("WHERE", (1,), (2,))), (0,), (2,)))
    if in_branch:
        return _case("dynamic", _if(model, model, X, found), ["IF"], [([True], X)], [(found,)])
    return _case("dynamic", model, ["RELU", "WHERE"], [(X,)], [(found,)])


def empty(where):
    """A RELU that Arm NN can run, beside an empty "input", "output" or "intermediate" of TFLite's own."""
    nothing = np.zeros((0, 3), np.float32)
    tensors = (_like("x", X), _like("y", X), _like("nothing", nothing), _like("zeros", nothing))
    nodes = (Node("RELU", (0,), (1,)), Node("ZEROS_LIKE", (2,), (3,)))
    model, outputs = Model(tensors, nodes, (0, 2), (1,)), (np.maximum(X, 0),)
    if where == "output":
        model, outputs = replace(model, outputs=(1, 3)), (*outputs, nothing)
    if where == "intermediate":
        rank = Node("RANK", (3,), (4,))
        model = Model((*tensors, _like("rank", np.int32(2))), (*nodes, rank), (0, 2), (1, 4))
        outputs = (*outputs, np.int32(2))
    return _case(f"empty-{where}", write_model(model), model.operators, [(X, nothing)], [outputs])


def empty_operand(operator):
    """An operator that Arm NN is offered with an empty input."""
    nothing = np.zeros((0, 3), np.float32)
    if operator == "CONCATENATION":
        node = Node(operator, (0, 1), (2,), "Concatenation", {"axis": 0})
        model = Model((_like("x", X), _like("nothing", nothing), _like("y", X)), (node,), (0, 1), (2,))
        return _case("joined", write_model(model), [operator], [(X, nothing)], [(X,)])
    return _case("nothing", _chain(operator, x=nothing), [operator], [(nothing,)], [(nothing,)])
