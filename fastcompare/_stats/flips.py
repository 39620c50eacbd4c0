"""Sign-flip resampling of column sums: all flips of whole rows, a sample of them, or their normal limit."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastcompare._kernels.shortlist import TILE, add_product
from fastcompare._stats.aligned import aligned_zeros
from fastcompare._stats.checks import Floats, Seed, seeded
from fastcompare._stats.paired import pair_spreads
from fastcompare._stats.resampling import canonical_order
from fastcompare._stats.threads import run, spans
from fastcompare._stats.units import column_sums

Route = Literal["exact", "sampled", "normal"]

FEWEST_FOR_NORMAL = 1000
_PRODUCTS_PER_UNIT = 2**23
_MOST_UNCOMPILED = 1024  # cells. NumPy multiplies so few in milliseconds, which spares a first run a kernel


def is_tall(n_rows: int, n_columns: int) -> bool:
    """Say whether resampled sums are as good as normal, and cheaper to draw as such."""
    return n_rows >= max(FEWEST_FOR_NORMAL, 10 * n_columns)


def weighted_sums(weights: NDArray[Any], values: Floats) -> Floats:
    """Return the matrix product. Unlike BLAS, this starts no threads and rounds all columns alike."""
    if values.size <= _MOST_UNCOMPILED:
        return np.einsum("ij,ir->jr", values, np.ascontiguousarray(weights.T, np.float64)).T
    m, n = weights.shape
    padded = np.zeros((m + -m % TILE, n + -n % TILE))
    padded[:m, :n] = weights
    sums = aligned_zeros(len(padded), values.shape[1], np.float64, 8)
    add_product(padded, values, sums)
    return sums[:m, : values.shape[1]]


@dataclass(frozen=True, eq=False)
class Moments:
    """What the normal limit needs of a table of ranks or scores.

    `widest` holds each pair's largest difference on one row. A gap in sums gives up that much for
    continuity, which keeps the level where a pair differs on only a few rows, as with rare 0/1 scores.
    """

    sums: NDArray[Any]
    squares: Floats  # of each pair's differences, summed
    widest: Floats

    @classmethod
    def of(cls, values: NDArray[Any], workers: int | None) -> "Moments":
        k = values.shape[1]
        first, second = np.triu_indices(k, 1)
        matrices = np.zeros((2, k, k))
        spreads = pair_spreads(values, first, second, workers)
        matrices[:, first, second] = matrices[:, second, first] = spreads
        return cls(column_sums(values), *matrices)

    def root(self, squares: Floats) -> Floats:
        """Return k rows whose normal combinations give each pair's difference the variance in `squares`."""
        order = np.lexsort([*np.sort(self.squares).T, self.sums])  # by content, as draws go by position
        spread = squares[np.ix_(order, order)]
        spread = spread - spread.mean(axis=0)
        variances, axes = np.linalg.eigh((spread.mean(axis=1, keepdims=True) - spread) / 2)
        root = np.empty_like(axes)
        root[:, order] = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
        return root


@dataclass(frozen=True, eq=False)
class Flips:
    """`count` resamples, each of which adds up `rows` with random signs, or with normal weights."""

    rows: Floats
    route: Route
    count: int

    @classmethod
    def of_rows(cls, rows: NDArray[Any], n_resamples: int) -> "Flips":
        """Flip rows that are in an order of their own: in every way, if `n_resamples` allows."""
        rows = np.ascontiguousarray(rows, np.float64)
        if len(rows) <= math.log2(n_resamples + 1):
            return cls(rows, "exact", 2 ** len(rows))
        return cls(rows, "sampled", n_resamples)

    @classmethod
    def of_table(cls, values: NDArray[Any], moments: Moments | None, n_resamples: int) -> "Flips":
        """Flip the rows of a table, or draw from the normal limit where its `moments` are given."""
        if moments is None:
            return cls.of_rows(values[canonical_order(values)], n_resamples)
        return cls(moments.root(moments.squares), "normal", n_resamples)

    def weights(self, some: slice, seed: np.uint64) -> NDArray[Any]:
        """Return a row of signs, or of normal weights, for each of some resamples."""
        generator, shape = np.random.default_rng(seed), (some.stop - some.start, len(self.rows))
        if self.route == "normal":
            return generator.standard_normal(shape)
        if self.route == "exact":
            return 1 - 2 * (np.arange(some.start, some.stop)[:, None] >> np.arange(shape[1]) & 1)
        return 1 - 2 * generator.integers(2, size=shape)

    def sums(self, some: slice, seed: np.uint64) -> Floats:
        """Return a row of column sums for each of some resamples."""
        return weighted_sums(self.weights(some, seed), self.rows)

    def units(self, rng: Seed) -> list[tuple[slice, np.uint64]]:
        """Cut the resamples into seeded units of work for `sums`."""
        n, k = self.rows.shape
        return seeded(spans(self.count, max(32, _PRODUCTS_PER_UNIT // (n * max(k, 32)))), rng)

    def all_sums(self, rng: Seed, workers: int | None) -> Floats:
        """Return a row of column sums for every resample."""
        sums = np.empty((self.count, self.rows.shape[1]))
        run(
            lambda unit: np.copyto(sums[unit[0]], self.sums(*unit)),
            self.units(rng),
            workers,
            "Flipping signs",
        )
        return sums
