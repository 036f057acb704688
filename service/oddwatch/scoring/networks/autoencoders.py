"""GMM-DAE as one network: two denoising autoencoders, and a Gaussian mixture on each one's latent space."""

import math
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn

from oddwatch.scoring.presets import Preset
from oddwatch.types import Arrays

LATENT_SIZE = 8 * 2 * 2


class CompactAutoencoder(nn.Module):
    """32×32 to 8×2×2 and back by strided convolutions, which learn in seconds what unpooling takes hours to."""

    def __init__(self) -> None:
        super().__init__()
        down = [_block(nn.Conv2d(a, b, 3, 2, 1)) for a, b in pairwise((1, 8, 16, 32))]
        up = [_block(nn.ConvTranspose2d(a, b, 4, 2, 1)) for a, b in pairwise((8, 32, 16, 8))]
        self.encoder = nn.Sequential(*down, nn.Conv2d(32, 8, 3, 2, 1), nn.Sigmoid())
        self.decoder = nn.Sequential(*up, nn.ConvTranspose2d(8, 1, 4, 2, 1))

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        latents = self.encoder(patches)
        return self.decoder(latents), latents.flatten(1)


class PaperAutoencoder(nn.Module):
    """64×64 to 8×2×2 by max-pooling, and back by max-unpooling, as published."""

    def __init__(self) -> None:
        super().__init__()
        down = [_block(nn.Conv2d(a, b, 3, 1, 1)) for a, b in pairwise((1, 64, 50, 36, 22))]
        self.encoder = nn.ModuleList([*down, nn.Sequential(nn.Conv2d(22, 8, 3, 1, 1), nn.Sigmoid())])
        up = [_block(nn.ConvTranspose2d(a, b, 3, 1, 1)) for a, b in pairwise((8, 22, 36, 50, 64))]
        self.decoder = nn.ModuleList([*up, nn.Conv2d(64, 1, 1)])

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        x, winners = patches, []
        for layer in self.encoder:
            full = layer(x)
            x = nn.functional.max_pool2d(full, 2)
            # Unpooling by a mask, since OpenVINO has no operation for indices.
            winners.append(full.detach() == _doubled(x.detach()))
        latents = x.flatten(1)
        for layer in self.decoder:
            x = layer(_doubled(x) * winners.pop())
        return x, latents


def _block(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
    return nn.Sequential(convolution, nn.LeakyReLU(), nn.BatchNorm2d(convolution.out_channels))


def _doubled(x: Tensor) -> Tensor:
    return nn.functional.interpolate(x, scale_factor=2.0)


def _as_plain_convolution(transposed: nn.ConvTranspose2d) -> nn.Module:
    """A 4×4 transposed convolution of stride 2, as one 3×3 for each pixel of a 2×2 block. It is twice as quick."""
    plain = nn.Conv2d(transposed.in_channels, 4 * transposed.out_channels, 3, 1, 1)
    # Output pixel 2i + p takes input pixel i + k - 1 through tap 3 + p - 2k, which the padding makes 4 + p - 2k.
    taps = torch.tensor([[4, 2, 0], [5, 3, 1]])
    padded = nn.functional.pad(transposed.weight.detach().transpose(0, 1), (1, 1, 1, 1))
    weight = padded[:, :, taps][..., taps].permute(0, 2, 4, 1, 3, 5)
    assert transposed.bias is not None
    plain.load_state_dict({"weight": weight.flatten(0, 2), "bias": transposed.bias.repeat_interleave(4)})
    return nn.Sequential(plain, nn.PixelShuffle(2))


class Mixture(nn.Module):
    """The log-likelihood of a full-covariance Gaussian mixture (eq. 13)."""

    means: Tensor
    whiteners: Tensor
    """The Cholesky factors of the precisions."""
    log_weights: Tensor
    """Each with the log of its whitener's determinant added."""

    def __init__(self, components: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(components, LATENT_SIZE))
        self.register_buffer("whiteners", torch.zeros(components, LATENT_SIZE, LATENT_SIZE))
        self.register_buffer("log_weights", torch.zeros(components))

    def forward(self, latents: Tensor) -> Tensor:
        distances = ((latents - self.means[:, None]) @ self.whiteners).square().sum(dim=2)
        logs = self.log_weights[:, None] - (distances + LATENT_SIZE * math.log(2 * math.pi)) / 2
        highest = logs.amax(dim=0)
        return highest + (logs - highest).exp().sum(dim=0).log()


class GmmDae(nn.Module):
    def __init__(self, preset: Preset) -> None:
        super().__init__()
        design = {"compact": CompactAutoencoder, "paper": PaperAutoencoder}[preset.autoencoder]
        self.psnr_peak = preset.psnr_peak
        self.autoencoders = nn.ModuleList([design(), design()])
        self.mixtures = nn.ModuleList([Mixture(preset.components), Mixture(preset.components)])

    @classmethod
    def of(cls, preset: Preset, weights: Arrays) -> Self:
        network = cls(preset)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        for parent in list(network.modules()):
            for name, layer in list(parent.named_children()):
                if isinstance(layer, nn.ConvTranspose2d) and layer.stride == (2, 2):
                    setattr(parent, name, _as_plain_convolution(layer))
        return network.eval()

    def forward(self, patches: Tensor) -> tuple[Tensor]:
        """The four `TERMS` of each pair of patches."""
        x = patches.float() / 255
        reconstructions, latents = self.reconstruct(x)
        # Eq. 12, signed so that higher is odder.
        errors = (reconstructions - x).square().mean(dim=(2, 3)) + 1e-8
        peaks = x.amax(dim=(2, 3)).clamp(min=1 / 255) if self.psnr_peak == "patch" else 1
        minus_psnr = 10 * torch.log10(errors / peaks)
        surprises = [-mixture(latents[:, index]) for index, mixture in enumerate(self.mixtures)]
        return (torch.cat([minus_psnr, torch.stack(surprises, dim=1)], dim=1),)

    def reconstruct(self, x: Tensor) -> tuple[Tensor, Tensor]:
        outputs = [
            autoencoder(x[:, index : index + 1]) for index, autoencoder in enumerate(self.autoencoders)
        ]
        return torch.cat([each[0] for each in outputs], dim=1), torch.stack(
            [each[1] for each in outputs], dim=1
        )
