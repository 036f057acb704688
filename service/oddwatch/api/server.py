"""The web server."""

import socket
from types import FrameType

import uvicorn

from oddwatch.api.app import create_app
from oddwatch.api.framing import BulkProtocol
from oddwatch.errors import SettingsError
from oddwatch.live.service import Service

GRACE_S = 1
MAX_CLIENT_MESSAGE_BYTES = 4096
"""Subscribers have nothing to say."""


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise SettingsError(f"can't listen on {host}, port {port}: {cause}; use --host or --port") from None
    # Connections inherit this. Without it a message can wait 40 ms for the one before to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    """Where a client on this machine finds the service."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            create_app(service),
            lifespan="off",
            log_config=None,
            log_level="warning",  # At "info" it prints each WebSocket's URL, ticket and all.
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE_S,
            ws=BulkProtocol,
            ws_max_size=MAX_CLIENT_MESSAGE_BYTES,
            ws_per_message_deflate=False,  # It would compress each message once for each subscriber.
        )
        super().__init__(config)
        self._service = service

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """The cameras start only now, when a signal is sure to stop them in good order."""
        self._service.start()
        await super().startup(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn would raise the signal again as it returns, and so skip the closing of open events."""
        self.should_exit = True
