"""The service's Prometheus metrics, read from the cameras' latest statuses when they are asked for."""

from collections.abc import Callable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from oddwatch.live.journal import Journal
from oddwatch.live.messages import CameraState, CameraStatus

LAG_BUCKETS_S = (0.01, 0.02, 0.033, 0.067, 0.133, 0.267, 0.5, 1, 2, 5)
_OF_EACH_CAMERA = (
    (GaugeMetricFamily, "fps", "fps", "Frames scored each second"),
    (GaugeMetricFamily, "lag_seconds", "lag_s", "From the last frame's decoding to its result"),
    (GaugeMetricFamily, "detector_slowdown", "detector_slowdown", "How many times less often it runs"),
    (CounterMetricFamily, "frames_scored", "frames_scored", "Frames scored"),
    (CounterMetricFamily, "frames_dropped", "frames_dropped", "Frames dropped because scoring was behind"),
    (CounterMetricFamily, "reconnects", "reconnects", "Attempts to connect again"),
)


class Metrics(Collector):
    def __init__(self, statuses: Callable[[], list[CameraStatus]], journal: Journal) -> None:
        self._statuses = statuses
        self._journal = journal
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.lag_s = Histogram(
            "oddwatch_frame_lag_seconds",
            "From a frame's decoding to its result, over all cameras",
            buckets=LAG_BUCKETS_S,
            registry=self.registry,
        )

    def collect(self) -> Iterator[Metric]:
        statuses = self._statuses()
        for family, name, attribute, meaning in _OF_EACH_CAMERA:
            metric = family(f"oddwatch_camera_{name}", meaning, labels=["camera"])
            for status in statuses:
                metric.add_metric([status.camera], getattr(status, attribute))
            yield metric

        states = GaugeMetricFamily("oddwatch_camera_state", "1 for its state", labels=["camera", "state"])
        models = GaugeMetricFamily("oddwatch_camera_model", "In use", labels=["camera", "model", "version"])
        stages = CounterMetricFamily(
            "oddwatch_camera_stage_seconds", "Time spent", labels=["camera", "stage"]
        )
        for status in statuses:
            for state in get_args(CameraState):
                states.add_metric([status.camera, state], state == status.state)
            if status.model and status.model_version:
                models.add_metric([status.camera, status.model, status.model_version], 1)
            for stage, spent_s in status.stage_s.items():
                stages.add_metric([status.camera, stage], spent_s)
        yield from (states, models, stages)

        events = CounterMetricFamily("oddwatch_events", "Events stored", labels=["camera", "kind"])
        for labels, count in self._journal.started.copy().items():
            events.add_metric(labels, count)
        yield events
        yield CounterMetricFamily("oddwatch_reports_lost", "Changes never stored", self._journal.lost)
        yield GaugeMetricFamily("oddwatch_storage_ok", "0 while writes fail", self._journal.fault is None)
