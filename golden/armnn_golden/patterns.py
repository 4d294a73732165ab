"""Shell-style patterns on case ids."""

import fnmatch
import re
from collections.abc import Sequence
from functools import cached_property

_WILDCARD = re.compile(r"[*?\[]")
_MATCHES_NOTHING = "(?!)"
EXACTLY = "="
"""Before an id in a selection, for that case alone. No id starts with it."""


class Patterns:
    """Matches a whole id against any of several patterns."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = tuple(patterns)

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        return re.compile("|".join(map(fnmatch.translate, self.patterns)) or _MATCHES_NOTHING)

    def match(self, case_id: str) -> bool:
        return self._expression.match(case_id) is not None

    def may_match_suite(self, suite: str) -> bool:
        """False if no case of the suite can match, so that its file need not be read."""
        start = f"{suite}/"
        prefixes = (_WILDCARD.split(pattern, maxsplit=1)[0] for pattern in self.patterns)
        return any(start.startswith(prefix) or prefix.startswith(start) for prefix in prefixes)


def _glob(typed: str) -> str:
    if typed.startswith(EXACTLY) and "/" in typed:
        return typed.removeprefix(EXACTLY)
    return typed if _WILDCARD.search(typed) else f"*{typed}*"


def as_flag(typed: str) -> str:
    return f"-k {typed}" if _glob(typed) != typed[1:] else f"--case {typed[1:]}"


def _may_select_suite(typed: str, suite: str) -> bool:
    if _glob(typed) != f"*{typed}*":
        return Patterns([_glob(typed)]).may_match_suite(suite)
    # An id has one slash, so plain text before a slash must be the end of the suite's name.
    before, slash, _ = typed.partition("/")
    return not slash or suite.endswith(before)


class Selection(Patterns):
    """What -k means: a pattern without a wildcard matches any part of an id, and no pattern matches all."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.typed = tuple(patterns)
        super().__init__(list(map(_glob, patterns)) or ["*"])

    def may_match_suite(self, suite: str) -> bool:
        return not self.typed or any(_may_select_suite(pattern, suite) for pattern in self.typed)

    def __str__(self) -> str:
        return " ".join(
            f"{flag} {value!r}" for flag, value in (as_flag(each).split(" ", 1) for each in self.typed)
        )
