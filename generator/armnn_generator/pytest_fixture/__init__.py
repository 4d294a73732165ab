"""The armnn_regression fixture. Every pytest run loads this, so all the rest waits until it is used."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from armnn_generator.pytest_fixture.regression import ArmnnRegression


@pytest.fixture
def armnn_regression(request: pytest.FixtureRequest) -> "ArmnnRegression":
    """Checks a .tflite model on Arm NN against a golden file: armnn_regression.check("model.tflite")."""
    from armnn_generator.pytest_fixture.regression import ArmnnRegression

    return ArmnnRegression(request)
