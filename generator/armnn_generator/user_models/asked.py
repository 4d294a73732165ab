"""What a user asks of a model: each sample, with its label and the outputs that are expected of it."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from armnn_generator.cutting.trace import Sample
from armnn_generator.networks.network import Network, read_network
from armnn_generator.samples.arrays import Arrays, listed
from armnn_generator.samples.classes import Classes
from armnn_generator.samples.labels import LabelReader
from armnn_generator.samples.reader import NamedSample, ReadOptions, SampleReader
from armnn_generator.samples.scaling import Scaling
from armnn_generator.tflite.metadata import Metadata
from armnn_generator.user_models.expected import Expected, read_expected
from armnn_generator.user_models.numbering import StoredSuite
from armnn_generator.user_models.spec import ModelSpec
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener
from armnn_runner.worker.stepwise.graph import KEPT_OFF


class Asked(NamedTuple):
    given: NamedSample
    expected: Expected | None
    label: int | None


def _path(given: object) -> Path | None:
    return Path(given) if isinstance(given, str | os.PathLike) else None


def asked_of(
    spec: ModelSpec, networks: Mapping[str, Network], metadata: Metadata, listener: Listener
) -> tuple[dict[str, list[Asked]], Sequence[str]]:
    """The samples for each entry point, and the names of the classes."""
    inputs, labels = spec.inputs, spec.labels
    asked: dict[str, list[Asked]] = {entry: [] for entry in networks}
    classes = Classes.parse(metadata.labels)
    if inputs is None and spec.expected is None:
        return asked, classes.names
    if inputs is None and (fed := next(iter(networks.values())).fed):
        raise GoldenError(f"--expected needs the --inputs that give those outputs: {listed(fed)}")

    scaling = None if spec.normalize is None else Scaling.parse(spec.normalize)
    how = ReadOptions(spec.steps, scaling, spec.layout, spec.resize, metadata)
    reader = SampleReader(networks, how, listener)
    others = list(filter(None, map(_path, (labels, spec.expected))))
    given = reader.read({} if inputs is None else inputs, others, labels is not None)

    names = [each.name for each in given]
    labeller = LabelReader(names, _path(inputs), classes, listener)
    indices = labeller.read(reader.labels_file if labels is None else labels)
    wanted = _expected(spec, networks, len(given), listener)
    for each, outputs, label in itertools.zip_longest(given, wanted, indices):
        network = networks[each.entry]
        bound = Expected.bind(network, outputs, spec.steps, spec.expected_tolerance) if outputs else None
        asked[each.entry].append(Asked(each, bound, label))
    return asked, labeller.classes.names


def _expected(
    spec: ModelSpec, networks: Mapping[str, Network], count: int, listener: Listener
) -> list[Arrays]:
    if spec.expected is None:
        return []
    ports = [port for network in networks.values() for port in network.outputs]
    first, *_ = wanted = read_expected(spec.expected, ports, listener.warn)
    has_row_for_each = all(values.shape[:1] == (count,) for values in first.by_name.values())
    if len(wanted) == 1 < count and _path(spec.expected) and has_row_for_each:
        rows = ({name: values[n] for name, values in first.by_name.items()} for n in range(count))
        return [Arrays(f"{first.where}[{n}]", row) for n, row in enumerate(rows)]
    if len(wanted) != count:
        raise GoldenError(f"there are {count} samples of inputs, but {len(wanted)} of expected outputs")
    return wanted


def stored_samples(network: Network, entry: str, prefix: str, stored: StoredSuite) -> list[Asked]:
    """For a model that is added again without inputs, if it takes them as the stored model did.

    Random samples are made anew, unless the model has been through `workaround`, which would change them.
    """
    cases = list(stored.samples(prefix).values())
    were_given = any(case.sample or case.label is not None for case in cases)
    is_worth_keeping = were_given or KEPT_OFF in network.content
    if not (cases and is_worth_keeping) or _form(read_network(cases[0].model)) != _form(network):
        return []
    return [
        Asked(NamedSample(case.sample, entry, Sample(case.inputs, case.state)), None, case.label)
        for case in cases
    ]


def _form(network: Network) -> list[object]:
    return [
        (port.position, port.dimensions, port.tensor.dtype, port.tensor.quantization) for port in network.fed
    ]
