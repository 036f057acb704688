import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from oddwatch.live.feed import BACKLOG_PER_CAMERA, ScoreFeed
from support.service import serving

CAMERAS = {name: {"url": "demo:plaza", "paused": True} for name in ("north", "south", "west")}
RESULTS = 30


def text_of(name, number):
    """The lengths need each of the three headers that a WebSocket frame can have."""
    return json.dumps([name, number, "é" * (0, 200, 40_000)[number % 3]], ensure_ascii=False)


def test_every_subscriber_gets_each_result_of_its_cameras_once_and_in_order(tmp_path):
    queries = {"": list(CAMERAS), "?camera=north": ["north"], "?camera=south&camera=west": ["south", "west"]}
    with serving(tmp_path, cameras=CAMERAS) as client, ExitStack() as stack:
        sockets = {query: stack.enter_context(client.socket(f"/ws/scores{query}")) for query in queries}

        def publish(name):
            for number in range(RESULTS):
                client.service.feed.publish(name, text_of(name, number))

        with ThreadPoolExecutor() as cameras:
            list(cameras.map(publish, CAMERAS))

        for query, names in queries.items():
            received = [sockets[query].recv(60) for _ in range(RESULTS * len(names))]
            for name in names:
                expected = [text_of(name, number) for number in range(RESULTS)]
                assert [text for text in received if json.loads(text)[0] == name] == expected


def test_a_subscriber_to_all_has_a_backlog_for_each_camera_that_starts_after_it():
    async def received():
        feed = ScoreFeed()
        with feed.subscription([]) as batches:
            for number in range(BACKLOG_PER_CAMERA + 1):
                for name in CAMERAS:
                    feed.publish(name, f"{name} {number}")
            return await anext(batches)

    with ThreadPoolExecutor() as apart:  # This thread may have an event loop already.
        texts = apart.submit(asyncio.run, received()).result()
    assert texts == [f"{name} {number + 1}" for number in range(BACKLOG_PER_CAMERA) for name in CAMERAS]
