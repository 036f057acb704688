"""The two-sample test on the paper's toy case: python benchmarks/two_sample.py PLOT.png

A 50-dimensional Gaussian, against the same with one dimension drawn from Student's t with 3 degrees of freedom.
"""

import sys
import warnings
from dataclasses import astuple
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from oddwatch.scoring.mc2st.two_sample import Answers, Outcome, two_sample_test
from oddwatch.types import Floats

DIMENSIONS = 50
ALPHA = 0.05
SIZES = (250, 500, 1000, 2000, 4000)
"""Held-out samples, of both kinds together. As many again are learned from."""
TRIALS = 40
EPOCHS, EARLY_EPOCHS = 50, 25
"""The paper doesn't say when to stop early. A validation set is no guide: its noise is above the edge."""
EQUAL_SIZE, EQUAL_TRIALS = 100, 500


def networks(
    count: int, random: np.random.Generator, rows: Floats, labels: Answers, asked: Floats
) -> Answers:
    """One network trains to the end. Several differ in their seeds, and stop early."""
    network = partial(MLPClassifier, (20,), batch_size=16, max_iter=EPOCHS if count == 1 else EARLY_EPOCHS)
    seeds = random.integers(2**32, size=count)
    return np.array([network(random_state=seed).fit(rows, labels).predict(asked) for seed in seeds])


def trial(count: int, size: int, seed: int, *, equal: bool = False) -> Outcome:
    random = np.random.default_rng([size, seed])
    first, second = random.standard_normal((2, size, DIMENSIONS))
    if not equal:
        second[:, 0] = random.standard_t(3, size)
    return two_sample_test(first, second, partial(networks, count, random))


def rejected(outcomes: list[Outcome]) -> float:
    return float(np.mean([outcome.rejects(ALPHA) for outcome in outcomes]))


def main(path: str) -> None:
    figure = Figure(figsize=(5.5, 3.6), layout="constrained")
    axes = figure.add_subplot(
        xscale="log", xlabel="Held-out samples", ylabel=f"Power at α = {ALPHA}", ylim=(0, 1.02)
    )
    for count, colour in ((1, "C0"), (5, "C1")):
        equal = [trial(count, EQUAL_SIZE, seed, equal=True) for seed in range(EQUAL_TRIALS)]
        print(
            f"m = {count}, equal distributions: {rejected(equal):.1%} of {EQUAL_TRIALS} trials reject",
            flush=True,
        )
        measured, predicted = [], []
        for size in SIZES:
            outcomes = [trial(count, size, seed) for seed in range(TRIALS)]
            measured.append(rejected(outcomes))
            predicted.append(
                Outcome(count, *np.mean([astuple(each)[1:] for each in outcomes], axis=0)).power(ALPHA)
            )
            print(
                f"m = {count}, n = {size}: power {measured[-1]:.2f}, theorem {predicted[-1]:.2f}", flush=True
            )
        axes.plot(SIZES, measured, "o-", color=colour, label=f"m = {count}, measured")
        axes.plot(SIZES, predicted, "--", color=colour, label=f"m = {count}, Theorem 1")
    axes.set_xticks(SIZES, map(str, SIZES))
    axes.minorticks_off()
    axes.legend()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        main(sys.argv[1])
