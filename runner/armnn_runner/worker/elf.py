"""Reads what a shared library is called and what it needs, without loading it."""

from __future__ import annotations

import mmap
import struct
from typing import NamedTuple

_MAGIC = b"\x7fELF"
_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_NEEDED, _DT_STRTAB, _DT_SONAME = 1, 5, 14
# The file's header, a segment's header and a dynamic entry, by ELF class. Unused fields are padding.
_LAYOUTS = {
    1: ("<18xH8xII6xHHHH", "<III4xI", "<iI"),
    2: ("<18xH12xQQ6xHHHH", "<I4xQQ8xQ", "<qQ"),
}


class Damaged(Exception):
    """The text completes a sentence that starts with the file's name."""


class Library(NamedTuple):
    machine: int
    soname: str
    """The name by which others ask for it; empty if it has none."""
    needed: list[str]


class _Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int


def read_library(path: str) -> Library:
    try:
        with open(path, "rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise Damaged("is not a shared library")
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
                return _parse(content)
    except OSError as error:
        raise Damaged(f"cannot be read ({error.strerror})") from None
    except (struct.error, LookupError, StopIteration, ValueError, OverflowError):
        raise Damaged("is truncated or damaged") from None


def _parse(content: mmap.mmap) -> Library:
    header, segment, entry = _LAYOUTS[content[4]]
    machine, segments_at, sections_at, segment_size, segment_count, section_size, section_count = (
        struct.unpack_from(header, content)
    )
    segments = [
        _Segment(*struct.unpack_from(segment, content, segments_at + number * segment_size))
        for number in range(segment_count)
    ]
    # The loader maps a short file without complaint, and the process dies when it touches the missing part.
    size = max([sections_at + section_count * section_size, *(each.offset + each.size for each in segments)])
    if len(content) < size:
        raise Damaged(f"is truncated: it has {len(content):,} of {size:,} bytes")

    dynamic = next(each for each in segments if each.kind == _PT_DYNAMIC)
    entries = list(struct.iter_unpack(entry, content[dynamic.offset : dynamic.offset + dynamic.size]))
    address = dict(entries)[_DT_STRTAB]
    holder = next(s for s in segments if s.kind == _PT_LOAD and s.address <= address < s.address + s.size)
    strings_at = holder.offset + address - holder.address

    def names(wanted: int) -> list[str]:
        starts = [strings_at + value for tag, value in entries if tag == wanted]
        return [content[start : content.find(b"\0", start)].decode() for start in starts]

    return Library(machine, "".join(names(_DT_SONAME)), names(_DT_NEEDED))
