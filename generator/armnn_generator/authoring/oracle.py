"""Evaluates a model with its operators' NumPy oracles, rounding to each tensor's type on the way."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np

from armnn_generator.authoring.dtypes import DType
from armnn_generator.tflite.flatbuffer import default_options, options_table
from armnn_generator.tflite.model import ABSENT, Model, Node, Options, Quantization, Tensor
from armnn_golden.case import Array, ToleranceClass
from armnn_golden.errors import GoldenError

FUSED = "fused_activation_function"
CLAMPS = {"RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


class NoOracle(GoldenError):
    """The model uses an operator, an option or operands that no oracle describes."""


@dataclass(frozen=True, eq=False)
class Semantics:
    """What an operator computes, and how closely."""

    name: str
    """TFLite's builtin name."""
    oracle: Callable[..., Any]
    """Takes the operands as float64, int64 or bool (None if absent), and any options that it names as
    keywords. Returns the output, or a sequence of the outputs and then the new values of the variables.
    A fused activation is applied afterwards, unless the oracle takes that option itself."""
    tolerance: ToleranceClass
    scaling: Literal["fitted", "input"] | Mapping[DType, Quantization] | None = None
    """How outputs are quantized: fitted to their values, like the input, or as TFLite fixes for a type.
    By default like the input if the operator is exact, and otherwise fitted."""
    table: str | None = None
    """The schema's table of options without its suffix, if it is not named after the operator."""
    version: int = 1
    inert: Mapping[str, str] = field(default_factory=dict)
    """Options that cannot affect a result, each with the reason."""


def activate(x: Array, function: str) -> Array:
    if function in CLAMPS:
        return np.asarray(np.clip(x, *CLAMPS[function]))
    if function == "TANH":
        return np.asarray(np.tanh(x))
    if function != "NONE":
        raise NoOracle(f"no oracle knows the activation {function}: use NONE, TANH or {', '.join(CLAMPS)}")
    return x


def table_of(operator: Semantics) -> str:
    return options_table(operator.name) if operator.table is None else operator.table


def node_tolerance(operator: Semantics, node: Node, tensors: Sequence[Tensor]) -> ToleranceClass:
    """The operator's class, except that moving data to another quantization is arithmetic."""
    quantizations = {tensors[i].quantization for i in (*node.inputs, *node.outputs) if i != ABSENT}
    rescales = tensors[node.outputs[0]].quantization and len(quantizations - {None}) > 1
    return "elementwise" if operator.tolerance == "exact" and rescales else operator.tolerance


@cache
def parameters(oracle: Callable[..., Any]) -> frozenset[str]:
    return frozenset(() if isinstance(oracle, np.ufunc) else inspect.signature(oracle).parameters)


def _keywords(operator: Semantics, given: Options) -> dict[str, Any]:
    defaults = default_options(table_of(operator))
    known = parameters(operator.oracle)
    for name, value in given.items():
        is_handled = name in known or name == FUSED
        has_effect = name not in operator.inert and value != defaults.get(name)
        if has_effect and not is_handled:
            raise NoOracle(f"the oracle of {operator.name} lacks the option {name}: give it that keyword")
    return {name: value for name, value in {**defaults, **given}.items() if name in known}


def run_node(
    operator: Semantics, node: Node, tensors: Sequence[Tensor], values: Mapping[int, Array], steps: int
) -> list[Array]:
    """The node's outputs before any rounding, with a leading axis of steps.

    `values` holds stored values by tensor: with that axis, but for the initial value of a variable.
    """
    keywords = _keywords(operator, node.options)
    activation = "NONE" if FUSED in keywords else node.options.get(FUSED, "NONE")
    variables = [index for index in node.inputs if index != ABSENT and tensors[index].variable]
    state = {index: values[index] for index in variables if index in values}

    def operand(index: int, step: int) -> Array | None:
        if index == ABSENT:
            return None
        tensor = tensors[index]
        if tensor.variable:
            return tensor.decode(state[index]) if index in state else np.zeros(tensor.shape)
        return tensor.decode(values[index][step, ...] if tensor.data is None else tensor.data)

    results = []
    for step in range(steps):
        try:
            with np.errstate(all="ignore"):
                result = operator.oracle(*(operand(index, step) for index in node.inputs), **keywords)
        except (ArithmeticError, IndexError, TypeError, ValueError) as error:
            raise NoOracle(f"the oracle of {operator.name} cannot take these operands: {error}") from error
        arrays = [np.asarray(each) for each in (result if isinstance(result, tuple | list) else [result])]
        count = len(arrays) - len(variables)
        outputs, new_state = arrays[:count], arrays[count:]
        state = {index: tensors[index].encode(x) for index, x in zip(variables, new_state, strict=True)}
        results.append([activate(output, activation) for output in outputs])
    return [np.stack(output) for output in zip(*results, strict=True)]


def evaluate(
    model: Model, operators: Mapping[str, Semantics], inputs: Mapping[int, Array], state: Mapping[int, Array]
) -> tuple[Array, ...]:
    """The model's outputs. Inputs and state are keyed and shaped as in a `Case`."""
    real = evaluate_unrounded(model, operators, inputs, state)
    return tuple(model.tensors[index].encode(each) for index, each in zip(model.outputs, real, strict=True))


def evaluate_unrounded(
    model: Model, operators: Mapping[str, Semantics], inputs: Mapping[int, Array], state: Mapping[int, Array]
) -> tuple[Array, ...]:
    """The real values of the model's outputs, before the last rounding of each."""
    values = {**state, **{model.inputs[position]: array for position, array in inputs.items()}}
    real = {index: model.tensors[index].decode(values[index]) for index in model.outputs if index in values}
    steps = max(map(len, inputs.values()), default=1)
    for node in model.nodes:
        if node.operator not in operators:
            raise NoOracle(f"{node.operator} has no oracle: declare it as an Operator")
        results = run_node(operators[node.operator], node, model.tensors, values, steps)
        for index, result in zip(node.outputs, results, strict=False):
            values[index] = model.tensors[index].encode(result)
            if index in model.outputs:
                real[index] = result
    if not real.keys() >= set(model.outputs):
        raise NoOracle("no oracle computes one of the model's outputs")
    return tuple(real[index] for index in model.outputs)
