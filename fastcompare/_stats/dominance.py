"""The public functions for Pareto fronts and non-dominated sorting."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcompare._kernels.dominance import MOST_ROWS
from fastcompare._kernels.in_numba import overload_fronts
from fastcompare._stats.checks import NaNFound, nan_error
from fastcompare._stats.dominance_routes import solve_groups, solve_large, solve_one_small
from fastcompare._stats.objectives import Directions, as_costs, exact_objectives, signs_of
from fastcompare._stats.pruning import Costs
from fastcompare._stats.threads import check_workers


def pareto_mask(
    points: ArrayLike, maximize: Directions = False, *, workers: int | None = None
) -> NDArray[np.bool_]:
    """Find the Pareto front: the non-dominated rows.

    A row dominates another if it is no worse on every objective and better on at least one. Equal rows do
    not dominate each other, so duplicates are all kept. Values are compared exactly, including infinities
    and 64-bit integers. It can be called inside `numba.njit`, where a row with a NaN is off the front.

    Parameters
    ----------
    points : array_like of shape (..., n, m)
        One row for each candidate and one column for each objective, or a stack of such problems.
    maximize : bool or sequence of bool, default False
        Whether higher is better, for all columns or for each.
    workers : int, optional
        The most threads to use; by default, all the allowed cores. It never changes the answer.

    Returns
    -------
    ndarray of bool, shape (..., n)
        True for the rows on the Pareto front.

    Raises
    ------
    InputError
        If `points` is not a table of real numbers, or `maximize` does not fit it. In a call from Python,
        also if it holds a NaN.

    Notes
    -----
    Up to three objectives take O(n log n) time in the worst case: a grid discards most dominated rows, and
    the rest are sorted and swept (Kung et al.). More objectives go through a k-d tree, whose search takes
    O(m n^(2 − 1/m)) time in the worst case. Small tables are compared in pairs. Memory is O(nm).

    References
    ----------
    Kung, Luccio and Preparata, "On finding the maxima of a set of vectors", Journal of the ACM 22(4),
    469-476 (1975).

    Examples
    --------
    >>> import fastcompare as fc
    >>> fc.core.pareto_mask([[1, 2], [2, 2], [1, 2], [0, 3]])
    array([ True, False,  True,  True])
    """
    return _solve(points, maximize, True, workers)


def pareto_layers(
    points: ArrayLike, maximize: Directions = False, *, workers: int | None = None
) -> NDArray[np.int64]:
    """Non-dominated sorting: give each row its Pareto rank, or layer, as in NSGA-II.

    Layer 0 is the Pareto front, layer 1 is the front of the remaining rows, and so on. Duplicates share a
    layer. Values are compared exactly, including infinities and 64-bit integers. It can be called inside
    `numba.njit`, where a row with a NaN is in layer −1.

    Parameters
    ----------
    points : array_like of shape (..., n, m)
        One row for each candidate and one column for each objective, or a stack of such problems.
    maximize : bool or sequence of bool, default False
        Whether higher is better, for all columns or for each.
    workers : int, optional
        The most threads to use; by default, all the allowed cores. It never changes the answer.

    Returns
    -------
    ndarray of int64, shape (..., n)
        Each row's layer.

    Raises
    ------
    InputError
        If `points` is not a table of real numbers, or `maximize` does not fit it. In a call from Python,
        also if it holds a NaN.

    Notes
    -----
    A row's layer is one more than the deepest among its dominators, so one pass finds all layers, however
    many there are. Up to two objectives take O(n log n) time in the worst case. More go through a k-d
    tree, whose search is quadratic at worst and usually far from it. Memory is O(nm).

    Examples
    --------
    >>> import fastcompare as fc
    >>> fc.core.pareto_layers([[1, 2], [2, 2], [1, 2], [1, 3]])
    array([0, 1, 0, 1])
    """
    return _solve(points, maximize, False, workers)


def _solve(points: ArrayLike, maximize: Directions, front_only: bool, workers: int | None) -> NDArray[Any]:
    check_workers(workers)
    array = exact_objectives(points)
    try:
        if array.ndim > 2:
            *stack, n, m = array.shape
            costs, starts = as_costs(array, maximize).reshape(-1, m), np.arange(math.prod(stack) + 1) * n
            return solve_groups(costs, starts, front_only, workers).reshape(*stack, n)
        if len(array) <= MOST_ROWS:
            return solve_one_small(as_costs(array, maximize), front_only)
        floats = np.require(array, np.float32 if array.dtype == np.float32 else np.float64, "A")
        return solve_large(Costs(floats, signs_of(maximize, array.shape[1])), front_only, workers)
    except NaNFound:
        raise nan_error(array, "points") from None


def _solve_allowing_nan(
    points: NDArray[Any], maximize: Directions, front_only: bool, workers: int | None
) -> NDArray[Any]:
    """Answer a call from compiled code, where a row with a NaN is in layer −1 and dominates no other."""
    if not np.isnan(points.min(initial=0)):
        return _solve(points, maximize, front_only, workers)
    costs = as_costs(exact_objectives(points), maximize)
    is_complete = ~np.isnan(costs).any(axis=-1)
    answers = np.full(is_complete.shape, False if front_only else -1)
    starts = np.append(0, is_complete.sum(axis=-1).cumsum())
    answers[is_complete] = solve_groups(costs[is_complete], starts, front_only, workers)
    return answers


overload_fronts(pareto_mask, _solve_allowing_nan, front_only=True)
overload_fronts(pareto_layers, _solve_allowing_nan, front_only=False)
