"""TFLite_Detection_PostProcess: decodes an SSD's boxes, and keeps the best that do not overlap."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder
from armnn_generator.authoring.declaration import Build, Operator, Recipe
from armnn_generator.authoring.draw import Draw
from armnn_generator.authoring.dtypes import f32, u8
from armnn_generator.tflite.model import Quantization
from armnn_golden.case import DETECTOR, Array


def decode_boxes(encodings: Array, anchors: Array, scales: tuple[float, float, float, float]) -> Array:
    """Top, left, bottom and right. Anchors and encodings are y, x, height and width; keypoints may follow."""
    shifts = encodings[0, :, :4] / np.array(scales)
    centres = anchors[:, :2] + shifts[:, :2] * anchors[:, 2:]
    halves = anchors[:, 2:] * np.exp(shifts[:, 2:]) / 2
    return np.concatenate([centres - halves, centres + halves], axis=1)


def _overlaps(box: Array, others: Array) -> Array:
    """Intersection over union."""
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(axis=1)
    union = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - shared
    return np.asarray(np.where(union > 0, shared / union, 0))


@dataclass(frozen=True)
class Suppression:
    """The options that say which boxes are kept."""

    max_detections: int
    detections_per_class: int
    use_regular_nms: bool
    nms_score_threshold: float
    nms_iou_threshold: float

    def _survivors(self, boxes: Array, scores: Array, most: int) -> list[int]:
        order = np.argsort(-scores, kind="stable")
        waiting = order[scores[order] >= np.float32(self.nms_score_threshold)]
        kept: list[int] = []
        while len(waiting) and len(kept) < most:
            best, rest = int(waiting[0]), waiting[1:]
            kept.append(best)
            waiting = rest[_overlaps(boxes[best], boxes[rest]) <= self.nms_iou_threshold]
        return kept

    def select(self, boxes: Array, scores: Array) -> list[tuple[int, int]]:
        """The anchor and class of each detection, best first. `scores` has no background class."""
        if not self.use_regular_nms:
            survivors = self._survivors(boxes, scores.max(axis=1), self.max_detections)
            return [(anchor, int(scores[anchor].argmax())) for anchor in survivors]
        most = min(self.detections_per_class, self.max_detections)
        found = [
            (anchor, kind)
            for kind in range(scores.shape[1])
            for anchor in self._survivors(boxes, scores[:, kind], most)
        ]
        return sorted(found, key=lambda each: -scores[each])[: self.max_detections]

    def outputs(self, boxes: Array, scores: Array, selected: list[tuple[int, int]]) -> list[Array]:
        """Boxes, classes, scores and their count. The rows that are left over are 0."""
        rows = np.zeros((1, self.max_detections, 6))
        for row, (anchor, kind) in enumerate(selected):
            rows[0, row] = *boxes[anchor], kind, scores[anchor, kind]
        return [rows[..., :4], rows[..., 4], rows[..., 5], np.array([float(len(selected))])]


def detect(
    encodings: Array, scores: Array, anchors: Array, *,
    max_detections: int, detections_per_class: int, use_regular_nms: bool, num_classes: int,
    nms_score_threshold: float, nms_iou_threshold: float,
    y_scale: float, x_scale: float, h_scale: float, w_scale: float,
) -> list[Array]:  # fmt: skip
    boxes = decode_boxes(encodings, anchors, (y_scale, x_scale, h_scale, w_scale))
    scores = scores[0, :, -num_classes:]
    rules = Suppression(
        max_detections, detections_per_class, use_regular_nms, nms_score_threshold, nms_iou_threshold
    )
    return rules.outputs(boxes, scores, rules.select(boxes, scores))


_GRID, _CLASSES = 4, 3
_USUAL = {
    "max_detections": 8,
    "num_classes": _CLASSES,
    "nms_score_threshold": 0.05,
    "nms_iou_threshold": 0.3,
    "y_scale": 10.0,
    "x_scale": 8.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def _detector(background: bool = True, width: int = 4, **options: Any) -> Build:
    def build(t: Builder) -> Any:
        count, columns = _GRID**2, _CLASSES + background
        centres = (np.indices((_GRID, _GRID)).reshape(2, count).T + 0.5) / _GRID
        anchors = np.concatenate([centres, t.random(count, 2, span=(0.4, 0.7))], axis=1)
        # No two scores are equal, since the order of equal ones is not defined.
        ranks = t.random(count * columns).argsort().reshape(1, count, columns)
        return (
            t.input(1, count, width, span=(-2, 2)),
            t.tensor((4 * ranks + 2) / 256, like=Quantization((1 / 256,))),
            t.tensor(anchors, constant=True),
            {**_USUAL, **options, "dtype": f32},
        )

    return build


def _draw(d: Draw) -> Any:
    """So few detections that every row is written."""
    d.dtype()
    return _detector(
        background=not d.flag("no background"),
        max_detections=d.number("most", 1, 3),
        use_regular_nms=d.flag("regular"),
        nms_score_threshold=d.choice("score threshold", (0.05, 0.5)),
        nms_iou_threshold=d.choice("overlap", (0.3, 0.5)),
    )(d.t)


DETECTION_POSTPROCESS = Operator(
    DETECTOR,
    detect,
    "elementwise",
    table=DETECTOR,
    suite="detection_postprocess",
    dtypes=(f32, u8),
    cases={
        "fast": _detector(max_detections=5),
        "fast_no_background": _detector(background=False),
        "fast_fewer_than_asked": _detector(nms_score_threshold=0.9),
        "fast_loose_overlap": _detector(nms_iou_threshold=0.5, max_detections=12),
        "fast_keypoints": _detector(width=6),
        "fast_nothing_found": Recipe(_detector(nms_score_threshold=1.5), weak="No score is high enough."),
        "regular": _detector(use_regular_nms=True),
        "regular_no_background": _detector(background=False, use_regular_nms=True),
        "regular_two_of_a_class": _detector(use_regular_nms=True, detections_per_class=2),
    },
    uncovered={"max_classes_per_detection": "Above 1, TFLite's versions disagree on which rows are written."},
    draw=_draw,
)
