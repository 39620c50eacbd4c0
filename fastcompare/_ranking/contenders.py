"""The few scores that a shortlist keeps, so that it can estimate its winner's score if it is asked to."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, option
from fastcompare._ranking.inputs import Ranked, best_first, check_folds_are_disjoint
from fastcompare._stats.checks import Floats, Positions
from fastcompare._stats.resampling import canonical_order
from fastcompare._stats.units import Units
from fastcompare._stats.winners import expected_score

_MOST_CONTENDERS, _MOST_CELLS = 1000, 2**21
_N_POOLS = 250


@dataclass(frozen=True, eq=False)
class Contenders:
    """Units × the candidates that could win on most of the units: sums of scores, and of what is judged.

    `sizes` counts each unit's rows. `refusal` holds the arguments of the error, if there is no estimate.
    """

    scores: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    losses: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    sizes: Positions = field(default_factory=lambda: np.zeros(0, np.intp))
    refusal: tuple[Any, ...] = ()
    over_folds: bool = False

    @classmethod
    def of(cls, ranked: Ranked, is_open: NDArray[np.bool_]) -> Self:
        """`is_open` marks the candidates that a test has not ruled out."""
        try:
            _check_has_estimate(ranked)
        except InputError as error:
            return cls(refusal=(error.cause, error.code, error.fixes))
        sums, sizes = ranked.unit_sums, ranked.units.sizes
        columns = np.flatnonzero(is_open | (ranked.merits == ranked.merits.min()))
        if len(columns) > _MOST_CONTENDERS:
            # One that is best but for a single disaster wins whenever that unit is held out.
            but_worst = sums.sum(axis=0, dtype=np.float64) - sums.max(axis=0)
            columns = np.union1d(
                *(_least(means, columns, ranked.names) for means in (ranked.merits, but_worst))
            )
        with np.errstate(invalid="ignore", over="ignore"):
            scores = ranked.units.sums(np.asarray(ranked.table.values.take(columns, axis=1), np.float64))
        if not np.isfinite(scores).all():
            cause = "A candidate that could be the best lacks a finite score, so it has no mean."
            fix = Fix("To give a failed run a score, such as 0", {"missing": ...})
            return cls(refusal=(cause, "missing-scores", [fix] if np.isnan(scores).any() else []))
        losses = sums.take(columns, axis=1)
        if len(columns) == 1:  # it wins on any of the units, so one total will do
            pools = Units.of(len(sizes), np.zeros(len(sizes), np.intp))
        elif scores.size > _MOST_CELLS and len(sizes) > _N_POOLS:
            codes = np.empty(len(sizes), np.intp)
            codes[_by_content(scores, losses)] = np.random.default_rng(0).permutation(len(sizes)) % _N_POOLS
            pools = Units.of(len(sizes), codes)
        else:
            return cls(scores, losses, sizes, over_folds=ranked.table.over_folds)
        return cls(
            pools.sums(scores), pools.sums(losses), pools.sums(sizes), over_folds=ranked.table.over_folds
        )

    def expected_score(self) -> float:
        if self.refusal:
            raise InputError(*self.refusal)
        order = _by_content(self.scores, self.losses)
        parts = self.scores[order], -1.0 * self.losses[order], self.sizes[order].astype(float)
        return expected_score(*parts, over_folds=self.over_folds)


def _check_has_estimate(ranked: Ranked) -> None:
    if ranked.tuning is not None:
        raise InputError(
            "Tuned scores share their choices, so none can be held out. For an expected score, move the "
            f"columns in {option('tune')} to {option('candidate')}, to shortlist the settings themselves.",
            "not-available",
        )
    if ranked.table.negated:
        fix = Fix("To keep one", {"where": ...})
        raise InputError("Scores of different metrics have no common mean.", "several-metrics", [fix])
    if len(ranked.units) < 2:
        raise InputError("One dataset leaves none to hold out.", "too-few")
    check_folds_are_disjoint(ranked.table, "An expected score")


def _least(means: Floats, columns: Positions, names: pd.Index) -> Positions:
    """Return the best few of some columns. Only those in reach are sorted by name."""
    columns = columns[means[columns] <= np.partition(means[columns], _MOST_CONTENDERS)[_MOST_CONTENDERS]]
    return columns[best_first(means[columns], names[columns])[:_MOST_CONTENDERS]]


def _by_content(scores: Floats, losses: Floats) -> Positions:
    """Order the units so that the draws do not depend on the order in which they came."""
    order = canonical_order(np.ascontiguousarray(losses))
    return order[np.argsort(scores.max(axis=1)[order], kind="stable")]
