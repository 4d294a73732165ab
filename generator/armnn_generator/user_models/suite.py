"""Turns a user's model into a suite. Nothing here touches a store or prints."""

import hashlib
import itertools
import math
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from armnn_generator.cutting.cutter import Cutter
from armnn_generator.networks.crosscheck import is_overruled
from armnn_generator.networks.custom import named
from armnn_generator.networks.network import Network, read_network, type_name
from armnn_generator.networks.versions import novelties
from armnn_generator.samples.arrays import Given, listed
from armnn_generator.samples.files import some
from armnn_generator.samples.images import LAYOUTS
from armnn_generator.samples.labels import Labels, read_labels
from armnn_generator.samples.reader import SampleReader
from armnn_generator.samples.scaling import Normalize, Scaling
from armnn_generator.updating.sequence import RESETS_STATE, sequences
from armnn_generator.user_models.entry_point import Asked, EntryPoint
from armnn_generator.user_models.expected import ROUNDED, Expected, read_expected
from armnn_generator.user_models.goldens import checked_cases
from armnn_generator.user_models.numbering import TRACED, StoredSuite, numbering_source
from armnn_golden.case import Case, check_name
from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import read_bytes
from armnn_golden.messages import Progress, Warn, ignore, no_progress
from armnn_golden.storage.writer import SuiteContents
from armnn_runner.execution.reference import Reference

KIND = "model"
# Offsets in a flatbuffer are signed 32-bit numbers.
LARGEST_MODEL_BYTES = 2047 << 20
_NAME_LENGTH = 100
_LISTED = 12


def valid_name(text: str) -> str:
    """A name for a suite, as near to `text` as ids allow."""
    return re.sub(r"[^\w.+=,-]+", "_", text).lstrip(".+=,-")[:_NAME_LENGTH].strip("_") or KIND


def model_suite(
    model: str | os.PathLike[str] | bytes,
    name: str,
    *,
    inputs: Given | None = None,
    normalize: Normalize | None = None,
    layout: str | None = None,
    labels: Labels | None = None,
    steps: bool = False,
    reset_state: bool = False,
    expected: Given | None = None,
    trust_expected: str | None = None,
    expected_tolerance: float = ROUNDED,
    per_operator: bool | None = None,
    reference: Reference | None = None,
    warn: Warn = ignore,
    note: Warn = ignore,
    progress: Progress = no_progress,
    stored: StoredSuite | None = None,
) -> SuiteContents:
    """The cases `name/sample-N` and, if the model is cut, `name/op-NNN-type`.

    Without `per_operator`, quantized models are cut and float ones are not. Samples keep the ids that they
    have in `stored`. The rest is as in `add`.
    """
    check_name(name, "suite name")
    if trust_expected is not None and (expected is None or not trust_expected.strip()):
        raise GoldenError("--trust-expected needs --expected, and a reason why those values are right")
    if not 0 <= expected_tolerance < math.inf:
        raise GoldenError("--expected-tolerance is a share of an output's scale, such as 1e-2")
    of_inputs = {"steps": steps or None, "normalize": normalize, "layout": layout, "labels": labels}
    for flag, value in of_inputs.items():
        if value is not None and inputs is None:
            raise GoldenError(f"--{flag} says how to read --inputs; give those too")
    if reset_state and (steps or inputs is None):
        raise GoldenError("--reset-state is for --inputs of one call each: give those, and no --steps")
    if layout not in (None, *LAYOUTS):
        raise GoldenError(f"--layout is {' or '.join(LAYOUTS)}, not {layout!r}")
    scaling = None if normalize is None else Scaling.parse(normalize)
    # Each sample tends to give the same warning.
    warn, note = cache(warn), cache(note)
    content, where = (model, name) if isinstance(model, bytes) else (_read(Path(model)), os.fspath(model))
    networks = _entry_points(content, where, warn)
    left_out = [name for network in networks.values() for name in network.left_out]
    if left_out and expected is not None:
        raise GoldenError(
            f"{where}: part of it cannot be run, so its outputs cannot be checked; drop --expected"
        )
    reader = SampleReader(networks, steps, scaling, layout, warn, note)
    asked = _asked(reader, inputs, labels, expected, expected_tolerance, progress)
    cases: list[Case] = []
    uncut: list[str] = []
    traced: list[str] = []
    stored = stored or StoredSuite()
    prefixes = {entry: f"{name}/{valid_name(entry)}-" if entry else f"{name}/" for entry in networks}
    with ExitStack() as stack:
        cutter = Cutter(reference or stack.enter_context(Reference()), warn)
        for entry, network in networks.items():
            prefix = prefixes[entry]
            if inputs is not None and not asked[entry]:
                warn(f"none of the inputs is for {_signature(entry)}, so it gets random ones")
            maker = EntryPoint(
                network, prefix, where, cutter, (trust_expected or "").strip(), stored, progress
            )
            whole, cuts, ids = maker.make(asked[entry], per_operator)
            traced += ids
            for sequence in () if reset_state else list(sequences(whole, cutter.reference)):
                whole += checked_cases(network, [sequence], cutter, prefix, cut=False)[0]
            cases += [*whole, *(case for cut in cuts for case in cut.cases)]
            uncut += [f"{prefix}{cut.place.name}" for cut in cuts if cut.problem]
    _warn_of_oracle_goldens(cases, warn)
    if len({case.id for case in cases}) < len(cases):
        raise GoldenError(f"{where}: two signatures have names that ids cannot tell apart; rename one")
    source: dict[str, object] = {"kind": KIND, "sha256": hashlib.sha256(content).hexdigest()}
    source |= numbering_source(cases, stored, list(prefixes.values()))
    if traced:
        source[TRACED] = traced
    if reset_state:
        source[RESETS_STATE] = True
    if left_out:
        source["left_out"] = left_out
    return SuiteContents(cases, {**source, "uncut": uncut} if uncut else source)


def _warn_of_oracle_goldens(cases: Sequence[Case], warn: Warn) -> None:
    names_by_reason: dict[str, list[str]] = {}
    for case in filter(is_overruled, cases):
        names_by_reason.setdefault(case.reason, []).append(case.name)
    for reason, names in names_by_reason.items():
        listed_names = ", ".join(names) if len(names) <= _LISTED else some(names)
        warn(f"the golden of {listed_names} comes from an oracle. {reason}")


def _signature(entry: str) -> str:
    return f"signature {entry!r}" if entry else "the main subgraph"


def _read(path: Path) -> bytes:
    return read_bytes(path, LARGEST_MODEL_BYTES, "a model", lambda start: start[4:8] == b"TFL3")


def _entry_points(content: bytes, where: str, warn: Warn) -> dict[str, Network]:
    try:
        whole = read_network(content)
        for novelty in novelties(whole):
            warn(novelty)
        if whole.left_out:
            warn(
                f"the reference lacks the {named(whole.custom)}, so these are not tested: "
                f"{', '.join(whole.left_out)}; the rest is, up to {listed(whole.outputs)}"
            )
        networks = whole.entry_points()
        for entry, network in list(networks.items()):
            if not (network.model.nodes and network.outputs):
                del networks[entry]
                warn(f"{_signature(entry)} has no operator or no output, so it gets no case")
        if not networks:
            raise GoldenError("there is nothing to test: no operator computes an output")
        for network in networks.values():
            for port in (*network.fed, *network.outputs):
                if port.index in network.opaque:
                    kind = type_name(network.graph.tensors[port.index])
                    raise GoldenError(f"{port.key} is of type {kind}; only numbers and bool can be compared")
    except GoldenError as error:
        raise GoldenError(f"{where}: {error}") from None
    return networks


def _asked(
    reader: SampleReader,
    inputs: Given | None,
    labels: Labels | None,
    expected: Given | None,
    relative: float,
    progress: Progress,
) -> dict[str, list[Asked]]:
    """The user's samples for each entry point."""
    networks = reader.networks
    if inputs is None and expected is not None:
        if fed := next(iter(networks.values())).fed:
            raise GoldenError(f"--expected needs the --inputs that give those outputs: {listed(fed)}")
        inputs = {}
    others = [Path(each) for each in (labels, expected) if isinstance(each, str | os.PathLike)]
    given = [] if inputs is None else reader.read(inputs, others, progress)
    ports = [port for network in networks.values() for port in network.outputs]
    wanted = [] if expected is None else read_expected(expected, ports, reader.warn)
    classes = [] if labels is None else read_labels(labels, [each.name for each in given], reader.warn)
    if wanted and len(wanted) != len(given):
        raise GoldenError(f"there are {len(given)} samples of inputs, but {len(wanted)} of expected outputs")
    asked: dict[str, list[Asked]] = {entry: [] for entry in networks}
    for each, outputs, label in itertools.zip_longest(given, wanted, classes):
        bound = Expected.bind(networks[each.entry], outputs, reader.steps, relative) if outputs else None
        asked[each.entry].append(Asked(each, bound, label))
    return asked
