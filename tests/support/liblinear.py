"""MC2ST's sequential removal done the plain way, on scikit-learn's liblinear: what the dual solver must match."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from oddwatch.scoring.mc2st.ensembles import CLASSIFIERS, REMOVED_EACH_WAY


def fitted(rows, signs, costs, tolerance=1e-4):
    model = LogisticRegression(solver="liblinear", C=1, fit_intercept=False, tol=tolerance)
    return model.fit(rows, signs, sample_weight=np.broadcast_to(costs, signs.shape))


def unit_rows(rows):
    rows = np.where(rows.any(axis=1, keepdims=True), rows, 1.0)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def sequential(samples, signs, costs, random):
    accuracies = np.zeros((len(samples), CLASSIFIERS))
    for its_accuracies, rows in zip(accuracies, samples, strict=True):
        for index in range(CLASSIFIERS):
            unit = unit_rows(rows)
            weights = fitted(unit, signs, costs).coef_[0]
            its_accuracies[index] = np.mean((unit @ weights > 0) == (signs > 0))
            rows = rows[:, np.argsort(weights)[REMOVED_EACH_WAY:-REMOVED_EACH_WAY]]
    return accuracies.mean(axis=1)
