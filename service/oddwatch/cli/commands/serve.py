"""`oddwatch serve`."""

import logging
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from setproctitle import setproctitle
from typer import Option

from oddwatch.errors import SettingsError

if TYPE_CHECKING:
    from oddwatch.live.service import Service

log = logging.getLogger(__name__)

Host = Annotated[str | None, Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, Option(help="0 takes any free one.", show_default="8420")]


def serve(
    config: Annotated[Path | None, Option(metavar="FILE", help="A YAML file of settings.")] = None,
    camera: Annotated[list[str] | None, Option(metavar="NAME=URL", help="One for each camera.")] = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="Where events and media are kept.")] = None,
    models: Annotated[Path | None, Option(metavar="DIR", help="The store of bundles.")] = None,
    host: Host = None,
    port: Port = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the work over the cluster with this head.")
    ] = None,
) -> None:
    """Watch cameras, and serve their scores and events."""
    from oddwatch.settings import Settings

    cameras = _cameras(camera or [])
    if cameras:  # Any user can list a process's arguments, and these may hold passwords.
        setproctitle(shlex.join(["oddwatch", "serve", *(f"--camera={name}=***" for name in cameras)]))
    settings = Settings(
        config=config, cameras=cameras, data=data, models=models, host=host, port=port, ray=ray
    )

    from oddwatch.api.server import Server, address, listen
    from oddwatch.live.logs import start_logging
    from oddwatch.live.memory import limit_heaps
    from oddwatch.live.service import Service

    limit_heaps()
    start_logging(settings)
    with Service(settings) as service, listen(settings.host, settings.port) as listener:
        server = Server(service)
        log.info("listening on %s", address(listener))
        log.info("data in %s; bundles in %s", settings.data, settings.model_store)
        log.info("%s", how_to_sign_in(service, address(listener)))
        server.run([listener])
    leave()


def _cameras(flags: list[str]) -> dict[str, dict[str, str]]:
    cameras = {}
    for flag in flags:
        name, equals, url = flag.partition("=")
        if not equals or ":" in name:
            raise SettingsError("--camera takes NAME=URL, such as gate=rtsp://192.168.1.20/stream")
        if name in cameras:
            raise SettingsError(f'--camera names "{name}" twice')
        cameras[name] = {"url": url}
    return cameras


def how_to_sign_in(service: "Service", address: str) -> str:
    """Names the token's place, and never the token."""
    if service.settings.token:
        curl = f'curl -H "Authorization: Bearer TOKEN" {address}/cameras'
        return f"open {address} and sign in with the token that you set, or: {curl}"
    path = service.folder.token_file.resolve()
    header = f'"Authorization: Bearer $(cat {shlex.quote(str(path))})"'
    return f"open {address} and sign in with the token in {path}, or: curl -H {header} {address}/cameras"


def leave() -> NoReturn:
    """Exit without unloading the libraries, which crashes while a reader still waits for its camera."""
    sys.stdout.flush()
    logging.shutdown()
    os._exit(0)
