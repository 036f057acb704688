"""Cameras and training on a Ray cluster. Only this package imports Ray, and only `--ray` and `node` import it."""

import os
from importlib.util import find_spec

from oddwatch.errors import SettingsError

if find_spec("ray") is None:
    raise SettingsError("a cluster needs Ray; install it with: pip install 'oddwatch[ray]'")

# Ray reads these as it is imported, and a node hands them on to its processes.
os.environ.update(
    RAY_AUTH_MODE="token",
    RAY_USAGE_STATS_ENABLED="0",
    # Despite its name, this stops Ray from finding its own address by asking for the route to a public server.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    # Or a call after the connection is gone would start a new cluster.
    RAY_ENABLE_AUTO_CONNECT="0",
    # Ray's own 15 would leave cameras hardly ahead of training.
    RAY_worker_niceness="0",
    # Or a node starts a Python process for each core, and most are never used.
    RAY_enable_worker_prestart="0",
    # A camera's work never ends, so a node that is told to stop has nothing to wait for.
    RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S="0",
)
