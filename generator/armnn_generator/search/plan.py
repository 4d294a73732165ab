"""A graph as the choices that make it, and the ways to make it smaller."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from armnn_generator.authoring.draw import Link

_OF_AN_AXIS = ("size", "before", "after")


@dataclass(frozen=True)
class Step:
    """One drawn operator, with the constants and new inputs that it reads."""

    key: int
    """Seeds its data, and stays the same while other steps come and go."""
    operator: str
    choices: Mapping[str, int] = field(default_factory=dict)
    links: Mapping[str, Link] = field(default_factory=dict)
    """The operands that earlier steps supply. One whose source is gone or no longer fits becomes an input."""


@dataclass(frozen=True)
class Plan:
    seed: str
    steps: tuple[Step, ...]

    def only(self, keys: Collection[int]) -> "Plan":
        """A tensor whose step goes becomes an input of its first reader, which the others still share."""
        heirs: dict[Link, Link] = {}
        steps = []
        for step in (step for step in self.steps if step.key in keys):
            links = {}
            for name, source in step.links.items():
                own = Link(step.key, name)
                links[name] = source if source.step in keys else heirs.setdefault(source, own)
                if links[name] == own:
                    del links[name]
            steps.append(replace(step, links=links))
        return replace(self, steps=tuple(steps))

    def without(self, keys: Collection[int]) -> "Plan":
        return self.only({step.key for step in self.steps}.difference(keys))

    def bypassing(self, key: int) -> "Plan":
        """Without the step, whose readers get its main operand instead."""
        source = next((step.links.get("x") for step in self.steps if step.key == key), None)
        if source is None:
            return self

        def relinked(step: Step) -> Step:
            return replace(step, links={n: source if to.step == key else to for n, to in step.links.items()})

        return self._changing(None, relinked).without({key})

    def unlinking(self, key: int, name: str) -> "Plan":
        """With a new input as one operand of a step."""
        return self._changing(
            key, lambda step: replace(step, links={n: to for n, to in step.links.items() if n != name})
        )

    def replacing(self, new: Step) -> "Plan":
        """With this step in place of the one that has its key."""
        return self._changing(new.key, lambda step: new)

    def choosing(self, choices: Mapping[str, int], key: int | None = None) -> "Plan":
        """With these choices in one step, or in all that make them."""

        def chosen(step: Step) -> Step:
            return replace(step, choices={name: choices.get(name, old) for name, old in step.choices.items()})

        return self._changing(key, chosen)

    def without_axis(self, gone: int) -> "Plan":
        """Of one rank less, with the choices of the later axes moved up."""

        def flattened(step: Step) -> Step:
            choices = dict(step.choices)
            for name in step.choices:
                kind, _, axis = name.rpartition(" ")
                if kind in _OF_AN_AXIS and int(axis) >= gone:
                    choices[name] = step.choices.get(f"{kind} {int(axis) + 1}", 0)
            if choices.get("axis", 0) > gone:
                choices["axis"] -= 1
            return replace(step, choices={**choices, "rank": max(choices.get("rank", 0) - 1, 0)})

        return self._changing(None, flattened)

    def _changing(self, key: int | None, change: Callable[[Step], Step]) -> "Plan":
        steps = (change(step) if key in (None, step.key) else step for step in self.steps)
        return replace(self, steps=tuple(steps))

    def alone_with_other_data(self, key: int, draw: int) -> "Plan":
        return replace(self.only({key}), seed=f"{self.seed}:{draw}")

    def around(self, key: int) -> "Plan":
        """One step, with those that it reads from and those that read from it."""
        links = [(step.key, to.step) for step in self.steps for to in step.links.values()]
        return self.only({key, *(each for pair in links if key in pair for each in pair)})
