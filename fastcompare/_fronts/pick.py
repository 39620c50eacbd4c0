"""Chooses one candidate: the best on a column, the best by weights, or the knee."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, check_choice, option, quoted
from fastcompare._files.table import Table
from fastcompare._fronts.narrowing import narrow
from fastcompare._fronts.question import Question
from fastcompare._fronts.solution import Solution, find_front
from fastcompare._names import match_column
from fastcompare._present.words.fronts import stated, why_empty
from fastcompare._scores.limits import Limit
from fastcompare._scores.rows import taken
from fastcompare._stats.curves import Floats

DECIMALS = 12  # scaled objectives that agree this far are tied

# With no goal and no weights, a front may have a knee, only a most balanced point, or one point that is best.
Basis = Literal["goal", "weights", "knee", "balance", "all objectives"]


@dataclass(frozen=True, eq=False)
class Rule:
    """How to choose: by a goal, which is a column and its direction; by weights; or else at the knee."""

    goal: tuple[Hashable, str] | None
    weights: Floats | None


@dataclass(frozen=True, eq=False)
class Ranking:
    """A rule's merits for each row of a front. Lower is better, and each merit breaks the last one's ties."""

    contenders: Solution
    merits: list[Floats]
    basis: Basis

    def first(self) -> NDArray[np.intp]:
        """Return the rows that come first, with the objectives breaking any tie that is left."""
        question = self.contenders.question
        costs = question.costs(question.read(self.contenders.survivors.rows))
        best = costs[np.lexsort([*costs.T[::-1], *self.merits[::-1]])[0]]
        return np.flatnonzero((costs == best).all(axis=1))


@dataclass(frozen=True, eq=False, repr=False)
class Pick:
    """One candidate, and why it was chosen.

    Attributes
    ----------
    solution
        A front that it is on.
    position, row
        Its row in the input, by number and as a table of one row.
    objectives
        Those of the front among which the rule chose.
    ties
        The labels of the other candidates that scored the same.
    beaten_on
        The front that it was picked from, if that holds a candidate that beats it.
    """

    solution: Solution
    position: int
    row: Table
    label: str
    rule: Rule
    basis: Basis
    objectives: tuple[Hashable, ...]
    limits: tuple[Limit, ...]
    ties: tuple[str, ...]
    beaten_on: Question | None

    @property
    def columns(self) -> list[Hashable]:
        """The objectives, and the columns that have a limit."""
        return list(dict.fromkeys([*self.objectives, *(limit.column for limit in self.limits)]))


def check_rule(
    front: Solution, objective: Hashable | None, better: str | None, weights: Mapping[Any, float] | None
) -> Rule:
    """Return the rule that the arguments of `Front.pick` state."""
    if objective is None:
        if better is not None:
            raise InputError(
                f"{option('better')} is the direction of the column to pick by. Name that column.",
                "bad-option",
            )
        return Rule(None, None if weights is None else front.question.amounts(weights, "weights"))
    if weights is not None:
        raise InputError(f"Pick by one objective or by {option('weights')}, not by both.", "bad-option")
    if better is not None:
        check_choice("better", better, ("higher", "lower"))
    column = match_column(front.source.columns, objective, "pick")
    on_front = front.question.objectives.get(column)
    if on_front and better not in (None, on_front):
        raise InputError(
            f"On this front {on_front} {column} is better. Leave out {option('better')}.", "wrong-direction"
        )
    if not (direction := on_front or better or front.source.direction(column)):
        raise InputError(
            f"{quoted(column)} is not one of the objectives, so its direction is unknown.",
            "bad-option",
            [Fix(f"If {way} is better", {"better": way}) for way in ("higher", "lower")],
        )
    return Rule((column, direction), None)


def all_limits(front: Solution, further: Iterable[Limit]) -> tuple[Limit, ...]:
    """Return a front's limits, followed by those of a pick."""
    return tuple(dict.fromkeys(limit.plain for limit in (*front.question.limits, *further)))


def rank(front: Solution, rule: Rule, limits: Sequence[Limit]) -> Ranking:
    """Apply a rule to the front of all the candidates that meet the limits."""
    _check_comparable(front, limits)
    if rule.goal is not None and rule.goal[0] not in front.question.objectives:
        return rank_on_goal_alone(front, rule.goal, limits)
    contenders = not_empty(front_within(front, limits), front)
    if rule.goal is not None:
        return by_goal(contenders, rule.goal)
    rows = contenders.survivors.rows
    if rule.weights is None:
        return Ranking(contenders, *knee(contenders.finite_costs(rows, "The knee")))
    scaled = _scaled(contenders.finite_costs(rows, "A weighted pick"))
    merit = (scaled * rule.weights / rule.weights.sum()).sum(axis=1)
    return Ranking(contenders, [merit.round(DECIMALS)], "weights")


def _check_comparable(front: Solution, limits: Sequence[Limit]) -> None:
    """Refuse to pick across groups whose scores each hold only within the group."""
    fixed = {limit.column for limit in limits if limit.sign == "=="}
    if (reason := front.source.why_groups_differ) and not fixed >= set(front.question.by):
        one_group = [f"{column} == <value>" for column in front.question.by]
        raise InputError(
            f"{reason} To pick among all the candidates, leave out {option('by')}.",
            "bad-option",
            [Fix("To pick within one group", {"subject_to": one_group})],
        )


def rank_on_goal_alone(front: Solution, goal: tuple[Hashable, str], limits: Sequence[Limit]) -> Ranking:
    """Find the best on one column, which need not have the front's objectives. Those only break ties."""
    column, better = goal
    alone = Question({column: better}, tuple(limits))
    leaders = not_empty(find_front(front.source, alone, None, front.workers), front).survivors.rows
    costs = front.question.costs(front.question.read(leaders))
    best = costs[np.lexsort(costs.T[::-1])[0]]
    defined = {
        name: way
        for (name, way), cost in zip(front.question.objectives.items(), best, strict=True)
        if not np.isnan(cost)
    }
    question = replace(alone, objectives=defined | {column: better})
    return by_goal(find_front(front.source, question, None, front.workers), goal)


def by_goal(contenders: Solution, goal: tuple[Hashable, str]) -> Ranking:
    """Rank the rows of a front on one column."""
    alone = Question(dict([goal]))
    return Ranking(contenders, [alone.costs(alone.read(contenders.survivors.rows))[:, 0]], "goal")


def front_within(front: Solution, limits: Sequence[Limit]) -> Solution:
    """Return the one front, unthinned, of all the candidates that meet the limits."""
    question = Question(front.question.objectives, tuple(limits))
    further = tuple(limit for limit in limits if limit not in front.question.limits)
    # Whatever beats a candidate also meets its limits, if they only ask for good objectives.
    wanted = {column: ">" if better == "higher" else "<" for column, better in question.objectives.items()}
    are_mild = all(limit == limit.plain and wanted.get(limit.column) == limit.sign[0] for limit in further)
    if not (are_mild and set(front.question.limits) <= set(limits)):
        return find_front(front.source, question, None, front.workers)
    best = narrow(front.survivors.rows, replace(question, limits=further), front.workers)
    survivors = replace(best, positions=front.survivors.positions[best.positions])
    return replace(front, question=question, survivors=survivors, tolerance=None)


def not_empty(contenders: Solution, front: Solution) -> Solution:
    """Return the contenders for a pick from a front, or say why there are none."""
    if len(contenders.survivors.positions):
        return contenders
    if not front.survivors.n_compared:
        reason = why_empty(front)
    elif limits := contenders.question.limits:
        which = " with a value for every objective" if front.survivors.n_missing else ""
        reason = f"No candidate{which} has {stated(limits)}."
    else:
        reason = why_empty(contenders)
    raise InputError(f"There is nothing to pick. {reason}", "no-answer")


def _scaled(costs: Floats) -> Floats:
    """Return each objective from 0, the best of these rows, to 1, their worst."""
    spread = np.ptp(costs, axis=0)
    return (costs - costs.min(axis=0)) / np.where(spread > 0, spread, 1)


def knee(costs: Floats) -> tuple[list[Floats], Basis]:
    """Return merits that put the knee first: the least sum of scaled objectives.

    With two objectives, that point lies farthest beyond the line that joins the front's ends.
    """
    scaled = _scaled(costs)
    total, worst = scaled.sum(axis=1).round(DECIMALS), scaled.max(axis=1).round(DECIMALS)
    if not scaled.any():
        return [total], "all objectives"
    if scaled.shape[1] == 2 and total.min() >= 1:
        return [worst], "balance"
    return [total, worst], "knee"


def choose(front: Solution, rule: Rule, limits: tuple[Limit, ...], ranking: Ranking) -> Pick:
    """Take the candidate that a ranking puts first. Among equals, that is the first by name."""
    contenders, equals = ranking.contenders.survivors, ranking.first()
    labels = front.source.label_rows(taken(contenders.rows, equals))
    (label, winner), *ties = sorted(zip(labels, equals, strict=True))
    position = int(contenders.positions[winner])
    if position in front.positions:
        shown = front
    elif position in front.survivors.positions:
        shown = replace(front, tolerance=None)
    else:
        shown = ranking.contenders
    is_unbeaten = position in front.survivors.positions[front.survivors.layers == 0]
    return Pick(
        solution=shown,
        position=position,
        row=taken(contenders.rows, [winner]),
        label=label,
        rule=rule,
        basis=ranking.basis,
        objectives=tuple(ranking.contenders.question.objectives),
        limits=limits,
        ties=tuple(name for name, _ in ties),
        beaten_on=None if is_unbeaten else front.question,
    )
