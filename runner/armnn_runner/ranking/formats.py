"""A ranking as text, JSON, Markdown or a page."""

import json
from collections.abc import Iterator
from typing import Any

from armnn_golden.messages import aligned, listed, plain_text
from armnn_runner.ranking import plot
from armnn_runner.ranking.content import Configuration, RankedModel, Ranking
from armnn_runner.reports.formats.fitting import DECISION, fitted, section
from armnn_runner.reports.formats.html import templates
from armnn_runner.reports.formats.json import figures
from armnn_runner.reports.formats.markdown import bullet_section, escape, table_section
from armnn_runner.reports.scorecard import FIGURES, UNMEASURED

_WRITTEN = {field: written for _, field, written in FIGURES}
_COLUMNS = {
    "inference_ms": "Inference",
    "accuracy": "Accuracy",
    "snr_db": "Signal to noise",
    "peak_memory_mb": "Memory",
}
HEAD = ("Place", "Configuration", *_COLUMNS.values(), "Delegated", "Run")


def answer(model: RankedModel) -> str:
    if not model.best and model.configurations[0].card.left_out:
        return f"No configuration gets all of {model.suite} right; convert it with builtin operators alone."
    if not model.best:
        return f"No configuration gets {model.suite} right; 'armnn-golden workaround' may put it right."
    best, *tied = model.best
    if best.place is None:
        names = listed((each.name for each in model.best), 4)
        return f"{model.suite} is right on {names}, but nothing was timed."
    tie = f", tied with {listed((f'{each.name} ({each.run})' for each in tied), 3)}" if tied else ""
    return f"Ship {model.suite} on {best.name} ({best.run}): it is right, and the fastest{tie}."


def right_rows(model: RankedModel) -> list[list[str]]:
    places = [each.place for each in model.configurations]

    def row(each: Configuration) -> list[str]:
        place = "-" if each.place is None else f"{each.place}{'=' if places.count(each.place) > 1 else ''}"
        values = ((getattr(each.card, field), _WRITTEN[field]) for field in _COLUMNS)
        written = [UNMEASURED if value is None else write(value) for value, write in values]
        delegated = f"{each.card.delegated_operators} of {each.card.operators}"
        return [place, each.name, *written, delegated, each.run]

    return [row(each) for each in model.configurations if not each.reason]


def wrong_lines(model: RankedModel) -> list[str]:
    return [f"{each.name} ({each.run}): {each.reason}" for each in model.configurations if each.reason]


def _text(ranking: Ranking) -> Iterator[str]:
    for model in ranking.models:
        yield f"{model.suite}:"
        if rows := right_rows(model):
            yield from aligned([HEAD, *rows], "  ")
        yield from (*(f"  Wrong: {line}" for line in wrong_lines(model)), "")
    yield from (f"Note: {note}" for note in ranking.notes)
    yield from map(answer, ranking.models)


def _configuration(each: Configuration) -> dict[str, Any]:
    plain = {name: getattr(each, name) for name in ("run", "backend", "options", "reason", "place")}
    return {**plain, "target": each.environment.target, "right": not each.reason, **figures(each.card)}


def _json(ranking: Ranking) -> str:
    models = [
        {**vars(model), "configurations": list(map(_configuration, model.configurations))}
        for model in ranking.models
    ]
    return json.dumps({"format": 1, "models": models, "notes": ranking.notes}, allow_nan=False) + "\n"


def _markdown(ranking: Ranking) -> str:
    sections = [
        bullet_section("answers", map(answer, ranking.models), "# Ranking", rank=DECISION),
        section("notes", (f"> **Note:** {escape(note)}" for note in ranking.notes)),
    ]
    for model in ranking.models:
        sections.append(table_section("configurations", HEAD, right_rows(model), f"## {escape(model.suite)}"))
        sections.append(
            bullet_section("wrong configurations", wrong_lines(model), f"Wrong for {escape(model.suite)}:")
        )
    return fitted(sections, "The HTML and JSON forms have all.")


def _html(ranking: Ranking) -> str:
    page = templates(__package__).get_template("ranking.html")
    words = {"answer": answer, "head": HEAD, "right_rows": right_rows, "wrong_lines": wrong_lines}
    return page.render(ranking=ranking, plot=plot, **words)


def render(ranking: Ranking, form: str) -> str:
    forms = {"json": _json, "markdown": _markdown, "html": _html}
    return forms[form](ranking) if form in forms else plain_text(_text(ranking))
