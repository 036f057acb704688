"""Sends a subscriber many WebSocket messages in one write, each framed once for all subscribers."""

from functools import lru_cache
from typing import Any

from fastapi import WebSocket
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State

FRAMES_KEPT = 1024
"""More than one delivery holds, even from hundreds of cameras."""


async def send_texts(socket: WebSocket, texts: list[str]) -> None:
    """One message for each. The server must speak `BulkProtocol`."""
    await socket.send({"type": "websocket.send", "texts": texts})


class BulkProtocol(WebSocketsSansIOProtocol):
    """ASGI takes one message at a time, and each would be framed and written for each subscriber."""

    async def send(self, message: Any) -> None:
        if "texts" not in message:
            return await super().send(message)
        await self.writable.wait()
        if self.conn.state is not State.OPEN or self.transport.is_closing():
            raise ConnectionResetError
        return self.transport.write(b"".join(map(_framed, message["texts"])))


@lru_cache(FRAMES_KEPT)
def _framed(text: str) -> bytes:
    """A server's frames are not masked, so they are the same on every connection."""
    return Frame(Opcode.TEXT, text.encode()).serialize(mask=False)
