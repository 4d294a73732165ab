"""One reference and one open target for all tests of users' models."""

import pytest

from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.suite import model_suite
from armnn_golden.messages import Listener
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.execution.reference import Reference


@pytest.fixture(scope="session")
def reference():
    with Reference() as started:
        yield started


@pytest.fixture(scope="session")
def opened(armnn):
    with open_target(RunSettings(armnn, ["CpuRef"], check_memory=False)) as started:
        yield started


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def make(reference, warnings):
    """A model's cases by name."""

    def cases(model, **how):
        suite = model_suite(ModelSpec(model, **how), "m", reference, Listener(warnings.append))
        return {case.name: case for case in suite.cases}

    return cases


@pytest.fixture
def statuses(opened):
    def run(cases):
        return dict(
            zip(cases, (each.status for each in opened.results([*cases.values()], "CpuRef")), strict=True)
        )

    return run
