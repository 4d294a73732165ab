"""The named whole numbers that describe one drawn operator. 0 is always the plainest."""

import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import TypeVar

Item = TypeVar("Item")
Odds = Mapping[int, float]
"""How often each value is drawn, in any unit."""


def weighted(random: Random, odds: Mapping[Item, float]) -> Item:
    """Python promises the same stream in every version only for `random()`, so nothing else is used."""
    totals = list(accumulate(odds.values()))
    return list(odds)[bisect.bisect(totals, random.random() * totals[-1])]


def one_of(random: Random, items: Sequence[Item]) -> Item:
    return items[int(random.random() * len(items))]


class Choices:
    """Draws each choice from `random`. Without one it replays the `given` ones, and takes 0 for others."""

    def __init__(self, random: Random | None = None, given: Mapping[str, int] = {}) -> None:
        self.random = random
        self.made: dict[str, int] = {}
        self._given = given

    def take(self, name: str, odds: Odds, most: int | None = None) -> int:
        """A replay may give any value up to `most`, which is by default the largest that can be drawn.

        A name that is taken again gives the same value.
        """
        if name not in self.made:
            value = weighted(self.random, odds) if self.random else self._given.get(name, 0)
            self.made[name] = min(value, max(odds) if most is None else most)
        return self.made[name]

    def flag(self, name: str, chance: float) -> bool:
        return bool(self.take(name, {0: 1 - chance, 1: chance}))
