"""Receivers of alerts on loopback: a web server, and a real Mosquitto with a subscriber."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import paho.mqtt.client as paho

from support.servers import free_ports, program, wait_until

SECRET = "a-secret-for-the-tests"


class WebReceiver(ThreadingHTTPServer):
    """Answers each POST with `status`, once `answering` is set. `taken` holds those that got a 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.webhook = {"url": self.url, "secret": SECRET}
        self.status, self.taken, self.asked = 200, [], 0
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *exception):
        self.answering.set()
        self.shutdown()
        super().__exit__(*exception)

    def batches(self):
        """The ids of the events in each webhook."""
        return [[event["id"] for event in request.json["events"]] for request in self.taken]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        self.server.asked += 1
        self.server.answering.wait()
        if status == 200:
            self.server.taken.append(SimpleNamespace(headers=self.headers, body=body, json=json.loads(body)))
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *parts):
        pass


class Mosquitto:
    """Keeps nothing across a restart."""

    def __init__(self, folder, *, anonymous=True, tls=False):
        (self.port,) = free_ports(1)
        self.settings = {"host": "127.0.0.1", "port": self.port}
        self._config = folder / "mosquitto.conf"
        # Run as root, it would otherwise become a user who can't read the folder.
        lines = ["user root", f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(anonymous).lower()}"]
        if tls:
            self.certificate, key = folder / "broker.pem", folder / "broker.key"
            request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
            command = [program("openssl"), *request.split(), "-keyout", key, "-out", self.certificate]
            subprocess.run(command, check=True, capture_output=True)
            lines += [f"certfile {self.certificate}", f"keyfile {key}"]
        self._config.write_text("\n".join(lines))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        self._process = subprocess.Popen(
            [program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL
        )
        wait_until(self._listens, "Mosquitto to start")

    def stop(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def subscriber(self):
        """A list that fills with every message, as (topic, payload), the retained ones first."""
        messages, subscribed = [], threading.Event()
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, message: messages.append((message.topic, message.payload))
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        assert subscribed.wait(60)
        try:
            yield messages
        finally:
            client.disconnect()
            client.loop_stop()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
