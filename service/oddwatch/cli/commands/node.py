"""`oddwatch node`."""

import socket
from typing import Annotated

from typer import Option

RAY_PORT = 6379


def node(
    join: Annotated[
        str | None, Option(metavar="HOST:PORT", help="The head to join. Without it, this is the head.")
    ] = None,
    host: Annotated[
        str | None,
        Option(
            help="Where the other machines find this one.",
            show_default="127.0.0.1 for a head, else the address that reaches it",
        ),
    ] = None,
    port: Annotated[int, Option(min=1, max=65535, help="The head's.")] = RAY_PORT,
    cpus: Annotated[
        int | None,
        Option(min=0, help="The cores to offer. 0 keeps cameras and training away.", show_default="all"),
    ] = None,
    name: Annotated[
        str | None, Option(help="As the API and the log call it.", show_default="the host's name")
    ] = None,
) -> None:
    """Make this machine a node of a cluster, for `serve --ray`."""
    from oddwatch.live.logs import start_logging
    from oddwatch.settings import Settings

    settings = Settings(ray=join)
    start_logging(settings)

    from oddwatch.live.cluster.node import run_node

    run_node(join=join and settings.ray, host=host, port=port, name=name or socket.gethostname(), cpus=cpus)
