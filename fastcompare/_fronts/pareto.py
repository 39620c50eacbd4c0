"""Which candidates no other beats on every objective."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from fastcompare._errors import Fix, InputError, check_choice, option, quoted
from fastcompare._files.folders import FILE
from fastcompare._files.table import Table, stack
from fastcompare._fronts.averaged import average
from fastcompare._fronts.front import Front
from fastcompare._fronts.question import Columns, Question, match_objectives
from fastcompare._fronts.solution import find_front
from fastcompare._fronts.sources import (
    JUDGED_ROWS,
    Partitioned,
    Resident,
    Sourced,
    Stream,
    TableSource,
    default_names,
    flat,
)
from fastcompare._fronts.streams import TableChunks, is_dask_frame, with_chunks
from fastcompare._names import CANDIDATE, as_list, is_named, match_column, match_columns, plain_name
from fastcompare._progress import showing_progress
from fastcompare._scores.aggregate import Aggregate
from fastcompare._scores.blocks import Averaging
from fastcompare._scores.columns import dataset_columns, fold_and_seed_columns
from fastcompare._scores.declared import RACE_COLUMN, Declared, declared, without_bookkeeping
from fastcompare._scores.gaps import check_baseline_is_used, race_error
from fastcompare._scores.inspection import question as ask_about
from fastcompare._scores.limits import parse_limits
from fastcompare._scores.request import SummaryRows, check_summary_choice
from fastcompare._scores.reshape import Reshape
from fastcompare._scores.rows import rows_where, sorted_codes
from fastcompare._scores.searches import STAGE_COLUMNS, check_all_scored, check_one_stage, scoring_columns
from fastcompare._scores.summaries import without_foot
from fastcompare._stats.checks import check_count
from fastcompare._stats.threads import check_workers

_MOST_NAMING_COLUMNS = 3
Missing = Literal["raise", "drop-datasets", "drop-candidates", "rank-last", "baseline"]


def pareto(
    table: Any,
    objectives: Mapping[Any, str],
    *,
    subject_to: str | Iterable[str] = (),
    by: Columns = None,
    name: Columns = None,
    candidate: Columns = None,
    dataset: Columns = None,
    metric: Hashable | None = None,
    score: Hashable | None = None,
    where: str | Sequence[str] | None = None,
    ignore: Columns = None,
    aggregate: Aggregate | Mapping[Any, Aggregate] | None = None,
    missing: Missing | None = None,
    baseline: Hashable | None = None,
    summary_rows: SummaryRows | None = None,
    depth: int = 1,
    tolerance: Mapping[Any, float] | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Front:
    """Find the Pareto front: the candidates that no other matches on every objective and beats on one.

    Equal candidates are all kept. Those with a missing objective are left out and reported. The time is
    O(n log n) for up to three objectives. Chunks need memory for one of them and for the front.

    Parameters
    ----------
    table
        A pandas, Polars, Arrow or Dask table, an array, a sweep, or the path of a file or Parquet folder.
        Also an iterable of chunks, or a function that returns one.
    objectives
        "higher" or "lower" for each column. An array's columns are 0, 1 and so on. An objective may also be
        a range or a pattern, such as "*_auc": its columns are the datasets if `candidate` is given, and the
        candidates if `dataset` is.
    subject_to
        Limits on any columns, such as "recall >= 0.8" or "penalty == l1". They apply before candidates
        are compared, and an empty cell never meets one.
    by
        Columns whose groups get a front each.
    name
        The columns that name a row. By default a text index, or the likeliest column.
    candidate, dataset
        In a long table, the columns that name the candidate and the dataset or fold. Rows are averaged within
        each dataset. A table from `score_grid` needs neither.
    metric, score
        Where each row holds one metric, the columns of its name and its value. The objectives are then
        metrics.
    where, ignore
        Limits that a row must meet to be read at all, before any averaging; and columns to leave out.
    aggregate
        How to combine the datasets: "mean", "median", "geometric-mean" or "rank", for all objectives or for
        each. The default is the mean, unless one dataset's scale would decide the front: that is an error.
    missing, baseline, summary_rows
        As for `compare`. By default a candidate with a gap is left out and reported, unless that would leave
        out most of a long table's candidates.
    depth
        How many layers to keep. Each layer is the front of what the layers before it leave.
    tolerance
        Thins a dense front: for some objectives, a difference too small to matter. For each candidate
        that goes, one stays that is worse by that much at most.
    workers
        The most threads to use.
    progress
        Whether to show progress on a terminal or in a notebook.

    Returns
    -------
    Front
        The candidates on the front. Its methods pick one, and show how sure the front is.

    Examples
    --------
    >>> import fastcompare as fc
    >>> models = {"model": ["tree", "forest", "net"], "auc": [0.80, 0.90, 0.85], "seconds": [1, 20, 60]}
    >>> fc.pareto(models, {"auc": "higher", "seconds": "lower"}).labels
    ['forest', 'tree']
    """
    check_count("depth", depth)
    check_workers(workers)
    if missing is not None:
        check_choice("missing", missing, get_args(Missing))
    check_baseline_is_used(missing, baseline)
    check_summary_choice(summary_rows)
    limits = as_list(subject_to)

    def ask(columns: pd.Index) -> Question:
        groups = tuple(match_columns(columns, by, "by"))
        return Question(match_objectives(objectives, columns), parse_limits(limits, columns), groups, depth)

    def boxes(question: Question) -> Any:
        return None if tolerance is None else question.amounts(tolerance, "tolerance")

    if isinstance(table, Sourced):
        if any(
            role is not None for role in (name, candidate, dataset, score, where, ignore, aggregate, missing)
        ):
            raise InputError(
                "A sweep names its own candidates, so it takes no options about a table's rows. To keep "
                f"only some, use {option('subject_to')}.",
                "bad-option",
            )
        with showing_progress(progress):
            question = ask(table.columns)
            return table._front(question, boxes(question), workers)

    reshape = Reshape(tuple(as_list(objectives)), candidate, dataset, by, metric, score)
    keep = _RowFilter(where, ignore, "keep" if isinstance(table, np.ndarray) else summary_rows)

    def front_of(head: Table, make_source: Callable[..., TableSource]) -> Front:
        facts, candidates, datasets = declared(head.frame), candidate, dataset
        head = head.with_frame(without_bookkeeping(head.frame))
        if reshape.is_needed(head.frame.columns):
            pieces = make_source(table=head, names=(), by=()).pieces()
            head, candidates, datasets = reshape.apply(stack(list(pieces)), workers)
            make_source = TableSource
        question = ask(head.frame.columns)
        _check_declared(head.frame, question, facts)
        names = tuple(match_columns(head.frame.columns, name, "name"))
        if not names and candidates is None:
            names = _distinct_names(head.frame, question)
        source = make_source(
            table=head, names=names, by=question.by, directions=facts.better, grid_models=facts.models
        )
        if name is None and candidates is None and datasets is None:
            candidates = _repeated_candidates(source, question, facts)
        if candidates is None:
            _check_short_table(datasets, aggregate, missing)
            _check_search(source, question)
        else:
            averaging = Averaging(
                tuple(match_columns(source.columns, candidates, "candidate")),
                tuple(match_columns(source.columns, datasets, "dataset")),
                _ways(aggregate, question, source.columns),
                missing,
                baseline,
                summary_rows,
                reshape,
            )
            source = average(stack(list(source.pieces())), averaging, question, facts, workers)
        solution = find_front(source, question, boxes(question), workers)
        if where and not solution.survivors.n_rows:
            raise InputError(f"No row meets {option('where')}.", "too-few")
        if missing == "raise" and solution.survivors.n_missing:
            first = source.label_rows(solution.survivors.missing[0])[0]
            fix = Fix("To leave such candidates out", {"missing": "drop-candidates"})
            raise InputError(f"{quoted(first)} lacks an objective.", "missing-scores", [fix])
        return Front(solution)

    def front_of_any(opened: Table | TableChunks) -> Front:
        if isinstance(opened, Table):
            # A long table need not be copied or watched, since only its means are kept.
            return front_of(opened, partial(Resident, workers=workers) if candidate is None else TableSource)
        head = opened.first.with_frame(opened.first.frame.head(JUDGED_ROWS).copy())
        return front_of(replace(keep, where=None)(head), partial(Stream, chunks=opened))

    with showing_progress(progress):
        if is_dask_frame(table):
            kept = (
                table.map_partitions(keep.of_frame, meta=keep.of_frame(table._meta))
                if where or ignore
                else table
            )
            return front_of(Table(kept._meta), partial(Partitioned, distributed=kept))
        files = [FILE] if FILE in [*as_list(name), *as_list(candidate), *as_list(dataset)] else []
        return with_chunks(table, front_of_any, text=[*files, *as_list(ignore)], each=keep)


@dataclass(frozen=True)
class _RowFilter:
    """Keeps what is wanted of a table, or of each of its chunks."""

    where: Any
    ignore: Any
    summary_rows: str | None

    def __call__(self, chunk: Table, is_last: bool = False) -> Table:
        chunk = rows_where(flat(chunk), self.where, may_be_empty=True)
        if ignored := match_columns(chunk.frame.columns, self.ignore, "ignore"):
            chunk = chunk.with_frame(chunk.frame.drop(columns=ignored))
        return without_foot(chunk, self.summary_rows) if is_last else chunk

    def of_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self(Table(frame)).frame


def _check_declared(frame: pd.DataFrame, question: Question, facts: Declared) -> None:
    if facts.raced and "params" in frame and frame[RACE_COLUMN].notna().any():
        raise race_error()  # a search's means, which for the dropped are not over all the folds
    for column, better in question.objectives.items():
        facts.check_direction(column, better)


def _distinct_names(frame: pd.DataFrame, question: Question) -> tuple[Hashable, ...]:
    """Return the likeliest column of names and, where they repeat, the text that tells rows apart."""
    taken = [*question.objectives, *question.by]
    names, head = default_names(frame, taken), frame.head(JUDGED_ROWS)
    if not (names and len(head)) or _tells_apart(head, names):
        return names
    texts = [
        name for name, dtype in head.dtypes.items() if dtype.kind == "O" and name not in [*names, *taken]
    ]
    texts = [name for name in texts[:_MOST_NAMING_COLUMNS] if not head[name].hasnans]
    for more in [[], *([name] for name in texts), *(texts[:n] for n in range(2, len(texts) + 1))]:
        if _tells_apart(head, [*question.by, *names, *more]):
            return (*names, *more)
    return names


def _tells_apart(frame: pd.DataFrame, columns: Sequence[Hashable]) -> bool:
    return bool(sorted_codes(frame, columns).max() == len(frame) - 1)


def _check_search(source: TableSource, question: Question) -> None:
    """Refuse a search's failed fits, and its stages unless the question takes account of them."""
    is_read_once = isinstance(source, Stream) and not source.chunks.is_repeatable
    if all(name in source.columns and name not in question.columns for name in STAGE_COLUMNS):
        check_one_stage((source.table if is_read_once else source.select(STAGE_COLUMNS)).frame)
    if columns := scoring_columns(source.table.frame):
        check_all_scored(source.table if is_read_once else source.select(columns))


def _repeated_candidates(source: TableSource, question: Question, facts: Declared) -> Hashable | None:
    """Return the candidates' column of a grid's table. Ask about any other table that may be a long one."""
    if not (source.names and is_named(source.names[0], CANDIDATE)):
        return None
    name, frame, is_whole = source.names[0], source.table.frame, isinstance(source, Resident)
    keys, taken = [name, *source.by], [name, *question.objectives, *source.by]
    folds, seeds = fold_and_seed_columns(frame, taken)
    blocks = [*dataset_columns(frame, taken), *folds, *(seed for seed in seeds if "seed" in plain_name(seed))]
    if blocks and isinstance(source, Stream) and source.chunks.is_repeatable:
        frame, is_whole = source.select([*keys, *blocks, *seeds]).frame, True
    if is_whole:
        blocks = [column for column in blocks if 1 < frame[column].nunique() < len(frame)]
        if not ((blocks or facts.scores) and frame.duplicated(keys).any()):
            return None
        if name == "candidate" and (facts.scores or not frame.duplicated([*keys, *blocks, *seeds]).any()):
            return name
    if not blocks:
        return None
    doubts = [f"Each {quoted(name)} may have several rows, such as one for each {quoted(blocks[0])}."]
    fixes = [
        Fix(
            "If each row is one run of a candidate, on a dataset or fold", {"candidate": ..., "dataset": ...}
        ),
        Fix("If each row is a rerun of a candidate, on the same data", {"candidate": ...}),
        Fix("If each row is a candidate of its own", {"name": ...}),
    ]
    if isinstance(source, Resident):
        raise ask_about(source.table, doubts, fixes)
    raise InputError(doubts[0], "roles-needed", fixes)


def _ways(aggregate: Any, question: Question, columns: pd.Index) -> dict[Hashable, str]:
    """Return how to combine each column for which the user has said."""
    if not isinstance(aggregate, Mapping):
        aggregate = {} if aggregate is None else dict.fromkeys(question.objectives, aggregate)
    for how in aggregate.values():
        check_choice("aggregate", how, get_args(Aggregate))
    return {match_column(columns, name, "aggregate"): how for name, how in aggregate.items()}


def _check_short_table(dataset: Columns, aggregate: Any, missing: str | None) -> None:
    """Refuse the options of a long table, for one with a row for each candidate."""
    needs_runs = missing not in (None, "raise", "drop-candidates")
    given = {"dataset": dataset is not None, "aggregate": aggregate is not None, "missing": needs_runs}
    for role in filter(given.get, given):
        raise InputError(
            f"{option(role, missing if role == 'missing' else None)} is for a long table, with a row for "
            "each run of each candidate.",
            "bad-option",
            [Fix("To name the column of candidates", {"candidate": ...})],
        )
