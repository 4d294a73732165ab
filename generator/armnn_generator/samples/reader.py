"""Makes samples of what a user gives as inputs, whatever its kind."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from armnn_generator.cutting.trace import Sample
from armnn_generator.networks.network import Network, Port
from armnn_generator.samples.arrays import UNNAMED, Arrays, Given, declared_in, from_python, listed, load
from armnn_generator.samples.binding import bind, check_shapes
from armnn_generator.samples.data_sets import DataSet, data_set
from armnn_generator.samples.files import SampleFile, sample_files
from armnn_generator.samples.flat import read_numbers, read_raw
from armnn_generator.samples.images import ImageOptions, read_image
from armnn_generator.samples.scaling import Scaling
from armnn_generator.samples.sounds import read_sound
from armnn_generator.tflite.metadata import Metadata
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener, counted
from armnn_golden.storage.on_disk import Spool


@dataclass(frozen=True)
class NamedSample:
    name: str
    """Of its file; empty for arrays from Python."""
    entry: str
    """The entry point that it fits."""
    sample: Sample


@dataclass(frozen=True)
class ReadOptions:
    """How the numbers in a user's files become a model's inputs."""

    steps: bool = False
    scaling: Scaling | None = None
    layout: str | None = None
    resize: str | None = None
    metadata: Metadata = field(default_factory=Metadata)


class SampleReader:
    def __init__(self, networks: Mapping[str, Network], how: ReadOptions, listener: Listener) -> None:
        self._networks, self._how = networks, how
        self._warn, self._note, self._progress = listener
        self._spool = Spool()
        self._rates: dict[int, str] = {}
        """The first sound that was read at each rate."""
        self.labels_file: Path | None = None
        """The data set that was read, if it has labels of its own."""

    def read(self, inputs: Given, others: Collection[Path], is_labelled: bool = False) -> list[NamedSample]:
        """`others` are files and folders that hold no samples."""
        if not isinstance(inputs, str | os.PathLike):
            return [self._bound("", arrays) for arrays in from_python(inputs, "inputs")]
        files = sample_files(Path(inputs), self._warn, others)
        for flag, value in {"layout": self._how.layout, "resize": self._how.resize}.items():
            if value and files[0].kind != "image":
                raise GoldenError(f"--{flag} is for images; other inputs must have the model's own shape")
        whole = self._data_set(files[0], is_labelled) if len(files) == 1 else None
        samples: Iterator[NamedSample] = map(self._of_file, files)
        if whole:
            self.labels_file = whole.path if whole.label_key else None
            self._note(
                f"{files[0].name} is taken as {counted(whole.count, 'sample')}, along its leading axis"
            )
            samples = (self._bound(f"{files[0].name}[{n}]", each) for n, each in enumerate(whole.samples()))
        found = []
        for sample in samples:
            found.append(sample)
            self._progress("Reading samples", len(found), whole.count if whole else len(files))
        return found

    def _data_set(self, file: SampleFile, is_labelled: bool) -> DataSet | None:
        """Arrays that fit the model as they are, as a dynamic batch does, are one sample unless labelled."""
        if file.kind != "array" or self._how.steps:
            return None
        declared = declared_in(file.path)
        with suppress(GoldenError):
            check_shapes(self._networks, declared, steps=False)
            if not is_labelled:
                return None
        found = (data_set(file.path, declared, network) for network in self._networks.values())
        return next(filter(None, found), None)

    def _bound(self, name: str, arrays: Arrays) -> NamedSample:
        scaling = self._how.scaling
        fed = next(iter(self._networks.values())).fed
        are_pixels = [values.dtype.name for values in arrays.by_name.values()] == ["uint8"]
        if are_pixels and len(fed) == 1 and fed[0].tensor.dtype.kind == "f":
            scaling = self._pixel_scaling(fed[0])
            if not scaling:
                self._note(
                    "The uint8 values reach the float input unscaled; --normalize MEAN,STD scales them"
                )
        return self._kept(name, *bind(self._networks, arrays, self._how.steps, scaling))

    def _kept(self, name: str, entry: str, sample: Sample) -> NamedSample:
        return NamedSample(name, entry, Sample(self._spool.inputs(sample.inputs), sample.state))

    def _pixel_scaling(self, port: Port) -> Scaling | None:
        given, stated = self._how.scaling, self._how.metadata.normalization
        if not stated:
            return given
        scaling, plain = Scaling.of_metadata(*stated, port), Scaling.parse(np.broadcast_arrays(*stated))
        if given and not given.is_like(plain):
            raise GoldenError(
                f"--normalize {given} contradicts the model's metadata, which says {plain}; "
                "leave it out, or insist with --ignore-metadata"
            )
        self._note(f"Pixels are scaled as the model's metadata says: --normalize {plain}")
        return scaling

    def _of_file(self, file: SampleFile) -> NamedSample:
        steps = self._how.steps
        if file.kind in ("array", None):
            arrays = load(file.path, lambda declared: check_shapes(self._networks, declared, steps))
            return self._bound(file.name, arrays)
        problems = []
        for entry, network in self._networks.items():
            try:
                values, scaling = self._values(file, _only_input(network))
                arrays = Arrays(str(file.path), {UNNAMED: values})
                return self._kept(file.name, *bind({entry: network}, arrays, steps, scaling))
            except GoldenError as error:
                problems.append(str(error).removeprefix(f"{file.path}: "))
        raise GoldenError(f"{file.path}: {'; '.join(dict.fromkeys(problems))}")

    def _values(self, file: SampleFile, port: Port) -> tuple[Array, Scaling | None]:
        """The file's values in the input's shape, and the scaling that they still need."""
        how = self._how
        if file.kind == "raw":
            return read_raw(file.path, port, how.steps, how.scaling is not None), how.scaling
        if file.kind == "text":
            return read_numbers(file.path, port, how.steps), how.scaling
        if file.kind == "sound":
            return self._sound(file, port), None
        if how.steps:
            raise GoldenError("an image is one invocation; leave out --steps")
        options = ImageOptions(self._pixel_scaling(port), how.layout, how.resize)
        return read_image(file.path, port, options, self._warn, self._note), None

    def _sound(self, file: SampleFile, port: Port) -> Array:
        how = self._how
        values, rate = read_sound(
            file.path, port, how.scaling, how.metadata, how.steps, self._warn, self._note
        )
        self._rates.setdefault(rate, file.name)
        first_rate, first = next(iter(self._rates.items()))
        if rate != first_rate:
            raise GoldenError(f"has {rate} Hz, but {first} has {first_rate}; resample to the model's rate")
        return values


def _only_input(network: Network) -> Port:
    if len(network.fed) != 1:
        raise GoldenError(f"is one tensor, but the model wants {listed(network.fed)}; give a .npz file")
    return network.fed[0]
