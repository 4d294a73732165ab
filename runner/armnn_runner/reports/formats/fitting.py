"""Fits Markdown into a GitHub comment, and so into a job summary, and says what was cut."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

LIMIT = 65_536
"""GitHub counts a comment's characters. This counts bytes, which are never fewer."""
DECISION, WORST, OTHER = range(3)
"""The order in which sections get room."""


class Section(NamedTuple):
    """A part of a document that can end after any of its pieces."""

    name: str
    """What its pieces are, in the plural."""
    pieces: Sequence[str]
    """Each starts with the line breaks that come before it."""
    rank: int


def section(
    name: str, items: Iterable[str], *, lead: Iterable[str] = (), gap: str = "\n\n", rank: int = OTHER
) -> Section:
    """`lead` is the paragraphs before the first item, which go if that goes."""
    first, *others = list(items) or [""]
    opening = "".join(f"\n\n{block}" for block in (*lead, first))
    return Section(name, [opening, *(gap + item for item in others)] if first else [], rank)


def fitted(sections: Iterable[Section], remedy: str) -> str:
    """`remedy` is a sentence on where to find what was cut."""
    present = [each for each in sections if each.pieces]
    whole = _joined(piece for each in present for piece in each.pieces)
    if _size(whole) <= LIMIT:
        return whole
    longest_notice = _notice(present, [0] * len(present), remedy)
    counts = _counts(present, LIMIT - _size(longest_notice))
    kept = [piece for each, count in zip(present, counts, strict=True) for piece in each.pieces[:count]]
    return _joined([*kept, _notice(present, counts, remedy)])


def _counts(sections: Sequence[Section], room: int) -> list[int]:
    """How many pieces of each to keep. All first get a share, so that a long one crowds out no other."""
    counts = [0] * len(sections)
    by_rank = sorted(range(len(sections)), key=lambda index: sections[index].rank)
    for allowance in (room // (2 * len(sections)), room):
        for index in by_rank:
            taken = 0
            for size in map(_size, sections[index].pieces[counts[index] :]):
                if size > room or taken >= allowance:
                    break
                counts[index] += 1
                taken += size
                room -= size
    return counts


def _notice(sections: Sequence[Section], counts: Sequence[int], remedy: str) -> str:
    cuts = (
        f"{len(each.pieces) - count:,} of {len(each.pieces):,} {each.name}"
        for each, count in zip(sections, counts, strict=True)
        if count < len(each.pieces)
    )
    return f"\n\n> **Cut to fit GitHub:** {'; '.join(cuts)}. {remedy}"


def _joined(pieces: Iterable[str]) -> str:
    return "".join(pieces).lstrip("\n") + "\n"


def _size(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))
