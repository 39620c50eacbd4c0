"""Settles which rows are positive. A label that may mean something else stops the sweep."""

from collections.abc import Collection
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import Fix, InputError, listed, option, quoted
from fastcompare._files.frames import distinct_text
from fastcompare._files.table import Table
from fastcompare._names import as_list, plain_name
from fastcompare._scores.rows import first_rows
from fastcompare._stats.curves import BLOCK_ROWS
from fastcompare._stats.threads import run, spans
from fastcompare._stats.unchanged import checksum

_UNKNOWN = {"na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-", ".", "unknown", "missing"}


class Labels(NamedTuple):
    """Which rows are positive, their label (a tuple, if there are several), and the other labels."""

    is_positive: NDArray[np.bool_]
    positive: Any
    negatives: tuple[Any, ...]


def positive_rows(y_true: ArrayLike | Table, positive: Any) -> tuple[NDArray[np.bool_], Any]:
    """Mark the positive rows, and return their label, as `read_labels` does."""
    return read_labels(y_true, positive)[:2]


def read_labels(
    y_true: ArrayLike | Table, positive: Any, negatives: Collection[Any] = (), workers: int | None = 1
) -> Labels:
    """Tell the positive rows from the rest. `negatives` are those of an earlier sample with this positive."""
    codes, labels, places = _distinct_labels(y_true, workers)
    known = listed(sorted(map(quoted, labels)), len(labels))
    meanings = [_meaning(label) for label in labels]
    wanted = {_meaning(label): label for label in as_list(positive)}
    vouched = {*wanted, *map(_meaning, negatives)}
    if "+" in meanings:
        vouched.add("-")
    for label, meaning, place in zip(labels, meanings, places, strict=True):
        if meaning in _UNKNOWN and meaning not in vouched:
            raise InputError(
                f"The label in {place} is {quoted(label)}, which may stand for an outcome that is not "
                "known. Leave such rows out or, if it is a class, give it another name.",
                "bad-value",
            )
    if not wanted and set(meanings) not in ({"0", "1"}, {"-1", "1"}):
        raise InputError(
            f"The labels are {known}.", "roles-needed", [Fix("To name the one to detect", {"positive": ...})]
        )
    wanted = wanted or {"1": 1}
    absent = [label for meaning, label in wanted.items() if meaning not in meanings]
    if absent and not (len(negatives) and len(absent) < len(wanted)):
        raise InputError(
            f"{option('positive', absent[0])} is not among the labels, which are {known}.", "unknown-name"
        )
    for meaning in wanted:
        if len(alike := [label for label in labels if _meaning(label) == meaning]) > 1:
            raise InputError(
                f"The labels {listed(map(quoted, alike), len(alike))} may be one class. Spell them alike, or "
                "rename the others.",
                "bad-value",
            )
    present = [meanings.index(meaning) for meaning in wanted if meaning in meanings]
    if len(present) == len(labels):
        raise InputError(f"Every label is positive: {known}. A sweep needs rows of two classes.", "too-few")
    chosen = tuple(labels[code] for code in present)
    others = sorted((label for code, label in enumerate(labels) if code not in present), key=str)
    is_positive = reduce(np.logical_or, (codes == code for code in present))
    return Labels(is_positive, chosen if len(chosen) > 1 else chosen[0], tuple(others))


def one_column(values: Any, name: str) -> Table:
    """Return a value for each row as a table of one column."""
    if isinstance(values, Table):
        return values
    if isinstance(values, pd.Series):
        frame = values.to_frame(name if values.name is None else values.name)
    elif isinstance(values, pd.DataFrame):
        frame = values
    elif np.ma.is_masked(values):
        raise InputError(f"{name} has masked cells. Fill them, or leave their rows out.", "bad-value")
    else:
        array = np.asarray(values, object if isinstance(values, list | tuple) else None)
        if array.ndim not in (1, 2):
            raise InputError(f"{name} has shape {array.shape}. Give one value for each row.", "bad-shape")
        frame = pd.DataFrame(array, copy=False).infer_objects().rename(columns={0: name})
    if frame.shape[1] != 1:
        hint = " From predict_proba, give the positive class's column." if name.startswith("Model") else ""
        raise InputError(f"{name} has shape {frame.shape}. Give one value for each row.{hint}", "bad-shape")
    return Table(frame)


class IndexChecksum(NamedTuple):
    """Tells whether two pandas objects have the same rows, without keeping ids that the index may hold."""

    in_order: int
    in_any_order: int


def index_checksum(values: object, workers: int | None = 1) -> IndexChecksum | None:
    if not isinstance(values, pd.Series | pd.DataFrame):
        return None

    def of_block(rows: slice) -> tuple[int, int]:
        hashes = pd.util.hash_pandas_object(values.index[rows]).to_numpy()
        return checksum(hashes), int(hashes.sum())

    blocks = np.array(run(of_block, spans(len(values), BLOCK_ROWS), workers, "Reading"), np.uint64).reshape(
        -1, 2
    )
    return IndexChecksum(checksum(blocks), int(blocks[:, 1].sum()))


def _distinct_labels(
    y_true: ArrayLike | Table, workers: int | None
) -> tuple[NDArray[Any], list[Any], list[str]]:
    """Return each row's code, the labels, and where each first occurs."""
    table = one_column(y_true, "y_true")
    cells = table.frame.iloc[:, 0]
    if not len(cells):
        raise InputError("There are no labels. Give one for each scored row.", "too-few")
    if (codes := _codes_of_two(cells, workers)) is not None:
        firsts = np.array([0, codes.argmax()])
    else:
        codes = distinct_text(cells)[0]
        firsts = first_rows(codes)
    for first, text in zip(firsts, distinct_text(cells.iloc[firsts])[1], strict=True):
        if not text.strip():
            raise InputError(
                f"The label in {table.row_place(first)} is missing. Fill it in, or leave the row out.",
                "bad-value",
            )
    labels = cells.iloc[firsts].tolist()
    if len(labels) < 2:
        raise InputError(
            f"Every label in {quoted(cells.name)} is {quoted(labels[0])}. A sweep needs rows of two classes.",
            "too-few",
        )
    return codes, labels, [table.row_place(int(first)) for first in firsts]


def _codes_of_two(cells: pd.Series, workers: int | None) -> NDArray[Any] | None:
    """Number the rows by label if a long column has just two, since comparing is quicker than hashing."""
    if len(cells) <= BLOCK_ROWS or cells.dtype == object or cells.hasnans:
        return None

    def rows_like(row: int) -> NDArray[np.bool_]:
        def mark(block: slice) -> NDArray[np.bool_]:
            return np.asarray(cells.array[block] == cells.array[row], bool)

        return np.concatenate(run(mark, spans(len(cells), 4 * BLOCK_ROWS), workers, "Reading"))

    is_first = rows_like(0)
    is_second = rows_like(int(is_first.argmin()))
    return is_second.view(np.uint8) if (is_first != is_second).all() else None


def _meaning(label: Any) -> str:
    """Spell a label so that 1, 1.0, "1" and True agree, as a command line needs."""
    text = plain_name(label)
    return {"true": "1", "false": "0"}.get(text, text.removesuffix(".0"))
