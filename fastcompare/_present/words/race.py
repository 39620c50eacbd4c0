"""A race in words."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcompare._errors import counted, listed, option
from fastcompare._present.figures.options import FigureOptions
from fastcompare._present.narrative import Column, Narrative, Roster
from fastcompare._scores.declared import RACE_COLUMN
from fastcompare._stats.racing import ROW_LEVEL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcompare._fitting.race_result import Race

_SIZES = (
    "Ranks ignore the size of a win, so one that usually loses narrowly may go although its mean score is "
    "better."
)
_SKEW = (
    "That assumes that no win is larger than the range of the scores seen so far. It does not hold against a "
    "rival that is usually ahead, but on rare tasks does far worse than any score yet."
)
_ON_ROWS = (
    "Test rows cannot show the luck of training, so a dropped candidate is unlikely to win this "
    "cross-validation, but is not proven worse. At α = 0.05, five-fold races of mixed models chose the "
    "winner of the full search in 99% of our trials, and races of an unstable learner's seeds in 88%."
)


class RaceNarrative(Narrative["Race"]):
    """`task` is "task", "dataset" or "fold"."""

    def __init__(self, result: Race) -> None:
        super().__init__(result)
        self.record, self.labels = result._record, result._candidates.labels
        self.task, self.score = result._task_noun, result._score_name
        self.is_grouped = self.record.n_units < self.record.n_tasks
        self.unit = "group" if self.is_grouped else self.task
        self.on_scores = self.record.terms.on == "scores"

    @property
    def subject(self) -> str:
        return f"A race among {counted(len(self.labels), 'candidate')}"

    @property
    def rosters(self) -> list[Roster]:
        return [Roster.of("candidate", self.labels), Roster.of(self.task, self.result._tasks.labels)]

    @property
    def metric(self) -> str:
        return f"{self.score} ({self.record.terms.better} is better)"

    @property
    def headline(self) -> str:
        return (
            f"Raced {counted(len(self.labels), 'candidate')} over {self._tasks}; "
            f"{self.record.terms.better} {self.score} is better"
        )

    @property
    def _tasks(self) -> str:
        tasks = counted(self.record.n_tasks, self.task)
        return f"{tasks} in {counted(self.record.n_units, 'group')}" if self.is_grouped else tasks

    @property
    def verdict(self) -> str:
        return self._winner if len(self.labels) == 1 else f"{self._winner} {self._cost} {self.promise}"

    @property
    def _winner(self) -> str:
        names, k = self.labels[self.result._kept], len(self.labels)
        if k == 1:
            return f"{names[0]} is the only candidate."
        if len(names) == 1:
            return f"{names[0]} wins, and is the only one of {k:,} candidates left.{self._failed}"
        share = f"All {k:,}" if len(names) == k else f"{len(names):,} of {k:,}"
        measure = "mean score" if self.on_scores else f"mean of scores standardised within each {self.task}"
        among = " of those that ran to the end" if self.record.is_set_aside.any() else ""
        return (
            f"{share} candidates could still be the best: {listed(names, len(names))}. "
            f"{names[0]} has the best {measure}{among}.{self._failed}"
        )

    @property
    def _failed(self) -> str:
        names = self.labels[self.record.never_scored]
        if not len(names):
            return ""
        return f" Nothing is known of {listed(names, len(names))}, whose every evaluation failed."

    @property
    def promise(self) -> str:
        if self.record.terms.on_rows:
            promise = _ON_ROWS
        elif self.result.is_approximate:
            promise = (
                "Over all the looks together, a given candidate with the best expected score is kept with "
                f"probability roughly {self._level} or more. That is approximate, since folds share rows."
            )
        else:
            best = "score is the best" if self.on_scores else "rank is the best, whichever rivals are left,"
            promise = (
                f"Over all the looks together, a given candidate whose expected {best} is kept with "
                f"probability about {self._level} or more. {self._blind_spot}"
            )
        if n_set_aside := int(self.record.is_set_aside.sum()):
            promise += (
                f" The budget set aside {counted(n_set_aside, 'unbeaten candidate')}, so this covers only "
                "`names`, which includes those, and not the choice of the winner."
            )
        return promise

    @property
    def _blind_spot(self) -> str:
        return _SKEW if self.on_scores else _SIZES

    @property
    def certainty(self) -> str:
        if (self.record.dropped_by < 0).all():
            return "No candidate was beaten, so the order among them may be luck."
        order = "The order among those that are kept may be luck."
        if self.record.terms.on_rows:
            return f"{_ON_ROWS} {order}"
        rough = ", as far as folds of one dataset can tell" if self.result.is_approximate else ""
        promise = (
            f"A candidate that is at least a match for every other is kept in about {self._level} of such "
            f"races or more{rough}. {order}"
        )
        return promise if self.result.is_approximate else f"{promise} {self._blind_spot}"

    @property
    def alert(self) -> str:
        if self.record.ending != "failures":
            return ""
        return f"The race stopped early, because every evaluation failed on many {self.task}s in a row."

    @property
    def opening(self) -> tuple[str, ...]:
        return (self.alert,) if self.alert else ()

    @property
    def advice(self) -> tuple[str, ...]:
        return (self._winner,)

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        from fastcompare._present.figures.races import plot_race

        record, order = self.record, self.result._order
        return plot_race(
            self.labels[order],
            record.dropped_after[order],
            self._causes,
            n_done=record.n_done,
            n_tasks=record.n_tasks,
            task=self.task,
            note=self.guide,
            options=options,
            ax=ax,
        )

    @property
    def _causes(self) -> pd.Index:
        """The leader that beat each candidate, or else its status."""
        table = self.result.to_frame()
        return pd.Index(table["dropped_by"].where(table["status"] == "beaten", "(" + table["status"] + ")"))

    @property
    def guide(self) -> str:
        share = _percent(self.result.evaluation_share)
        aside = " Those set aside for the budget are not beaten." if self.record.is_set_aside.any() else ""
        return (
            f"The shaded area is what was evaluated, {share} of the frame. Below "
            "it, blue lines are survivors, and a grey line ends where its candidate was dropped, beside the "
            f"name of the leader that beat it.{aside}"
        )

    @property
    def details(self) -> tuple[str, ...]:
        record, terms = self.record, self.record.terms
        reason = {
            "tasks": "that was all of them",
            "one left": "one candidate was left",
            "failures": f"every evaluation failed on many {self.task}s in a row",
            "budget": f"the budget of {terms.budget} could not cover every candidate on every {self.task}",
            "tolerance": f"no survivor's mean {self.score} is likely to beat the winner's by more than "
            f"{terms.tolerance}, unless through rare losses larger than any seen so far",
        }[record.ending]
        level = f"α = {terms.alpha:g}"
        if terms.test_fraction is not None:
            level += f"; approximate; each fold tests on {terms.test_fraction:.1%} of the rows"
        lines = [f"Ended after {counted(record.n_done, self.task)}: {reason}.", f"{level}."]
        if not np.isnan(expected := self.result.expected_score):
            lines.append(f"With its luck taken out, the winner's expected {self.score} is {expected:.4g}.")
        if self.task == "task" and not self.is_grouped:
            lines.append(
                f"The tasks were taken as independent. If some are related, give {option('groups')}."
            )
        elif self.task == "dataset":
            lines.append("The datasets were taken as independent.")
        return tuple(lines)

    @property
    def caveats(self) -> tuple[str, ...]:
        record, notes = self.record, []
        n_failed = sum(int((np.isnan(heat.scores) & heat.was_run).sum()) for heat in record.heats)
        if n_failed:
            errors = next((heat.errors for heat in record.heats if heat.errors), None)
            example = f' "{self.labels[min(errors)[1]]}" gave {errors[min(errors)]}' if errors else ""
            notes.append(
                f"{counted(n_failed, 'evaluation')} failed. A failure ranks behind any score.{example}"
            )
            notes += self._winners_failures
        if not record.n_done:
            notes.append(
                f"Only {counted(self.result.n_evaluations, 'evaluation')} ran, which did not finish one "
                f"{self.unit}, so the order says little. Give a larger {option('budget')}."
            )
        elif record.terms.on_rows:
            pass  # a candidate can be beaten on the first fold
        elif len(self.labels) > 1 and record.n_units < record.first_drop:
            notes.append(f"No candidate can be beaten on fewer than {counted(record.first_drop, self.unit)}.")
        elif self.result.is_approximate and record.n_tasks < 10 and record.ending == "tasks":
            notes.append(
                f"{record.n_tasks} folds leave little to save. A race pays with repeated cross-validation."
            )
        return tuple(notes)

    @property
    def methods(self) -> str:
        terms, task = self.record.terms, self.task
        start = (
            f"We raced {counted(len(self.labels), 'candidate')} over "
            f"{self._tasks} in random order, where {terms.better} scores are better."
        )
        if self.result.is_approximate:
            test = (
                "Each time the folds had grown by half, we tested each survivor against the leader with a "
                f"one-sided paired t-test, corrected for a test fraction of {terms.test_fraction:.3g} "
                "(Nadeau and Bengio 2003) and by Bonferroni's rule for all rivals and looks, at a level of "
                f"roughly {terms.alpha:g}."
            )
        else:
            gap = (
                "took each survivor's gap in score"
                if self.on_scores
                else "ranked the survivors, and took each one's gap"
            )
            summed = ", summed within each group," if self.is_grouped else ""
            test = (
                f"On each {task} we {gap} to the leaders of the {self.unit}s before it. A candidate was "
                f"dropped when a one-sided t-test of its gaps{summed} crossed a bound, set so that all the "
                f"looks together had the level {terms.alpha:g}."
            )
        if terms.on_rows:
            test += (
                " After every fold we also dropped those behind the leader by a one-sided t-test at the "
                f"uncorrected level {ROW_LEVEL * terms.alpha:g}, whose variance came from blocks of test "
                "rows."
            )
        if self.record.is_set_aside.any():
            test += " To keep within the budget, the lowest placed were set aside without a test."
        failures = (
            f"Failures ranked last, and a {task} on which every survivor failed was not used in the tests."
        )
        return f"{start} {test} {failures} {self.details[0]} {self._cost}"

    @property
    def columns(self) -> dict[Hashable, Column]:
        return {
            "candidate": Column("Candidate", "What was raced."),
            "kept": Column("Kept", "Whether it could still be the best."),
            "mean_rank": Column("Mean rank", "A survivor's average place among the survivors; 1 is best."),
            "mean_score": Column(
                "Mean score", "A survivor's average score, empty if it failed where a rival did not."
            ),
            RACE_COLUMN: Column("Dropped after", f"How many {self.task}s it had run when it was dropped."),
            "dropped_by": Column("Dropped by", "The leader that beat it."),
            "n_failed": Column("Failures", "How many of its evaluations gave no score."),
            "status": Column(
                "Status",
                "Whether it ran to the end, was set aside for the budget, was beaten, or always failed.",
            ),
        }

    @property
    def _winners_failures(self) -> list[str]:
        winner = self.record.survivors[:1]
        if not self.record.n_done or not (n := int(np.isnan(self.record.losses(winner)).sum())):
            return []
        return [
            f"The winner itself failed on {counted(n, self.task)}, so it has no mean score. A rival that "
            "fails less often may have been dropped for losing the rest."
        ]

    @property
    def _level(self) -> str:
        return f"{100 * (1 - self.record.terms.alpha):g}%"

    @property
    def _cost(self) -> str:
        race = self.result
        return (
            f"That took {counted(race.n_evaluations, 'evaluation')}: {_percent(race.evaluation_share)} of "
            f"them all, and an estimated {_percent(race.time_share)} of their time."
        )


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
