"""Reports of a run and of a comparison: a module for each format, imported only when it is asked for."""

import importlib

from armnn_runner.signoff.compare import Comparison
from armnn_runner.verdicts.gate import Verdict

FORMATS = ("text", "json", "junit", "markdown", "html")
COMPARISON_FORMATS = (*FORMATS, "waivers")


def render(subject: Verdict | Comparison, form: str) -> str:
    """`form` is one of FORMATS, or "expectations" of a run, or "waivers" of a comparison."""
    report: str = importlib.import_module(f"{__name__}.formats.{form}").render(subject)
    return report
