"""Brings a table to the form that a front averages: a row for each run, and a column for each objective."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastcompare._errors import Fix, InputError, option, quoted
from fastcompare._files.table import Table
from fastcompare._names import DATASET, FOLD, RUN, STEP, find_column, is_named, match_column, match_columns
from fastcompare._scores.columns import score_columns
from fastcompare._scores.repeats import repeated_rows
from fastcompare._scores.roles import Roles
from fastcompare._scores.rows import (
    first_rows,
    free_name,
    key_codes,
    longer,
    renumbered,
    sorted_codes,
    taken,
    varies_within,
)


@dataclass(frozen=True)
class Reshape:
    """The options of `pareto` that say where a table holds its objectives."""

    objectives: tuple[Any, ...]
    candidate: Any
    dataset: Any
    by: Any
    metric: Hashable | None
    score: Hashable | None

    def __post_init__(self) -> None:
        if (self.metric, self.score) != (None, None) and None in (self.metric, self.score, self.candidate):
            raise InputError(
                "Each objective is a column, unless each row holds one metric's score. Then "
                f"{option('metric')}, {option('score')} and {option('candidate')} are all needed.",
                "bad-option",
            )

    def is_needed(self, columns: pd.Index) -> bool:
        return self.metric is not None or bool(self._spread(columns))

    def apply(self, table: Table, workers: int | None = 1) -> tuple[Table, Any, Any]:
        """Return the table, and the columns that then name its candidates and its datasets."""
        columns = table.frame.columns
        if not self.is_needed(columns):
            return table, self.candidate, self.dataset
        candidates, datasets, groups = (
            match_columns(columns, getattr(self, role), role) for role in ("candidate", "dataset", "by")
        )
        if self.metric is not None:
            metric, score = (
                match_column(columns, self.metric, "metric"),
                match_column(columns, self.score, "score"),
            )
            roles = Roles(datasets, candidates, pd.Series([score], [score]), groups, metric)
            return _wider(table, roles, workers), candidates, datasets
        if bool(candidates) == bool(datasets):
            raise InputError(
                f"{quoted(self._spread(columns)[0])} stands for several columns. Name what the rows are, and "
                "nothing else.",
                "roles-needed",
                [
                    Fix("If each row is a candidate, and those columns are datasets", {"candidate": ...}),
                    Fix("If each row is a dataset, and those columns are candidates", {"dataset": ...}),
                ],
            )
        naming = [*candidates, *datasets, *groups]
        scores = {name: score_columns(columns, name, naming, "objectives") for name in self._spread(columns)}
        names = free_name("dataset" if candidates else "candidate", columns)
        return longer(table, names, scores), candidates or [names], datasets or [names]

    def _spread(self, columns: pd.Index) -> list[Hashable]:
        """Return the objectives that are ranges or patterns."""
        texts = [name for name in self.objectives if isinstance(name, str) and ("*" in name or ".." in name)]
        return [name for name in texts if find_column(columns, name, "objectives") is None]


def _wider(table: Table, roles: Roles, workers: int | None) -> Table:
    """Give each metric a column, and join the rows of each run."""
    frame, score = table.frame, roles.scores.index[0]
    others = frame.columns.difference([*roles.columns, roles.metric], sort=False)
    runs = sorted_codes(
        frame,
        [*roles.naming, *(name for name in others if is_named(name, DATASET, FOLD, RUN, STEP))],
        workers,
    )
    codes, metrics = key_codes(table, [roles.metric])
    cells = runs * len(metrics) + codes
    if renumbered(cells).max() + 1 < len(cells):
        error = repeated_rows(table, roles, cells, "the same metric of one candidate's run")
        raise InputError(
            error.cause, error.code, [fix for fix in error.fixes if "average" not in fix.options]
        )
    values = np.full((runs.max() + 1, len(metrics)), np.nan)
    values.ravel()[cells] = table.numbers(score)
    varying = [name for name in others if name in metrics or varies_within(frame, name, runs)]
    labels = table.with_frame(frame.drop(columns=[roles.metric, score, *varying]))
    rows = taken(labels, first_rows(runs), workers).frame
    return table.with_frame(pd.concat([rows, pd.DataFrame(values, rows.index, metrics.rename(None))], axis=1))
