"""What an operator's `draw` function makes its random operands and options with."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from armnn_generator.authoring.builder import Operand, Span
from armnn_generator.authoring.choices import Odds, one_of
from armnn_generator.authoring.drawn_builder import DrawnBuilder, Unfit, zero_point_choice
from armnn_generator.authoring.dtypes import DType, boolean, f16, f32, i8, i16, i32, u8
from armnn_generator.authoring.oracle import CLAMPS, FUSED, Semantics

Item = TypeVar("Item")
Shape = tuple[int, ...]

TYPES = (f32, i8, u8, i16, i32, boolean, f16, DType("int8"), DType("uint8"), DType("int16"))
"""Plainest first. A type's choice is its place here, whatever the operator."""
ANY_RANK, IMAGE = range(6), (4,)


def from_rank(lowest: int, highest: int = 5) -> range:
    return range(lowest, highest + 1)


# A rank's choice is its place here: a scalar is odder than a vector.
_RANKS = (1, 2, 3, 4, 5, 0)
_RANK_ODDS = {1: 4, 2: 10, 3: 10, 4: 12, 5: 1.5, 0: 0.5}
_BATCHES = {1: 6, 2: 3, 3: 1}
_SMALL = {1: 2, 2: 3, 3: 4, 4: 4, 5: 3, 6: 2, 7: 1.5, 9: 1}
# Vector loops take 4, 8 or 16 elements, and leave the rest to other code.
_SMALL_LAST = {1: 2, 2: 4, 3: 4, 4: 3, 5: 2, 7: 1, 8: 1, 15: 0.5, 16: 0.7, 17: 1, 33: 0.3}
_REAL = dict.fromkeys((7, 10, 14, 19, 28, 38, 56), 1.0)
_REAL_LAST = dict.fromkeys((3, 8, 16, 24, 32, 40, 64, 96, 128, 255), 1.0)
_LONGEST = 4096
_MAGNITUDES, _MAGNITUDE_ODDS = (1, 8, 1 / 8), {0: 8, 1: 1, 2: 1}
_SIGNS, _SIGN_ODDS = ((-1, 1), (0, 1), (-1, 0)), {0: 12, 1: 1, 2: 1}
_MOST_PRODUCTS = 4e6
_CONNECTED = 0.85


class Link(NamedTuple):
    """A tensor that a later operator may read: the key of the step that made it, and its name there."""

    step: int
    name: str


@dataclass(frozen=True)
class Style:
    """What most operators of one graph have in common. It only weighs the draws."""

    dtype: DType = f32
    rank: int = 4
    real_size: bool = False
    zero_points: Odds = field(default_factory=lambda: {0: 1})


class Draw:
    """The `d` of a draw function. Each name is that of a choice, which shrinking lowers towards 0."""

    def __init__(
        self,
        t: DrawnBuilder,
        dtypes: Sequence[DType],
        style: Style,
        earlier: Mapping[Link, Operand],
        key: int,
        links: Mapping[str, Link],
        dequantize: Semantics,
    ) -> None:
        self.t = t
        self.links: dict[str, Link] = {}
        """The operands that are earlier tensors, by name."""
        self.fresh: dict[str, Operand] = {}
        """Those that are new inputs or constants."""
        self._choices, self._random = t.choices, t.choices.random
        self._dtypes, self._style, self._earlier, self._given_links = dtypes, style, earlier, links
        self._key, self._dequantize = key, dequantize

    def flag(self, name: str, chance: float = 0.5) -> bool:
        return self._choices.flag(name, chance)

    def number(self, name: str, low: int, high: int, *, usually_low: float = 0) -> int:
        """From low to high, both included. `usually_low` is an extra chance of the lowest."""
        count = max(high - low + 1, 1)
        odds = dict.fromkeys(range(count), (1 - usually_low) / count)
        return low + self._choices.take(name, {**odds, 0: odds[0] + usually_low})

    def choice(self, name: str, items: Sequence[Item], *, usually_first: float = 0) -> Item:
        return items[self.number(name, 0, len(items) - 1, usually_low=usually_first)]

    def size(self, name: str, *, last: bool = False) -> int:
        """The length of an axis. The `last` one holds channels."""
        if self._style.real_size:
            return self._length(name, _REAL_LAST if last else _REAL)
        return self._length(name, _SMALL_LAST if last else _SMALL)

    def axis(self, rank: int, name: str = "axis") -> int:
        """Sometimes counted from the end."""
        return self.number(name, 0, rank - 1) - rank * self.flag(f"{name} negative", 0.25)

    def activation(self) -> dict[str, Any]:
        """Never TANH, which the reference ignores."""
        return {FUSED: self.choice("activation", ("NONE", *CLAMPS), usually_first=0.4)}

    def afford(self, products: float) -> None:
        """Gives up on a layer that would take a reference kernel a large part of a second."""
        if products > _MOST_PRODUCTS:
            raise Unfit("the layer is too large")

    def data(
        self,
        ranks: Sequence[int] = ANY_RANK,
        *,
        multiples: Sequence[int] = (),
        dtypes: Sequence[DType] = (),
        **values: Any,
    ) -> Operand:
        """The main operand, whose type becomes the builder's: an earlier tensor if one fits, else a new one.

        The lengths of the first axes are `multiples` of these. `values` are keywords of `other`.
        """
        dtypes = dtypes or self._dtypes

        def fits(operand: Operand) -> bool:
            divides = all(size % unit == 0 for size, unit in zip(operand.shape, multiples, strict=False))
            return len(operand.shape) in ranks and self.t.dtype_of(operand) in dtypes and divides

        linked = self._link("x", fits, values.get("domain"), chance=0.97)
        if not linked:
            if self._random and self._earlier and self._random.random() < _CONNECTED:
                raise Unfit("it would stand apart from the rest of the graph")
            self.dtype(dtypes)
            return self._new("x", self._shape(ranks, multiples), 0.02, **values)
        self.t.dtype = self.t.dtype_of(linked)
        units = (*multiples, *[1] * len(linked.shape))
        self._choices.made |= {"type": TYPES.index(self.t.dtype), "rank": _RANKS.index(len(linked.shape))}
        self._choices.made |= {f"size {n}": size // units[n] - 1 for n, size in enumerate(linked.shape)}
        return linked

    def other(
        self,
        shape: Sequence[int],
        name: str = "y",
        *,
        like: Operand | None = None,
        span: Span | None = None,
        domain: Span | None = None,
        grid: float = 0,
    ) -> Operand:
        """A further operand of the builder's type, quantized `like` another if that is given.

        New values are from about `span`, on multiples of `grid`. Even earlier ones must be within `domain`.
        """

        def fits(operand: Operand) -> bool:
            is_alike = like is None or operand.quantization == like.quantization
            return operand.shape == tuple(shape) and self.t.dtype_of(operand) == self.t.dtype and is_alike

        linked = self._link(name, fits, domain, chance=0.45)
        return linked or self._new(name, tuple(shape), 0.4, like=like, span=span, domain=domain, grid=grid)

    def dtype(self, dtypes: Sequence[DType] = ()) -> DType:
        """Sets the builder's type, for an operator that has no main operand."""
        allowed = [each for each in TYPES if each in (dtypes or self._dtypes)]
        odds = {TYPES.index(each): 30 if each == self._style.dtype else 1 for each in allowed}
        chosen = TYPES[self._choices.take("type", odds)]
        self.t.dtype = chosen if chosen in allowed else allowed[0]
        self._choices.made["type"] = TYPES.index(self.t.dtype)
        return self.t.dtype

    def broadcastable(self, shape: Shape, *, grows: bool = True) -> Shape:
        """A shape that broadcasts with this one. If it `grows`, the result may be larger than `shape`."""
        if not self.flag("broadcast", 0.45):
            return shape
        other = [
            size if not self.flag(f"axis {n} differs", 0.4) else 3 if size == 1 and grows else 1
            for n, size in enumerate(shape)
        ]
        return tuple(other[self.number("axes fewer", 0, len(shape), usually_low=0.6) :])

    def _length(self, name: str, odds: Mapping[int, float]) -> int:
        return 1 + self._choices.take(name, {size - 1: weight for size, weight in odds.items()}, _LONGEST)

    def _shape(self, ranks: Sequence[int], multiples: Sequence[int]) -> Shape:
        odds = {_RANKS.index(rank): _RANK_ODDS[rank] + 40 * (rank == self._style.rank) for rank in ranks}
        rank = _RANKS[self._choices.take("rank", odds)]
        rank = rank if rank in ranks else _RANKS[min(odds)]
        self._choices.made["rank"] = _RANKS.index(rank)
        batches = {1: 1.0} if self._style.real_size else _BATCHES
        sizes = [
            self._length(f"size {n}", batches)
            if n == 0 and rank >= 4
            else self.size(f"size {n}", last=n == rank - 1)
            for n in range(rank)
        ]
        return tuple(size * unit for size, unit in zip(sizes, (*multiples, *[1] * rank), strict=False))

    def _link(
        self, name: str, fits: Callable[[Operand], bool], domain: Span | None, chance: float
    ) -> Operand | None:
        # Shrinking may leave one new input as several operands.
        tensors = {**self._earlier, **{Link(self._key, own): each for own, each in self.fresh.items()}}

        def is_usable(source: Link) -> bool:
            if source not in tensors or not fits(tensors[source]):
                return False
            values = self.t.values_of(tensors[source]) if domain else None
            return not domain or values is None or (domain[0] <= values.min() and values.max() <= domain[1])

        source = self._given_links.get(name)
        if self._random and self._random.random() < chance:
            usable = list(filter(is_usable, self._earlier))
            # Mostly a chain, since optimizers look at neighbours.
            is_chain = name == "x" and self._random.random() < 0.75
            source = None if not usable else usable[-1] if is_chain else one_of(self._random, usable)
        if source is None or not is_usable(source):
            return None
        self.links[name] = source
        self._note_values(name, tensors[source])
        return tensors[source]

    def _note_values(self, name: str, operand: Operand) -> None:
        """Makes the choices that give a new input like this tensor, for when its own step is taken away."""
        values = self.t.values_of(operand)
        low, high = float(values.min()), float(values.max())
        largest = max(-low, high)
        self._choices.made |= {
            f"{name} zero point": zero_point_choice(self.t.dtype_of(operand), operand.quantization),
            f"{name} magnitude": 1 if largest > 12 else 2 if largest < 1 else 0,
            f"{name} sign": 1 if low >= 0 else 2 if high <= 0 else 0,
            f"{name} constant": int(self.t.tensor_of(operand).data is not None),
        }

    def _span(self, name: str, span: Span | None) -> Span | None:
        if self.t.dtype == boolean or span:
            return span
        if self.t.dtype not in (f32, f16) and not self.t.dtype.quantized:
            return (0, 20) if self.t.dtype.name == "uint8" else (-20, 20)
        reach = 4 * _MAGNITUDES[self._choices.take(f"{name} magnitude", _MAGNITUDE_ODDS)]
        low, high = _SIGNS[self._choices.take(f"{name} sign", _SIGN_ODDS)]
        return low * reach, high * reach

    def _new(
        self,
        name: str,
        shape: Shape,
        constant_chance: float,
        *,
        like: Operand | None = None,
        span: Span | None = None,
        domain: Span | None = None,
        grid: float = 0,
    ) -> Operand:
        self.afford(20 * math.prod(shape))
        t, span = self.t, self._span(name, span or domain)
        t.role = name
        constant = self.flag(f"{name} constant", constant_chance)
        may_be_packed = constant and t.dtype == f32 and not domain
        stored = (
            self.choice(f"{name} stored as", (f32, f16, i8), usually_first=0.75) if may_be_packed else f32
        )
        if stored == f32:
            made = t.input(*shape, span=span, like=like, grid=grid, constant=constant)
        else:
            made = t.apply(self._dequantize, t.input(*shape, span=span, dtype=stored, constant=True))
        t.role = "weights"
        self.fresh[name] = made
        return made


Draws = Callable[[Draw], Any]
"""Returns an operator's operands and then, optionally, a dict of keywords, as a case's recipe does."""
