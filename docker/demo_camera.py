"""The compose file's demo: the drawn plaza as an RTSP camera, which the service watches while this runs.

Usage: demo_camera.py STREAM_URL SERVICE_URL
"""

import signal
import sys
import time

import av
import httpx

import oddwatch
from oddwatch.cli.commands.demo import LEARN_S
from oddwatch.settings import Settings
from oddwatch.video.plaza import DEMO, Plaza

NAME = "demo-plaza"
"""Of the camera and of its bundle."""


def publish(url: str) -> None:
    fps = round(DEMO.fps)
    with av.open(url, "w", format="rtsp", container_options={"rtsp_transport": "tcp"}) as output:
        stream = output.add_stream(
            "libx264", fps, {"preset": "veryfast", "tune": "zerolatency", "g": str(fps)}
        )
        stream.codec_context.width, stream.codec_context.height = DEMO.size
        began_s = time.monotonic()
        for frame in DEMO.clip().frames():
            time.sleep(max(0, began_s + frame.time_s - time.monotonic()))
            picture = av.VideoFrame.from_ndarray(frame.picture.bgr(DEMO.size), format="bgr24")
            output.mux(stream.encode(picture))


def main(stream_url: str, service_url: str) -> None:
    settings = Settings()
    bundle = settings.model_store / f"{NAME}.oddwatch"
    if not bundle.exists():
        oddwatch.train(Plaza(seed=1).clip(LEARN_S), out=bundle, preset="lite")

    token = settings.token.get_secret_value() if settings.token else (settings.data / "token").read_text()
    headers = {"Authorization": f"Bearer {token.strip()}"}
    with httpx.Client(base_url=service_url, headers=headers, timeout=60, trust_env=False) as service:
        added = service.post("/cameras", json={"name": NAME, "url": stream_url})
        if added.status_code != httpx.codes.CONFLICT:  # A run that was killed leaves its camera behind.
            added.raise_for_status()
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            publish(stream_url)
        finally:
            service.delete(f"/cameras/{NAME}")


if __name__ == "__main__":
    main(*sys.argv[1:])
