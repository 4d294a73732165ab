"""A scorecard reads outputs as the product would, and counts what gave no answer as wrong."""

import math

import numpy as np
import pytest

from armnn_golden.case import DETECTOR
from armnn_runner.runs.record import Timing
from armnn_runner.verdicts.gate import decide
from armnn_runner.worker.messages import Cost
from made_up_runs import answered, attempt, classified, record, run

BOXES = [[0, 0, 0.4, 0.4], [0.5, 0.5, 0.9, 0.9], [0.1, 0.6, 0.3, 0.8]]


def card(*records, **changes):
    (found,) = decide(run(*records, **changes)).scorecards.values()
    return found


def one(goldens, outputs, *operators, **more):
    return card(answered("m/sample-0", goldens, outputs, operators, **more))


def test_accuracy_is_by_the_labels_and_agreement_by_the_goldens():
    first, second = np.float32([[0.9, 0.1]]), np.float32([[0.2, 0.8]])
    sides = [
        (first, first, 0),
        (first, second, 1),
        (first, second, 1),
        (second, second, 1),
        (first, first, 1),
    ]
    found = card(*(answered(f"m/sample-{n}", [g], [o], label=label) for n, (g, o, label) in enumerate(sides)))
    assert (found.accuracy, found.reference_accuracy, found.top1_agreement) == (0.8, 0.4, 0.6)
    assert (found.samples, found.status, found.pixel_agreement, found.box_agreement) == (
        5,
        "mismatch",
        None,
        None,
    )


@pytest.mark.parametrize(
    "how", ["crash", "refused", "missing", "dies later", "unwritten", "nan", "misshapen"]
)
def test_a_sample_without_an_answer_is_wrong(how):
    *right, last = classified("++++")
    (good,) = last.attempts
    attempts = {
        "crash": [attempt("crash")],
        "refused": [attempt("refused", delegated=None)],
        "missing": [],
        "dies later": [good._replace(outcome="crash")],
        "unwritten": [good._replace(unwritten=(0,))],
        "nan": [good._replace(outputs=(np.float32([[[np.nan, 0]]]),))],
        "misshapen": [good._replace(outputs=(np.float32([[1, 0]]),))],
    }
    found = card(*right, last._replace(attempts=tuple(attempts[how])))
    assert (found.samples, found.accuracy, found.top1_agreement, found.reference_accuracy) == (
        4,
        0.75,
        0.75,
        1,
    )


def test_the_last_step_gives_the_class():
    (made,) = classified("+")
    golden, output = np.float32([[[0, 1]], [[1, 0]]]), np.float32([[[1, 0]], [[1, 0]]])
    found = card(
        made._replace(
            goldens=(made.goldens[0]._replace(values=golden),),
            attempts=(made.attempts[0]._replace(outputs=(output,)),),
        )
    )
    assert (found.accuracy, found.reference_accuracy, found.top1_agreement) == (1, 1, 0.5)


def test_a_class_index_is_read_as_it_is():
    found = one([np.int32([3])], [np.int32([4])], "SOFTMAX", "ARG_MAX", label=4)
    assert (found.accuracy, found.reference_accuracy, found.top1_agreement) == (1, 0, 0)


def test_label_maps_agree_by_pixels():
    golden, output = np.int32([[[0, 1], [2, 1]]]), np.int32([[[0, 1], [2, 2]]])
    assert one([golden], [output], "CONV_2D", "ARG_MAX").pixel_agreement == 0.75
    scores = np.eye(3, dtype=np.float32)
    found = one([scores[golden]], [scores[output]], "RESIZE_BILINEAR", "DEQUANTIZE")
    assert (found.pixel_agreement, found.top1_agreement) == (0.75, None)


def test_other_outputs_have_only_a_signal_to_noise_ratio():
    golden = np.uint8([[118, 138, 118, 138]])
    found = one([golden], [golden + 1], "ADD", quantum=1.0)
    assert (found.snr_db, found.top1_agreement, found.accuracy) == (pytest.approx(20), None, None)
    assert one([golden], [golden], "ADD", quantum=1.0).snr_db == math.inf
    assert one([golden], [], "ADD", quantum=1.0, outcome="crash").snr_db == 0


def detections(boxes, classes):
    padding = 4 - len(boxes)
    scores = [0.9, 0.8, 0.7, 0.6][: len(boxes)]
    rows = [[*boxes, *[[0] * 4] * padding], [*classes, *[0] * padding], [*scores, *[0] * padding], len(boxes)]
    return [np.float32([each]) for each in rows]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1)])
@pytest.mark.parametrize(
    ("boxes", "classes", "share"),
    [
        (BOXES[::-1], [2, 1, 1], 1),
        (np.add(BOXES, 0.02), [1, 1, 2], 1),
        (np.add(BOXES, 0.06), [1, 1, 2], 2 / 3),
        (BOXES, [1, 1, 1], 2 / 3),
        (BOXES[:1], [1], 1 / 3),
        ([*BOXES, BOXES[0]], [1, 1, 2, 1], 3 / 4),
        ([], [], 0),
    ],
)
def test_boxes_match_by_class_and_overlap_in_any_order(boxes, classes, share, order):
    sides = [[side[n] for n in order] for side in (detections(BOXES, [1, 1, 2]), detections(boxes, classes))]
    assert one(*sides, "LOGISTIC", DETECTOR).box_agreement == pytest.approx(share)


def test_finding_nothing_agrees_with_a_reference_that_finds_nothing():
    assert one(detections([], []), detections([], []), DETECTOR).box_agreement == 1


def test_only_samples_give_figures_but_every_case_the_status():
    sample = record("m/sample-0", "partial", cost=Cost(0.004, 0.002, 3_000_000))
    found = card(sample, record("m/op-001-add", "crash", timing=Timing((9,), (9,), ())), record("add/one"))
    assert (found.status, found.samples, found.delegated_share) == ("crash", 1, 0.5)
    assert (found.load_ms, found.inference_ms, found.peak_memory_mb) == (4, 2, 3)
    assert card(sample._replace(timing=Timing((1, 2, 3), (5, 6, 9), ()))).inference_ms == 6000


def test_a_run_that_lists_its_models_is_not_second_guessed():
    assert not decide(run(record("declared/sample-0"), models={})).scorecards
