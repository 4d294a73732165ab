"""The limit of an operator takes what real backends honestly give, and refuses what is a little wrong."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

import user_models
import whole_models
from armnn_generator.authoring.dtypes import f32, i8, u8
from armnn_golden.case import DETECTOR
from armnn_runner.execution.examining import stepwise
from armnn_runner.execution.open_target import open_target
from armnn_runner.execution.request import RunRequest
from armnn_runner.runs.record import deviations

SETTINGS = {
    "delegate": {"target": "armnn-23.08", "backends": ["CpuRef"]},
    "fp16": {"target": "armnn-23.08", "backends": ["CpuRef"], "options": {"reduce-fp32-to-fp16": "true"}},
    "parser": {"target": "pyarmnn-23.08", "backends": ["CpuRef"]},
    "xnnpack": {"target": "xnnpack"},
    "neon": {"target": "armnn-23.08-arm64", "backends": ["CpuAcc"]},
}


@pytest.fixture(scope="module")
def targets():
    with ExitStack() as stack:
        started = {}

        def opened(name):
            if name not in started:
                started[name] = stack.enter_context(open_target(RunRequest(**SETTINGS[name]).settings))
            return started[name]

        yield opened


@pytest.fixture
def judged(make, targets):
    def results(model, name, **how):
        cases = make(model, per_operator=False, **how).values()
        return targets(name).results([*cases], targets(name).backends[0])

    return results


def assert_right(results):
    for each in results:
        assert each.status in ("pass", "partial"), (each.status, each.unchecked, each.wrong_operators)


def with_outputs(case, opened, outputs):
    """The verdict on real Arm NN's run of a case, had it given these outputs."""
    runner = opened.runner("CpuRef")
    prepared = runner.prepare(case.entry(), case)
    (record,) = runner.run([prepared]).records
    measured = deviations(outputs, case.outputs)
    attempt = record.attempts[0]._replace(outputs=tuple(outputs), to_golden=measured, to_reference=measured)
    (record,) = stepwise.with_stepwise_checks(
        runner, {case.id: prepared}, [record._replace(attempts=(attempt,))]
    )
    return runner.judge(record)


SOUND = {
    "scores": whole_models.scores,
    "segmenter": whole_models.segmenter,
    "float segmenter": lambda: whole_models.segmenter(f32),
    "mask": whole_models.mask,
    "boxes beside scores": whole_models.boxes_beside_scores,
    "float behind bytes": whole_models.float_behind_bytes,
    "half weights": user_models.half_weights,
    "hybrid": user_models.hybrid,
    "streaming": whole_models.streaming,
    "accumulator": user_models.accumulator,
    # No delegate takes ATAN2, so the variable's handle passes from one partition to the next.
    "handle between partitions": lambda: user_models.accumulator("ATAN2"),
    "loop": whole_models.looping,
    "float loop": lambda: whole_models.looping(f32),
    "branch": user_models.branching,
    "fake quant": whole_models.fake_quantized,
    "sparse": user_models.sparse,
    "sparse weights": whole_models.sparse_weights,
    "detector": lambda: whole_models.detector(f32),
}


@pytest.mark.parametrize("name", ["delegate", "fp16", "xnnpack"])
@pytest.mark.parametrize("model", SOUND)
def test_a_sound_model_gives_no_false_alarm(judged, model, name):
    results = judged(SOUND[model](), name)
    assert_right(each for each in results if each.attempt.used_backend)
    assert {each.reference for each in results} == {"agrees"}


@pytest.mark.parametrize("name", ["xnnpack", "neon", "fp16"])
@pytest.mark.parametrize(
    "model", [whole_models.log_spectrum, whole_models.clamped_sum, lambda: whole_models.clamped_sum(False)]
)
def test_enlarged_rounding_is_no_fault(judged, model, name):
    content, fed = model()
    (result,) = judged(content, name, inputs=fed)
    golden, (deviation,) = result.record.goldens[0].values, result.attempt.to_golden
    assert deviation.worst > 1e-5 * np.abs(golden).max() + 1e-6
    if name == "fp16" and model is whole_models.log_spectrum:
        # float16 cannot hold the floor, so that the logarithm is of 0.
        assert [each.measured.operator for each in result.wrong_operators] == ["LOG"]
    else:
        assert_right([result])
    assert result.reference == "agrees"


def test_large_inputs_to_an_lstm_excuse_its_rounding_and_no_more(make, targets):
    """Such as pixels of 0 to 255. Against float64, TFLite then errs about as much as Arm NN."""
    t = user_models.Net()
    x, *operands, options = user_models.Cell(leading=(1, 28), features=64, units=20, warm=False)(t)
    model = t.model(t.neg(t.unidirectional_sequence_lstm(x, *operands, **options)))
    samples = np.random.default_rng(0).uniform(0, 255, (20, *x.shape)).astype(np.float32)
    cases = make(model, inputs=list(samples))
    results = targets("delegate").results([*cases.values()], "CpuRef")
    assert [each.record.case.id for each in results if each.status != "pass"] == ["m/sequence"]


@pytest.mark.parametrize("operator", ["NEG", "SUM", "LRN", "TANH", "ELU", "MUL", "PRELU", "BATCH_MATMUL"])
def test_a_wrong_reference_blames_no_arm_nn(make, targets, operator):
    opened = targets("delegate")
    for case in make(whole_models.after_wrong_reference(operator), per_operator=False).values():
        # Off by the least, so that the check runs even where Arm NN gives the golden bit for bit.
        (golden,) = case.outputs
        nudged = (golden.view("u1") ^ (np.arange(golden.nbytes) == 0).reshape(*golden.shape[:-1], -1)).view(
            golden.dtype
        )
        (result,) = opened.results([replace(case, outputs=(nudged,))], "CpuRef")
        assert (result.status, len(result.operators)) == ("pass", len(case.operators))


@pytest.mark.parametrize("name", ["delegate", "parser", "xnnpack"])
def test_a_model_whose_twin_is_too_large_is_checked_operator_by_operator(judged, monkeypatch, name):
    whole = judged(user_models.classifier(), name)
    monkeypatch.setattr(stepwise, "_LARGEST_TWIN_BYTES", 0)
    apart = judged(user_models.classifier(), name)
    assert_right(apart)
    assert any(each.operators for each in apart)
    assert [each.operators for each in apart] == [each.operators for each in whole]


@pytest.mark.parametrize("name", ["delegate", "xnnpack"])
@pytest.mark.parametrize("largest_twin", [0, 1 << 30])
@pytest.mark.parametrize("model", SOUND)
def test_any_sound_model_can_be_checked_whole_or_apart(make, targets, monkeypatch, model, largest_twin, name):
    """Even one whose outputs are its goldens, which is otherwise spared the check."""
    monkeypatch.setattr(stepwise, "_LARGEST_TWIN_BYTES", largest_twin)
    monkeypatch.setattr(stepwise, "_is_due", lambda record: True)
    cases = make(SOUND[model](), per_operator=False).values()
    results = targets(name).results([*cases], targets(name).backends[0])
    assert_right(each for each in results if each.attempt.used_backend)
    assert {(each.attempt.stepwise.problem, each.attempt.twin.problem) for each in results} == {("", "")}


def test_so_it_is_if_an_operator_or_a_fusion_is_wrong(judged, monkeypatch):
    monkeypatch.setattr(stepwise, "_LARGEST_TWIN_BYTES", 0)
    assert {
        each.wrong_operators[0].measured.place for each in judged(user_models.passed_on_fault(), "delegate")
    } == {"1 PAD"}
    assert {each.wrong_stretches[0].operators for each in judged(user_models.badly_fused(), "delegate")} == {
        (1, 3)
    }


def test_an_operator_that_spoils_its_input_harms_only_the_twin(judged):
    """Arm NN 23.08's sequence LSTM transposes its input in place."""
    t = user_models.Net()
    x, *operands, options = user_models.Cell(leading=(2, 3), warm=False)(t)
    model = t.model(t.unidirectional_sequence_lstm(t.tanh(x), *operands, **options))
    fed = np.random.default_rng(0).normal(size=x.shape).astype(np.float32)
    (result,) = judged(model, "delegate", inputs=fed)
    assert (result.status, len(result.operators)) == ("pass", 2)


@pytest.mark.parametrize("alone", [False, True])
def test_a_mask_of_minus_a_billion_does_not_excuse_attention(make, opened, alone):
    case = make(whole_models.masked_attention(True))["sample-0"]
    case = case if alone else replace(case, tolerance="model")
    (golden,) = case.outputs
    assert with_outputs(case, opened, [golden * np.float32(1 + 5e-7)]).status == "pass"
    assert (
        with_outputs(case, opened, [np.where(golden > -1e8, golden + np.float32(1e-3), golden)]).status
        == "mismatch"
    )


def test_a_sum_behind_a_clamp_is_still_held_to_its_terms(make, opened):
    content, fed = whole_models.clamped_sum(then=False)
    case = make(content, inputs=fed)["sample-0"]
    (golden,) = case.outputs
    for wrong in (golden + np.float32(5e-3) * (np.abs(golden) < 1), golden * np.float32(1 - 1e-4)):
        assert with_outputs(case, opened, [wrong]).status == "mismatch"


def test_a_rounding_fault_of_one_step_shows_in_the_mean(make, opened):
    case = replace(make(whole_models.deep(count=1, size=12))["sample-0"], tolerance="quantized-model")
    result = with_outputs(case, opened, [np.maximum(case.outputs[0], -127) - np.int8(1)])
    assert [(each.step, round(each.error)) for each in result.wrong_operators] == [(None, -1)]


def test_of_equal_scores_any_index_is_right(make, opened):
    t = user_models.Net(i8)
    model = t.model(t.arg_max(t.input(1, 3), t.indices(1), dtype=user_models.i32, output_type="INT32"))
    case = replace(make(model, inputs=np.int8([[7, 6, 7]]))["sample-0"], tolerance="model")
    found = [with_outputs(case, opened, [np.full_like(case.outputs[0], n)]).status for n in range(4)]
    assert found == ["pass", "mismatch", "pass", "mismatch"]


def test_a_golden_that_is_far_from_the_live_reference_is_no_pass(make, opened):
    case = make(user_models.classifier())["sample-0"]
    (result,) = opened.results([replace(case, outputs=(1 - case.outputs[0],))], "CpuRef")
    assert (result.status, result.reference) == ("mismatch", "drifted")


def test_trusted_outputs_hold_although_every_operator_is_right(make, opened):
    case = make(whole_models.deep(), per_operator=False)["sample-0"]
    trusted = replace(case, outputs=(np.minimum(case.outputs[0], 100) + np.int8(9),), source="expected")
    assert [each.status for each in opened.results([trusted], "CpuRef")] == ["mismatch"]


@pytest.mark.parametrize(("dtype", "regular"), [(f32, False), (u8, False), (u8, True)])
def test_the_parser_gets_a_detector_right_in_its_own_order(judged, dtype, regular):
    results = judged(whole_models.detector(dtype, regular=regular), "parser")
    assert {each.status for each in results} == {"pass"}
    if dtype == u8:
        assert any(each.attempt.to_golden[0].worst > 0.1 for each in results)


@pytest.mark.parametrize("dtype", [f32, u8])
def test_wrong_detections_are_refused(make, targets, dtype):
    cases = make(whole_models.detector(dtype), per_operator=True).values()
    case = next(replace(each, tolerance="model") for each in cases if each.operators == (DETECTOR,))

    def shifted(boxes, classes, scores, count):
        boxes[0] += 0.002

    def twice(boxes, classes, scores, count):
        boxes[1], classes[1], scores[1] = boxes[0], classes[0], scores[0]

    def other_class(boxes, classes, scores, count):
        classes[0] = 3

    def swapped(boxes, classes, scores, count):
        for rows in (boxes, classes, scores):
            rows[[0, -1]] = rows[[-1, 0]]

    def one_fewer(boxes, classes, scores, count):
        boxes[-1] = classes[-1] = scores[-1] = 0
        count -= 1

    for edit in (shifted, twice, other_class, swapped, one_fewer):
        outputs = [each.copy() for each in case.outputs]
        edit(*(each[0, 0, ...] for each in outputs))
        assert with_outputs(case, targets("parser"), outputs).wrong_operators, edit.__name__
