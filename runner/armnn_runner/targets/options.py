"""Delegate options. A name with a backend before it, as in CpuAcc:number-of-threads, is for that backend."""

import os
from collections.abc import Iterable, Mapping, Sequence

from armnn_golden.backends import backend_name, unconfirmed_backend_name
from armnn_golden.case import BACKENDS
from armnn_golden.errors import GoldenError
from armnn_runner.targets.option_values import checked_value
from armnn_runner.worker.options import FP16, IMPLIED, is_on

BACKENDS_PATH = "dynamic-backends-path"
_ABI_OF_24_11 = 34


def checked_options(options: Mapping[str, str], is_armnn: bool = True) -> dict[str, str]:
    """Another delegate's pass through as they are."""
    checked = {}
    for key, value in options.items():
        scope, _, name = key.strip().rpartition(":")
        if is_armnn and name.lower() == "backends":
            raise GoldenError(
                "the option 'backends' is refused, since a list lets Arm NN fall back unseen; use --backend"
            )
        try:
            backend = scope and unconfirmed_backend_name(scope)
        except GoldenError as error:
            raise GoldenError(f"option {key!r} names an {error}") from None
        checked[f"{backend}:{name}" if backend else name] = checked_value(name, value) if is_armnn else value
    return checked


def parse_options(words: Iterable[str]) -> dict[str, str]:
    options = {}
    for word in words:
        # An = at the very start belongs to a backend's name.
        key, equals, value = word[1:].partition("=")
        key = word[:1] + key
        if not (key.strip("=") and equals):
            raise GoldenError(f"option {word!r} is not KEY=VALUE, such as number-of-threads=4")
        options[key] = value
    return options


def options_for(options: Mapping[str, str], backend: str) -> dict[str, str]:
    scope = f"{backend}:"
    own = {key.removeprefix(scope): value for key, value in options.items() if key.startswith(scope)}
    return {key: value for key, value in options.items() if ":" not in key} | own


def implied_options(options: Mapping[str, str], abi_version: str) -> dict[str, str]:
    """From Arm NN 24.11, fast math makes CpuAcc compute float32 in float16."""
    major, own = abi_version.partition(".")[0], options_for(options, "CpuAcc")
    halves = major.isdecimal() and int(major) >= _ABI_OF_24_11 and is_on(own, "enable-fast-math")
    return {f"CpuAcc:{FP16}": IMPLIED} if halves and not is_on(own, FP16) else {}


def backend_names(words: Sequence[str]) -> tuple[str, ...]:
    """In one order however they were typed, so that runs of the same backends can be merged and resumed."""
    names = set(map(backend_name, words))
    return (*(name for name in BACKENDS if name in names), *sorted(names.difference(BACKENDS)))


def plug_in_option(libraries: Iterable[str]) -> dict[str, str]:
    """The one that finds the backends among a run's libraries, if any was a plug-in."""
    folders = [os.path.dirname(path) for path in libraries if "_backend.so" in os.path.basename(path)]
    return {BACKENDS_PATH: folders[0]} if folders else {}
