"""`oddwatch demo`."""

import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from oddwatch.cli.commands.serve import Host, Port, how_to_sign_in, leave
from oddwatch.cli.progress import console, progress_bars

if TYPE_CHECKING:
    from oddwatch.store.events import StoredEvent

CAMERA = "plaza"
LEARN_S = 120
"""Of drawn footage: enough for every lane to have been walked many times."""


def demo(
    seconds: Annotated[
        float | None, Option(min=0, help="Stop after this long, and print the events.")
    ] = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Learn a drawn plaza, then watch it as a live camera in which odd things happen."""
    from oddwatch.api.server import Server, address, listen
    from oddwatch.jobs.training import train
    from oddwatch.live.ingest import DEMO_URL
    from oddwatch.live.logs import start_logging
    from oddwatch.live.service import Service
    from oddwatch.settings import CameraSettings, Settings
    from oddwatch.store.events import EventFilter
    from oddwatch.video.plaza import Plaza

    with tempfile.TemporaryDirectory(prefix="oddwatch-demo-") as folder:
        models = Path(folder, "models")
        models.mkdir()
        # The user's own cameras and data play no part.
        own = {"data": Path(folder), "models": models, "cameras": {CAMERA: CameraSettings(url=DEMO_URL)}}
        settings = Settings(host=host, port=port).model_copy(update=own)
        start_logging(settings)
        with listen(settings.host, settings.port) as listener:
            console.print("Learning what is normal in a drawn plaza.")
            with progress_bars() as progress:
                normal = [Plaza(seed=1).clip(LEARN_S)]
                bundle = models / f"{CAMERA}.oddwatch"
                train(normal, out=bundle, preset="lite", progress=progress, note=console.print)
            with Service(settings) as service:
                server = Server(service)
                console.print(
                    f"Watching it at {address(listener)}; something odd happens every nine seconds."
                )
                console.print(f"To see it, {how_to_sign_in(service, address(listener))}")

                def stop_in_time(after_s: float) -> None:
                    service.started.wait()
                    threading.Event().wait(after_s)
                    server.should_exit = True

                if seconds is not None:
                    threading.Thread(target=stop_in_time, args=[seconds], daemon=True).start()
                server.run([listener])
            events = service.events.page(EventFilter(), limit=10_000)
    print("\n".join(map(_line, reversed(events))) or "No events.")
    leave()


def _line(event: "StoredEvent") -> str:
    if event.start_s is None:
        return f"{event.kind}: {event.detail}"
    span = f"{event.start_s:5.1f} s to {event.end_s:5.1f} s"
    return f"{span}  peak {event.peak_score:.2f}  {event.reason}: {event.detail}"
