"""Many WebSocket subscribers that cost their own machine next to nothing."""

import threading
from contextlib import ExitStack, contextmanager, suppress
from socket import create_connection

from websockets.client import ClientProtocol
from websockets.uri import parse_uri

READ_EVERY_S = 0.25


@contextmanager
def idle_subscribers(client, paths):
    """One for each path. They read now and then, and only count the results. Gives a function for the counts.

    They answer no ping, so the service drops them after 40 s.
    """
    counts, stopping = [0] * len(paths), threading.Event()

    def subscribe(path):
        protocol = ClientProtocol(parse_uri(client.address.replace("http", "ws", 1) + path))
        request = protocol.connect()
        request.headers["Authorization"] = client.headers["Authorization"]
        socket = create_connection((protocol.uri.host, protocol.uri.port))
        socket.sendall(request.serialize())
        assert socket.recv(12) == b"HTTP/1.1 101"
        socket.setblocking(False)
        return socket

    def read():
        for number, socket in enumerate(sockets):
            with suppress(BlockingIOError):
                while received := socket.recv(1 << 18):
                    counts[number] += received.count(b'{"frame"')
        return counts

    def keep_reading():
        while not stopping.wait(READ_EVERY_S):
            read()

    def final_counts():
        stopping.set()
        reader.join()
        return read()

    with ExitStack() as stack:
        sockets = [stack.enter_context(subscribe(path)) for path in paths]
        reader = threading.Thread(target=keep_reading, daemon=True)
        reader.start()
        stack.callback(final_counts)
        yield final_counts
