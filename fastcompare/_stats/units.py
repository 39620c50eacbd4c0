"""Sums and intervals over independent units: single rows, or groups of related rows."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastcompare._stats.checks import Floats, Positions
from fastcompare._stats.paired import fold_inflation

POWER = 0.8
FEWEST_UNITS = 8  # for a candidate's interval
_MOST_NEEDED, _FEWEST_PLANNED_DEGREES = 2**60, 6


@dataclass(frozen=True, eq=False)
class Units:
    """The number of rows in each unit, and each row's unit. `codes` is None where every row is its own."""

    sizes: Positions
    codes: Positions | None

    @classmethod
    def of(cls, n_rows: int, codes: Positions | None) -> Self:
        return cls(np.ones(n_rows, np.intp) if codes is None else np.bincount(codes), codes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def effective_count(self) -> float:
        """How many units of equal size these are worth."""
        return float(self.sizes.sum() ** 2 / np.square(self.sizes).sum())

    @property
    def df(self) -> float:
        """The degrees of freedom of a mean's standard error."""
        return _degrees(len(self), self.effective_count)

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return units × columns. No bit of it depends on the order of the rows."""
        if self.codes is None:
            return values
        rows, starts = values[np.argsort(self.codes)], self.sizes.cumsum() - self.sizes
        if values.dtype.kind != "f":
            return np.add.reduceat(rows, starts, dtype=values.dtype)
        sums = np.zeros((len(self), values.shape[1]))
        for _ in range(2):  # each part is rounded so coarsely that its sums are exact
            bound = np.ldexp(2.0, np.frexp(abs(rows).max(axis=0) * len(rows))[1])
            part = (rows + bound) - bound
            sums += np.add.reduceat(part, starts)
            rows -= part
        return sums

    def spread(self, sums: NDArray[Any]) -> tuple[Floats, Floats]:
        """Return the standard error of each column's mean over all rows, and the skewness of that mean.

        They come from leaving out one unit at a time, which is the jackknife.
        """
        n_rows, sizes = self.sizes.sum(), self.sizes[:, None]
        means = column_sums(sums) / n_rows
        shifts = np.sort(((sums - sizes * means) / (n_rows - sizes)).T)
        scale = np.maximum(shifts[:, -1:], -shifts[:, :1])  # so that no power overflows
        shifts /= np.where(scale > 0, scale, 1)
        squares = shifts * shifts
        second, third = squares.sum(axis=1), (squares * shifts).sum(axis=1)
        return scale[:, 0] * np.sqrt(second * (1 - 1 / len(self))), third / np.maximum(second, 1) ** 1.5

    def reach(self, sums: NDArray[Any], alpha: float) -> Floats:
        """Return how far the interval of each column's mean reaches down and up, as 2 × columns."""
        errors, skews = self.spread(sums)
        return _arms(self.df, skews, alpha) * errors

    def accuracy_intervals(self, hits: Floats, alpha: float) -> Floats:
        """Return the ends of Clopper and Pearson's interval for each column of 0s and 1s, as 2 × columns.

        Groups count as their effective number of rows, and the interval is then no narrower than `reach`.
        """
        from scipy.special import stdtrit

        from fastcompare._stats.rates import effective_trials, exact_interval

        rates, n_rows = hits.mean(axis=0), len(hits)
        if self.codes is None:
            return np.transpose([exact_interval(rate, n_rows, alpha) for rate in rates])
        sums = self.sums(hits)
        # Only the groups that have the rarer outcome show how it clusters.
        n_telling = np.minimum((sums > 0).sum(axis=0), (sums < self.sizes[:, None]).sum(axis=0))
        shares = (stdtrit(len(self) - 1, alpha / 2) / stdtrit(np.maximum(n_telling - 1, 4), alpha / 2)) ** 2
        trials = np.array([effective_trials(hit, np.ones(n_rows), self.codes, alpha) for hit in hits.T])
        trials = (trials * np.minimum(shares, 1)).round(6)  # less the noise that the groups' order leaves
        low, high = np.transpose([exact_interval(*pair, alpha) for pair in zip(rates, trials, strict=True)])
        down, up = self.reach(sums, alpha)
        return np.array([np.minimum(low, rates + down), np.maximum(high, rates + up)]).clip(0, 1)


def column_sums(values: NDArray[Any]) -> NDArray[Any]:
    """Return sums that do not depend on the order of the rows."""
    if values.dtype.kind == "f":
        return np.sort(np.ascontiguousarray(values.T)).sum(axis=1)
    return np.einsum("ij->j", values, dtype=np.int64, casting="unsafe")  # faster than `sum` on short rows


@dataclass(frozen=True, eq=False)
class MeanDifference:
    """The mean of paired differences, with its standard error, which is 0 if they never vary.

    `step` is the continuity correction for scores of 0 or 1, whose mean moves in steps.
    """

    value: float
    error: float
    skew: float
    step: float
    units: Units

    @classmethod
    def of(
        cls, gaps: Floats, noise: Floats, units: Units, test_fraction: float | None, is_binary: bool
    ) -> Self:
        """`test_fraction` is given where the rows are folds, which share their training rows."""
        value, error, skew = float(column_sums(gaps[:, None])[0] / len(gaps)), 0.0, 0.0
        if np.ptp(gaps) > noise.max():
            error, skew = (float(each[0]) for each in units.spread(units.sums(gaps[:, None])))
        if test_fraction is not None:
            error, skew = error * math.sqrt(fold_inflation(len(gaps), test_fraction)), 0.0
        return cls(value, error if error > 1e-12 * abs(value) else 0.0, skew, is_binary / len(gaps), units)

    def interval(self, alpha: float) -> tuple[float, float]:
        """Return the ends of the confidence interval. One row gives none."""
        if len(self.units) < 2:
            return -math.inf, math.inf
        down, up = _arms(self.units.df, np.array(self.skew), alpha) * self.error + [-self.step, self.step]
        unseen = -math.log(alpha / 2) * self.step  # the share of disagreements that the rows could all miss
        low, high = self.value + min(down, -unseen), self.value + max(up, unseen)
        return (float(max(low, -1)), float(min(high, 1))) if self.step else (float(low), float(high))

    def units_needed(self, difference: float, alpha: float) -> int:
        """Return how many units like these would show a true difference with the chance `POWER`."""
        from scipy.special import stdtrit

        n_units, effective_count = len(self.units), self.units.effective_count
        # Scores of 0 or 1 cannot differ so much without disagreeing on at least that share of the rows.
        error = max(self.error, math.sqrt(self.step * max(0.0, difference - difference**2)))
        # The spread is itself an estimate, so its degrees of freedom count too (Stein 1945), within reason.
        weights = np.square(self.units.sizes, dtype=float)  # each unit's share in that spread
        known_df = max(weights.sum() ** 2 / np.square(weights).sum() - 1, _FEWEST_PLANNED_DEGREES)

        def is_enough(count: int) -> bool:
            growth = count / n_units
            df = min(_degrees(count, growth * effective_count), known_df)
            noise = (stdtrit(df, 1 - alpha / 2) + stdtrit(df, POWER)) * error / math.sqrt(growth)
            return bool(noise + self.step / growth <= difference)

        fewest = math.ceil(1 - math.log2(alpha))  # for any test of signs
        return fewest + bisect_left(range(fewest, _MOST_NEEDED), True, key=is_enough)


def _arms(df: float, skews: Floats, alpha: float) -> Floats:
    """Return Student's quantiles, with the one on the side of any skew moved out as in Johnson (1978)."""
    from scipy.special import ndtri, stdtrit

    t, lean = -stdtrit(df, alpha / 2), skews * (2 * ndtri(alpha / 2) ** 2 + 1) / 6
    return np.array([np.minimum(lean, 0) - t, np.maximum(lean, 0) + t])


def _degrees(n_units: int, effective_count: float) -> float:
    return max(effective_count - 1, min(2, n_units - 1))
