"""Checks a user's model against a golden file that pytest-regressions keeps beside the test."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from armnn_generator.updating import review
from armnn_generator.updating.plan import plan_suite
from armnn_generator.user_models.numbering import StoredSuite
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.suite import model_suite
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener
from armnn_golden.policy import load_policy
from armnn_golden.storage import goldenfile
from armnn_golden.storage.writer import SuiteContents
from armnn_runner.execution.reference import Reference
from armnn_runner.pytest_plugin import SESSION

_SUITE = "model"


class ArmnnRegression:
    def __init__(self, request: pytest.FixtureRequest) -> None:
        if not request.config.pluginmanager.has_plugin("regressions"):
            pytest.fail("armnn_regression needs pytest-regressions; install it", pytrace=False)
        self._files = request.getfixturevalue("file_regression")
        self._session = request.config.pluginmanager.get_plugin(SESSION)

    def check(
        self,
        model: str | os.PathLike[str] | bytes,
        inputs: Any = None,
        *,
        basename: str | None = None,
        **how: Any,
    ) -> None:
        """`inputs` and the keywords are those of armnn_golden.add_model; `basename` names the golden file."""
        __tracebackhide__ = True
        with Reference() as reference:
            make = partial(model_suite, ModelSpec(model, inputs, **how), _SUITE, reference)
            cases = self._golden(make, basename)
        if self._session is None:
            pytest.skip("the golden is current, but Arm NN did not run; give --armnn-target")
        self._session.check(cases)

    def _golden(self, make: Callable[..., SuiteContents], basename: str | None) -> list[Case]:
        """The stored cases, once pytest-regressions has found them current or has replaced them."""
        __tracebackhide__ = True
        fresh = make(Listener(warnings.warn))
        cases = list(fresh.cases)

        def compare(obtained: Path, expected: Path) -> None:
            __tracebackhide__ = True
            try:
                file = goldenfile.GoldenFile(expected, _SUITE)
                cases[:] = file.cases()
            except GoldenError as error:
                raise AssertionError(f"{error}; --force-regen writes it again") from None
            # A file of format 1 has no names or limits, and its operators are fed from every sample.
            wanted = make(Listener(), StoredSuite(tuple(cases))) if file.format == 1 else fresh
            plan = plan_suite(_SUITE, cases, wanted, load_policy())
            if file.format == 1 and all(change.kind == "terms" for change in plan.changes):
                cases[:] = wanted.cases
            elif plan.changes:
                raise AssertionError(
                    f"the golden is stale; --force-regen accepts this:\n{review.suite_text(plan)}"
                )

        contents = bytes(goldenfile.encode(fresh.cases))
        self._files.check(contents, extension=".h5", binary=True, basename=basename, check_fn=compare)
        return cases
