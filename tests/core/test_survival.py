import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.survival import agree_up_to_ties, pymoo_survival
from benchmarks.workloads import CLOUDS, cloud
from fastcompare import InputError
from fastcompare.core import pareto_select
from tests import naive

inf, nan = np.inf, np.nan


@given(st.data(), st.integers(1, 40), st.integers(1, 4), st.integers(0, 45))
def test_small_tables_match_the_twin(data, n, m, k):
    values = st.sampled_from([-inf, -1.7e308, -1.0, -0.0, 0.0, 0.3, 1.0, 2.5, 7.0, 1.7e308, inf])
    points = data.draw(arrays(float, (n, m), elements=values, fill=st.nothing()))
    maximize = data.draw(arrays(bool, m))
    violation = data.draw(arrays(float, n, elements=st.sampled_from([-1.0, 0.0, 0.0, 0.5, 2.0, inf])))
    expected = naive.pareto_select(np.where(maximize, -points, points), k, violation)
    assert pareto_select(points, k, maximize, violation).tolist() == expected


@pytest.mark.parametrize("infeasible_share", [0, 0.3, 0.8])
@pytest.mark.parametrize(("n", "m"), [(60, 2), (300, 3), (300, 5), (5000, 3)])
@pytest.mark.parametrize("kind", CLOUDS)
def test_survivors_are_pymoos(kind, n, m, infeasible_share):
    rng = np.random.default_rng([n, m])
    points, violation = cloud(kind, n, m, rng), np.maximum(infeasible_share - rng.random(n), 0)
    theirs = pymoo_survival(points, n // 3, violation)()
    assert agree_up_to_ties(pareto_select(points, n // 3, violation=violation), theirs)


@pytest.mark.parametrize(
    "shape", [(3, 20, 1), (2, 3, 20, 2), (900, 20, 3), (2, 4200, 4), (0, 5, 2), (4, 0, 3)]
)
def test_a_stack_gives_each_problems_own_answer(shape):
    rng = np.random.default_rng(0)
    stack, violation = rng.integers(0, 9, shape), rng.integers(-5, 3, shape[:-1])
    survivors = pareto_select(stack, 7, True, violation, workers=2)
    assert survivors.shape == (*shape[:-2], min(7, shape[-2]))
    for problem in np.ndindex(shape[:-2]):
        assert np.array_equal(
            survivors[problem], pareto_select(-stack[problem], 7, violation=violation[problem])
        )


def test_layers_are_exact_and_distances_are_of_values_however_large():
    assert pareto_select([[2**60 + 1, 0], [2**60, 0]], 1).tolist() == [1]
    steps = np.array([0, 1, 2, 3, 50, 100]) * 2**54
    for points in (line := np.column_stack([steps, -steps]), line.tolist(), pd.DataFrame(line)):
        assert pareto_select(points, 4).tolist() == [0, 5, 4, 3]


def test_an_infeasible_row_may_have_no_objectives_and_the_input_is_unchanged():
    points = np.array([[nan, nan], [1, 1], [0, 0]])
    assert pareto_select(points, 3, violation=[1, 0, 2]).tolist() == [1, 0, 2]
    assert pareto_select(points, 3, violation=[[1], [0], [2]]).tolist() == [1, 0, 2]
    np.testing.assert_array_equal(points, [[nan, nan], [1, 1], [0, 0]])


@pytest.mark.parametrize(
    ("points", "options", "code"),
    [
        ([[1, nan]], {}, "bad-value"),
        ([1, 2], {}, "bad-shape"),
        ([[1, 2]], {"k": -1}, "bad-option"),
        ([[1, 2]], {"k": 0.5}, "bad-option"),
        ([[1, 2]], {"maximize": [True]}, "bad-option"),
        ([[1, 2]], {"violation": [nan]}, "bad-value"),
        ([[1, 2]], {"violation": ["0"]}, "bad-value"),
        ([[1, 2]], {"violation": [[0], [0, 1]]}, "bad-value"),
        ([[1, 2]], {"violation": [[0, 1]]}, "bad-shape"),
        ([[1, 2]], {"workers": 0}, "bad-option"),
    ],
)
def test_bad_input_is_refused(points, options, code):
    with pytest.raises(InputError) as caught:
        pareto_select(points, **{"k": 1} | options)
    assert caught.value.code == code
