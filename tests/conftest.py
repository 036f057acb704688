import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--cuda", action="store_true", help="also run the CUDA tests, which fail without a GPU")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--cuda"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("cuda")])
        items[:] = [item for item in items if not item.get_closest_marker("cuda")]


@pytest.fixture(scope="session")
def test_data():
    """The folder with footage/, video-cases/ and weights/, which can't be redistributed."""
    folder = os.environ.get("ODDWATCH_TEST_DATA")
    if not folder:
        reason = "ODDWATCH_TEST_DATA does not name the folder of test footage"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return Path(folder).resolve()
