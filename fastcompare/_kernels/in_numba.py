"""Lets a user's `numba.njit` function call the functions for fronts, layers, survivors and ranks.

The usual input goes straight to the kernels, without the GIL. Anything else goes back to Python in Numba's
object mode: a large problem, a NaN, integers that floats cannot hold, or a bad option.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload

from fastcompare._kernels.dominance import MOST_ROWS, group_fronts, group_layers
from fastcompare._kernels.jit import Out1, Out2, helper
from fastcompare._kernels.ranks import average_ranks
from fastcompare._kernels.survival import select_survivors


def overload_fronts(function: Callable[..., Any], in_python: Callable[..., Any], front_only: bool) -> None:
    """Tell Numba how to compile a call of `pareto_mask` or `pareto_layers`.

    `in_python(points, maximize, front_only, workers)` gives the answer where the kernels alone cannot.
    """
    dtype, solve = (np.bool_, group_fronts) if front_only else (np.int64, group_layers)
    fill_from_python = _through_object_mode(in_python)

    @overload(function, jit_options={"error_model": "numpy"})
    def typed(points, maximize=False, workers=None):  # type: ignore[no-untyped-def]
        _check_table(points, "points")
        is_wide = _is_wide_integer(points)
        as_flags = _repeated if _is_one_flag(maximize) else _listed

        def compiled(points, maximize=False, workers=None):  # type: ignore[no-untyped-def]
            n, m = points.shape[-2:]
            flags, answer = as_flags(maximize, m), np.empty(points.shape[:-1], dtype)
            cells = answer.reshape(answer.size)
            if n <= MOST_ROWS and 0 < m == len(flags):
                costs = _costs(points, flags)
                is_exact = not is_wide or _fits_float64(costs)
                if is_exact and solve(costs, _starts(len(cells), n), cells):
                    return answer
            fill_from_python(answer, (points, flags, front_only, workers))
            return answer

        return compiled


def overload_select(function: Callable[..., Any], in_python: Callable[..., Any]) -> None:
    """Tell Numba how to compile a call of `pareto_select`.

    `in_python(points, k, maximize, violation, workers)` gives the answer where the kernels alone cannot.
    """
    fill_from_python = _through_object_mode(in_python)

    @overload(function, jit_options={"error_model": "numpy"})
    def typed(points, k, maximize=False, violation=None, workers=None):  # type: ignore[no-untyped-def]
        _check_table(points, "points")
        if not isinstance(k, types.Integer):
            raise numba.TypingError(f"k is {k}. Give a whole number.")
        is_wide = _is_wide_integer(points)
        as_flags = _repeated if _is_one_flag(maximize) else _listed
        as_violations = _as_given if _is_violation(violation, points) else _all_feasible

        def compiled(points, k, maximize=False, violation=None, workers=None):  # type: ignore[no-untyped-def]
            n, m = points.shape[-2:]
            flags, given = as_flags(maximize, m), as_violations(violation, points.shape[:-1])
            size = max(min(np.int64(k), n), 0)
            answer = np.empty(points.shape[:-2] + (size,), np.int64)  # noqa: RUF005
            if n <= MOST_ROWS and 0 < m == len(flags) and k >= 0 and given.shape == points.shape[:-1]:
                costs, violations = _costs(points, flags), np.empty(given.size)
                is_plain = not is_wide or _fits_float64(costs)
                for row, value in enumerate(given.flat):
                    violations[row], is_plain = value, is_plain and value == value
                    for j in range(m if value > 0 else 0):
                        costs[row, j] = np.inf
                starts, layers = _starts(len(costs), n), np.empty(len(costs), np.int64)
                if is_plain and group_layers(costs, starts, layers):
                    select_survivors(costs, layers, violations, starts, answer.reshape(len(starts) - 1, size))
                    return answer
            fill_from_python(answer, (points, k, flags, given, workers))
            return answer

        return compiled


def overload_ranks(function: Callable[..., Any], in_python: Callable[..., Any]) -> None:
    """Tell Numba how to compile a call of `rank_rows`.

    `in_python(x, workers)` gives the answer where the kernels alone cannot.
    """
    fill_from_python = _through_object_mode(in_python)

    @overload(function, jit_options={"error_model": "numpy"})
    def typed(x, workers=None):  # type: ignore[no-untyped-def]
        _check_table(x, "x")
        is_wide = _is_wide_integer(x)

        def compiled(x, workers=None):  # type: ignore[no-untyped-def]
            k, answer = x.shape[-1], np.empty(x.shape)
            values, cells = np.empty(x.size), answer.reshape(x.size)
            for i, value in enumerate(x.flat):
                values[i] = value
            shape = (x.size // max(k, 1), k)
            is_exact = not is_wide or _fits_float64(values)
            if not (k < 2**31 and is_exact and average_ranks(values.reshape(shape), cells.reshape(shape))):
                fill_from_python(answer, (x, workers))
            return answer

        return compiled


def _through_object_mode(function: Callable[..., Any]) -> Any:
    """Return a compiled function that takes the GIL, and fills an array from `function(*args)`."""

    @numba.njit
    def fill(answer: Any, args: Any) -> None:
        with numba.objmode():
            answer[...] = function(*args)

    return fill


def _check_table(x: Any, name: str) -> None:
    is_array = isinstance(x, types.Array) and x.ndim >= 2
    if not (is_array and isinstance(x.dtype, types.Boolean | types.Integer | types.Float)):
        raise numba.TypingError(f"{name} is {x}. Give an array of real numbers, with two or more dimensions.")


def _is_one_flag(maximize: Any) -> bool:
    """Say whether `maximize` is typed as one bool or as a sequence of bools, and refuse any other type."""
    if isinstance(maximize, bool | types.Boolean | types.Omitted):
        return True
    flags = maximize.types if isinstance(maximize, types.BaseTuple) else [getattr(maximize, "dtype", None)]
    if getattr(maximize, "ndim", 1) != 1 or not all(isinstance(flag, types.Boolean) for flag in flags):
        raise numba.TypingError(f"maximize is {maximize}. Give True or False, once or for each column.")
    return False


def _is_violation(violation: Any, points: Any) -> bool:
    """Say whether `violation` is typed as an array or as None, and refuse any other type."""
    if violation is None or isinstance(violation, types.NoneType | types.Omitted):
        return False
    if not (isinstance(violation, types.Array) and violation.ndim == points.ndim - 1):
        raise numba.TypingError(f"violation is {violation}. Give an array with one number for each row.")
    return True


def _is_wide_integer(x: Any) -> bool:
    return isinstance(x.dtype, types.Integer) and x.dtype.bitwidth == 64


@helper
def _fits_float64(values: Any) -> bool:
    """Say whether floats that were made from integers are surely exact."""
    large = 0
    for value in values.flat:
        large += abs(value) >= 2.0**53
    return large == 0


@helper
def _costs(points: Any, flags: Any) -> Out2[np.float64]:
    """Return the rows of all the problems, with the maximised columns negated."""
    m = len(flags)
    costs, row, column = np.empty((points.size // m, m)), 0, 0
    for value in points.flat:
        costs[row, column] = -np.float64(value) if flags[column] else np.float64(value)
        row, column = (row, column + 1) if column + 1 < m else (row + 1, 0)
    return costs


@helper
def _as_given(violation: Any, shape: Any) -> Any:
    return violation


@helper
def _all_feasible(violation: Any, shape: Any) -> Any:
    return np.zeros(shape)


@helper
def _starts(n_rows: int, n: int) -> Out1[np.int64]:
    starts = np.empty(n_rows // max(n, 1) + 1, np.int64)
    for group in range(len(starts)):
        starts[group] = group * n
    return starts


@helper
def _repeated(flag: bool, m: int) -> Out1[np.bool_]:
    return np.full(m, flag, np.bool_)


@helper
def _listed(maximize: Any, m: int) -> Out1[np.bool_]:
    flags = np.empty(len(maximize), np.bool_)
    for j, flag in enumerate(maximize):
        flags[j] = flag
    return flags
