"""A real service on loopback: in this process, which is quick, or in its own, which can be killed."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from support.servers import wait_until

ADMIN, READER = "admin-token-for-tests", "read-token-for-tests"
ODDWATCH = [sys.executable, "-c", "from oddwatch.cli.app import main; main()"]
PATIENT = {"max_lag_s": 60}
"""For tests that are not about overload: on a loaded machine, frames wait and none is dropped."""
NOT_LEARNING = {"enabled": False, "preset": "lite"}
"""For tests that are not about learning, so that nothing trains behind their back."""


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Client(httpx.Client):
    """Signed in as the admin, unless given other headers."""

    def __init__(self, address, headers=None):
        self.address = address
        self._credentials = bearer(ADMIN) if headers is None else headers
        super().__init__(base_url=address, headers=self._credentials, timeout=120, trust_env=False)

    def read(self, path, **params):
        return self.get(path, params=params).raise_for_status().json()

    def socket(self, path, **options):
        url = self.address.replace("http", "ws", 1) + path
        return connect(url, additional_headers=self._credentials, proxy=None, open_timeout=60, **options)

    @contextmanager
    def listening(self, path):
        """A list that fills with the socket's messages."""
        messages = []

        def collect():
            with suppress(ConnectionClosed):
                for text in socket:
                    messages.append(json.loads(text))

        with self.socket(path) as socket:
            threading.Thread(target=collect, daemon=True).start()
            yield messages

    def add_camera(self, name, url, **settings):
        return self.post("/cameras", json={"name": name, "url": url, **settings}).raise_for_status().json()

    def camera_when(self, name, condition):
        """The camera, once the condition holds for it. A text means that state."""
        holds = condition if callable(condition) else lambda camera: camera["state"] == condition
        deadline_s = time.monotonic() + 90
        while not holds(camera := self.read(f"/cameras/{name}")):
            assert time.monotonic() < deadline_s, f"gave up waiting on {camera}"
            time.sleep(0.05)
        return camera

    def events(self, **filters):
        """Oldest first."""
        return self.read("/events", limit=1000, **filters)["events"][::-1]

    def event_when(self, condition=bool, **filters):
        return wait_until(
            lambda: next(filter(condition, self.events(**filters)), None), f"event {filters}", 120
        )

    def training(self):
        """A job and its process, once one runs. For a service in this process."""
        under_way = self.service.learner.trainer.under_way
        return wait_until(lambda: next(iter(under_way.copy().values()), None), "training to start")

    def wait_until_ready(self):
        wait_until(lambda: self.get("/readyz").is_success, "the service to be ready", 300)


def stock(folder, **bundles):
    """Put bundles, by name, in the model store of the service that has this folder."""
    store = folder / "models"
    store.mkdir(parents=True, exist_ok=True)
    for name, bundle in bundles.items():
        shutil.copy(bundle, store / f"{name}.oddwatch")


@contextmanager
def serving(folder, clock=time.time, ingest=None, **settings):
    """A `Client` of a service in this process. Its `service` is the service itself."""
    from oddwatch.api.server import Server, address, listen
    from oddwatch.live.ingest import Ingest
    from oddwatch.live.service import Service
    from oddwatch.settings import Settings

    defaults = {"token": ADMIN, "read_token": READER, "live": PATIENT, "learning": NOT_LEARNING}
    settings = Settings(data=folder / "data", models=folder / "models", **defaults | settings)
    with ExitStack() as stack:
        service = stack.enter_context(Service(settings, clock, ingest or Ingest))
        listener = stack.enter_context(listen("127.0.0.1", 0))
        server = Server(service)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        client = stack.enter_context(Client(address(listener)))
        client.service = service
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        client.wait_until_ready()
        yield client


class ServiceProcess:
    """`oddwatch serve`, as a user starts it. `log` holds the lines that it has written."""

    def __init__(self, folder, *flags, **variables):
        places = ["--data", folder / "data", "--models", folder / "models", "--port", "0"]
        variables = {
            "TOKEN": ADMIN,
            "LIVE": json.dumps(PATIENT),
            "LEARNING": json.dumps(NOT_LEARNING),
        } | variables
        environment = os.environ | {f"ODDWATCH_{name}": value for name, value in variables.items()}
        command = [*ODDWATCH, "serve", *places, *flags]
        self.process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        self.log = []
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.wait()

    def wait(self):
        code = self.process.wait(300)
        self._reader.join()
        return code

    @contextmanager
    def client(self, headers=None):
        def address():
            assert self.process.poll() is None, "".join(self.log)
            return re.search(r"listening on (http://[\d.:]+)", "".join(self.log))

        with Client(wait_until(address, "the service to listen", 300)[1], headers) as client:
            client.wait_until_ready()
            yield client

    def _read_log(self):
        with self.process.stderr as lines:
            for line in lines:
                self.log.append(line)
