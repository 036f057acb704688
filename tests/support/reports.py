"""Events made up for tests of what stores and serves them."""

import time

from oddwatch.store.events import EventReport


def anomaly(**changes):
    at = changes.pop("at", time.time())
    usual = {
        "camera": "gate",
        "kind": "anomaly",
        "started_at": at,
        "seen_at": at,
        "start_s": 10.0,
        "peak_score": 0.8,
        "box": (40, 24, 60, 120),
        "extent": (32, 24, 64, 120),
        "size": (320, 240),
        "reason": "speed",
        "detail": "2.7 times the usual speed here",
    }
    return EventReport(**usual | changes)
