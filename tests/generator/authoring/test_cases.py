"""Declarations become checked cases, and weak or wrong ones are refused."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from armnn_generator.authoring.builder import Builder
from armnn_generator.authoring.cases import make_cases, oracle_cases
from armnn_generator.authoring.declaration import Graphs, Operator, Recipe
from armnn_generator.authoring.dtypes import f32, i8
from armnn_generator.operators.binary import ADD
from armnn_generator.operators.conversion import DEQUANTIZE
from armnn_generator.operators.shape import RESHAPE
from armnn_generator.operators.unary import RELU, TANH
from armnn_generator.tflite.flatbuffer import read_model
from armnn_golden.errors import GoldenError
from armnn_runner.execution.reference import Reference

SQUARE = Operator("SQUARE", np.square, "elementwise", dtypes=(f32,), cases={"row": lambda t: t.input(9)})


@pytest.fixture(scope="module")
def reference():
    with Reference() as opened:
        yield opened


def one_case(operator, recipe, dtype=f32):
    (case,) = oracle_cases(replace(operator, dtypes=(dtype,), cases={"mine": recipe}))
    return case


def test_a_golden_is_the_reference_output(reference):
    (case,) = make_cases(SQUARE, reference)
    assert (case.id, case.operators, case.source) == ("square/row-float32", ("SQUARE",), "reference")
    assert case.made_by == reference.name
    assert np.array_equal(case.outputs[0], case.inputs[0] ** 2)


def test_a_golden_that_the_oracle_disputes_is_refused(reference):
    with pytest.raises(GoldenError, match=r"square/row-float32: the reference is up to .* off the oracle"):
        make_cases(replace(SQUARE, oracle=lambda x: x * x * 1.001), reference)


def test_a_model_that_the_reference_refuses_is_refused(reference):
    with pytest.raises(GoldenError, match="square/row-int8: the reference interpreter failed"):
        make_cases(replace(SQUARE, dtypes=(i8,)), reference)


def test_the_oracle_makes_the_golden_where_the_reference_is_declared_wrong(reference):
    disputed = replace(SQUARE, oracle=np.negative, wrong_reference={"row-*": "It squares."})
    (case,) = make_cases(disputed, reference)
    assert (case.source, case.reason) == ("oracle", "It squares.")
    assert np.array_equal(case.outputs[0], -case.inputs[0])


def test_data_depend_on_the_id_alone():
    row = SQUARE.cases["row"]
    other, again = oracle_cases(replace(SQUARE, cases={"other": row, "row": row}))
    assert again.content_hash() == oracle_cases(SQUARE)[0].content_hash() != other.content_hash()


@pytest.mark.parametrize(
    ("operator", "build", "dtype", "complaint"),
    [
        (RELU, lambda t: t.input(20, span=(-2, -1)), f32, "an output is constant"),
        (TANH, lambda t: t.input(200, span=(-60, 60)), f32, "mostly saturated"),
        (ADD, lambda t: (t.input(200), t.input(200), {"like": t.fit((-0.1, 0.1))}), i8, "mostly saturated"),
        (
            ADD,
            lambda t: (t.input(20, span=(-1, 1)), t.input(20), {"fused_activation_function": "RELU6"}),
            f32,
            "no value reaches the clamp of ADD at 6",
        ),
    ],
)
def test_a_weak_case_is_refused_unless_that_is_its_point(operator, build, dtype, complaint):
    with pytest.raises(GoldenError, match=f"mine-{dtype.name} is weak: .*{complaint}"):
        one_case(operator, build, dtype)
    assert one_case(operator, Recipe(build, weak="On purpose."), dtype).operators == (operator.name,)


@pytest.mark.parametrize(
    ("operator", "build", "complaint"),
    [
        (ADD, lambda t: (t.input(3), t.input(3), {"stride": 2}), "ADD has no option stride .it has: fused"),
        (ADD, lambda t: (t.input(3), t.input(4)), "the oracle of ADD cannot take these operands"),
        (ADD, lambda t: (t.input(3), [1, 2, 3]), "operand 1 of ADD is not a tensor"),
        (ADD, lambda t: (t.input(3), t.input(3), {"fused_activation_function": "relu"}), "activation relu"),
        (replace(SQUARE, name="SQUARED"), lambda t: t.input(3), "'SQUARED' is not a builtin"),
        (replace(SQUARE, name="GELU"), lambda t: (t.input(3), {"approximate": True}), "lacks the option"),
    ],
)
def test_a_mistake_in_a_declaration_is_named(operator, build, complaint):
    with pytest.raises(GoldenError, match=complaint):
        one_case(operator, build)


def test_a_graph_takes_the_class_of_its_one_inexact_operator():
    def once(t):
        return t.apply(RESHAPE, t.apply(TANH, t.input(4, 6, span=(-1, 1))), t.indices([24]))

    graphs = Graphs("mine", dtypes=(f32, i8), cases={"once": once, "twice": lambda t: t.apply(RELU, once(t))})
    classes = [case.tolerance for case in oracle_cases(graphs)]
    assert classes == ["elementwise", "elementwise", "model", "quantized-model"]


def test_a_dequantized_result_is_judged_in_its_steps():
    def build(t):
        return t.apply(DEQUANTIZE, t.apply(TANH, t.input(20, span=(-1, 1))), dtype=f32)

    (case,) = oracle_cases(Graphs("mine", dtypes=(i8,), cases={"tanh": build}))
    assert case.quanta == (1 / 128,)


def test_fitted_quantizations_differ_and_have_a_zero_point():
    t = Builder("seed", i8)
    fitted = [t.fit((-1, 1)) for _ in range(200)]
    assert all(each.zero_points != (0,) for each in fitted)
    assert len({each.scales for each in fitted}) > 50


def test_steps_have_their_own_inputs():
    case = one_case(SQUARE, Recipe(lambda t: t.input(5), steps=3))
    assert read_model(case.model).tensors[0].shape == (5,)
    assert len({step.tobytes() for step in case.inputs[0]}) == case.steps == 3


def test_the_examples_in_the_manual_work(reference):
    page = (Path(__file__).parents[3] / "docs/reference/operators.md").read_text()
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    made = [case.id for name in ("FLOOR_MOD", "STEM", "HEAD") for case in make_cases(names[name], reference)]
    assert {"floor_mod/broadcast-float32", "stem/7x7-int8", "head/pool+softmax-float32"} <= set(made)
