"""Passes over all the rows of a large table: they discard dominated rows, or deal the rows to slabs."""

from typing import Any

import numpy as np

from fastcompare._kernels.jit import In1, In2, In3, Out1, Out2, Out3, Strided2, borrower, helper, kernel
from fastcompare._kernels.sorting import as_key, as_value
from fastcompare._kernels.vectors import bits_of

N_RIVALS = 256
NO_KEY = 2**63 - 1  # past that of any number, and a NaN as a value
_RIVAL_CELLS = 256
_BATCH = 128  # rows that stay in the nearest cache while their columns are read in turn

# The caller's points where they lie, and a sign for each column that makes lower better. One of the two
# arrays is empty, so that one compiled kernel serves both types.
Table = tuple[Strided2[np.float64], Strided2[np.float32], In1[np.float64]]


@borrower
def _cost(table: Table, row: int, column: int) -> float:
    doubles, singles, signs = table
    i, j = np.uint64(row), np.uint64(column)
    return signs[j] * (np.float64(singles[i, j]) if len(singles) else doubles[i, j])


@kernel
def gather_costs(table: Table, rows: In1[np.int64], costs: Out2[np.float64]) -> None:
    """Copy the costs of some rows."""
    for first in range(0, len(rows), _BATCH):
        for j in range(costs.shape[1]):
            for i in range(min(len(rows) - first, _BATCH)):
                costs[np.uint64(first + i), j] = _cost(table, rows[np.uint64(first + i)], j)


@kernel
def outlast_one_rival(costs: In2[np.float64], rows: Out1[np.int64]) -> int:
    """List the rows that the one with the least sum does not dominate, and return their number."""
    n, m = costs.shape
    least, rival = np.inf, 0
    for i in range(n):
        total = 0.0
        for j in range(m):
            total += costs[i, j]
        if total < least:
            least, rival = total, i
    count = 0
    for i in range(n):
        no_better, worse = True, False
        for j in range(m):
            no_better &= costs[i, j] >= costs[np.uint32(rival), j]
            worse |= costs[i, j] > costs[np.uint32(rival), j]
        rows[np.uint32(count)] = i
        count += not (no_better & worse)
    return count


# A grid, for two or three objectives: a row is dominated if one in a lower cell is no worse in the last.
# The grid lies over all objectives but the last, so with two objectives it is one cell high. `axes` holds
# each axis's origin and cells per unit. A slab is one cell of one axis.


@helper
def _grid_cell(value: float, origin: float, scale: float, last: float) -> np.uint32:
    """Never decreases with `value`, so a lower cell means a smaller value. NaN gets cell 0."""
    position = (value - origin) * scale
    position = position if position > 0 else 0.0
    return np.uint32(position if position < last else last)


@borrower
def _three_costs(table: Table, row: int) -> tuple[float, float, float]:
    """Return a row's first cost and its last two. This is `_cost`, with one test of the type for all."""
    doubles, singles, signs = table
    j, k = np.uint64(len(signs) - 2), np.uint64(len(signs) - 1)
    if len(singles):
        x, y, z = np.float64(singles[row, 0]), np.float64(singles[row, j]), np.float64(singles[row, k])
    else:
        x, y, z = doubles[row, 0], doubles[row, j], doubles[row, k]
    return signs[0] * x, signs[j] * y, signs[k] * z


@kernel
def lower_least(table: Table, n: int, axes: In2[np.float64], least: Out2[np.int64]) -> None:
    """Lower each cell to the key of the least last objective among its rows."""
    height, width = least.shape
    x0, x_scale, y0, y_scale = axes[0, 0], axes[0, 1], axes[-1, 0], axes[-1, 1]
    for row in range(n):
        x, y, last = _three_costs(table, row)
        i = _grid_cell(x, x0, x_scale, height - 1.0) if height > 1 else np.uint32(0)
        j = _grid_cell(y, y0, y_scale, width - 1.0)
        least[i, j] = min(least[i, j], as_key(last))


@kernel
def fill_bounds(least: In2[np.int64], bounds: Out2[np.float64]) -> None:
    """Find the least last objective in the cells that are lower on every axis, or NaN if they are empty."""
    height, width = least.shape
    lower = np.empty(width, np.int64)  # the least in each column of cells so far
    for j in range(width):
        lower[j] = least[0, j] if height == 1 else NO_KEY
    for i in range(height):
        bound = NO_KEY
        for j in range(width):
            bounds[i, j] = as_value(bound)
            bound, lower[j] = min(bound, lower[j]), min(lower[j], least[i, j])


@kernel
def mark_within_bounds(
    table: Table, axes: In2[np.float64], bounds: In2[np.float64], kept: Out1[np.bool_]
) -> None:
    """Mark the rows whose last objective is better than any in the lower cells."""
    height, width = bounds.shape
    x0, x_scale, y0, y_scale = axes[0, 0], axes[0, 1], axes[-1, 0], axes[-1, 1]
    for row in range(len(kept)):
        x, y, last = _three_costs(table, row)
        i = _grid_cell(x, x0, x_scale, height - 1.0) if height > 1 else np.uint32(0)
        kept[row] = not last >= bounds[i, _grid_cell(y, y0, y_scale, width - 1.0)]


@kernel
def count_slabs(
    table: Table, axes: In2[np.float64], column: int, slabs: Out1[np.int32], counts: Out1[np.int64]
) -> None:
    """Note each row's slab along one axis, and count the rows of each."""
    origin, scale = axes[column, 0], axes[column, 1]
    for row in range(len(slabs)):
        slab = _grid_cell(_cost(table, row, column), origin, scale, len(counts) - 1.0)
        slabs[row] = slab
        counts[slab] += 1


@kernel
def deal_to_slabs(
    table: Table, slabs: Out1[np.int32], slots: Out1[np.int64], dealt: Out2[np.float64]
) -> None:
    """Copy each row's costs to the next slot of its slab, and note that slot in place of its slab."""
    for first in range(0, len(slabs), _BATCH):
        size = min(len(slabs) - first, _BATCH)
        for i in range(size):
            slab = np.uint32(slabs[np.uint64(first + i)])
            slabs[np.uint64(first + i)] = slots[slab]
            slots[slab] += 1
        for j in range(dealt.shape[1]):
            for i in range(size):
                dealt[np.uint32(slabs[np.uint64(first + i)]), j] = _cost(table, first + i, j)


# Pruning by rivals: a row is discarded if one of 256 strong rows dominates it, at one look-up per objective.
# An objective is cut into cells that widen away from its best rival, so that any scale gets some. For each
# cell a table holds the rivals that are surely no worse, as bits: those of lower cells, and those of this
# cell too if a value reaches its bound.


@helper
def _distance(value: float, origin: float) -> Any:
    """Return the bits of the distance past `origin`, which grow as its logarithm. NaN is at none."""
    past = value - origin
    return bits_of(past if past > 0 else 0.0)


@helper
def _rival_cell(value: float, origin: float, nearest: int, shift: int) -> np.uint32:
    """Never decreases with `value`. Cell 0 holds NaN, and all up to the origin."""
    past = np.uint64(max(_distance(value, origin) - nearest, 0))
    cell = np.int64(past >> np.uint64(shift))  # an unsigned shift vectorises
    return np.uint32(cell if cell < _RIVAL_CELLS else _RIVAL_CELLS - 1)


@kernel
def fill_rivals(
    columns: In2[np.float64], order: In2[np.intp]
) -> tuple[Out1[np.float64], Out2[np.int64], Out2[np.float64], Out3[np.uint64]]:
    """Return the origins, scales, bounds and tables for rivals, given by objective with each one's order."""
    m = len(columns)
    origins, scales = np.zeros(m), np.zeros((m, 2), np.int64)
    bounds, tables = np.empty((m, _RIVAL_CELLS)), np.empty((m, 2 * _RIVAL_CELLS, 4), np.uint64)
    strict = most_cells = 0
    for j in range(m):
        nearest = farthest = 0
        for rival in order[j, ::-1]:
            if abs(columns[j, rival]) < np.inf:
                origins[j] = columns[j, rival]
        for place in range(N_RIVALS):
            if columns[j, order[j, place]] < np.inf:
                farthest = _distance(columns[j, order[j, place]], origins[j])
                nearest = farthest if place <= 8 or not nearest else nearest
        shift = 1
        while (farthest - nearest) >> shift >= _RIVAL_CELLS - 2:
            shift += 1
        scales[j, 0], scales[j, 1] = max(nearest - (1 << shift), 0), shift
        place = n_cells = 0
        for cell in range(_RIVAL_CELLS):
            for word in range(4):
                lower = tables[j, 2 * cell - 1, word] if cell else np.uint64(0)
                tables[j, 2 * cell, word] = tables[j, 2 * cell + 1, word] = lower
            bounds[j, cell] = np.nan
            while place < N_RIVALS:
                rival = order[j, place]
                if _rival_cell(columns[j, rival], origins[j], scales[j, 0], shift) > cell:
                    break
                tables[j, 2 * cell + 1, rival >> 6] |= np.uint64(1) << np.uint64(rival & 63)
                bounds[j, cell] = columns[j, rival]
                place += 1
            n_cells += bounds[j, cell] == bounds[j, cell]
        if n_cells > most_cells:
            strict, most_cells = j, n_cells
    # A rival must be better somewhere, or it would discard its own duplicates.
    for cell in range(_RIVAL_CELLS):
        bounds[strict, cell] = (
            np.nextafter(bounds[strict, cell], np.inf) if bounds[strict, cell] < np.inf else np.nan
        )
    return origins, scales, bounds, tables


@kernel
def mark_unbeaten(
    table: Table,
    origins: In1[np.float64],
    scales: In2[np.int64],
    bounds: In2[np.float64],
    tables: In3[np.uint64],
    kept: Out1[np.bool_],
) -> None:
    """Mark the rows that no rival is sure to dominate."""
    n, m = len(kept), len(origins)
    values, cells = np.empty((m, _BATCH)), np.empty((m, _BATCH), np.uint32)
    for first in range(0, n, _BATCH):
        size = min(n - first, _BATCH)
        for j in range(m):
            origin, nearest, shift = origins[j], scales[j, 0], scales[j, 1]
            for i in range(size):
                values[j, i] = _cost(table, first + i, j)
            for i in range(size):  # in a loop of its own, this vectorises
                cells[j, i] = _rival_cell(values[j, i], origin, nearest, shift)
            for i in range(size):
                cells[j, i] = 2 * cells[j, i] + (values[j, i] >= bounds[j, cells[j, i]])
        for i in range(size):
            a = b = c = d = ~np.uint64(0)
            for j in range(m):
                entry = cells[j, i]
                a, b = a & tables[j, entry, 0], b & tables[j, entry, 1]
                c, d = c & tables[j, entry, 2], d & tables[j, entry, 3]
            kept[np.uint64(first + i)] = not a | b | c | d
