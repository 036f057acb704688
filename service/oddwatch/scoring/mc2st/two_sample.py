"""The multi-classifier two-sample test (MC2ST, Theorem 1).

Classifiers learn to tell two samples apart from half of each, and are asked about the other halves. If both
come from one distribution, they can only guess.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from oddwatch.types import Floats

Answers = NDArray[np.bool_]
"""Classifiers × samples."""
Classifiers = Callable[[Floats, NDArray[np.bool_], Floats], Answers]
"""From rows to learn from, which of them are of the second sample, and rows to judge: which of those are."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """The terms of Theorem 1, as estimated from the held-out samples."""

    m: int
    """Classifiers."""
    n: float
    """Independent held-out samples."""
    e1: float
    """The mean of the classifiers' edges over chance."""
    e2: float
    """Their mean square."""
    c0: float
    """The sum of the covariances between classifiers, over m, if the distributions are equal."""
    c1: float
    """The same if they differ as they seem to."""

    @classmethod
    def of(cls, correct: Sequence[Answers], independent: Sequence[float]) -> "Outcome":
        """From the answers on each of the two held-out samples, and how many independent rows each is worth.

        Both samples weigh the same. For two of equal size, `n` is their sum, as in the paper.
        """
        signed = [answers - 0.5 for answers in correct]
        edges = np.mean([each.mean(axis=1) for each in signed], axis=0)
        # With equal distributions every answer's mean is a half, so the products need no centring. That
        # leaves how often two classifiers agree, which can be measured whether or not they are equal.
        products = np.mean([each @ each.T / each.shape[1] for each in signed], axis=0)
        c0, c1 = (
            (each.sum() - each.trace()) / len(edges) for each in (products, products - np.outer(edges, edges))
        )
        n = 4 / sum(1 / count for count in independent)
        return cls(len(edges), n, float(edges.mean()), float((edges**2).mean()), float(c0), float(c1))

    @property
    def accuracy(self) -> float:
        return 0.5 + self.e1

    @property
    def p_value(self) -> float:
        return float(ndtr(-self.e1 / self._deviation(0.25 + self.c0)))

    def threshold(self, alpha: float) -> float:
        """The accuracy above which the distributions differ."""
        return float(0.5 + ndtri(1 - alpha) * self._deviation(0.25 + self.c0))

    def rejects(self, alpha: float) -> bool:
        return self.accuracy > self.threshold(alpha)

    def power(self, alpha: float) -> float:
        """The chance of rejecting, for classifiers with these edges and covariances."""
        return float(
            ndtr((self.accuracy - self.threshold(alpha)) / self._deviation(0.25 - self.e2 + self.c1))
        )

    def _deviation(self, variance: float) -> float:
        # Classifiers that are always right, or always cancel out, have none.
        return math.sqrt(max(variance, 1e-12) / (self.m * self.n))


def two_sample_test(
    first: Floats, second: Floats, classifiers: Classifiers, correlation: float = 0.0
) -> Outcome:
    """Each sample has two rows or more. Its earlier half is learned from, and its later half held out.

    Rows that follow each other in time are not independent: give the `correlation` between neighbours.
    """
    learned, held = zip(*(np.array_split(sample, 2) for sample in (first, second)), strict=True)
    is_second = np.repeat([False, True], [len(rows) for rows in learned])
    of_first, of_second = np.split(
        classifiers(np.vstack(learned), is_second, np.vstack(held)), [len(held[0])], axis=1
    )
    return Outcome.of((~of_first, of_second), [independent_rows(len(rows), correlation) for rows in held])


def independent_rows(count: int, correlation: float) -> float:
    """How many independent rows give as good a mean as these do, if correlation falls by a factor each row."""
    lags = np.arange(1, count)
    return float(count / (1 + 2 * ((1 - lags / count) * correlation**lags).sum()))
