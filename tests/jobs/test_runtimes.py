import gc
import zipfile

import numpy as np
import pytest
import torch

import oddwatch
from oddwatch.errors import ModelError, SettingsError
from oddwatch.jobs.evaluation import evaluate
from oddwatch.jobs.model import Model
from oddwatch.jobs.runtimes import OpenVino, Torch, runtime_for, torch_device
from oddwatch.scoring.networks.autoencoders import GmmDae
from oddwatch.scoring.presets import PRESETS
from oddwatch.store import bundles
from oddwatch.video.sources import open_source


@pytest.fixture(scope="module")
def frames(test_data):
    """A cyclist enters at frame 60."""
    return list(open_source(test_data / "footage/ped2/test/01.mp4")[0].frames())


def scores(bundle, runtime, frames):
    return np.array([result.score for result in Model(bundles.read(bundle), runtime).stream(frames)])


def test_torch_and_openvino_give_the_same_scores(ped2_bundle, frames):
    exact = scores(ped2_bundle, OpenVino(full_precision=True), frames)

    assert np.ptp(exact) > 0.4
    assert scores(ped2_bundle, Torch("cpu"), frames) == pytest.approx(exact, abs=0.001)
    assert np.abs(scores(ped2_bundle, OpenVino(), frames) - exact).mean() < 0.02


def test_the_quick_form_of_the_autoencoders_gives_what_the_trained_one_does():
    trained, patches = GmmDae(PRESETS["lite"]).eval(), torch.rand(3, 2, 32, 32)
    weights = {name: tensor.numpy() for name, tensor in trained.state_dict().items()}

    quick = GmmDae.of(PRESETS["lite"], weights)

    assert not any(isinstance(layer, torch.nn.ConvTranspose2d) for layer in quick.modules())
    assert torch.allclose(quick.reconstruct(patches)[0], trained.reconstruct(patches)[0], atol=1e-5)


def test_a_damaged_compiled_cache_is_made_again(plaza_bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    patches = np.random.default_rng(0).integers(0, 255, (3, 2, 32, 32), np.uint8)
    bundle = bundles.read(plaza_bundle)
    bundle.gmm_dae["mixtures.0.log_weights"] += 1  # So that no model in this process has compiled it yet.
    before = Model(bundle, OpenVino()).networks.terms(patches)
    gc.collect()
    (compiled,) = tmp_path.rglob("*.xml")
    compiled.write_text("<net")

    assert Model(bundle, OpenVino()).networks.terms(patches) == pytest.approx(before)
    assert compiled.read_text() != "<net"


def test_an_unknown_or_absent_device_is_named():
    with pytest.raises(SettingsError, match='no device "gpu"'):
        torch_device("gpu")
    with pytest.raises(ModelError, match='no GPU "cuda:99"'):
        torch_device("cuda:99")


@pytest.mark.cuda
class TestOnCuda:
    @pytest.fixture(scope="class")
    @classmethod
    def bundle(cls, test_data, weights, tmp_path_factory):
        path = tmp_path_factory.mktemp("cuda") / "ped2.oddwatch"
        oddwatch.train(test_data / "footage/ped2/train", weights=weights, out=path, device="cuda")
        return path

    def test_the_gpu_is_chosen_by_itself(self):
        assert torch.cuda.is_available()
        assert isinstance(runtime_for("auto"), Torch)

    def test_half_precision_scores_are_near_the_exact_ones(self, bundle, frames):
        differences = scores(bundle, Torch("cuda"), frames) - scores(bundle, Torch("cpu"), frames)
        assert np.abs(differences).mean() < 0.01

    def test_a_score_does_not_depend_on_its_batch(self, bundle, frames):
        alone = [result.score for result in map(oddwatch.load(bundle, device="cuda").scorer().step, frames)]
        assert scores(bundle, Torch("cuda"), frames) == pytest.approx(alone, abs=0.001)

    def test_the_same_seed_gives_the_same_bundle(self, bundle, test_data, weights, tmp_path):
        oddwatch.train(
            test_data / "footage/ped2/train", weights=weights, out=tmp_path / "again", device="cuda"
        )
        first, again = (zipfile.ZipFile(path) for path in (bundle, tmp_path / "again"))
        assert [name for name in first.namelist() if first.read(name) != again.read(name)] == []

    def test_ped2_is_as_accurate_as_on_a_cpu(self, bundle, test_data):
        assert (
            evaluate(test_data / "footage/ped2", oddwatch.load(bundle, device="cuda")).summary.auroc >= 98.3
        )
