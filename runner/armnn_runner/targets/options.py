"""Delegate options. A name with a backend before it, as in CpuAcc:number-of-threads, is for that backend."""

from collections.abc import Iterable, Mapping, Sequence

from armnn_golden.case import BACKENDS
from armnn_golden.errors import GoldenError
from armnn_golden.spelling import spell, suggest

BACKENDS_PATH = "dynamic-backends-path"
# Arm NN reads these as true unless they start with 0, so "false" would turn them on.
_NUMERIC_FLAGS = ("enable-internal-profiling", "gpu-enable-profiling")


def checked_options(options: Mapping[str, str]) -> dict[str, str]:
    checked = {}
    for key, value in options.items():
        scope, _, name = key.strip().rpartition(":")
        if name.lower() == "backends":
            raise GoldenError(
                "the option 'backends' is refused, since a list lets Arm NN fall back unseen; use --backend"
            )
        backend = spell(scope, BACKENDS)
        if scope and not backend:
            raise GoldenError(f"option {key!r} names an unknown backend; {suggest(scope, BACKENDS)}")
        if value.lower() in ("true", "false"):
            value = str(int(value.lower() == "true")) if name in _NUMERIC_FLAGS else value.lower()
        checked[f"{backend}:{name}" if backend else name] = value
    return checked


def parse_options(words: Iterable[str]) -> dict[str, str]:
    options = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (key and equals):
            raise GoldenError(f"option {word!r} is not KEY=VALUE, such as number-of-threads=4")
        options[key] = value
    return options


def options_for(options: Mapping[str, str], backend: str) -> dict[str, str]:
    scope = f"{backend}:"
    own = {key.removeprefix(scope): value for key, value in options.items() if key.startswith(scope)}
    return {key: value for key, value in options.items() if ":" not in key} | own


def backend_names(words: Sequence[str]) -> tuple[str, ...]:
    for word in words:
        if not spell(word, BACKENDS):
            raise GoldenError(
                f"unknown backend {word!r}; {suggest(word, BACKENDS)} (give --backend once for each)"
            )
    return tuple(backend for backend in BACKENDS if any(spell(word, [backend]) for word in words))
