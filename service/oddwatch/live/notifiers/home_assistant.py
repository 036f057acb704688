"""A camera's retained MQTT topics: its state, and what makes it a device in Home Assistant."""

import hashlib
import json
from typing import Any, get_args

from oddwatch.live.messages import CameraStatus
from oddwatch.settings import MqttSettings
from oddwatch.store.events import Kind

BLIND = ("connecting", "offline", "failed", "paused")
"""In these states, "no alert" would be a false comfort, so the alert sensor is unavailable instead."""


def retained(status: CameraStatus, settings: MqttSettings) -> dict[str, str]:
    """Payloads by topic."""
    base = f"{settings.topic}/cameras/{status.camera}"
    state = {"state": status.state, "cause": status.cause, "alert": status.alert}
    return _discovery(status.camera, base, settings) | {
        f"{base}/availability": "offline" if status.state in BLIND else "online",
        f"{base}/state": json.dumps(state),
    }


def _discovery(camera: str, base: str, settings: MqttSettings) -> dict[str, str]:
    if not settings.discovery:
        return {}
    # Home Assistant takes only ASCII letters, digits, _ and - here, and a camera's name may hold more.
    node = f"oddwatch_{hashlib.sha256(base.encode()).hexdigest()[:12]}"
    service_up = {"topic": f"{settings.topic}/status"}
    common = {
        "device": {"identifiers": [node], "name": camera, "manufacturer": "oddwatch"},
        "availability": [service_up],
        "availability_mode": "all",
    }
    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("binary_sensor", "alert"): {
            "device_class": "problem",
            "state_topic": f"{base}/state",
            "value_template": "{{ 'ON' if value_json.alert else 'OFF' }}",
            "availability": [service_up, {"topic": f"{base}/availability"}],
        },
        ("sensor", "state"): {
            "state_topic": f"{base}/state",
            "value_template": "{{ value_json.state }}",
            "json_attributes_topic": f"{base}/state",
        },
        ("event", "event"): {"state_topic": f"{base}/event", "event_types": get_args(Kind)},
        ("image", "snapshot"): {"image_topic": f"{base}/snapshot", "content_type": "image/jpeg"},
    }
    return {
        f"{settings.discovery_topic}/{component}/{node}/{name}/config": json.dumps(
            common | {"name": name.capitalize(), "unique_id": f"{node}_{name}"} | own
        )
        for (component, name), own in entities.items()
    }
