import pytest

import user_models as models
from armnn_generator.authoring.dtypes import f32
from armnn_generator.networks.network import read_network
from armnn_generator.samples.reader import ReadOptions, SampleReader
from armnn_generator.samples.scaling import Scaling
from armnn_golden.messages import Listener


@pytest.fixture
def read(warnings):
    """What a model with such an input is fed from a file; or from a folder, by name."""

    def fed(path, shape, dtype=f32, quantization=None, *, normalize=None, layout=None, steps=False, **more):
        def change(root, graph):
            tensor = graph.tensors[graph.inputs[0]]
            tensor.shape, tensor.shapeSignature = [abs(size) for size in shape], list(shape)
            if quantization:
                tensor.quantization.scale, tensor.quantization.zeroPoint = ([each] for each in quantization)

        t = models.Net(dtype)
        network = read_network(models.edited(t.model(t.relu(t.input(2))), change))
        scaling = normalize and Scaling.parse(normalize)
        reader = SampleReader(
            {"": network}, ReadOptions(steps, scaling, layout, **more), Listener(warnings.append)
        )
        found = {each.name: each.sample.inputs[0] for each in reader.read(path, ())}
        return found if path.is_dir() else found[path.name]

    return fed
