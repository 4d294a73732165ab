"""Turns a suspicion from a quick run into a shrunk fault that holds when judged in full."""

from collections.abc import Sequence
from functools import cache

from armnn_generator.search.causes import ShrunkFailure
from armnn_generator.search.graph import Graph
from armnn_generator.search.graph_cases import Referee, oracle_case
from armnn_generator.search.shrinking import shrink
from armnn_generator.search.trials import Trial
from armnn_runner.verdicts.symptom import Symptom, symptom_of

_TRIES, _TRIES_OF_A_HANG = 500, 20


def smallest_failure(start: Graph, symptom: Symptom, trial: Trial, referee: Referee) -> ShrunkFailure | None:
    """None if the graph is only off by honest rounding, or does not fail when it runs alone."""

    @cache
    def confirmed(graph: Graph) -> ShrunkFailure | None:
        for drawn in referee.agreed([graph]):
            found = trial.failure(referee.as_a_users_model(drawn))
            if found and symptom_of(found.result) == symptom:
                return ShrunkFailure(drawn, found)
        return None

    def first_suspect(graphs: Sequence[Graph]) -> Graph | None:
        position = trial.first_with(symptom, list(map(oracle_case, graphs)))
        return None if position is None else graphs[position]

    def first_confirmed(graphs: Sequence[Graph]) -> Graph | None:
        while (suspect := first_suspect(graphs)) and not confirmed(suspect):
            graphs = graphs[graphs.index(suspect) + 1 :]
        return suspect

    # Most suspected mismatches are rounding, while an error is nearly always what it seems.
    if symptom.status in ("mismatch", "timeout") and not confirmed(start):
        return None
    tries = _TRIES_OF_A_HANG if symptom.status == "timeout" else _TRIES
    if fault := confirmed(shrink(start, first_suspect, tries)):
        return fault
    # Quick runs led to a graph that is right, or that the reference doubts. So each try is judged in full.
    return confirmed(start) and confirmed(shrink(start, first_confirmed, tries))
