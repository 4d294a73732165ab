"""For each model, the configurations that get it right, fastest first, and those that do not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from armnn_golden.errors import GoldenError
from armnn_golden.messages import listed
from armnn_runner.reports.findings import symptom
from armnn_runner.runs.models import is_as_shipped
from armnn_runner.runs.run import Environment, Run
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.gate import Verdict, decide
from armnn_runner.verdicts.judge import Result, gives_right_answers
from armnn_runner.verdicts.known_faults import KnownFaults
from armnn_runner.verdicts.scorecard import Scorecard
from armnn_runner.worker.options import given

# Two processes time one configuration this far apart, however steady each is in itself.
_NOISE = 0.15


@dataclass(frozen=True)
class Configuration:
    """One model on one backend of one run."""

    run: str
    environment: Environment
    backend: str
    card: Scorecard
    reason: str
    """Why it is not right. Empty if it is."""
    best_ms: float
    """Of all its inferences that were timed."""
    place: int | None = None
    """From 1, and equal in a tie. None if it is wrong or was not timed."""

    @property
    def options(self) -> dict[str, str]:
        return given(options_for(self.environment.options, self.backend))

    @property
    def name(self) -> str:
        options = (f"{name}={value}" for name, value in self.options.items())
        return " ".join([self.backend, *options])


@dataclass(frozen=True)
class RankedModel:
    suite: str
    sha256: str
    configurations: Sequence[Configuration]
    """Those that are right come first, fastest first."""

    @property
    def best(self) -> list[Configuration]:
        """All that share the first place, the one with the fewest options first."""
        right = [each for each in self.configurations if not each.reason]
        return sorted(
            (each for each in right if each.place == right[0].place), key=lambda each: len(each.options)
        )


@dataclass(frozen=True)
class Ranking:
    models: Sequence[RankedModel]
    notes: Sequence[str]

    @property
    def has_right_for_each(self) -> bool:
        return all(model.best for model in self.models)


def rank(runs: Mapping[str, Run]) -> Ranking:
    """`runs` are by name. Each is judged under its own policy, and no expectation makes a result right."""
    found = defaultdict(list)
    for name, run in runs.items():
        if not run.models:
            raise GoldenError(
                f"{name}: has none of your models, so there is nothing to rank; 'add' one first"
            )
        verdict = decide(run)
        for suite, backend in verdict.scorecards:
            found[suite, run.models[suite].sha256].append(_configuration(name, verdict, suite, backend))
    models = [RankedModel(*key, _placed(configurations)) for key, configurations in sorted(found.items())]
    return Ranking(models, list(_notes(models, [run.environment for run in runs.values()])))


def _configuration(name: str, verdict: Verdict, suite: str, backend: str) -> Configuration:
    environment = verdict.run.environment
    results = [
        each
        for each in verdict.results
        if (each.record.case.suite, each.record.backend) == (suite, backend)
        and is_as_shipped(each.record.case)
    ]
    options = options_for(environment.options, backend)
    wrong = [each for each in results if not gives_right_answers(each, verdict.policy, options)]
    reasons = verdict.objections_to(suite, backend) if results else ["none of its samples was selected"]
    if wrong:
        faults = (f"{fault.summary} ({fault.id})" for fault in KnownFaults(environment).met_by(wrong[0]))
        reasons = [f"{wrong[0].status} in {len(wrong)} of {len(results)} cases: {symptom(wrong[0])}", *faults]
    card = verdict.scorecards[suite, backend]
    return Configuration(name, environment, backend, card, "; ".join(reasons), _best_ms(results))


def _best_ms(results: Sequence[Result]) -> float:
    repeats = [seconds for each in results if each.record.timing for seconds in each.record.timing.inference]
    costs = [each.record.cost.fastest for each in results if each.record.cost and each.record.cost.fastest]
    return 1e3 * min(repeats or costs, default=0.0)


def _placed(configurations: Sequence[Configuration]) -> list[Configuration]:
    right = [each for each in configurations if not each.reason]
    timed = sorted(
        (each for each in right if each.card.inference_ms), key=lambda each: each.card.inference_ms or 0
    )
    placed: list[Configuration] = []
    for position, each in enumerate(timed, 1):
        leader = next((other for other in placed if other.place == placed[-1].place), None)
        placed.append(replace(each, place=leader.place if leader and _is_tie(leader, each) else position))
    untimed = [each for each in right if not each.card.inference_ms]
    return [*placed, *untimed, *(each for each in configurations if each.reason)]


def _is_tie(faster: Configuration, slower: Configuration) -> bool:
    """If their usual times are close, or the slower at its best beats the faster's usual time."""
    usual = faster.card.inference_ms or 0
    return (slower.card.inference_ms or 0) <= usual * (1 + _NOISE) or 0 < slower.best_ms <= usual


def _notes(models: Sequence[RankedModel], environments: Sequence[Environment]) -> Iterator[str]:
    for model in models:
        if left_out := model.configurations[0].card.left_out:
            yield f"In {model.suite}, a custom operator kept these from being tested: {listed(left_out, 8)}."
    if any(each.emulated or each.check_memory for each in environments):
        yield "Runs that were emulated, or made with --check-memory, are not timed and have no place."
    timed = [each for each in environments if not each.emulated]
    if len({(each.machine["architecture"], each.machine["cpu"]) for each in timed}) > 1:
        yield "The runs are of different processors, so their times rank the machines too."
    for suite in dict.fromkeys(model.suite for model in models):
        versions = [model for model in models if model.suite == suite]
        if len(versions) > 1:
            yield f"The runs have {len(versions)} different models as {suite}, and each is ranked apart."
        elif len({each.card.samples for each in versions[0].configurations}) > 1:
            yield f"The runs have different numbers of samples of {suite}, so its accuracies do not compare."
