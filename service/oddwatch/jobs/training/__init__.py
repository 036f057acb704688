"""Video in, model out."""

from oddwatch.jobs.training.run import MIN_FOOTAGE_S, train

__all__ = ["MIN_FOOTAGE_S", "train"]
