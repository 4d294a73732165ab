"""Many runs side by side: when each fault came and went, and where. Not part of a bundle."""

import importlib

from armnn_runner.history.content import History

FORMATS = ("text", "json", "markdown", "html")


def render(history: History, form: str) -> str:
    report: str = importlib.import_module(f"{__name__}.{form}").render(history)
    return report
