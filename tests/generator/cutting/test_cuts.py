"""Which cases a model gives, and what real Arm NN makes of them."""

import numpy as np
import pytest

import user_models as models
import whole_models
from armnn_generator.authoring.dtypes import f32, i8, i16, i32, u8
from armnn_generator.networks.network import read_network
from armnn_generator.tflite.flatbuffer import read_model
from armnn_golden.errors import GoldenError
from armnn_golden.policy import Policy, load_policy
from armnn_runner.verdicts.judge import WRONG, judge

SAMPLES = [f"sample-{number}" for number in range(4)]
CUTS = ["op-000-conv_2d", "op-001-relu", "op-002-reshape", "op-003-fully_connected", "op-004-softmax"]


@pytest.mark.parametrize(
    ("dtype", "per_operator", "tolerance", "names"),
    [
        (f32, None, "model", SAMPLES),
        (f32, True, "model", SAMPLES + CUTS),
        (i8, None, "quantized-model", SAMPLES + CUTS),
        (u8, None, "quantized-model", SAMPLES + CUTS),
        (i8, False, "quantized-model", SAMPLES),
    ],
)
def test_quantized_models_are_cut_by_default(make, statuses, warnings, dtype, per_operator, tolerance, names):
    cases = make(models.classifier(dtype), per_operator=per_operator)
    assert statuses(cases) == dict.fromkeys(names, "pass")
    assert cases["sample-0"].tolerance == tolerance
    assert not warnings


def test_cuts_chain_every_sample_through_the_reference(make):
    cases = make(models.classifier(i8))
    fed = np.concatenate([cases[name].inputs[0] for name in SAMPLES])
    for name in CUTS:
        assert np.array_equal(cases[name].inputs[0], fed)
        (fed,) = cases[name].outputs
    assert np.array_equal(fed, np.concatenate([cases[name].outputs[0] for name in SAMPLES]))
    assert [cases[name].tolerance for name in CUTS[:3]] == ["accumulating", "elementwise", "exact"]


def test_one_operator_takes_its_class_and_is_never_cut(make):
    cases = make(models.subtraction(i8), per_operator=True)
    assert {name: case.tolerance for name, case in cases.items()} == dict.fromkeys(SAMPLES, "elementwise")


def test_a_fault_that_hardly_moves_the_output_fails_the_samples_and_its_own_case(make, statuses):
    found = statuses(make(models.hidden_fault()))
    assert found["sample-0"] == "mismatch"
    assert [name for name, status in found.items() if status != "pass" and "op-" in name] == ["op-001-pad"]


def test_a_budget_holds_the_output_of_a_model_whose_operators_are_right(make, opened):
    results = opened.results([*make(whole_models.deep(6), per_operator=False).values()], "CpuRef")
    result = max(results, key=lambda each: each.attempt.to_golden[0].worst)
    worst = result.attempt.to_golden[0].worst

    def status(steps):
        rule = f'[[rule]]\nmatch = {{ class = "quantized-model" }}\nsteps = {steps}'
        return judge(result.record, Policy([*load_policy().sources, ("budget", rule)]), {}).status

    assert (result.status, status(worst), status(worst - 1)) == ("pass", "pass", "mismatch")


@pytest.mark.parametrize("dtype", [i8, i16])
def test_a_dequantized_output_is_held_to_a_few_of_its_steps(make, statuses, dtype):
    cases = make(models.wrapped(dtype))
    assert list(cases)[4:] == ["op-000-quantize", "op-001-conv_2d", "op-002-dequantize"]
    assert not set(statuses(cases).values()) & set(WRONG)
    (limit,) = load_policy().limits(cases["sample-0"])
    (step,) = read_network(cases["op-002-dequantize"].model).model.tensors[0].quantization.scales
    assert step < limit.worst < 20 * step


@pytest.mark.parametrize(
    ("model", "name", "operators"),
    [
        (models.half_weights, "op-001-conv_2d", ("DEQUANTIZE", "CONV_2D")),
        (models.sparse, "op-001-add", ("DENSIFY", "ADD")),
    ],
)
def test_constant_producers_stay_with_their_operator(make, statuses, model, name, operators):
    cases = make(model(), per_operator=True)
    assert (cases[name].operators, len(cases[name].inputs), len(cases)) == (operators, 1, 6)
    assert set(statuses(cases).values()) <= {"pass", "partial"}


def test_hybrid_weights_make_a_quantized_model(make, statuses):
    cases = make(models.hybrid())
    assert cases["sample-0"].tolerance == "quantized-model"
    assert cases["op-000-fully_connected"].source == "oracle"
    assert statuses(cases) == {
        **dict.fromkeys(SAMPLES, "partial"),
        "op-000-fully_connected": "unsupported",
        "op-001-tanh": "pass",
    }


def test_state_lasts_for_a_case_and_no_longer(make, statuses):
    stepped = make(models.recurrent(), per_operator=True)
    assert stepped["sample-0"].steps == 3
    assert {name for name, status in statuses(stepped).items() if status == "pass"} == {"op-001-tanh"}
    inputs = [np.ones((1, 3, 5)), np.zeros((1, 3, 5))]
    single = make(models.recurrent(), inputs=inputs, per_operator=True)
    assert "op-000-unidirectional_sequence_lstm-1" in single
    assert [name for name, status in statuses(single).items() if status != "pass"] == ["sequence"]


def test_dynamic_dimensions_come_from_the_inputs(make, statuses, warnings):
    shapes = [(1, 5, 6, 3), (1, 2, 7, 3), (1, 5, 6, 3)]
    inputs = [np.random.default_rng(seed).normal(size=shape) for seed, shape in enumerate(shapes)]
    cases = make(models.dynamic(), inputs=inputs, per_operator=True)
    assert cases["op-003-conv_2d"].outputs[0].shape == (2, 1, 5, 6, 4)
    assert cases["op-003-conv_2d-1"].outputs[0].shape == (1, 1, 2, 7, 4)
    assert set(statuses(cases).values()) == {"pass"}
    assert make(models.dynamic())["sample-0"].inputs[0].shape == (1, 1, 32, 32, 3)
    assert ["tested only as [1, 32, 32, 3]" in line for line in warnings] == [True]


def test_every_signature_gets_cases(make, statuses, warnings):
    a, b = np.ones((2, 3)), np.arange(6).reshape(2, 3)
    cases = make(models.two_signatures(), inputs={"b": b, "a": a}, expected={"result": a - b})
    assert statuses(cases) == dict.fromkeys([*SAMPLES, "subtract-sample-0"], "pass")
    assert cases["subtract-sample-0"].operators == ("SUB",)
    assert ["gets random ones" in line for line in warnings] == [True]


def test_operators_inside_control_flow_get_cases(make, statuses):
    cases = make(models.branching())
    inside = ["op-000.1.0-conv_2d", "op-000.2.0-quantize", "op-000.2.1-conv_2d", "op-000.2.2-dequantize"]
    assert statuses({name: cases[name] for name in list(cases)[4:]}) == dict.fromkeys(inside, "pass")


def test_operators_on_resources_are_named_as_left_out(make, statuses, warnings):
    cases = make(models.accumulator(), per_operator=True)
    sample = cases["sample-0"]
    assert np.allclose(sample.outputs[0], 1 + sample.inputs[0].cumsum(axis=0), atol=1e-6)
    assert statuses(cases) == {**dict.fromkeys(SAMPLES, "partial"), "op-003-add": "pass"}
    assert "0 CALL_ONCE, 1 VAR_HANDLE, 2 READ_VARIABLE, 4 ASSIGN_VARIABLE" in warnings[0]


def test_a_quantized_model_that_cannot_be_cut_is_refused(make):
    zero = read_model(models.ragged()).tensors[0].quantization.zero_points[0]
    how = {"inputs": np.array([[zero] * 2 + [99] * 4, [99] * 6]), "steps": True}
    with pytest.raises(GoldenError, match="--no-per-operator"):
        make(models.ragged(), **how)
    assert make(models.ragged(), **how, per_operator=False)["sample-0"].outputs[0].tolist() == [
        [4, 1],
        [6, 1],
    ]


@pytest.mark.parametrize("per_operator", [False, True])
def test_the_oracle_overrules_a_wrong_reference(make, statuses, warnings, per_operator):
    cases = make(models.normalized(), per_operator=per_operator)
    overruled = SAMPLES + ["op-001-local_response_normalization"] * per_operator
    assert [name for name, case in cases.items() if case.source == "oracle"] == overruled
    assert set(statuses(cases).values()) == {"pass"}
    assert "LOCAL_RESPONSE_NORMALIZATION" in warnings[0]


def test_float32_rounding_is_no_fault_of_the_reference(make, statuses):
    t = models.Net()
    model = t.model(t.sum(t.input(1, 100_000), t.indices([1], i32)))
    cases = make(model, inputs=np.full((1, 100_000), 0.1))
    assert abs(cases["sample-0"].outputs[0].item() - 10_000) > 1
    assert statuses(cases) == {"sample-0": "pass"}
