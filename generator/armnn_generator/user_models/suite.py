"""Turns a user's model into a suite. Nothing here touches a store or prints."""

import hashlib
import itertools
import math
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from armnn_generator.cutting.bias_scale import odd_biases
from armnn_generator.cutting.crosscheck import Warn, is_overruled
from armnn_generator.cutting.custom import named
from armnn_generator.cutting.cutter import Cut, Cutter
from armnn_generator.cutting.network import RANDOM, Network, read_network, type_name
from armnn_generator.cutting.trace import Sample
from armnn_generator.limits.terms import LimitMaker
from armnn_generator.user_models.arrays import Given, listed
from armnn_generator.user_models.best_inputs import Outputs, best_draws, other_outputs
from armnn_generator.user_models.expected import ROUNDED, Expected, read_expected
from armnn_generator.user_models.given import GivenSample, Progress, SampleReader
from armnn_generator.user_models.goldens import checked_cases, whole_case
from armnn_generator.user_models.reading.images import LAYOUTS
from armnn_generator.user_models.reading.labels import Labels, read_labels
from armnn_generator.user_models.reading.scaling import Normalize, Scaling
from armnn_generator.user_models.weakness import weaknesses
from armnn_golden.case import Array, Case, check_name
from armnn_golden.diff import identical
from armnn_golden.errors import GoldenError
from armnn_golden.policy import Policy
from armnn_golden.reading import read_bytes
from armnn_golden.storage.writer import SuiteContents
from armnn_runner.execution.reference import Reference, ReferenceFailed

KIND = "model"
# Offsets in a flatbuffer are signed 32-bit numbers.
LARGEST_MODEL_BYTES = 2047 << 20
_NAME_LENGTH = 100
_WHOLE_ONLY = "--no-per-operator adds the whole model alone"


class _Asked(NamedTuple):
    given: GivenSample
    expected: Expected | None
    label: int | None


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
    expected: Given | None = None,
    trust_expected: str | None = None,
    expected_tolerance: float = ROUNDED,
    per_operator: bool | None = None,
    reference: Reference | None = None,
    warn: Warn = lambda line: None,
    note: Warn = lambda line: None,
    progress: Progress = lambda doing, done, total: None,
) -> SuiteContents:
    """The cases `name/sample-N` and, if the model is cut, `name/op-NNN-type`.

    Without `per_operator`, quantized models are cut and float ones are not. The rest is as in `add`.
    """
    check_name(name, "suite name")
    if trust_expected is not None and (expected is None or not trust_expected.strip()):
        raise GoldenError("--trust-expected needs --expected, and a reason why those values are right")
    if not 0 <= expected_tolerance < math.inf:
        raise GoldenError("--expected-tolerance is a share of an output's scale, such as 1e-2")
    for flag, value in {
        "steps": steps or None,
        "normalize": normalize,
        "layout": layout,
        "labels": labels,
    }.items():
        if value is not None and inputs is None:
            raise GoldenError(f"--{flag} says how to read --inputs; give those too")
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
    with ExitStack() as stack:
        cutter = Cutter(reference or stack.enter_context(Reference()), warn)
        limit_maker = LimitMaker(cutter.reference, warn)
        for entry, network in networks.items():
            prefix = f"{name}/{valid_name(entry)}-" if entry else f"{name}/"
            if inputs is not None and not asked[entry]:
                warn(f"none of the inputs is for {_signature(entry)}, so it gets random ones")
            maker = _Maker(network, prefix, where, cutter, (trust_expected or "").strip())
            whole, cuts = maker.make(asked[entry], per_operator)
            whole = list(map(limit_maker.with_limits, whole))
            if not cuts and not network.is_single:
                _warn_of_wide_limits(whole, cutter.policy, warn)
            cases += [*whole, *(limit_maker.with_limits(case) for cut in cuts for case in cut.cases)]
            uncut += [f"{prefix}{cut.place.name}" for cut in cuts if cut.problem]
    _warn_of_oracle_goldens(cases, warn)
    if len({case.id for case in cases}) < len(cases):
        raise GoldenError(f"{where}: two signatures have names that ids cannot tell apart; rename one")
    source: dict[str, object] = {"kind": KIND, "sha256": hashlib.sha256(content).hexdigest()}
    if left_out:
        source["left_out"] = left_out
    return SuiteContents(cases, {**source, "uncut": uncut} if uncut else source)


def _warn_of_wide_limits(cases: Sequence[Case], policy: Policy, warn: Warn) -> None:
    def is_wide(case: Case) -> bool:
        limits = enumerate(policy.limits(case))
        return any(limit.accepts_a_constant(case.outputs[n], case.own_limit(n)) for n, limit in limits)

    if wide := [case.name for case in cases if is_wide(case)]:
        named = wide[0] + (f" and {len(wide) - 1} more" if len(wide) > 1 else "")
        warn(
            f"the limit of {named} would accept a constant output, and no operator has a case of its own; "
            "give --per-operator, or other --inputs"
        )


def _warn_of_oracle_goldens(cases: Sequence[Case], warn: Warn) -> None:
    names_by_reason: dict[str, list[str]] = {}
    for case in filter(is_overruled, cases):
        names_by_reason.setdefault(case.reason, []).append(case.name)
    for reason, names in names_by_reason.items():
        warn(f"the golden of {', '.join(names)} comes from an oracle. {reason}")


def _signature(entry: str) -> str:
    return f"signature {entry!r}" if entry else "the main subgraph"


def _read(path: Path) -> bytes:
    return read_bytes(path, LARGEST_MODEL_BYTES, "a model")


def _entry_points(content: bytes, where: str, warn: Warn) -> dict[str, Network]:
    try:
        whole = read_network(content)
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
) -> dict[str, list[_Asked]]:
    """The user's samples for each entry point."""
    networks = reader.networks
    if inputs is None and expected is not None:
        if fed := next(iter(networks.values())).fed:
            raise GoldenError(f"--expected needs the --inputs that give those outputs: {listed(fed)}")
        inputs = {}
    others = [Path(each) for each in (labels, expected) if isinstance(each, str | os.PathLike)]
    given = [] if inputs is None else reader.read(inputs, others, progress)
    wanted = [] if expected is None else read_expected(expected, reader.warn)
    classes = [] if labels is None else read_labels(labels, [each.name for each in given], reader.warn)
    if wanted and len(wanted) != len(given):
        raise GoldenError(f"there are {len(given)} samples of inputs, but {len(wanted)} of expected outputs")
    asked: dict[str, list[_Asked]] = {entry: [] for entry in networks}
    for each, outputs, label in itertools.zip_longest(given, wanted, classes):
        bound = Expected.bind(networks[each.entry], outputs, reader.steps, relative) if outputs else None
        asked[each.entry].append(_Asked(each, bound, label))
    return asked


@dataclass(frozen=True)
class _Maker:
    """Makes the cases of one entry point."""

    network: Network
    prefix: str
    where: str
    cutter: Cutter
    trust: str

    def make(self, asked: Sequence[_Asked], per_operator: bool | None) -> tuple[list[Case], list[Cut]]:
        network, warn = self.network, self.cutter.warn
        cases = [
            replace(self._given(number, given.sample, expected), sample=given.name, label=label)
            for number, (given, expected, label) in enumerate(asked)
        ] or self._invented()
        self._check_repeatable(cases[0])
        others = other_outputs(network, cases, self.cutter.reference)
        for weakness in weaknesses(network, [case.outputs for case in cases], others):
            warn(weakness)
        for index in odd_biases(network.model):
            warn(
                f"the bias of operator {index} {network.model.nodes[index].operator} has a scale that is not "
                "input scale times weight scale; TFLite ignores it, and so does the golden, "
                "but a backend that uses it will mismatch"
            )
        cut = network.is_quantized if per_operator is None else per_operator
        ran = [case for case in cases if case.source == "reference"]
        if cut and not network.is_single and len(ran) < len(cases):
            raise GoldenError(
                f"{self.where}: the reference cannot run it, so it cannot be cut; {_WHOLE_ONLY}"
            )
        try:
            checked, cuts = checked_cases(network, ran, self.cutter, self.prefix, cut=cut)
        except GoldenError as error:
            advice = f"; {_WHOLE_ONLY}" if cut else ""
            raise GoldenError(f"{self.where}: cannot check its operators: {error}{advice}") from None
        self._account_for(cuts)
        better = {case.id: case for case in checked}
        kept = [better.get(case.id, case) for case in cases]
        for number, (_, expected, _) in enumerate(asked):
            if expected and cases[number].id in better:
                kept[number] = expected.settle(cases[number], kept[number], self.trust)
        if self.trust and asked and not any(case.source == "expected" for case in kept):
            warn("the expected values agree with the reference, so --trust-expected changes nothing")
        return kept, cuts

    def _run(self, sample: Sample) -> Outputs:
        return self.cutter.reference.outputs(self.network.content, sample.inputs, sample.state)

    def _case(self, number: int, sample: Sample, outputs: Sequence[Array]) -> Case:
        case_id = f"{self.prefix}sample-{number}"
        return whole_case(self.network, case_id, sample, outputs, self.cutter.reference.name)

    def _given(self, number: int, sample: Sample, expected: Expected | None) -> Case:
        try:
            return self._case(number, sample, self._run(sample))
        except ReferenceFailed as error:
            if not (expected and self.trust):
                raise GoldenError(
                    f"{self.where}: on sample {number}, {error}; check the model and inputs, "
                    "or give --expected and --trust-expected"
                ) from None
        return expected.alone(self._case(number, sample, ()), self.trust)

    def _invented(self) -> list[Case]:
        try:
            draws = best_draws(self.network, self.cutter.reference)
        except GoldenError as error:
            raise GoldenError(
                f"{self.where}: on random inputs, {error}; check the model, or give --inputs"
            ) from None
        for port in self.network.fed:
            if -1 in port.dimensions[1:]:
                shape = list(draws[0][0].inputs[port.position].shape[1:])
                self.cutter.warn(f"{port} is tested only as {shape}; --inputs sets other sizes")
        return [self._case(number, *draw) for number, draw in enumerate(draws)]

    def _check_repeatable(self, case: Case) -> None:
        random = [name for name in RANDOM if name in case.operators and case.source == "reference"]
        if random and not all(map(identical, self._run(Sample(case.inputs, case.state)), case.outputs)):
            raise GoldenError(f"{self.where}: {random[0]} gives other values on each run; give it a seed")

    def _account_for(self, cuts: Sequence[Cut]) -> None:
        """An operator without a case would be left out of the verdict."""
        if lost := next((cut for cut in cuts if cut.problem and not cut.harmless), None):
            raise GoldenError(
                f"{self.where}: cannot cut out operator {lost.place}: {lost.problem}; {_WHOLE_ONLY}"
            )
        if skipped := [str(cut.place) for cut in cuts if cut.problem]:
            self.cutter.warn(
                f"no case of their own for operators {', '.join(skipped)}: "
                "they work on resources, strings or other types that Arm NN lacks"
            )
