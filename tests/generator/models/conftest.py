"""One reference and one rig for all tests of users' models."""

import pytest

from armnn_generator.models.suite import model_suite
from armnn_runner.reference import Reference
from armnn_runner.rig import Setup, open_rig


@pytest.fixture(scope="package")
def reference():
    with Reference() as started:
        yield started


@pytest.fixture(scope="package")
def rig(armnn):
    with open_rig(Setup(armnn, ["CpuRef"])) as started:
        yield started


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def make(reference, warnings):
    """A model's cases by name."""

    def cases(model, **how):
        suite = model_suite(model, "m", reference=reference, warn=warnings.append, **how)
        return {case.name: case for case in suite.cases}

    return cases


@pytest.fixture
def statuses(rig):
    def run(cases):
        return dict(
            zip(cases, (each.status for each in rig.results([*cases.values()], "CpuRef")), strict=True)
        )

    return run
