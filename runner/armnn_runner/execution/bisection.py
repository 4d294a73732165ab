"""Narrows a failure down to the parts of a model that it needs."""

import bisect
from collections.abc import Callable, Sequence
from typing import TypeVar

Part = TypeVar("Part")
Fails = Callable[[Sequence[Part]], bool]


def shortest_start(parts: Sequence[Part], fails: Fails[Part]) -> Sequence[Part]:
    """The fewest first parts that fail, as all of them together do."""
    return parts[: bisect.bisect_left(range(len(parts)), True, lo=1, key=lambda end: fails(parts[:end]))]


def fewest(parts: Sequence[Part], fails: Fails[Part]) -> list[Part]:
    """The earliest few that fail, as all of them together do."""
    start = shortest_start(parts, fails)
    first = bisect.bisect_left(range(len(start)), True, lo=1, key=lambda first: not fails(start[first:])) - 1
    needed = list(start[first:])
    # A model's order interleaves its branches, so what lies between two culprits may play no part.
    for part in needed[1:-1]:
        if fails(fewer := [each for each in needed if each != part]):
            needed = fewer
    return needed
