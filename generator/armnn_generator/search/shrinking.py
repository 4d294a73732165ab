"""Shrinks a failing graph to the fewest operators, smallest shapes and plainest options that still fail."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from armnn_generator.authoring.draw import TYPES, Link
from armnn_generator.search.drawing import Graph, build
from armnn_generator.search.plan import Plan, Step

FirstFailing = Callable[[Sequence[Graph]], Graph | None]
Edit = Callable[[Plan], Plan]

# An operator that only has to be there is replaced by one of these, so that its failures look alike.
PLAINEST = "RELU"
_STAND_INS, _PLAIN_COMPARISONS = (PLAINEST, "CONV_2D"), ("LESS", "EQUAL")
_COMPARISONS = (*_PLAIN_COMPARISONS, "NOT_EQUAL", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
_OF_THE_INPUT = ("type", "rank", "size ", "x ")
_AT_A_TIME, _OTHER_DATA = 6, 6


def _complexity(plan: Plan) -> tuple[int, ...]:
    """Each accepted edit lowers it, so shrinking ends."""
    oddness = [(*_STAND_INS, *_PLAIN_COMPARISONS, step.operator).index(step.operator) for step in plan.steps]
    values = [value for step in plan.steps for value in step.choices.values()]
    return len(plan.steps), sum(oddness), sum(len(step.links) for step in plan.steps), sum(values)


def _fewer_steps(plan: Plan) -> Iterator[Edit]:
    for step in plan.steps:
        yield partial(Plan.only, keys={step.key})
    for first, second in combinations(plan.steps, 2):
        sources = {*first.links.values()}
        if any(to.step == first.key or to in sources for to in second.links.values()):
            yield partial(Plan.only, keys={first.key, second.key})
    for step in reversed(plan.steps):
        yield partial(Plan.without, keys={step.key})
        yield partial(Plan.bypassing, key=step.key)
    # With few elements, another operator may be needed only for the values that it happens to give.
    for step in plan.steps if len(plan.steps) == 2 else ():
        yield from (partial(Plan.alone_with_other_data, key=step.key, draw=n) for n in range(_OTHER_DATA))


def _plainer_groups(plan: Plan) -> Iterator[Edit]:
    """Most choices play no part, so many are tried at once. Some matter only if they stay alike."""

    def plain(names: Iterable[str], key: int | None = None) -> Edit:
        return partial(Plan.choosing, choices=dict.fromkeys(names, 0), key=key)

    names = {name for step in plan.steps for name in step.choices} - {"type"}
    sizes = {name for name in names if name.startswith("size ")}
    yield plain(names - {"rank"} - sizes)
    yield plain(sizes)
    yield plain(name for name in names if name.endswith(("zero point", "scale")))
    for step in plan.steps:
        yield plain(
            (name for name in step.choices if not name.startswith((*_OF_THE_INPUT, "output "))), step.key
        )


def _plainer_structure(plan: Plan) -> Iterator[Edit]:
    for step in plan.steps if len(plan.steps) > 1 else ():
        for name in step.links:
            yield partial(Plan.unlinking, key=step.key, name=name)
        yield from (partial(Plan.replacing, new=new) for new in _stand_ins(plan, step))


def _stand_ins(plan: Plan, step: Step) -> Iterator[Step]:
    """Each reads one of the step's operands, or a new input that is like its main one or like its result."""

    def chosen(of: Step, starts: tuple[str, ...]) -> dict[str, int]:
        return {name: value for name, value in of.choices.items() if name.startswith(starts)}

    readers = [each for each in plan.steps if each.links.get("x") == Link(step.key, "output 0")]
    inputs = [chosen(each, _OF_THE_INPUT) | chosen(step, ("output 0 ",)) for each in (step, *readers)]
    if step.operator in _COMPARISONS:
        yield from (replace(step, operator=operator) for operator in _PLAIN_COMPARISONS)
    for operator in _STAND_INS:
        yield from (Step(step.key, operator, inputs[0], {"x": source}) for source in step.links.values())
        yield from (Step(step.key, operator, choices) for choices in inputs)


def _fewer_axes(plan: Plan) -> Iterator[Edit]:
    for axis in reversed(range(max(step.choices.get("rank", 0) for step in plan.steps))):
        yield partial(Plan.without_axis, gone=axis)


def _lower_choices(plan: Plan) -> Iterator[Edit]:
    for step in plan.steps:
        for name, value in step.choices.items():
            lower = {
                each for each in (0, 1, 2, value // 2, value - 1) if 0 <= each < value and name != "type"
            }
            yield from (partial(Plan.choosing, choices={name: each}, key=step.key) for each in sorted(lower))


def _plainer_types(plan: Plan) -> Iterator[Edit]:
    """A failure that needs its zero point stays quantized, even if float32 has a fault in the same place."""
    chosen = [name for step in plan.steps for name, value in step.choices.items() if value]
    needs_zero_point = any(name.endswith("zero point") for name in chosen)
    for choice, dtype in enumerate(TYPES[: max(step.choices.get("type", 0) for step in plan.steps)]):
        if dtype.quantized or not needs_zero_point:
            yield partial(Plan.choosing, choices={"type": choice})


# Stand-ins come before sizes are lowered, since a fault can hide in an element or two.
_PASSES = (_fewer_steps, _plainer_structure, _plainer_groups, _fewer_axes, _lower_choices, _plainer_types)


class _Shrinker:
    def __init__(self, start: Graph, first_failing: FirstFailing, most_tries: int) -> None:
        self.best = start
        self._first_failing, self._most_tries = first_failing, most_tries
        self._tried: set[str] = set()

    def sweep(self, edits: Iterable[Edit]) -> None:
        """Tries each edit once, on the graph as the earlier ones have left it."""
        waiting = deque(edits)
        while waiting and len(self._tried) < self._most_tries:
            some: dict[Graph, Edit] = {}
            while waiting and len(some) < _AT_A_TIME:
                edit = waiting.popleft()
                if graph := self._simpler(edit):
                    some[graph] = edit
            graphs = list(some)
            found = self._first_failing(graphs) if graphs else None
            end = graphs.index(found) + 1 if found else len(graphs)
            self._tried.update(repr(graph.plan) for graph in graphs[:end])
            waiting.extendleft(some[graph] for graph in reversed(graphs[end:]))
            self.best = found or self.best

    def _simpler(self, edit: Edit) -> Graph | None:
        current = self.best.plan
        edited = edit(current)
        graph = build(edited) if edited != current else None
        is_simpler = graph and _complexity(graph.plan) < _complexity(current)
        return graph if graph and is_simpler and repr(graph.plan) not in self._tried else None


def shrink(start: Graph, first_failing: FirstFailing, most_tries: int) -> Graph:
    shrinker = _Shrinker(start, first_failing, most_tries)
    before = None
    while before is not shrinker.best:
        before = shrinker.best
        for edits in _PASSES:
            shrinker.sweep(edits(shrinker.best.plan))
    return shrinker.best
