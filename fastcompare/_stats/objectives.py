"""How the array functions read points: exactly, and as costs where lower is better."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import InputError, counted, option
from fastcompare._stats.checks import (
    LARGEST_EXACT_INTEGER,
    Floats,
    fits_float64,
    numeric_matrix,
    ordered_floats,
)

Directions = bool | np.bool_ | Sequence[bool] | NDArray[np.bool_]


def exact_objectives(points: ArrayLike) -> NDArray[Any]:
    """Return an array whose columns keep their exact order as float64. NaN stays NaN."""
    array = (
        numeric_matrix(points, "points", stacks=True) if _holds_one_type(points) else _exact_matrix(points)
    )
    if array.shape[-1] == 0:
        raise InputError("points has no columns. Give one column for each objective.", "bad-shape")
    return array if fits_float64(array) else ordered_floats(array)


def as_costs(array: NDArray[Any], maximize: Directions) -> Floats:
    """Return C-ordered float64 where lower is better: `array` itself, if nothing needs to change."""
    if maximize is False and array.flags.c_contiguous:
        return np.asarray(array, np.float64)
    m, costs = array.shape[-1], np.empty(array.shape)
    # NumPy's inner loop is slow along a short row, so few objectives go column by column.
    signs = signs_of(maximize, m)[:, None]
    np.multiply(array.reshape(-1, m).T, signs, out=costs.reshape(-1, m).T, order="C" if m <= 4 else "F")
    return costs


def signs_of(maximize: Directions, m: int) -> Floats:
    flags = np.asarray(maximize, dtype=object)
    if flags.shape not in ((), (m,)) or not all(isinstance(flag, bool | np.bool_) for flag in flags.flat):
        raise InputError(
            f"{option('maximize', maximize)} does not fit points with {counted(m, 'column')}. "
            "Give True or False, once or for each column.",
            "bad-option",
        )
    return np.full(m, [-1.0 if flag else 1.0 for flag in flags.flat])


def _holds_one_type(points: Any) -> bool:
    """Say whether NumPy can take `points` as they are. A pandas table of one type may then give a view."""
    if isinstance(points, np.ndarray):
        return points.dtype.kind != "O"
    types = set(getattr(points, "dtypes", ())) if hasattr(points, "columns") else set()
    return len(types) == 1 and all(isinstance(one, np.dtype) and one.kind != "O" for one in types)


def _exact_matrix(points: Any) -> NDArray[Any]:
    """Convert a table or nested lists, where NumPy alone would round large integers beside floats."""
    if columns := _table_columns(points):
        arrays = [numeric_matrix(np.asarray(column)[:, None], "points") for column in columns]
        return np.array([ordered_floats(array)[:, 0] for array in arrays]).T
    array = numeric_matrix(points, "points", stacks=True)
    if array.dtype == np.float64 and (abs(array[np.isfinite(array)]) >= LARGEST_EXACT_INTEGER).any():
        cells = np.array(points, dtype=object)  # Python compares an int with a float exactly
        codes = np.unique(np.where(np.isnan(array), 0, cells), return_inverse=True)[1]
        return np.where(np.isnan(array), np.nan, codes.reshape(array.shape))
    return array


def _table_columns(points: Any) -> list[Any]:
    """Return the columns of a pandas, Polars or Arrow table, and none of anything else."""
    if not hasattr(points, "columns"):
        return []
    if hasattr(points, "items"):
        return [column for _, column in points.items()]
    return [points[name] for name in getattr(points, "column_names", points.columns)]
