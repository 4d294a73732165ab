"""The built-in operators, a module per family: each `Operator` at a module's top level is one."""

from armnn_generator.declaration import Operator
from armnn_generator.operators import indexing, recurrent

_FAMILIES = (indexing, recurrent)

OPERATORS = {
    each.name: each for family in _FAMILIES for each in vars(family).values() if isinstance(each, Operator)
}
