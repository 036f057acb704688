import os
from pathlib import Path

import pytest
from hypothesis import settings

import oddwatch
from oddwatch.video.plaza import Plaza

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


@pytest.fixture(scope="session")
def weights(test_data):
    return test_data / "weights" / "yolo11n.pt"


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Trains a bundle once a run, or once for good if ODDWATCH_TEST_BUNDLES names a folder to keep it in."""
    folder = Path(os.environ.get("ODDWATCH_TEST_BUNDLES") or tmp_path_factory.mktemp("bundles"))
    folder.mkdir(exist_ok=True)

    def bundle(name, sources, **options):
        path = folder / f"{name}.oddwatch"
        if not path.exists():
            oddwatch.train(sources, out=path, device="cpu", **options)
        return path

    return bundle


@pytest.fixture(scope="session")
def plaza_bundle(trained):
    return trained("plaza", Plaza(seed=1).clip(duration_s=180), preset="lite")


@pytest.fixture(scope="session")
def cases_bundle(trained, test_data):
    return trained("cases", test_data / "video-cases" / "normal.mp4", preset="lite")


@pytest.fixture(scope="session")
def ped2_bundle(trained, test_data, weights):
    return trained("ped2", test_data / "footage" / "ped2" / "train", weights=weights)
