"""Words the scorecard of each user's model, for the formats that people read."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from armnn_golden.messages import counted, listed, milliseconds, sentence
from armnn_runner.reports.findings import TONES, Row, Tone
from armnn_runner.runs.models import is_sample
from armnn_runner.signoff.models import Loss, ModelChange
from armnn_runner.verdicts.judge import Result
from armnn_runner.verdicts.scorecard import Flip, Scorecard

UNMEASURED = "n/a"
_NAMED_FLIPS = 10
# A smaller ratio of two times is not worth a remark. A busy machine alone can double a single time.
_NOTABLE, _NOTABLE_IF_TIMED_ONCE = 1.25, 2.0
_RUN_VERDICTS: dict[Tone, str] = {
    "blocking": "failed",
    "failing": "known failure",
    "untested": "not all run by the backend",
    "right": "passed",
}
_CHANGE_VERDICTS: dict[Tone, str] = {
    "blocking": "reject",
    "waived": "waived",
    "failing": "still failing",
    "untested": "not all run by the backend",
    "improved": "improved",
    "right": "approve",
}
_STATES = {
    "kept": "Its state is taken to last from call to call. If it does not, add it with --reset-state.",
    "reset": "Its state is taken to be reset for each call, as was declared.",
    "untested": "No case keeps its state from call to call; 'update-goldens' adds one, given two samples.",
}


class Figure(NamedTuple):
    name: str
    values: Sequence[str]
    """The run's, or the base's and the candidate's."""
    remark: str = ""
    tone: Tone | None = None


class Card(NamedTuple):
    suite: str
    backend: str
    tone: Tone
    verdict: str
    tally: str
    """How many of its cases have each status or change."""
    figures: Sequence[Figure]
    notes: Sequence[str]
    results: Sequence[Result]
    """Of a comparison, the candidate's."""

    @property
    def heading(self) -> str:
        return f"{self.suite} on {self.backend}: {self.verdict} ({self.tally})"

    def lines(self) -> Iterator[str]:
        yield self.heading
        for name, values, remark, _ in self.figures:
            yield f"  {name:22}{' -> '.join(values)}{f' ({remark})' if remark else ''}"
        yield from (f"  {note}" for note in self.notes)


def _share(value: float) -> str:
    """Only all is 100%, and only none 0%."""
    return f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.1%}"


def _decibels(value: float) -> str:
    return f"{value:.0f} dB" if math.isfinite(value) else "exact" if value > 0 else "no signal"


# The name of each figure, its field, and how it is written.
FIGURES: Sequence[tuple[str, str, Callable[[float], str]]] = (
    ("Accuracy", "accuracy", _share),
    ("Reference's accuracy", "reference_accuracy", _share),
    ("Top-1 agreement", "top1_agreement", _share),
    ("Pixel agreement", "pixel_agreement", _share),
    ("Box agreement", "box_agreement", _share),
    ("Signal to noise", "snr_db", _decibels),
    ("Load", "load_ms", milliseconds),
    ("Inference", "inference_ms", milliseconds),
    ("Peak memory", "peak_memory_mb", lambda value: f"{value:,.1f} MB"),
)
_ALWAYS_SHOWN = ("load_ms", "inference_ms", "peak_memory_mb")


def _delegated(card: Scorecard | None) -> str:
    if card is None or card.delegated_operators is None:
        return UNMEASURED
    return f"{card.delegated_operators} of {card.operators}"


def _figures(sides: Sequence[Scorecard | None]) -> dict[str, Figure]:
    """By field."""
    figures = {
        "samples": Figure("Samples", [f"{card.samples:,}" if card else "absent" for card in sides]),
        "delegated_operators": Figure("Operators delegated", list(map(_delegated, sides))),
    }
    for name, field, written in FIGURES:
        values = [getattr(card, field) if card else None for card in sides]
        if field in _ALWAYS_SHOWN or any(value is not None for value in values):
            figures[field] = Figure(name, [UNMEASURED if each is None else written(each) for each in values])
    return figures


def _notes(card: Scorecard | None, rows: Sequence[Row]) -> Iterator[str]:
    if card and card.left_out:
        yield f"Not tested, for a custom operator: {listed(card.left_out, 8)}. The figures are of the rest."
    if card and card.state:
        yield _STATES[card.state]
    if fallback := [name for row in rows if row.result for name in row.result.fallback]:
        yield f"Left to TFLite: {listed(fallback, 6)}."
    for fault in dict.fromkeys(fault for row in rows for fault in row.faults):
        yield f"Matches a known fault: {fault}"


def _tally(rows: Sequence[Row]) -> str:
    kinds = Counter(row.kind for row in sorted(rows, key=lambda row: TONES.index(row.tone)))
    return f"{counted(len(rows), 'case')}: " + ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())


def _worst_tone(rows: Sequence[Row]) -> Tone:
    """That TFLite runs one operator's own case is no news, once the whole model is known to be partial."""
    is_partial = any(row.result and row.result.status == "partial" for row in rows)
    telling = [row for row in rows if not is_partial or row.tone != "untested" or is_sample(row.case)]
    # Nor is a sample that the base lacks, beside others that were compared.
    telling = [row for row in telling if (row.kind, row.tone) != ("not_compared", "untested")]
    return min((row.tone for row in telling), key=TONES.index, default="untested")


def _flips(flipped: Sequence[Flip], against: str) -> list[str]:
    shown = "; ".join(map(str, flipped[:_NAMED_FLIPS])) + ("; ..." if flipped[_NAMED_FLIPS:] else "")
    return [f"{counted(len(flipped), 'sample')} changed class from the {against}: {shown}"] if flipped else []


def _card(tone: Tone, verdict: str, rows: Sequence[Row], figures: Iterable[Figure], notes: list[str]) -> Card:
    first, results = rows[0], [row.result for row in rows if row.result]
    return Card(first.case.suite, first.backend, tone, verdict, _tally(rows), list(figures), notes, results)


def run_card(card: Scorecard, rows: Sequence[Row], objections: Sequence[str]) -> Card:
    """`rows` are those of the model on one backend. `objections` fail it as a whole."""
    tone = "blocking" if objections else _worst_tone(rows)
    notes = [*map(sentence, objections), *_flips(card.flipped, "reference's"), *_notes(card, rows)]
    return _card(tone, _RUN_VERDICTS[tone], rows, _figures([card]).values(), notes)


def loss_tone(loss: Loss) -> Tone:
    return "blocking" if loss.rejects else "waived"


def loss_line(loss: Loss) -> str:
    waived = f" (waived: {loss.waiver})" if loss.waiver else ""
    return sentence(f"in {loss.suite} on {loss.backend}, {loss.note}{waived}")


def _speed_remark(speed_up: float | None, rows: Sequence[Row]) -> tuple[str, Tone | None]:
    is_repeated = any(all(each and each.record.timing for each in (row.base, row.result)) for row in rows)
    notable = _NOTABLE if is_repeated else _NOTABLE_IF_TIMED_ONCE
    if speed_up and speed_up >= notable:
        return f"{speed_up:.1f} times as fast", "improved"
    if speed_up and 1 / speed_up >= notable:
        return f"{1 / speed_up:.1f} times as long", "failing"
    return "", None


def comparison_card(model: ModelChange, losses: Sequence[Loss], rows: Sequence[Row]) -> Card:
    """`losses` and `rows` are those of the model on one backend."""
    figures = _figures([model.base, model.candidate])
    remark, speed_tone = _speed_remark(model.speed_up, rows)
    figures["inference_ms"] = figures["inference_ms"]._replace(remark=remark, tone=speed_tone)
    for loss in (loss for loss in losses if loss.kind != "requirement"):
        field = {"accuracy": "accuracy", "memory": "peak_memory_mb", "slower": "inference_ms"}[loss.kind]
        remark = "rejects" if loss.rejects else "waived"
        figures[field] = figures[field]._replace(remark=remark, tone=loss_tone(loss))
    tone = min([_worst_tone(rows), *map(loss_tone, losses)], key=TONES.index)
    remarks = [*(loss.note for loss in losses if loss.kind == "requirement"), *model.remarks]
    notes = [*map(sentence, remarks), *_flips(model.flipped, "base's"), *_notes(model.candidate, rows)]
    is_compared = any(row.kind != "not_compared" for row in rows)
    verdict = _CHANGE_VERDICTS[tone] if is_compared or tone in ("blocking", "waived") else "not compared"
    return _card(tone, verdict, rows, figures.values(), notes)
