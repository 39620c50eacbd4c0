"""The permutation critical difference, and the guard that makes it safe on a grid."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import Fix, InputError, option
from fastcompare._stats.checks import Floats, Seed, check_alpha, check_count
from fastcompare._stats.flips import Flips, Moments, Route, is_tall, weighted_sums
from fastcompare._stats.ranks import Centred, centred_ranks, comparable_matrix
from fastcompare._stats.resampling import (
    MOST_RESAMPLES,
    canonical_order,
    enumerate_sums,
    flipped_sums,
    shuffled_sums,
)
from fastcompare._stats.threads import run

_LEVELS = 2000
_LEAST_LEVEL = 1e-16


@dataclass(frozen=True, eq=False)
class Null:
    """The null distribution of the largest gap between centred rank sums, where no candidate is better."""

    gaps: Floats  # ascending
    tails: Floats  # the probability of each gap or a larger one, then of a gap beyond them all
    route: Route

    @classmethod
    def enumerated(cls, gaps: NDArray[np.intp], chances: Floats) -> "Null":
        tails = np.cumsum(chances[::-1])[::-1]
        # Rounding to 13 digits keeps a probability of exactly α from landing a hair above it.
        rounded = [float(f"{tail:.12e}") for tail in (tails / tails[0]).tolist()]
        return cls(gaps.astype(float), np.array([*rounded, 0]), "exact")

    @classmethod
    def equally_likely(cls, gaps: Floats) -> "Null":
        return cls(np.sort(gaps), np.arange(len(gaps), -1, -1) / len(gaps), "exact")

    @classmethod
    def sampled(cls, gaps: Floats, route: Route = "sampled") -> "Null":
        """The observed table counts as one more resample, so no p-value is 0."""
        return cls(np.sort(gaps), np.arange(len(gaps) + 1, 0, -1) / (len(gaps) + 1), route)

    def pvalues(self, gaps: ArrayLike) -> Floats:
        return self.tails[np.searchsorted(self.gaps, gaps)]

    def critical(self, alpha: float) -> float:
        """Return the least gap that is exceeded with probability at most `alpha`."""
        return float(self.gaps[np.argmax(self.tails[1:] <= alpha)])


@dataclass(frozen=True, eq=False)
class Guard:
    """The null of flipped residuals, with each quantile widened by t / z, as its spreads are estimates.

    Few ranks can agree by chance, and then show no spread at all. So each quantile first gains an
    allowance, set by simulation: 0.4 ranks in a sum, or 3 ranks on under five datasets.
    """

    null: Null
    n_datasets: int

    @property
    def route(self) -> Route:
        return self.null.route

    def critical(self, alpha: float) -> float:
        """Return the least gap that is exceeded with probability at most `alpha`."""
        return float(self._criticals(np.array([alpha]))[0])

    def floor(self, alpha: float) -> float:
        """Return what `critical` would be if all the datasets agreed."""
        return float(self._widened(0.0, alpha))

    def pvalues(self, gaps: ArrayLike, alpha: float) -> Floats:
        """Return the least level at which each gap counts, on a fine grid of levels that holds `alpha`."""
        least = max(self.null.tails[-1], _LEAST_LEVEL)
        levels = np.union1d(np.geomspace(least, 1, _LEVELS)[:-1], alpha)[::-1]
        return np.append(1, levels)[np.searchsorted(self._criticals(levels), gaps)]

    def _criticals(self, levels: Floats) -> Floats:
        return self._widened(self.null.gaps[np.searchsorted(-self.null.tails[1:], -levels)], levels)

    def _widened(self, quantiles: float | Floats, levels: float | Floats) -> Floats:
        from scipy.special import ndtri, stdtrit

        allowance = 2 * (3 if self.n_datasets < 5 else 0.4)  # centred ranks count double
        return (quantiles + allowance) * stdtrit(max(1, self.n_datasets - 1), levels / 2) / ndtri(levels / 2)


def default_resamples(alpha: float) -> int:
    """Return 9,999, or more if so small a level needs them."""
    return min(MOST_RESAMPLES, max(9999, math.ceil(10 / alpha) - 1))


def check_resamples(n_resamples: int, alpha: float) -> None:
    """Refuse a number of resamples with which no p-value could reach `alpha`."""
    check_alpha(alpha)
    check_count("n_resamples", n_resamples, most=MOST_RESAMPLES)
    if 1 / (n_resamples + 1) > alpha:
        if alpha < 1 / (MOST_RESAMPLES + 1):
            fix = Fix(f"As {MOST_RESAMPLES:,} resamples are the limit", {"alpha": ...})
        else:
            fix = Fix("To reach that level", {"n_resamples": min(MOST_RESAMPLES, math.ceil(10 / alpha) - 1)})
        raise InputError(
            f"{option('n_resamples', n_resamples)} is too few for {option('alpha', alpha)}: the smallest "
            f"p-value is 1/{n_resamples + 1}. It takes at least {np.ceil(1 / alpha):.0f}, and ideally more.",
            "bad-option",
            [fix],
        )


def shuffle_null(
    centred: Centred, to_control: bool, n_resamples: int, rng: Seed, workers: int | None
) -> Null:
    """Return the null of the largest gap, between any two or to a control, when rows are shuffled."""
    if exact := enumerate_sums(centred):
        return Null.enumerated(*(exact.to_control if to_control else exact.ranges))
    least, greatest, first = shuffled_sums(centred, n_resamples, rng, workers)
    return Null.sampled(np.maximum(greatest - first, first - least) if to_control else greatest - least)


def guard_null(
    centred: Centred, control: int | None, n_resamples: int, rng: Seed, workers: int | None
) -> Null:
    """Return the null of the largest gap when each candidate keeps its own spread and correlations."""
    rows = centred if control is None else centred - centred[:, [control]]
    (least, greatest), is_enumerated = flipped_sums(rows[canonical_order(rows)], n_resamples, rng, workers)
    gaps = greatest - least if control is None else np.maximum(greatest, -least)
    return Null.equally_likely(gaps) if is_enumerated else Null.sampled(gaps)


def normal_nulls(
    centred: Centred, control: int | None, n_resamples: int, rng: Seed, workers: int | None
) -> tuple[Null, Null]:
    """Return the limits of `shuffle_null` and `guard_null` on a tall table, at O(k²) for each resample."""
    n, k = centred.shape
    moments = Moments.of(centred, workers)
    step = moments.widest.max()

    gaps = (moments.sums[:, None] - moments.sums).astype(float)
    flips = Flips(moments.root((moments.squares - gaps**2 / n) * n / (n - 1)), "normal", n_resamples)
    # Shuffled sums differ as independent variables do, and every pair has the mean pair's variance.
    spread = math.sqrt(math.fsum(moments.squares.flat) / (2 * k * (k - 1)))

    def widest_gaps(sums: Floats, control: int | None) -> Floats:
        columns = np.ascontiguousarray(sums.T)  # NumPy is slow to reduce short rows
        return np.ptp(columns, axis=0) if control is None else abs(columns - columns[control]).max(axis=0)

    def draw(unit: tuple[slice, np.uint64]) -> list[Floats]:
        normals = flips.weights(*unit)
        shuffled = spread * widest_gaps(normals, None if control is None else 0)
        return [shuffled, widest_gaps(weighted_sums(normals, flips.rows), control)]

    shuffled, flipped = np.hstack(run(draw, flips.units(rng), workers, "Resampling")) + step
    return Null.sampled(shuffled, "normal"), Null.sampled(flipped, "normal")


def permutation_nulls(
    centred: Centred, control: int | None, n_resamples: int, rng: Seed, workers: int | None
) -> tuple[Null, Guard]:
    """Return the two parts of the critical difference: shuffling, and the guard."""
    if is_tall(*centred.shape):
        shuffling, guard = normal_nulls(centred, control, n_resamples, rng, workers)
    else:
        shuffling = shuffle_null(centred, control is not None, n_resamples, rng, workers)
        guard = guard_null(centred, control, n_resamples, rng, workers)
    return shuffling, Guard(guard, len(centred))


def permutation_cd(
    ranks: ArrayLike,
    *,
    alpha: float = 0.05,
    n_resamples: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
) -> float:
    """Return the critical difference of a permutation test: the gap in mean rank that is significant.

    It is the larger of two 1 − `alpha` quantiles of the range of mean ranks. One comes from permuting each
    dataset's ranks, including ties. The other guards against unequal variances: it comes from flipping the
    signs of each dataset's residuals, and is widened where datasets are few. Each is enumerated on a small
    table, and drawn from its normal limit given 1,000 datasets or more and ten for each candidate.
    Otherwise it takes at most O(n_resamples × N × k) time and O(N × k) memory.

    Parameters
    ----------
    ranks
        N datasets × k candidates. Each row is ranked again, so scores give the same answer as their ranks.
    alpha
        The family-wise error rate: the probability of calling any pair different where none is.
    n_resamples
        The number of permutations, and of sign flips. The default is 9,999, or more if a small `alpha`
        needs them.
    rng
        A seed or a NumPy generator.
    workers
        The most threads to use; by default, all the allowed cores. It never changes the answer.

    Returns
    -------
    float
        The critical difference, in mean rank.

    Examples
    --------
    >>> import fastcompare as fc
    >>> round(fc.core.permutation_cd([[1, 2, 3]] * 6), 3)
    1.333
    """
    check_alpha(alpha)
    centred = centred_ranks(comparable_matrix(ranks, "ranks"), 0.0, workers)
    n_resamples = default_resamples(alpha) if n_resamples is None else n_resamples
    check_resamples(n_resamples, alpha)
    nulls = permutation_nulls(centred, None, n_resamples, rng, workers)
    return max(null.critical(alpha) for null in nulls) / (2 * len(centred))
