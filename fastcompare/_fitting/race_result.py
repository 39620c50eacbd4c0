"""The result of a race."""

from __future__ import annotations

import math
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from fastcompare._errors import InputError
from fastcompare._fitting.naming import cell, unique
from fastcompare._fitting.scheduler import Ending, Record, tasks_of
from fastcompare._present.words.race import RaceNarrative
from fastcompare._result import Result
from fastcompare._scores.declared import RACE_COLUMN, declare
from fastcompare._scores.models import GridModels
from fastcompare._stats.paired import Positions
from fastcompare._stats.racing import ranks_with_failures, unit_sums
from fastcompare._stats.winners import expected_score

_Candidate = TypeVar("_Candidate")
_LONGEST_LABEL = 200


class Entries:
    """A race's candidates or tasks, as they were given. They pickle even if they are lambdas."""

    def __init__(self, items: Sequence[Any]) -> None:
        self.items = items

    @cached_property
    def labels(self) -> pd.Index:
        """Text and numbers name themselves, and anything else is named by text."""
        if are_plain(self.items):
            return pd.Index(self.items)
        return pd.Index(unique(str(cell(item))[:_LONGEST_LABEL] for item in self.items))

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(self.items),)


def _unpickled(items: bytes) -> Entries:
    return Entries(pickle.loads(items))


def are_plain(items: Sequence[Any]) -> bool:
    """Say whether items are all text, or all numbers of one type."""
    kinds = set(map(type, items))
    return len(kinds) == 1 and issubclass(kinds.pop(), str | int | float | np.integer | np.floating)


_FEWEST_FRESH_UNITS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Race(Result, Generic[_Candidate]):
    """The winner of a race, those that could still be the best, and what it cost to find them."""

    _record: Record
    _candidates: Entries
    _tasks: Entries
    _task_noun: str = "task"
    _score_name: str = "score"
    _fits: pd.DataFrame | None = None
    _models: GridModels | None = None
    _repeats: Positions | None = None  # of each fold

    @property
    def best(self) -> _Candidate:
        """The survivor that is likeliest to be the best on all the tasks, as it was given."""
        return self._candidates.items[self._record.survivors[0]]

    @property
    def names(self) -> list[_Candidate]:
        """The candidates that could still be the best, best first, as they were given."""
        return [self._candidates.items[i] for i in self._kept]

    @cached_property
    def expected_score(self) -> float:
        """What the winner should score on new tasks: its mean, without the luck that helped it to win.

        The choice of a winner is cross-validated over the tasks, or over the folds of each repeat, with an
        allowance for the luck that folds share. It is NaN if the winner failed on some task, or if there are
        too few tasks to hold any out. Under a budget, only the tasks after the last candidate was set aside
        are scored, and there must be ten.
        """
        record = self._record
        is_whole = np.isfinite(record.losses(record.survivors).sum(axis=0))
        if not is_whole[0]:
            return math.nan
        rivals, tasks = record.survivors[is_whole], tasks_of(record.finished)[record.counts]
        scores, merits = record.losses(rivals), record.merits(rivals)
        if record.terms.better == "higher":
            scores = -scores
        # The tasks on which a budget chose the survivors flatter them all, so they are not scored.
        is_fresh = np.flatnonzero(record.counts) >= record.dropped_after[record.is_set_aside].max(initial=0)
        if not is_fresh.all() and len(np.unique(record.units[tasks[is_fresh]])) < _FEWEST_FRESH_UNITS:
            return math.nan  # their mean would say more of how hard they are than of the winner
        parts = scores * is_fresh[:, None], merits, is_fresh.astype(float)
        repeats = np.zeros(len(tasks), int) if self._repeats is None else self._repeats[tasks]
        estimates, weights = [], []
        for rows in (repeats == repeat for repeat in np.unique(repeats)):
            sums = (unit_sums(part[rows], record.units[tasks[rows]]) for part in parts)
            estimate = expected_score(*sums, over_folds=self.is_approximate)
            if not math.isnan(estimate):
                estimates.append(estimate)
                weights.append(is_fresh[rows].sum())
        return float(np.average(estimates, weights=weights)) if estimates else math.nan

    @property
    def best_params(self) -> dict[str, Any]:
        """The winner's setting in a grid, as `set_params` takes it."""
        return self._grid_models().params(self.best)

    @property
    def best_estimator(self) -> Any:
        """A fresh, unfitted copy of the winner's estimator in a grid."""
        return self._grid_models().estimator(self.best)

    @property
    def n_evaluations(self) -> int:
        """How many pairs of a candidate and a task were evaluated, or read from the cache."""
        return sum(int(heat.was_run.sum()) for heat in self._record.heats)

    @property
    def evaluation_share(self) -> float:
        """The share of all the pairs that was evaluated."""
        return self.n_evaluations / (len(self._candidates.items) * self._record.n_tasks)

    @property
    def seconds(self) -> float:
        """The time that the evaluations took, added over the workers, cached ones included."""
        return sum(float(np.nansum(heat.seconds)) for heat in self._record.heats)

    @property
    def time_share(self) -> float:
        """`seconds` as a share of what every pair would have taken, which is an estimate.

        A dropped candidate is taken to stay as slow, beside the survivors, as it was while all ran.
        """
        heats, k = self._record.finished, len(self._candidates.items)
        if not self._record.n_done or self.evaluation_share == 1:
            return self.evaluation_share
        together = np.concatenate([heat.seconds for heat in heats if len(heat.candidates) == k])
        with np.errstate(divide="ignore", invalid="ignore"):
            # A median, since one slow start, as when something compiles, says nothing of the rest.
            pace = np.median(together / together.sum(axis=1, keepdims=True), axis=0)
            whole = sum(heat.seconds.sum() * pace.sum() / pace[heat.candidates].sum() for heat in heats)
            share = self.seconds / (whole * self._record.n_tasks / self._record.n_done)
        return min(1.0, float(share)) if share > 0 else self.evaluation_share

    @property
    def ending(self) -> Ending:
        """Why the race ended: "tasks" (none was left), "one left", "tolerance", "budget" or "failures"."""
        return self._record.ending

    @property
    def is_approximate(self) -> bool:
        """True over folds, whose dependence on each other can only be estimated."""
        return self._record.terms.test_fraction is not None

    @property
    def promise(self) -> str:
        """What the race guarantees, over all its looks together."""
        return self._narrative().promise

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each evaluation, or in a grid for each fit, with the task in `dataset`.

        The race chose these rows, so `compare`, `shortlist` and `pareto` refuse the table's gaps.
        """
        return self._evaluations() if self._fits is None else self._fits.copy()

    def to_frame(self) -> pd.DataFrame:
        """Return a row per candidate: the survivors, best first, and then the others, last dropped first.

        `status` is "survived", "set aside" (for the budget), "beaten" or "failed" (on every task that it
        ran). The first two are `kept`. Only survivors have a `mean_rank` (among them) and a `mean_score`,
        as only they met the same tasks.
        """
        record, order, labels = self._record, self._order, self._candidates.labels
        survived, is_beaten = record.dropped_after[order] == 0, record.dropped_by[order] >= 0
        is_kept = survived | record.is_set_aside[order]
        means = np.full((2, len(order)), np.nan)
        losses = record.losses(record.survivors)
        means[0, survived] = (ranks_with_failures(losses).mean(axis=0) + len(record.survivors) + 1) / 2
        with np.errstate(invalid="ignore"):
            means[1, survived] = (-losses if record.terms.better == "higher" else losses).mean(axis=0)
        n_failed = np.zeros(len(order), int)
        for heat in record.heats:
            n_failed[heat.candidates] += (np.isnan(heat.scores) & heat.was_run).sum(axis=0)
        table = pd.DataFrame(
            {
                "candidate": labels[order],
                "kept": is_kept,
                "mean_rank": means[0],
                "mean_score": means[1],
                RACE_COLUMN: drop_counts(record)[order],
                "dropped_by": pd.Series(labels[record.dropped_by[order]], dtype=object).where(
                    is_beaten, None
                ),
                "n_failed": n_failed[order],
                "status": np.select(
                    [survived, is_kept, is_beaten], ["survived", "set aside", "beaten"], "failed"
                ),
            }
        )
        return table.drop(columns="mean_rank") if self.is_approximate else table

    def _facts(self) -> dict[str, Any]:
        record, terms = self._record, self._record.terms
        names = self._candidates.labels[self._kept]
        return {
            "n_candidates": len(self._candidates.items),
            "n_tasks": record.n_tasks,
            "n_tasks_done": record.n_done,
            "better": terms.better,
            "n_groups": record.n_units,
            "on": terms.on,
            "alpha": terms.alpha,
            "tolerance": terms.tolerance,
            "test_fraction": terms.test_fraction,
            "approximate": self.is_approximate,
            "best": names[0],
            "names": names,
            "expected_score": self.expected_score,
            "ending": self.ending,
            "n_evaluations": self.n_evaluations,
            "evaluation_share": self.evaluation_share,
            "seconds": self.seconds,
            "time_share": self.time_share,
            "candidates": self.to_frame(),
            "promise": self.promise,
            "verdict": self.verdict,
            "notes": self.caveats,
        }

    def _narrative(self) -> RaceNarrative:
        return RaceNarrative(self)

    @cached_property
    def _order(self) -> Positions:
        record = self._record
        dropped = np.flatnonzero(record.dropped_after)
        keys = -record.dropped_after, record.never_scored, ~record.is_set_aside
        return np.concatenate([record.survivors, dropped[np.lexsort([key[dropped] for key in keys])]])

    @property
    def _kept(self) -> Positions:
        return self._order[: len(self._record.survivors) + self._record.is_set_aside.sum()]

    def _grid_models(self) -> GridModels:
        if self._models is None:
            raise InputError(
                "Only the race of a grid has estimators. Here, .best is the winner as you gave it.",
                "not-available",
            )
        return self._models

    def _evaluations(self) -> pd.DataFrame:
        parts, errors = [], dict[tuple[int, int], str]()
        for heat in self._record.heats:
            rows, columns = cells = np.nonzero(heat.was_run)
            parts.append(
                (heat.tasks[rows], heat.candidates[columns], heat.scores[cells], heat.seconds[cells])
            )
            errors.update(heat.errors)
        tasks, candidates, scores, seconds = map(np.concatenate, zip(*parts, strict=True))
        messages = np.full(len(scores), None)
        for i in np.flatnonzero(np.isnan(scores)):
            messages[i] = errors.get((tasks[i], candidates[i]), "no score")
        table = pd.DataFrame(
            {
                "candidate": self._candidates.labels[candidates],
                "dataset": self._tasks.labels[tasks],
                "score": scores,
                "seconds": seconds,
                "error": pd.array(messages, "string"),
                RACE_COLUMN: drop_counts(self._record)[candidates],
            }
        )
        better = {"score": self._record.terms.better, "seconds": "lower"}
        return declare(table, better=better)


def drop_counts(record: Record) -> pd.arrays.IntegerArray:
    """Return the number of tasks after which each candidate was dropped, empty for the survivors."""
    return pd.arrays.IntegerArray(record.dropped_after.astype(np.int64), record.dropped_after == 0)
