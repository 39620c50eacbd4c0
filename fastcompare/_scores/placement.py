"""Says which dataset, fold and candidate each score of a table belongs to, and lays the scores out so."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import InputError, named_columns, option, quoted
from fastcompare._files.table import Table
from fastcompare._names import plain_name
from fastcompare._scores.columns import fold_and_seed_columns
from fastcompare._scores.repeats import check_can_average, first_clash, repeated_rows
from fastcompare._scores.roles import Roles
from fastcompare._scores.rows import INDEX, by_column, key_codes, sorted_codes
from fastcompare._scores.runs import Codes, RawScores, starts
from fastcompare._scores.searches import check_one_stage, check_trials_match

_MOST_SPELLINGS, _ORDERING_COLUMNS = 1000, 16


def from_columns(table: Table, roles: Roles, values: NDArray[Any], resolution: float) -> RawScores:
    """Lay out a table whose score columns, given as `values`, are its candidates or its datasets."""
    frame, spread = table.frame, pd.Index(roles.scores.array, name=roles.scores.index.name)
    rows = np.arange(len(frame))
    keys = roles.candidates or roles.datasets
    owners, names = key_codes(table, keys) if keys else (rows, frame.index)
    names = names.rename(None) if names.name == INDEX else names
    if roles.candidates:
        check_one_stage(frame)
        datasets = np.arange(len(spread))

        def place_turned(dataset: int, candidate: int) -> str:
            return table.cell_place(candidate, roles.scores.index[dataset])

        return RawScores(values.T, resolution, datasets, datasets, spread, names, place_turned)

    order = rows
    if len(names) < len(frame):
        check_can_average(table, roles, owners)
        if not roles.average:
            raise repeated_rows(
                table, roles, owners, f"the dataset {quoted(names[owners[first_clash(owners)[0]]])}"
            )
        # Runs go by their names, or else their scores, so that the order of rows changes no mean.
        folds, seeds = fold_and_seed_columns(frame.drop(columns=roles.columns), ())
        by_name = np.argsort(np.asarray(spread.astype(str), str))[:_ORDERING_COLUMNS]
        order = np.lexsort((*values[:, by_name].T, sorted_codes(frame, folds + seeds), owners))
        values, owners = values[order], owners[order]

    def place(row: int, candidate: int) -> str:
        return table.cell_place(order[row], roles.scores.index[candidate])

    return RawScores(values, resolution, rows, owners, names, spread, place)


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the rows of a long table go: each one's fold and candidate, and each fold's dataset."""

    table: Table
    folds: Codes
    columns: Codes
    owners: Codes
    datasets: pd.Index
    candidates: pd.Index

    @cached_property
    def cells(self) -> Codes:
        """Each row's fold and candidate as one number."""
        return self.folds * len(self.candidates) + self.columns

    @cached_property
    def counts(self) -> Codes:
        """The number of rows for each fold and candidate."""
        shape = len(self.owners), len(self.candidates)
        _check_filled(len(self.folds), shape)
        return np.bincount(self.cells, minlength=shape[0] * shape[1]).reshape(shape)

    def divided(self, labels: Codes) -> "Placement":
        """Split each fold into one for each label."""
        width = len(labels)
        folds, keys = pd.factorize(self.folds * width + labels, sort=True)
        return replace(self, folds=folds, owners=self.owners[keys // width])

    def spread(self, scores: NDArray[Any], resolution: float, column: Hashable) -> RawScores:
        """Lay out one of the table's columns as runs × candidates."""
        cells, expected = self.cells, None
        depths = self.counts.max(axis=1)
        folds = np.repeat(np.arange(len(depths)), depths)
        shape = len(folds), len(self.candidates)
        if len(folds) > len(depths):
            _check_filled(len(scores), shape)
            firsts = starts(folds)
            cells = (firsts[self.folds] + _places_by_value(cells, scores)) * shape[1] + self.columns
            expected = (np.arange(len(folds)) - firsts[folds])[:, None] < np.maximum(self.counts, 1)[folds]
        is_full = len(scores) == shape[0] * shape[1]
        if not is_full and scores.dtype.kind != "f":
            raise InputError(
                "Some scores are missing, and the rest are integers too large to hold beside gaps.",
                "bad-value",
            )
        values = np.empty(shape, scores.dtype) if is_full else np.full(shape, np.nan)
        values.ravel()[cells] = scores

        def place(row: int, candidate: int) -> str:
            there = np.flatnonzero(cells == row * shape[1] + candidate)
            if len(there):
                return self.table.row_place(there[0])
            other = self.table.row_place(int(np.argmax(self.folds == folds[row])))
            return self._stray_name() or f"others have one, as in {other}"

        return RawScores(
            values, resolution, folds, self.owners, self.datasets, self.candidates, place, expected, column
        )

    def _stray_name(self) -> str | None:
        """Point to a name that only one row has, and that is like another: a gap is often a misspelling."""
        for codes, names in (self.owners[self.folds], self.datasets), (self.columns, self.candidates):
            counts = np.bincount(codes)
            if counts.min() > 1 or np.median(counts) <= 2:
                continue
            usual = [plain_name(name) for name in names[counts > 1][:_MOST_SPELLINGS]]
            for code in np.flatnonzero(counts == 1)[:3]:
                if get_close_matches(plain_name(names[code]), usual, 1, 0.8):
                    place = self.table.row_place(int(np.argmax(codes == code)))
                    return f"only {place} has {quoted(names[code])}: is it misspelt?"
        return None


def place_rows(table: Table, roles: Roles, allow_blanks: bool = False, workers: int | None = 1) -> Placement:
    """Place the rows of a long table, dividing each dataset into its folds if it has several rows."""
    frame = table.frame
    numbered = partial(key_codes, table, allow_blanks=allow_blanks)
    (rows, datasets), (columns, candidates) = by_column(
        numbered, [roles.datasets, roles.candidates], len(frame), workers
    )
    check_one_stage(frame, columns)
    check_trials_match(frame, roles.candidates, columns)
    whole = Placement(table, rows, columns, np.arange(len(datasets)), datasets, candidates)
    if whole.counts.max() == 1:
        return whole

    check_can_average(table, roles, whole.cells)
    folds, seeds = fold_and_seed_columns(frame, roles.columns)
    by_fold = whole.divided(sorted_codes(frame, folds)) if folds else whole
    if not (roles.average or (roles.average_folds and by_fold.counts.max() == 1)):
        cells = by_fold.cells if roles.average_folds else whole.cells
        i = first_clash(cells)[0]
        what = f"a score for {quoted(candidates[columns[i]])} on {quoted(datasets[rows[i]])}"
        raise repeated_rows(table, roles, cells, what)
    if by_fold.counts.max() == 1:
        return by_fold

    if seeds:
        seed_codes = sorted_codes(frame, seeds)
        by_seed = by_fold.divided(seed_codes)
        # Seeds that every candidate shares are paired, as folds are.
        if _are_shared(by_fold, seed_codes) and by_seed.counts.max() == 1:
            return by_seed
        _refuse_doubled(by_seed, roles, folds + seeds)
    elif folds or roles.over_folds:
        _refuse_doubled(by_fold, roles, folds or roles.datasets)
    else:
        _refuse_unnamed_folds(whole, roles)
    return by_fold


def _refuse_unnamed_folds(whole: Placement, roles: Roles) -> None:
    """Refuse a candidate that lacks rows on only some datasets, where a counter may number folds."""
    counts, frame = whole.counts, whole.table.frame
    is_full = counts == counts.max(axis=1, keepdims=True)
    is_short = ~is_full & (counts > 0) & (is_full & (counts > 1)).any(axis=0)
    for name in frame.columns.difference(roles.columns, sort=False) if is_short.any() else ():
        is_counter = frame[name].dtype.kind in "iu" and frame[name].nunique() == counts.max()
        if is_counter and whole.divided(sorted_codes(frame, [name])).counts.max() == 1:
            row, column = np.argwhere(is_short)[0]
            raise InputError(
                f"{quoted(whole.candidates[column])} lacks a {quoted(name)} that others have on "
                f'{quoted(whole.datasets[row])}. Rename that column: to "fold" if every candidate must have '
                'each, or to "run" if it need not.',
                "missing-scores",
            )


def _refuse_doubled(placed: Placement, roles: Roles, labels: Sequence[Hashable]) -> None:
    """Refuse a fold or seed that a candidate has more often than its others, for no visible reason."""
    frame, k = placed.table.frame, len(placed.candidates)
    owners = np.zeros_like(placed.owners) if roles.over_folds else placed.owners
    _, cells, counts = np.unique(placed.cells, return_inverse=True, return_counts=True)
    on_dataset = pd.Series(counts[cells]).groupby(owners[placed.folds] * k + placed.columns)
    fills_the_count = on_dataset.transform("size").to_numpy() == np.bincount(owners)[owners[placed.folds]]
    is_surplus = counts[cells] > np.where(fills_the_count, 1, on_dataset.transform("min"))
    if not is_surplus.any():
        return
    rest = frame.drop(columns=roles.columns)
    settings = [name for name in rest if sorted_codes(rest, [name]).max() < len(rest) / 2]
    # One fold twice and another absent is a wrong label, whatever else differs between the two rows.
    is_mislabelled = fills_the_count & (on_dataset.transform("min").to_numpy() == 1)
    keys = cells * len(rest) + np.where(is_mislabelled, 0, sorted_codes(rest, settings))
    # Where a candidate has twins on every fold, they are seeds with no label, and may differ in number.
    alike = pd.Series(keys).groupby(keys).transform("size").groupby(on_dataset.ngroup())
    fewest = alike.transform("min").to_numpy()
    surplus = np.flatnonzero(is_surplus & ((fewest == 1) | (fewest == alike.transform("size").to_numpy())))
    if not pd.Index(keys[surplus]).is_unique:
        first, second = surplus[list(first_clash(keys[surplus]))]
        name, dataset = placed.candidates[placed.columns[first]], placed.owners[placed.folds[first]]
        free = next((name for name in ("run", "seed") if name not in frame), "trial")
        raise InputError(
            f"Both {placed.table.row_place(first)} and {placed.table.row_place(second)} hold the same fold "
            f"or run of {quoted(name)} on {quoted(placed.datasets[dataset])}, going by "
            f"{named_columns(labels)}. If one is a copy or is mislabelled, remove or correct it: it would "
            f"count twice. If they are separate runs, number them in a new column {quoted(free)}.",
            "repeated-rows",
        )


def _are_shared(placed: Placement, seeds: Codes) -> bool:
    """Say whether each candidate that is on a fold has as many rows there as the fold has seeds."""
    n_seeds = np.bincount(pd.unique(placed.folds * len(seeds) + seeds) // len(seeds))
    return bool(((placed.counts == 0) | (placed.counts == n_seeds[:, None])).all())


def _places_by_value(cells: Codes, scores: NDArray[Any]) -> Codes:
    """Number each cell's rows by score, so that its mean has the same bits in any order of rows."""
    order = np.lexsort((scores, cells))
    firsts = starts(cells[order])
    places = np.empty_like(cells)
    places[order] = np.arange(len(cells)) - np.repeat(firsts, np.diff(firsts, append=len(cells)))
    return places


def _check_filled(n_scores: int, shape: Sequence[int]) -> None:
    """Refuse, before it takes any memory, a large table that would be almost all gaps."""
    if shape[0] * shape[1] - n_scores > min(10**8, max(10**6, 100 * n_scores)):
        raise InputError(
            f"{n_scores:,} scores would leave {shape[0]:,} rows × {shape[1]:,} candidates almost empty. "
            f"Check that {option('dataset')} and {option('candidate')} name the right columns.",
            "too-large",
        )


def resolution_of(dtypes: Iterable[Any]) -> float:
    """Return the machine epsilon of the coarsest of these types, or 0 if all are integers."""
    sizes = [
        getattr(dtype, "itemsize", 8) if dtype.kind == "f" else 8
        for dtype in set(dtypes)
        if dtype.kind not in "biu"
    ]
    return float(np.finfo(f"f{min(*sizes, 8)}").eps) if sizes else 0.0
