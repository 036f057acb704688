"""One machine of a cluster: Ray's own processes, less those that talk to the outside."""

import ipaddress
import logging
import socket
import tempfile
import time
from pathlib import Path
from typing import Any, NoReturn

from ray._common.network_utils import build_address
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray._private.parameter import RayParams

from oddwatch.errors import OddwatchError, SettingsError
from oddwatch.live.cluster.joining import route_to, token_explained

log = logging.getLogger(__name__)

OBJECT_STORE_BYTES = 500_000_000
"""Only bundles and clips pass through it. Ray would take a third of the memory."""
WATCH_EVERY_S = 1.0


class _QuietNode(Node):
    def start_api_server(self, **options: Any) -> None:
        """`ray start` always runs this server. Even with usage statistics off, it asks the clouds' metadata
        addresses where it is, and reports to Ray's makers."""


def run_node(*, join: str | None, host: str | None, port: int, name: str, cpus: int | None) -> NoReturn:
    """The head, unless it joins one. Its processes end with this one."""
    seen_as = route_to(join) if join else "127.0.0.1"
    own_address = _own_address(host or seen_as, 0 if join else port)
    parameters = RayParams(
        gcs_address=join,
        gcs_server_port=None if join else port,
        node_ip_address=own_address,
        node_name=name,
        num_cpus=cpus,
        object_store_memory=OBJECT_STORE_BYTES,
        temp_dir=str(Path(tempfile.gettempdir(), "ray")),
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
    )
    try:
        with token_explained():
            ensure_token_if_auth_enabled(create_token_if_missing=not join)
            node = _QuietNode(parameters, head=not join)
    except (OSError, RuntimeError, ValueError) as error:
        raise SettingsError(f"Ray could not start: {' '.join(str(error).split())[:300]}") from None
    if join:
        log.info('node "%s" has joined %s', name, join)
    else:
        log.info('node "%s" is the head, at %s', name, build_address(own_address, port))
    while not node.dead_processes():
        time.sleep(WATCH_EVERY_S)
    raise OddwatchError(f"Ray has stopped, as it does when the head is gone; see {node.get_logs_dir_path()}")


def _own_address(host: str, port: int) -> str:
    try:
        address = host if ":" in host else socket.gethostbyname(host)
        socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise SettingsError(f"can't listen on {host}, port {port}: {cause}; use --host or --port") from None
    if ipaddress.ip_address(address).is_unspecified:
        raise SettingsError(f"--host takes the address at which the other machines find this one, not {host}")
    return address
