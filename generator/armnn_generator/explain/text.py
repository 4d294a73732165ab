"""An explanation as text. It names no tensor."""

import math
from collections.abc import Iterator, Mapping, Sequence

from armnn_generator.explain.explanation import Alone, Explanation, Gap, Judged, gaps
from armnn_generator.networks.network import Network, read_network, type_name
from armnn_generator.tflite.model import ABSENT
from armnn_golden.case import Case
from armnn_golden.messages import aligned
from armnn_golden.policy import Policy
from armnn_runner.verdicts.failure import failures
from armnn_runner.verdicts.judge import RIGHT, UNTESTED, limits


def _tensor(network: Network, index: int, shapes: Mapping[int, Sequence[int]]) -> str:
    tensor = network.model.tensors[index]
    words = [f"{type_name(network.graph.tensors[index])}{list(shapes.get(index, tensor.shape))}"]
    if (quantization := tensor.quantization) and len(quantization.scales) > 1:
        words.append("per-channel")
    elif quantization:
        words.append(f"scale {quantization.scales[0]:.4g} zero {quantization.zero_points[0]}")
    words += ["constant"] * (index in network.constants) + ["variable"] * tensor.variable
    if index in network.prepared:
        node = network.model.nodes[network.producers[index]]
        words.append(f"from {node.operator} of {_tensor(network, node.inputs[0], shapes)}")
    return " ".join(words)


def operator_lines(case: Case) -> Iterator[str]:
    """The operands, results and options of each operator of a case."""
    network = read_network(case.model)
    model = network.model
    shapes = {model.inputs[position]: values.shape[1:] for position, values in case.inputs.items()}
    shapes |= {index: values.shape[1:] for index, values in zip(model.outputs, case.outputs, strict=True)}
    for node in (model.nodes[index] for index in network.working):
        lead = "" if network.is_single else f"{node.operator} "
        for role, indices in (("input", node.inputs), ("output", node.outputs)):
            alike: dict[str, list[str]] = {}
            for position, index in enumerate(indices):
                if index != ABSENT:
                    alike.setdefault(_tensor(network, index, shapes), []).append(str(position))
            yield from (f"{lead}{role} {', '.join(positions)}: {what}" for what, positions in alike.items())
        options = ", ".join(f"{name}={value}" for name, value in node.options.items())
        yield f"{lead}options: {options or 'none'}"


def symptom_lines(judged: Judged, policy: Policy, options: Mapping[str, str]) -> Iterator[str]:
    result = judged.result
    if result.attempt and result.status not in RIGHT:
        yield from result.attempt.message.splitlines()
    for failure in failures(result, policy, options):
        if failure.party == "target":
            where = "inside the model" if failure.operators else f"output {failure.output}"
            yield f"{where}: {failure.summary}; limit {failure.limit:.3g}"


def _output_lines(whole: Judged, policy: Policy, options: Mapping[str, str]) -> Iterator[str]:
    """The error of each real output that is within its limit; the others have a symptom."""
    result = whole.result
    if not result.attempt or result.status in UNTESTED:
        return
    bounds = limits(result.record, policy, options)
    for position, deviation in enumerate(result.attempt.to_golden):
        if bounds[position].allows(deviation) and position not in result.attempt.unwritten:
            unit = " steps" if whole.case.quanta[position] == 1 else ""
            amount = f"up to {deviation.worst:.3g}{unit} off the golden"
            limit = bounds[position].worst
            yield f"output {position}: {amount}" + f", within its limit of {limit:.3g}" * math.isfinite(limit)


def _gap(gap: Gap | None) -> str:
    if not gap:
        return "-"
    return f"{gap.size:.0f} step{'s' * (round(gap.size, 0) != 1)}" if gap.in_steps else f"{gap.size:.2g}"


def _ran_on(explanation: Explanation, alone: Alone) -> str:
    attempt = explanation.whole.result.attempt
    if not attempt or attempt.delegated is None or len(alone.place.path) > 1:
        return "?"
    return explanation.backend if alone.place.index in attempt.delegated else "TFLite"


def _table(explanation: Explanation) -> Iterator[str]:
    rows = [("index", "operator", "runs on", "alone", "error alone", "error in the model")]
    for alone in explanation.operators:
        place, judged = alone.place, alone.judged
        measured = judged and judged.result.status not in UNTESTED
        own = max(gaps(judged.case, judged.result.attempt), default=None) if judged and measured else None
        grown = explanation.growth.get(place.index) if len(place.path) == 1 else None
        status = judged.result.status if judged else "not tried"
        runs_on = _ran_on(explanation, alone)
        rows.append((place.number, place.operator, runs_on, status, _gap(own), _gap(grown)))
    yield from aligned(rows)
    yield "An error that is not in steps is a share of the tensor's largest value."
    yield "Errors in the model are with every tensor as an output, but for those of its real outputs."


def _remarks(explanation: Explanation) -> Iterator[str]:
    result = explanation.whole.result
    if result.fallback:
        yield f"Fell back to TFLite: {', '.join(result.fallback_places)}"
    for alone in explanation.operators:
        if not alone.judged:
            yield f"Operator {alone.place} was not tried alone: {alone.problem}"
        elif alone.judged.result.status in UNTESTED and _ran_on(explanation, alone) != "TFLite":
            yield f"Operator {alone.place} does not run on {explanation.backend} alone, so it is not cleared"
    if result.unchecked:
        yield f"The model could not be checked: {result.unchecked}"
    if result.reference == "drifted" and explanation.whole.case.source == "reference":
        yield "The target's own TFLite reference disagrees with the golden"
    yield from (f"Note: {note}" for note in dict.fromkeys(explanation.notes))


def _conclusion(explanation: Explanation) -> str:
    whole, culprits = explanation.whole, explanation.culprits
    if whole.fails_from:
        found = f"FAULT in operator {whole.fails_from}: the model fails as soon as it reaches that far."
        hidden = ", ".join(str(each.place) for each in culprits)
        return found + f" Behind that failure lies another, in {hidden}." * bool(hidden)
    if culprits:
        cleared = sum(bool(a.judged and a.judged.result.status in RIGHT) for a in explanation.operators)
        others = f" Right alone: {cleared} of the other {len(explanation.operators) - len(culprits)}."
        named = ", ".join(str(each.place) for each in culprits)
        found = f"FAULT in operator{'s' * (len(culprits) > 1)} {named}."
        return found + others * (len(explanation.operators) > len(culprits))
    if explanation.stretch:
        named = ", ".join(map(str, explanation.stretch.places))
        if len(explanation.stretch.places) == 1:
            return f"FAULT in operator {named}, inside this model; it does not fail alone."
        return f"FAULT in operators {named} together; none of them fails alone."
    if whole.is_wrong:
        return "FAULT in the model as a whole; no part of it was found to fail."
    if whole.result.status in UNTESTED:
        return f"No fault found, but the case is {whole.result.status}: it does not test the backend."
    return "No fault found."


def explanation_text(explanation: Explanation, policy: Policy, options: Mapping[str, str]) -> str:
    """`options` are those that the backend ran with."""

    def details(title: str, judged: Judged, *, described: bool = True) -> list[str]:
        lines = [*(operator_lines(judged.case) if described else ()), *symptom_lines(judged, policy, options)]
        return [f"{title}: {judged.result.status}", *(f"    {line}" for line in lines)]

    whole = explanation.whole
    blocks = [details(f"{whole.case.id} on {explanation.backend}", whole, described=False)]
    blocks[0] += [f"    {line}" for line in _output_lines(whole, policy, options)]
    if len(explanation.operators) > 1:
        blocks.append(list(_table(explanation)))
    blocks.append(list(_remarks(explanation)))
    blocks += [details(f"Operator {a.place} on its own", a.judged) for a in explanation.culprits if a.judged]
    if explanation.stretch and explanation.stretch.judged is not whole:
        numbers = ", ".join(place.number for place in explanation.stretch.places)
        title = f"The shortest run that fails, operators {numbers}"
        blocks.append(details(title, explanation.stretch.judged))
    blocks.append([_conclusion(explanation)])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
