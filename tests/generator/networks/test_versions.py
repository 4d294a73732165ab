"""What `add` says of a model that an older interpreter cannot load."""

import subprocess

import numpy as np
import pytest

import user_models as models
from armnn_generator.networks.network import read_network
from armnn_generator.networks.versions import newest_versions, novelties

LOAD = """
import sys, tflite_runtime.interpreter as tflite
tflite.Interpreter(model_content=sys.stdin.buffer.read())
"""


@pytest.mark.parametrize("beyond", [0, 1])
def test_a_version_is_named_if_the_targets_interpreter_lacks_it(armnn, make, warnings, beyond):
    version = newest_versions()[1]["FULLY_CONNECTED"] + beyond
    t = models.Net()
    model = models.edited(
        t.model(t.dense(t.input(1, 4))), lambda root, _: setattr(root.operatorCodes[0], "version", version)
    )
    make(model, inputs=np.ones((1, 4)))
    assert [f"FULLY_CONNECTED version {version}" in line for line in warnings] == [True] * beyond
    assert subprocess.run([*armnn.python, "-c", LOAD], input=model, capture_output=True).returncode == beyond


def test_buffers_outside_the_flatbuffer_are_named():
    def move(root, graph):
        buffer = root.buffers[graph.tensors[graph.operators[0].inputs[1]].buffer]
        buffer.data, buffer.offset, buffer.size = None, 8192, len(buffer.data)

    assert not list(novelties(read_network(models.classifier())))
    (line,) = novelties(read_network(models.edited(models.classifier(), move).ljust(16384, b"\0")))
    assert "outside its flatbuffer" in line
