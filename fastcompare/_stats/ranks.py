"""Tied ranks of each row.

Inside the package a rank r among k values is held as the integer 2r − (k + 1), its centred rank,
so that sums and comparisons are exact.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import InputError, counted
from fastcompare._kernels import ranks as kernels
from fastcompare._kernels.in_numba import overload_ranks
from fastcompare._stats.checks import Floats, check_length, nan_error, numeric_matrix, ordered_floats
from fastcompare._stats.threads import check_workers, run, spans

Centred = NDArray[np.int32]

MOST_CELLS = 2**30  # keeps every sum of rank differences within 32 bits
_CELLS_PER_UNIT = 2**16


def rank_rows(x: ArrayLike, *, workers: int | None = None) -> NDArray[np.float64]:
    """Rank each row in ascending order, from 1. Tied values share the average of their ranks.

    These are the ranks of `scipy.stats.rankdata(x, axis=-1)`. Values are compared exactly, including
    infinities and 64-bit integers. It can be called inside `numba.njit`, where a row with a NaN gets NaN
    ranks.

    Parameters
    ----------
    x : array_like of shape (..., n, k)
        A table of real numbers, or a stack of tables.
    workers : int, optional
        The most threads to use; by default, all the allowed cores. It never changes the answer.

    Returns
    -------
    ndarray of float64, shape (..., n, k)
        Each value's rank within its row.

    Raises
    ------
    InputError
        If `x` is not a table of real numbers, or, in a call from Python, holds a NaN.

    Notes
    -----
    A row of k values takes O(k log k) time in the worst case, and O(k) memory.

    Examples
    --------
    >>> import fastcompare as fc
    >>> fc.core.rank_rows([[0.9, 0.7, 0.9, 0.1]])
    array([[3.5, 2. , 3.5, 1. ]])
    """
    check_workers(workers)
    values = numeric_matrix(x, "x", stacks=True)
    if values.ndim == 2 and values.size <= _CELLS_PER_UNIT:  # a small call is mostly overhead
        ranks = np.empty(values.shape)
        if kernels.average_ranks(ordered_floats(values), ranks):
            return ranks
        raise nan_error(values, "x")
    check_length(values.shape[-1], "values in a row")
    table = values.reshape(math.prod(values.shape[:-1]), values.shape[-1])
    ranks = np.empty(table.shape)

    def rank(rows: slice) -> None:
        if not kernels.average_ranks(ordered_floats(table[rows]), ranks[rows]):
            raise nan_error(values, "x")

    run(rank, row_units(table), workers, "Ranking")
    return ranks.reshape(values.shape)


def _rank_allowing_nan(x: NDArray[Any], workers: int | None) -> Floats:
    """Answer a call from compiled code, where a row with a NaN gets NaN ranks."""
    is_complete, ranks = ~np.isnan(x).any(axis=-1), np.full(x.shape, np.nan)
    ranks[is_complete] = rank_rows(x[is_complete], workers=workers)
    return ranks


overload_ranks(rank_rows, _rank_allowing_nan)


def centred_ranks(values: NDArray[Any], rtol: float, workers: int | None) -> Centred:
    """Return each row's centred ranks.

    Sorted values tie while they are within the relative tolerance `rtol` of the first of them, but no two
    whole numbers below 2⁵³ do.
    """
    centred = np.empty(values.shape, np.int32)
    run(
        lambda rows: np.copyto(centred[rows], rank_block(values, rows, rtol)),
        row_units(values),
        workers,
        "Ranking",
    )
    return centred


def comparable_matrix(x: ArrayLike, name: str) -> NDArray[Any]:
    """Return `x` as an array of datasets × candidates, of a size that can be compared."""
    values = numeric_matrix(x, name)
    n, k = values.shape
    if n < 1 or k < 2:
        raise InputError(
            f"{name} has {counted(n, 'row')} and {counted(k, 'column')}. "
            "Give a row for each dataset, and a column for each of two or more candidates.",
            "too-few",
        )
    if values.size > MOST_CELLS:
        raise InputError(f"{name} has {values.size:,} cells, and the limit is {MOST_CELLS:,}.", "too-large")
    return values


def row_units(values: NDArray[Any]) -> list[slice]:
    """Cut the rows into blocks that stay in a core's cache."""
    return spans(len(values), _CELLS_PER_UNIT // values.shape[1]) if values.size else []


def rank_block(values: NDArray[Any], rows: slice, rtol: float = 0.0) -> Centred:
    """Return the centred ranks of some rows."""
    block = ordered_floats(values[rows])
    centred = np.empty(block.shape, np.int32)
    if not kernels.centre_ranks(block, rtol, centred):
        raise nan_error(values, "x")
    return centred


def rank_sums(centred: Centred) -> tuple[NDArray[np.int64], int]:
    """Return the sum of each column, and the sum of all squares."""
    sums = np.zeros(centred.shape[1], np.int64)
    high, low = kernels.add_rank_sums(centred, sums)
    return sums, (int(high) << 32) + int(low)


def tied_values(values: NDArray[np.float64], centred: Centred) -> NDArray[np.float64]:
    """Give the values that share an ascending rank the middle one of them."""
    return np.take_along_axis(np.sort(values), (centred + (values.shape[1] - 1)) // 2, axis=1)
