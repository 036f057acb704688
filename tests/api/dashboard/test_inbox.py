"""The Events page, and what is around every page."""

import csv
import io
import subprocess
import time

import pytest
from playwright.sync_api import expect

from support import browser as browsers
from support.browser import PHONE, check_accessible, visiting
from support.docs import example
from support.receivers import WebReceiver
from support.reports import anomaly
from support.servers import wait_until
from support.service import READER, serving

browser = browsers.browser


@pytest.fixture
def client(tmp_path):
    with serving(tmp_path) as client:
        yield client


def record(client, **changes):
    return client.service.events.record(anomaly(**changes)).id


def test_the_inbox_fills_live_by_its_filter_and_is_worked_by_keys(browser, client):
    with visiting(browser, client) as page:
        page.goto("/#/events?reason=speed")
        expect(page.get_by_text("No events match")).to_be_visible()
        older, _, newer = record(client), record(client, reason="dwell"), record(client)
        rows = page.locator("a.event")
        expect(rows.first).to_have_attribute("data-id", str(newer))
        expect(rows).to_have_count(2)
        for key in "jrjn":
            page.keyboard.press(key)
        expect(rows).to_contain_text(["Real", "Normal"])
        page.keyboard.press("n")
        expect(rows.last).not_to_contain_text("Normal")
        assert [event["verdict"] for event in client.events()] == [None, None, "real"]
        assert page.url.endswith(f"/#/events/{older}?reason=speed")

        page.get_by_label("Reason").select_option("Lingering")
        expect(rows).to_contain_text(["Lingering"])
        page.on("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Delete").click()
        expect(page.get_by_text("Choose an event")).to_be_visible()
        assert client.get(f"/events/{older}").status_code == 404


def test_the_inbox_holds_one_page_until_asked_and_a_link_opens_any_event(browser, client):
    ids = [record(client, detail=f"number {number}") for number in range(70)]
    with visiting(browser, client) as page:
        page.goto(f"/#/events/{ids[0]}")
        expect(page.get_by_role("article")).to_contain_text("Number 0")
        rows = page.locator("a.event")
        expect(rows).to_have_count(50)
        newest = record(client)
        expect(rows.first).to_have_attribute("data-id", str(newest))
        expect(rows).to_have_count(50)
        page.get_by_role("button", name="Show older events").click()
        expect(rows).to_have_count(71)


def test_text_that_looks_like_markup_or_a_formula_stays_text(browser, client):
    names = ["<img src=x onerror=alert(1)>", "=1+1", "a/#"]
    for name in names:
        record(client, camera=name, detail=name)
    with visiting(browser, client) as page:
        page.get_by_role("link", name="Events").click()
        expect(page.locator("a.event")).to_contain_text(names[::-1])
        page.locator("a.event").last.click()
        expect(page.get_by_role("article")).to_contain_text(names[0])
        expect(page.locator("main img")).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("link", name="Export CSV").click()
        rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
        assert [row["camera"] for row in rows] == ["a/#", "'=1+1", names[0]]


def test_the_read_only_token_is_offered_no_change(browser, client):
    with visiting(browser, client, token=READER) as page:
        expect(page.get_by_role("link", name="Add a camera")).to_have_count(0)
        page.goto(f"/#/events/{record(client)}")
        expect(page.get_by_role("article")).to_be_visible()
        page.keyboard.press("n")
        expect(page.get_by_role("article").get_by_role("button")).to_have_count(0)
    assert client.events()[0]["verdict"] is None


def test_an_outage_is_shown_and_what_happened_meanwhile_arrives_after_it(browser, client):
    with visiting(browser, client, refusals=["ERR_INTERNET_DISCONNECTED", "WebSocket"]) as page:
        sockets = []
        page.route_web_socket(
            "**/ws/events*", lambda socket: sockets.append(socket) or socket.connect_to_server()
        )
        page.goto("/#/events")
        page.reload()
        expect(page.get_by_text("All quiet")).to_be_visible()
        wait_until(lambda: page.title() and sockets, "the socket")
        page.context.set_offline(True)
        sockets[-1].close()
        expect(page.get_by_text("The service can't be reached")).to_be_visible()
        record(client, at=time.time() - 5)
        page.context.set_offline(False)
        expect(page.locator("a.event")).to_have_count(1)
        expect(page.get_by_text("The service can't be reached")).to_be_hidden()


def test_the_button_sends_a_test_alert(browser, tmp_path):
    with (
        WebReceiver() as web,
        serving(tmp_path, alerts={"webhooks": {"office": web.webhook}}) as client,
        visiting(browser, client, viewport=PHONE, color_scheme="dark") as page,
    ):
        page.get_by_role("link", name="Alerts").click()
        page.get_by_role("button", name="Send a test alert").click()
        expect(page.get_by_text("webhooks.office: delivered")).to_be_visible()
        check_accessible(page)
        assert web.taken[0].json["events"][0]["kind"] == "test"


def test_the_api_reference_lists_every_route_with_no_other_host(browser, client):
    paths = client.read("/openapi.json")["paths"]
    with visiting(browser, client, viewport=PHONE) as page:
        page.goto("/docs")
        page.get_by_text("Add camera").click()
        expect(page.locator("details[open]")).to_contain_text("ignored_zones")
        listed = page.locator("summary code").all_text_contents()
        assert sorted(listed[:-2]) == sorted(path for path in paths for _ in paths[path])
        check_accessible(page)


def test_the_manuals_examples_for_curl_python_and_another_sites_page_work(browser, tmp_path, capsys):
    with (
        WebReceiver() as site,
        browser.new_page() as page,
        serving(tmp_path, allowed_origins=[site.url.removesuffix("/hook")]) as client,
    ):
        record(client)
        variables = f"URL={client.address} TOKEN={READER}; export no_proxy=127.0.0.1\n"
        curl = subprocess.check_output(
            ["sh", "-c", variables + example("alerts.md", "sh", "curl")], text=True
        )
        assert "2.7 times the usual speed here" in curl

        page.goto(site.url)
        follow = example("alerts.md", "js")
        script = f"([url, token]) => new Promise((heard) => ({follow})(url, token, heard))"
        assert page.evaluate(script, [client.address, READER])["camera"] == "gate"

        python = example("api.md", "python").replace("127.0.0.1:8420", client.address.removeprefix("http://"))
        exec(python.rstrip() + "; break", {"token": READER})
        assert capsys.readouterr().out == "gate 2.7 times the usual speed here\n"
