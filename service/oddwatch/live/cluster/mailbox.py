"""What a node's cameras have to say, until the head collects it."""

import logging
import threading
from collections import deque
from logging.handlers import QueueHandler

from oddwatch.live.messages import ClipMade, Message, SampleMade, Scored

MAX_SCORES = 20_000
MAX_REPORTS = 5_000
MAX_CLIPS = 16
"""A head that lets any of these fill has given up on the node."""
MAX_LOG_RECORDS = 200

Letter = Message | logging.LogRecord


class Mailbox(QueueHandler):
    """Also a handler of the log, so that the service's log tells of every camera. Each kind has its own bound."""

    def __init__(self) -> None:
        super().__init__(None)  # type: ignore[arg-type]
        self._scores: deque[Letter] = deque(maxlen=MAX_SCORES)
        self._reports: deque[Letter] = deque(maxlen=MAX_REPORTS)
        self._clips: deque[Letter] = deque(maxlen=MAX_CLIPS)
        self._samples: deque[Letter] = deque(maxlen=MAX_CLIPS)
        self._records: deque[Letter] = deque(maxlen=MAX_LOG_RECORDS)
        self._filled, self._taking = threading.Event(), threading.Lock()

    def put(self, message: Message) -> None:
        if isinstance(message, Scored):
            self._scores.append(message)
        elif isinstance(message, SampleMade):
            self._samples.append(message)
        else:
            (self._clips if isinstance(message, ClipMade) else self._reports).append(message)
        self._filled.set()

    def enqueue(self, record: logging.LogRecord) -> None:
        self._records.append(record)

    def wake(self) -> None:
        self._filled.set()

    def take(self, wait_s: float) -> list[Letter]:
        """At most one clip, so that scores never wait long behind them, and never ahead of its event."""
        if not (self._clips or self._samples):
            self._filled.wait(wait_s)
        with self._taking:
            self._filled.clear()
            videos = self._clips or self._samples
            clips = [videos.popleft()] if videos else []
            boxes = self._records, self._reports, self._scores
            return [box.popleft() for box in boxes for _ in range(len(box))] + clips
