"""A user's table, read and ranked: the start of every comparison."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, TypedDict, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, check_choice, option, quoted
from fastcompare._names import match_column
from fastcompare._result import read_only
from fastcompare._scores.gaps import check_baseline_is_used
from fastcompare._scores.request import Better as Better
from fastcompare._scores.request import Missing, SummaryRows
from fastcompare._scores.runs import is_binary
from fastcompare._scores.scores import ScoreTable, read_scores
from fastcompare._stats import weighted
from fastcompare._stats.checks import NOISE, check_count, fits_float64
from fastcompare._stats.paired import Floats, Positions
from fastcompare._stats.ranks import Centred, centred_ranks, comparable_matrix, tied_values
from fastcompare._stats.units import Units, column_sums

Directions = Better | Mapping[Any, Better]
RowKind = Literal["datasets", "folds"]
On = Literal["ranks", "scores"]

LARGEST_SCORE = 1e150  # whose square is still finite
_CAUTIOUS_FRACTION = 0.5
_MOST_TESTED = 1.05  # of a dataset's rows, over all its folds, allowing for a rounded fraction
_MEANS = "A comparison of mean scores"


class TableOptionsWithoutBy(TypedDict, total=False):
    """The keywords that say how to read a table of scores. `compare` describes them."""

    dataset: Hashable | Sequence[Hashable]
    candidate: Hashable | Sequence[Hashable]
    score: Hashable | Sequence[Hashable]
    metric: Hashable
    where: str | Sequence[str]
    groups: Any
    average: bool
    missing: Missing
    baseline: Hashable
    ignore: Hashable | Sequence[Hashable]
    include: Hashable | Sequence[Hashable]
    summary_rows: SummaryRows


class TableOptions(TableOptionsWithoutBy, total=False):
    """Those keywords, and the columns whose groups get a result each."""

    by: Hashable | Sequence[Hashable]


@dataclass(frozen=True, eq=False)
class Tuning:
    """How families were tuned: each one's best setting on all the units, and how many it had.

    `tested` holds a table like `Ranked.unit_sums` for each of several orders of the units. In it, each unit
    has the settings that were chosen on those before it.
    """

    shipped: pd.Index
    n_settings: Positions
    tested: tuple[NDArray[Any], ...]


@dataclass(frozen=True, eq=False)
class Ranked:
    """A table of scores with its centred ranks, in which smaller is better and missing scores come last.

    `on` says whether the candidates are judged by their mean ranks or by their mean scores.
    """

    table: ScoreTable
    centred: Centred
    better: Better
    decimals: int | None
    keeps_gaps: bool
    on: On = "ranks"
    tuning: Tuning | None = None

    @property
    def names(self) -> pd.Index:
        return self.table.candidates

    @property
    def rtol(self) -> float:
        """The relative rounding noise that a difference of two scores may carry."""
        return max(NOISE, 2 * self.table.resolution) if self.table.resolution else 0.0

    @cached_property
    def ranks(self) -> Floats:
        """The ranks from 1, and NaN in gaps that were kept."""
        ranks = (self.centred + (len(self.names) + 1.0)) / 2
        return read_only(np.where(np.isnan(self.table.values), np.nan, ranks) if self.keeps_gaps else ranks)

    @cached_property
    def sums(self) -> NDArray[np.int64]:
        """Each candidate's sum of centred ranks."""
        return column_sums(self.centred)

    @cached_property
    def mean_ranks(self) -> Floats:
        n, k = self.centred.shape
        if not self.keeps_gaps:
            return read_only((self.sums + n * (k + 1)) / (2 * n))
        present = ~np.isnan(self.ranks)
        if not (is_scored := present.any(axis=0)).all():
            unscored = self.names[~is_scored].tolist()
            raise InputError(
                f"{quoted(unscored[0])} has no score at all.",
                "missing-scores",
                [Fix("To leave out such candidates", {"ignore": unscored})],
            )
        # A rank among fewer is stretched to the full scale, or sitting out would look like winning.
        stretched = self.ranks * (k + 1) / (present.sum(axis=1, keepdims=True) + 1)
        return read_only(np.nanmean(np.sort(stretched, axis=0), axis=0))

    @cached_property
    def mean_scores(self) -> Floats:
        """Each candidate's mean score, or NaN if it lacks a score."""
        with np.errstate(invalid="ignore", over="ignore"):
            return read_only(column_sums(np.asarray(self.table.values, np.float64)) / len(self.centred))

    @property
    def measures(self) -> pd.Series:
        """The means that the candidates are judged by."""
        values = self.mean_ranks if self.on == "ranks" else self.mean_scores
        return pd.Series(values, self.names, name=f"mean_{self.on[:-1]}", copy=False)

    @property
    def merits(self) -> Floats:
        """Those means, signed so that smaller is better."""
        if self.on == "ranks":
            return self.mean_ranks
        return -self.mean_scores if self.better == "higher" else self.mean_scores

    @cached_property
    def is_binary(self) -> bool:
        """Whether every score is 0 or 1. Tests on ranks and on scores are then the same."""
        return self.table.absent is None and is_binary(self.table.values)

    @cached_property
    def units(self) -> Units:
        return Units.of(len(self.centred), self.table.groups)

    @cached_property
    def unit_sums(self) -> NDArray[Any]:
        """What sign flips test: units × candidates, each cell a sum of ranks or of scores. Less is better."""
        if self.on == "ranks" or self.is_binary:
            return self.units.sums(self.centred)
        sums = self.units.sums(self.losses(_MEANS))
        sums = tied_values(sums, centred_ranks(sums, NOISE, None))
        sums -= np.sort(sums)[:, [len(self.names) // 2]]
        # On about the scale of ranks, by a power of two, which rounds nothing.
        typical = np.median(np.ptp(sums, axis=1)) or np.ptp(sums) or 1.0
        return np.ldexp(sums, round(np.log2(2 * len(self.names)) - np.log2(typical))).clip(-1e30, 1e30)

    @property
    def tested(self) -> tuple[NDArray[Any], ...]:
        """The tables to test. Where there are several, the median p-value counts."""
        return (self.unit_sums,) if self.tuning is None else self.tuning.tested

    def score_intervals(self, alpha: float) -> Floats:
        """Return the ends of each mean score's confidence interval, as 2 × candidates."""
        scores = np.asarray(self.table.values, np.float64)
        if self.is_binary:
            return self.units.accuracy_intervals(scores, alpha)
        ends = self.mean_scores + self.units.reach(self.units.sums(scores), alpha)
        return ends.clip(scores.min(), scores.max())

    def quade_ranks(self) -> Floats:
        return weighted.quade_ranks(self.losses("Quade's test"), self.centred, self.rtol)

    def aligned_ranks(self) -> Floats:
        return weighted.aligned_ranks(self.losses("The aligned-ranks test"), self.rtol)

    def position(self, name: Hashable, role: str) -> int:
        """Return the column of the candidate that an option names."""
        return int(self.names.get_loc(match_column(self.names, name, role)))

    def losses(self, needed_by: str | None = None) -> Floats:
        """Return the scores, signed so that smaller is better. Naming a test demands that all are finite."""
        values = self.table.values
        if not fits_float64(values):  # only differences within a row matter, and those may still fit
            values = (values - values.min(axis=1, keepdims=True)).view(np.uint64)
            if not fits_float64(values):
                raise InputError(
                    "The scores differ by more than 2⁵³, too much to subtract. Rescale them.", "bad-value"
                )
        losses = values * (-1.0 if self.better == "higher" else 1.0)
        if needed_by and not (is_usable := abs(losses) <= LARGEST_SCORE).all():
            row, column = np.argwhere(~is_usable)[0]
            raise InputError(
                f"{needed_by} uses the sizes of the scores, and {quoted(self.names[column])} has no finite "
                f"score within ±{LARGEST_SCORE:g} on {quoted(self.table.datasets[row])}. Give one, or leave "
                "that row or candidate out.",
                "bad-value",
                [Fix("To give a failed run a score, such as 0", {"missing": ...})]
                if np.isnan(losses[row, column])
                else [],
            )
        return losses if self.keeps_gaps else np.where(np.isnan(losses), np.inf, losses)


def best_first(values: NDArray[Any], names: pd.Index) -> Positions:
    """Sort by value, and equal values by name, so that the order of columns does not matter."""
    by_name = np.asarray((names.astype(str) if names.dtype == object else names).argsort())
    return by_name[np.argsort(values[by_name], kind="stable")]


def read_tables(
    scores: Any,
    better: Directions,
    rows: str,
    options: TableOptions,
    only: dict[str, Hashable] | None = None,
    can_keep_gaps: bool = False,
    **requested: Any,
) -> dict[Hashable, ScoreTable]:
    """Read the table of each group, or one table under the key None. `requested` is for `Request`."""
    for name in options.keys() - TableOptions.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    check_baseline_is_used(options.get("missing"), options.get("baseline"))
    return read_scores(
        scores,
        better=better,
        rows=rows,
        only=only or {},
        can_keep_gaps=can_keep_gaps,
        **requested,
        **options,
    )


def with_test_fraction(table: ScoreTable, given: float | None) -> ScoreTable:
    """Settle the share of a dataset's rows in each test fold: as given, as recorded, or else cautiously."""
    if not table.over_folds:
        if given is not None:
            cause = f"{option('test_fraction')} describes folds."
            raise InputError(cause, "bad-option", [Fix("", {"rows": "folds"})])
        return table
    if len(table.values) < 2:
        raise InputError("One fold shows no spread. Give the scores of two or more.", "too-few")
    fraction = table.test_fraction if given is None else given
    if fraction is None:  # ten folds may be five repeats of two, and 1/10 would then be far too sure
        note = (
            "The share of the rows in a test fold is not known, so it was taken as one half, which is "
            f"cautious. Give {option('test_fraction')} for a sharper test: 0.1 for 10 folds, repeated or not."
        )
        return replace(table, test_fraction=_CAUTIOUS_FRACTION, notes=(*table.notes, note))
    if not (isinstance(fraction, Real) and 0 < fraction < 1):
        raise InputError(
            f"{option('test_fraction', fraction)} is not between 0 and 1. For 10 folds it is 0.1.",
            "bad-option",
        )
    return replace(table, test_fraction=float(fraction))


def check_folds_are_disjoint(table: ScoreTable, needed_by: str) -> None:
    """Refuse to choose on some folds and score on others, where they test on the same rows."""
    if table.test_fraction is not None and len(table.values) * table.test_fraction > _MOST_TESTED:
        raise InputError(
            f"{needed_by} chooses on some folds and scores on others, so no two may test on the same rows. "
            f"These {len(table.values):,} are taken to test on {table.test_fraction:.0%} of the rows each. "
            "Of a repeated cross-validation, keep one repeat.",
            "leak",
            [Fix("Only if they are one plain cross-validation", {"test_fraction": 1 / len(table.values)})],
        )


def basis(table: ScoreTable, on: On | None, prefers_accuracy: bool = False) -> On:
    """Return what to judge by. Folds go by their scores, and so may answers that are right or wrong."""
    if on is None:
        is_accuracy = prefers_accuracy and table.absent is None and is_binary(table.values)
        return "scores" if table.over_folds or is_accuracy else "ranks"
    check_choice("on", on, get_args(On))
    if on == "ranks" and table.over_folds:
        raise InputError("Folds are compared by their scores.", "bad-option", [Fix("", {"on": "scores"})])
    if on == "scores" and table.negated:
        fixes = [Fix("To compare across them", {"on": "ranks"}), Fix("To keep one", {"where": ...})]
        raise InputError("Scores of different metrics have no common mean.", "several-metrics", fixes)
    return on


def rank_table(
    table: ScoreTable, on: On, decimals: int | None, keep_gaps: bool, workers: int | None
) -> Ranked:
    """Round and rank a table."""
    better = table.better
    values = comparable_matrix(table.values, "The table of scores")
    rtol = NOISE if table.resolution else 0.0
    worst = -np.inf if better == "higher" else np.inf
    if table.absent is not None:  # an infinite score still beats a missing one
        values = np.where(table.absent, worst, np.where(values == worst, np.nextafter(worst, 0), values))
    if decimals is not None:
        check_count("decimals", decimals, least=0, most=300)
        if table.resolution:
            # Values that tie already must not round apart, as 0.8125 and 0.81249999999999 would.
            values = _rounded(tied_values(values, centred_ranks(values, rtol, workers)), decimals)
            table = replace(table, values=np.where(np.isfinite(table.values), values, table.values))
    centred = centred_ranks(values, rtol, workers)
    if better == "higher":
        np.negative(centred, out=centred)
    ranked = Ranked(table, read_only(centred), better, decimals, keep_gaps and table.absent is not None, on)
    if on == "scores":
        ranked.losses(_MEANS)
    return ranked


def _rounded(values: Floats, decimals: int) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = values.round(decimals)
    return np.where(np.isfinite(rounded), rounded, values)
