"""Multiple comparisons with the best: a p-value for each candidate, of "no other is better".

Smaller values are better. `order` lists the rows in an order that does not depend on the input's.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcompare._kernels import shortlist as kernels
from fastcompare._stats.aligned import aligned_zeros
from fastcompare._stats.checks import Floats, Positions, Seed, unit_seeds
from fastcompare._stats.flips import Flips, Moments, weighted_sums
from fastcompare._stats.paired import corrected_t, pair_spreads, t_tail
from fastcompare._stats.threads import run, spans

N_SPLITS, LARGEST_BLOCK = 41, 500
RETEST_SHARE = 0.8  # of α. The screen is cautious, and in simulations errs within the rest
_SMALLEST_BLOCK = 25  # so few rivals seldom drop what the screen has kept
_PAIRS_PER_UNIT = 2**17
_COARSE = 8000  # the largest coarse sum. Three times as much fits in 16 bits
_CELLS_PER_BLOCK = 2**16


def sign_flip_pvalues(flips: Flips, inflation: float, alpha: float, rng: Seed, workers: int | None) -> Floats:
    """Test each column against all rivals at once, flipping whole rows, in O(k² (N + resamples)) time.

    Sampling stops for a candidate once it is certain to be kept.
    """
    rows, columns = flips.rows, np.ascontiguousarray(flips.rows.T)
    n, totals, lengths = len(rows), rows.sum(axis=0), np.square(rows).sum(axis=0)
    is_exact = lengths.max() < 2**51 and np.array_equal(rows, rows.round())

    def thresholds(some: slice) -> Floats:
        # These are the sums of each pair's squared differences.
        squares = np.add(weighted_sums(-2 * columns[some], rows), lengths, order="C")
        squares += lengths[some, None]
        if not is_exact:  # the product has lost the digits in which close columns differ
            first, second = np.nonzero(squares <= 1e-6 * lengths)
            squares[first, second] = pair_spreads(columns.T, first + some.start, second, 1)[0]
        norms, largest = _statistics(totals[some, None] - totals, squares)
        # It shrinks as a t statistic would if its variance grew by `inflation`.
        largest *= np.sqrt(n / (inflation * np.maximum(0, n - largest**2) + largest**2))
        # The observed flip must count against itself, whatever the rounding.
        norms *= np.where(largest > 1e-10, largest * (1 - 1e-10), -np.inf)
        return norms

    return np.maximum(_flip_tails(flips, thresholds, alpha, rng, workers), 0.5**n)


def normal_flip_pvalues(
    flips: Flips, moments: Moments, alpha: float, rng: Seed, workers: int | None
) -> Floats:
    """Return `sign_flip_pvalues` from the normal limit of a tall table, in O(k² resamples) time."""
    leads = moments.sums[:, None] - moments.sums - moments.widest
    norms, largest = _statistics(leads, moments.squares.copy())
    thresholds = np.where(largest > 0, largest, -np.inf) * norms
    return _flip_tails(flips, thresholds.__getitem__, alpha, rng, workers)


def _statistics(leads: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Return the norm of each pair's differences, or inf for none, and each row's largest lead / norm.

    Both arguments are overwritten.
    """
    norms = np.sqrt(squares, out=squares)
    norms[norms == 0] = np.inf
    return norms, np.divide(leads, norms, out=leads).max(axis=1, keepdims=True)


def _flip_tails(
    flips: Flips, thresholds: Callable[[slice], Floats], alpha: float, rng: Seed, workers: int | None
) -> Floats:
    """Return how often some rival leads each column by the threshold for that pair."""
    k = flips.rows.shape[1]
    sums = flips.all_sums(rng, workers)
    scale = _COARSE / (max(sums.max(), -sums.min()) or 1)
    coarse_sums = aligned_zeros(len(sums), k, np.int16, 128)
    np.multiply(sums, scale, out=coarse_sums[:, :k], casting="unsafe")
    enough = len(sums) + 1 if flips.route == "exact" else int(alpha * (len(sums) + 1)) + 1
    counts = np.zeros((k, 2), np.int64)

    def test(some: slice) -> None:
        exact, beyond = thresholds(some), 2 * _COARSE + 8  # no lead comes near that
        coarse = aligned_zeros(len(exact), k, np.int16, 128)
        coarse[:, :k], coarse[:, k:] = (exact * scale).clip(-beyond, beyond), beyond
        kernels.count_flips(sums, exact, coarse_sums, coarse, some.start, enough, counts[some])

    run(test, spans(k, _PAIRS_PER_UNIT // max(k, flips.count // 2)), workers, "Testing candidates")
    reached, tried = counts.T
    if flips.route == "exact":
        return reached / tried
    return np.where(reached == enough, reached / tried, (reached + 1) / (tried + 1))


def splitting_pvalues(
    centred: NDArray[Any], order: Positions, n_splits: int, rng: Seed, workers: int | None
) -> Floats:
    """Pick a leader on a third of the rows and test against it on the rest, in O(N k) time for each split.

    The p-value is twice the median over the splits, which holds however they depend on each other.
    """
    from scipy.special import stdtr, stdtrit

    n, k = centred.shape
    if n < 3:
        return np.ones(k)
    generator = np.random.default_rng(unit_seeds(rng, 1))
    shuffles = generator.permuted(np.tile(np.arange(n), (n_splits, 1)), axis=1)
    picks, tests = shuffles[:, : round(n / 3)], shuffles[:, round(n / 3) :].copy()
    # A jitter too small to outweigh half a rank settles ties for the lead by content, not by position.
    weights = generator.uniform(-0.25, 0.25, shuffles.shape) / centred.size
    weights[np.arange(n_splits)[:, None], picks] += 1
    blocks = spans(k, max(256, _CELLS_PER_BLOCK // max(n, n_splits)))

    def block_values(columns: slice) -> Floats:
        return centred[order, columns].astype(np.float64)

    def find_leaders(columns: slice) -> tuple[Floats, Positions]:
        sums = weighted_sums(weights, block_values(columns))
        return sums.min(axis=1), sums.argmin(axis=1) + columns.start

    least, block_leaders = map(
        np.array, zip(*run(find_leaders, blocks, workers, "Picking leaders"), strict=True)
    )
    leaders = block_leaders[least.argmin(axis=0), np.arange(n_splits)]
    leader_values = centred[order[tests], leaders[:, None]].astype(np.float64)
    df = tests.shape[1] - 1
    constant = -float(stdtrit(df, max(0.5 ** (df + 1), 1e-100)))  # as strong as the sign test, and no more

    def test(columns: slice) -> Floats:
        statistics = np.empty((columns.stop - columns.start, n_splits))
        kernels.split_statistics(block_values(columns), tests, leader_values, constant, statistics)
        statistics.sort()
        return 2 * stdtr(df, -statistics[:, (n_splits - 1) // 2])

    # No test on N signs can be surer than 2^−N without assuming the shape of a distribution.
    return np.clip(np.concatenate(run(test, blocks, workers, "Testing candidates")), 0.5**n, 1)


def retested_pvalues(
    values: NDArray[Any],
    order: Positions,
    screened: Floats,
    alpha: float,
    test: Callable[[NDArray[Any]], Floats],
    rng: Seed,
) -> Floats:
    """Put the columns that a screen has kept to a quadratic `test`, at a slightly stricter level.

    Many columns are dealt at random into blocks, which are the smaller the more there are. So the work is
    bounded, and power falls off gradually. Identical columns count as one.
    """
    kept = np.flatnonzero(screened > alpha)
    if len(kept) * _SMALLEST_BLOCK > LARGEST_BLOCK**2 or len(kept) < 2:
        return screened
    columns = np.ascontiguousarray(values[np.ix_(order, kept)].T) + 0  # adding 0 turns −0.0 into 0.0
    contents = columns.view(f"V{columns[0].nbytes}").ravel()
    _, distinct, copy_of = np.unique(contents, return_index=True, return_inverse=True)
    dealt = np.random.default_rng(unit_seeds(rng, 1)).permutation(len(distinct))
    pvalues = np.ones(len(distinct))
    for block in np.array_split(dealt, math.ceil((len(distinct) / LARGEST_BLOCK) ** 2)):
        if len(block) > 1:
            pvalues[block] = test(np.ascontiguousarray(columns[distinct[block]].T))
    result = screened.copy()
    result[kept] = np.minimum(screened[kept], pvalues[copy_of] / RETEST_SHARE)
    return result


def bonferroni_pvalues(values: Floats, order: Positions, test_fraction: float, workers: int | None) -> Floats:
    """Test each column against the best mean with the corrected t-test, paying for all k − 1 rivals."""
    n, k = values.shape
    totals = values[order].sum(axis=0)
    tied = values[order[:, None], np.flatnonzero(totals == totals.min())]
    leader = np.empty((n, 1))
    leader[order, 0] = tied[:, np.lexsort(tied)[0]]

    def test(columns: slice) -> Floats:
        return t_tail(*corrected_t(values[:, columns] - leader, test_fraction), n)

    tails = np.concatenate(run(test, spans(k, _CELLS_PER_BLOCK // n), workers, "Testing candidates"))
    return np.where(totals == totals.min(), 1, np.minimum(1, (k - 1) * tails))
