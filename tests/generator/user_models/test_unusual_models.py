"""Models with ties, odd scales, empty tensors and custom operators get goldens that are right."""

import numpy as np
import pytest

import user_models
import whole_models
from armnn_generator.authoring.dtypes import f32, i8
from armnn_generator.operators.pooling import pool_options
from armnn_generator.tflite.model import Quantization
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.suite import model_suite
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener
from armnn_golden.policy import load_policy


def accepts(case, output):
    return load_policy().accepts(case, [np.asarray(output).astype(case.outputs[0].dtype), *case.outputs[1:]])


@pytest.mark.parametrize("then", [False, True])
def test_ties_do_not_count_towards_the_mean_error(make, statuses, warnings, then):
    model, fed = whole_models.halving(then)
    cases = make(model, inputs=fed)
    assert set(statuses(cases).values()) == {"pass"}
    assert not warnings
    case = cases["op-000-sub" if then else "sample-0"]
    for rounded in (np.floor, np.ceil):
        assert accepts(case, rounded(fed[None] / 2 - 0.5))
    assert not accepts(case, np.ceil(fed[None] / 2 - 0.5) + 2)


def test_a_rounding_fault_still_shows_beside_ties(make):
    model, fed = whole_models.halving()
    fed = fed.copy()
    fed[..., 0] += 1
    case = make(model, inputs=fed)["sample-0"]
    assert accepts(case, np.floor(fed[None] / 2 - 0.5))
    assert not accepts(case, np.ceil(fed[None] / 2 - 0.5) - 1)


def test_a_bias_scale_that_is_not_the_product_gets_tflites_golden(make, statuses, warnings):
    case = make(whole_models.odd_bias())["sample-0"]
    (warning,) = warnings
    assert "bias of operator 0 CONV_2D" in warning
    assert case.source == "reference"
    assert np.array_equal(case.outputs[0], make(whole_models.odd_bias(1))["sample-0"].outputs[0])
    assert statuses({"odd": case}) == {"odd": "mismatch"}
    assert len(warnings) == 1


def test_many_classes_at_zero_are_not_saturation(make, warnings):
    fed = np.random.default_rng(0).integers(-128, 128, (1, 16), np.int8)
    (golden,) = make(whole_models.many_classes(), inputs=fed)["sample-0"].outputs
    assert (golden == -128).mean() > 0.9
    assert not warnings


@pytest.mark.parametrize("model", [whole_models.to_scalar, whole_models.with_nothing])
def test_empty_tensors_are_taken(make, model):
    cases = make(model(), per_operator=True)
    case = cases["sample-0"]
    x = case.inputs[0]
    wanted = x if model is whole_models.with_nothing else np.tanh(x).reshape(1)
    np.testing.assert_allclose(case.outputs[0], wanted, rtol=1e-6)
    assert accepts(case, wanted)
    assert not accepts(case, wanted + 0.01)
    assert sum(name.startswith("op-") for name in cases) == 2


def test_rounding_in_arithmetic_on_constants_is_allowed_for(make, opened):
    t = user_models.Net(i8)
    # Each average is a tie, which Arm NN rounds the other way, and the finer scale of RELU magnifies that.
    pairs = np.stack([np.arange(1, 9), np.arange(2, 10)], axis=1).reshape(1, 8, 2, 1) / 2
    constant = t.tensor(pairs, like=Quantization((0.5,), (-40,)), constant=True)
    averages = t.average_pool_2d(constant, **pool_options((1, 2), "VALID"))
    cases = make(t.model(t.relu(averages)))
    results = dict(zip(cases, opened.results([*cases.values()], "CpuRef"), strict=True))
    assert {result.status for result in results.values()} == {"pass"}
    assert results["sample-0"].attempt.to_golden[0].worst > 1


def test_the_rows_after_the_count_are_cleared(make, statuses):
    cases = make(whole_models.detector(f32, threshold=0.95))
    counts = [int(case.outputs[3].item()) for case in cases.values()]
    assert min(counts) < 10
    for case, count in zip(cases.values(), counts, strict=True):
        assert not case.outputs[0][0, 0, count:].any()
    assert set(statuses(cases).values()) == {"partial"}


@pytest.mark.parametrize("name", ["MyOp", "FlexErf"])
def test_another_custom_operator_is_left_out_with_what_depends_on_it(reference, statuses, name):
    warnings = []
    suite = model_suite(ModelSpec(whole_models.with_custom(name)), "m", reference, Listener(warnings.append))
    assert suite.source["left_out"] == [f"1 {name}", "2 NEG"]
    assert f"these are not tested: 1 {name}, 2 NEG" in warnings[0]
    case = suite.cases[0]
    assert case.operators == ("CONV_2D", "TANH")
    np.testing.assert_allclose(case.outputs[0], np.tanh(case.outputs[1]), atol=1e-6)
    assert statuses({"first": case}) == {"first": "pass"}
    with pytest.raises(GoldenError, match="drop --expected"):
        spec = ModelSpec(whole_models.with_custom(name), case.inputs[0][0], expected=case.outputs[0][0])
        model_suite(spec, "m", reference, Listener())
