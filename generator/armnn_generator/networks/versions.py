"""Finds what the reference reads in a model, but the older interpreter beside an Arm NN may not."""

from collections.abc import Iterator
from functools import cache

import tomli
from ai_edge_litert import schema_py_generated as schema

from armnn_generator.networks.network import Network
from armnn_generator.tflite.flatbuffer import is_custom, operator_name
from armnn_golden.files.tomlfile import shipped_text


@cache
def newest_versions() -> tuple[str, dict[str, int]]:
    """The interpreter that Arm NN is usually run with, and its newest version of each operator."""
    values = tomli.loads(shipped_text("operator_versions.toml"))
    versions = {name: int(version) for version, names in values["operators"].items() for name in names}
    return values["interpreter"], versions


def _has_outside_buffers(content: bytes) -> bool:
    root = schema.Model.GetRootAs(content, 0)
    return any(root.Buffers(number).Offset() > 1 for number in range(root.BuffersLength()))


def novelties(network: Network) -> Iterator[str]:
    interpreter, newest = newest_versions()
    builtin = [code for code in network.root.operatorCodes or () if not is_custom(code)]
    used = dict.fromkeys((operator_name(code), code.version) for code in builtin)
    too_new = [
        f"{name} version {version} (it has up to {newest[name]})" if name in newest else name
        for name, version in used
        if version > newest.get(name, 0)
    ]
    if too_new:
        yield (
            f"{interpreter} and older interpreters lack {', '.join(too_new)}, so they cannot load the model; "
            "give the target a newer interpreter, or convert the model with an older TensorFlow"
        )
    if _has_outside_buffers(network.content):
        yield (
            "the model keeps buffers outside its flatbuffer, which older interpreters and Arm NN's parser "
            "may not read; if it is under 2 GB, convert it without buffer offsets"
        )
