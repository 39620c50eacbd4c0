"""The tables that searches write: a column for each fold, stages of halving, and trials that did not end."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastcompare._errors import Fix, InputError, listed
from fastcompare._files.table import Table
from fastcompare._names import as_list, plain_name
from fastcompare._scores.declared import SETTING_COLUMN
from fastcompare._scores.rows import varies_within
from fastcompare._scores.runs import Codes

STAGE_COLUMNS = ("iter", "n_resources")
_SCORE_TIME = "mean_score_time"
_OPTUNA_COLUMNS = ("number", "value", "datetime_start", "state")
_FOLD_COLUMN = re.compile(r"split\d+_test_(.+)")


def fold_columns(frame: pd.DataFrame, score: Any = None) -> list[Hashable]:
    """Return the columns of a saved `cv_results_` with the folds of `score`, or of its one scorer."""
    if "params" not in frame.columns and "mean_fit_time" not in frame.columns:
        return []
    scorers = {name: match[1] for name in frame.columns if (match := _FOLD_COLUMN.fullmatch(str(name)))}
    names = list(dict.fromkeys(scorers.values()))
    if score is None and len(names) > 1:
        fixes = [Fix(f"To rank by {name}", {"score": name}) for name in names]
        raise InputError("This search has several scorers.", "several-metrics", fixes)
    wanted = list(map(plain_name, as_list(score)))
    return [name for name, scorer in scorers.items() if wanted in ([], [plain_name(scorer)])]


def scoring_columns(frame: pd.DataFrame) -> list[Hashable]:
    """Return the columns of a `cv_results_` or an Optuna table that show whether each score is one."""
    if all(name in frame.columns for name in _OPTUNA_COLUMNS):
        return list(_OPTUNA_COLUMNS)
    if _SCORE_TIME not in frame.columns:
        return []
    folds = [name for name in frame.columns if _FOLD_COLUMN.fullmatch(str(name))]
    return [_SCORE_TIME, *folds] if folds else []


def check_all_scored(table: Table) -> None:
    """Refuse a search's table in which a number only stands for a score, and could win."""
    columns = scoring_columns(table.frame)
    if "state" in columns:
        _check_none_pruned(table)
    elif columns:
        _check_no_error_score(table, columns)


def _check_none_pruned(table: Table) -> None:
    frame = table.frame
    if (pruned := np.flatnonzero(frame["state"].isin(["PRUNED"]) & frame["value"].notna())).size:
        places = listed([table.row_place(position) for position in pruned[:5]], len(pruned))
        raise InputError(
            f"The trials in {places} were pruned, so their values are from part of the way through.",
            "failed-fits",
            [Fix("To leave them out", {"where": "state == COMPLETE"})],
        )


def _check_no_error_score(table: Table, columns: list[Hashable]) -> None:
    values = table.frame[columns].apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    is_unscored, first = values[:, 0] == 0, values[:, 1]
    # Times may be rounded to 0, so the scores must also be one round number that is not a perfect score.
    is_stand_in = (values[:, 1:] == first[:, None]).all(axis=1) & (first == np.rint(first)) & (first != 1)
    if (failed := np.flatnonzero(is_unscored & is_stand_in)).size and not is_unscored.all():
        places = listed([table.row_place(position) for position in failed[:5]], len(failed))
        raise InputError(
            f"The fits in {places} seem to have failed: they took no time to score, and have the same score "
            f"on every fold, as error_score={first[failed[0]]:g} gives.",
            "failed-fits",
            [Fix("To leave them out", {"where": f"{_SCORE_TIME} > 0"})],
        )


def check_trials_match(frame: pd.DataFrame, naming: Sequence[Hashable], candidates: Codes) -> None:
    """Refuse the trials of several Optuna studies that share a number, but not their settings."""
    if "candidate" not in naming or not {"trial", SETTING_COLUMN} <= set(frame.columns):
        return
    if str(frame["candidate"].iloc[0]).startswith("trial ") and varies_within(
        frame, SETTING_COLUMN, candidates
    ):
        raise InputError(
            "Each study numbers its own trials, so trials with the same number have different settings.",
            "repeated-name",
            [
                Fix("If the studies tried the same settings", {"candidate": SETTING_COLUMN}),
                Fix("For a result on each study", {"by": ...}),
            ],
        )


def check_one_stage(frame: pd.DataFrame, candidates: Codes | None = None) -> None:
    """Refuse rows from several stages of a halving search. By default each row is a candidate."""
    if not all(name in frame.columns for name in STAGE_COLUMNS) or frame["n_resources"].nunique() < 2:
        return
    names = pd.Series(np.arange(len(frame)) if candidates is None else candidates)
    sizes = names.groupby(frame["iter"].to_numpy()).nunique()
    # A search may end with its winner alone, which leaves nothing to compare.
    last = (sizes[sizes > 1] if sizes.max() > 1 else sizes).index.max()
    fixes = [Fix("To keep the last stage that compares candidates", {"where": f"iter == {last}"})]
    if sizes.min() > 1:
        fixes.append(Fix("For a result on each stage", {"by": "iter"}))
    raise InputError(
        f"These scores are from stages of a halving search, with {frame['n_resources'].min()} to "
        f"{frame['n_resources'].max()} resources, and cannot be pooled.",
        "repeated-rows",
        fixes,
    )
