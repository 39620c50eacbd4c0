"""What a result keeps of its table, so that it can say what it was given."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from fastcompare._present.words.ranking import setting_text
from fastcompare._ranking.inputs import Better, On, Ranked, Tuning, best_first
from fastcompare._result import Result
from fastcompare._stats.paired import Floats, Positions, differences
from fastcompare._stats.units import column_sums

_CLEAR = 1.25  # standard errors. A lead that comes from one dataset alone is worth 1.


@dataclass(frozen=True)
class Rival:
    """Where ranks and scores disagree: the leader by each, and their means by the one that was not used."""

    leader: Hashable
    name: Hashable
    leaders_mean: float
    mean: float


@dataclass(frozen=True, eq=False)
class TableSummary:
    """A ranked table without its scores. `ScoreTable` describes the fields.

    `has_floats` is False for whole numbers, which tie only if they are equal. `measures` holds the means
    that the candidates are judged by, and `n_groups` is None where the datasets were taken as independent.
    `effective_count` is how many groups of equal size they are worth. `n_tested` counts the units that a
    test sees, which with `tuning` is not all.
    """

    candidates: pd.Index
    datasets: pd.Index
    over_folds: bool
    score: Hashable | None
    better: Better
    negated: tuple[Hashable, ...]
    decimals: int | None
    has_floats: bool
    preparation: str
    notes: tuple[str, ...]
    on: On
    measures: pd.Series
    n_groups: int | None
    effective_count: float
    is_binary: bool
    rival: Rival | None
    settings: pd.DataFrame
    tuning: Tuning | None
    n_tested: int

    @classmethod
    def of(cls, ranked: Ranked) -> Self:
        table = ranked.table
        return cls(
            candidates=table.candidates,
            datasets=table.datasets,
            over_folds=table.over_folds,
            score=table.score,
            better=ranked.better,
            negated=table.negated,
            decimals=ranked.decimals,
            has_floats=bool(table.resolution),
            preparation=table.preparation,
            notes=table.notes,
            on=ranked.on,
            measures=ranked.measures,
            n_groups=None if table.groups is None else len(ranked.units),
            effective_count=ranked.units.effective_count,
            is_binary=ranked.is_binary,
            rival=_rival(ranked),
            settings=table.settings,
            tuning=ranked.tuning and replace(ranked.tuning, tested=()),
            n_tested=len(ranked.units if ranked.tuning is None else ranked.tested[0]),
        )

    @property
    def n_units(self) -> int:
        """The number of datasets, or of groups, that a test takes as independent."""
        return self.n_groups or len(self.datasets)

    def model_name(self, candidate: Hashable) -> Hashable:
        """Return the name under which a grid knows a candidate's model: for a family, its best setting's."""
        return candidate if self.tuning is None else self.tuning.shipped[self.candidates.get_loc(candidate)]

    def setting_column(self, order: Positions) -> dict[str, list[str]]:
        """Return a table's column of the settings to ship, or none where nothing was tuned."""
        if self.tuning is None:
            return {}
        return {"setting": [setting_text(setting) for setting in _records(self.settings.iloc[order])]}

    @property
    def shipped(self) -> dict[Hashable, dict[Hashable, Any]] | None:
        """Each family's setting to ship, without the columns that it leaves empty."""
        if self.tuning is None:
            return None
        return dict(zip(self.candidates.tolist(), _records(self.settings), strict=True))


def _records(settings: pd.DataFrame) -> list[dict[Hashable, Any]]:
    rows = zip(settings.to_dict("records"), settings.notna().to_numpy(), strict=True)
    return [dict(compress(row.items(), is_set)) for row, is_set in rows]


def _rival(ranked: Ranked) -> Rival | None:
    """Find the candidate that is clearly ahead of the leader by the mean that was not used."""
    table, sign = ranked.table, -1.0 if ranked.better == "higher" else 1.0
    if table.absent is not None or table.negated or table.over_folds or len(table.values) < 2:
        return None
    with np.errstate(all="ignore"):
        others = ranked.mean_ranks
        if ranked.on == "ranks":
            others = sign * np.einsum("ij->j", table.values, dtype=np.float64, casting="same_kind")
        if not np.isfinite(others).all():
            return None
        pair = [_first(values, ranked.names) for values in (ranked.merits, others)]
        if pair[0] == pair[1]:
            return None
        values = ranked.ranks[:, pair] if ranked.on == "scores" else sign * table.values[:, pair]
        gaps, _ = differences(values[:, :1], values[:, 1:], ranked.rtol)
        if not gaps.any() or gaps.mean() <= _CLEAR * ranked.units.spread(ranked.units.sums(gaps))[0][0]:
            return None
    means = column_sums(values) / len(values) * (1 if ranked.on == "scores" else sign)
    leader, rival = ranked.names[pair].tolist()
    return Rival(leader, rival, *means.tolist())


def _first(values: Floats, names: pd.Index) -> int:
    tied = np.flatnonzero(values == values.min())
    return int(tied[best_first(values[tied], names[tied])[0] if len(tied) > 1 else 0])


@dataclass(frozen=True, eq=False, repr=False)
class RankingResult(Result):
    """A result that comes from ranking a table of scores."""

    _summary: TableSummary

    @property
    def on(self) -> On:
        """Whether the candidates were judged by their "ranks" or by their "scores"."""
        return self._summary.on

    def _basis(self) -> dict[str, Any]:
        tuned = {} if self._summary.tuning is None else {"settings": self._summary.shipped}
        return {"on": self.on, "n_groups": self._summary.n_groups, **tuned}
