"""Null distributions of rank sums, sampled or enumerated, and the same in any order of rows and columns."""

import functools
import math
from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastcompare._kernels import resampling as kernels
from fastcompare._stats.aligned import aligned_zeros
from fastcompare._stats.checks import Floats, Seed, seeded, unit_seeds
from fastcompare._stats.ranks import MOST_CELLS, Centred, centred_ranks
from fastcompare._stats.threads import run, spans

MOST_RESAMPLES = 10**7
_SHUFFLED_PER_UNIT = 2**17
_MERGED_CELLS = 2**15  # with far fewer, the resamples of a batch would be alike
_BLOCK, _FLIPS_PER_UNIT = 256, 2560  # a block of columns keeps its buckets in cache
_MOST_ENUMERATED_STEPS = 2 * 10**7
_MOST_ENUMERATED_CANDIDATES = 9
_MOST_ENUMERATED_DATASETS = 1000

_Row = tuple[int, ...]
_Distribution = tuple[NDArray[np.intp], NDArray[np.float64]]  # ascending values, and their probabilities


class Enumeration(NamedTuple):
    """The exact distributions of the rank sums' range, widest gap to a control, and sum of squares."""

    ranges: _Distribution
    to_control: _Distribution
    squares: _Distribution


def canonical_order(centred: NDArray[Any]) -> NDArray[np.intp]:
    """Order the rows by their content, so that random draws meet the same rows however they came.

    This is colour refinement, as for graphs. Where it stalls on a symmetry, one row is singled out.
    """
    if centred.dtype.kind == "f":  # rows with the same ranks may still differ in their values
        order, rising = canonical_order(centred_ranks(centred, 0.0, 1)), np.sort(centred)
        return order[np.lexsort([np.square(rising).sum(axis=1)[order], rising.sum(axis=1)[order]])]
    n, k = centred.shape
    colours, column_colours = np.zeros(n, np.uint64), np.zeros(k, np.uint64)
    n_repeats = n
    while True:
        kernels.refine_colours(centred, colours, column_colours)
        order = np.argsort(colours, kind="stable")
        repeats = np.flatnonzero(np.diff(colours[order]) == 0)
        unlike = repeats[(centred[order[repeats]] != centred[order[repeats + 1]]).any(axis=1)]
        if not unlike.size:
            return order
        if len(repeats) == n_repeats:
            colours[(centred == centred[order[unlike[0]]]).all(axis=1)] += np.uint64(1)
        n_repeats = len(repeats)


@dataclass(frozen=True, eq=False)
class _Shuffles:
    """Shuffled rows of k values, laid out so that each of `n_shifts` cyclic shifts of a row is a slice."""

    pool: Centred  # its first row is of zeros, for padding
    k: int
    n_shifts: int

    @classmethod
    def of(cls, rows: Centred, times: int, n_shifts: int, generator: np.random.Generator) -> Self:
        n, k = rows.shape
        pool = np.zeros((1 + times * n, k + n_shifts - 1), np.int32)
        kernels.shuffle_rows(rows, unit_seeds(generator, 1)[0], pool[1:])
        return cls(pool, k, n_shifts)

    def add_up(
        self, per_group: int, reuse: int, generator: np.random.Generator, sums: Centred, summary: Floats
    ) -> None:
        """Add up each group of consecutive rows `reuse` times, under fresh shifts. See `add_slices`."""
        rows = np.arange(1, 1 + per_group * math.ceil(len(summary) / reuse)).reshape(-1, 1, per_group)
        starts = np.zeros((len(rows), 1, _padded(per_group)), np.uint32)
        starts[:, :, :per_group] = rows * (rows < len(self.pool)) * self.pool.shape[1]
        starts = starts + generator.integers(
            self.n_shifts, size=(len(rows), reuse, starts.shape[2]), dtype="u2"
        )
        starts = starts.reshape(-1, starts.shape[2])[: len(summary)]
        kernels.add_slices(self.pool.ravel(), starts, self.k, sums, summary)


def shuffled_sums(
    centred: Centred, n_resamples: int, rng: Seed, workers: int | None, with_squares: bool = False
) -> Floats:
    """Shuffle each row. Return each resample's least, greatest and first sum, and if asked its squares.

    A large table is shuffled once. Each batch of resamples then adds its rows up, under fresh cyclic shifts,
    into a few that stand for them all. Every resample is still a uniform permutation of every row.
    """
    rows = np.sort(centred)
    rows = rows[canonical_order(rows)]
    n, k = rows.shape
    per_group = math.ceil(n / _padded(math.ceil(_MERGED_CELLS / k)))
    reuse, first_generator = _reuse(n, k), np.random.default_rng(unit_seeds(rng, 1))
    whole = _Shuffles.of(rows, 1, min(k, reuse), first_generator) if per_group > 1 else None
    summary = np.zeros((n_resamples, 3 + with_squares))

    def shuffle(unit: tuple[slice, np.uint64]) -> None:
        part, generator, merged = summary[unit[0]], np.random.default_rng(unit[1]), rows
        if whole is not None:
            merged = np.empty((math.ceil(n / per_group), k), np.int32)
            whole.add_up(per_group, 1, generator, merged, np.zeros((len(merged), 3)))
        shuffles = _Shuffles.of(merged, math.ceil(len(part) / reuse), min(k, reuse), generator)
        shuffles.add_up(len(merged), reuse, generator, aligned_zeros(1, 1024, np.int32, 1), part)

    n_batches = max(1, _SHUFFLED_PER_UNIT // (n * max(k, 8))) if whole is None else 1
    run(shuffle, seeded(spans(n_resamples, n_batches * reuse), first_generator), workers, "Shuffling")
    return summary.T


def _padded(n_slices: int) -> int:
    return n_slices + -n_slices % kernels.SLICES_PER_PASS


def _reuse(n: int, k: int) -> int:
    """Return how many resamples one shuffle serves. Cyclic shifts vary enough if either side is long."""
    return 512 if k > 2**16 else 128 if k >= 32 or n >= 100 else 1


def flipped_sums(
    centred: Centred, n_resamples: int, rng: Seed, workers: int | None
) -> tuple[NDArray[np.float64], bool]:
    """Flip the signs of whole rows of residuals, scaled by sqrt(N / (N − 1)).

    Return each resample's least and greatest sum as two rows, and whether all flips were enumerated.
    """
    n, k = centred.shape
    is_enumerated = n - 1 <= math.log2(n_resamples + 1)
    # Flipping every row mirrors a resample, so enumeration leaves the last row alone.
    count = 2 ** (n - 1) if is_enumerated else n_resamples
    n_bits = min(n - 1, 5 if n < 128 else 7)  # a resample costs each column n / 2^bits + bits additions
    n_buckets = 2**n_bits
    scale = max(1, min(n, MOST_CELLS // centred.size))  # at n the residuals are whole, if their sums fit
    residuals = centred * np.int32(scale)
    residuals -= np.rint(centred.sum(axis=0, dtype=np.int64) * scale / n).astype(np.int32)

    def flip(unit: tuple[tuple[slice, np.uint64], slice]) -> NDArray[np.int32]:
        (batches, seed), columns = unit
        if is_enumerated:  # the first rows have a bucket each, and a batch's number flips the others
            codes = np.empty((batches.stop - batches.start, n), np.uint8)
            codes[:, :n_bits] = 2 << np.arange(n_bits)
            codes[:, n_bits:] = np.arange(batches.start, batches.stop)[:, None] >> np.arange(n - n_bits) & 1
        else:  # with random buckets, any two resamples of a batch are independent
            shape = batches.stop - batches.start, n
            codes = np.random.default_rng(seed).integers(2 * n_buckets, size=shape, dtype=np.uint8)
        edges = np.append(np.arange(columns.start, columns.stop, _BLOCK), columns.stop)
        unit_extremes = np.zeros((len(codes) * n_buckets, 2), np.int32)
        sums = aligned_zeros(n_buckets, min(k, _BLOCK), np.int32, 1).ravel()
        kernels.flip_extremes(residuals, edges, codes, sums, unit_extremes)
        return unit_extremes

    batches = seeded(spans(-(-count // n_buckets), _FLIPS_PER_UNIT // n_buckets), rng)
    columns = spans(k, 16 * _BLOCK)
    parts = run(flip, list(product(batches, columns)), workers, "Flipping signs")
    by_columns = np.array([np.concatenate(parts[j :: len(columns)]) for j in range(len(columns))])
    extremes = np.array([by_columns[:, :count, 0].min(axis=0), by_columns[:, :count, 1].max(axis=0)])
    return extremes / scale * math.sqrt(n / max(1, n - 1)), is_enumerated


# Enumeration: a dynamic programme gives the exact permutation distribution of a small table's rank sums.


def may_be_small(n_datasets: int, n_candidates: int) -> bool:
    """Say whether a table of this shape can be small enough to enumerate. Its ties decide the rest."""
    return n_datasets <= _MOST_ENUMERATED_DATASETS and n_candidates <= _MOST_ENUMERATED_CANDIDATES


def enumerate_sums(centred: Centred) -> Enumeration | None:
    """Return the distributions under all permutations, or None if finding them would take long."""
    if not may_be_small(*centred.shape):
        return None
    return _enumerate(tuple(sorted(map(tuple, np.sort(centred).tolist()))))


def _has_half_ranks(row: _Row) -> bool:
    return len({rank % 2 for rank in row}) > 1


def _steps(rows: list[_Row]) -> float:
    """Estimate the work: n rows reach the lattice points of a permutohedron of volume k^(k−2) n^(k−1)."""
    k = len(rows[0])
    steps, states = 0.0, 1.0
    for n, row in enumerate(rows[1:], start=2):
        reached = states * math.factorial(k) / math.prod(map(math.factorial, Counter(row).values()))
        side = n * (2 if _has_half_ranks(row) else 1) + 1
        steps, states = steps + reached, min(reached, k ** (k - 2) * side ** (k - 1) / math.factorial(k))
    return steps


def _arrangements(row: _Row) -> Centred:
    """Return the distinct orders of a sorted row."""
    orders = np.empty((1, 0), np.int32)
    for rank in row:
        # A repeat goes only to the right of its equals, so that no order comes up twice.
        places = range(orders.shape[1] + 1)
        orders = np.concatenate(
            [
                np.insert(orders[(orders[:, place:] != rank).all(axis=1)], place, rank, axis=1)
                for place in places
            ]
        )
    return np.ascontiguousarray(orders)


@functools.lru_cache  # each test of a table asks, and the groups of a table often share their ties
def _enumerate(sorted_rows: tuple[_Row, ...]) -> Enumeration | None:
    # Rows without half ranks go first, as they keep the sums on a coarser lattice.
    rows = sorted(sorted_rows, key=_has_half_ranks)
    if _steps(rows) > _MOST_ENUMERATED_STEPS:
        return None
    arrangements = {row: _arrangements(row) for row in set(rows[1:])}
    sums, chances = np.array(rows[:1], np.int32), np.ones(1)
    room = 256
    for row in rows[1:]:
        while True:
            new_sums, new_chances = np.empty((room, len(row)), np.int32), np.empty(room)
            slots = np.zeros(2 * room, np.int32)
            count = kernels.add_dataset(sums, chances, arrangements[row], slots, new_sums, new_chances)
            if count >= 0:
                break
            room *= 4
        sums, chances = new_sums[:count], new_chances[:count]
    # The control is equally likely to hold any of the sorted sums.
    to_control = np.maximum(sums[:, -1:] - sums, sums - sums[:, :1])
    return Enumeration(
        _distribution(sums[:, -1] - sums[:, 0], chances),
        _distribution(to_control.ravel(), np.repeat(chances, sums.shape[1])),
        _distribution(np.einsum("ij,ij->i", sums, sums), chances),
    )


def _distribution(values: Centred, chances: NDArray[np.float64]) -> _Distribution:
    distinct = np.flatnonzero(np.bincount(values))
    return distinct, np.bincount(values, chances)[distinct] / chances.sum()
