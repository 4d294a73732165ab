"""A detector's boxes are matched to those that honest rounding can give."""

import numpy as np
import pytest

import whole_models
from armnn_generator.authoring.dtypes import f32, u8
from armnn_generator.user_models.suite import model_suite
from armnn_golden.case import DETECTOR
from armnn_golden.detections import COLUMNS, Detections
from armnn_golden.errors import GoldenError
from armnn_golden.policy import load_policy
from armnn_golden.storage import goldenfile
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.targets import install

POLICY = load_policy()


@pytest.fixture(scope="module")
def parser():
    with open_target(RunSettings(install.install("pyarmnn-23.08"), ["CpuRef"])) as started:
        yield started


def edited(case, edit):
    """`edit` gets the boxes, classes, scores and count of the one step."""
    outputs = [each.copy() for each in case.outputs]
    edit(*(each[0, 0, ...] for each in outputs))
    return outputs


@pytest.mark.parametrize(("dtype", "regular"), [(f32, False), (u8, False), (u8, True)])
def test_both_front_ends_get_a_detector_right(make, opened, parser, tmp_path, dtype, regular):
    (tmp_path / "m.h5").write_bytes(
        goldenfile.encode([*make(whole_models.detector(dtype, regular=regular)).values()])
    )
    cases = [
        case for case in goldenfile.GoldenFile(tmp_path / "m.h5", "m").cases() if DETECTOR in case.operators
    ]
    assert {result.status for result in opened.results(cases[-4:], "CpuRef")} == {"partial"}
    results = parser.results(cases, "CpuRef")
    assert {result.status for result in results} == {"pass"}
    if dtype == u8:
        assert any(np.abs(r.attempt.outputs[0] - r.record.goldens[0].values).max() > 0.1 for r in results)


@pytest.mark.parametrize("dtype", [f32, u8])
def test_wrong_detections_are_refused(make, dtype):
    case = make(whole_models.detector(dtype), per_operator=False)["sample-0"]

    def shifted(boxes, classes, scores, count):
        boxes[0] += 0.06

    def twice(boxes, classes, scores, count):
        boxes[1], classes[1] = boxes[0], classes[0]

    def unknown_class(boxes, classes, scores, count):
        classes[0] = 3

    def nothing(boxes, classes, scores, count):
        boxes[:] = classes[:] = scores[:] = count[...] = 0

    assert POLICY.accepts(case, edited(case, lambda *outputs: None))
    for edit in (shifted, twice, unknown_class, nothing):
        assert not POLICY.accepts(case, edited(case, edit)), edit.__name__


def test_boxes_of_clearly_different_score_may_not_swap(make):
    case = make(whole_models.detector(f32))["sample-0"]

    def swapped(boxes, classes, scores, count):
        boxes[:2], classes[:2] = boxes[1::-1].copy(), classes[1::-1].copy()

    assert not POLICY.accepts(case, edited(case, swapped))


def test_a_certain_box_may_not_give_way_to_a_possible_one():
    candidates = np.zeros((1, 2, COLUMNS), np.float32)
    candidates[0, 1, :4] = candidates[0, 1, 6:10] = 1
    golden = [np.zeros(shape, np.float32) for shape in ((1, 1, 1, 4), (1, 1, 1), (1, 1, 1))] + [
        np.ones((1, 1))
    ]
    other = [golden[0] + 1, *golden[1:]]
    assert not Detections((0, 1, 2, 3), candidates).settled(other, golden)[0].any()
    candidates[0, 0, -1] = 1
    assert Detections((0, 1, 2, 3), candidates).settled(other, golden)[0].all()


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
    suite = model_suite(whole_models.with_custom(name), "m", reference=reference, warn=warnings.append)
    assert suite.source["left_out"] == [f"1 {name}", "2 NEG"]
    assert f"these are not tested: 1 {name}, 2 NEG" in warnings[0]
    case = suite.cases[0]
    assert case.operators == ("CONV_2D", "TANH")
    np.testing.assert_allclose(case.outputs[0], np.tanh(case.outputs[1]), atol=1e-6)
    assert statuses({"first": case}) == {"first": "pass"}
    with pytest.raises(GoldenError, match="drop --expected"):
        model_suite(
            whole_models.with_custom(name), "m", inputs=case.inputs[0][0], expected=case.outputs[0][0]
        )
