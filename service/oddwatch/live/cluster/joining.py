"""Reaching a cluster's head, with a plain message for each way in which that fails."""

import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

import ray
from ray.exceptions import AuthenticationError

from oddwatch.errors import SettingsError

log = logging.getLogger(__name__)

WAIT_S = 30.0
"""The head may have been started at the same moment."""
RETRY_S = 0.5


def route_to(address: str, wait_s: float = WAIT_S) -> str:
    """This machine's address as the head sees it, once the head answers."""
    host, _, port = address.rpartition(":")
    deadline_s, told = time.monotonic() + wait_s, False
    while True:
        try:
            with socket.create_connection((host.strip("[]"), int(port)), wait_s) as connection:
                return connection.getsockname()[0]
        except OSError as error:
            if time.monotonic() >= deadline_s:
                raise SettingsError(
                    f"no cluster answers at {address}: {error.strerror or error}; start its head with `oddwatch node`"
                ) from None
        if not told:
            log.info("waiting for the cluster's head at %s", address)
        told = True
        time.sleep(RETRY_S)


@contextmanager
def token_explained() -> Iterator[None]:
    try:
        yield
    except AuthenticationError:
        raise SettingsError(
            "the cluster's token is missing or wrong, or the cluster runs without one; "
            "copy ~/.ray/auth_token from the head, or set RAY_AUTH_TOKEN alike on every machine"
        ) from None


def connect(address: str) -> None:
    """For as long as this process lives. Ray ends the actors that it made when it is gone."""
    route_to(address)
    try:
        with token_explained():
            ray.init(address, log_to_driver=False, configure_logging=False, ignore_reinit_error=True)
    except (ConnectionError, RuntimeError) as error:
        cause = " ".join(str(error.__cause__ or error).split())[:300]
        raise SettingsError(
            f"the cluster at {address} can't be used; this machine must be one of its nodes, "
            f"with the same Ray and Python (Ray says: {cause})"
        ) from None
