"""What a front is asked for: objectives, limits, groups and depth."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import InputError, listed, option, quoted
from fastcompare._files.table import Table
from fastcompare._names import find_column, match_column, split_names
from fastcompare._scores.limits import Limit
from fastcompare._scores.rows import compound_name, sorted_codes
from fastcompare._stats.checks import fits_float64, ordered_floats
from fastcompare._stats.objectives import as_costs

Columns = Hashable | Sequence[Hashable] | None


@dataclass(frozen=True)
class Question:
    """Objectives with their directions, the limits to meet, the columns to group by, and layers to keep."""

    objectives: dict[Hashable, str]
    limits: tuple[Limit, ...] = ()
    by: tuple[Hashable, ...] = ()
    depth: int = 1

    @property
    def columns(self) -> list[Hashable]:
        """Every column that the question reads."""
        return list(dict.fromkeys([*self.by, *self.objectives, *(limit.column for limit in self.limits)]))

    @property
    def signs(self) -> NDArray[np.float64]:
        """The factors that turn the objectives into costs, for which lower is better."""
        return np.array([-1.0 if better == "higher" else 1.0 for better in self.objectives.values()])

    @property
    def directions(self) -> str:
        """The objectives in words."""
        words = [f"{better} {column}" for column, better in self.objectives.items()]
        return listed(words, len(words), len(words))

    def read(self, table: Table) -> list[NDArray[Any]]:
        """Return the numbers of each objective."""
        return [table.numbers(column) for column in self.objectives]

    def values(self, table: Table) -> NDArray[np.float64]:
        """Return the objectives as a matrix, in the user's units."""
        return np.column_stack(self.read(table)).astype(np.float64, copy=False)

    def points(self, columns: Sequence[NDArray[Any]], frame: pd.DataFrame | None = None) -> NDArray[Any]:
        """Return a matrix that orders each objective exactly. It may be a view of the columns' `frame`."""
        if frame is not None:
            names = list(self.objectives)
            adjacent = frame.iloc[:, (first := frame.columns.get_loc(names[0])) : first + len(names)]
            are_floats = all(dtype in (np.float32, np.float64) for dtype in adjacent.dtypes)
            if are_floats and list(adjacent) == names:
                return adjacent.to_numpy()
        return np.array([column if fits_float64(column) else ordered_floats(column) for column in columns]).T

    def costs(self, columns: Sequence[NDArray[Any]]) -> NDArray[np.float64]:
        """Return a matrix to minimise, which orders each objective exactly, even huge integers."""
        return as_costs(self.points(columns), self.signs < 0)

    def groups(self, table: Table) -> NDArray[np.intp]:
        """Number each row's group."""
        return sorted_codes(table.frame, self.by)

    def per_objective(self, amounts: Mapping[Any, float], role: str) -> dict[Hashable, float]:
        """Check an option that gives a number for some of the objectives."""
        if not isinstance(amounts, Mapping):
            example = {next(iter(self.objectives)): 1}
            raise InputError(
                f"{option(role)} takes a number for each objective, as in {example}.", "bad-option"
            )
        for name, amount in amounts.items():
            if not (isinstance(amount, Real) and np.isfinite(amount)):
                raise InputError(
                    f'{option(role)} gives {amount!r} for "{name}". Give a finite number.', "bad-option"
                )
        return {self.objective(name, role): float(amount) for name, amount in amounts.items()}

    def amounts(self, amounts: Mapping[Any, float], role: str) -> NDArray[np.float64]:
        """Return an option's weight or tolerance for each objective: 0 where it gives none."""
        given = self.per_objective(amounts, role)
        if min(given.values(), default=0) < 0 or not any(given.values()):
            raise InputError(
                f"{option(role)} needs numbers that are 0 or more, and one above 0.", "bad-option"
            )
        return np.array([given.get(column, 0.0) for column in self.objectives])

    def objective(self, name: Any, role: str) -> Hashable:
        """Return the objective that has this name."""
        try:
            return match_column(self.objectives, name, role)
        except InputError:
            raise InputError(
                f'"{name}" is not one of the objectives, which are {self.directions}. '
                "Name one of them, or add it to the front's objectives.",
                "unknown-name",
            ) from None


def match_objectives(objectives: Mapping[Any, str], columns: pd.Index) -> dict[Hashable, str]:
    """Return the objectives under the table's own column names."""
    if not isinstance(objectives, Mapping) or not objectives:
        raise InputError(
            'Name the objectives and their directions, as in {"recall": "higher", "size": "lower"}.',
            "bad-option",
        )
    matched: dict[Hashable, str] = {}
    for name, better in objectives.items():
        if not isinstance(better, str) or better not in ("higher", "lower"):
            raise InputError(
                f'The direction of "{name}" is {better!r}. Use "higher" or "lower".', "bad-option"
            )
        for part in split_names([name], columns):
            column = find_column(columns, part, "objectives")
            if column is None:
                known = listed(map(quoted, columns), len(columns), most=40)
                raise InputError(
                    f"The objective {quoted(part)} names no column. The columns are {known}.", "unknown-name"
                )
            if column in matched:
                raise InputError(f'"{column}" is an objective twice. Name it once.', "bad-option")
            matched[column] = better
    return matched


def row_names(frame: pd.DataFrame, columns: Sequence[Hashable]) -> list[str]:
    """Return each row's cells in some columns as one text."""
    if len(columns) == 1:
        return list(map(str, frame[columns[0]].tolist()))
    cells = zip(*(frame[column].tolist() for column in columns), strict=True)
    return [compound_name(row) for row in cells]
