"""GMM-DAE's part of training: which patches it learns from, and its terms for all of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddwatch.jobs.training.footage import Footage, Stretch
from oddwatch.scoring.cues.base import objects_in
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.observer import Observation
from oddwatch.types import Floats, Image

MIN_OBJECTS = 32
HELD_OUT_EVERY = 4
HELD_OUT_BLOCKS = 12


def split(stretches: Sequence[Stretch]) -> tuple[list[Stretch], list[Stretch]] | None:
    """The stretches to fit on and those to hold out, or None if either would have too few objects."""
    busy = [stretch for stretch in stretches if stretch.objects]
    fitted: list[Stretch] = []
    held_out: list[Stretch] = []
    for index, stretch in enumerate(busy):
        block = index * min(HELD_OUT_BLOCKS, len(busy)) // len(busy)
        (held_out if block % HELD_OUT_EVERY == 1 else fitted).append(stretch)
    enough = all(sum(stretch.objects for stretch in side) >= MIN_OBJECTS for side in (fitted, held_out))
    return (fitted, held_out) if enough else None


def _patches(observations: Sequence[Observation]) -> Image:
    return np.concatenate([objects.patches for objects in objects_in(observations)])


def sample_patches(footage: Footage, stretches: Sequence[Stretch], limit: int, seed: int) -> Image:
    rng = np.random.default_rng(seed)
    share = limit / sum(stretch.objects for stretch in stretches)
    return np.concatenate(
        [_patches(seen)[rng.random(each.objects) < share] for each, seen in footage.read(stretches)]
    )


def terms_of(
    footage: Footage, fitted: Sequence[Stretch], held_out: Sequence[Stretch], networks: Networks
) -> dict[Stretch, Floats]:
    """Every object's terms, as if it had been held out.

    The networks flatter the patches that they learned from, and training them once for each fold would take
    too long. So those patches' terms are moved to the mean and deviation of the held-out ones.
    """
    terms = {each: networks.terms(_patches(seen)) for each, seen in footage.read([*fitted, *held_out])}
    flattered, honest = (np.concatenate([terms[each] for each in side]) for side in (fitted, held_out))
    stretch = honest.std(axis=0) / (flattered.std(axis=0) + 1e-6)
    shift = honest.mean(axis=0) - stretch * flattered.mean(axis=0)
    return terms | {each: terms[each] * stretch + shift for each in fitted}


def add_terms(observations: Sequence[Observation], terms: Floats) -> None:
    for observation in observations:
        if observation.objects:
            own, terms = np.split(terms, [len(observation.objects)])
            observation.objects = replace(observation.objects, terms=own)
