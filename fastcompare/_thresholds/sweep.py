"""Crosses models with thresholds, and scores every pair."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import InputError, listed, option, quoted
from fastcompare._files.table import Table
from fastcompare._fronts.question import Question
from fastcompare._fronts.solution import find_front
from fastcompare._fronts.sources import Sourced
from fastcompare._names import match_column
from fastcompare._present.figures.options import FigureOptions, Highlight
from fastcompare._present.words.sweeps import SweepNarrative
from fastcompare._result import Result, read_only
from fastcompare._stats.curves import Floats, split_classes
from fastcompare._stats.threads import check_workers
from fastcompare._thresholds.choice import SweepFront
from fastcompare._thresholds.inputs import (
    check_groups,
    check_order,
    check_thresholds,
    check_weights,
    model_columns,
    model_scores,
)
from fastcompare._thresholds.labels import index_checksum, read_labels
from fastcompare._thresholds.metrics import check_metrics
from fastcompare._thresholds.source import SweepSource

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result, Sourced):
    """Models crossed with thresholds, as `sweep` made them. Pass it to `pareto`, or call `to_frame()`."""

    _source: SweepSource

    @property
    def scores(self) -> Mapping[str, NDArray[Any]]:
        """Each model's scores, by name."""
        source = self._source
        return MappingProxyType({name: read_only(source.scores_of(name).view()) for name in source.scores})

    @property
    def thresholds(self) -> Floats | None:
        """The thresholds, or None for each model's distinct scores."""
        return None if self._source.thresholds is None else read_only(self._source.thresholds)

    @property
    def models(self) -> pd.DataFrame:
        """The columns that describe each model."""
        return self._source.models.copy()

    @property
    def units(self) -> NDArray[np.integer] | None:
        """If some rows belong together, a number for each row. Those of one number are resampled as one."""
        return None if self._source.units is None else read_only(self._source.units)

    @property
    def columns(self) -> pd.Index:
        """The columns of `to_frame()`, any of which may be an objective or have a limit."""
        return self._source.columns

    @property
    def n_candidates(self) -> int:
        """How many pairs of model and threshold there are."""
        return self._source.n_candidates

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each model and threshold, by rising threshold, with every metric."""
        return self._source.select(self.columns).frame

    def plot(
        self,
        ax: Axes | None = None,
        *,
        x: Hashable = "recall",
        y: Hashable = "precision",
        top: int | None = None,
        highlight: Highlight = (),
        title: str | None = None,
        note: bool = True,
    ) -> Axes:
        """Draw each model's curve of column `y` against column `x`. The rest is as in `Result.plot`."""
        axes = (match_column(self.columns, name, role) for name, role in ((x, "x"), (y, "y")))
        return self._narrative().draw(ax, FigureOptions(top, highlight, title, note), *axes)

    def _front(self, question: Question, tolerance: Floats | None, workers: int | None) -> SweepFront:
        source = self._source
        question = replace(question, limits=source.with_shares(question.limits))
        return SweepFront(find_front(source, question, tolerance, workers or source.workers), source)

    def _narrative(self) -> SweepNarrative:
        return SweepNarrative(self)

    def _facts(self) -> dict[str, Any]:
        return {
            "positive": self._source.positive,
            "n_rows": len(self._source.is_positive),
            "models": list(self._source.scores),
            "candidates": self.to_frame(),
            **({} if self._source.subsets is None else {"subsets": self._source.subsets}),
            "notes": self.caveats,
        }


def sweep(
    y_true: ArrayLike,
    scores: Any,
    *,
    thresholds: str | int | ArrayLike = "all",
    positive: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    beta: float | None = None,
    costs: Mapping[str, float] | None = None,
    metrics: Mapping[Any, Callable[..., Any]] | None = None,
    models: Any = None,
    workers: int | None = None,
) -> Sweep:
    """Score each model at each threshold. A row is flagged where its score is at least the threshold.

    Nothing is counted until it is asked for, and `pareto` on the result never builds the whole table.
    Each model takes O(n log n) time for n rows.

    Parameters
    ----------
    y_true
        A label for each row.
    scores
        Each model's scores for those rows, by position: a mapping of names to arrays, a table with a
        column for each model, or one array. Past four million scores they are not copied, and a result
        whose scores you then change raises an error. A pandas object with the labels' index in another
        order is refused.
    thresholds
        "all" for each model's distinct scores; a count, where 9 gives 0.1, 0.2, ... 0.9; or a list.
    positive
        The label to detect, or a list of them, against all others. Labels 0 and 1, −1 and 1, or False and
        True need none.
    sample_weight
        A weight for each row. The counts become sums of weights.
    groups
        A label for each row, where rows are not independent, as with several of one student. Intervals,
        guarantees and the bootstrap then take each group as one.
    beta
        Adds the column "fbeta", in which recall counts `beta` times as much as precision.
    costs
        Adds the column "cost": the total, given a cost for any of "tp", "fp", "fn" and "tn".
    metrics
        Adds a column for each function, which takes arrays named tp, fp, fn or tn.
    models
        Adds columns that describe each model, such as its number of variables: a table with the models'
        names as its index or in a column "model", or `{column: {name: value}}`.
    workers
        The most threads to use.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import fastcompare as fc
    >>> swept = fc.sweep([1, 0, 1, 1, 0], {"forest": [0.9, 0.8, 0.7, 0.7, 0.2]})
    >>> swept.to_frame()[["threshold", "tp", "fp", "precision"]]
       threshold  tp  fp  precision
    0        0.2   3   2       0.60
    1        0.7   3   1       0.75
    2        0.8   1   1       0.50
    3        0.9   1   0       1.00
    """
    check_workers(workers)
    cuts, offered = check_thresholds(thresholds), check_metrics(beta, costs, metrics)
    is_positive, label, negatives = read_labels(y_true, positive, workers=workers)
    named, checksums = model_scores(scores, y_true, len(is_positive), workers)
    check_order(sample_weight, "The weights", y_true)
    check_order(groups, "The groups", y_true)
    notes = list(scores.notes) if isinstance(scores, Table) else []
    if isinstance(thresholds, Integral):
        outside = [quoted(name) for name, values in named.items() if values.min() < 0 or values.max() > 1]
        if outside:
            notes.append(
                f"The thresholds lie between 0 and 1, but the scores of {listed(outside, len(outside))} do "
                f"not. {option('thresholds', 'all')} covers their whole range."
            )
    source = SweepSource(
        classes=split_classes(is_positive, check_weights(sample_weight, is_positive), workers),
        positive=label,
        negatives=negatives,
        scores=named,
        thresholds=cuts,
        metrics=offered,
        models=model_columns(models, list(named)),
        workers=workers,
        notes=tuple(notes),
        units=check_groups(groups, len(is_positive)),
        checksums=checksums,
        index_checksum=index_checksum(y_true, workers),
    )
    column, count = Counter(source.columns).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"A sweep already has a column {quoted(column)}. Give yours another name.", "repeated-name"
        )
    return Sweep(source)
