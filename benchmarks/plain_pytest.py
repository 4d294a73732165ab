"""The same cases as a plain pytest-regressions suite, in the target's Python: what a team would write."""

import os
from typing import Any

import bare_loop
import numpy as np
import pytest

CASES, LIBRARY, BACKENDS = os.environ["BENCH_ARGUMENTS"].split("\n")
ARMNN = bare_loop.open_delegate(LIBRARY, BACKENDS)


@pytest.mark.parametrize("case", list(bare_loop.cases(CASES)))
def test_case(case: tuple[bytes, bare_loop.Inputs], ndarrays_regression: Any) -> None:
    actual = bare_loop.outputs(*case, ARMNN)
    for output, live in zip(actual, bare_loop.outputs(*case), strict=True):
        np.testing.assert_allclose(output.astype(float), live.astype(float), rtol=1e-4, atol=8)
    ndarrays_regression.check({str(position): output for position, output in enumerate(actual)})
