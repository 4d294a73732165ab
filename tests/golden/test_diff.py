import math

import numpy as np
import pytest
from hypothesis import given

from armnn_golden.diff import SAME, Deviation, magnitude, measure
from armnn_golden.policy import Limit
from strategies import pairs, tensors

ANYTHING = Limit(math.inf, math.inf)


def gap(a, b):
    """In Python's own numbers, whose integers do not overflow."""
    if a == b or (a != a and b != b):
        return 0
    return abs(a - b) if math.isfinite(a) and math.isfinite(b) else math.inf


@given(pairs())
def test_the_worst_error_is_that_of_plain_arithmetic(pair):
    actual, wanted = pair
    worst = max(map(gap, actual.ravel().tolist(), wanted.ravel().tolist()), default=0)
    found = measure(actual, wanted)
    assert found.worst == float(worst)
    assert abs(found.bias) <= found.worst * (1 + 1e-12)
    assert measure(wanted, actual) == Deviation(found.worst, -found.bias)


@given(tensors())
def test_a_tensor_equals_its_copy_and_has_a_finite_magnitude(tensor):
    assert measure(tensor.copy(), tensor) == SAME
    assert 0 <= magnitude(tensor) < math.inf


@pytest.mark.parametrize(
    ("actual", "wanted"),
    [
        (np.float32([np.nan]), np.float32([0])),
        (np.float32([0]), np.float32([np.nan])),
        (np.float32([np.inf]), np.float32([-np.inf])),
        (np.float32([3.4e38]), np.float32([np.inf])),
        (np.zeros((1, 2), "f"), np.zeros(2, "f")),
        (np.zeros((0, 2), "f"), np.zeros((0, 3), "f")),
        (np.zeros((), "f"), np.zeros(1, "f")),
        (np.int8([1]), np.uint8([1])),
    ],
)
def test_what_no_tolerance_allows(actual, wanted):
    assert not ANYTHING.allows(measure(actual, wanted))


def test_neighbours_beyond_float_precision_differ():
    assert measure(np.int64([2**62 + 1]), np.int64([2**62])) == Deviation(1, 1)
    assert measure(np.int32([2**24]), np.int32([2**24 + 1])) == Deviation(1, -1)
