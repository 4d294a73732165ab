"""The built-in operators, a module per family: each `Operator` at a module's top level is one."""

import importlib
import pkgutil

from armnn_generator.authoring.declaration import Operator

OPERATORS = {
    each.name: each
    for family in pkgutil.iter_modules(__path__)
    for each in vars(importlib.import_module(f"{__name__}.{family.name}")).values()
    if isinstance(each, Operator)
}
