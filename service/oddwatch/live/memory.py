"""Returns freed memory to the system."""

import ctypes

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


def give_back_memory() -> None:
    """glibc keeps a heap for every few threads, and each would stay as large as its busiest moment made it."""
    if _TRIM:
        _TRIM(0)
