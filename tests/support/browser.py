"""Chromium on the dashboard, watched for errors and for requests to other hosts."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from support.service import ADMIN

DESKTOP, PHONE = {"width": 1360, "height": 860}, {"width": 375, "height": 760}
PATIENCE_MS = 120_000
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    """The one on the PATH, else Playwright's own."""
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        if not program and not Path(playwright.chromium.executable_path).exists():
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
        yield playwright.chromium.launch(executable_path=program, args=[*OFFLINE, "--disable-gpu"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextmanager
def visiting(browser, client, *, token=ADMIN, refusals=(), **options):
    """A page of that service, signed in unless `token` is None.

    It fails on leaving if the page logged an error or asked another host for anything. A browser logs each
    refused request as an error, so a test that provokes some names them in `refusals`.
    """
    errors, hosts = [], set()
    with browser.new_context(base_url=client.address, **{"viewport": DESKTOP} | options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error.stack)))
        page.on("request", lambda request: hosts.add(urlsplit(request.url.removeprefix("blob:")).netloc))
        page.on("websocket", lambda socket: hosts.add(urlsplit(socket.url).netloc))
        page.goto("/")
        if token:
            sign_in(page, token)
        yield page
    unexpected = [error for error in errors if not any(refusal in error for refusal in refusals)]
    assert not unexpected, unexpected
    assert hosts - {""} == {urlsplit(client.address).netloc}, hosts  # A player's own icons are data: URLs.


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Live", exact=True)).to_be_visible()


def check_accessible(page):
    """No serious axe finding, and no scrolling sideways."""
    findings = Axe().run(page).response["violations"]
    serious = [each for each in findings if each["impact"] in ("serious", "critical")]
    assert not serious, [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious]
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), "it scrolls sideways"
