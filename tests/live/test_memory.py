import platform

import psutil
import pytest

from oddwatch.live.memory import give_back_memory


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators need no telling")
def test_memory_that_is_freed_between_blocks_in_use_goes_back_to_the_system():
    blocks = [b"x" * size for size in [100_000] * 1000]
    blocks = blocks[::10]
    before = psutil.Process().memory_info().rss
    give_back_memory()
    assert before - psutil.Process().memory_info().rss > 50_000_000
