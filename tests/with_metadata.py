"""Models with TFLite metadata, written by the field numbers of its schema."""

import io
import zipfile

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

import user_models as models
from armnn_runner.worker.stepwise import flatbuffer

COLOURS = ("red", "green", "deep blue")


def _text(text):
    return np.frombuffer(text.encode(), "u1")


def with_metadata(content, normalization=None, labels=None, rate=None):
    given = {}
    if normalization:
        given[4] = [{0: 1, 1: dict(enumerate(np.atleast_1d(each).astype("<f4") for each in normalization))}]
    if rate:
        given[3] = {0: 4, 1: {0: rate, 1: 1}}
    output = {6: [{0: _text("names.txt"), 2: 2}]} if labels else {}
    data = flatbuffer.write({3: [{2: [given], 3: [output]}]}, b"M001")

    def change(root, graph):
        root.metadata = [schema.MetadataT(name="TFLITE_METADATA", buffer=len(root.buffers))]
        root.buffers.append(schema.BufferT(data=np.frombuffer(data, "u1")))

    file = io.BytesIO(models.edited(content, change))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("names.txt", "\n".join(labels or ()))
    return file.getvalue()


def colour_classifier(size=8, order=(0, 1, 2)):
    """Names an image's strongest channel. With pixels that are not scaled to -1 to 1, it always says 0."""
    t = models.Net()
    means = t.mean(t.input(1, size, size, 3), t.indices([1, 2]))
    weights = np.eye(3)[list(order)] + [[0.1], [0], [0]]
    scores = t.fully_connected(t.tanh(means), t.tensor(weights, constant=True), None)
    return t.model(t.softmax(scores, beta=1.0))


def photos(folder, each=4, size=12):
    """A folder for each colour."""
    for channel, name in enumerate(COLOURS):
        (folder / name.replace(" ", "_")).mkdir(parents=True)
        for number in range(each):
            colour = [20 + number % 50] * 3
            colour[channel] = 250 - number // 50
            Image.new("RGB", (size, size), tuple(colour)).save(
                folder / name.replace(" ", "_") / f"{number}.png"
            )
    return folder
