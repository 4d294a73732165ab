"""Cuts a model into one-operator cases, each fed with the reference's own intermediate tensors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from armnn_generator.cutting.trace import Part, Sample, Trace, Uncuttable, traces
from armnn_generator.networks.crosscheck import crosschecked, is_overruled, is_suspect, oracle_answer
from armnn_generator.networks.network import Network, operands
from armnn_generator.tflite.model import ABSENT
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Warn
from armnn_golden.policy import Policy, load_policy
from armnn_runner.execution.reference import Reference, ReferenceFailed
from armnn_runner.worker.stepwise.graph import KEPT_OFF


@dataclass(frozen=True)
class Place:
    """Where an operator is: its index, after that of each control-flow operator and subgraph around it."""

    path: tuple[int, ...]
    operator: str

    @property
    def index(self) -> int:
        """In the main subgraph."""
        return self.path[0]

    @property
    def name(self) -> str:
        return f"op-{self.index:03}{''.join(f'.{n}' for n in self.path[1:])}-{self.operator.lower()}"

    @property
    def number(self) -> str:
        return ".".join(map(str, self.path))

    def __str__(self) -> str:
        return f"{self.number} {self.operator}"


@dataclass(frozen=True)
class Cut:
    place: Place
    cases: Sequence[Case] = ()
    """Several if the samples cannot be the steps of one."""
    problem: str = ""
    """Why there is no case."""
    harmless: bool = False
    """Whether the operator works on types that Arm NN lacks, so that no fault can hide in it."""


@dataclass(frozen=True)
class Cutter:
    reference: Reference
    warn: Warn
    policy: Policy = field(default_factory=load_policy)

    def cuts(
        self, network: Network, found: Sequence[Trace], prefix: str, around: tuple[int, ...] = ()
    ) -> Iterator[Cut]:
        """A cut for each operator that a delegate may run, but for those that only prepare a constant.

        Ids start with `prefix`.
        """
        for index in network.working:
            node = network.model.nodes[index]
            place = Place((*around, index), node.operator)
            if network.keeps_off(index):
                continue
            if network.subgraphs(index) and node.outputs:
                yield from self._inside(network, found, prefix, place)
            elif not (network.graph.name or b"").startswith(KEPT_OFF):
                yield self._cut(network, found, prefix, place)

    def _cut(self, network: Network, found: Sequence[Trace], prefix: str, place: Place) -> Cut:
        try:
            part = Part.of(network, place.path[-1:])
        except Uncuttable as error:
            return Cut(place, problem=str(error), harmless=True)
        # As steps of one case, samples would pass their state on to each other.
        node = network.model.nodes[place.path[-1]]
        stateful = any(network.model.tensors[index].variable for index in operands(node))
        groups: dict[object, list[Trace]] = {}
        for number, trace in enumerate(found):
            groups.setdefault(number if stateful else part.form(trace), []).append(trace)
        ids = (f"{prefix}{place.name}{f'-{number}' if number else ''}" for number in range(len(groups)))
        try:
            cases = map(part.case, ids, groups.values())
            return Cut(place, [self._checked(*each) for each in cases])
        except (Uncuttable, ReferenceFailed) as error:
            return Cut(place, problem=str(error))

    def _checked(self, network: Network, case: Case) -> Case:
        alone = self.reference.outputs(case.model, case.inputs, case.state)
        steady = self.policy.accepts(case, alone)
        case = replace(case, outputs=alone, made_by=self.reference.name)
        case = crosschecked(network, case, self.policy, self.warn)
        if not steady and case.source == "reference":
            raise Uncuttable("alone, the reference gives it other outputs than in the model")
        return case

    def _inside(self, network: Network, found: Sequence[Trace], prefix: str, place: Place) -> Iterator[Cut]:
        """Arm NN takes no loop or branch, but it does take the operators in them. Each subgraph is traced
        on the operands of the operator that calls it, which for a loop are those of its first round."""
        node = network.model.nodes[place.path[-1]]
        passed = node.inputs[1:] if node.operator == "IF" else node.inputs
        for number in dict.fromkeys(network.subgraphs(place.path[-1])):
            try:
                inner = network.subgraph(number)
                samples = [_passed_on(network, passed, inner, trace) for trace in found]
                inner_traces = traces(inner, samples, self.reference)
            except GoldenError as error:
                yield Cut(place, problem=f"its subgraph {number} does not run alone: {error}")
            else:
                yield from self.cuts(inner, inner_traces, prefix, (*place.path, number))

    def suspects(self, network: Network, found: Sequence[Trace], prefix: str) -> list[Cut]:
        """Without cutting everything, the cuts of operators on which the reference is unreliable."""
        nodes = network.model.nodes
        places = (Place((i,), nodes[i].operator) for i in network.working if is_suspect(network, nodes[i]))
        return [self._cut(network, found, prefix, place) for place in places]

    def corrected(self, network: Network, trace: Trace, cuts: Iterable[Cut]) -> Trace:
        """The trace as it would be if the reference were right where an oracle has overruled it."""
        for cut in cuts:
            if len(cut.place.path) > 1 or not any(map(is_overruled, cut.cases)):
                continue
            part = Part.of(network, [cut.place.index])
            answer = oracle_answer(*part.case("cut/alone", [trace])) or ()
            trace = trace.with_values(part.outputs[: len(answer)], answer)
            if later := _downstream(network, cut.place.index):
                rest = Part.of(network, later, every_output=True)
                _, case = rest.case("cut/rest", [trace])
                trace = trace.with_values(
                    rest.outputs, self.reference.outputs(case.model, case.inputs, case.state)
                )
        return trace


def _passed_on(network: Network, passed: Sequence[int], inner: Network, trace: Trace) -> Sample:
    steps = max(map(len, trace.values.values()))
    inputs = {}
    for port in inner.fed:
        index = passed[port.position] if port.position < len(passed) else ABSENT
        if index in trace.values:
            inputs[port.position] = trace.values[index]
        elif index != ABSENT and (data := network.model.tensors[index].data) is not None:
            inputs[port.position] = data[None].repeat(steps, axis=0)
        else:
            raise Uncuttable(f"there is no array for its input {port.position}")
    return Sample(inputs)


def _downstream(network: Network, start: int) -> list[int]:
    reached, later = set(network.model.nodes[start].outputs), []
    for index in network.working:
        node = network.model.nodes[index]
        if index > start and node.outputs and not reached.isdisjoint(node.inputs):
            reached.update(node.outputs)
            later.append(index)
    return later
