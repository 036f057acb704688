"""Small videos made on the spot, and cameras that are only a socket."""

import socket
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import numpy as np

from oddwatch.errors import SourceError
from oddwatch.video.sources import open_source


def card(index=0, width=96, height=64):
    """A BGR picture that no turn or flip leaves the same, with a square that moves with the index."""
    image = np.empty((height, width, 3), np.uint8)
    image[:] = np.linspace(0, 255, width)[None, :, None]
    image[: height // 3, : width // 3] = (60, 90, 200)
    left = 2 * index % (width - 8)
    image[height - 16 : height - 8, left : left + 8] = 128
    return image


def encode(path, images, *, times_s=None, codec="libx264", pix_fmt="yuv420p", prepare=None, **options):
    """`prepare` is given the stream, to set its properties. Other keywords are the encoder's options."""
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(codec, rate=25, options=options)
        context = stream.codec_context
        context.height, context.width = images[0].shape[:2]
        context.pix_fmt, context.time_base, context.thread_count = pix_fmt, Fraction(1, 25), 1
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame = frame.reformat(format=pix_fmt, dst_color_range=context.color_range)
            frame.pts = index if times_s is None else round(times_s[index] * 25)
            frame.time_base = context.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def cards(path, count=30, width=96, height=64, **options):
    return encode(path, [card(index, width, height) for index in range(count)], **options)


def frames_of(source, **options):
    (clip,) = open_source(source, **options)
    return list(clip.frames())


def until_error(frames):
    """A camera's frames, and the error that ended them."""
    seen = []
    try:
        seen.extend(frames)
    except SourceError as error:
        return seen, error
    raise AssertionError("a camera's frames ended without an error")


def difference(picture, image):
    """The mean absolute difference between a picture at its own size and a BGR array."""
    assert picture.size == (image.shape[1], image.shape[0])
    return np.abs(picture.bgr(picture.size).astype(int) - image).mean()


@contextmanager
def socket_camera(reply=b"", *, hang_up=False, requests=None, tls=None):
    """Sends every client the same bytes, then stays silent or hangs up. Gives its HOST:PORT."""
    clients = []

    def serve():
        with suppress(OSError):
            while True:
                answer(server.accept()[0])

    def answer(client):
        with suppress(OSError):
            clients.append(client := tls.wrap_socket(client, server_side=True) if tls else client)
            request = client.recv(65536)
            if requests is not None:
                requests.append(request)
            client.sendall(reply)
            if hang_up:
                client.shutdown(socket.SHUT_WR)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.getsockname()[1]}"
        finally:
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
            for client in clients:
                client.close()
