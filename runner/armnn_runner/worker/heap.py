"""Proves that this process unmaps the memory that it frees, so that a use after free kills it."""

from __future__ import annotations

import ctypes
import errno
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

# An allocator keeps blocks of different sizes in different ways.
_SIZES = (8, 200, 3000, 50_000)
# At the kernel's limit `malloc` fails and `free` unmaps nothing. A child is only sampled, hence the margin.
_MOST_OF_LIMIT = 0.75


@lru_cache(maxsize=None)  # noqa: UP033
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.malloc.argtypes, libc.malloc.restype = [ctypes.c_size_t], ctypes.c_void_p
    libc.free.argtypes, libc.free.restype = [ctypes.c_void_p], None
    libc.write.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t]
    return libc


def unmaps_freed_memory() -> bool:
    """False under another allocator or other settings, and once the kernel has refused glibc a mapping."""
    reading, writing = os.pipe()
    try:
        return all(_is_gone_once_freed(size, writing) for size in _SIZES)
    finally:
        os.close(reading)
        os.close(writing)


def is_short_of_mappings(pid: int) -> bool:
    with suppress(OSError):
        limit = int(Path("/proc/sys/vm/max_map_count").read_text())
        return Path(f"/proc/{pid}/maps").read_bytes().count(b"\n") > _MOST_OF_LIMIT * limit
    return False


def _is_gone_once_freed(size: int, pipe: int) -> bool:
    libc = _libc()
    block = libc.malloc(size)
    libc.free(block)
    # The kernel does the reading, and so reports the fault that would kill this process.
    return bool(block) and libc.write(pipe, block, 1) < 0 and ctypes.get_errno() == errno.EFAULT
