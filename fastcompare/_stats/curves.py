"""Confusion counts along a model's thresholds, and the rows that may be on the front of such a curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcompare._kernels.curves import choose_piles, deal, merge_classes
from fastcompare._stats.checks import Floats, Positions
from fastcompare._stats.threads import run, spans

BLOCK_ROWS = 2**18  # the rows that one thread takes at a time
_SAMPLED_PER_SLAB = 256
_MOST_SLABS = 2**12

_Sorted = tuple[Floats, Floats | None]  # scores in order, and the weight of the highest 0, 1, 2, ... of them


@dataclass(frozen=True, eq=False)
class Classes:
    """Each row's class and weight, and the total of each class, prepared once for all models."""

    is_positive: NDArray[np.bool_]
    weights: Floats | None
    positives: float
    negatives: float

    @cached_property
    def rows(self) -> tuple[Positions, Positions]:
        return self.rows_in(slice(None))

    def rows_in(self, block: slice) -> tuple[Positions, Positions]:
        """Return the places of a block's positive and negative rows, without those of weight 0."""
        sides = self.is_positive[block], ~self.is_positive[block]
        if self.weights is not None:
            is_counted = self.weights[block] > 0
            sides = sides[0] & is_counted, sides[1] & is_counted
        return np.flatnonzero(sides[0]), np.flatnonzero(sides[1])


def split_classes(is_positive: NDArray[np.bool_], weights: Floats | None, workers: int | None = 1) -> Classes:
    """Prepare the labels for `confusion_counts`.

    Weights are rounded to about 1e-16 of their total, so that every sum of them is exact, in any order.
    """
    if weights is None:
        n_positive = float(np.count_nonzero(is_positive))
        return Classes(is_positive, None, n_positive, len(is_positive) - n_positive)
    rounded, blocks = np.empty(len(weights)), spans(len(weights), BLOCK_ROWS)
    total = sum(run(lambda block: weights[block].sum(), blocks, workers, "Reading"))
    # The margin keeps a total such as 1 clear of the power of two that its last digits could cross.
    step = 2.0 ** (math.frexp(total * (1 + 1e-9))[1] - 52)

    def round_off(block: slice) -> tuple[float, float]:
        rounded[block] = np.maximum(np.rint(weights[block] / step), weights[block] > 0) * step
        return (rounded[block] * is_positive[block]).sum(), rounded[block].sum()

    positives, total = np.sum(run(round_off, blocks, workers, "Reading"), axis=0)
    return Classes(is_positive, rounded, positives, total - positives)


def comparable(thresholds: Floats, scores: NDArray[Any]) -> Floats:
    """Round thresholds as the scores were rounded, so that a float32 score of 0.7 reaches 0.7."""
    with np.errstate(over="ignore"):
        return thresholds.astype(scores.dtype).astype(np.float64) if scores.dtype.kind == "f" else thresholds


def confusion_counts(
    scores: NDArray[Any], classes: Classes, thresholds: Floats | None, workers: int | None = 1
) -> tuple[Floats, Floats, Floats]:
    """Return thresholds and their true and false positives: at each distinct score, if none are given.

    A row is flagged where its score is at least the threshold. O(n log n) for n rows.
    """
    _, (cuts, tp, fp) = stacked_counts([scores], classes, thresholds, workers)
    return cuts, tp, fp


def stacked_counts(
    models: Sequence[NDArray[Any]], classes: Classes, thresholds: Floats | None, workers: int | None = 1
) -> tuple[Positions, Floats]:
    """Return each model's number of thresholds, and all their `confusion_counts` end to end in three rows.

    Each model writes straight into the one table, which is far quicker than joining arrays afterwards.
    """
    most = len(classes.is_positive) if thresholds is None else len(thresholds)
    table, sizes, used = np.empty((3, most * len(models))), np.empty(len(models), np.intp), 0
    for model, scores in enumerate(models):
        room = table[:, used : used + most]
        if thresholds is not None:
            room[1:] = _counts_at(comparable(thresholds, scores), scores, classes, workers)
            room[0], sizes[model] = thresholds, most
        elif len(scores) > BLOCK_ROWS * (8 if workers == 1 else 1):  # one thread gains only past its cache
            sizes[model] = _write_by_slabs(scores, classes, room, workers)
        else:
            sides = [_sort(scores, classes.weights, rows) for rows in classes.rows]
            sizes[model] = _write_counts(sides, room)
        used += sizes[model]
    is_mostly_unused = 2 * used < table.shape[1]  # as with rounded scores: a view would keep it all alive
    return sizes, table[:, :used].copy() if is_mostly_unused else table[:, :used]


def _sort(scores: NDArray[Any], weights: Floats | None, rows: Positions | slice) -> _Sorted:
    """Sort a copy of some rows of one class."""
    chosen = scores[rows].astype(np.float64, copy=isinstance(rows, slice))
    if weights is None:
        chosen.sort()
        return chosen, None
    order = np.argsort(chosen)
    return chosen[order], np.append(0.0, np.cumsum(weights[rows][order[::-1]]))


def _counts_at(cuts: Floats, scores: NDArray[Any], classes: Classes, workers: int | None) -> Floats:
    """Return the true and false positives at some thresholds, as a sum over blocks of rows."""

    def count(block: slice) -> list[NDArray[Any]]:
        weights, counts = None if classes.weights is None else classes.weights[block], []
        for rows in classes.rows if len(blocks) == 1 else classes.rows_in(block):
            ordered, sums = _sort(scores[block], weights, rows)
            reached = len(ordered) - np.searchsorted(ordered, cuts)
            counts.append(reached if sums is None else sums[reached])
        return counts

    blocks = spans(len(scores), max(BLOCK_ROWS, 8 * len(cuts)))
    return np.add.reduce(run(count, blocks, workers, "Counting"))


def _write_counts(sides: Sequence[_Sorted], table: Floats) -> int:
    """Write two classes' distinct scores, true positives and false positives, and return their number."""
    size = merge_classes(sides[0][0], sides[1][0], *table)
    for counts, (_, sums) in zip(table[1:, :size], sides, strict=True):
        if sums is not None:
            counts[:] = sums[counts.astype(np.intp)]
    return size


def _write_by_slabs(scores: NDArray[Any], classes: Classes, table: Floats, workers: int | None) -> int:
    """Do as `_write_counts` for many rows, by a sample sort: each range of scores is counted apart.

    A score that many rows share is bound to be the top of a slab, and those rows need no sorting.
    """
    n_slabs = min(1 << (len(scores) // BLOCK_ROWS).bit_length(), _MOST_SLABS)
    sample = scores[np.random.default_rng(0).integers(len(scores), size=n_slabs * _SAMPLED_PER_SLAB)]
    tops = np.append(np.sort(sample)[_SAMPLED_PER_SLAB::_SAMPLED_PER_SLAB], np.inf).astype(np.float64)
    sizes, totals = _deal_to_piles(scores, classes, tops, table, workers)
    starts = np.append(0, sizes.cumsum())
    below_top, at_top = totals[:, :2], totals[:, 2:]
    from_top = (below_top + at_top)[::-1].cumsum(axis=0)[::-1] - below_top

    def write(slab: int) -> Floats:
        start, middle, stop = starts[4 * slab : 4 * slab + 3]
        weights = None if classes.weights is None else table[1]
        sides = [_sort(table[0], weights, rows) for rows in (slice(start, middle), slice(middle, stop))]
        room = table[:, start : starts[4 * slab + 4]]
        size = _write_counts(sides, room)
        if at_top[slab].any():
            room[:, size] = tops[slab] + 0.0, 0, 0
            size += 1
        room[1:, :size] += from_top[slab, :, None]
        return room[:, :size]

    parts = run(write, range(n_slabs), workers, "Counting")
    places = np.cumsum([0, *(part.shape[1] for part in parts)])

    def close_gaps(line: int) -> None:  # which tied scores leave
        for part, place in zip(parts, places, strict=False):
            table[line, place : place + part.shape[1]] = part[line]

    run(close_gaps, range(len(table)), workers, "Counting")
    return int(places[-1])


def _deal_to_piles(
    scores: NDArray[Any], classes: Classes, tops: Floats, table: Floats, workers: int | None
) -> tuple[NDArray[np.int64], Floats]:
    """Write the scores and any weights to the table, pile by pile. Return the piles' sizes and weights."""
    blocks = spans(len(scores), max(BLOCK_ROWS // 2, 64 * len(tops)))
    weights = np.empty(0) if classes.weights is None else classes.weights
    piles, shape = np.empty(len(scores), np.uint16), (len(blocks), 4 * len(tops))
    sizes, totals = np.zeros(shape, np.int64), np.zeros(shape)

    def choose(i: int) -> None:
        rows = blocks[i]
        values = np.ascontiguousarray(scores[rows], np.float64)
        choose_piles(values, classes.is_positive[rows], weights[rows], tops, piles[rows], sizes[i], totals[i])

    run(choose, range(len(blocks)), workers, "Sorting")
    # Where each block starts to write in each pile.
    places = sizes.T.cumsum().reshape(shape[::-1]).T - sizes

    def move(i: int) -> None:
        rows = blocks[i]
        for values, dealt in zip([scores, weights] if len(weights) else [scores], table, strict=False):
            deal(np.ascontiguousarray(values[rows], np.float64), piles[rows], places[i].copy(), dealt)

    run(move, range(len(blocks)), workers, "Sorting")
    return sizes.sum(axis=0).reshape(-1, 4), totals.sum(axis=0).reshape(-1, 4)


def outlast_neighbours(columns: Sequence[NDArray[Any]], signs: Floats) -> Positions:
    """Return the rows that neither the row before nor the row after dominates: along a curve, few do.

    Each column times its sign is a cost. Nothing is assumed about how a metric moves with the threshold.
    """
    gains, loses = np.zeros((2, len(columns[0]) + 1), bool)  # on the step to each row, and past the last
    for column, sign in zip(columns, signs, strict=True):
        falls, rises = (gains, loses) if sign > 0 else (loses, gains)
        falls[1:-1] |= column[1:] < column[:-1]
        rises[1:-1] |= column[1:] > column[:-1]
    return np.flatnonzero((loses[:-1] <= gains[:-1]) & (gains[1:] <= loses[1:]))
