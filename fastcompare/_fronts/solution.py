"""The rows that answer a question, which a front, its picks and its resamples all start from."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, option, quoted
from fastcompare._files.table import Table, stack
from fastcompare._fronts.narrowing import Survivors
from fastcompare._fronts.question import Question, row_names
from fastcompare._fronts.sources import Source
from fastcompare._present.narrative import MOST_NAMED, N_AT_EACH_END
from fastcompare._result import read_only
from fastcompare._scores.rows import members, taken
from fastcompare._stats.curves import Floats
from fastcompare._stats.dominance import pareto_mask

MOST_OBJECTIVES = 31  # moocore's limit for the hypervolume


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A source of candidates, what was asked of it, and the rows that answer."""

    source: Source
    question: Question
    survivors: Survivors
    tolerance: Floats | None = None
    workers: int | None = None

    @cached_property
    def kept(self) -> NDArray[np.intp]:
        """The survivors that thinning leaves: by group, by layer, then best on the first objective first."""
        question, rows, layers = self.question, self.survivors.rows, self.survivors.layers
        costs, fronts = question.costs(question.read(rows)), question.groups(rows) * len(layers) + layers
        order = np.lexsort([costs[:, 0], fronts])
        # The other objectives, and the names, which are slow to sort, matter only where the first one ties.
        leading, is_repeat = costs[:, 0].take(order), np.zeros(len(order) + 1, bool)
        is_repeat[1:-1] = leading[1:] == leading[:-1]
        if len(tied := np.flatnonzero(is_repeat[:-1] | is_repeat[1:])):
            some = order[tied]
            names = self.source.name_order(taken(rows, some, self.workers))
            order[tied] = some[np.lexsort([names, *costs[some].T[::-1], fronts[some]])]
        if self.tolerance is None or not len(order):
            return read_only(order)
        boxes = _box_corners(costs, question.values(rows) * question.signs, self.tolerance)
        each = (order[front] for front in members(fronts[order]))
        return read_only(np.concatenate([front[_thin(costs[front], boxes[front])] for front in each]))

    @property
    def positions(self) -> NDArray[np.intp]:
        """The input row of each candidate that was kept."""
        return self.survivors.positions[self.kept]

    @property
    def unbeaten(self) -> Table:
        """The rows of the first layer, before thinning."""
        return taken(self.survivors.rows, np.flatnonzero(self.survivors.layers == 0))

    @property
    def added(self) -> Table:
        """The survivors that the source added to its input. Their positions lie past its end."""
        return taken(self.survivors.rows, np.flatnonzero(self.survivors.positions >= self.survivors.n_rows))

    @property
    def n_others(self) -> int:
        """How many of the candidates that were compared did not survive."""
        return self.survivors.n_compared - len(self.survivors.positions)

    def all_rows(self) -> Table:
        """Return the question's columns for every row of the input, and then for any that were added."""
        rows, added = self.source.select(self.question.columns), self.added.frame
        return stack([rows, rows.with_frame(added[rows.frame.columns])]) if len(added) else rows

    def rows(self, most: int | None = None) -> Table:
        """Return the first rows that were kept."""
        return taken(self.survivors.rows, self.kept[:most], self.workers)

    def labels(self) -> list[str]:
        """Name each row that was kept."""
        return self.source.label_rows(self.rows())

    def labels_at_ends(self) -> list[str]:
        """Name the input's first and last rows, or all of them if they are few."""
        labels = [label for rows in self.survivors.ends for label in self.source.label_rows(rows)]
        is_whole = self.survivors.n_rows <= MOST_NAMED
        return labels if is_whole else [*labels[:N_AT_EACH_END], *labels[-N_AT_EACH_END:]]

    def label_others(self, places: NDArray[np.intp]) -> list[str]:
        """Name some of the dominated candidates in `survivors.sample`. This reads the source again."""
        positions, start = self.survivors.sampled[places], 0
        labels = np.array([f"row {position}" for position in positions], object)
        with suppress(InputError):  # chunks that cannot be read again leave only their numbers
            for piece in self.source.pieces():
                is_here = (start <= positions) & (positions < start + len(piece.frame))
                labels[is_here] = self.source.label_rows(taken(piece, positions[is_here] - start))
                start += len(piece.frame)
        return labels.tolist()

    def front_names(self) -> list[str] | None:
        """Name the front of each row that was kept, by its group and layer, if there are several."""
        parts = [row_names(self.rows().frame, self.question.by)] if self.question.by else []
        if self.question.depth > 1:
            parts.append([f"layer {layer}" for layer in self.survivors.layers[self.kept]])
        return [", ".join(names) for names in zip(*parts, strict=True)] or None

    @property
    def layer_column(self) -> str:
        return "pareto_layer" if "layer" in self.source.columns else "layer"

    def layered(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add their layer to the first rows that were kept, if there are several."""
        if self.question.depth == 1:
            return rows
        return rows.assign(**{self.layer_column: self.survivors.layers[self.kept[: len(rows)]]})

    def labelled(self, rows: Table, columns: Iterable[Hashable]) -> pd.DataFrame:
        """Return each row's label as "candidate", followed by some of its columns."""
        wanted = [column for column in dict.fromkeys(columns) if column != "candidate"]
        shown = rows.frame[wanted].reset_index(drop=True)
        shown.insert(0, "candidate", self.source.label_rows(rows))
        return shown

    def finite_costs(self, rows: Table, purpose: str) -> Floats:
        """Return the objectives to minimise, on their own scales, for a purpose that infinity defeats."""
        costs = self.question.values(rows) * self.question.signs
        if len(infinite := np.argwhere(np.isinf(costs))):
            row, j = infinite[0]
            label, column = self.source.label_rows(taken(rows, [row]))[0], list(self.question.objectives)[j]
            raise InputError(
                f"{purpose} needs finite objectives, but the {column} of {quoted(label)} is infinite.",
                "bad-value",
                [Fix("To leave such candidates out", {"subject_to": f"-inf < {column} < inf"})],
            )
        return costs


def find_front(source: Source, question: Question, tolerance: Floats | None, workers: int | None) -> Solution:
    """Put a question to a source."""
    return Solution(source, question, source.survivors(question, workers), tolerance, workers)


def _thin(costs: Floats, boxes: Floats) -> NDArray[np.bool_]:
    """Mark one point in each ε-box that no other box dominates, and the best point on each objective.

    The rows of `costs` are in lexicographic order. Equal points share their fate.
    """
    leading = np.flatnonzero(pareto_mask(boxes))
    chosen = leading[np.unique(boxes[leading], axis=0, return_index=True)[1]]
    point = np.cumsum(np.append(True, (costs[1:] != costs[:-1]).any(axis=1)))
    return np.isin(point, point[np.append(chosen, costs.argmin(axis=0))])


def _box_corners(costs: Floats, values: Floats, tolerance: Floats) -> Floats:
    """Number each point's box. An objective with no tolerance, or too fine a one, keeps its exact order."""
    with np.errstate(all="ignore"):
        corners = np.floor(values / tolerance)
    coarse = (tolerance > 0) & (np.isinf(values) | (np.abs(corners) < 2**52)).all(axis=0)
    return np.where(coarse, corners, costs)


def dominators(solution: Solution, name: Any) -> Table:
    """Return the rows of the candidate's own front that dominate it, whether or not thinning kept them."""
    question, row = solution.question, solution.source.find(name)
    if not len(row.frame):
        example = f" Names look like {quoted(solution.labels()[0])}." if len(solution.kept) else ""
        raise InputError(f"No candidate is called {quoted(name)}.{example}", "unknown-name")
    if len(row.frame) > 1:
        raise InputError(
            f"{len(row.frame):,} candidates are called {quoted(name)}. In Python, you can ask by a mapping "
            "of columns to values.",
            "repeated-name",
            [Fix("To name the rows by the columns that tell them apart", {"name": ...})],
        )
    for column, values in zip(question.objectives, question.read(row), strict=True):
        if np.isnan(values[0]):
            raise InputError(
                f"{quoted(name)} was never compared: its {column} is missing or undefined.", "not-available"
            )
    for limit in question.limits:
        if not limit.check(row)[0][0]:
            value = row.frame[limit.column].iloc[0]
            raise InputError(
                f"{quoted(name)} was never compared: it fails {limit}, with {value}.", "not-available"
            )
    rivals = solution.unbeaten
    columns = [np.append(*pair) for pair in zip(question.read(rivals), question.read(row), strict=True)]
    costs, groups = question.costs(columns), question.groups(stack([rivals, row]))
    beats = (costs <= costs[-1]).all(axis=1) & (costs < costs[-1]).any(axis=1) & (groups == groups[-1])
    order = np.lexsort(costs.T[::-1])
    return taken(rivals, order[beats[order]])


def hypervolume(solution: Solution, reference: Mapping[Any, float] | None) -> float | pd.Series:
    """Return the volume between each group's whole front and one reference point."""
    question, rows = solution.question, solution.unbeaten
    if len(question.objectives) > MOST_OBJECTIVES:
        raise InputError(
            f"The hypervolume takes at most {MOST_OBJECTIVES} objectives, and this front has "
            f"{len(question.objectives):,}. Make a front of fewer.",
            "too-large",
        )
    try:
        import moocore
    except ImportError as error:
        raise ImportError('Hypervolume needs moocore: pip install "fastcompare[hypervolume]"') from error
    costs = solution.finite_costs(rows, "The hypervolume")
    if not len(costs):
        return pd.Series(name="hypervolume", dtype=float) if question.by else 0.0
    if reference is None:
        spread = np.ptp(costs, axis=0)
        corner = costs.max(axis=0) + np.where(spread > 0, spread / 10, 1)
    else:
        given = question.per_objective(reference, "reference")
        if len(given) < len(question.objectives):
            raise InputError(
                f"{option('reference')} needs a value for every objective: the worst of interest.",
                "bad-option",
            )
        corner = question.signs * [given[column] for column in question.objectives]
    if not question.by:
        return float(moocore.hypervolume(costs, ref=corner))
    groups = members(question.groups(rows))
    names = row_names(rows.frame.take([group[0] for group in groups]), question.by)
    volumes = [moocore.hypervolume(costs[group], ref=corner) for group in groups]
    return pd.Series(volumes, names, name="hypervolume")
