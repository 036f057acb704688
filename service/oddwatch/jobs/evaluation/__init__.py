"""Measuring a model on labelled footage."""

from oddwatch.jobs.evaluation.datasets import Dataset, LabelledClip, Scene, read_dataset
from oddwatch.jobs.evaluation.labels import Span
from oddwatch.jobs.evaluation.runs import Evaluation, evaluate

__all__ = ["Dataset", "Evaluation", "LabelledClip", "Scene", "Span", "evaluate", "read_dataset"]
