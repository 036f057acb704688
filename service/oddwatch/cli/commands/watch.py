"""`oddwatch watch`."""

import json
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from oddwatch.cli.progress import console
from oddwatch.errors import SettingsError

if TYPE_CHECKING:
    from oddwatch.settings import Settings

RECONNECT_S = 1.0
LOOPBACK = ("127.0.0.1", "[::1]", "localhost")


def watch(
    address: Annotated[
        str | None, Argument(help="The service, such as http://nas:8420.", show_default="this machine's")
    ] = None,
    camera: Annotated[list[str] | None, Option(metavar="NAME", help="Only these cameras.")] = None,
    after: Annotated[int | None, Option(min=0, metavar="SEQ", help="Replay from here; 0 for all.")] = None,
    as_json: Annotated[bool, Option("--json", help="Every change, one JSON object a line.")] = False,
    config: Annotated[Path | None, Option(metavar="FILE", help="The service's settings.")] = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="The service's data folder.")] = None,
) -> None:
    """Follow a running service's events. The token is ODDWATCH_TOKEN, or the local service's own."""
    from oddwatch.settings import Settings

    settings = Settings(config=config, data=data)
    address = address or _local_address(settings)
    address = (address if "://" in address else f"http://{address}").partition("#")[0].rstrip("/")
    for change in _changes(address, _token(settings, address), after):
        if camera and change.get("camera") not in camera:
            continue
        if as_json:
            print(json.dumps(change), flush=True)
        elif change["change"] in ("started", "ended"):
            print(_line(change), flush=True)


def _local_address(settings: "Settings") -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return f"[{host}]:{settings.port}" if ":" in host else f"{host}:{settings.port}"


def _token(settings: "Settings", address: str) -> str:
    if token := settings.read_token or settings.token:
        return token.get_secret_value()
    # The file holds this machine's admin token, which a mistyped address must not be handed.
    if address not in (f"http://{host}:{settings.port}" for host in LOOPBACK):
        raise SettingsError(
            f"set ODDWATCH_TOKEN to a token of {address}; "
            f"the one in the data folder is sent only to localhost:{settings.port}"
        )
    try:
        return (settings.data / "token").read_text().strip()
    except OSError:
        raise SettingsError(
            f"there is no token in {settings.data}; set ODDWATCH_TOKEN, or give --data"
        ) from None


def _changes(address: str, token: str, after: int | None) -> Iterator[dict[str, Any]]:
    """Endless. A connection that is lost is made again, and what was missed is replayed."""
    from websockets.exceptions import InvalidStatus, WebSocketException
    from websockets.sync.client import connect

    headers = {"Authorization": f"Bearer {token}"}
    after = _last_seq(address, headers) if after is None else after
    following = None
    while True:
        try:
            url = f"{address.replace('http', 'ws', 1)}/ws/events?after={after}"
            with connect(url, additional_headers=headers) as socket:
                console.print(f"Following {address}. Ctrl-C stops.")
                following = True
                for change in map(json.loads, socket):
                    after = change["seq"]
                    yield change
        except (OSError, WebSocketException) as error:
            # A proxy answers with 5xx while the service behind it restarts.
            if isinstance(error, InvalidStatus) and error.response.status_code < 500:
                raise _refusal(address, error.response.status_code) from None
            if following is None:
                raise _absence(address) from None
        if following:
            console.print("The connection is lost; trying again. No event will be missed.")
            following = False
        time.sleep(RECONNECT_S)


def _last_seq(address: str, headers: dict[str, str]) -> int:
    import httpx

    try:
        reply = httpx.get(f"{address}/events", params={"limit": 1}, headers=headers, timeout=30)
        if not reply.is_success:
            raise _refusal(address, reply.status_code)
        return int(reply.json()["seq"])
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError):
        raise _absence(address) from None


def _absence(address: str) -> SettingsError:
    return SettingsError(f"no oddwatch service answers at {address}; start one, or give its address")


def _refusal(address: str, status: int) -> SettingsError:
    advice = {
        401: "the token is wrong; set ODDWATCH_TOKEN to one of its tokens",
        409: "it has no event with so high a seq; was its data replaced?",
        429: "too many wrong tokens; try again in a minute",
    }
    return SettingsError(f"{address} refused: {advice.get(status, f'status {status}; is it oddwatch?')}")


def _line(event: dict[str, Any]) -> str:
    at = datetime.fromisoformat(event["ended_at"] or event["started_at"]).astimezone()
    score = "    " if event["peak_score"] is None else f"{event['peak_score']:.2f}"
    what = f"{event['camera'] or '-'}  {event['reason']}: {event['detail']}"
    return f"{at:%Y-%m-%d %H:%M:%S}  #{event['id']:<5} {event['change']:<7}  {score}  {what}"
