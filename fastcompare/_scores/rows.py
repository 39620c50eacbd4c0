"""Names, numbers, filters and reshapes the rows of a table."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fastcompare._errors import Fix, InputError, listed, located, option, quoted
from fastcompare._files.frames import check_distinct
from fastcompare._files.table import Table
from fastcompare._names import plain_name
from fastcompare._scores.limits import parse_limits
from fastcompare._scores.runs import Codes
from fastcompare._stats.threads import run

_Unit = TypeVar("_Unit")
_Answer = TypeVar("_Answer")

INDEX = "(index)"
_LONG = 2**16  # so many rows pay for a thread
_FEW_NAMES = 1024  # a hash table that starts with room for every row misses the cache


def with_index_columns(table: Table) -> tuple[Table, list[Hashable]]:
    """Give each column one name, and copy an index that names the rows into columns. Also return those."""
    frame, index = table.frame, table.frame.index
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis([compound_name(filter(str, map(str, name))) for name in frame.columns], axis=1)
    check_distinct(frame.columns)
    added: list[Hashable] = []
    if index.names != [None] or index.dtype.kind not in "iu":
        frame = frame.set_axis(index.to_flat_index().rename(None)).copy(deep=False)
        for level, name in enumerate(index.names):
            name = name or (INDEX if index.nlevels == 1 else f"(index {level})")
            if name not in frame.columns:
                frame.insert(len(added), name, index.get_level_values(level))
                added.append(name)
    return table.with_frame(frame), added


def rows_where(table: Table, where: Any, may_be_empty: bool = False) -> Table:
    """Keep the rows that meet every limit in `where`, with a note."""
    limits = parse_limits(where, table.frame.columns, "where")
    if not limits:
        return table
    table.check_filled([limit.column for limit in limits])
    is_kept = np.ones(len(table.frame), bool)
    for limit in limits:
        limit.check_scale(table)
        is_kept &= limit.check(table)[0]
        if not (is_kept.any() or may_be_empty):
            values = table.frame[limit.column].dropna().astype(str).unique()
            gaps = ", and empty cells, which meet no limit" if table.frame[limit.column].hasnans else ""
            raise InputError(
                f"No row is left by {option('where', str(limit))}. "
                f"Column {quoted(limit.column)} holds "
                f"{listed(map(quoted, values), len(values)) or 'no value'}{gaps}.",
                "too-few",
            )
    note = f"Read only the rows with {listed(limits, len(limits), len(limits))}."
    return table.with_frame(table.frame[is_kept]).with_notes(note)


def longer(table: Table, names: Hashable, scores: Mapping[Hashable, pd.Series]) -> Table:
    """Return a row for each score, as `pandas.melt` does, with the columns' names in the column `names`.

    `scores` has an entry for each new column of scores: the name of each old column, indexed by column.
    """
    spread = pd.Index(pd.concat(scores.values()).unique())
    labels = table.frame.drop(columns=[column for columns in scores.values() for column in columns.index])
    frame = labels.take(np.repeat(np.arange(len(labels)), len(spread)))
    new = {names: spread.take(np.tile(np.arange(len(spread)), len(labels)))}
    for name, columns in scores.items():
        values = pd.DataFrame(table.matrix(columns.index), columns=pd.Index(columns))
        new[name] = values.reindex(columns=spread).to_numpy().ravel()
    frame = pd.concat([frame, pd.DataFrame(new).set_axis(frame.index)], axis=1)
    return table.with_frame(frame)


def free_name(name: str, columns: Collection[Hashable]) -> str:
    """Return a name for a new column that none has yet."""
    taken = set(map(plain_name, columns))
    while plain_name(name) in taken:
        name += "_"
    return name


def factorize(cells: pd.Series, **options: bool) -> tuple[Codes, pd.Index]:
    """Do as `pandas.factorize`, also for lists and dictionaries, such as a search's parameters."""
    if cells.dtype == np.int64:
        codes, numbers = pd.factorize(cells.to_numpy(), size_hint=_FEW_NAMES, **options)
        return codes, pd.Index(numbers)
    try:
        return pd.factorize(cells, **options)
    except TypeError:
        return pd.factorize(cells.map(str), **options)


def by_column(
    work: Callable[[_Unit], _Answer], columns: Sequence[_Unit], n_rows: int, workers: int | None
) -> list[_Answer]:
    """Work on each column: on several threads, if they are long. An error is always the first column's."""
    if n_rows > _LONG:
        with suppress(InputError):
            return run(work, columns, workers, "Reading")
    return list(map(work, columns))


def taken(table: Table, positions: Sequence[int] | Codes, workers: int | None = 1) -> Table:
    """Return some rows of a table, by position."""
    frame = table.frame
    if len(positions) <= 4 * _LONG:
        return table.with_frame(frame.take(positions))
    arrays = [frame.index, *(cells.array for _, cells in frame.items())]
    index, *columns = run(lambda array: array.take(positions), arrays, workers, "Copying")
    # As series, so that pandas infers no new types.
    series = (
        pd.Series(column, index, dtype, copy=False)
        for column, dtype in zip(columns, frame.dtypes, strict=True)
    )
    rows = pd.DataFrame(dict(enumerate(series)), index, copy=False)
    rows.columns, rows.attrs = frame.columns, frame.attrs
    return table.with_frame(rows)


def first_rows(codes: Codes) -> Codes:
    """Return where each of the codes 0, 1, 2, ... first occurs."""
    firsts = np.full(codes.max(initial=-1) + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return firsts


def key_codes(
    table: Table, columns: Sequence[Hashable], allow_blanks: bool = False
) -> tuple[Codes, pd.Index]:
    """Number the rows by the names that some columns give them together, in order of appearance.

    An empty cell is a setting that only some rows have. In the first column it is refused where it could
    stand for the name above it, unless `allow_blanks` is given.
    """
    frame = table.frame
    codes, n_blanks = np.zeros(len(frame), np.intp), np.zeros(len(frame), np.int16)
    if not columns:
        return codes, pd.Index(["all rows"])
    for column in columns:
        column_codes, names = factorize(frame[column])
        if column_codes.min() < 0 and str(column).startswith("param_"):  # a grid's setting of None
            column_codes, names = pd.factorize(frame[column].astype(object).fillna("None"))
        if column_codes.min() < 0:
            n_blanks += column_codes < 0
            is_needed = not allow_blanks and column == columns[0] and column_codes[0] >= 0
            if (is_nameless := n_blanks >= (1 if is_needed else len(columns))).any():
                place = table.cell_place(int(is_nameless.argmax()), column)
                cause = f"The name in {place} is missing. Fill it in."
                if is_needed and len(columns) > 1:
                    cause += " If it is a setting that only some rows have, list another column first."
                fix = Fix("To leave out the rows without one", {"where": f"{column} != ''"})
                raise InputError(cause, "bad-value", [fix])
        if len(columns) == 1:
            return column_codes, pd.Index(
                np.asarray(names) if names.dtype == "category" else names, name=column
            )
        codes = pd.factorize(codes * (len(names) + 1) + column_codes + 1, size_hint=_FEW_NAMES)[0]
    firsts = frame[list(columns)].iloc[first_rows(codes)]
    names = pd.Index(map(compound_name, firsts.itertuples(index=False)), name=compound_name(columns))
    if not names.is_unique:
        twice = names[names.duplicated()][0]
        raise InputError(f"Two different rows are both called {quoted(twice)}. Rename one.", "repeated-name")
    return codes, names


def sorted_codes(frame: pd.DataFrame, keys: Sequence[Hashable], workers: int | None = 1) -> Codes:
    """Number the distinct values of some columns in sorted order. An empty cell is a value like any other."""
    in_order = partial(factorize, sort=True, use_na_sentinel=False)
    columns = by_column(in_order, [frame[key] for key in keys], len(frame), workers)
    codes = columns[0][0] if columns else np.zeros(len(frame), np.intp)
    for column, distinct in columns[1:]:
        codes = renumbered(codes * len(distinct) + column)
    return codes


def renumbered(codes: Codes) -> Codes:
    """Close the gaps between codes, and keep their order."""
    if codes.max(initial=0) < 2 * len(codes):  # so dense that counting is quicker than hashing
        return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    return pd.factorize(codes, sort=True)[0]


def varies_within(frame: pd.DataFrame, column: Hashable, codes: Codes) -> bool:
    """Say whether some rows that share a code differ in a column."""
    values = sorted_codes(frame, [column])
    return len(pd.unique(codes * (values.max() + 1) + values)) > len(pd.unique(codes))


def in_group(key: Hashable | None) -> AbstractContextManager[None]:
    """Name the group, if there is one, in an error about its rows."""
    return nullcontext() if key is None else located(f"In the group {quoted(key)}")


def members(codes: Codes) -> list[Codes]:
    """Return the positions that hold each code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def compound_name(parts: Iterable[object]) -> str:
    """Return the one name that several columns give together. An empty cell is "-", or nothing at the end."""
    texts = [
        None if part is pd.NA or (isinstance(part, float) and part != part) else str(part) for part in parts
    ]
    while len(texts) > 1 and texts[-1] is None:
        texts.pop()
    return " / ".join("-" if text is None else text for text in texts)
