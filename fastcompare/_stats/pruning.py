"""Cheap passes over a large table, which discard most dominated rows or deal the rows to slabs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcompare._kernels import pruning as kernels
from fastcompare._kernels.pruning import N_RIVALS, Table
from fastcompare._kernels.sorting import sort_groups
from fastcompare._stats.checks import Floats, NaNFound
from fastcompare._stats.threads import even_spans, run

ROWS_PER_UNIT = 2**15
_ROWS_PER_PASS = 2**17  # in a unit that only reads or moves its rows
_ROWS_PER_SLAB = 2**11  # a slab is sorted within the nearest caches
_MOST_SLABS = 2**10
_NO_DOUBLES, _NO_SINGLES = np.empty((0, 0)), np.empty((0, 0), np.float32)

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Costs:
    """Points times a sign for each column, so that lower is better. The product is made only as it is read.

    The points are float64 or float32, in any layout.
    """

    points: NDArray[Any]
    signs: Floats

    @classmethod
    def of(cls, costs: Floats) -> "Costs":
        return cls(costs, np.ones(costs.shape[1]))

    def table(self, rows: slice = slice(None)) -> Table:
        """Return some rows as the kernels read them."""
        if self.points.dtype == np.float32:
            return _NO_DOUBLES, self.points[rows], self.signs
        return self.points[rows], _NO_SINGLES, self.signs

    def take(self, rows: NDArray[np.int64], workers: int | None = 1) -> Floats:
        """Return the costs of some rows."""
        taken = np.empty((len(rows), len(self.signs)))
        parts = even_spans(len(rows), ROWS_PER_UNIT)
        run(lambda part: kernels.gather_costs(self.table(), rows[part], taken[part]), parts, workers)
        return taken

    def array(self) -> Floats:
        """Return all the costs, C-ordered."""
        points = self.points
        if points.dtype == np.float64 and points.flags.c_contiguous and (self.signs > 0).all():
            return points
        return self.take(np.arange(len(points)))

    def reversed(self) -> "Costs":
        """Return the same costs with the objectives in reverse order."""
        return Costs(self.points[:, ::-1], self.signs[::-1].copy())

    def sample(self, size: int) -> Floats:
        """Return the costs of at least `size` evenly spaced rows, or of all."""
        return self.take(np.arange(0, len(self.points), max(len(self.points) // size - 1, 0) | 1))


def sorted_groups(
    costs: Floats, starts: NDArray[np.int64], n_deciding: int, n_orders: int = 1
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the `order` and `firsts` of `sort_groups`."""
    order, firsts = np.empty((2, n_orders, len(costs)), np.int32)
    if not sort_groups(costs, starts, n_deciding, order, firsts):
        raise NaNFound
    return order, firsts


# Pruning. It never discards a row with a NaN.


def contenders(costs: Costs, is_first_pass: bool, workers: int | None) -> NDArray[np.int64] | None:
    """Return rows that include the whole front, or None if no pass would discard enough to pay."""
    n, m = costs.points.shape
    if m <= 3:
        side = min(n // 16, 2**14) if m == 2 else min(int(n**0.5) // 2, 384)  # the grid stays in cache
        grid = Grid(costs, side)
        grid.add_on_threads(Costs(costs.points[:: 9 if is_first_pass else 1], costs.signs), workers)
        grid.close()
        left = _apply(grid.mark, costs, costs.sample(256), workers)
        if left is not None or n <= ROWS_PER_UNIT:
            return left
    # Rivals take longer to prepare, but do not mind infinities, scales or a constant column.
    sample = costs.sample(min(max(n // 16, 2 * N_RIVALS), 1024 if m <= 3 else 8192))
    order, firsts = sorted_groups(sample, np.array([0, len(sample)]), 1, m)
    # What a row would dominate, were the objectives independent.
    strength = np.bincount(order.ravel(), np.log(len(sample) - firsts.ravel(), dtype=np.float32))
    columns = sample[strength.argpartition(-N_RIVALS)[-N_RIVALS:]].T.copy()
    tables = kernels.fill_rivals(columns, columns.argsort())
    trial = sample[:: len(sample) // 256]
    return _apply(lambda table, kept: kernels.mark_unbeaten(table, *tables, kept), costs, trial, workers)


def _apply(
    mark: Callable[[Table, Mask], object], costs: Costs, trial: Floats, workers: int | None
) -> NDArray[np.int64] | None:
    """Return the rows that a pass keeps, if it discards enough of the trial rows to pay."""
    n, m = costs.points.shape
    mark(Costs.of(trial).table(), kept := np.empty(len(trial), np.bool_))
    if np.count_nonzero(kept) > 0.75 * len(trial):
        return None

    def keep(rows: slice) -> NDArray[np.int64]:
        mark(costs.table(rows), kept := np.empty(rows.stop - rows.start, np.bool_))
        return np.flatnonzero(kept) + rows.start

    return np.concatenate(run(keep, even_spans(n, 2**19 // m**2 + 1024), workers, "Pruning"))


def _axes(costs: Costs, side: int) -> Floats:
    """Return the origin and the cells per unit that cut each objective into `side` cells."""
    low, high = np.sort(costs.sample(256), axis=0)[[2, -3]]  # outliers share the end cells
    with np.errstate(all="ignore"):
        return np.column_stack([low, side / (high - low)])


class Grid:
    """Cells over all objectives but the last. `add` rows, `close` it, and then `mark` any rows."""

    def __init__(self, costs: Costs, side: int) -> None:
        self.axes = _axes(costs, side)[:-1]
        self.least = np.full((side if len(self.axes) == 2 else 1, side), kernels.NO_KEY)
        self.bounds = np.empty(self.least.shape)

    def add(self, costs: Costs) -> None:
        """Add rows. Threads may do so at once, to different cells."""
        kernels.lower_least(costs.table(), len(costs.points), self.axes, self.least)

    def add_on_threads(self, costs: Costs, workers: int | None) -> None:
        def least_of(rows: slice) -> NDArray[np.int64]:
            least = np.full_like(self.least, kernels.NO_KEY) if rows.start else self.least
            kernels.lower_least(costs.table(rows), rows.stop - rows.start, self.axes, least)
            return least

        parts = even_spans(len(costs.points), 2 * _ROWS_PER_PASS)
        for least in run(least_of, parts, workers, "Pruning")[1:]:
            np.minimum(self.least, least, out=self.least)

    def close(self) -> None:
        kernels.fill_bounds(self.least, self.bounds)

    def mark(self, table: Table, kept: Mask) -> None:
        """Mark the rows that no added row in a lower cell dominates."""
        kernels.mark_within_bounds(table, self.axes, self.bounds, kept)


def count_slabs(n_rows: int) -> int:
    """Return how many slabs suit so many rows."""
    return min(n_rows // _ROWS_PER_SLAB + 1, _MOST_SLABS)


class Slabs:
    """A copy of the costs in the order of a `Grid`'s cells along one objective."""

    def __init__(self, costs: Costs, column: int, workers: int | None) -> None:
        n = len(costs.points)
        n_slabs = count_slabs(n)
        axes = _axes(costs, n_slabs)
        self.workers, self.parts = workers, even_spans(n, _ROWS_PER_PASS)
        self.costs, self.slots = np.empty(costs.points.shape), np.empty(n, np.int32)

        def count(rows: slice) -> NDArray[np.int64]:
            counts = np.zeros(n_slabs, np.int64)
            kernels.count_slabs(costs.table(rows), axes, column, self.slots[rows], counts)
            return counts

        counts = np.array(run(count, self.parts, workers, "Sorting"))
        self.starts = np.append(0, counts.sum(axis=0).cumsum())
        first_slots = self.starts[:-1] + counts.cumsum(axis=0) - counts

        def deal(i: int) -> None:
            rows = self.parts[i]
            kernels.deal_to_slabs(costs.table(rows), self.slots[rows], first_slots[i].copy(), self.costs)

        run(deal, range(len(self.parts)), workers, "Sorting")

    def units(self) -> list[tuple[slice, NDArray[np.int64]]]:
        """Return runs of whole slabs: their rows, and where each slab starts among those."""
        size = even_spans(len(self.costs), ROWS_PER_UNIT)[0].stop
        firsts = np.flatnonzero(np.diff(self.starts[:-1] // size, prepend=-1))
        runs = (self.starts[first : stop + 1] for first, stop in pairwise([*firsts, len(self.starts) - 1]))
        return [(slice(starts[0], starts[-1]), starts - starts[0]) for starts in runs]

    def undo(self, answers: NDArray[Any]) -> NDArray[Any]:
        """Put one answer for each dealt row back in the rows' own order."""
        undone = np.empty_like(answers)
        run(
            lambda rows: answers.take(self.slots[rows], out=undone[rows], mode="clip"),
            self.parts,
            self.workers,
        )
        return undone
