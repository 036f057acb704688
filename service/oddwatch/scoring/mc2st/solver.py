"""L2 logistic regression with no bias, solved in the dual, for many small problems at once.

It is liblinear's problem. With a few dozen samples of thousands of features, the weights are a sum of the
samples, so Newton's method needs only their Gram matrix.
"""

import numpy as np
from scipy.special import expit

from oddwatch.types import Floats

COST = 0.5
"""liblinear's C, as the authors set it."""
MAX_STEPS = 20
LAST_STEP = 1e-2
"""Convergence is quadratic, so after a step this short the error is about its square."""


def balanced_costs(signs: Floats) -> Floats:
    """Each sample's C, such that both classes weigh the same."""
    return np.asarray(COST / (1 + signs * signs.mean()))


def solve(gram: Floats, signs: Floats, costs: Floats | float = COST) -> tuple[Floats, Floats]:
    """Each sample's coefficient in the weights, and its margin.

    `gram` is problems × samples × samples, of rows no longer than about 1. `signs` are the classes, as ±1.
    """
    coefficients, margins = np.zeros(gram.shape[:-1]), np.zeros(gram.shape[:-1])
    identity = np.eye(len(signs))
    for _ in range(MAX_STEPS):
        wrong = expit(-signs * margins)
        hessian = identity + (costs * wrong * (1 - wrong))[..., None] * gram
        step = np.linalg.solve(hessian, (costs * signs * wrong - coefficients)[..., None])[..., 0]
        coefficients += step
        margins = np.matvec(gram, coefficients)
        if np.abs(step).max() < LAST_STEP:
            break
    return coefficients, margins
