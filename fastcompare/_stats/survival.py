"""The public function for NSGA-II's survival."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import InputError
from fastcompare._kernels.in_numba import overload_select
from fastcompare._kernels.survival import select_survivors
from fastcompare._stats.checks import Floats, check_count, nan_error
from fastcompare._stats.dominance import pareto_layers
from fastcompare._stats.objectives import Directions, as_costs, exact_objectives
from fastcompare._stats.pruning import ROWS_PER_UNIT
from fastcompare._stats.threads import run, spans


def pareto_select(
    points: ArrayLike,
    k: int,
    maximize: Directions = False,
    violation: ArrayLike | None = None,
    *,
    workers: int | None = None,
) -> NDArray[np.int64]:
    """NSGA-II's survival: choose k rows by non-dominated sorting, and then by crowding distance.

    Feasible rows come first, by their layer among the feasible rows. Within a layer, those with the greater
    crowding distance come first. Infeasible rows follow, by rising violation. Exact ties go to the earlier
    row. It can be called inside `numba.njit`, where a row with a NaN counts as infinitely infeasible.

    Parameters
    ----------
    points : array_like of shape (..., n, m)
        One row for each candidate and one column for each objective, or a stack of such problems.
    k : int
        How many rows survive. If there are fewer rows, all do.
    maximize : bool or sequence of bool, default False
        Whether higher is better, for all columns or for each.
    violation : array_like of shape (..., n) or (..., n, 1), optional
        Each row's total constraint violation. A row is feasible at 0 or less. The objectives of any other
        row are not used, and may be NaN.
    workers : int, optional
        The most threads to use; by default, all the allowed cores. It never changes the answer.

    Returns
    -------
    ndarray of int64, shape (..., min(k, n))
        The positions of the survivors, best first. A smaller k gives the start of the same list.

    Raises
    ------
    InputError
        If `points` is not a table of real numbers, or another argument does not fit it. In a call from
        Python, also if a feasible row or a violation holds a NaN.

    Notes
    -----
    A row's crowding distance is the sum, over the objectives, of the gap between its two neighbours in its
    layer, as a share of that layer's range. It is infinite for the rows at the two ends. An objective whose
    range in a layer is zero or infinite adds nothing there. These are the rules of pymoo's
    `RankAndCrowding`. Beyond `pareto_layers`, the time is O(mn log n).

    Examples
    --------
    >>> import fastcompare as fc
    >>> fc.core.pareto_select([[5, 5], [0, 4], [1, 3], [2, 1], [4, 0]], 3)
    array([1, 4, 3])
    >>> fc.core.pareto_select([[5, 5], [0, 4], [1, 3]], 2, violation=[0, 0.5, 0])
    array([2, 0])
    """
    check_count("k", k, least=0)
    array = exact_objectives(points)
    # Layers need the exact order, which for very large numbers is given as codes. Distances need the values.
    exact = as_costs(array, maximize)
    costs = exact if array is points else as_costs(np.asarray(points, np.float64), maximize)
    if violation is None:
        violations: Floats = np.zeros(array.shape[:-1])
    else:
        violations = _read_violations(violation, array.shape[:-1])
        exact, costs = (np.where(violations[..., None] > 0, np.inf, each) for each in (exact, costs))
    layers = pareto_layers(exact, workers=workers)
    *stack, n, m = array.shape
    survivors = np.empty((math.prod(stack), min(k, n)), np.int64)
    if not stack:  # a small call is mostly overhead
        select_survivors(costs, layers, violations, np.array((0, n)), survivors)
        return survivors[0]
    costs, layers, violations = costs.reshape(-1, m), layers.reshape(-1), violations.reshape(-1)

    def select(problems: slice) -> None:
        rows, part = slice(problems.start * n, problems.stop * n), survivors[problems]
        select_survivors(costs[rows], layers[rows], violations[rows], n * np.arange(len(part) + 1), part)

    run(select, spans(len(survivors), ROWS_PER_UNIT // (n * m + 1)), workers, "Selecting")
    return survivors.reshape(*stack, min(k, n))


def _read_violations(violation: ArrayLike, shape: tuple[int, ...]) -> Floats:
    try:
        violations = np.asarray(violation)
    except ValueError:
        violations = np.empty((), object)  # rows of different lengths
    if violations.dtype.kind not in "biuf":
        raise InputError(
            "violation is not an array of real numbers. Give one number for each row.", "bad-value"
        )
    if violations.shape not in (shape, (*shape, 1)):  # pymoo keeps them as a column
        raise InputError(
            f"violation has shape {violations.shape}, and points needs {shape}. Give one number for each "
            "row. With several constraints, add up the amounts by which they are broken.",
            "bad-shape",
        )
    if np.isnan(violations).any():
        raise nan_error(violations, "violation")
    return np.ascontiguousarray(violations, np.float64).reshape(shape)


def _select_allowing_nan(
    points: NDArray[Any], k: int, maximize: Directions, violation: NDArray[Any], workers: int | None
) -> NDArray[np.int64]:
    """Answer a call from compiled code, where a row with a NaN counts as infinitely infeasible."""
    if violation.shape == points.shape[:-1]:
        has_nan = np.isnan(violation) | (np.isnan(points).any(axis=-1) & (violation <= 0))
        violation = np.where(has_nan, np.inf, violation)
    return pareto_select(points, k, maximize, violation, workers=workers)


overload_select(pareto_select, _select_allowing_nan)
