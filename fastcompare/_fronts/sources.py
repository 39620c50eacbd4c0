"""Where a front's candidates come from: a table in memory, a stream of chunks or a Dask frame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, listed, option, quoted
from fastcompare._files.frames import check_distinct
from fastcompare._files.read import open_table
from fastcompare._files.table import Table, stack
from fastcompare._fronts.narrowing import Survivors, merge, merge_stream, narrow
from fastcompare._fronts.question import Question, row_names
from fastcompare._names import CANDIDATE, COUNTER, DATASET, FOLD, RUN, is_named, match_column, plain_name
from fastcompare._progress import track
from fastcompare._scores.models import NO_MODELS, GridModels
from fastcompare._scores.rows import compound_name, sorted_codes
from fastcompare._stats.curves import Floats
from fastcompare._stats.threads import spans
from fastcompare._stats.unchanged import COPIED_VALUES, changed_input, checksum

if TYPE_CHECKING:
    from fastcompare._fronts.front import Front
    from fastcompare._fronts.streams import TableChunks

JUDGED_ROWS = 1000  # as many as the first block of any file has
FAN_IN = 8  # how many partitions' fronts one Dask task merges
_TIME = r"\d{4}-\d\d-\d\d[ T]\d\d:|\d+ days? \d\d:"


@dataclass(frozen=True)
class Resampler:
    """Rescores every candidate on bootstrap resamples of some units, such as test rows or datasets.

    `score` takes how often each unit was drawn, resamples × units, and returns resamples × candidates for
    each column that depends on the units. One further candidate stands for any that the source adds.
    """

    unit: str
    n_units: int
    score: Callable[[Floats], dict[Hashable, Floats]]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some candidates as scored on other data, in the order asked for.

    `per` gives the number of rows that a column is stated for, where it was scaled to the first data's size.
    """

    rows: Table
    notes: tuple[str, ...] = ()
    per: Mapping[Hashable, float] = field(default_factory=dict)


class Source(ABC):
    """Candidates that a front can be found among. They need not fit in memory together."""

    grid_models: GridModels = NO_MODELS

    @property
    @abstractmethod
    def columns(self) -> pd.Index:
        """The columns that a question may name."""

    @property
    @abstractmethod
    def caveats(self) -> tuple[str, ...]:
        """What was left out or changed while the candidates were read."""

    @property
    def preparation(self) -> str:
        """How the candidates' scores came about, for a methods paragraph."""
        return ""

    @property
    def datasets(self) -> tuple[str, Sequence[Hashable]] | None:
        """What the scores were averaged over, if anything: "dataset" or "fold", and their names."""
        return None

    @property
    def why_groups_differ(self) -> str:
        """Why scores from different groups of `by` cannot be compared, if they cannot."""
        return ""

    @abstractmethod
    def direction(self, column: Hashable) -> str | None:
        """Return whether "higher" or "lower" is better for a column, if that is known."""

    @abstractmethod
    def pieces(self) -> Iterator[Table]:
        """Yield the rows in order, with at least the columns that `label_rows` reads."""

    @abstractmethod
    def survivors(self, question: Question, workers: int | None) -> Survivors:
        """Return the rows of the first layers, with all their columns."""

    @abstractmethod
    def select(self, columns: Sequence[Hashable]) -> Table:
        """Return some columns of every candidate, and those that `label_rows` reads."""

    @abstractmethod
    def label_rows(self, rows: Table) -> list[str]:
        """Return a name for each row."""

    @abstractmethod
    def name_order(self, rows: Table) -> NDArray[np.intp]:
        """Number the rows by name, to order ties the same way whatever order they came in."""

    @abstractmethod
    def find(self, name: Any) -> Table:
        """Return the rows that have this name."""

    @abstractmethod
    def resampler(self, columns: Sequence[Hashable]) -> Resampler:
        """Return a way to rescore these columns on resampled units."""

    @abstractmethod
    def held_out(self, rows: pd.DataFrame, *data: Any, **named: Any) -> HeldOut:
        """Score the same candidates on other data. Each kind of source names its own arguments."""


class Sourced(ABC):
    """A result that `pareto` takes in place of a table, and that makes its own kind of front."""

    @property
    @abstractmethod
    def columns(self) -> pd.Index:
        """The columns that a question may name."""

    @abstractmethod
    def _front(self, question: Question, tolerance: Floats | None, workers: int | None) -> Front:
        """Answer the question."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableSource(Source):
    """A row for each candidate, in memory. In a subclass, `table` may hold only the first rows."""

    table: Table
    names: tuple[Hashable, ...]  # the columns that name a row: none, where the index does
    by: tuple[Hashable, ...]
    directions: Mapping[Hashable, str] = field(default_factory=dict)
    grid_models: GridModels = NO_MODELS

    @property
    def columns(self) -> pd.Index:
        return self.table.frame.columns

    @property
    def caveats(self) -> tuple[str, ...]:
        return self.table.notes

    def direction(self, column: Hashable) -> str | None:
        return self.directions.get(column)

    def pieces(self) -> Iterator[Table]:
        yield self.table

    def survivors(self, question: Question, workers: int | None) -> Survivors:
        return merge_stream((narrow(piece, question, workers) for piece in self.pieces()), question, workers)

    def select(self, columns: Sequence[Hashable]) -> Table:
        wanted = list(dict.fromkeys([*self.names, *columns]))
        return stack([piece.with_frame(piece.frame[wanted]) for piece in self.pieces()])

    def label_rows(self, rows: Table) -> list[str]:
        frame = rows.frame
        if self.names:
            labels = row_names(frame, self.names)
            for position in np.flatnonzero(frame[list(self.names)].isna().all(axis=1)).tolist():
                labels[position] = rows.row_place(position)
            return labels
        if frame.index.dtype.kind in "iu":
            return [rows.row_place(position) for position in range(len(frame))]
        return [_as_label(name) for name in frame.index]

    def name_order(self, rows: Table) -> NDArray[np.intp]:
        if self.names:
            return sorted_codes(rows.frame, self.names)
        return sorted_codes(pd.DataFrame({0: rows.frame.index.to_flat_index()}), [0])

    def find(self, name: Any) -> Table:
        return stack([piece.with_frame(piece.frame[self._is_called(piece, name)]) for piece in self.pieces()])

    def _is_called(self, rows: Table, name: Any) -> NDArray[np.bool_]:
        frame = rows.frame
        if isinstance(name, Mapping):
            cells = [frame[match_column(self.columns, key, "name")].isin([name[key]]) for key in name]
            return np.logical_and.reduce([np.ones(len(frame), bool), *cells])
        if isinstance(name, int | np.integer) and not self.names:
            return frame.index.isin([name])
        wanted = _as_label(name)
        return np.array([label == wanted for label in self.label_rows(rows)], bool)

    def resampler(self, columns: Sequence[Hashable]) -> Resampler:
        raise InputError(
            "This table has one row for each candidate, so there is nothing to resample. Use a sweep, or a "
            f"long table of datasets or folds with {option('candidate')} and {option('dataset')}.",
            "not-available",
        )

    def held_out(self, rows: pd.DataFrame, table: Any) -> HeldOut:
        keys = [*self.by, *self.names]
        as_text = [name for name in self.names if rows[name].dtype.kind == "O"]  # so "007" stays "007"
        later = with_column_names(self._prepare(flat(open_table(table, text=as_text))), keys)
        wanted, offered = self._identities(rows), self._identities(later.frame)
        is_wanted = offered.isin(wanted)
        offered = offered[is_wanted]
        if repeated := [*offered[offered.duplicated()], *wanted[wanted.duplicated()]]:
            raise InputError(
                f"Several rows are called {quoted(repeated[0][0])}, so the two tables cannot be matched.",
                "repeated-name",
                [Fix("If other columns tell the rows apart", {"name": ...})],
            )
        places = offered.get_indexer(wanted)
        if absent := [name for name, *_ in wanted[places < 0]]:
            raise InputError(
                f"The held-out table has no row for {listed(absent, len(absent))}. Add it.", "missing-scores"
            )
        return HeldOut(later.with_frame(later.frame[is_wanted].take(places)))

    def _identities(self, rows: pd.DataFrame) -> pd.MultiIndex:
        """Return each row's name and group as text, by which two tables are matched."""
        names = row_names(rows, self.names) if self.names else list(map(str, rows.index))
        return pd.MultiIndex.from_arrays([names, *(row_names(rows, [key]) for key in self.by)])

    def _prepare(self, table: Table) -> Table:
        """Bring another table to the form that this one has."""
        return table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Resident(TableSource):
    """The caller's own table. It is copied or, where it is large, watched for changes."""

    workers: int | None = None
    checksums: list[int] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        given = self.table.frame
        frame = given.copy(deep=given.size <= COPIED_VALUES)
        if given.size > COPIED_VALUES:
            for place, (_, cells) in enumerate(given.items()):
                if not _is_plain(cells):
                    frame.isetitem(place, cells.copy())
        object.__setattr__(self, "table", self.table.with_frame(frame))

    def pieces(self) -> Iterator[Table]:
        """The first reading, which `pareto` makes at once, is the one that later ones must match."""
        if self.table.frame.size > COPIED_VALUES:
            now = _checksums(self.table.frame, self.workers)
            if not self.checksums:
                self.checksums.extend(now)
            if self.checksums != now:
                raise changed_input()
        yield self.table

    def __getstate__(self) -> dict[str, Any]:
        """A pickle is checked as it is made, and is then a copy of its own that may be laid out anew."""
        return vars(self) | {"table": next(self.pieces()), "checksums": []}


def _checksums(frame: pd.DataFrame, workers: int | None) -> list[int]:
    """Check the arrays that a frame may share with its maker."""
    arrays = [cells.to_numpy() for _, cells in frame.items() if _is_plain(cells)]
    if len(arrays) > 1 and frame.dtypes.nunique() == 1 and not arrays[0].flags.contiguous:
        arrays = [frame.to_numpy()]  # the matrix whose columns they are, which is read in one pass
    return [checksum(array, workers) for array in arrays]


def _is_plain(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stream(TableSource):
    """A table that is read a chunk at a time."""

    chunks: TableChunks

    @property
    def caveats(self) -> tuple[str, ...]:
        return self.chunks.notes

    def pieces(self) -> Iterator[Table]:
        return iter(self.chunks)

    def survivors(self, question: Question, workers: int | None) -> Survivors:
        survivors = super().survivors(question, workers)
        compared = [*question.objectives, *(limit.column for limit in question.limits if limit.is_numeric)]
        if self.chunks.is_repeatable and any(self.table.frame[name].dtype.kind == "O" for name in compared):
            # What "50" or "1,234" means in a column of text depends on all of its cells.
            return narrow(stack(list(self.pieces())), question, workers)
        return survivors


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Partitioned(TableSource):
    """A Dask DataFrame. Only its partitions' first layers leave the workers."""

    distributed: Any

    def pieces(self) -> Iterator[Table]:
        return (Table(partition.compute()) for partition in self.distributed.to_delayed())

    def survivors(self, question: Question, workers: int | None) -> Survivors:
        from dask import delayed

        # Dask would take a dataclass apart, and it runs a task on each core, so the rest is bound here.
        narrow_one, merge_some = (
            delayed(partial(step, question=question, workers=workers or 1)) for step in (_narrow_frame, merge)
        )
        parts = [narrow_one(partition) for partition in self.distributed.to_delayed()]
        while len(parts) > 1:
            parts = [merge_some(parts[some]) for some in spans(len(parts), FAN_IN)]
        with track("Waiting for Dask"):
            return parts[0].compute()


def _narrow_frame(frame: pd.DataFrame, question: Question, workers: int) -> Survivors:
    return narrow(Table(frame), question, workers)


def needs_sweep(what: str) -> InputError:
    """Return the error for what a table of scores cannot do, although a sweep's front can."""
    return InputError(
        f"{what} needs each test row's label and scores, and this table has only their totals. "
        "Make the front from a sweep.",
        "not-available",
    )


def flat(table: Table) -> Table:
    """Return a table with one distinct name for each column, and a frame of its own over the same data."""
    frame = table.frame.copy(deep=False)
    frame.columns = frame.columns.to_flat_index()
    check_distinct(frame.columns)
    return table.with_frame(frame)


def with_column_names(held_out: Table, columns: Sequence[Hashable]) -> Table:
    """Spell some columns of a held-out table as the first table does."""
    try:
        spellings = {match_column(held_out.frame, name, "table"): name for name in columns}
    except InputError as error:
        needed = listed(map(quoted, columns), len(columns))
        raise InputError(f"The held-out table needs one column for each of {needed}.", error.code) from None
    return held_out.with_frame(held_out.frame.rename(columns=spellings))


def _as_label(name: Any) -> str:
    return compound_name(name) if isinstance(name, tuple) else str(name)


def default_names(frame: pd.DataFrame, taken: Sequence[Hashable]) -> tuple[Hashable, ...]:
    """Return the likeliest column that tells the first rows apart: none, where the index names them."""
    if frame.index.dtype.kind not in "iu":
        return ()
    head = frame.head(JUDGED_ROWS)
    is_filled = (2 * head.count() >= len(head)).tolist()
    free = [
        column
        for column, filled in zip(head.columns, is_filled, strict=True)
        if filled and column not in taken
    ]
    likely = sorted(
        (name for name in free if is_named(name, CANDIDATE)), key=lambda name: name != "candidate"
    )
    plain = [name for name in free if plain_name(name) in ("name", "id", "trial")]
    text = [name for name in free if head[name].dtype.kind in "OUS" and not _holds_times(head[name])]
    counters = [name for name in free if head[name].dtype.kind in "iu" and is_named(name, COUNTER, RUN)]

    def tells_apart(name: Hashable) -> bool:
        return sorted_codes(head, [name]).max(initial=-1) == len(head) - 1

    # Beside a column of datasets or folds, a candidate's name is meant to repeat.
    if likely and any(is_named(name, DATASET, FOLD) for name in free):
        return (likely[0],)
    rivals = [*likely, *plain, *([] if likely or plain else [*text, *counters])]
    return tuple([*filter(tells_apart, rivals), *likely, *plain, *text][:1])


def _holds_times(cells: pd.Series) -> bool:
    return bool(len(cells) and cells.astype(str).str.match(_TIME).all())
