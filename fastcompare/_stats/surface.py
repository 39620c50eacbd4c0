"""A Gaussian process for scores as a function of settings, where only some combinations were tried.

Its kernel is a product over the settings of 1 + k, where each k has a mean of zero (an ANOVA kernel). So it
has interactions of every order, and those of important settings are expected to be the largest. Each k is a
sum over orthonormal polynomials, whose variances fall by degree.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastcompare._stats.checks import Floats, Positions

_HIGHEST_DEGREE = 31
_N_STRETCHES = 8  # of a range, to judge how evenly it was tried
_LEAST_NOISE = 1e-4  # of standardised scores; it keeps the equations well conditioned
_LEVEL_VARIANCE = 4.0  # of the prior for the mean of those scores
_MOST_STEPS = 40
# The normal prior of each kind of parameter: its mean, standard deviation, and least and greatest value.
_LOG_SCALE = (0, 3, -2, 8)  # the larger it is, the smaller the interactions
_LOG_NOISE = (-3, 4, -13, 1)
_LOG_MAIN_EFFECT = (-0.7, 2, -12, 4)  # times the number of settings
_DECAY = (3, 1.5, 2.5, 8)  # the power of the degree by which variances fall


@dataclass(frozen=True, eq=False)
class Factor:
    """Each candidate's level of one setting, and how much each level counts. The masses add up to 1.

    The first levels are numbers, in order, which lie at `places` between −1 and 1. The rest are categories.
    """

    codes: NDArray[np.intp]
    masses: Floats
    places: Floats

    @cached_property
    def basis(self) -> Floats:
        """Levels × functions that have mean 0 and variance 1. Those that set a category apart come first."""
        n_levels, n_numbers = len(self.masses), len(self.places)
        degree = int(np.clip(n_numbers - 1, 0, _HIGHEST_DEGREE))
        polynomials = np.zeros((n_levels, degree))
        polynomials[:n_numbers] = np.polynomial.legendre.legvander(self.places, degree)[:, 1:]
        categories = np.arange(n_levels)[:, None] == np.arange(max(n_numbers, 1), n_levels)
        roots = np.sqrt(self.masses)[:, None]
        return np.linalg.qr(np.hstack([roots, roots * categories, roots * polynomials]))[0][:, 1:] / roots

    @property
    def degrees(self) -> Floats:
        """The degree of each of those functions, taken as 1 for a category."""
        n_categories = len(self.masses) - max(len(self.places), 1)
        return np.maximum(np.arange(self.basis.shape[1]) + 1.0 - n_categories, 1)

    @property
    def quantiles(self) -> Floats:
        """Where each level lies in the range, from 0 to 1."""
        return self.masses.cumsum() - self.masses / 2

    def effective_count(self, rows: Positions) -> float:
        """Return how many evenly spread candidates would say as much of the whole range as these do."""
        stretches = (_N_STRETCHES * self.quantiles).astype(int)
        counts = np.bincount(stretches[self.codes[rows]], minlength=stretches[-1] + 1)
        return float(1 / (np.bincount(stretches, self.masses) ** 2 / (counts + 0.5)).sum())


def spread_out(factors: Sequence[Factor], order: Positions, count: int) -> Positions:
    """Choose candidates one by one, each as far as possible from those before it. Ties go by `order`.

    Where a search has converged, its many trials say little more about the surface than one would.
    """
    points = np.column_stack([factor.quantiles[factor.codes[order]] for factor in factors])
    squares, distances, chosen = (points**2).sum(axis=1), np.full(len(order), np.inf), [0]
    while len(chosen) < min(count, len(order)):
        last = chosen[-1]
        np.minimum(distances, squares - 2 * (points @ points[last]) + squares[last], out=distances)
        distances[last] = -np.inf
        chosen.append(int(distances.argmax()))
    return order[chosen]


@dataclass(frozen=True, eq=False)
class Surface:
    """A prior over surfaces. A product of basis functions has `scale` times the product of their variances.

    `evidence` is the log of the marginal likelihood, with that of the parameters' own prior.
    """

    scale: float
    noise: float
    variances: list[Floats]
    evidence: float

    @classmethod
    def learn(cls, scores: Floats, factors: Sequence[Factor], rows: Positions) -> "Surface":
        """Find the likeliest prior for the standardised scores of these candidates × datasets."""
        from scipy.optimize import minimize

        features = [factor.basis[factor.codes[rows]] for factor in factors]
        log_degrees, n_factors = [np.log(factor.degrees) for factor in factors], len(factors)
        priors = np.array([_LOG_SCALE, _LOG_NOISE, *[_LOG_MAIN_EFFECT] * n_factors, *[_DECAY] * n_factors])
        centres, spreads = priors[:, 0], priors[:, 1]
        # Datasets resemble each other, so together they count as one.
        products = scores @ scores.T / scores.shape[1]

        def surface(parameters: Floats, evidence: float = np.nan) -> "Surface":
            scale, noise, *effects = np.exp(parameters[:-n_factors])
            shapes = map(np.exp, map(np.multiply, -parameters[-n_factors:], log_degrees))
            variances = [
                effect / (n_factors * scale) * shape / shape.sum()
                for effect, shape in zip(effects, shapes, strict=True)
            ]
            return cls(scale, noise + _LEAST_NOISE, variances, evidence)

        def cost_and_gradient(parameters: Floats) -> tuple[float, Floats]:
            prior = surface(parameters)
            kernels = [1 + (x * v) @ x.T for x, v in zip(features, prior.variances, strict=True)]
            signal = np.prod(kernels, axis=0)
            whitener = prior.whitener(prior.scale * (signal - 1))
            inverse = whitener.T @ whitener
            slopes = inverse - inverse @ products @ inverse  # of the cost, by each covariance
            by_signal = prior.scale * slopes * signal
            by_function = [
                v * (x * ((by_signal / kernel) @ x)).sum(axis=0)
                for x, v, kernel in zip(features, prior.variances, kernels, strict=True)
            ]
            by_effect = [slope.sum() for slope in by_function]
            by_decay = [
                slope @ (np.average(logs, weights=v) - logs)
                for slope, logs, v in zip(by_function, log_degrees, prior.variances, strict=True)
            ]
            by_scale = by_signal.sum() - prior.scale * slopes.sum() - sum(by_effect)
            gradient = np.r_[by_scale, (prior.noise - _LEAST_NOISE) * slopes.trace(), by_effect, by_decay]
            shifts = (parameters - centres) / spreads
            cost = (inverse * products).sum() - 2 * np.log(whitener.diagonal()).sum() + shifts @ shifts
            return cost / 2, gradient / 2 + shifts / spreads

        options = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
        best = minimize(
            cost_and_gradient, centres, method="L-BFGS-B", jac=True, bounds=priors[:, 2:], options=options
        )
        return surface(best.x, -best.fun)

    @property
    def variance(self) -> float:
        """The variance that a surface is expected to have over the ranges, without noise."""
        return float(self.scale * np.expm1(sum(np.log1p(v.sum()) for v in self.variances)))

    def kernel(self, factors: Sequence[Factor], rows: Positions, power: int = 1) -> Floats:
        """Return the covariances of these candidates, or with `power=2` those of their kernel functions."""
        total = np.zeros((len(rows), len(rows)))
        for factor, variances in zip(factors, self.variances, strict=True):
            features = factor.basis[factor.codes[rows]]
            total += (1 + total) * ((features * variances**power) @ features.T)
        return self.scale**power * total

    def with_enough_noise(self, kernel: Floats, scores: Floats) -> tuple[Self, Floats]:
        """Raise the noise for as long as that makes these scores likelier. Return its whitener too.

        Close candidates can show a jump or a wild score that the few which chose the prior did not.
        """
        best, surface = (-np.inf, self, kernel), self
        for _ in range(_MOST_STEPS):
            whitener = surface.whitener(kernel)
            evidence = np.log(whitener.diagonal()).sum() - ((whitener @ scores) ** 2).sum(axis=0).mean() / 2
            if evidence <= best[0]:
                break
            best, surface = (evidence, surface, whitener), replace(surface, noise=3 * surface.noise)
        return best[1:]

    def whitener(self, kernel: Floats) -> Floats:
        """Return the inverse of the Cholesky factor of the scores' covariance."""
        from scipy.linalg.lapack import dtrtri

        covariance = kernel + _LEVEL_VARIANCE + self.noise * np.eye(len(kernel))
        return dtrtri(np.linalg.cholesky(covariance), lower=True)[0]
