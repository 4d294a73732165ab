"""Hypothesis strategies. Importing them makes every draw the same on every run."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from armnn_golden.case import DTYPES

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

dtypes = st.sampled_from(list(DTYPES.values()))
shapes = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)


def tensors(dtype=dtypes, shape=shapes):
    """With NaN, infinities, integer extremes, no elements and rank 0."""
    return arrays.arrays(dtype, shape)


@st.composite
def pairs(draw):
    dtype, shape = draw(dtypes), draw(shapes)
    return draw(tensors(dtype, shape)), draw(tensors(dtype, shape))
