"""The built-in operators, a module per family: each `Operator` at a module's top level is one."""

from armnn_generator.declaration import Operator
from armnn_generator.operators import (
    binary,
    conversion,
    convolution,
    indexing,
    joining,
    matrix,
    normalization,
    padding,
    pooling,
    rearranging,
    recurrent,
    reduction,
    resize,
    shape,
    slicing,
    unary,
)

_FAMILIES = (
    binary,
    conversion,
    convolution,
    indexing,
    joining,
    matrix,
    normalization,
    padding,
    pooling,
    rearranging,
    recurrent,
    reduction,
    resize,
    shape,
    slicing,
    unary,
)

OPERATORS = {
    each.name: each for family in _FAMILIES for each in vars(family).values() if isinstance(each, Operator)
}
