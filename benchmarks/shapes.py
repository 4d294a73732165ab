"""Trains a small classifier of drawn shapes, and writes it with pictures to test it on.

The demo, the guides and the benchmark use it as a user's model. Its argument is the folder to write into.
"""

import math
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.dtypes import f32
from armnn_generator.operators import OPERATORS
from armnn_generator.operators.recurrent import Cell
from armnn_generator.tflite.flatbuffer import write_model
from armnn_golden.case import Array
from armnn_runner.execution.reference import Reference

SHAPES = ("ring", "disc", "cross", "frame")
SIZE = 24
_CHANNELS = 32
_TRAINING_PICTURES, _DRAFT_PICTURES = 600, 16
_RIDGE = 1e-3
# Least squares aims at scores of 0 and 1, which a softmax would leave nearly equal.
_SHARPNESS = 6


def picture(label: int, random: np.random.Generator) -> Array:
    """A noisy shape of any size and place, in bytes."""
    y, x = np.abs(np.indices((SIZE, SIZE)) - random.uniform(9, SIZE - 9, (2, 1, 1)))
    radius, distance, reach = random.uniform(4, 8), np.hypot(x, y), np.maximum(x, y)
    inside = {
        "ring": abs(distance - radius) < 1.2,
        "disc": distance < radius,
        "cross": (np.minimum(x, y) < 1.2) & (reach < radius),
        "frame": abs(reach - radius) < 1.2,
    }[SHAPES[label]]
    brightness = 50 + inside * random.uniform(110, 180) + random.normal(0, 15, inside.shape)
    return np.asarray(brightness.clip(0, 255), np.uint8)


def _features(t: Builder) -> Operand:
    """Two layers of random filters, each pooled. They are the same for builders of one name."""
    x = t.input(1, SIZE, SIZE, 1)
    for channels, pool, window in ((12, "MAX_POOL_2D", 2), (_CHANNELS, "AVERAGE_POOL_2D", SIZE // 2 - 3)):
        weights = t.weights(channels, 3, 3, x.shape[-1], limit=0.5)
        valid = {"padding": "VALID", "stride_h": 1, "stride_w": 1, "fused_activation_function": "RELU"}
        x = t.apply(OPERATORS["CONV_2D"], x, weights, t.bias(channels, x, weights), **valid)
        sizes = dict.fromkeys(("filter_height", "filter_width", "stride_h", "stride_w"), window)
        x = t.apply(OPERATORS[pool], x, padding="VALID", **sizes)
    return t.apply(OPERATORS["RESHAPE"], x, t.indices([1, _CHANNELS]))


def trained_model(count: int = _TRAINING_PICTURES) -> bytes:
    """Only the last layer is fitted. A pixel p stands for p / 255."""
    random = np.random.default_rng(0)
    labels = np.arange(count) % len(SHAPES)
    pictures = np.stack([picture(label, random) for label in labels.tolist()]).reshape(-1, 1, SIZE, SIZE, 1)
    t = Builder("shapes", f32)
    body = write_model(t.finish([_features(t)]).model)
    with Reference() as reference:
        (found,) = reference.outputs(body, {0: (pictures / 255).astype(np.float32)})
    rows = np.column_stack([found[:, 0], np.ones(len(labels))])
    wanted = _SHARPNESS * np.eye(len(SHAPES))[labels]
    fitted = np.linalg.solve(rows.T @ rows + _RIDGE * np.eye(_CHANNELS + 1), rows.T @ wanted)

    t = Builder("shapes", f32)
    features = _features(t)
    weights, bias = (t.tensor(values, constant=True) for values in (fitted[:-1].T, fitted[-1]))
    scores = t.apply(OPERATORS["FULLY_CONNECTED"], features, weights, bias)
    return write_model(t.finish([t.apply(OPERATORS["SOFTMAX"], scores, beta=1.0)]).model)


def streaming_model() -> bytes:
    """An LSTM that keeps its state from call to call, with an untrained classifier behind it."""
    t = Builder("streaming", f32)
    *operands, options = Cell(leading=(1, 3), warm=False)(t)
    sequence = t.apply(OPERATORS["UNIDIRECTIONAL_SEQUENCE_LSTM"], *operands, **options)
    features = t.apply(OPERATORS["RESHAPE"], sequence, t.indices([1, math.prod(sequence.shape)]))
    weights = t.weights(len(SHAPES), features.shape[-1])
    scores = t.apply(OPERATORS["FULLY_CONNECTED"], features, weights, t.bias(len(SHAPES), features, weights))
    return write_model(t.finish([t.apply(OPERATORS["SOFTMAX"], scores, beta=1.0)]).model)


def write_product(folder: Path, count: int = 100) -> None:
    """shapes.tflite, photos/ that it was not trained on, labels.csv, draft.tflite and streaming.tflite."""
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    (folder / "shapes.tflite").write_bytes(trained_model())
    (folder / "draft.tflite").write_bytes(trained_model(_DRAFT_PICTURES))
    (folder / "streaming.tflite").write_bytes(streaming_model())
    random, rows = np.random.default_rng(1), ["file,label\n"]
    for number in range(count):
        label = number % len(SHAPES)
        name = f"{SHAPES[label]}-{number:03}.png"
        Image.fromarray(picture(label, random)).save(folder / "photos" / name)
        rows.append(f"{name},{label}\n")
    (folder / "labels.csv").write_text("".join(rows))


if __name__ == "__main__":
    write_product(Path(sys.argv[1]))
