"""The detector and GMM-DAE. Only `yolo` and `autoencoders` import torch, and only compiling needs them."""

from oddwatch.scoring.networks.runner import Networks

__all__ = ["Networks"]
