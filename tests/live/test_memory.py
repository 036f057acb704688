import os
import subprocess
import sys

MANY_THREADS = """
import ctypes, threading
from oddwatch.live.memory import limit_heaps

limit_heaps()
everyone = threading.Barrier(40)
threads = [threading.Thread(target=lambda: (bytearray(4096), everyone.wait())) for _ in range(40)]
for thread in threads:
    thread.start()
ctypes.CDLL(None).malloc_stats()
"""


def test_threads_share_one_heap_for_each_core():
    report = subprocess.run([sys.executable, "-c", MANY_THREADS], capture_output=True, text=True, check=True)

    assert 1 <= report.stderr.count("Arena ") <= len(os.sched_getaffinity(0))
