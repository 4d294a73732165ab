"""A golden's own limit takes what Arm NN honestly gives, and refuses what a fixed limit let through."""

import numpy as np
import pytest

import user_models
import whole_models
from armnn_generator.authoring.dtypes import f32, i8
from armnn_generator.operators.pooling import pool_options
from armnn_generator.tflite.model import Quantization
from armnn_golden.policy import Policy, load_policy

POLICY = load_policy()


@pytest.fixture
def sample(make, statuses):
    """A model's first sample, once real Arm NN has passed all of its cases."""

    def first(model, **how):
        cases = make(model, **how)
        assert set(statuses(cases).values()) == {"pass"}
        return cases["sample-0"]

    return first


def accepts(case, output, position=0, policy=POLICY):
    outputs = list(case.outputs)
    outputs[position] = np.asarray(output).astype(outputs[position].dtype)
    return policy.accepts(case, outputs)


def moved(golden, by, at=0):
    output = golden.astype(np.float64)
    output.flat[at] += by if output.flat[at] < 0 else -by
    return output


def with_rule(text):
    return Policy([*POLICY.sources, ("mine", f"[[rule]]\n{text}")])


def test_a_quantized_output_may_be_a_few_steps_off_and_no_more(sample):
    case = sample(whole_models.deep())
    (golden,) = case.outputs
    assert accepts(case, moved(golden, 3))
    assert not accepts(case, moved(golden, 16))
    assert not accepts(case, np.zeros_like(golden))


def test_a_users_budget_overrides_in_both_directions(sample):
    case = sample(whole_models.deep())
    (golden,) = case.outputs
    assert accepts(case, moved(golden, 40), policy=with_rule("steps = 40"))
    assert not accepts(case, moved(golden, 2), policy=with_rule("steps = 1"))
    assert accepts(case, moved(golden, 16), policy=with_rule("spread = 4"))
    assert not accepts(case, moved(golden, 16), policy=with_rule("relative = 1\nslower = 2"))


def test_a_rule_for_other_outputs_brings_back_no_gross_limit(sample):
    labels = sample(whole_models.segmenter())
    assert not accepts(labels, (labels.outputs[0] + 1) % 4, policy=with_rule("relative = 0.05\nsteps = 24"))
    floats = sample(whole_models.float_beside_quantized())
    for absolute, accepted in ((1e-5, False), (0.2, True)):
        policy = with_rule(f"absolute = {absolute}")
        assert accepts(floats, moved(floats.outputs[1], 0.1), position=1, policy=policy) == accepted


def test_probabilities_keep_their_sum_however_undecided_they_are(sample):
    case = sample(whole_models.scores())
    (golden,), (limit,) = case.outputs, POLICY.limits(case)
    room = np.broadcast_to(limit.by_element(case.own_limit(0)), golden.shape)
    lowest = np.maximum(golden - np.floor(room), -128)
    assert not accepts(case, lowest)
    assert not accepts(case, np.full_like(golden, -128))


def test_float_probabilities_after_hybrid_layers_keep_their_sum_too(make):
    case = make(whole_models.hybrid_scores(), per_operator=False)["sample-0"]
    (golden,) = case.outputs
    assert accepts(case, golden * 1.00001)
    assert (0.01 * golden < case.own_limit(0).error).all()
    assert not accepts(case, golden * 0.99)


@pytest.mark.parametrize("dtype", [i8, f32])
def test_a_label_may_differ_only_where_rounding_can_change_it(sample, dtype):
    case = sample(whole_models.segmenter(dtype))
    (golden,), own = case.outputs, case.own_limit(0)
    undecided = own.undecided(golden)
    assert undecided.any() == (dtype == i8)
    assert undecided.mean() < 0.5
    for pixel in np.flatnonzero(~undecided)[::20]:
        other = golden.copy()
        other.flat[pixel] = (other.flat[pixel] + 1) % 4
        assert not accepts(case, other)
    if dtype == i8:
        assert accepts(case, own.alternatives[0])
        # Labels are not near each other: one between two right ones is still wrong.
        between = (golden + own.alternatives[0]) // 2
        assert not accepts(case, between)


def test_a_mask_may_differ_only_near_its_threshold(sample):
    case = sample(whole_models.mask())
    (golden,) = case.outputs
    is_free = case.own_limit(0).error > 0
    assert 0 < is_free.mean() < 0.25
    assert accepts(case, golden ^ is_free)
    other = golden.copy()
    other.flat[np.flatnonzero(~is_free)[0]] ^= True
    assert not accepts(case, other)


@pytest.mark.parametrize(("dtype", "error"), [(f32, 1e-4), (i8, 0.02)])
def test_boxes_do_not_excuse_scores(sample, dtype, error):
    case = sample(whole_models.boxes_beside_scores(dtype))
    (golden,) = case.outputs
    in_scores = np.arange(8) >= 4
    assert not accepts(case, golden + error * in_scores)
    assert accepts(case, golden + error * ~in_scores)


@pytest.mark.parametrize("alone", [False, True])
def test_a_mask_of_minus_a_billion_does_not_excuse_attention(sample, alone):
    case = sample(whole_models.masked_attention(alone))
    (golden,) = case.outputs
    assert not accepts(case, np.where(golden > -1e8, 0, golden))
    assert not accepts(case, np.where(golden > -1e8, golden + 0.01, golden))
    assert accepts(case, golden * np.float32(1 + 5e-7))


def test_a_leading_dequantize_leaves_a_float_model_its_float_limits(sample):
    case = sample(whole_models.float_behind_bytes())
    (golden,) = case.outputs
    assert case.tolerance == "model"
    assert not accepts(case, moved(golden, 2e-4 * np.abs(golden).max()))


def test_a_float_output_beside_a_quantized_one_has_float_limits(sample):
    case = sample(whole_models.float_beside_quantized())
    assert case.tolerance == "quantized-model"
    assert not accepts(case, moved(case.outputs[1], 2e-4), position=1)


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


def test_a_model_that_rounds_out_of_sight_says_that_its_check_is_gross(make, warnings):
    case = make(user_models.branching())["sample-0"]
    assert not case.own_limits
    assert any("only for gross error" in line and "0 IF" in line for line in warnings)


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
    whole = cases["sample-0"]
    assert not POLICY.accepts(whole, [whole.outputs[0][..., ::-1, :, :]])
