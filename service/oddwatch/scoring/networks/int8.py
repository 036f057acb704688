"""Marks a network's convolutions for 8-bit arithmetic, in the form that OpenVINO compiles to it."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

Range = tuple[float, float]


def input_ranges(
    network: nn.Module, convolutions: Mapping[str, nn.Conv2d], batch: Tensor
) -> dict[str, Range]:
    """The least and the most that reaches each convolution from this batch. A range always holds zero."""
    ranges: dict[str, Range] = {}
    for name, convolution in convolutions.items():

        def note(_: nn.Module, inputs: tuple[Tensor], name: str = name) -> None:
            ranges[name] = (
                min(0.0, round(inputs[0].min().item(), 2)),
                max(1.0, round(inputs[0].max().item(), 2)),
            )

        convolution.register_forward_pre_hook(note)
    with torch.no_grad():
        network(batch)
    return ranges


class Quantised(nn.Module):
    def __init__(self, convolution: nn.Conv2d, inputs: Range) -> None:
        super().__init__()
        self.convolution = convolution
        self.step = (inputs[1] - inputs[0]) / 255
        self.zero = round(-inputs[0] / self.step)
        self.weight_steps = convolution.weight.detach().abs().amax(dim=(1, 2, 3)).clamp(min=1e-8) / 127

    def forward(self, x: Tensor) -> Tensor:
        own, zeros = self.convolution, torch.zeros(self.convolution.out_channels, dtype=torch.int32)
        return nn.functional.conv2d(
            torch.fake_quantize_per_tensor_affine(x, self.step, self.zero, 0, 255),
            torch.fake_quantize_per_channel_affine(own.weight, self.weight_steps, zeros, 0, -127, 127),
            own.bias,
            own.stride,
            own.padding,
            own.dilation,
        )
