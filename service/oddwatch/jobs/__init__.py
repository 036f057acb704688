"""Work on whole clips: training, scoring and evaluation."""
