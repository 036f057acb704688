"""Video in, model out."""

from oddwatch.jobs.training.run import train
from oddwatch.jobs.training.sources import MIN_FOOTAGE_S

__all__ = ["MIN_FOOTAGE_S", "train"]
