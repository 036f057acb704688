"""Keeps a long-running process from holding on to freed memory. Only glibc needs this."""

import ctypes
import os
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def limit_heaps() -> None:
    """One for each core, not eight: threads come and go with streams and bundles, and every heap fragments.

    Call it before starting threads, since glibc settles its limit at the ninth heap.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, len(os.sched_getaffinity(0)))


def give_back_memory() -> None:
    """Each heap would stay as large as its busiest moment made it."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
