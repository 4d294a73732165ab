"""Words what `check` found, for one screen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from armnn_golden.messages import counted, listed, plain_text
from armnn_runner.reports.commands import workaround_command
from armnn_runner.reports.findings import symptom
from armnn_runner.reports.scorecard import FIGURES
from armnn_runner.targets.front_end import front_end_named
from armnn_runner.verdicts.gate import Verdict, dying
from armnn_runner.verdicts.judge import RIGHT, WRONG, Result
from armnn_runner.verdicts.known_faults import KnownFaults

_WRITTEN = {field: written for _, field, written in FIGURES}
_COSTS = {"for an inference": "inference_ms", "to load": "load_ms", "at its peak": "peak_memory_mb"}
_REASON = "not supported by armnn:"
_STATES = ("wrong", "not tested", "in doubt", "only partly tested", "right")
_NAMED, _MOST_REASONS = 6, 3


def answer(verdict: Verdict, model: str) -> str:
    return plain_text(_lines(verdict, model))


def _left_out(verdict: Verdict) -> list[str]:
    return [operator for model in verdict.run.models.values() for operator in model.left_out]


def _doubts(verdict: Verdict, results: Sequence[Result]) -> list[str]:
    """What fails a backend although its answers are right."""
    backend = results[0].record.backend
    objections = [verdict.rulings[each.record.key].objection for each in results if each.status in RIGHT]
    dies = [dying(backend)] if backend in verdict.run.environment.dies_at_exit else []
    return [*dict.fromkeys(filter(None, objections)), *dies]


def _state(verdict: Verdict, results: Sequence[Result]) -> str:
    if any(each.status in WRONG for each in results):
        return "wrong"
    if not all(each.status in RIGHT for each in results):
        return "not tested"
    if _doubts(verdict, results):
        return "in doubt"
    return "only partly tested" if _left_out(verdict) else "right"


def _lines(verdict: Verdict, model: str) -> Iterator[str]:
    environment = verdict.run.environment
    by_backend = defaultdict(list)
    for result in verdict.results:
        by_backend[result.record.backend].append(result)
    states = {backend: _state(verdict, results) for backend, results in by_backend.items()}
    groups = {state: [b for b in states if states[b] == state] for state in _STATES}
    summary = ", and ".join(
        f"{state} on {' and '.join(backends)}" for state, backends in groups.items() if backends
    )
    yield f"{model} is {summary} ({environment.target})."
    for backend, results in by_backend.items():
        yield from ("", f"{backend}: {states[backend]}")
        yield from (f"  {name:22}{text}" for name, text in _facts(verdict, results))
    yield ""
    yield from (f"Note: {note}" for note in _notes(verdict))
    refused = [each for each in verdict.results if each.attempt and each.attempt.outcome == "refused"]
    failed = next(iter([each for each in verdict.results if each.status in WRONG] or refused), None)
    if failed and _left_out(verdict):
        yield "Next: convert it with builtin operators alone, so that a workaround can be proven."
    elif failed:
        yield f"Next, to put it right: {workaround_command(environment, failed.record)}"
    elif verdict.passed:
        yield "Next: add --tune to find its fastest options, or gate it in CI with 'armnn-golden add'."
    elif groups["in doubt"]:
        yield "Next: its answers are right. To settle the doubt, try another build of what that names."
    elif groups["only partly tested"]:
        yield "Next: what was tested is right. To test the rest, convert it with builtin operators alone."
    else:
        yield "Next: try another backend, or ship it on plain TFLite."


def _facts(verdict: Verdict, results: Sequence[Result]) -> Iterator[tuple[str, str]]:
    environment, first = verdict.run.environment, results[0]
    card = verdict.scorecards[first.record.case.suite, first.record.backend]
    if failures := [each for each in results if each.status not in RIGHT]:
        failed = max(failures, key=lambda each: each.status in WRONG)
        share = f"{len(failures)} of {counted(len(results), 'case')}"
        yield "Result", f"{failed.status} in {share}: {symptom(failed)}"
        if operator := _first_wrong(failed):
            yield "First wrong operator", operator
        known = KnownFaults(environment)
        for fault in {fault.id: fault for each in failures for fault in known.met_by(each)}.values():
            yield "Known fault", f"{fault.summary} ({fault.id})"
    yield from (("Doubt", doubt) for doubt in _doubts(verdict, results))
    runtime = "Arm NN" if front_end_named(environment.front_end).is_armnn else first.record.backend
    if card.delegated_operators is not None:
        nested = max(each.attempt.nested for each in results if each.attempt)
        inside = f", and {nested} inside branches and loops" if nested else ""
        operators = counted(card.operators or 0, "operator")
        yield f"Ran on {runtime}", f"{card.delegated_operators} of {operators}{inside}"
    if partial := next((each for each in results if each.fallback), None):
        yield "Left to TFLite", listed(partial.fallback_places, _NAMED)
        yield from (("  because", reason) for reason in _reasons(partial))
    if left_out := _left_out(verdict):
        yield "Never run", listed(left_out, _NAMED)
        yield "  because", "the reference lacks a custom operator, on which the others depend"
    if card.accuracy is not None and card.reference_accuracy is not None:
        write = _WRITTEN["accuracy"]
        yield "Accuracy", f"{write(card.accuracy)}; the reference's is {write(card.reference_accuracy)}"
    costs = [(words, field) for words, field in _COSTS.items() if getattr(card, field) is not None]
    measured = ", ".join(f"{_WRITTEN[field](getattr(card, field))} {words}" for words, field in costs)
    yield "Time and memory", measured or "not measured"


def _first_wrong(result: Result) -> str:
    operators = result.record.case.operators
    if result.wrong_operators:
        return result.wrong_operators[0].measured.place
    together = next((each.operators for each in result.wrong_stretches if each.operators), ())
    if result.attempt and result.attempt.fails_from is not None:
        together = (result.attempt.fails_from,)
    elif len(operators) == 1 and result.status in WRONG:
        together = (0,)
    return " with ".join(f"{index} {operators[index]}" for index in together)


def _reasons(result: Result) -> list[str]:
    """Arm NN logs why it declines an operator that it has."""
    lines = result.attempt.message.splitlines() if result.attempt else []
    logged = dict.fromkeys(line.partition(_REASON)[2].strip() for line in lines if _REASON in line)
    if set(result.fallback) == {"IF"}:
        return ["no delegate takes an IF, which is also how a workaround keeps an operator off"]
    return list(logged)[:_MOST_REASONS] or [
        "the delegate has no such operator for these operands, and logs no more"
    ]


def _notes(verdict: Verdict) -> Iterator[str]:
    if not any(case.sample or case.label is not None for case in verdict.run.cases):
        yield "its samples were random; real ones, given as --inputs, test it better."
    if any(card.state == "kept" for card in verdict.scorecards.values()):
        yield "its state was kept from call to call; if your product resets it, give --reset-state."
    if verdict.run.environment.emulated:
        yield "the target is emulated, so it was not timed, and real hardware may differ."
    for cause in dict.fromkeys(each.record.memory_unchecked for each in verdict.results):
        if cause:
            yield f"a use after free could go unseen: {cause}."
