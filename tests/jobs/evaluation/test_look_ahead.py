from dataclasses import replace

import pytest

from oddwatch.jobs.evaluation import Dataset, read_dataset
from oddwatch.jobs.evaluation.look_ahead import look_ahead


def test_motion_reproduces_the_paper_on_ped2(test_data):
    (scene,) = read_dataset(test_data / "footage" / "ped2").scenes
    kept = [each for each in scene.test if each.clip.name not in ("08", "09", "10", "11")]
    areas = look_ahead(Dataset("ped2", [replace(scene, test=kept)]))
    assert areas == pytest.approx({"none": 84.1, "random": 85.8, "screened": 85.4}, abs=1.5)
