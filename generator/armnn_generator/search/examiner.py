"""Runs graphs on one backend, and traces each failure to its cause."""

from collections.abc import Callable, Sequence

from armnn_generator.search.candidate import Candidate, CaseMaker, oracle_case
from armnn_generator.search.causes import Cause, Causes, Marked
from armnn_generator.search.confirming import smallest_failure
from armnn_generator.search.graph import Graph, build
from armnn_generator.search.symptom import Symptom
from armnn_generator.search.traits import is_neighbour
from armnn_generator.search.trial import Trial
from armnn_runner.verdicts.judge import RIGHT, Result

# One in so many graphs keeps its marked operators, which shows a mark that is too broad.
_UNSTEERED = 8


class Examiner:
    def __init__(
        self, trial: Trial, maker: CaseMaker, causes: Causes, on_new_cause: Callable[[Cause], None]
    ) -> None:
        self.trial, self.causes = trial, causes
        self.reached = 0
        """The graphs of which the backend took an operator, or died trying."""
        self.unrepeatable = 0
        """The crashes that did not recur when their graph ran alone."""
        self._maker, self._on_new_cause = maker, on_new_cause
        self._seen = 0

    def examine(self, candidates: Sequence[Candidate], has_time: Callable[[], bool]) -> set[str]:
        """Returns the seeds of the graphs whose failure there was no time to look into.

        A graph that fails is run again without the operator to blame, which may have hidden a fault.
        """
        waiting = self._steered(candidates)
        unjudged = set()
        while waiting:
            outcomes = self.trial.quickly([each.case for each in waiting])
            self.reached += sum(bool(each.symptom or each.result.delegated) for each in outcomes)
            rests = []
            for candidate, outcome in zip(waiting, outcomes, strict=True):
                if outcome.symptom is None:
                    self._count_passes(candidate, outcome.result)
                elif has_time():
                    rests.append(self._traced(candidate, outcome.symptom))
                else:
                    unjudged.add(candidate.graph.plan.seed)
            waiting = self._maker.candidates([rest for rest in rests if rest])
        return unjudged

    def _steered(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Without the operators that are sure to fail of a cause that has been found."""
        kept, rests = [], []
        for candidate in candidates:
            self._seen += 1
            nodes = [each.node for each in self.causes.marked(candidate.profiles) if each.mark.always_fails]
            if nodes and self._seen % _UNSTEERED:
                rests.append(_without(candidate.graph, nodes))
            else:
                kept.append(candidate)
        return kept + self._maker.candidates([rest for rest in rests if rest])

    def _count_passes(self, candidate: Candidate, result: Result) -> None:
        for node, mark in self.causes.marked(candidate.profiles):
            mark.passes += result.status in RIGHT and node in result.delegated

    def _traced(self, candidate: Candidate, symptom: Symptom) -> Graph | None:
        """Finds the cause of a failure, and returns what is left to try of its graph."""
        if marked := self._recognised(candidate, symptom):
            marked.mark.failures += 1
            marked.mark.cause.count += 1
            return _without(candidate.graph, [marked.node])
        fault = smallest_failure(candidate.graph, symptom, self.trial, self._maker)
        if not fault:
            self.unrepeatable += symptom.status == "crash"
            return None
        cause = self.causes.add(fault, candidate)
        if cause.example is fault:
            self._on_new_cause(cause)
        return build(candidate.graph.plan.without({fault.shrunk.graph.step_keys[fault.focus]}))

    def _recognised(self, candidate: Candidate, symptom: Symptom) -> Marked | None:
        for marked in self.causes.suspects(candidate, symptom.status):
            mark = marked.mark
            if mark.always_fails:
                return marked
            if mark.passes and mark.failures > 1 and mark.failures.bit_count() == 1:
                # Ever more rarely, a failure with a doubtful mark is shrunk in case it has another cause.
                mark.failures += 1
                return None
            if self._fails_alone(candidate, marked, symptom):
                return marked
        return None

    def _fails_alone(self, candidate: Candidate, marked: Marked, symptom: Symptom) -> bool:
        plan, key = candidate.graph.plan, candidate.graph.step_keys[marked.node]
        graph = build(plan.around(key) if any(map(is_neighbour, marked.mark.traits)) else plan.only({key}))
        return graph is not None and self.trial.first_with(symptom, [oracle_case(graph)]) is not None


def _without(graph: Graph, nodes: Sequence[int]) -> Graph | None:
    return build(graph.plan.without({graph.step_keys[node] for node in nodes}))
