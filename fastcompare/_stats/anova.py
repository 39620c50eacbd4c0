"""Functional ANOVA: the shares of a score's variance that are due to each setting, and to each pair.

The scores are expanded in products of polynomials of the settings. These are orthonormal over the settings'
ranges, so a term's variance is the sum of its squared coefficients (Sudret 2008). The candidates are the same
on every dataset, so one system of equations serves them all.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

from fastcompare._stats.checks import Floats, Positions
from fastcompare._stats.surface import Factor, Surface, spread_out
from fastcompare._stats.threads import spans
from fastcompare._stats.units import FEWEST_UNITS, Units, column_sums

MOST_FITTED = 1500  # candidates

_MOST_TO_LEARN, _MOST_TO_COMPARE = 300, 150  # those that choose the prior, and the scales
_CLEAR_EVIDENCE = 2.0
_THINNESS = 2.0  # chosen for the coverage of simulated adaptive searches
_HIGHEST_PAIR_DEGREE = 20  # the product of two polynomials' degrees
_MOST_PAIR_COLUMNS = 800
_TINY = 1e-12
_CELLS_PER_BLOCK = 2**20
_DECIMALS = 9  # drops the noise that depends on the order of a sum


@dataclass(frozen=True, eq=False)
class Shares:
    """Each term's mean share over datasets, with its interval. A term is one factor's position, or two."""

    terms: list[tuple[int, ...]]
    means: Floats
    lows: Floats
    highs: Floats
    is_complete: bool

    def of_first(self, n_factors: int) -> "Shares":
        """Return the terms of the first factors alone."""
        kept = [i for i, term in enumerate(self.terms) if max(term) < n_factors]
        terms = [self.terms[i] for i in kept]
        return Shares(terms, self.means[kept], self.lows[kept], self.highs[kept], self.is_complete)


def likeliest_factors(scores: Floats, choices: Sequence[Sequence[Factor]]) -> list[int]:
    """Choose a factor for each setting: the first, unless the scores are clearly smoother in another."""
    chosen = [0] * len(choices)
    others = [(i, j) for i, factors in enumerate(choices) for j in range(1, len(factors))]
    if not others:
        return chosen

    def evidence(picks: list[int]) -> float:
        factors = [options[pick] for options, pick in zip(choices, picks, strict=True)]
        return Surface.learn(sample, factors, rows).evidence

    with threadpool_limits(1):
        rows, sample, _ = _sample(scores, [one for factors in choices for one in factors], _MOST_TO_COMPARE)
        best = evidence(chosen)
        for i, j in others:
            changed = [*chosen[:i], j, *chosen[i + 1 :]]
            if (new := evidence(changed)) > best + _CLEAR_EVIDENCE:
                best, chosen = new, changed
    return chosen


def variance_shares(scores: Floats, factors: Sequence[Factor], units: Units, alpha: float) -> Shares:
    """Decompose each row of datasets × candidates, and average. No row may be constant."""
    design, (crowds, is_complete) = _Design(factors), crowding(factors)
    margins = []  # how far each source of error reaches down and up
    if is_complete:
        masses = math.prod(factor.masses[factor.codes] for factor in factors)
        shares = _projected_shares(scores, design, masses / crowds)
        means = shares.mean(axis=1)
    else:
        with threadpool_limits(1):  # a search for parameters magnifies the rounding that threads change
            shares, variances, doubt = _fitted_shares(scores, design)
        # All datasets have the same candidates, so the errors of a fit may not average out over them.
        means, z = shares.mean(axis=1), ndtri(1 - alpha / 2)
        angles = np.arcsin(np.sqrt(means.clip(0, 1))) + z * doubt * np.array([[-1], [1]])
        margins += [_skewed(means, z * np.sqrt(variances)), np.sin(angles.clip(0, np.pi / 2)) ** 2 - means]
    if len(units) >= FEWEST_UNITS:
        margins.append(_skewed(means, units.reach(units.sums(shares.T), alpha)))
    down, up = np.linalg.norm(margins, axis=0) if margins else (np.nan, np.nan)
    means, lows, highs = np.clip([means, means - down, means + up], 0, 1).round(_DECIMALS)
    return Shares(design.terms, means, lows, highs, is_complete)


def _skewed(shares: Floats, margins: Floats) -> Floats:
    """A small share varies more as it grows, so its interval reaches further up. A large one's, down."""
    margins = abs(margins)
    return margins * (1 + margins / np.maximum(np.maximum([1 - shares, shares], margins), _TINY))


class _Design:
    """The basis functions, term by term. If the pairs would take too many, the smallest are kept."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        self.factors = factors
        degrees = [factor.degrees for factor in factors]
        products = {(i, j): np.outer(degrees[i], degrees[j]) for i, j in combinations(range(len(factors)), 2)}
        for highest in range(_HIGHEST_PAIR_DEGREE, 0, -1):
            sizes = {pair: (product <= highest).sum() for pair, product in products.items()}
            if sum(sizes.values()) <= _MOST_PAIR_COLUMNS:
                break
        room, self.pairs = _MOST_PAIR_COLUMNS, {}
        for pair in sorted(sizes, key=sizes.__getitem__):
            if (room := room - sizes[pair]) >= 0:
                self.pairs[pair] = np.nonzero(products[pair] <= highest)
        self.terms: list[tuple[int, ...]] = [*((i,) for i in range(len(factors))), *self.pairs]
        self.ends = np.cumsum([0, *map(len, degrees), *(sizes[pair] for pair in self.pairs)])

    def with_pairs(self, parts: list[Floats]) -> Floats:
        """Join the factors' own columns, and then the products that the pairs take."""
        products = [parts[i][..., a] * parts[j][..., b] for (i, j), (a, b) in self.pairs.items()]
        return np.hstack([*parts, *products])

    def matrix(self, rows: slice | Positions) -> Floats:
        return self.with_pairs([factor.basis[factor.codes[rows]] for factor in self.factors])

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield some candidates at a time, with their rows of the design matrix."""
        for rows in spans(len(self.factors[0].codes), _CELLS_PER_BLOCK // self.ends[-1]):
            yield rows, self.matrix(rows)

    def by_term(self, values: Floats) -> Floats:
        """Sum the rows that belong to each term's columns."""
        return np.add.reduceat(values, self.ends[:-1])


def crowding(factors: Sequence[Factor]) -> tuple[NDArray[np.intp], bool]:
    """Return how many candidates have the same levels as each, and whether every combination was tried."""
    cells = np.zeros_like(factors[0].codes)
    for factor in factors:
        _, cells, counts = np.unique(
            cells * len(factor.masses) + factor.codes, return_inverse=True, return_counts=True
        )
    return counts[cells], len(counts) == math.prod(len(factor.masses) for factor in factors)


def _standardised(scores: Floats, weights: Floats | None = None) -> Floats:
    scores = scores / np.maximum(abs(scores).max(axis=1, keepdims=True), np.finfo(float).tiny)
    scores -= np.average(scores, axis=1, weights=weights, keepdims=True)
    spreads = np.sqrt(np.average(scores**2, axis=1, weights=weights, keepdims=True))
    return scores / np.where(spreads > 0, spreads, 1)


def _projected_shares(scores: Floats, design: _Design, weights: Floats) -> Floats:
    """Return terms × datasets for a complete grid, less what noise adds to each term, as in ω²."""
    scores = _standardised(scores, weights)
    coefficients = sum(x.T @ (scores[:, rows] * weights[rows]).T for rows, x in design.blocks())
    variances = design.by_term(np.square(coefficients))
    for rows, x in design.blocks():
        leverages = design.by_term(x.T**2) * weights[rows]
        freedom = 1 - weights[rows] - leverages.sum(axis=0)  # none, where the fit must pass through a score
        noise = (scores[:, rows] - (x @ coefficients).T) ** 2 / np.where(freedom > 1e-9, freedom, np.inf)
        variances -= (leverages * weights[rows]) @ noise.T
    return variances


def _sample(scores: Floats, factors: Sequence[Factor], count: int) -> tuple[Positions, Floats, Positions]:
    """Return well spread candidates, their standardised scores × datasets, and those datasets' positions.

    Both are in an order of their own, so that no bit of a fit depends on that of the input.
    """
    keys: list[NDArray[Any]] = [column_sums(scores), *(factor.codes for factor in factors)]
    rows = spread_out(factors, np.random.default_rng(0).permutation(np.lexsort(keys)), count)
    sample = _standardised(np.ascontiguousarray(scores[:, rows]))
    datasets = np.lexsort(sample.T)
    return rows, sample[datasets].T, datasets


def _fitted_shares(scores: Floats, design: _Design) -> tuple[Floats, Floats, float]:
    """Return a fitted surface's shares as terms × datasets, each term's posterior variance, and a doubt.

    A search that stays where the surface is flat makes the posterior too sure of what it has not seen. The
    doubt is a further standard error for the arcsine of each share's root. It grows with the part of the
    surface that is unknown, and as some setting's range is more thinly tried.
    """
    factors = design.factors
    rows, sample, datasets = _sample(scores, factors, MOST_FITTED)
    n_learning = min(len(rows), _MOST_TO_LEARN)
    surface = Surface.learn(sample[:n_learning], factors, rows[:n_learning])
    surface, whitener = surface.with_enough_noise(surface.kernel(factors, rows), sample)
    overlaps, inverse, whitened = surface.kernel(factors, rows, 2), whitener.T @ whitener, whitener @ sample
    weights = whitener.T @ whitened
    # Each dataset's squared errors, as a multiple of what the prior expects. Leave-one-out errors are
    # largest for isolated candidates, which say most about untried parts but are few, so they count by half.
    overall, expected = (whitened**2).mean(axis=0), 1 / inverse.diagonal()
    roughness = np.sqrt(overall * np.maximum(overall, expected**2 @ weights**2 / expected.sum()))
    noises = surface.noise * (weights**2).sum(axis=0) / inverse.trace()
    totals = (weights * (overlaps @ weights)).sum(axis=0) + noises + _TINY
    unknown = roughness * max(surface.variance - (inverse * overlaps).sum(), 0)

    prior = surface.scale * design.with_pairs(surface.variances)
    loadings = whitener @ design.matrix(rows) * prior
    coefficients = loadings.T @ whitened
    shares = design.by_term(coefficients**2) / totals

    # The delta method, for a term's sum of squared coefficients over that of all the terms and the noise.
    with_all = design.by_term(
        coefficients * (prior[:, None] * coefficients - loadings.T @ (loadings @ coefficients))
    )
    with_own, squares = np.empty_like(shares), np.empty((len(shares), 1))
    for term, part in enumerate(map(slice, design.ends, design.ends[1:])):
        covariance = np.diag(prior[part]) - loadings[:, part].T @ loadings[:, part]
        with_own[term] = (coefficients[part] * (covariance @ coefficients[part])).sum(axis=0)
        squares[term] = (covariance**2).sum()
    errors = 4 * roughness * (with_own - 2 * shares * with_all + shares**2 * with_all.sum(axis=0))
    errors += 2 * (roughness * (1 - shares)) ** 2 * squares + shares**2 * (2 * noises**2 / len(rows))
    thinnest = min(factor.effective_count(rows) for factor in factors)
    doubt = math.sqrt((_THINNESS * (unknown / (unknown + totals)).mean() + 1 / thinnest) / thinnest)
    return shares[:, np.argsort(datasets)], (errors / totals**2).mean(axis=1).clip(0), doubt
