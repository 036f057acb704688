import sys

import numpy as np
import pytest
import timm
import torch

from oddwatch.errors import ModelError
from oddwatch.jobs.appearance import Appearance
from oddwatch.scoring.pictures import ArrayPicture


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A real architecture with random weights, saved as the hub would serve it."""
    folder = tmp_path_factory.mktemp("network")
    torch.manual_seed(0)
    timm.models._hub.save_for_hf(timm.create_model("resnet10t"), folder, safe_serialization=True)
    return folder


def test_a_change_in_one_corner_shows_most_in_that_bin(folder):
    plain = np.full((120, 160), 128, np.uint8)
    marked = plain.copy()
    marked[:30, -40:] = 255

    before, after = Appearance(str(folder)).samples(map(ArrayPicture, (plain, marked)))

    assert before.shape == (4, 7 * 7 * 256)
    changes = np.abs(after - before).sum(axis=1)
    assert changes[1] > 3 * changes[[0, 2, 3]].max()


def test_a_folder_with_no_network_is_named(tmp_path):
    with pytest.raises(ModelError, match=f"{tmp_path.name}: no convolutional timm network"):
        Appearance(str(tmp_path))


def test_without_timm_the_extra_is_named(monkeypatch, folder):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(ModelError, match=r"oddwatch\[appearance\]"):
        Appearance(str(folder))
