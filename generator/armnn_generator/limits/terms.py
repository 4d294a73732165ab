"""Gives a case the terms that it is judged by besides its class: limits of its own, and a twin."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from armnn_generator.cutting.bias_scale import odd_biases
from armnn_generator.cutting.crosscheck import crosschecked, with_ties
from armnn_generator.cutting.network import read_network
from armnn_generator.cutting.trace import Sample
from armnn_generator.limits.borrowing import CLASS_ALONE, BorrowingSampler, Measured, is_class_enough
from armnn_generator.limits.evaluation import Evaluator, Unmeasurable, Values
from armnn_generator.limits.graph import RoundingGraph
from armnn_generator.limits.spread import Sampler, own_limits
from armnn_generator.limits.twin import make_twin
from armnn_golden.case import WHOLE_MODEL_CLASSES, Case
from armnn_golden.own_limit import OwnLimit
from armnn_golden.policy import load_policy
from armnn_runner.execution.reference import Reference


class LimitMaker:
    def __init__(self, reference: Reference, warn: Callable[[str], None] = lambda line: None) -> None:
        self._reference, self._warn = reference, warn
        # The cases of one model come one after another.
        self._graph = lru_cache(maxsize=1)(lambda model: RoundingGraph(read_network(model)))
        self._measured = lru_cache(maxsize=1)(lambda model: Measured())

    def with_limits(self, case: Case) -> Case:
        """The case with fresh terms, for its goldens as they are."""
        return self._measure(case, Measured())

    def with_sample_limits(self, case: Case) -> Case:
        """As `with_limits` for the first few samples of a model. Further ones borrow from those."""
        if case.tolerance not in WHOLE_MODEL_CLASSES:
            return self.with_limits(case)
        measured = self._measured(case.model)
        if measured.covers(case):
            with suppress(Unmeasurable):
                return replace(case, own_limits=self._borrowed(case, measured), twin=measured.twin)
        case = self._measure(case, measured)
        measured.note(case)
        return case

    def _borrowed(self, case: Case, measured: Measured) -> tuple[OwnLimit | None, ...]:
        graph = self._graph(case.model)
        if not measured.has_limits:
            return ()
        if is_class_enough(graph):
            return (CLASS_ALONE,) * len(case.outputs)
        evaluator = Evaluator(graph.network, Sample(case.inputs, case.state), self._reference)
        return own_limits(BorrowingSampler(graph, evaluator, evaluator.plainly(), measured), case)

    def _measure(self, case: Case, measured: Measured) -> Case:
        case = replace(case, own_limits=(), twin=None)
        if case.tolerance == "exact":
            return case
        graph = self._graph(case.model)
        is_whole = case.tolerance in WHOLE_MODEL_CLASSES
        if not is_whole and (graph.rounding or not any(each.dtype.kind == "f" for each in case.outputs)):
            # One rounding has a sharp limit already.
            return with_ties(graph.network, case)
        evaluator = Evaluator(graph.network, Sample(case.inputs, case.state), self._reference)
        plain: Values | None = None
        try:
            plain = evaluator.plainly()
            _check_open(graph)
            sampler = Sampler(graph, evaluator, plain)
            case = replace(case, own_limits=own_limits(sampler, case))
            measured.note_spreads(sampler)
        except Unmeasurable as error:
            if is_whole:
                self._warn(f"the whole model is checked only for gross error, since {error}")
        return replace(case, twin=make_twin(graph, evaluator, plain)) if is_whole else case

    def up_to_date(self, case: Case) -> Case:
        """A stored case of a user's model, on the terms that `add` would give it today."""
        if case.own_limits or case.twin or case.tolerance == "exact":
            return case
        network = self._graph(case.model).network
        if case.tolerance in WHOLE_MODEL_CLASSES and not network.is_single:
            case = replace(case, tolerance=network.tolerance, quanta=network.quanta(network.tolerance))
        if case.source == "oracle" and network.is_single and list(odd_biases(network.model)):
            # An oracle that used the bias's own scale overruled the reference.
            outputs = self._reference.outputs(case.model, case.inputs, case.state)
            case = replace(case, outputs=outputs, source="reference", reason="")
            case = crosschecked(network, case, load_policy(), self._warn)
        return self.with_sample_limits(case)


def _check_open(graph: RoundingGraph) -> None:
    """Noise can be added only to the operators of the main subgraph."""
    for index in sorted(graph.rounding):
        node = graph.model.nodes[index]
        if graph.network.subgraphs(index) or node.operator == "FAKE_QUANT":
            raise Unmeasurable(f"operator {index} {node.operator} rounds where it cannot be seen")
