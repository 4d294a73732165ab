"""Reads the names of backends. Vendors add their own, so any name is one unless it is a slip of the pen."""

import re

from armnn_golden.case import BACKENDS
from armnn_golden.errors import GoldenError
from armnn_golden.spelling import spell, suggest

XNNPACK = "XNNPACK"
KNOWN = (*BACKENDS, "EthosNAcc", "GpuFsa", "TosaRef", "VsiNpu", XNNPACK)
"""These may be typed in any letter case. Arm NN is strict about that, so others go as typed."""
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_LITERALLY = "="


def is_well_formed(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def backend_name(typed: str) -> str:
    """For a name that a target or a run will confirm."""
    name = spell(typed, KNOWN) or typed.strip().removeprefix(_LITERALLY)
    if not is_well_formed(name):
        raise GoldenError(f"unknown backend {typed!r}; {suggest(typed, KNOWN)} (name one backend at a time)")
    return name


def unconfirmed_backend_name(typed: str) -> str:
    """For a name in a file or an option, where a misspelt one would apply to nothing, unseen."""
    name = backend_name(typed)
    meant = None if typed.strip().startswith(_LITERALLY) else slip_of(name)
    if meant:
        raise GoldenError(
            f"unknown backend {typed!r}; did you mean '{meant}'? (if not, write '{_LITERALLY}{name}')"
        )
    return name


def slip_of(name: str) -> str | None:
    """The known backend that this is the start of, or one keystroke from.

    Another first letter or a number at the end, as in NpuAcc and CpuAcc2, is how new names are made.
    """
    if name in KNOWN or name[-1].isdigit():
        return None
    typed = name.lower().replace("_", "").replace("-", "")
    alike = (known for known in KNOWN if known[:1].lower() == typed[:1])
    return next((k for k in alike if k.lower().startswith(typed) or _one_edit_apart(typed, k.lower())), None)


def _one_edit_apart(one: str, other: str) -> bool:
    """By a letter that is added, dropped or changed, or by two that are swapped."""

    def shortened(word: str) -> set[str]:
        return {word, *(word[:n] + word[n + 1 :] for n in range(len(word)))}

    return not shortened(one).isdisjoint(shortened(other))
