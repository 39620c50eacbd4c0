"""Narrows pieces of a table to their first layers, and merges what is left.

A row's layer in a piece is never deeper than its layer in the whole, so merging loses nothing, in any
grouping. Tables, files, Dask partitions and threshold sweeps all take this one route.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcompare._files.table import Table, stack
from fastcompare._fronts.question import Question
from fastcompare._present.narrative import MOST_NAMED, N_AT_EACH_END, Roster
from fastcompare._scores.rows import taken
from fastcompare._stats.curves import outlast_neighbours
from fastcompare._stats.dominance import pareto_mask
from fastcompare._stats.dominance_routes import solve_groups

SAMPLE_ROWS = 50_000  # dominated rows kept for the figure
NAMED_ROWS = 8  # rows with a missing objective kept for the summary
PEELED_LAYERS = 4  # past this depth, one full sort is cheaper than a filter per layer
MERGED_ROWS = 2**18
MERGED_PIECES = 64


@dataclass(frozen=True, eq=False)
class Survivors:
    """The rows of the first layers among `n_rows` consecutive rows, and an account of the rest."""

    rows: Table
    positions: NDArray[np.intp]
    layers: NDArray[np.int64]
    n_rows: int
    n_compared: int
    n_missing: int
    ends: tuple[Table, ...]  # the first and last rows, which the summary names
    missing: tuple[Table, ...]  # the first rows that lack an objective
    tally: NDArray[np.int64]  # per limit: the rows that meet it, and those with an empty cell
    placeholders: NDArray[np.int64]  # per objective: see `_count_placeholders`
    left_out: tuple[tuple[int, NDArray[np.uint8]], ...]  # where a run of rows starts, and a bit for each
    sample: NDArray[np.float64]  # the objectives of one in `stride` of the dominated rows
    sampled: NDArray[np.intp]  # and their positions
    stride: int

    def excluded(self) -> NDArray[np.bool_]:
        """Mark the rows that were not compared."""
        marks = np.zeros(self.n_rows + 7, bool)
        for start, bits in self.left_out:
            marks[start : start + 8 * len(bits)] |= np.unpackbits(bits).view(bool)
        return marks[: self.n_rows]


def narrow(
    table: Table,
    question: Question,
    workers: int | None,
    *,
    curves: bool = False,
    n_sampled: int = SAMPLE_ROWS,
) -> Survivors:
    """Keep the rows of the first layers. With `curves`, neighbouring rows are expected to be alike."""
    frame = table.frame
    table.check_filled(question.columns)
    columns = [_numbers(table, name) for name in question.objectives]
    missing = reduce(np.logical_or, map(np.isnan, columns))
    compared = ~missing
    tally = np.zeros((len(question.limits), 2), np.int64)
    for limit, counts in zip(question.limits, tally, strict=True):
        limit.check_scale(table)
        met, empty = limit.check(table)
        counts[:] = np.count_nonzero(met & ~missing), np.count_nonzero(empty & ~missing)
        compared &= met
    n_compared = int(np.count_nonzero(compared))
    everyone = n_compared == len(frame)
    chosen = slice(None) if everyone else np.flatnonzero(compared)
    compared_columns = [column[chosen] for column in columns]
    if question.by or question.depth > 1:
        costs, groups = question.costs(compared_columns), question.groups(table)[chosen]
        kept, layers = _first_layers(costs, groups, question.depth, workers)
    else:
        if curves:
            left = outlast_neighbours(compared_columns, question.signs)
            points = question.points([column[left] for column in compared_columns])
        else:
            points = question.points(compared_columns, frame if everyone else None)
        is_kept = pareto_mask(points, question.signs < 0, workers=workers)
        kept = left[is_kept] if curves else np.flatnonzero(is_kept)
        layers = np.zeros(len(kept), np.int64)
    positions = kept if isinstance(chosen, slice) else chosen[kept]

    rows = _copied(table, positions, workers)
    for name, column in zip(question.objectives, columns, strict=True):
        if frame[name].dtype.kind not in "biuf":  # what "1,234" means was settled by the whole column
            rows.frame[name] = column[positions]
    dominated = compared.copy()
    dominated[positions] = False
    stride = _stride(n_compared, n_sampled)
    sampled = _one_in(stride, len(frame))
    sampled = sampled[dominated[sampled]]
    return Survivors(
        rows=rows,
        positions=positions,
        layers=layers,
        n_rows=len(frame),
        n_compared=n_compared,
        n_missing=int(np.count_nonzero(missing)),
        ends=() if curves or not len(frame) else (_copied(table, Roster.positions(len(frame))),),
        missing=(_copied(table, np.flatnonzero(missing)[:NAMED_ROWS]),) if missing.any() else (),
        tally=tally,
        placeholders=_count_placeholders(question, compared_columns, kept),
        left_out=() if everyone else ((0, np.packbits(~compared)),),
        sample=np.column_stack([column[sampled] for column in columns]).astype(np.float64, copy=False),
        sampled=sampled,
        stride=stride,
    )


def merge(parts: Sequence[Survivors], question: Question, workers: int | None) -> Survivors:
    """Return the survivors of consecutive pieces, taken together."""
    if len(parts) == 1:
        return parts[0]
    starts = list(accumulate((part.n_rows for part in parts), initial=0))
    placed = list(zip(starts, parts, strict=False))
    best = narrow(stack([part.rows for part in parts]), replace(question, limits=()), workers)
    positions = np.concatenate([start + part.positions for start, part in placed])
    samples = [best, *parts]
    sampled = [positions[best.sampled], *(start + part.sampled for start, part in placed)]
    n_sampled = sum(len(part.sample) * part.stride for part in samples)
    stride = max(_stride(n_sampled, SAMPLE_ROWS), *(part.stride for part in samples))
    thinned = [_one_in(stride // part.stride, len(part.sample)) for part in samples]
    ends = [rows for part in parts for rows in part.ends]
    return replace(
        best,
        positions=positions[best.positions],
        n_rows=starts[-1],
        n_compared=sum(part.n_compared for part in parts),
        n_missing=sum(part.n_missing for part in parts),
        ends=(*ends[:MOST_NAMED], *ends[MOST_NAMED:][-N_AT_EACH_END:]),
        missing=tuple(rows for part in parts for rows in part.missing)[:NAMED_ROWS],
        tally=np.sum([part.tally for part in parts], axis=0),
        placeholders=np.sum([part.placeholders for part in parts], axis=0),
        left_out=tuple((start + at, bits) for start, part in placed for at, bits in part.left_out),
        sample=np.concatenate([part.sample[some] for part, some in zip(samples, thinned, strict=True)]),
        sampled=np.concatenate([places[some] for places, some in zip(sampled, thinned, strict=True)]),
        stride=stride,
    )


def merge_stream(parts: Iterable[Survivors], question: Question, workers: int | None) -> Survivors:
    """Merge pieces as they come. A large front waits for as many new rows before it is filtered again."""
    waiting: list[Survivors] = []
    for part in parts:
        waiting.append(part)
        if len(waiting) >= MERGED_PIECES:
            waiting[1:] = [merge(waiting[1:], question, workers)]
        if sum(len(new.positions) for new in waiting[1:]) > max(MERGED_ROWS, len(waiting[0].positions)):
            waiting = [merge(waiting, question, workers)]
    return merge(waiting, question, workers)


def _first_layers(
    costs: NDArray[np.float64], groups: NDArray[np.intp], depth: int, workers: int | None
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the positions, in order, of the rows in each group's first `depth` layers, and their layers."""
    layers, left = np.full(len(costs), depth), np.argsort(groups, kind="stable")
    is_peeled = depth <= PEELED_LAYERS
    for layer in range(depth if is_peeled else 1):
        starts = np.concatenate([[0], np.flatnonzero(np.diff(groups[left])) + 1, [len(left)]])
        within = solve_groups(costs.take(left, axis=0), starts, is_peeled, workers)
        layers[left] = np.where(within, layer, depth) if is_peeled else within
        left = left[within == 0]
    kept = np.flatnonzero(layers < depth)
    return kept, layers[kept]


def _numbers(table: Table, name: Hashable) -> NDArray[Any]:
    """Return a column's numbers. Single precision compares as it is, and needs no copy."""
    cells = table.frame[name]
    return cells.to_numpy() if cells.ndim == 1 and cells.dtype == np.float32 else table.numbers(name)


def _count_placeholders(
    question: Question, columns: Sequence[NDArray[Any]], kept: NDArray[np.intp]
) -> NDArray[np.int64]:
    """Count each cost's values that are −1, 0 and positive. The first two often stand for "not measured".

    A cost's least value is on the front, so the other rows are read only where that is −1 or 0.
    """
    counts = np.zeros((len(columns), 3), np.int64)
    for j, (column, better) in enumerate(zip(columns, question.objectives.values(), strict=True)):
        if better == "higher" or not len(kept):
            continue
        least = column[kept].min()
        if least > 0:
            counts[j, 2] = len(column)
        elif least in (-1, 0):
            counts[j] = [np.count_nonzero(marks) for marks in (column == -1, column == 0, column > 0)]
    return counts


def _copied(table: Table, positions: Sequence[int] | NDArray[np.intp], workers: int | None = 1) -> Table:
    """Return rows that outlast the piece's buffer. To take every row, pandas would make a view."""
    is_whole = len(positions) == len(table.frame)
    return table.with_frame(table.frame.copy()) if is_whole else taken(table, positions, workers)


def _stride(n_rows: int, most: int) -> int:
    """Return a power of two, so that samples can be brought to one density."""
    return 1 << (max(n_rows - 1, 0) // most).bit_length()


def _one_in(stride: int, n_rows: int) -> NDArray[np.intp]:
    """Return one position from each run of `stride`. Regular steps would fall in with a grid's own."""
    positions = np.arange(0, n_rows, stride)
    if stride > 1:
        positions += np.random.default_rng(0).integers(stride, size=len(positions))
    return positions[positions < n_rows]
