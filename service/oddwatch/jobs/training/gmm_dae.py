"""Fits the two autoencoders, and then a mixture to each one's latents."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits
from torch import Tensor

from oddwatch.scoring.networks.autoencoders import GmmDae, Mixture
from oddwatch.scoring.networks.runner import BUILDING
from oddwatch.scoring.presets import Preset, Schedule
from oddwatch.types import Arrays, Image, Progress

LEARNING_RATE = 0.01
WARM_UP_SHARE = 0.1
MIN_STEPS = 200
COVARIANCE_FLOOR = 1e-4


def steps_for(patches: int, schedule: Schedule) -> int:
    return min(schedule.max_steps, max(MIN_STEPS, schedule.epochs * math.ceil(patches / schedule.batch)))


def fit_gmm_dae(
    patches: Image, preset: Preset, schedule: Schedule, seed: int, device: str, progress: Progress
) -> Arrays:
    with _repeatable(seed, device):
        network = GmmDae(preset).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        data = torch.from_numpy(patches).to(device)
        _fit_autoencoders(network, data, preset, schedule, progress)
        with torch.no_grad():
            latents = torch.cat([network.eval().reconstruct(part / 255)[1] for part in data.split(256)]).cpu()
        for index, mixture in enumerate(network.cpu().mixtures):
            _fit_mixture(mixture, latents[:, index], seed)
    return {name: tensor.contiguous().numpy() for name, tensor in network.state_dict().items()}


@contextmanager
def _repeatable(seed: int, device: str) -> Iterator[None]:
    """Seeded, and on one thread, since more would make the sums depend on the machine's load and size."""
    with (
        BUILDING,
        torch.random.fork_rng([device] if device != "cpu" else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        threadpool_limits(1),
    ):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _fit_autoencoders(
    network: GmmDae, data: Tensor, preset: Preset, schedule: Schedule, progress: Progress
) -> None:
    steps = steps_for(len(data), schedule)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, weight_decay=preset.l2, fused=True)
    decay = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=WARM_UP_SHARE)
    for step in range(steps):
        clean = data[torch.randint(len(data), (schedule.batch,), device=data.device)] / 255
        with torch.autocast("cuda", torch.bfloat16, enabled=data.is_cuda):
            reconstructions, _ = network.reconstruct(clean + preset.noise * torch.randn_like(clean))
        optimiser.zero_grad()
        (reconstructions - clean).square().mean().backward()
        optimiser.step()
        decay.step()
        progress("Training the autoencoders", step + 1, steps)


def _fit_mixture(mixture: Mixture, latents: Tensor, seed: int) -> None:
    fitted = GaussianMixture(
        len(mixture.means), reg_covar=COVARIANCE_FLOOR, init_params="k-means++", random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted.fit(latents.double().numpy())
    log_determinants = np.log(fitted.precisions_cholesky_.diagonal(axis1=1, axis2=2)).sum(axis=1)
    mixture.means.copy_(torch.from_numpy(fitted.means_))
    mixture.whiteners.copy_(torch.from_numpy(fitted.precisions_cholesky_))
    mixture.log_weights.copy_(torch.from_numpy(np.log(fitted.weights_) + log_determinants))
