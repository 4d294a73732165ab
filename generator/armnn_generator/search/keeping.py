"""Adds findings to a store as cases."""

from collections.abc import Sequence
from dataclasses import replace

from armnn_generator.search.candidate import SUITE
from armnn_generator.search.findings import Finding, case_name
from armnn_generator.updating.plan import SuitePlan, plan_suite, stored_cases
from armnn_golden.errors import GoldenError
from armnn_golden.policy import load_policy
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import SuiteContents

_SOURCE = {"kind": "search"}
_HASH_DIGITS = 8


def check_room(store: Store, base: Manifest | None) -> None:
    if base and SUITE in base.suites and base.sources.get(SUITE) != _SOURCE:
        raise GoldenError(f"{store} has a suite {SUITE} that no search made; give --keep another --store")


def plan_keeping(findings: Sequence[Finding], store: Store, base: Manifest | None) -> SuitePlan:
    """A case is named after its content, so the plan only ever adds, and adds nothing twice."""
    check_room(store, base)
    old = stored_cases(store, base, SUITE)
    found = (
        replace(each.case, id=f"{SUITE}/{case_name(each.case)}-{each.case.content_hash()[:_HASH_DIGITS]}")
        for each in findings
    )
    cases = {case.id: case for case in (*found, *old)}
    return plan_suite(SUITE, old, SuiteContents(list(cases.values()), _SOURCE), load_policy())
