"""What a reader has to know before trusting a decision."""

from collections.abc import Iterator

from armnn_golden.case import WHOLE_MODEL_CLASSES
from armnn_golden.messages import listed, sentence
from armnn_runner.reports import provenance
from armnn_runner.runs.recorded_policy import parts_of
from armnn_runner.runs.run import Run, core_libraries
from armnn_runner.signoff.compare import Comparison


def alerts(comparison: Comparison) -> list[str]:
    """What every format says before anything else."""
    if not comparison.same_build:
        return []
    old, new = comparison.backends[0]
    consequence = "no new Arm NN was tested" if old == new else f"this compares only {new} with {old}"
    return [f"The base and the candidate are the same build, so {consequence}."]


def of_run(run: Run) -> list[str]:
    return [*_conditions("run", run), *(sentence(f"warning: {each}") for each in run.environment.warnings)]


def of_comparison(comparison: Comparison) -> list[str]:
    return [
        *_policies(comparison),
        *provenance.differences(provenance.compared_facts(comparison)),
        *map(sentence, comparison.run_warnings),
        *_shared_libraries(comparison),
        *_conditions("base", comparison.base),
        *_conditions("candidate", comparison.candidate),
    ]


def _policies(comparison: Comparison) -> Iterator[str]:
    if comparison.policies_differ:
        old, new = (policy.name for policy in parts_of(comparison.policy))
        yield (
            f"The policies differ in their rules: {old} in the base, {new} in the candidate. "
            "Each output is held to the stricter of the two limits."
        )


def _conditions(what: str, run: Run) -> Iterator[str]:
    if run.environment.emulated:
        yield f"The {what} was emulated, so it says nothing of real hardware."
    yield from map(sentence, blind_spots(run, what))
    if len(hosts := {record.host for record in run.records.values()}) > 1:
        yield f"The {what} has results of several hosts: {listed(sorted(hosts), 8)}."


def blind_spots(run: Run, what: str = "run") -> list[str]:
    if any(each.legacy and each.case.tolerance in WHOLE_MODEL_CLASSES for each in run.records.values()):
        return [f"the {what} is of an earlier armnn-golden, which judged a whole model only by its outputs"]
    return []


def _shared_libraries(comparison: Comparison) -> Iterator[str]:
    """A new delegate on the old libarmnn is the usual way to test half of a candidate."""
    if comparison.same_build:
        return
    old, new = (run.environment.armnn["libraries"] for run in (comparison.base, comparison.candidate))
    old_cores, new_cores = ({hashes[path] for path in core_libraries(hashes)} for hashes in (old, new))
    if old and sorted(old.values()) == sorted(new.values()):
        yield "Both runs loaded the same Arm NN libraries."
    elif old_cores and old_cores == new_cores:
        yield "Both runs loaded the same libarmnn."
