"""Makes samples of what a user gives as inputs, whatever its kind."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from armnn_generator.cutting.trace import Sample
from armnn_generator.networks.network import Network, Port
from armnn_generator.samples.arrays import UNNAMED, Arrays, Given, from_python, listed, load
from armnn_generator.samples.binding import bind, check_shapes
from armnn_generator.samples.files import SampleFile, sample_files
from armnn_generator.samples.flat import read_numbers, read_raw
from armnn_generator.samples.images import read_image
from armnn_generator.samples.scaling import Scaling
from armnn_generator.samples.sounds import read_sound
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Progress, Warn


@dataclass(frozen=True)
class NamedSample:
    name: str
    """Of its file; empty for arrays from Python."""
    entry: str
    """The entry point that it fits."""
    sample: Sample


@dataclass
class SampleReader:
    networks: Mapping[str, Network]
    steps: bool
    scaling: Scaling | None
    layout: str | None
    warn: Warn
    note: Warn
    _rates: dict[int, str] = field(default_factory=dict)
    """The first sound that was read at each rate."""

    def read(self, inputs: Given, others: Collection[Path], progress: Progress) -> list[NamedSample]:
        """`others` are files and folders that hold no samples."""
        if not isinstance(inputs, str | os.PathLike):
            return [NamedSample("", *self._of_arrays(arrays)) for arrays in from_python(inputs, "inputs")]
        files = sample_files(Path(inputs), self.warn, others)
        if self.layout and files[0].kind != "image":
            raise GoldenError("--layout is for images; other inputs must have the model's own layout")
        found = []
        for file in files:
            found.append(self._of_file(file))
            progress("Reading samples", len(found), len(files))
        return found

    def _of_arrays(self, arrays: Arrays) -> tuple[str, Sample]:
        return bind(self.networks, arrays, self.steps, self.scaling)

    def _of_file(self, file: SampleFile) -> NamedSample:
        if file.kind in ("array", None):
            arrays = load(file.path, lambda declared: check_shapes(self.networks, declared, self.steps))
            return NamedSample(file.name, *self._of_arrays(arrays))
        problems = []
        for entry, network in self.networks.items():
            try:
                values, scaling = self._values(file, _only_input(network))
                arrays = Arrays(str(file.path), {UNNAMED: values})
                return NamedSample(file.name, *bind({entry: network}, arrays, self.steps, scaling))
            except GoldenError as error:
                problems.append(str(error).removeprefix(f"{file.path}: "))
        raise GoldenError(f"{file.path}: {'; '.join(dict.fromkeys(problems))}")

    def _values(self, file: SampleFile, port: Port) -> tuple[Array, Scaling | None]:
        """The file's values in the input's shape, and the scaling that they still need."""
        if file.kind == "raw":
            return read_raw(file.path, port, self.steps, self.scaling is not None), self.scaling
        if file.kind == "text":
            return read_numbers(file.path, port, self.steps), self.scaling
        if file.kind == "sound":
            values, rate = read_sound(file.path, port, self.scaling, self.steps, self.warn, self.note)
            self._rates.setdefault(rate, file.name)
            first_rate, first = next(iter(self._rates.items()))
            if rate != first_rate:
                raise GoldenError(
                    f"has {rate} Hz, but {first} has {first_rate}; resample to the model's rate"
                )
            return values, None
        if self.steps:
            raise GoldenError("an image is one invocation; leave out --steps")
        return read_image(file.path, port, self.scaling, self.layout, self.warn, self.note), None


def _only_input(network: Network) -> Port:
    if len(network.fed) != 1:
        raise GoldenError(f"is one tensor, but the model wants {listed(network.fed)}; give a .npz file")
    return network.fed[0]
