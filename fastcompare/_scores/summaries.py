"""Finds the rows or columns that summarise the others: by English names, and by values in any language.

A line is a row or a column. By value, it is a summary if it equals a statistic of other lines to within
rounding, in so many cells that chance is no likely cause.
"""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, listed, quoted
from fastcompare._files.table import Table
from fastcompare._names import is_named
from fastcompare._scores.columns import counts_up
from fastcompare._scores.runs import Floats, RawScores, medians

SUMMARY = re.compile(
    r"((grand|overall) )?(average|avg|mean|median|totals?|sum|std|stdev|std dev|sd|overall)"
    r"( (rank|score|accuracy)s?)?"
    r"|rank|wins|mittelwert|durchschnitt|summe|gesamt|moyenne|promedio|平均|合計"
)
_WORD = "(average|avg|mean|median|total|overall)"
LIKE_A_SUMMARY = re.compile(rf"all|{_WORD} .*|.* {_WORD}")
SUMMARY_FIXES = (
    Fix("To leave out the rows that are no data", {"summary_rows": "drop"}),
    Fix("If they are data", {"summary_rows": "keep"}),
)
MOST_LINES = 1000  # longer tables are judged by their names alone
_END_LINES = 4
_MOST_CELLS = 48
_CHANCE, _CHANCE_OF_LAST, _CHANCE_OF_ONE_CELL = 1e-5, 0.02, 1e-3
_STATISTICS = ("mean", "sum", "median", "standard deviation", "standard deviation", "maximum", "minimum")
_BY_NAME = "its name is that of a summary"


def summary_rows(values: NDArray[Any], names: pd.Index, better: str | None) -> dict[int, str]:
    """Return the position of each row of scores that is no dataset, with the reason."""
    n = len(names)
    reasons = {}
    if names.dtype.kind not in "iuf":
        first, last = names[:MOST_LINES].tolist(), names[-_END_LINES:].tolist()
        judged = dict(enumerate(first)) | dict(enumerate(last, n - len(last)))
        reasons = {i: _BY_NAME for i, name in judged.items() if is_named(name, SUMMARY)}
        if is_named(last[-1], LIKE_A_SUMMARY) and not any(
            is_named(name, LIKE_A_SUMMARY) for name in last[-3:-1]
        ):
            reasons[n - 1] = _BY_NAME
    by_value = summary_by_value(values, names, "rows") | _tally_at_foot(values)
    if better == "higher" and n <= MOST_LINES:
        # By their medians, as one column on another scale does not make its rows so.
        odd = past_the_bound(medians(sampled_cells(values).T)[:, None], 2 / 3)
        by_value = by_value or dict.fromkeys(odd, "it is on another scale than the scores")
    return _with_rows_beneath(by_value, n) | reasons


def datasets_to_keep(
    raw: RawScores, better: str | None, choice: str | None
) -> tuple[NDArray[np.bool_], tuple[str, ...]]:
    """Refuse a summary among the datasets or, if so asked, mark the others. Also return what to note."""
    is_kept = np.ones(len(raw.datasets), bool)
    means, names = raw.means(), raw.datasets
    while choice != "keep" and (reasons := summary_rows(means, names, better)):
        if choice != "drop":
            raise InputError(describe_summaries(reasons, raw.datasets), "summary-rows", SUMMARY_FIXES)
        is_kept[np.flatnonzero(is_kept)[list(reasons)]] = False  # and look again, as one may hide another
        means, names = np.delete(means, list(reasons), axis=0), raw.datasets[is_kept]
        if not is_kept.any():
            raise InputError("Every dataset looks like a summary.", "summary-rows", SUMMARY_FIXES[1:])
    if is_kept.all():
        return is_kept, ()
    dropped = raw.datasets[~is_kept]
    return is_kept, (f"Left out the summary {listed(map(quoted, dropped), len(dropped))}.",)


def describe_summaries(reasons: dict[int, str], names: pd.Index) -> str:
    """Say which rows look like no datasets, and why."""
    first, *others = sorted(reasons)
    also = f" So do {listed(map(quoted, names[others]), len(others))}." if others else ""
    return f"{quoted(names[first])} looks like no dataset: {reasons[first]}.{also}"


def without_foot(table: Table, choice: str | None) -> Table:
    """Refuse or drop the summaries at the foot of any table, or of each of its files."""
    if choice == "keep" or len(table.frame) < 2:
        return table
    frame, ends = table.frame.iloc[:, : 2 * _MOST_CELLS], table.file_ends()
    parts = list(pairwise([0, *ends]))
    if len(parts) > 1:  # to judge the values of hundreds of files would take longer than reading them
        last_names = _row_names(frame.take(np.subtract(ends, 1)))
        parts = [part for part, name in zip(parts, last_names, strict=True) if is_named(name, SUMMARY)]
    dropped: list[int] = []
    for start, end in parts:
        start = max(start, end - MOST_LINES)
        if not (summary := _first_summary(frame.iloc[start:end])):
            continue
        row, name, reason = summary
        if choice != "drop":
            cause = f"{quoted(name)} in {table.row_place(start + row)} looks like a summary: {reason}."
            raise InputError(cause, "summary-rows", SUMMARY_FIXES)
        dropped += range(start + row, end)
    if not dropped:
        return table
    note = f"Left out the summary in {listed(map(table.row_place, dropped), len(dropped))}."
    kept = table.frame.take(np.delete(np.arange(len(frame)), dropped))
    return table.with_frame(kept).retyped().with_notes(note)


def _first_summary(frame: pd.DataFrame) -> tuple[int, str, str] | None:
    """Return the position at which a frame's data ends, with that row's name and the reason."""
    n, names = len(frame), _row_names(frame)
    first = n
    while first > 1 and is_named(names[first - 1], SUMMARY):
        first -= 1
    # A model called "Mean" has rows further up as well.
    reasons = (
        {first: _BY_NAME} if first < n and not any(is_named(name, SUMMARY) for name in names[:first]) else {}
    )
    if n < MOST_LINES and any(names):
        measures = [cells for _, cells in frame.items() if cells.dtype.kind in "iuf" and not counts_up(cells)]
        if len(measures) > 1:
            values = np.column_stack([cells.to_numpy(np.float64, na_value=np.nan) for cells in measures])
            by_value = summary_by_value(values, names, "rows")
            reasons |= {i: why for i, why in by_value.items() if i >= max(2, n - _END_LINES)}
    return (min(reasons), names[min(reasons)], reasons[min(reasons)]) if reasons else None


def _row_names(frame: pd.DataFrame) -> pd.Index:
    """Name each row by its first text, or else by its index."""
    names = np.array([name if isinstance(name, str) else "" for name in frame.index], object)
    textual = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind in "OUS"]
    for j in reversed(textual[:3]):
        cells = frame.iloc[:, j].to_numpy(object, na_value="")
        names = np.where([isinstance(cell, str) and bool(cell) for cell in cells], cells, names)
    return pd.Index(names, dtype=object)


def _with_rows_beneath(reasons: dict[int, str], n_rows: int) -> dict[int, str]:
    """Add what follows a summary at the foot: a spread or a count, which no formula gives away."""
    first = min((i for i in reasons if i >= max(2, n_rows - _END_LINES)), default=n_rows)
    return dict.fromkeys(range(first, n_rows), "it stands under a summary") | reasons


def _tally_at_foot(values: NDArray[Any]) -> dict[int, str]:
    """Find a last row of mean ranks, or of wins, under scores that are neither."""
    n, k = values.shape
    if n < 4 or not 2 <= k <= MOST_LINES or not 1 < values[-1].max() <= max(n, k):
        return {}
    last, others = values[-1], values[-_MOST_CELLS:-1]
    if ((others > 1) & (others <= k)).any() or (others > np.floor(others)).mean() < 0.8:
        return {}
    if last.min() >= 1 and abs(last.sum() - k * (k + 1) / 2) <= min(0.005 * k, 0.5):
        return {n - 1: "its values add up as mean ranks do"}
    if (last == np.floor(last)).all() and n - 1 <= last.sum() < 1.5 * n:
        return {n - 1: "its values add up as counts of wins do"}
    return {}


def sampled_cells(lines: NDArray[Any]) -> Floats:
    """Return evenly spaced cells of each line, with infinite ones as gaps."""
    if lines.shape[1] > _MOST_CELLS:
        lines = lines[:, np.linspace(0, lines.shape[1] - 1, _MOST_CELLS).astype(np.intp)]
    sample = lines.astype(np.float64)
    sample[np.isinf(sample)] = np.nan
    return sample


def past_the_bound(lines: NDArray[Any], share: float) -> list[int]:
    """Return the lines that go far above 1 or 100, where this share or more stay within it."""
    lines = sampled_cells(lines)
    tops = np.fmax.reduce(lines, axis=1)
    for bound in (1, 100) if not (lines < 0).any() else ():
        is_within = tops <= bound
        rest = lines[is_within]
        if is_within.mean() >= share and medians(tops[is_within]) > bound / 4 and (rest % 1 > 0).mean() > 0.5:
            return np.flatnonzero(tops >= 1.5 * bound).tolist()
    return []


def summary_by_value(lines: NDArray[Any], names: pd.Index, noun: str) -> dict[int, str]:
    """Return the first line that is a statistic of those before it, after it or all around it."""
    n = len(lines)
    if not 3 <= n <= MOST_LINES or lines.shape[1] < 2:
        return {}
    lines = sampled_cells(lines)
    with np.errstate(all="ignore"):
        tolerances = _tolerances(lines)
        mean_of_rest = (np.nansum(lines, axis=0) - lines) / ((lines == lines).sum(axis=0) - 1)
        is_mean_of_rest = ~(abs(lines - mean_of_rest) > tolerances).any(axis=1)
        positions = np.arange(n)
        trials = [(i, positions < i) for i in range(max(2, n - _END_LINES), n)]
        trials += [(i, positions > i) for i in range(min(_END_LINES, n - 2))]
        trials += [(i, positions != i) for i in np.flatnonzero(is_mean_of_rest)[:_END_LINES].tolist()]
        tried, are_others = map(np.array, zip(*trials, strict=True))
        # These are trials × statistics × cells.
        statistics = _statistics(np.where(are_others.T[:, :, None], lines[:, None], np.nan)).swapaxes(0, 1)
        errors = abs(lines[tried, None] - statistics)
        slack = np.repeat(tolerances[tried, None], len(_STATISTICS), axis=1)
        slack[:, 1] *= np.sqrt(are_others.sum(axis=1))[:, None]  # in a sum, the rounding of each term adds up
        for trial, kind in np.argwhere(~(errors > slack).any(axis=2)).tolist():
            i, others = int(tried[trial]), lines[are_others[trial]]
            is_likely = noun == "rows" and i == n - 1 and kind < 3 and _ends_no_series(names)
            chance = _chance_of_match(errors[trial, kind], slack[trial, kind], others)
            if chance < (_CHANCE_OF_LAST if is_likely else _CHANCE) and not _is_innocent(
                lines, i, others, kind
            ):
                return {i: f"its values are the {_STATISTICS[kind]} of the other {noun}"}
    return {}


def _statistics(lines: Floats) -> Floats:
    """Return each of `_STATISTICS` for each cell, skipping gaps as spreadsheets do."""
    is_known = lines == lines
    count, total = is_known.sum(axis=0), lines.sum(axis=0, where=is_known)
    squares = np.square(lines - total / count).sum(axis=0, where=is_known)
    spreads = np.sqrt(squares / count), np.sqrt(squares / (count - 1))
    return np.array(
        [total / count, total, medians(lines), *spreads, np.fmax.reduce(lines), np.fmin.reduce(lines)]
    )


def _tolerances(lines: Floats) -> Floats:
    """Allow for the rounding of each number, and of those that it might summarise."""
    scaled = lines * 10.0 ** np.arange(7)[:, None, None]
    is_whole = (abs(scaled - np.rint(scaled)) <= 1e-7 * abs(scaled)) & (abs(scaled) < 1e6)
    # The value of each number's last decimal place, down to single precision.
    units = np.where(is_whole.any(axis=0), 10.0 ** -is_whole.argmax(axis=0), 1e-6 * abs(lines))
    # A round number alone shows too few decimals, so its line and its column say how it was written.
    return (np.minimum(units, medians(units.T)[:, None]) + medians(units)) * 0.5001


def _chance_of_match(errors: Floats, slack: Floats, others: Floats) -> float:
    """Return about how often a line like the others would come this close to a statistic of them."""
    is_compared = errors == errors
    others = others[:, is_compared]
    windows = slack[is_compared] * (2 if (2 * errors > slack).any() else 1)
    if len(windows) < 2:
        return 1.0
    # Cells rise and fall together, so a match counts only for what the cell before does not explain.
    spreads = np.fmin(_statistics(others)[4], [np.nan, *_statistics(np.diff(others, axis=1))[4]])
    # Scores are often counts over a few cases, so even an exact match in one cell may be chance.
    chances = np.maximum(windows / (spreads * np.sqrt(2 * np.pi)), _CHANCE_OF_ONE_CELL)
    telling = chances[chances < 0.25]
    return float(telling.prod()) if len(telling) > 1 or len(others) > 3 else 1.0


def _is_innocent(lines: Floats, i: int, others: Floats, kind: int) -> bool:
    """Say whether a match has a plain cause: evenly spaced lines, a twin, or a ceiling on the scores."""
    if 0 < i < len(lines) - 1 and np.allclose(2 * lines[i], lines[i - 1] + lines[i + 1], rtol=1e-9, atol=0):
        return True
    if _STATISTICS[kind] not in ("median", "maximum", "minimum"):
        return False
    has_twin = (others == lines[i]).mean(axis=1).max() > 0.8
    is_varied = len(np.unique(lines[i])) >= max(2 if _STATISTICS[kind] == "median" else 4, lines.shape[1] / 2)
    return bool(has_twin or not is_varied)


def _ends_no_series(names: pd.Index) -> bool:
    """Say whether the last name continues no series such as t1, t2, t3."""
    *others, last = (re.sub(r"\d+", "", str(name)) for name in names[-20:])
    return bool(last) and last not in others
