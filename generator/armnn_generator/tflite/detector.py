"""The options of TFLite_Detection_PostProcess, the one custom operator that every interpreter has."""

from typing import Any

from flatbuffers import flexbuffers

from armnn_generator.tflite.model import Options
from armnn_golden.errors import GoldenError

DEFAULTS: Options = {
    "max_detections": 0,
    "max_classes_per_detection": 1,
    "detections_per_class": 100,
    "use_regular_nms": False,
    "nms_score_threshold": 0.0,
    "nms_iou_threshold": 0.0,
    "num_classes": 0,
    "y_scale": 0.0,
    "x_scale": 0.0,
    "h_scale": 0.0,
    "w_scale": 0.0,
}


def read_options(raw: Any) -> Options:
    try:
        given = flexbuffers.Loads(bytes(raw))
        return {name: type(default)(given.get(name, default)) for name, default in DEFAULTS.items()}
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        raise GoldenError("the options of its detection operator are damaged: convert it again") from None


def write_options(options: Options) -> list[int]:
    typed = {name: type(default)(options.get(name, default)) for name, default in DEFAULTS.items()}
    return list(flexbuffers.Dumps(typed))
