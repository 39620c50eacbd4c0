"""Metrics of confusion counts. Each is rounded once, from exact terms, so equal fractions compare equal."""

import inspect
import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from fastcompare._errors import InputError, option, quoted
from fastcompare._stats.curves import Floats

COUNTS = ("tp", "fp", "fn", "tn")
ROW_COUNTS = (*COUNTS, "flagged")
_HIGHER = ("tp", "tn", "precision", "recall", "specificity", "accuracy", "f1", "fbeta", "mcc")
_LOWER = ("fp", "fn", "flagged", "cost", "n_variables", "fit_time")
DIRECTIONS: dict[Hashable, str] = {**dict.fromkeys(_HIGHER, "higher"), **dict.fromkeys(_LOWER, "lower")}


@dataclass(frozen=True)
class Counts:
    """True and false positives, out of all the positive and negative rows."""

    tp: Floats
    fp: Floats
    positives: Any
    negatives: Any

    @property
    def fn(self) -> Floats:
        return self.positives - self.tp

    @property
    def tn(self) -> Floats:
        return self.negatives - self.fp


def _f_score(counts: Counts, beta_squared: Fraction) -> Floats:
    recall_weight, precision_weight = map(float, beta_squared.as_integer_ratio())
    weighted = recall_weight * counts.positives + precision_weight * (counts.tp + counts.fp)
    return (recall_weight + precision_weight) * counts.tp / weighted


def _mcc(counts: Counts) -> Floats:
    covariance = counts.tp * counts.negatives - counts.fp * counts.positives
    # The square passes 2⁵³ from about 20,000 rows, so the quotient is corrected by its exact remainder.
    square, square_error = _exact_product(covariance, covariance)
    spread = (counts.tp + counts.fp) * (counts.fn + counts.tn)
    quotient = square / spread
    product, product_error = _exact_product(quotient, spread)
    quotient += ((square - product) + (square_error - product_error)) / spread
    return np.sign(covariance) * np.sqrt(quotient / (counts.positives * counts.negatives))


def _exact_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Return a rounded product and its rounding error, by splitting each factor into halves."""
    a_high, b_high = (scaled - (scaled - x) for x in (a, b) for scaled in [x * (2**27 + 1)])
    a_low, b_low = a - a_high, b - b_high
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


_STANDARD: dict[Hashable, Callable[[Counts], Floats]] = {
    "flagged": lambda c: c.tp + c.fp,
    "precision": lambda c: c.tp / (c.tp + c.fp),
    "recall": lambda c: c.tp / c.positives,
    "specificity": lambda c: c.tn / c.negatives,
    "accuracy": lambda c: (c.tp + c.tn) / (c.positives + c.negatives),
    "f1": lambda c: _f_score(c, Fraction(1)),
    "mcc": _mcc,
}


@dataclass(frozen=True)
class Metrics:
    """The metrics that a sweep offers: the standard ones, and any that the user defined."""

    beta: Fraction | None
    costs: dict[str, Fraction]
    functions: dict[Hashable, Callable[..., Any]]

    @property
    def names(self) -> list[Hashable]:
        """The columns, in order."""
        optional = [name for name, setting in (("fbeta", self.beta), ("cost", self.costs)) if setting]
        return [*COUNTS, *_STANDARD, *optional, *self.functions]

    @property
    def description(self) -> str:
        """The settings of the added metrics, for a methods paragraph."""
        costs = " + ".join(f"{float(cost):g} × {kind}" for kind, cost in self.costs.items())
        beta = "" if self.beta is None else f"The F-beta score used β = {float(self.beta):g}. "
        return beta + (f"The cost was {costs}. " if costs else "")

    def of_cells(self, name: Hashable, cells: Floats) -> Floats:
        """Return one metric of tp, fp, fn and tn, which are the rows of `cells`."""
        tp, fp, fn, tn = cells
        return self.compute(name, Counts(tp, fp, tp + fn, fp + tn))

    def compute(self, name: Hashable, counts: Counts) -> Floats:
        """Return one metric, with NaN where it is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if name in self.functions:
                return _call(name, self.functions[name], counts)
            if name in _STANDARD:
                return _STANDARD[name](counts)
            if name == "fbeta" and self.beta is not None:
                return _f_score(counts, self.beta**2)
        if name == "cost":
            unit = math.lcm(*(cost.denominator for cost in self.costs.values()))
            terms = [float(cost * unit) * getattr(counts, kind) for kind, cost in self.costs.items()]
            return np.sum(terms, axis=0) / float(unit)
        return getattr(counts, str(name))


def _call(name: Hashable, function: Callable[..., Any], counts: Counts) -> Floats:
    cells = {kind: getattr(counts, kind).flatten() for kind in COUNTS}
    wanted = list(inspect.signature(function).parameters)
    named = {kind: cells[kind] for kind in wanted if kind in cells}
    try:
        values = np.asarray(function(**named) if named else function(*cells.values()), np.float64)
        values = values.reshape(counts.tp.shape)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The metric {quoted(name)} failed ({error}). It must take the arrays tp, fp, fn and tn, and "
            "return an array as long. For a function of single numbers, wrap it in numpy.vectorize.",
            "bad-option",
        ) from error
    return np.where(np.isinf(values), np.nan, values)  # a division by zero must not win


def check_metrics(
    beta: float | None, costs: Mapping[str, float] | None, functions: Mapping[Any, Callable[..., Any]] | None
) -> Metrics:
    """Check the options that add metrics."""
    if beta is not None and not (isinstance(beta, Real) and 1e-6 <= beta <= 1e6):
        raise InputError(
            f"{option('beta', beta)} must be above 0. At 2, recall counts twice as much as precision.",
            "bad-option",
        )
    costs, functions = {} if costs is None else costs, {} if functions is None else functions
    if not isinstance(costs, Mapping) or not all(
        kind in COUNTS and isinstance(cost, Real) and abs(cost) < 1e50 for kind, cost in costs.items()
    ):
        raise InputError(
            f'{option("costs")} takes a number for any of tp, fp, fn and tn, as in {{"fp": 1, "fn": 5}}.',
            "bad-option",
        )
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise InputError(
            f'{option("metrics")} takes named functions, as in {{"npv": lambda fn, tn: tn / (tn + fn)}}.',
            "bad-option",
        )
    exact_costs = {kind: _as_typed(costs[kind]) for kind in COUNTS if kind in costs}
    return Metrics(None if beta is None else _as_typed(beta), exact_costs, dict(functions))


def _as_typed(number: float) -> Fraction:
    """Return the fraction that a float stands for: 1/10 for 0.1, and 1/3 for 1 / 3."""
    simple = Fraction(float(number)).limit_denominator(10**6)
    return simple if float(simple) == number else Fraction(str(number))
