"""The UMN clips as they were filmed: each one's calm part, and then its test part."""

from dataclasses import replace
from itertools import chain

import numpy as np

from oddwatch.jobs.evaluation import measures, read_dataset

FPS = 30


def panics(footage, model):
    """What the model makes of each clip, as a `measures.Outcome`."""
    for name in ("umn-lawn", "umn-indoor"):
        (scene,) = read_dataset(footage / name).scenes
        for calm, labelled in zip(scene.train, scene.test, strict=True):
            frames = enumerate(chain(calm.frames(), labelled.clip.frames()))
            results = model.score(replace(frame, index=n, time_s=n / FPS) for n, frame in frames).frames
            before = calm.expected_frames
            events = [((before + span.first) / FPS, (before + span.last) / FPS) for span in labelled.spans]
            yield measures.outcome(np.arange(len(results)) / FPS, events, measures.alert_intervals(results))
