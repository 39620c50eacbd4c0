"""The settings of each candidate, such as its hyperparameters."""

import re
from typing import Any

import pandas as pd

from fastcompare._errors import Fix, InputError, listed, option, quoted
from fastcompare._files.frames import check_distinct
from fastcompare._files.table import Table
from fastcompare._names import as_list, match_columns
from fastcompare._scores.declared import SPACE_COLUMN
from fastcompare._scores.roles import Roles
from fastcompare._scores.rows import first_rows, key_codes, varies_within

NOT_SET = "(none)"  # how an empty setting is shown
_OF_A_GRID = re.compile(r"family$|feature_set$|params?_")


def candidate_settings(
    candidates: pd.Index, settings: Any, table: Table | None = None, roles: Roles | None = None
) -> pd.DataFrame:
    """Return a row for each of `candidates` and a column for each setting, empty where it is not set.

    `settings` is a frame indexed by candidate, or columns of `table`. None stands for those of a grid's
    columns that have one value for each candidate. There may be none.
    """
    if isinstance(settings, pd.DataFrame):
        return _rows_for(candidates, settings)
    if table is None or roles is None or not roles.candidates:
        if as_list(settings):
            raise InputError(
                f"An array has no columns of settings. Give {option('settings')} a DataFrame with a row for "
                "each of the array's columns.",
                "bad-option",
            )
        return pd.DataFrame(index=candidates)
    if settings is None:
        columns = [name for name in table.frame if _OF_A_GRID.match(str(name)) and name not in roles.scores]
    else:
        columns = match_columns(table.frame.columns, settings, "settings")
    if not columns:
        return pd.DataFrame(index=candidates)
    codes, names = key_codes(table, roles.candidates)
    varying = [name for name in columns if varies_within(table.frame, name, codes)]
    if varying and settings is not None:
        raise InputError(
            f"Column {quoted(varying[0])} differs between the rows of one candidate, so it is no setting.",
            "bad-option",
            [
                Fix(
                    "If each of its values is a candidate of its own",
                    {"candidate": [*roles.candidates, *varying]},
                )
            ],
        )
    return table.frame[columns].drop(columns=varying).iloc[first_rows(codes)].set_axis(names).loc[candidates]


def search_spaces(candidates: pd.Index, table: Table, roles: Roles) -> pd.Series | None:
    """Return the ranges that each candidate's settings were drawn from, where the table records them."""
    if SPACE_COLUMN not in table.frame or not roles.candidates:
        return None
    codes, names = key_codes(table, roles.candidates)
    return table.frame[SPACE_COLUMN].iloc[first_rows(codes)].set_axis(names).loc[candidates]


def _rows_for(candidates: pd.Index, settings: pd.DataFrame) -> pd.DataFrame:
    """Match names as text, since a file's header holds "7" where an index holds 7."""
    check_distinct(settings.columns)
    names = settings.index.to_flat_index().astype(str)
    if not names.is_unique:
        twice = names[names.duplicated()][0]
        raise InputError(f"The settings have two rows for {quoted(twice)}. Keep one.", "repeated-name")
    rows = names.get_indexer(candidates.astype(str))
    if len(absent := candidates[rows < 0]):
        raise InputError(
            f"The settings have no row for {listed(map(quoted, absent), len(absent), most=3)}. Their index, "
            f"or a file's first column, must name the candidates. It holds "
            f"{listed(map(quoted, names), len(names), most=3) or 'nothing'}.",
            "unknown-name",
        )
    return settings.iloc[rows].set_axis(candidates)
