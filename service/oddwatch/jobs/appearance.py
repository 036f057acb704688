"""MC2ST's appearance features: a convolutional map of an ImageNet network, from the hub or a folder."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from oddwatch.errors import ModelError
from oddwatch.scoring.mc2st.features import binned
from oddwatch.types import Floats, Picture, Size

STRIDE_PX = 16
SIZE = Size(208, 208)
"""At that stride the map is 13×13, as is that of the paper's VGG-f, so the bins are 7×7 and overlap."""
BATCH = 16


class Appearance:
    def __init__(self, network: str) -> None:
        """`network` is a timm model on the Hugging Face hub, or a folder with its config.json and weights."""
        try:
            import timm
        except ImportError as error:
            raise ModelError("appearance features need timm; pip install 'oddwatch[appearance]'") from error
        folder = Path(network).expanduser()
        name = f"local-dir:{folder}" if folder.is_dir() else f"hf-hub:{network}"
        try:
            self._network = timm.create_model(name, pretrained=True, features_only=True).eval()
            self._map = self._network.feature_info.reduction().index(STRIDE_PX)
        except Exception as error:  # The hub, the files and the architecture each fail in their own ways.
            cause = " ".join(str(error).split())[:200]
            raise ModelError(
                f"{network}: no convolutional timm network can be loaded ({cause}); "
                "name one such as timm/resnet18.a1_in1k, or a folder that holds one"
            ) from error
        self._mean, self._std = (
            255 * np.float32(self._network.pretrained_cfg[key]) for key in ("mean", "std")
        )

    def samples(self, pictures: Iterable[Picture]) -> Iterator[Floats]:
        import torch

        images = ((picture.bgr(SIZE)[..., ::-1] - self._mean) / self._std for picture in pictures)
        while batch := list(islice(images, BATCH)):
            with torch.inference_mode():
                maps = self._network(torch.from_numpy(np.stack(batch)).permute(0, 3, 1, 2))[self._map]
            # VGG-f's map comes after a ReLU, and not every network's does.
            yield from map(binned, maps.relu().permute(0, 2, 3, 1).numpy())
