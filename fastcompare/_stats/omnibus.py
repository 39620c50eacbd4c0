"""Friedman's test, from integer rank sums."""

import math
import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcompare._stats.checks import Seed
from fastcompare._stats.ranks import (
    Centred,
    centred_ranks,
    comparable_matrix,
    rank_block,
    rank_sums,
    row_units,
)
from fastcompare._stats.resampling import enumerate_sums, may_be_small, shuffled_sums
from fastcompare._stats.threads import run


@dataclass(frozen=True)
class Omnibus:
    """An omnibus test of whether the candidates are interchangeable. It does not say which ones differ.

    Attributes
    ----------
    name
        The test.
    statistic, uncorrected
        The statistic with the correction for ties, where the test has one, and without it.
    df
        The degrees of freedom: one number for χ², two for F, and none for sign flips.
    pvalue
        The probability of so large a statistic, if the candidates were interchangeable.
    method
        Where the p-value comes from: "exact", "permutation", "normal", "chi-square" or "F".
    """

    name: str
    statistic: float
    uncorrected: float
    df: tuple[int, ...]
    pvalue: float
    method: str


@dataclass(frozen=True)
class Friedman(Omnibus):
    """Friedman's test, with the statistics that derive from it.

    Attributes
    ----------
    kendall_w
        Kendall's coefficient of concordance: how far the datasets agree on the order, from 0 to 1.
    iman_davenport, iman_davenport_uncorrected
        Iman and Davenport's F, from `statistic` and from `uncorrected`. It is infinite where all agree.
    """

    n_datasets: int
    kendall_w: float
    iman_davenport: float
    iman_davenport_uncorrected: float

    @property
    def iman_davenport_pvalue(self) -> float:
        """The p-value of `iman_davenport` from the F distribution."""
        from scipy.special import fdtrc

        return float(fdtrc(self.df[0], self.df[0] * (self.n_datasets - 1), self.iman_davenport))


def friedman(x: ArrayLike, *, workers: int | None = None) -> Friedman:
    """Friedman's test of whether the columns of `x` are interchangeable, from their ranks within each row.

    The p-value is exact on a small table, and comes from the χ² approximation otherwise; `method` says
    which. Values are compared exactly. It takes O(N k log k) time, and builds no matrix of ranks for a
    large table.

    Parameters
    ----------
    x
        N datasets × k candidates, k ≥ 2. The direction of the scores does not matter.
    workers
        The most threads to use; by default, all the allowed cores. It never changes the answer.

    Returns
    -------
    Friedman
        The statistic, its p-value, and the statistics that derive from it.

    Examples
    --------
    >>> import fastcompare as fc
    >>> test = fc.core.friedman([[0.9, 0.8]] * 6)
    >>> test.statistic, test.pvalue, test.method
    (6.0, 0.03125, 'exact')
    """
    values = comparable_matrix(x, "x")
    if may_be_small(*values.shape):
        return friedman_of_ranks(centred_ranks(values, 0.0, workers))
    sums, lock = np.zeros(values.shape[1], np.int64), threading.Lock()

    def add(rows: slice) -> int:
        block_sums, squares = rank_sums(rank_block(values, rows))
        with lock:
            np.add(sums, block_sums, out=sums)
        return squares

    squares = sum(run(add, row_units(values), workers, "Ranking"))
    return _friedman(len(values), len(sums), sum_of_squares(sums), squares, None, "chi-square")


def friedman_of_ranks(
    centred: Centred, n_resamples: int | None = None, rng: Seed = 0, workers: int | None = None
) -> Friedman:
    """Return Friedman's test. A table too large to enumerate is resampled if `n_resamples` is given."""
    sums, squares = rank_sums(centred)
    spread = sum_of_squares(sums)
    pvalue, method = None, "chi-square"
    if exact := enumerate_sums(centred):
        spreads, chances = exact.squares
        pvalue, method = chances[spreads >= spread].sum() / chances.sum(), "exact"
    elif n_resamples:
        *_, sampled = shuffled_sums(centred, n_resamples, rng, workers, with_squares=True)
        as_large = sampled >= spread * (1 - 1e-13)
        pvalue, method = (1 + as_large.sum()) / (1 + n_resamples), "permutation"
    return _friedman(len(centred), len(sums), spread, squares, pvalue, method)


def sum_of_squares(sums: NDArray[np.int64]) -> int:
    """Return the exact sum of squares of rank sums, which each fit in 32 bits."""
    return rank_sums(sums.astype(np.int32)[None])[1]


def _friedman(n: int, k: int, spread: int, squares: int, pvalue: float | None, method: str) -> Friedman:
    untied_squares = n * (k**3 - k) // 3

    def chi_square(total: int) -> float:
        return (k - 1) * spread / total if spread else 0.0

    def f_ratio(total: int) -> float:
        residual = n * total - spread
        if residual:
            return (n - 1) * spread / residual
        return math.inf if spread else 0.0

    if pvalue is None:
        from scipy.special import chdtrc

        pvalue = chdtrc(k - 1, chi_square(squares))
    return Friedman(
        name="Friedman",
        statistic=chi_square(squares),
        uncorrected=chi_square(untied_squares),
        df=(k - 1,),
        pvalue=float(pvalue),
        method=method,
        n_datasets=n,
        kendall_w=spread / (n * squares) if spread else 0.0,
        iman_davenport=f_ratio(squares),
        iman_davenport_uncorrected=f_ratio(untied_squares),
    )
