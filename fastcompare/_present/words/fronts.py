"""Fronts, their picks and their checks, in words and figures."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcompare._errors import InputError, counted, listed, option
from fastcompare._present.cells import readable
from fastcompare._present.figures.options import FigureOptions, Marks
from fastcompare._present.narrative import Column, FrontRows, Narrative, Roster

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcompare._fronts.choice import Choice
    from fastcompare._fronts.front import Front
    from fastcompare._fronts.rescore import Rescored, Retest
    from fastcompare._fronts.solution import Solution
    from fastcompare._fronts.stability import Stability
    from fastcompare._scores.limits import Limit
    from fastcompare._stats.curves import Floats

FEW_UNITS = 20  # with fewer, percentile intervals are too narrow

_UNMEASURED = "This takes the scores as they are, with no allowance for chance, so a small gap may not last."
_HELD_OUT = (
    "Data that had no part in a choice does not flatter it. It is one sample, though, and another would "
    "give somewhat different figures."
)
_FRONT_GUIDE = (
    "A candidate is on the front when no other matches it on every measure and beats it on one. Choosing "
    "among them is a trade: gaining on one measure means giving way on another. The rest are in grey."
)


def stated(items: Sequence[object]) -> str:
    """Join limits or columns for a sentence, leaving none out."""
    return listed(items, len(items), len(items))


def why_empty(solution: Solution) -> str:
    """Say why no candidate was compared."""
    limits, survivors = solution.question.limits, solution.survivors
    if not survivors.n_rows:
        return "There are no candidates."
    if survivors.n_missing == survivors.n_rows:
        return "Every candidate lacks a value for some objective."
    if never := [limit for limit, met in zip(limits, survivors.tally[:, 0], strict=True) if not met]:
        return " ".join(f"No candidate has {limit}." for limit in never)
    return f"No candidate has {stated(limits)} at once."


def _best(better: str) -> str:
    return "highest" if better == "higher" else "lowest"


class FrontNarrative(Narrative["Front"]):
    certainty = _UNMEASURED
    guide = _FRONT_GUIDE
    extra_columns: tuple[Hashable, ...] = ()  # shown beside those of the question

    @property
    def solution(self) -> Solution:
        return self.result._solution

    @property
    def subject(self) -> str:
        return f"The best candidates on {stated(list(self.solution.question.objectives))}"

    @property
    def headline(self) -> str:
        n_objectives = len(self.solution.question.objectives)
        size = f"{counted(self.result.n_candidates, 'candidate')} × {counted(n_objectives, 'objective')}"
        return f"{size}; {self.metric} {'is' if n_objectives == 1 else 'are'} better"

    @property
    def rosters(self) -> Sequence[Roster]:
        candidates = Roster("candidate", self.result.n_candidates, tuple(self.solution.labels_at_ends()))
        datasets = self.solution.source.datasets
        return [candidates] if datasets is None else [candidates, Roster.of(*datasets)]

    @property
    def metric(self) -> str:
        return self.solution.question.directions

    @property
    def compared(self) -> str:
        """How many candidates were compared."""
        return counted(self.solution.survivors.n_compared, "candidate")

    @property
    def verdict(self) -> str:
        question, n_compared = self.solution.question, self.solution.survivors.n_compared
        if not n_compared:
            return f"The front is empty. {why_empty(self.solution)}"
        n_best = len(self.solution.unbeaten.frame)
        among = f"{self.compared} with {stated(question.limits)}" if question.limits else self.compared
        where = f"the front of their group, by {stated(question.by)}" if question.by else "the front"
        sentences = [f"{n_best:,} of {among} {'is' if n_best == 1 else 'are'} on {where}."]
        if n_best < n_compared:
            sentences.append("Each of the others is beaten by one that is no worse on any objective.")
        return " ".join([*sentences, *self._extremes()])

    def _extremes(self) -> list[str]:
        """Name the best candidate on each objective."""
        source, question, rows = self.solution.source, self.solution.question, self.solution.unbeaten
        if source.why_groups_differ:
            return [source.why_groups_differ]
        costs, sentences = question.costs(question.read(rows)), []
        for j, (column, better) in enumerate(question.objectives.items()):
            tied = np.flatnonzero(costs[:, j] == costs[:, j].min())
            leaders = rows.with_frame(rows.frame.take(tied))
            order = np.lexsort([source.name_order(leaders), *costs[tied].T[::-1]])
            best = rows.with_frame(leaders.frame.take(order[:1]))
            value, label = readable(float(best.numbers(column)[0])), source.label_rows(best)[0]
            sentences.append(f"The {_best(better)} {column} is {value} ({label}).")
        return sentences

    @property
    def details(self) -> tuple[str, ...]:
        question, survivors = self.solution.question, self.solution.survivors
        lines = [
            f"{limit} holds for {met:,} of {counted(survivors.n_rows - survivors.n_missing, 'candidate')}."
            for limit, met in zip(question.limits, survivors.tally[:, 0], strict=True)
        ]
        if question.depth > 1 and survivors.n_compared:
            sizes = np.bincount(survivors.layers)
            lines.append(f"Candidates in each layer, from the front: {listed(sizes, len(sizes))}.")
        return tuple(lines)

    @property
    def caveats(self) -> tuple[str, ...]:
        solution, survivors = self.solution, self.solution.survivors
        lines = [*solution.source.caveats, *self.unusual_candidates]
        if survivors.n_missing:
            labels = (label for rows in survivors.missing for label in solution.source.label_rows(rows))
            count, names = counted(survivors.n_missing, "candidate"), listed(labels, survivors.n_missing)
            lines.append(f"Left out {count} with a missing or undefined objective: {names}.")
        for limit, n_empty in zip(solution.question.limits, survivors.tally[:, 1], strict=True):
            if n_empty:
                count = counted(n_empty, "candidate")
                lines.append(f"Left out {count} with no {limit.column} to test for {limit}.")
        if len(solution.kept) < len(survivors.positions):
            lines.append(
                f"Thinning kept {len(solution.kept):,} of {len(survivors.positions):,}. For each of the "
                f"rest, one was kept that is worse by at most {self._tolerances}."
            )
        return tuple(lines)

    @property
    def unusual_candidates(self) -> list[str]:
        """Point out costs of exactly −1 or 0 among positive ones. Nothing can beat them on that cost."""
        survivors, lines = self.solution.survivors, []
        for column, counts in zip(self.solution.question.objectives, survivors.placeholders, strict=True):
            n_minus_one, n_zero, n_positive = counts
            if counts.sum() == survivors.n_compared and 0 < n_positive < survivors.n_compared:
                odd = [
                    f"{x} for {counted(n, 'candidate')}" for x, n in (("-1", n_minus_one), ("0", n_zero)) if n
                ]
                lines.append(
                    f"{column} is exactly {' and '.join(odd)}, and positive for the other {n_positive:,}. If "
                    f"that means it was not measured, use {option('subject_to', f'{column} > 0')}."
                )
        return lines

    @property
    def _tolerances(self) -> str:
        tolerance = self.solution.tolerance
        amounts = () if tolerance is None else zip(self.solution.question.objectives, tolerance, strict=True)
        return stated([f"{readable(amount)} in {column}" for column, amount in amounts if amount])

    @property
    def methods(self) -> str:
        question = self.solution.question
        text = (
            f"{self.solution.source.preparation}We compared {counted(self.result.n_candidates, 'candidate')}"
        )
        text += f", preferring {question.directions}"
        if question.limits:
            text += f", subject to {stated(question.limits)}"
        if question.by:
            text += f", separately for each {stated(question.by)}"
        text += (
            ". A candidate is on the Pareto front if no other is at least as good on every objective and "
            "better on one. Equal candidates were all kept, and those with an undefined objective were left "
            "out."
        )
        if question.depth > 1:
            text += f" The first {question.depth:,} layers of non-dominated sorting were kept."
        if self.solution.tolerance is not None:
            text += f" The front was thinned by ε-boxes of {self._tolerances}."
        return text

    def table(self, n_rows: int) -> tuple[pd.DataFrame, int]:
        solution = self.solution
        shown = solution.labelled(solution.rows(n_rows), [*solution.question.columns, *self.extra_columns])
        return solution.layered(shown), len(solution.kept)

    @property
    def columns(self) -> dict[Hashable, Column]:
        layer = Column("Layer", "0 is the front, 1 is the front of the rest, and so on.")
        return {"candidate": Column("Candidate"), self.solution.layer_column: layer}

    def marks(self, limits: Sequence[Limit]) -> Marks:
        """Return the limits that can be drawn as lines."""
        return Marks(tuple((limit.column, limit.sign, limit.bound) for limit in limits if limit.is_numeric))

    def front(self) -> FrontRows:
        solution = self.solution
        rows = solution.rows()
        return FrontRows(
            solution.question.objectives,
            solution.layered(rows.frame),
            solution.question.values(rows),
            lambda frame: solution.source.label_rows(rows.with_frame(frame)),
            solution.survivors.sample,
            solution.n_others,
            groups=solution.front_names(),
            marks=self.marks(solution.question.limits),
            label_others=solution.label_others,
            in_force=tuple(map(str, solution.question.limits)),
        )

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        return self.draw_rows(self.front(), ax, options)

    def draw_rows(
        self,
        shown: FrontRows,
        ax: Axes | None,
        options: FigureOptions,
        band: tuple[Floats, Floats, Floats] | None = None,
    ) -> Axes:
        """Draw the front over the dominated candidates."""
        from fastcompare._present.figures.fronts import plot_front

        def locate(name: Hashable) -> Floats:
            try:
                return self.solution.question.values(self.solution.source.find(name))
            except InputError:  # the figure reports a name that it cannot place
                return np.empty((0, len(shown.objectives)))

        return plot_front(
            shown.objectives,
            shown.values,
            shown.label(shown.rows),
            shown.others,
            n_others=shown.n_others,
            band=band,
            chosen=shown.chosen,
            groups=shown.groups,
            marks=shown.marks,
            locate=locate,
            options=options,
            ax=ax,
        )


class ChoiceNarrative(Narrative["Choice"]):
    guide = f"{_FRONT_GUIDE} The chosen candidate is ringed."
    knee_of = "the front"
    meeting, failing = "with", "fail"  # how the candidates stand to the limits

    def __init__(self, result: Choice) -> None:
        super().__init__(result)
        self.pick, self.of_front = result._pick, result.front._narrative()

    @property
    def subject(self) -> str:
        return f"Which candidate to use: {self.pick.label}"

    @property
    def headline(self) -> str:
        return self.of_front.headline

    @property
    def rosters(self) -> Sequence[Roster]:
        return self.of_front.rosters

    @property
    def metric(self) -> str:
        return self.of_front.metric

    @property
    def verdict(self) -> str:
        return f"Choose {self.pick.label}, with {self.scores_in_words}. It {self.reason}."

    @property
    def certainty(self) -> str:
        return _UNMEASURED

    def written(self, name: Hashable, value: float) -> str:
        """Write a column's value for a sentence."""
        return "undefined" if np.isnan(value) else readable(value)

    @property
    def scores_in_words(self) -> str:
        row, names = self.pick.row, self.pick.objectives
        return stated([f"{name} {self.written(name, float(row.numbers(name)[0]))}" for name in names])

    @property
    def rule(self) -> str:
        """Why the candidate was chosen, as it would follow "It"."""
        goal, weights = self.pick.rule.goal, self.pick.rule.weights
        if goal is not None:
            return f"has the {_best(goal[1])} {goal[0]}"
        if weights is not None:
            terms = (f"{readable(x)} × {name}" for name, x in zip(self.pick.objectives, weights, strict=True))
            scaling = "with each objective scaled from the front's worst to its best"
            return f"is best by {' + '.join(terms)}, {scaling}"
        if self.pick.basis == "all objectives":
            return f"is the best on every objective in {self.knee_of}"
        if self.pick.basis == "balance":
            return f"is the most balanced in {self.knee_of}, which has no knee"
        return f"is at the knee of {self.knee_of}, past which a small gain costs a large loss"

    @property
    def reason(self) -> str:
        if not self.pick.limits:
            return self.rule
        return f"{self.rule}, among the candidates {self.meeting} {stated(self.pick.limits)}"

    @property
    def caveats(self) -> tuple[str, ...]:
        pick, lines = self.pick, []
        if pick.ties:
            others, names = counted(len(pick.ties), "other"), listed(pick.ties, len(pick.ties))
            lines.append(f"It comes first by name, but {others} scored the same: {names}.")
        if pick.beaten_on is not None and set(pick.beaten_on.objectives) != set(pick.objectives):
            objectives = stated(list(pick.beaten_on.objectives))
            lines.append(f"{pick.label} is not on the front of {objectives} among all candidates.")
        elif pick.beaten_on is not None:
            lines.append(
                f"{pick.label} is not on the front of all candidates, only on that of those that meet the "
                f"limits. The ones that beat it {self.failing} them."
            )
        return (*lines, *self.of_front.caveats)

    @property
    def methods(self) -> str:
        return f"{self.of_front.methods} We chose the candidate that {self.reason}."

    def table(self, n_rows: int) -> tuple[pd.DataFrame, int]:
        pick = self.pick
        columns = [*pick.solution.question.by, *pick.columns, *self.of_front.extra_columns]
        return pick.solution.labelled(pick.row, columns), 1

    @property
    def columns(self) -> dict[Hashable, Column]:
        return self.of_front.columns

    def front(self) -> FrontRows:
        chosen = int(np.argmax(self.pick.solution.positions == self.pick.position))
        return replace(self.of_front.front(), chosen=chosen, marks=self.of_front.marks(self.pick.limits))

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        return self.of_front.draw_rows(self.front(), ax, options)


class RetestNarrative(Narrative["Retest"]):
    subject = "Tried on new data"
    certainty = _HELD_OUT
    guide = "The candidate is drawn as it was chosen and as it scores now, over its front in grey."

    def __init__(self, result: Retest) -> None:
        super().__init__(result)
        self.pick, self.later = result._choice._pick, result._later
        self.of_choice = result._choice._narrative()

    @property
    def follows(self) -> Choice:
        return self.result._choice

    @property
    def headline(self) -> str:
        return f"{self.pick.label}, tried on new data"

    @property
    def rosters(self) -> Sequence[Roster]:
        return [Roster.of("candidate", [self.pick.label])]

    @property
    def verdict(self) -> str:
        return " ".join([*map(self._about, self.pick.limits), self._moves])

    @property
    def alert(self) -> str:
        limits = self.pick.limits
        if broken := [self._about(limit) for limit in limits if not self.result._held(limit)]:
            return " ".join(["On new data this choice did not keep its limits.", *broken])
        if limits:
            return f"On new data this choice kept its limits: {stated(limits)}."
        return f"This choice was tried on new data. {self._moves}"

    @property
    def _moves(self) -> str:
        moves = []
        for name in self.pick.objectives:
            before, after = (float(rows.numbers(name)[0]) for rows in (self.pick.row, self.later.rows))
            moves.append(
                f"{name} went from {self.of_choice.written(name, before)} to {self.later_value(name, after)}"
            )
        return f"For {self.pick.label}, {stated(moves)}."

    def later_value(self, name: Hashable, value: float, limit: Limit | None = None) -> str:
        """Write a value on the new data, which may stand beside a limit on it."""
        return self.of_choice.written(name, value)

    def _about(self, limit: Limit) -> str:
        held = self.result._held(limit)
        text = f"The limit {limit} {'held' if held else 'did not hold'}"
        if not limit.is_numeric:
            return f"{text}."
        value = float(self.later.rows.numbers(limit.column)[0])
        if np.isnan(value):
            return f"{text}: there is no {limit.column} to test."
        text += f", at {self.later_value(limit.column, value, limit)}"
        return f"{text}." if held else f"{text}{self.how_far_off(limit)}."

    def how_far_off(self, limit: Limit) -> str:
        """Finish the sentence about a limit that did not hold."""
        return ""

    @property
    def caveats(self) -> tuple[str, ...]:
        return (*self.later.rows.notes, *self.later.notes)

    @property
    def methods(self) -> str:
        chosen = f"We chose {self.pick.label}, and scored it on held-out data."
        return f"{self.of_choice.of_front.methods} {chosen}"

    def table(self, n_rows: int) -> tuple[pd.DataFrame, int]:
        whole = self.result.to_frame()
        table = whole.head(n_rows)
        shown = table[["metric"]].copy()
        if "held" in table:
            shown["metric"] = table["limit"].fillna(table["metric"])
            shown["held"] = table["held"].map({True: "yes", False: "no"}).fillna("")
        if "per" in table:
            rows = zip(shown["metric"], table["per"], strict=True)
            shown["metric"] = [name if np.isnan(n) else f"{name} (per {n:,.10g})" for name, n in rows]
        for column in ("held_out", "low", "high", "chosen"):
            if column in table:
                shown[column] = list(map(self.of_choice.written, table["metric"], table[column]))
        return shown, len(whole)

    @property
    def columns(self) -> dict[Hashable, Column]:
        return {
            "metric": Column("Measure"),
            "chosen": Column("When chosen", "The figure on the data that chose the candidate."),
            "held_out": Column("On the new data", "The figure now."),
            "held": Column("Held", "Whether the figure on the new data meets the limit."),
        }

    @property
    def marks(self) -> Marks:
        return self.of_choice.of_front.marks(self.pick.limits)

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        from fastcompare._present.figures.fronts import plot_front

        solution, question = self.pick.solution, self.pick.solution.question
        points = np.concatenate([question.values(self.pick.row), question.values(self.later.rows)])
        is_defined = ~np.isnan(points).any(axis=1)
        names = np.array(["as chosen", "on the new data"])[is_defined]
        return plot_front(
            question.objectives,
            points[is_defined],
            names,
            question.values(solution.rows()),
            groups=names,
            marks=self.marks,
            options=options,
            ax=ax,
        )


class RescoredNarrative(Narrative["Rescored"]):
    subject = "The front, tried on new data"
    certainty = _HELD_OUT
    guide = "Each candidate is drawn twice: as it was chosen, and as it scores on the new data."

    def __init__(self, result: Rescored) -> None:
        super().__init__(result)
        self.chosen, self.of_front = result.front._solution, result.front._narrative()

    @property
    def follows(self) -> Front:
        return self.result.front

    @property
    def headline(self) -> str:
        return f"{counted(len(self.chosen.kept), 'candidate')} of a front, scored on held-out data"

    @property
    def rosters(self) -> Sequence[Roster]:
        return self.result.held_out._narrative().rosters

    @property
    def verdict(self) -> str:
        changes = [
            f"{column} is {readable(abs(gap))} {'worse' if gap > 0 else 'better'}"
            if gap
            else f"{column} is the same"
            for column, gap in self.result.optimism.dropna().items()
        ]
        limits = " meet the limits and" if self.chosen.question.limits else ""
        is_unbeaten = self.result._is_unbeaten
        unbeaten = f"{is_unbeaten.sum():,} of the {len(is_unbeaten):,}{limits} are still unbeaten"
        average = f" On average, {stated(changes)}." if changes else ""
        return f"On held-out data, {unbeaten} by the others.{average}"

    @property
    def caveats(self) -> tuple[str, ...]:
        warning = "Choosing again by these scores would make them optimistic in their turn."
        return (*self.result._later.notes, *self.result.held_out.caveats, warning)

    @property
    def methods(self) -> str:
        return (
            f"{self.of_front.methods} The front's candidates were then scored, unchanged, on held-out data "
            "and compared with one another. Optimism is the mean amount by which an objective was worse "
            "there."
        )

    @property
    def columns(self) -> dict[Hashable, Column]:
        columns = self.of_front.columns | {
            "meets_limits": Column("Meets the limits", "Whether it meets every limit on the new data."),
            "still_on_front": Column(
                "Still unbeaten", "Whether it is on the front of these on the new data."
            ),
        }
        for name in self.chosen.question.objectives:
            n_rows = self.result._later.per.get(name)
            per = "" if n_rows is None else f" per {n_rows:,.10g}"
            columns[f"{name}_held_out"] = Column(f"{name}{per}, new data", f"Its {name} on the new data.")
        return columns

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        from fastcompare._present.figures.fronts import plot_front

        question, labels = self.chosen.question, self.chosen.labels()
        points = np.concatenate(
            [question.values(self.chosen.rows()), question.values(self.result._later.rows)]
        )
        shown = np.append(np.ones(len(labels), bool), self.result._is_unbeaten)
        return plot_front(
            question.objectives,
            points[shown],
            np.array(labels * 2, object)[shown],
            points[~shown],
            groups=np.repeat(["as chosen", "held out"], len(labels))[shown],
            marks=self.of_front.marks(question.limits),
            options=options,
            ax=ax,
        )


class StabilityNarrative(Narrative["Stability"]):
    subject = "How much of the front is luck"

    def __init__(self, result: Stability) -> None:
        super().__init__(result)
        self.resamples, self.of_front = result._resamples, result.front._narrative()
        self.level = f"{100 * (1 - self.resamples.alpha):g}%"
        self.units = counted(self.resamples.n_units, self.resamples.unit)

    @property
    def follows(self) -> Front:
        return self.result.front

    @property
    def headline(self) -> str:
        return f"{self.of_front.headline}; {counted(self.resamples.n_resamples, 'resample')} of {self.units}"

    @property
    def rosters(self) -> Sequence[Roster]:
        return self.of_front.rosters

    @property
    def verdict(self) -> str:
        table = self.resamples.table
        usual, observed = table["front_share"] > 0.5, table["on_front"]
        near = ~observed & (table["distance"] <= 0.01)
        return (
            f"Of the {counted(observed.sum(), 'candidate')} on the front, {(usual & observed).sum():,} would "
            f"be there on most resamples of the {self.resamples.unit}s. Of the others, {near.sum():,} would "
            "be within 1% of the front on average."
        )

    @property
    def certainty(self) -> str:
        times = counted(self.resamples.n_resamples, "time")
        return (
            f"The {self.resamples.unit}s were drawn again at random {times}, to see how much is luck. Each "
            f"range holds the middle {self.level} of the draws."
        )

    @property
    def details(self) -> tuple[str, ...]:
        return (
            f"_low and _high: a {self.level} percentile interval, for that candidate alone.",
            "front_share: the share of resamples in which it is on the front.",
            "distance: its mean shortfall from the front's nearest member, as a share of the front's range.",
        )

    @property
    def caveats(self) -> tuple[str, ...]:
        lines = [
            "front_share is no confidence level: near-equal candidates take turns. Read it beside distance.",
            "The intervals allow neither for choosing the best nor for training again.",
        ]
        if self.resamples.n_units < FEW_UNITS:
            lines.append(f"With only {self.units}, the intervals are too narrow.")
        if self.resamples.unit == "fold":
            lines.append("Folds share training rows, which makes the intervals narrower than they should be.")
        return (*self.of_front.caveats, *lines)

    @property
    def methods(self) -> str:
        return (
            f"{self.of_front.methods} The {self.units} were resampled with replacement "
            f"{counted(self.resamples.n_resamples, 'time')}, all candidates were scored on each resample, "
            f"and the front was found again. Intervals are {self.level} percentile intervals. A "
            "candidate's distance is its largest shortfall from the front's nearest member, with objectives "
            "scaled to their range on the observed front, averaged over resamples."
        )

    @property
    def columns(self) -> dict[Hashable, Column]:
        columns = self.of_front.columns | {
            "on_front": Column("On the front", "Whether it is on the front of the data as it is."),
            "front_share": Column("Share on the front", "The share of the draws that put it on the front."),
            "distance": Column("Distance", "How far it falls short of the front on average: 0 is on it."),
        }
        for name in self.result.front.objectives:
            columns[f"{name}_low"] = Column(f"{name}, from", f"The low end of the range of its {name}.")
            columns[f"{name}_high"] = Column(f"{name}, to", f"The high end of the range of its {name}.")
        return columns

    @property
    def guide(self) -> str:
        has_band = self.result.band is not None
        return f"{_FRONT_GUIDE} The band shows where the front fell." if has_band else _FRONT_GUIDE

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        return self.of_front.draw_rows(self.of_front.front(), ax, options, self.result.band)
