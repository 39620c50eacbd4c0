"""Each candidate's scores on each block (a dataset or a fold) of a long table, for a front."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from fastcompare._errors import Fix, InputError, counted, option, quoted
from fastcompare._files.table import Table
from fastcompare._scores.aggregate import combine, dataset_scales, dominant_in_groups, prepared
from fastcompare._scores.columns import fold_and_seed_columns
from fastcompare._scores.gaps import GapRule, GapTally, Settled, gap_fixes, race_error, settle
from fastcompare._scores.placement import Placement, place_rows
from fastcompare._scores.reshape import Reshape
from fastcompare._scores.roles import Roles
from fastcompare._scores.rows import by_column, compound_name, first_rows, in_group, members, sorted_codes
from fastcompare._scores.runs import EPSILON, Codes, Floats, Mask, RawScores
from fastcompare._scores.summaries import datasets_to_keep

_MOST_NOTES = 8


@dataclass(frozen=True)
class Averaging:
    """The options that say how a long table becomes a row for each candidate."""

    candidates: tuple[Hashable, ...]
    datasets: tuple[Hashable, ...]
    aggregate: Mapping[Hashable, str]
    missing: str | None
    baseline: Hashable | None
    summary_rows: str | None
    reshape: Reshape


@dataclass(eq=False)
class Blocks:
    """Each column's blocks × candidates: NaN for a candidate that is left out, 0 past its group's blocks.

    `names` are those of all groups' blocks. `dominant` gives the dataset, and its share, for each column
    whose plain mean one dataset's scale decides.
    """

    scores: dict[Hashable, Floats]
    groups: Codes
    n_blocks: Codes
    left_out: Mask
    names: list[Hashable] = field(default_factory=list)
    n_runs: tuple[int, int] = (1, 1)
    dominant: dict[Hashable, tuple[Hashable, float]] = field(default_factory=dict)
    tally: GapTally = field(default_factory=GapTally)
    notes: tuple[str, ...] = ()

    def on_one_scale(self, name: Hashable) -> Floats:
        """Return a column's means as they would be if a typical score were 1 on every dataset."""
        scores = self.scores[name].copy()
        for group in members(self.groups):
            scales = dataset_scales(scores[:, group])[:, None]
            scores[:, group] /= np.where(scales > 0, scales, np.median(scales) or 1)
        return combine(np.ones((1, len(scores))), scores, self.n_blocks, "mean")[0]


@dataclass(frozen=True, eq=False)
class _Batch:
    """Some rows of the table, placed: one group's, or those of all groups side by side."""

    group: str | None
    rows: Codes | slice
    placed: Placement

    def first_rows(self, codes: Codes) -> Codes:
        """Return the table's first row with each code. The codes are numbered in order of appearance."""
        firsts = first_rows(codes[: codes.argmax() + 1])
        return firsts if isinstance(self.rows, slice) else self.rows[firsts]


@dataclass(frozen=True, eq=False)
class Layout:
    """A long table's rows, placed. The candidates are numbered in the order of their groups and names."""

    table: Table
    roles: Roles
    batches: list[_Batch]
    slots: list[Codes]  # by batch: the number of each of its candidates
    by_name: list[Codes]  # by batch: the place of each of its datasets among all, sorted
    firsts: Codes  # each candidate's first row
    heads: pd.DataFrame  # and a copy of its cells
    leaders: Codes  # for each row, the first of its candidate


def lay_out(table: Table, roles: Roles, is_plain: bool, workers: int | None) -> Layout:
    """Place each group's rows. Only a table that `is_plain`, with no gap or baseline, may be one batch."""
    frame = table.frame
    if roles.groups:
        groups = sorted_codes(frame, roles.groups)
        batches = _as_one_batch(table, roles, groups, workers) if is_plain and roles.datasets else []
        batches = batches or _group_by_group(table, roles, groups)
    else:
        batches = [_Batch(None, slice(None), place_rows(table, roles, True, workers))]

    def by_batch(codes: Codes, rows: list[Codes]) -> list[Codes]:
        return np.split(codes, np.cumsum(list(map(len, rows)))[:-1])

    rows = [batch.first_rows(batch.placed.owners[batch.placed.folds]) for batch in batches]
    datasets = frame[list(roles.datasets)].take(np.concatenate(rows))
    by_name = by_batch(sorted_codes(datasets, roles.datasets), rows)
    rows = [batch.first_rows(batch.placed.columns) for batch in batches]
    leaders = np.empty(len(frame), np.intp)
    for batch, firsts in zip(batches, rows, strict=True):
        leaders[batch.rows] = firsts[batch.placed.columns]
    heads = frame.take(firsts := np.concatenate(rows))
    slots = sorted_codes(heads, [*roles.groups, *roles.candidates])
    order = first_rows(slots)
    heads = heads.take(order).reset_index(drop=True).copy()
    return Layout(table, roles, batches, by_batch(slots, rows), by_name, firsts[order], heads, leaders)


def gather_blocks(
    layout: Layout,
    columns: Mapping[Hashable, Floats],
    averaging: Averaging,
    objectives: Mapping[Hashable, str],
    raced: bool,
    workers: int | None,
) -> Blocks:
    """Lay out the columns that vary within a candidate."""
    frame, roles = layout.table.frame, layout.roles
    n_blocks, n_candidates = max(map(len, layout.by_name)), len(layout.firsts)
    if n_blocks * n_candidates > max(10**7, 20 * len(frame)):
        raise InputError(
            f"The candidates share almost no datasets. Check the column in {option('dataset')}.", "too-large"
        )
    blocks = Blocks(
        {name: np.zeros((n_blocks, n_candidates)) for name in columns},
        sorted_codes(layout.heads, roles.groups),
        np.zeros(n_candidates, np.intp),
        np.zeros(n_candidates, bool),
    )
    is_unlabelled = not (roles.datasets or any(fold_and_seed_columns(frame, roles.columns)))
    # An objective that describes the candidates has no empty cell, but a missing row is still its gap.
    laid_out = dict.fromkeys(objectives, np.zeros(len(frame))) | dict(columns)
    judged: dict[tuple[Hashable, ...], tuple[Mask, tuple[str, ...]]] = {}
    better = next(iter(objectives.values()))
    notes: list[str] = []
    n_runs: list[int] = []

    def add(batch: _Batch, slots: Codes, places: Codes) -> None:
        placed = batch.placed
        for_each = partial(by_column, n_rows=len(placed.columns), workers=workers)
        if raced and not placed.counts.all():
            raise race_error()
        if is_unlabelled:
            _check_even(placed)
        spread = for_each(
            lambda name: placed.spread(laid_out[name][batch.rows], EPSILON, name), list(laid_out)
        )
        names = tuple(placed.datasets.tolist())
        if names not in judged:  # groups with the same datasets have the same summaries among them
            judged[names] = datasets_to_keep(spread[0], better, averaging.summary_rows)
        is_kept, dropped = judged[names]
        raws = {raw.score: raw.of_datasets(is_kept) for raw in spread}
        settled, left_out = _settled(raws, averaging, objectives, roles.over_folds)
        first = settled.columns[0]
        order = np.argsort(places[placed.datasets.get_indexer(first.datasets)])
        blocks.n_blocks[slots], blocks.left_out[slots] = len(order), left_out
        in_order = np.argsort(slots)  # so that a sample of the candidates does not follow the rows' order
        groups = [in_order[group] for group in members(blocks.groups[slots[in_order]])]

        def store(name: Hashable) -> tuple[int, float] | None:
            means, behind = _means(settled, raws[name], objectives, left_out)
            how = averaging.aggregate.get(name)
            for group in groups if how == "rank" else [slice(None)]:
                ready = prepared(
                    means[:, group], how or "mean", name, None if behind is None else behind[:, group]
                )
                blocks.scores[name][: len(order), slots[group]] = ready[order]
            return None if how or roles.over_folds else dominant_in_groups(means, groups, name)

        for name, dominant in zip(columns, for_each(store, list(columns)), strict=True):
            if dominant:
                blocks.dominant.setdefault(name, (first.datasets[dominant[0]], dominant[1]))
        blocks.names += first.datasets.tolist()
        blocks.tally += settled.tally
        n_runs.extend(first.run_counts())
        prefix = "" if batch.group is None else f"{batch.group}: "
        notes.extend(prefix + note for note in (*dropped, *settled.notes))

    for batch, slots, places in zip(layout.batches, layout.slots, layout.by_name, strict=True):
        with in_group(batch.group):
            add(batch, slots, places)
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"Other groups have {counted(len(notes) - _MOST_NOTES, 'such note')}."]
    blocks.scores = {name: scores[: blocks.n_blocks.max()] for name, scores in blocks.scores.items()}
    return replace(
        blocks, names=list(dict.fromkeys(blocks.names)), n_runs=(min(n_runs), max(n_runs)), notes=tuple(notes)
    )


def _group_by_group(table: Table, roles: Roles, row_groups: Codes) -> list[_Batch]:
    batches = []
    for rows in members(row_groups):
        group = table.with_frame(table.frame.take(rows))
        name = compound_name(group.frame[column].iloc[0] for column in roles.groups)
        with in_group(name):
            batches.append(_Batch(name, rows, place_rows(group, roles, allow_blanks=True)))
    return batches


def _as_one_batch(table: Table, roles: Roles, groups: Codes, workers: int | None) -> list[_Batch]:
    """Place all groups' candidates side by side if none lacks a row, which is far faster for many groups."""
    datasets = sorted_codes(table.frame, roles.datasets)
    width = datasets.max() + 1
    if len(pd.unique(groups * width + datasets)) < width * (groups.max() + 1):
        return []
    together = replace(roles, candidates=list(dict.fromkeys([*roles.groups, *roles.candidates])))
    try:
        placed = place_rows(table, together, True, workers)
    except InputError:  # which may not hold within a group, and otherwise is raised there, with its name
        return []
    return [_Batch(None, slice(None), placed)] if placed.counts.all() else []


def _settled(
    raws: dict[Hashable, RawScores],
    averaging: Averaging,
    objectives: Mapping[Hashable, str],
    over_folds: bool,
) -> tuple[Settled, Mask]:
    """Settle the objectives' gaps. Also mark the candidates to leave out, which stay as unscored rows."""
    drops = averaging.missing in (None, "drop-candidates")
    rule = GapRule("keep" if drops else str(averaging.missing), averaging.baseline, over_folds)
    settled = settle([raws[name] for name in objectives], list(objectives.values()), rule)
    absent = [mask for mask in settled.absent if mask is not None]
    if not drops:
        never_scored = [np.zeros(len(settled.n_missing), bool), *(mask.all(axis=0) for mask in absent)]
        return settled, np.logical_or.reduce(never_scored)
    left_out = settled.n_missing > 0
    if averaging.missing is None and 2 * left_out.sum() > len(left_out):
        anywhere = np.logical_or.reduce(absent)
        row = int(anywhere.sum(axis=1).argmax())
        raise InputError(
            f"{left_out.sum():,} of the {len(left_out):,} candidates lack a score, {anywhere[row].sum():,} "
            f"of them on {quoted(settled.columns[0].datasets[row])}. Why are scores missing?",
            "missing-scores",
            gap_fixes(rule, not anywhere.any(axis=1).all(), not left_out.all()),
        )
    tally = replace(settled.tally, missing="drop-candidates", n_left_out=int(left_out.sum()))
    notes = (
        (*settled.notes, "A candidate with a missing score has no mean.") if left_out.any() else settled.notes
    )
    return replace(settled, tally=tally, notes=notes), left_out


def _means(
    settled: Settled, raw: RawScores, objectives: Mapping[Hashable, str], left_out: Mask
) -> tuple[Floats, Floats | None]:
    """Return a column's datasets × candidates, and ±inf where a score must rank last."""
    behind = None
    if raw.score not in objectives:
        raw = settled.beside(raw)
        gaps = raw.gaps()
        means = raw.means() if gaps is None else np.where(raw.on_dataset(gaps), np.nan, raw.means())
    else:
        column = list(objectives).index(raw.score)
        means, absent = settled.means(column), settled.absent[column]
        if absent is not None and settled.tally.missing == "rank-last":  # it takes the dataset's worst score
            worse, last = (np.fmin, -np.inf) if objectives[raw.score] == "higher" else (np.fmax, np.inf)
            means, behind = (
                np.where(absent, worse.reduce(means, axis=1, keepdims=True), means),
                np.where(absent, last, 0),
            )
    # One gap voids them all, or a resample that missed it would average over the easy rest.
    is_void = np.isnan(means).any(axis=0) | (left_out & (raw.score in objectives))
    return np.where(is_void, np.nan, means) if is_void.any() else means, behind


def _check_even(placed: Placement) -> None:
    """Refuse unequal numbers of rows where nothing says whether they are seeds or datasets."""
    (counts,) = placed.counts
    if counts.min() < counts.max():
        few, many = counts.argmin(), counts.argmax()
        raise InputError(
            f"{quoted(placed.candidates[many])} has {counted(counts[many], 'row')} and "
            f"{quoted(placed.candidates[few])} has {counts[few]:,}, so their means may not be comparable. "
            'If the rows are reruns, number them in a column "run".',
            "roles-needed",
            [Fix("If a column names datasets or folds", {"dataset": ...})],
        )
