"""The paper's three ways to get many classifiers from one window, each giving every bin's mean accuracy.

Samples are bins × samples × features, and none is negative.
"""

from collections.abc import Callable, Sequence

import numpy as np

from oddwatch.scoring.mc2st.solver import solve
from oddwatch.types import Floats, Ints

CLASSIFIERS = 10
REMOVED_EACH_WAY = 25
RANDOM_SHARE = 0.5
EMPTY = 1e-9
"""A row whose squares sum to less has nothing left but rounding."""

Ensemble = Callable[[Floats, Floats, Floats | float, np.random.Generator], Floats]
"""From samples, their signs and costs, and a random source."""


class _Rows:
    """What the classifiers need to know of the samples, kept up to date as features go."""

    def __init__(self, samples: Floats, features: int) -> None:
        self._products = (samples @ samples.mT).astype(float)
        self._sums = (samples @ np.ones(samples.shape[-1], samples.dtype)).astype(float)
        self._features = features
        # Single precision leaves this much behind when all of a row's features are taken away.
        self._least = EMPTY + 1e-5 * self._products.diagonal(axis1=-2, axis2=-1)

    def remove(self, columns: Floats) -> None:
        self._products -= columns @ columns.mT
        self._sums -= columns.sum(axis=-1)
        self._features -= columns.shape[-1]

    def fit(self, signs: Floats, costs: Floats | float) -> tuple[Floats, Floats]:
        """Training accuracy on rows of length 1, where an empty row is uniform; and each row's part in the weights."""
        squares = self._products.diagonal(axis1=-2, axis2=-1)
        empty = squares < self._least
        scales = ~empty / np.sqrt(np.maximum(squares, EMPTY))
        with_uniform = self._sums * scales / np.sqrt(self._features) + empty / 2
        mixed = empty[..., None] * with_uniform[..., None, :]
        gram = self._products * scales[..., None] * scales[..., None, :] + mixed + mixed.mT
        coefficients, margins = solve(gram, signs, costs)
        return ((margins > 0) == (signs > 0)).mean(axis=-1), coefficients * scales


def sequential(samples: Floats, signs: Floats, costs: Floats | float, random: np.random.Generator) -> Floats:
    """Each classifier goes without the features that those before it relied on most."""
    features, samples = samples.shape[-1], _without_idle_features(samples)
    rows, bins = _Rows(samples, features), np.arange(len(samples))[:, None]
    gone = np.zeros((len(samples), samples.shape[-1]), samples.dtype)
    accuracy, parts = rows.fit(signs, costs)
    for _ in range(CLASSIFIERS - 1):
        # Uniform rows add the same to every weight, so the order is right without them.
        weights = (parts.astype(samples.dtype)[:, None] @ samples)[:, 0]
        for sign in (1, -1):
            chosen = _lowest(sign * weights + gone)
            gone[bins, chosen] = np.inf
            rows.remove(samples[bins, :, chosen].mT)
        more, parts = rows.fit(signs, costs)
        accuracy += more
    return accuracy / CLASSIFIERS


def _without_idle_features(samples: Floats) -> Floats:
    """Most of a picture is still. Features that are zero throughout matter only as ones that can be removed."""
    active = samples.max(axis=1) > 0
    width = active.sum(axis=1).max() + 2 * REMOVED_EACH_WAY * CLASSIFIERS
    if width >= samples.shape[-1]:
        return samples
    kept = np.argsort(~active, axis=1, kind="stable")[:, :width]
    return np.stack([its.take(columns, axis=1) for its, columns in zip(samples, kept, strict=True)])


def _lowest(values: Floats) -> Ints:
    return np.argpartition(values, REMOVED_EACH_WAY, axis=-1)[:, :REMOVED_EACH_WAY]


def random_subsets(
    samples: Floats, signs: Floats, costs: Floats | float, random: np.random.Generator
) -> Floats:
    """Each classifier draws its own features."""
    count = samples.shape[-1]
    subsets = [random.permutation(count)[: round(RANDOM_SHARE * count)] for _ in range(CLASSIFIERS)]
    return _in_parallel(samples, subsets, signs, costs)


def disjoint_subsets(
    samples: Floats, signs: Floats, costs: Floats | float, random: np.random.Generator
) -> Floats:
    """The features are dealt out among the classifiers."""
    subsets = np.array_split(random.permutation(samples.shape[-1]), CLASSIFIERS)
    return _in_parallel(samples, subsets, signs, costs)


def _in_parallel(samples: Floats, subsets: Sequence[Ints], signs: Floats, costs: Floats | float) -> Floats:
    accuracies = [
        _Rows(samples.take(subset, axis=-1), len(subset)).fit(signs, costs)[0] for subset in subsets
    ]
    return np.asarray(np.mean(accuracies, axis=0))


ENSEMBLES: dict[str, Ensemble] = {
    "sequential": sequential,
    "random": random_subsets,
    "disjoint": disjoint_subsets,
}
