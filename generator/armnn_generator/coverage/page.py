"""Fills the page from the built-in store, the expectations for Arm NN 23.08 and the traced kernels."""

from collections import defaultdict
from importlib import resources

import jinja2

from armnn_generator.authoring.dtypes import EVERY
from armnn_generator.coverage.kernels import OUT_OF_REACH, recorded_reach
from armnn_generator.operators import OPERATORS
from armnn_golden.patterns import Selection
from armnn_golden.storage.store import builtin_store
from armnn_runner.verdicts.expectations import Expectations
from armnn_runner.verdicts.known_faults import faults_of

_TARGET = "armnn-23.08"


def coverage_page() -> str:
    store = builtin_store()
    cases = [case for _, entries in store.select(store.version(), Selection()) for case in entries]
    text = resources.files("armnn_artifacts").joinpath(f"expectations/{_TARGET}.toml").read_text("utf-8")
    entries = Expectations([(_TARGET, text)]).entries
    expected = [
        each for each in entries if each.statuses and (not each.backends or "CpuRef" in each.backends)
    ]
    failing = {case.id for case in cases for entry in expected if entry.cases.match(case.id)}
    faults = [
        (fault, [case.id for case in cases if fault.cases.match(case.id)])
        for fault in faults_of("delegate", "23.08", "CpuRef")
    ]
    passes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    columns = [dtype.name for dtype in EVERY]
    for case in cases:
        dtype = case.id.rpartition("-")[2]
        passes[case.suite][dtype if dtype in columns else "other"].append(case.id not in failing)
    passing = [case for case in cases if case.id not in failing]
    template = resources.files(__package__).joinpath("page.md.jinja").read_text("utf-8")
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.tests["of_kind"] = str.startswith
    return environment.from_string(template).render(
        target=_TARGET,
        cases=cases,
        passing=passing,
        delegated={operator for case in passing for operator in case.operators},
        operators=sorted(OPERATORS.values(), key=lambda operator: operator.name),
        columns=[*columns, "other"],
        passes=passes,
        faults=faults,
        reach=recorded_reach(),
        out_of_reach=OUT_OF_REACH,
    )
