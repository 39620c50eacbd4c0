"""Ranks and fronts inside a user's compiled function."""

import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from fastcompare import InputError, core
from tests import naive

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="these tests are about compiled code")

# Each function takes seconds to compile, so few serve many cases.


@numba.njit
def fronts_and_ranks(stack, maximize):
    return core.pareto_mask(stack, maximize), core.rank_rows(stack, workers=1)


def whole_numbers(*shape):
    return np.asfortranarray(np.random.default_rng(0).integers(0, 30, shape))


@pytest.mark.parametrize("offset", [0, 2**62])
@pytest.mark.parametrize("shape", [(3, 20, 1), (3, 20, 2), (2, 300, 40), (2, 5000, 3)])
def test_stacks_of_any_size_and_layout_get_pythons_answers(shape, offset):
    stack, maximize = whole_numbers(*shape) + offset, np.arange(shape[-1]) % 2 == 0
    for answer, expected in zip(
        *(f(stack, maximize) for f in (fronts_and_ranks, fronts_and_ranks.py_func)), strict=True
    ):
        np.testing.assert_array_equal(answer, expected, strict=True)


def test_a_bad_option_gets_pythons_error():
    with pytest.raises(InputError) as caught:
        fronts_and_ranks(whole_numbers(3, 20, 2), np.ones(3, bool))
    assert caught.value.code == "bad-option"


@pytest.mark.parametrize(
    ("points", "maximize", "message"),
    [(np.ones(3), True, "two or more dimensions"), (np.eye(2), (1, -1), "True or False")],
)
def test_wrong_types_do_not_compile(points, maximize, message):
    with pytest.raises(numba.TypingError, match=message):
        fronts_and_ranks(points, maximize)


@numba.njit(nogil=True)
def without_the_gil(stack):
    return core.pareto_mask(stack), core.pareto_layers(stack), core.rank_rows(stack)


@pytest.mark.parametrize(("n", "m"), [(20, 1), (20, 2), (20, 5), (20, 40), (5000, 2), (5000, 4)])
def test_a_row_with_a_nan_has_no_place_and_the_others_are_judged_without_it(n, m):
    stack = np.random.default_rng(0).random((4, n, m))
    stack[0, 3], stack[1, 5] = -1, 2  # one would dominate every row, and one would be pruned
    stack[0, 3, 0] = stack[1, 5, -1] = stack[2, :, 0] = np.nan
    for points, mask, layers, ranks in zip(stack, *without_the_gil(stack), strict=True):
        has_nan = np.isnan(points).any(axis=1)
        assert not mask[has_nan].any() and (layers[has_nan] == -1).all() and np.isnan(ranks[has_nan]).all()
        np.testing.assert_array_equal(mask[~has_nan], naive.pareto_mask(points[~has_nan]))
        np.testing.assert_array_equal(layers[~has_nan], core.pareto_layers(points[~has_nan]))
        np.testing.assert_array_equal(ranks[~has_nan], core.rank_rows(points[~has_nan]))


@numba.njit
def survivors(stack, k, violation):
    return core.pareto_select(stack, k), core.pareto_select(stack, k, True, violation=violation)


@pytest.mark.parametrize("k", [0, 7, 10**4])
@pytest.mark.parametrize("shape", [(3, 20, 1), (3, 20, 2), (2, 300, 4), (2, 5000, 3), (2, 0, 2)])
def test_survivors_are_pythons(shape, k):
    stack, violation = whole_numbers(*shape) / 2, whole_numbers(*shape[:-1]) - 20.0
    problem = (np.ascontiguousarray(stack), k, np.ascontiguousarray(violation))
    for answer, expected in zip(survivors(*problem), survivors.py_func(*problem), strict=True):
        np.testing.assert_array_equal(answer, expected, strict=True)


def test_a_row_with_a_nan_survives_last():
    stack, violation = np.array([[[np.nan, 0], [1, 1], [2, 2], [3, 3]]]), np.array([[0, 0, np.nan, 5]])
    assert [each.tolist() for each in survivors(stack, 4, violation)] == [[[1, 2, 3, 0]], [[1, 3, 0, 2]]]


@pytest.mark.parametrize(("k", "n_violations", "code"), [(-1, 3, "bad-option"), (1, 2, "bad-shape")])
def test_bad_arguments_for_survivors_get_pythons_error(k, n_violations, code):
    with pytest.raises(InputError) as caught:
        survivors(np.ones((1, 3, 2)), k, np.zeros((1, n_violations)))
    assert caught.value.code == code


USERS_PROGRAM = """
import asyncio, numba, numpy as np
from fastcompare import core

@numba.njit(parallel=True, cache=True)
def solve_each(stack):
    layers, ranks = np.empty(stack.shape[:2], np.int64), np.empty(stack.shape)
    for i in numba.prange(len(stack)):
        layers[i] = core.pareto_layers(stack[i], (True, False, True))
        ranks[i] = core.rank_rows(stack[i])
    return layers, ranks

def check(stack):
    for points, layers, ranks in zip(stack, *solve_each(stack)):
        has_nan = np.isnan(points).any(axis=1)
        assert (layers[has_nan] == -1).all() and np.isnan(ranks[has_nan]).all()
        assert np.array_equal(layers[~has_nan], core.pareto_layers(points[~has_nan], [True, False, True]))
        assert np.array_equal(ranks[~has_nan], core.rank_rows(points[~has_nan]))

def check_nan_and_then_clean_input():
    for n in (20, 5000):
        stack = np.random.default_rng(0).random((4, n, 3))
        for problems in (0, 3, slice(None)):  # on the caller's thread, on one of Numba's, and on both
            spoilt = stack.copy()
            spoilt[problems, 1, 2] = np.nan
            check(spoilt)
            check(stack)

async def from_another_thread():
    await asyncio.to_thread(check_nan_and_then_clean_input)

asyncio.run(from_another_thread())
check_nan_and_then_clean_input()
print(len(solve_each.stats.cache_hits), "from the cache")
"""


def test_nan_under_prange_raises_nothing_on_any_thread_and_spoils_no_later_call(tmp_path, monkeypatch):
    (program := tmp_path / "program.py").write_text(USERS_PROGRAM)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    for hits in (0, 1):
        ran = subprocess.run([sys.executable, program], capture_output=True, text=True, timeout=300)
        assert (ran.stderr, ran.stdout) == ("", f"{hits} from the cache\n")
