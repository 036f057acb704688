"""One machine of a cluster: Ray's own processes, less those that talk to the outside."""

import ipaddress
import logging
import shutil
import signal
import socket
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import psutil  # type: ignore[import-untyped,unused-ignore]
from ray._common.network_utils import build_address, is_localhost
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray._private.parameter import RayParams

from oddwatch.errors import OddwatchError, SettingsError
from oddwatch.live.cluster.joining import route_to, token_explained
from oddwatch.live.cluster.premises import clear_abandoned

log = logging.getLogger(__name__)

OBJECT_STORE_BYTES = 500_000_000
"""Only bundles and clips pass through it. Ray would take a third of the memory."""
WATCH_EVERY_S = 1.0
END_S = 3.0


class _QuietNode(Node):
    def start_api_server(self, **options: Any) -> None:
        """`ray start` always runs this server. Even with usage statistics off, it asks the clouds' metadata
        addresses where it is, and reports to Ray's makers."""


def run_node(*, join: str | None, host: str | None, port: int, name: str, cpus: int | None) -> None:
    """The head, unless it joins one. Returns when it is told to stop. Its processes end with this one."""
    seen_as = route_to(join) if join else "127.0.0.1"
    own_address = _own_address(host or seen_as, 0 if join else port)
    # Ray lets every user write to its folders, so they go inside a private one.
    folder = Path(tempfile.mkdtemp(prefix="ray-"))
    parameters = RayParams(
        gcs_address=join,
        gcs_server_port=None if join else port,
        node_ip_address=own_address,
        node_name=name,
        num_cpus=cpus,
        object_store_memory=OBJECT_STORE_BYTES,
        temp_dir=str(folder / "ray"),
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
    )
    try:
        with token_explained():
            ensure_token_if_auth_enabled(create_token_if_missing=not join)
            node = _QuietNode(parameters, head=not join)
    except (OSError, RuntimeError, ValueError) as error:
        raise SettingsError(f"Ray could not start: {' '.join(str(error).split())[:300]}") from None
    finally:
        with suppress(OSError):  # Only if Ray never got as far as a log.
            folder.rmdir()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if join:
        log.info('node "%s" has joined %s', name, join)
    else:
        log.info('node "%s" is the head, at %s', name, build_address(own_address, port))
    with suppress(KeyboardInterrupt):
        _watch(node)
    shutil.rmtree(folder, ignore_errors=True)


def _watch(node: Node) -> NoReturn:
    """However its actors end, their footage does not stay."""
    try:
        while not node.dead_processes():
            clear_abandoned()
            time.sleep(WATCH_EVERY_S)
        raise OddwatchError(
            f"Ray has stopped, as it does when the head is gone; see {node.get_logs_dir_path()}"
        )
    finally:
        processes = psutil.Process().children(recursive=True)
        node.kill_all_processes(check_alive=False, allow_graceful=True)
        psutil.wait_procs(processes, END_S)
        clear_abandoned()


def _own_address(host: str, port: int) -> str:
    try:
        address = host if ":" in host else socket.gethostbyname(host)
        socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise SettingsError(f"can't listen on {host}, port {port}: {cause}; use --host or --port") from None
    found = ipaddress.ip_address(address)
    # Debian gives its host's name 127.0.1.1. No other machine reaches that, yet Ray would listen everywhere.
    if found.is_unspecified or (found.is_loopback and not is_localhost(address)):
        raise SettingsError(
            f"--host takes the address at which the other machines find this one, not {address}"
        )
    return address
