"""Checks a sweep's scores, weights, thresholds and per-model columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import InputError, counted, listed, option, quoted
from fastcompare._files.read import open_table
from fastcompare._files.table import Table
from fastcompare._names import plain_name
from fastcompare._result import read_only
from fastcompare._scores.rows import sorted_codes
from fastcompare._stats.checks import check_count, fits_float64
from fastcompare._stats.curves import Floats
from fastcompare._stats.unchanged import COPIED_VALUES, checksum
from fastcompare._thresholds.labels import one_column

MOST_THRESHOLDS = 10**6


def _row_numbers(values: Any, name: str, n_rows: int) -> NDArray[Any]:
    """Return a number for each row. Floats keep their type and are not copied."""
    cells = values.frame.iloc[:, 0] if isinstance(values, Table) else values
    plain = cells.to_numpy() if isinstance(cells, pd.Series) else cells
    usable = type(plain) in (np.ndarray, np.memmap) and plain.shape == (n_rows,) and plain.dtype.kind == "f"
    if usable and fits_float64(plain) and not np.isnan(plain.min(initial=0)):
        return plain
    table = one_column(values, name)
    frame = table.frame
    if len(frame) != n_rows:
        raise InputError(
            f"{name} has {counted(len(frame), 'value')}, but there are {counted(n_rows, 'label')}. "
            "Give one for each label.",
            "bad-shape",
        )
    array = table.numbers(frame.columns[0])
    if (missing := np.isnan(array)).any():
        place = table.row_place(int(missing.argmax()))
        raise InputError(
            f"{name} is missing (NaN) in {place}. Fill it in, or leave that row out for all models.",
            "missing-scores",
        )
    if not fits_float64(array):
        raise InputError(
            f"{name} has integers too large for thresholds. Subtract a constant, or give ranks.", "bad-value"
        )
    return array.astype(np.float32) if frame.dtypes.iloc[0] == np.float32 else array


def _is_single(scores: Any) -> bool:
    if isinstance(scores, list | tuple):
        return all(np.isscalar(first) for first in scores[:1])
    return (
        not (isinstance(scores, Mapping | Table) or hasattr(type(scores), "columns")) and np.ndim(scores) == 1
    )


def _score_columns(scores: Any) -> list[tuple[Any, Any]]:
    if isinstance(scores, Mapping):
        return list(scores.items())
    if _is_single(scores):
        return [(getattr(scores, "name", None) or "model", scores)]
    two_columns = isinstance(scores, np.ndarray) and scores.shape[1:] == (2,) and scores.dtype.kind == "f"
    if two_columns and np.allclose(scores[:, 0], 1 - scores[:, 1]):
        raise InputError(
            "These are one model's probabilities of two classes. Give the positive one's column.", "bad-shape"
        )
    table = open_table(scores)
    if isinstance(scores, pd.DataFrame):  # whose index is to be checked against the labels'
        return list(scores.items())
    return [(name, table.with_frame(cells.to_frame())) for name, cells in table.frame.items()]


def check_order(values: Any, name: str, y_true: Any) -> None:
    """Refuse a pandas object that has the labels' index in another order, whichever one was shuffled."""
    pandas = pd.Series | pd.DataFrame
    if not (isinstance(values, pandas) and isinstance(y_true, pandas)) or values.index.equals(y_true.index):
        return
    if values.index.isin(y_true.index).all():
        raise InputError(
            f"{name} and the labels have their rows in different orders. Align them with "
            ".loc[y_true.index], or give arrays to match them by position.",
            "misaligned",
        )


def _by_name(columns: Sequence[tuple[Any, Any]]) -> dict[str, Any]:
    if not columns:
        raise InputError("There are no models. Give each model's name and its scores.", "too-few")
    name, count = Counter(str(name) for name, _ in columns).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{count} models are called {quoted(name)}. Give each its own name.", "repeated-name"
        )
    return {str(name): values for name, values in columns}


def model_scores(
    scores: Any, y_true: Any, n_rows: int, workers: int | None
) -> tuple[dict[str, NDArray[Any]], dict[str, int]]:
    """Return each model's scores by name, read-only, and the checksums of those too many to copy.

    They come from a mapping, a table with a column each, or one sequence.
    """
    columns = _by_name(_score_columns(scores))
    checked = {
        name: _row_numbers(values, f"Model {quoted(name)}", n_rows) for name, values in columns.items()
    }
    for name, values in columns.items():
        check_order(values, f"Model {quoted(name)}", y_true)
    if len(checked) * n_rows <= COPIED_VALUES:
        return {name: read_only(values.copy()) for name, values in checked.items()}, {}
    views = {name: read_only(values.view()) for name, values in checked.items()}
    return views, {name: checksum(values, workers) for name, values in views.items()}


def wanted_scores(scores: Any, names: Iterable[str], n_models: int) -> dict[str, NDArray[Any]]:
    """Return some models' scores of new rows. One model's may come without its name."""
    names, columns = list(names), _by_name(_score_columns(scores))
    if len(names) == 1 and _is_single(scores) and (n_models == 1 or getattr(scores, "name", None) is None):
        columns = dict(zip(names, columns.values(), strict=True))
    if absent := [quoted(name) for name in names if name not in columns]:
        raise InputError(
            f"There are no held-out scores for {listed(absent, len(absent))}. Add them.", "missing-scores"
        )
    return {
        name: _row_numbers(columns[name], f"Model {quoted(name)}", _length(columns[name])) for name in names
    }


def _length(values: Any) -> int:
    return len(values.frame if isinstance(values, Table) else values)


def check_aligned(named: Mapping[str, NDArray[Any]], given: Any, y_true: Any) -> None:
    """Refuse scores of new rows, or the table that they came from, that do not line up with the labels."""
    for name, values in named.items():
        _row_numbers(values, f"Model {quoted(name)}", _length(y_true))
        check_order(given.get(name) if isinstance(given, Mapping) else given, "The new rows", y_true)


def check_weights(sample_weight: ArrayLike | None, is_positive: NDArray[np.bool_]) -> Floats | None:
    """Return a weight for each row, or None."""
    if sample_weight is None:
        return None
    weights = _row_numbers(sample_weight, "sample_weight", len(is_positive)).astype(np.float64, copy=False)
    lightest = weights.min()
    if lightest < 0 or weights.max() > 1e50:
        row = int(((weights < 0) | (weights > 1e50)).argmax())
        place = one_column(sample_weight, "sample_weight").row_place(row)
        raise InputError(
            f"The weight in {place} is {weights[row]}. Give weights from 0 to 1e50.", "bad-value"
        )
    if lightest == 0 and not all(((weights > 0) & side).any() for side in (is_positive, ~is_positive)):
        raise InputError("One class has no weight at all. A sweep needs rows of two classes.", "too-few")
    return weights


def check_groups(groups: ArrayLike | None, n_rows: int) -> NDArray[np.intp] | None:
    """Number the rows that belong together. Return None if none do."""
    if groups is None:
        return None
    table = one_column(groups, "groups")
    frame = table.frame
    if len(frame) != n_rows:
        raise InputError(
            f"{option('groups')} has {counted(len(frame), 'value')}, but there are "
            f"{counted(n_rows, 'label')}. Give one for each label.",
            "bad-shape",
        )
    if (missing := frame.isna().any(axis=1)).any():
        raise InputError(
            f"The group in {table.row_place(int(missing.argmax()))} is missing. Fill it in.", "bad-value"
        )
    units = sorted_codes(frame, list(frame.columns))
    return None if units.max() + 1 == n_rows else units


def check_thresholds(thresholds: str | int | ArrayLike) -> Floats | None:
    """Return distinct, rising thresholds, or None for every distinct score."""
    if isinstance(thresholds, str) and thresholds == "all":
        return None
    if isinstance(thresholds, int | np.integer):
        check_count("thresholds", cast(int, thresholds), most=MOST_THRESHOLDS)
        return np.arange(1, int(thresholds) + 1) / (int(thresholds) + 1)
    try:
        values = np.asarray(thresholds, np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or not len(values) or np.isnan(values).any():
        raise InputError(
            f'{option("thresholds")} takes "all", a count such as 9, or a list such as [0.3, 0.5].',
            "bad-option",
        )
    return np.unique(values) + 0.0


def model_columns(models: Any, names: Sequence[str]) -> pd.DataFrame:
    """Return the per-model columns, with a row for each name, in that order."""
    if models is None:
        return pd.DataFrame(index=names)
    frame = open_table(models).frame
    if isinstance(models, Mapping) and set(names) <= set(map(str, models)):  # {model: {column: value}}
        frame = frame.T.infer_objects()
    for column in frame.columns:
        if plain_name(column) in ("candidate", "model", "name") and set(names) <= set(
            map(str, frame[column])
        ):
            frame = frame.set_index(column)
            break
    else:
        if (
            isinstance(frame.index, pd.RangeIndex)
            and len(frame) == len(names)
            and not isinstance(models, pd.DataFrame)
        ):
            frame = frame.set_axis(names)  # {column: [a value for each model]}
    frame = frame.set_axis(frame.index.map(str))
    rows = Counter(frame.index)
    if odd := [quoted(name) for name in names if rows[name] != 1]:
        raise InputError(
            f"{option('models')} needs exactly one row for {listed(odd, len(odd))}. "
            'Put the models\' names in its index, or in a column called "model".',
            "bad-option",
        )
    return frame.loc[list(names)]
