"""Tests, for each candidate, of "no other is better". Smaller values are better."""

import math

import numpy as np

from fastcompare._kernels.jit import In2, Out2, kernel

TILE = 4
_COLUMNS, _RIVALS = 512, 1024  # in a block
_SLACK = 3  # truncation moves two coarse sums and a coarse threshold by less than 1 each


@kernel
def add_product(weights: In2[np.float64], values: In2[np.float64], sums: Out2[np.float64]) -> None:
    """Add the matrix product to `sums`. `weights` is padded with zeros to whole tiles of 4 × 4."""
    n, k = values.shape
    for first in range(0, k, _COLUMNS):
        start, width = np.uint64(first), np.uint64(_COLUMNS if first + _COLUMNS < k else k - first)
        for i in range(0, n, TILE):  # these rows of values stay in cache
            second, third, fourth = (i + 1) % n, (i + 2) % n, (i + 3) % n
            for row in range(0, len(weights), TILE):
                a0, a1, a2, a3 = weights[row, i : i + TILE]
                b0, b1, b2, b3 = weights[row + 1, i : i + TILE]
                c0, c1, c2, c3 = weights[row + 2, i : i + TILE]
                d0, d1, d2, d3 = weights[row + 3, i : i + TILE]
                for j in range(width):
                    at = start + j
                    v0, v1, v2, v3 = values[i, at], values[second, at], values[third, at], values[fourth, at]
                    sums[row, at] += a0 * v0 + a1 * v1 + (a2 * v2 + a3 * v3)
                    sums[row + 1, at] += b0 * v0 + b1 * v1 + (b2 * v2 + b3 * v3)
                    sums[row + 2, at] += c0 * v0 + c1 * v1 + (c2 * v2 + c3 * v3)
                    sums[row + 3, at] += d0 * v0 + d1 * v1 + (d2 * v2 + d3 * v3)


@kernel
def count_flips(
    sums: In2[np.float64],
    thresholds: In2[np.float64],
    coarse_sums: In2[np.int16],
    coarse_thresholds: In2[np.int16],
    first: int,
    enough: int,
    counts: Out2[np.int64],
) -> None:
    """Count, per candidate from `first`, the flips in which a rival leads by its threshold, and those tried.

    A candidate is done after `enough` of the former. The coarse copies, which may be padded, are in 16 bits
    on one scale. They settle a block of rivals unless its margin is within their error.
    """
    k, padded = sums.shape[1], coarse_sums.shape[1]
    for flip in range(len(sums)):
        for row in range(len(thresholds)):
            if counts[row, 0] == enough:
                continue
            counts[row, 1] += 1
            for column in range(0, k, _RIVALS):
                start, least = np.uint64(column), np.int16(2**15 - 1)
                for j in range(np.uint64(_RIVALS if column + _RIVALS < padded else padded - column)):
                    needed = np.int16(coarse_sums[flip, start + j] + coarse_thresholds[row, start + j])
                    least = needed if needed < least else least
                margin = coarse_sums[flip, first + row] - least
                is_reached, candidate_sum = margin > _SLACK, sums[flip, first + row]
                if -_SLACK <= margin <= _SLACK:
                    for j in range(np.uint64(_RIVALS if column + _RIVALS < k else k - column)):
                        is_reached |= candidate_sum - sums[flip, start + j] >= thresholds[row, start + j]
                if is_reached:
                    counts[row, 0] += 1
                    break


@kernel
def split_statistics(
    values: In2[np.float64],
    tests: In2[np.intp],
    leaders: In2[np.float64],
    constant: float,
    statistics: Out2[np.float64],
) -> None:
    """Give each column a paired t statistic per split: on the rows `tests`, against the values `leaders`.

    The values are centred ranks. Each sum gives up one rank for continuity, which matters where k is small.
    Differences that never vary get `constant` if they are positive, or else −inf.
    """
    n, k = tests.shape[1], values.shape[1]
    sums, squares = np.empty(k), np.empty(k)
    for split in range(len(tests)):
        for j in range(k):
            sums[j] = squares[j] = 0.0
        for position in range(n):
            i, leader = tests[split, position], leaders[split, position]
            for j in range(k):
                difference = values[i, j] - leader
                sums[j] += difference
                squares[j] += difference * difference
        for j in range(k):
            spread = n * squares[j] - sums[j] * sums[j]
            fallback = constant if sums[j] > 0 else -np.inf
            sums[j] = (sums[j] - 2) * math.sqrt((n - 1) / spread) if spread > 0 else fallback
        for j in range(k):
            statistics[j, split] = sums[j]
