"""Alerts out: MQTT, webhooks and Apprise."""
