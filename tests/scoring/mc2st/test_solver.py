import numpy as np
import pytest

from oddwatch.scoring.mc2st.solver import COST, balanced_costs, solve
from support import liblinear


@pytest.mark.parametrize(("older", "balanced"), [(11, False), (21, True)])
def test_the_weights_are_liblinears(older, balanced):
    random = np.random.default_rng(older)
    signs = np.repeat([-1.0, 1.0], [older, 10])
    costs = balanced_costs(signs) if balanced else COST
    problems = np.stack(
        [liblinear.unit_rows(random.random((len(signs), 300)) ** power) for power in (1, 4, 30)]
    )

    coefficients, margins = solve(problems @ problems.mT, signs, costs)

    for rows, its_coefficients, its_margins in zip(problems, coefficients, margins, strict=True):
        expected = liblinear.fitted(rows, signs, costs, tolerance=1e-8).coef_[0]
        assert its_coefficients @ rows == pytest.approx(expected, abs=1e-4)
        assert its_margins == pytest.approx(rows @ expected, abs=1e-4)


def test_balanced_classes_weigh_the_same():
    signs = np.repeat([-1.0, 1.0], [21, 10])
    costs = balanced_costs(signs)
    assert costs[:21].sum() == pytest.approx(costs[21:].sum())
    assert costs.mean() == pytest.approx(COST)
