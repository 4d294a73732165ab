"""The options of the custom operators that Arm NN takes."""

from collections.abc import Mapping
from typing import Any

from flatbuffers import flexbuffers

from armnn_generator.tflite.model import Options
from armnn_golden.case import DETECTOR
from armnn_golden.errors import GoldenError

_POOL_3D = {"data_format": "NDHWC", "ksize": (1,) * 5, "padding": "VALID", "strides": (1,) * 5}
DEFAULTS: Mapping[str, Options] = {
    DETECTOR: {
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
    },
    "AveragePool3D": _POOL_3D,
    "MaxPool3D": _POOL_3D,
}


def _typed(operator: str, given: Options) -> dict[str, Any]:
    return {name: type(default)(given.get(name, default)) for name, default in DEFAULTS[operator].items()}


def read_options(operator: str, raw: Any) -> Options:
    try:
        return _typed(operator, flexbuffers.Loads(bytes(raw)))
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        raise GoldenError(f"the options of its {operator} are damaged: convert it again") from None


def write_options(operator: str, options: Options) -> list[int]:
    builder = flexbuffers.Builder()
    with builder.Map():
        for name, value in _typed(operator, options).items():
            builder.Key(name)
            if isinstance(value, tuple):
                builder.TypedVectorFromElements(value)
            else:
                builder.Add(value)
    return list(builder.Finish())
