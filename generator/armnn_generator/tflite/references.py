"""Every place at which TFLite's schema refers to a subgraph or a tensor by its number."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

import numpy as np

from armnn_generator.tflite.model import ABSENT

Renumber = Callable[[int], int]

_OPTIONS = ("builtinOptions", "builtinOptions2")
# Of blockwise and multi-axis quantization.
_QUANTIZATION_TENSORS = ("scales", "zeroPoints")


def names_subgraphs(field: str) -> bool:
    """For a field of a table of options."""
    return "SubgraphInd" in field or field in ("subgraph", "calledComputations")


def integers(value: Any) -> list[int]:
    """Of a field that holds a number, a list of them, or nothing."""
    return [] if value is None else np.ravel(value).tolist()


def _calls(node: Any) -> Iterator[tuple[str, str]]:
    for table in _OPTIONS:
        if options := getattr(node, table, None):
            yield from ((table, field) for field in vars(options) if names_subgraphs(field))


def called_subgraphs(node: Any) -> list[int]:
    """Of an OperatorT."""
    return [n for table, field in _calls(node) for n in integers(getattr(getattr(node, table), field))]


def with_subgraphs_renumbered(node: Any, renumber: Renumber) -> Any:
    node = copy(node)
    for table, field in list(_calls(node)):
        options = copy(getattr(node, table))
        setattr(node, table, options)
        old = getattr(options, field)
        new = list(map(renumber, integers(old)))
        setattr(options, field, new[0] if np.isscalar(old) else new or None)
    return node


def with_tensors_renumbered(node: Any, renumber: Renumber) -> Any:
    node = copy(node)
    for field in ("inputs", "outputs", "intermediates"):
        if (indices := getattr(node, field)) is not None:
            setattr(node, field, [ABSENT if index == ABSENT else renumber(int(index)) for index in indices])
    return node


def with_scales_renumbered(tensor: Any, renumber: Renumber) -> Any:
    """Of a TensorT, whose scales and zero points may be tensors themselves."""
    tensor = copy(tensor)
    if tensor.quantization and hasattr(tensor.quantization.details, "scales"):
        tensor.quantization = copy(tensor.quantization)
        details = tensor.quantization.details = copy(tensor.quantization.details)
        for field in _QUANTIZATION_TENSORS:
            if getattr(details, field) != ABSENT:
                setattr(details, field, renumber(getattr(details, field)))
    return tensor
