"""Says which datasets are related: the `groups` option, as a column or as a mapping from datasets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastcompare._errors import Fix, InputError, listed, named_columns, option, quoted
from fastcompare._files.table import Table
from fastcompare._scores.roles import Roles
from fastcompare._scores.rows import first_rows, key_codes
from fastcompare._scores.runs import Codes


def groups_from_columns(table: Table, roles: Roles) -> pd.Series:
    """Return each dataset's group, indexed by dataset."""
    codes, names = key_codes(table, roles.related)
    if not (roles.datasets or roles.candidates):
        return pd.Series(codes, table.frame.index)
    if not roles.datasets:
        raise InputError(
            f"The datasets are columns here, so no column can hold their groups. Give {option('groups')} a "
            "mapping from each dataset to its group; on the command line, that is a file of two columns.",
            "bad-option",
        )
    rows, datasets = key_codes(table, roles.datasets)
    first = codes[first_rows(rows)]
    if (is_split := first[rows] != codes).any():
        row = int(is_split.argmax())
        raise InputError(
            f"Dataset {quoted(datasets[rows[row]])} is in two groups of {named_columns(roles.related)}: "
            f"{quoted(names[first[rows[row]]])}, and {quoted(names[codes[row]])} in {table.row_place(row)}.",
            "bad-value",
            [Fix("If each group numbers its own datasets", {"dataset": [*roles.related, *roles.datasets]})],
        )
    return pd.Series(first, datasets)


def group_codes(groups: Mapping[Any, Any] | pd.Series | np.ndarray, datasets: pd.Index) -> Codes:
    """Number the groups of some datasets. Names that were read from a file are matched as text."""
    given = pd.Series(dict(groups) if isinstance(groups, Mapping) else groups)
    if not given.index.equals(datasets):
        given = given.set_axis(given.index.astype(str))
        if (given.groupby(level=0).nunique() > 1).any():
            raise InputError(f"{option('groups')} gives one dataset's name two groups.", "repeated-name")
        given = given[~given.index.duplicated()].reindex(datasets.astype(str))
    codes, names = pd.factorize(given)
    if len(lacking := datasets[codes < 0]):
        raise InputError(
            f"{option('groups')} gives no group for {listed(map(quoted, lacking), len(lacking))}. Give every "
            "dataset one; a dataset that stands alone is a group of its own.",
            "unknown-name",
        )
    if len(names) < 2:
        raise InputError("All the datasets are in one group, and a test needs several.", "too-few")
    return codes
