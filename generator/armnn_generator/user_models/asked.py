"""What a user asks of a model: each sample, its label, and the outputs that are expected of it."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from armnn_generator.cutting.trace import Sample
from armnn_generator.networks.network import Network, Port, read_network
from armnn_generator.samples.arrays import Arrays, Given, converted, from_python, listed, load, readings
from armnn_generator.samples.classes import Classes
from armnn_generator.samples.files import sample_files
from armnn_generator.samples.labels import LabelReader
from armnn_generator.samples.reader import NamedSample, ReadOptions, SampleReader
from armnn_generator.samples.scaling import Scaling
from armnn_generator.tflite.metadata import Metadata
from armnn_generator.user_models.numbering import StoredSuite
from armnn_generator.user_models.spec import ModelSpec
from armnn_golden.case import Array, Case
from armnn_golden.diff import magnitude, measure
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener, Warn
from armnn_runner.worker.stepwise.graph import KEPT_OFF

_FLOOR = 1e-6
_SMALL_BYTES = 64 << 20


def _could_be(shape: Sequence[int], port: Port) -> bool:
    """With or without steps and a batch axis."""
    wanted = port.dimensions[1:] or port.dimensions
    return len(shape) >= len(wanted) and all(
        w in (-1, s) for s, w in zip(shape[::-1], wanted[::-1], strict=False)
    )


def read_expected(given: Given, ports: Sequence[Port], warn: Warn) -> list[Arrays]:
    def check(declared: Arrays) -> None:
        """Only running the model tells its outputs' shapes for sure, so a small array waits for that."""
        for values in declared.by_name.values():
            if values.nbytes > _SMALL_BYTES and not any(_could_be(values.shape, port) for port in ports):
                raise GoldenError(
                    f"{declared.where}: an array has the shape {list(values.shape)}, "
                    f"but the model gives {listed(ports)}"
                )

    if isinstance(given, str | os.PathLike):
        return [load(file.path, check) for file in sample_files(Path(given), warn)]
    return from_python(given, "expected")


def _by_position(network: Network, pairs: Sequence[tuple[Port, Array]], steps: bool) -> dict[int, Array]:
    outputs = {port.position: converted(values, port, rounding=True) for port, values in pairs}
    if not 0 < len(outputs) == len(pairs):
        raise GoldenError(f"give each output once; the model has {listed(network.outputs)}")
    stepped = {position: values if steps else values[None] for position, values in outputs.items()}
    for port, _ in pairs:
        values = stepped[port.position]
        has_batch = port.tensor.shape[:1] == (1,)
        if has_batch and values.ndim and values.shape[1:] == port.tensor.shape[1:]:
            stepped[port.position] = values[:, None]
    return stepped


@dataclass(frozen=True)
class Expected:
    where: str
    outputs: Mapping[int, Array]
    """By position, with a leading axis of steps. Some may be left out."""
    relative: float
    alternatives: tuple["Expected", ...] = ()
    """Other readings of the keys, best first: a signature's output_0 need not be the output at position 0."""

    @classmethod
    def bind(cls, network: Network, arrays: Arrays, steps: bool, relative: float) -> "Expected":
        try:
            pairings = list(readings(arrays, network.outputs, network.outputs))
        except GoldenError as error:
            raise GoldenError(f"{arrays.where}: {error}") from None
        valid, problems = [], []
        for pairs in pairings:
            try:
                valid.append(cls(arrays.where, _by_position(network, pairs, steps), relative))
            except GoldenError as error:
                problems.append(error)
        if not valid:
            raise GoldenError(f"{arrays.where}: {problems[0]}")
        best, *others = valid
        return replace(best, alternatives=tuple(others))

    def _agrees(self, case: Case) -> bool:
        fits = all(wanted.shape == case.outputs[n].shape for n, wanted in self.outputs.items())
        return fits and not self._disagreements(case)

    def _disagreements(self, case: Case) -> dict[int, str]:
        """How far off the case's goldens each expected output is, if that is too far."""
        found = {}
        for position, wanted in self.outputs.items():
            golden = case.outputs[position]
            if wanted.shape != golden.shape:
                raise GoldenError(
                    f"{self.where}: output_{position} is {len(wanted) if wanted.ndim else 0} x "
                    f"{list(wanted.shape[1:])} (steps x shape), but the model gives "
                    f"{len(golden)} x {list(golden.shape[1:])}"
                )
            limit = 1.001 * case.quanta[position] if case.tolerance != "exact" else 0.0
            if wanted.dtype.kind == "f":
                limit += self.relative * magnitude(wanted) + _FLOOR
            if (worst := measure(golden, wanted).worst) > limit:
                found[position] = (
                    f"output_{position} is up to {worst:.3g} off the reference (limit {limit:.3g})"
                )
        return found

    def settle(self, by_reference: Case, checked: Case, reason: str) -> Case:
        """The case to keep. `checked` has the oracles' outputs where they overrule the reference's."""
        for reading in (self, *self.alternatives):
            if reading._agrees(by_reference):
                return checked if reading._agrees(checked) else by_reference
        disputed = self._disagreements(by_reference)
        if not reason:
            sided = "" if self._disagreements(checked) else ", though the operators' oracles agree with you"
            raise GoldenError(
                f"{self.where}: {disputed[min(disputed)]}{sided}; "
                "correct the values, or say why they are right with --trust-expected REASON"
            )
        outputs = [self.outputs[n] if n in disputed else each for n, each in enumerate(checked.outputs)]
        return replace(checked, outputs=tuple(outputs), own_limits=(), source="expected", reason=reason)

    def alone(self, case: Case, reason: str) -> Case:
        """For a case without outputs, because the reference cannot run it."""
        steps = max(map(len, case.inputs.values()), default=1)
        outputs = tuple(self.outputs[position] for position in sorted(self.outputs))
        if len(outputs) < len(case.quanta) or any(each.shape[:1] != (steps,) for each in outputs):
            raise GoldenError(f"{self.where}: the reference fails, so give every output, for each step")
        return replace(case, outputs=outputs, source="expected", reason=reason)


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
