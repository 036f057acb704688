"""How long the inbox takes to open in Chromium with 100 stored events, and with 100,000.

    python benchmarks/inbox.py

The two services are timed in turns, so that a busy machine slows both alike.
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from oddwatch.store.database import Database
from oddwatch.store.tables import events
from support.browser import chromium, visiting
from support.reports import anomaly
from support.service import serving

COUNTS = 100, 100_000
RETENTION_S = 13 * 86_400
ROUNDS = 15
FILTERS = (
    "",
    "?verdict=none",
    "?camera=camera-1&reason=speed",
    "?days=7",
    "?camera=camera-1&verdict=real&days=1",
)
OPEN = """(hash) => new Promise((resolve) => {
    const began = performance.now();
    const shown = () => document.querySelector(".inbox") ? resolve(performance.now() - began) : setTimeout(shown);
    location.hash = hash;
    shown();
})"""


def store_events(folder: Path, count: int) -> None:
    now = time.time()
    reports = (
        anomaly(at=now - RETENTION_S * (1 - number / count), camera=f"camera-{number % 2}", state="ended")
        for number in range(count)
    )
    (folder / "data").mkdir()
    database = Database(folder / "data/oddwatch.db")
    with database.writing() as connection:
        connection.execute(events.insert(), [asdict(report) | {"seq": 0} for report in reports])
    database.close()


def main() -> None:
    with ExitStack() as stack:
        browser, pages = stack.enter_context(chromium()), []
        for count in COUNTS:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            store_events(folder, count)
            pages.append(stack.enter_context(visiting(browser, stack.enter_context(serving(folder)))))
        print(f"{'filter':<40}{COUNTS[0]:>10,}{COUNTS[1]:>10,}   ratio  (median ms)")
        for query in FILTERS:
            times_ms: list[list[float]] = [[] for _ in pages]
            for _ in range(ROUNDS):
                for page, times in zip(pages, times_ms, strict=True):
                    page.goto("/#/alerts")
                    page.get_by_role("heading", name="Alerts", exact=True).wait_for()
                    times.append(page.evaluate(OPEN, f"#/events{query}"))
            few, many = map(statistics.median, times_ms)
            print(f"{query or 'none':<40}{few:>10.0f}{many:>10.0f}{many / few:>8.2f}")


if __name__ == "__main__":
    main()
