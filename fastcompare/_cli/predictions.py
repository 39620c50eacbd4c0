"""Finds the labels, scores and other roles in a file of predictions, and asks where it is not plain."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._cli.front_options import Columns
from fastcompare._cli.options import Reading
from fastcompare._errors import Fix, InputError, listed, named_columns, option, quoted
from fastcompare._files.frames import distinct_text
from fastcompare._files.numerals import is_number
from fastcompare._files.read import open_table
from fastcompare._files.table import Table
from fastcompare._names import (
    COUNTER,
    DATASET,
    FOLD,
    IDENTIFIER,
    RUN,
    find_column,
    is_named,
    match_columns,
    plain_name,
    split_names,
)
from fastcompare._scores.columns import score_columns
from fastcompare._scores.inspection import question
from fastcompare._scores.limits import parse_limits
from fastcompare._scores.reading import read_transposed
from fastcompare._scores.rows import first_rows, rows_where, sorted_codes
from fastcompare._scores.summaries import without_foot
from fastcompare._thresholds import doubts
from fastcompare._thresholds.labels import positive_rows

_TRUTH = re.compile(r"y( (true|test))?|(true )?(label|class)|target|(ground )?truth|actual|outcome")
_WEIGHT = re.compile(r"(sample |row )?weights?")
ID = re.compile(r"(.* )?id|id .*")
_JUDGED_ROWS = 1000
_SHAPES = (
    Fix("If each row is a case, with a column of scores for each model", {"y_true": ..., "scores": ...}),
    Fix(
        "If each row is one model's score for one case",
        {"y_true": ..., "scores": ..., "candidate": ..., "id": ...},
    ),
)


@dataclass(frozen=True)
class Roles:
    """The columns that have each role. The fields are those of the options in `Columns`."""

    y_true: list[Hashable]
    scores: list[Hashable]
    candidate: list[Hashable]
    id: list[Hashable]
    sample_weight: list[Hashable]
    groups: list[Hashable]
    check_by: list[Hashable]

    def others(self, table: Table) -> pd.DataFrame:
        """Return the columns that describe the rows."""
        return table.frame.drop(columns=[*self.y_true, *self.scores, *self.candidate, *self.sample_weight])

    def free(self, table: Table) -> list[Hashable]:
        """Return the columns that have no role."""
        taken = {name for names in vars(self).values() for name in names}
        return [name for name in table.frame if name not in taken]


@dataclass(frozen=True)
class Cases(ABC):
    """A row for each case, and how further files of the same form are read."""

    roles: Roles
    cases: Table
    reading: Reading

    def part(self, columns: Sequence[Hashable]) -> Any:
        """Return some columns of the cases as a table that knows its lines, or None if there are none."""
        return self.cases.with_frame(self.cases.frame[list(columns)]) if columns else None

    def labels_called(self, names: list[str] | None) -> list[Any]:
        """Return the labels that an option names."""
        return split_names(names, self.cases.frame[self.roles.y_true[0]].unique())

    @abstractmethod
    def rescored(self, tried: Any, path: str) -> tuple[Any, "Cases"]:
        """Try a choice or a front on a later file. Return the outcome, and that file's cases."""

    @abstractmethod
    def flagged(self, choice: Any, path: str) -> pd.DataFrame:
        """Return the `listing` of a file of new rows."""

    def later_roles(self, table: Table, **changes: Any) -> Roles:
        """Find the roles in a later file, which needs no groups and no columns to check by."""
        has_groups = set(map(plain_name, self.roles.check_by)) <= set(map(plain_name, table.frame))
        wanted = replace(self.roles, groups=[], check_by=self.roles.check_by if has_groups else [], **changes)
        columns = table.frame.columns
        return Roles(**{role: match_columns(columns, names, role) for role, names in vars(wanted).items()})

    def with_ids(
        self, path: str, likely: Sequence[Hashable], texts: Sequence[Hashable] = ()
    ) -> tuple[Table, list[Hashable]]:
        """Read new rows, and return their ids' columns too: those named, or else the likely ones."""
        table = read_again(path, self.reading)
        ids = match_columns(table.frame.columns, self.roles.id, "id")
        ids = ids or [name for name in likely if name in table.frame]
        return read_again(path, self.reading, [*ids, *texts]), ids  # so that 00123 stays 00123


@dataclass(frozen=True)
class Predictions(Cases):
    """Cases with a column of scores for each model."""

    scores: Table

    def rescored(self, tried: Any, path: str) -> tuple[Any, Cases]:
        table, models = read_again(path, self.reading), list(dict.fromkeys(tried.to_frame()["candidate"]))
        roles = (
            self.later_roles(table) if self.roles.candidate else self.later_roles(table, scores=models, id=[])
        )
        later = _by_case(table, roles, self.reading)
        return tried.rescore(later.part(roles.y_true), later.scores, later.part(roles.sample_weight)), later

    def flagged(self, choice: Any, path: str) -> pd.DataFrame:
        roles, model = self.roles, choice["candidate"]
        table, ids = self.with_ids(path, _evident_id(self))
        for name in match_columns(table.frame.columns, roles.candidate, "candidate"):
            table = table.with_frame(table.frame[table.frame[name].astype(str) == model])
        (score,) = match_columns(table.frame.columns, roles.scores if roles.candidate else [model], "scores")
        flags = choice.flag({model: table.with_frame(table.frame[[score]])})
        return listing(table.frame[ids], score, table.numbers(score), flags)


def listing(
    ids: pd.DataFrame, name: Hashable, scores: NDArray[Any], flags: NDArray[np.bool_]
) -> pd.DataFrame:
    """Return new rows by falling score: their ids or else their numbers, the score, and last their flags."""
    rows = ids.copy() if len(ids.columns) else ids.assign(row=np.arange(1, len(ids) + 1))
    rows[name] = scores
    rows["is_flagged" if "flagged" in rows else "flagged"] = flags
    return rows.take(np.argsort(-scores.astype(np.float64), kind="stable"))


def read_cases(paths: list[str], reading: Reading, given: Columns) -> tuple[Table, Roles]:
    """Read a file, and find the roles that were named. A usual name is enough for the labels."""
    table = _read(paths, reading)
    roles, truths = _named_roles(table, given), [name for name in table.frame if is_named(name, _TRUTH)]
    if roles.y_true or len(truths) != 1:
        return table, roles
    return table.with_notes(f"Took column {quoted(truths[0])} as the true labels."), replace(
        roles, y_true=truths
    )


def read_predictions(
    paths: list[str], reading: Reading, given: Columns, positive: list[str] | None
) -> Predictions:
    """Read a file with a row for each case, or for each case and model."""
    table, roles = read_cases(paths, reading, given)
    if not roles.scores:
        free = roles.free(table)
        roles = replace(roles, scores=[name for name in free if _may_hold_scores(table.frame[name])])
        if skipped := [name for name in free if name not in roles.scores]:
            table = table.with_notes(f"Did not take {named_columns(skipped)} for a model's scores.")
    _audit(table, roles, positive, are_scores_named=given.scores is not None)
    return _by_case(table, roles, reading)


def check_independent(predictions: Predictions) -> None:
    """Refuse a guarantee from rows that repeat a case, which would count as several."""
    roles, cases = predictions.roles, predictions.cases
    if roles.groups:
        return
    if repeating := doubts.repeating_cases(roles.others(cases), cases.frame[roles.y_true[0]], roles.id):
        counts = [f"{quoted(name)} has {cases.frame[name].nunique():,} values" for name in repeating]
        raise InputError(
            f"A guarantee needs independent cases, but in {len(cases.frame):,} rows "
            f"{listed(counts, len(counts))}.",
            "dependent-rows",
            [
                Fix(
                    "To name the column or columns that tell one independent case from another",
                    {"groups": ...},
                )
            ],
        )


def _read(paths: list[str], reading: Reading, as_written: Sequence[Any] = ()) -> Table:
    files = reading.files(paths, as_written)
    if reading.transpose:
        return read_transposed(files, None, reading.summary_rows, reading.where)
    return rows_where(without_foot(open_table(files), reading.summary_rows), reading.where)


def read_again(path: str, reading: Reading, as_written: Sequence[Any] = ()) -> Table:
    """Read a further file, which need not have the columns that were named for the first."""
    if path == "-":
        raise InputError("Only FILE can be standard input. Save the other rows to a file.", "bad-option")
    texts, plain = (
        [*(reading.text or ()), *as_written],
        replace(reading, columns=None, ignore=None, where=None, text=None),
    )
    table = _read([path], plain)
    columns = table.frame.columns
    if texts := [
        name for name in split_names(texts, columns) if find_column(columns, name, "text") is not None
    ]:
        table = _read([path], plain, texts)
    return rows_where(table, [text for text in reading.where or () if _applies_to(table, text)])


def _applies_to(table: Table, limit: str) -> bool:
    """New rows have no labels, for instance, to which a limit on the first file's may apply."""
    try:
        return bool(parse_limits(limit, table.frame.columns, "where"))
    except InputError:
        return False


def _named_roles(table: Table, given: Columns) -> Roles:
    columns = table.frame.columns
    named = {
        role: match_columns(columns, names, role) for role, names in vars(given).items() if role != "scores"
    }
    taken = [name for names in named.values() for name in names]
    return Roles(**named, scores=list(score_columns(columns, given.scores, taken, "scores").index))


def _may_hold_scores(cells: pd.Series) -> bool:
    """Pass over text, and whole numbers under the name of an id or a fold."""
    is_id = is_named(cells.name, IDENTIFIER, COUNTER, FOLD, RUN, DATASET)
    if cells.dtype.kind in "biuf":
        return not (is_id and (cells.dropna().astype(np.float64) % 1 == 0).all())
    return not is_id and holds_numbers(cells)


def holds_numbers(cells: pd.Series) -> bool:
    """Numbers with a faulty cell are read as text, and must get their error."""
    if cells.dtype.kind in "biuf":
        return True
    texts = distinct_text(cells.iloc[:_JUDGED_ROWS].dropna())[1]
    return 2 * sum(map(is_number, texts)) > len(texts)


def _audit(table: Table, roles: Roles, positive: list[str] | None, are_scores_named: bool) -> None:
    """Ask one question, with every doubt about the roles that the user has not named."""
    signs, fixes, is_positive = [], list(_SHAPES), None
    if roles.y_true and roles.y_true[0] in roles.scores:
        raise InputError(
            f"Column {quoted(roles.y_true[0])} holds the labels, so it cannot be among {option('scores')}.",
            "bad-option",
        )
    if not roles.y_true:
        signs.append("No one column has a usual name for the true labels.")
    elif not roles.candidate:
        signs += doubts.about_stacking(roles.others(table), table.frame[roles.y_true[0]], len(roles.scores))
    if roles.y_true:
        labels = table.with_frame(table.frame[roles.y_true])
        try:
            is_positive, _ = positive_rows(labels, split_names(positive, labels.frame.iloc[:, 0].unique()))
        except InputError as error:
            if error.code != "roles-needed":
                raise
            fixes += error.fixes  # `sweep` asks for this itself, if it is all that is lacking
    if not roles.scores:
        signs.append("No column is left for scores.")
    elif roles.candidate and len(roles.scores) > 1:
        signs.append(f"With {option('candidate')}, only one of {named_columns(roles.scores)} holds scores.")
    elif not are_scores_named:
        signs += doubts.about_scores(table, roles.scores, is_positive)
        signs += [
            f"Column {quoted(name)} may hold weights." for name in roles.scores if is_named(name, _WEIGHT)
        ]
    if signs:
        advice = [
            "With the roles, you may also need:",
            f"  {option('where', ...)} to keep only some rows;",
            f"  {option('sample_weight', ...)} if the rows have weights;",
            f"  {option('ignore', ...)} for a column that only seems to repeat the cases.",
        ]
        raise question(table, signs, fixes, "\n".join(advice))


def _by_case(table: Table, roles: Roles, reading: Reading) -> Predictions:
    """Return a row for each case. In a long file without ids, the models' rows are matched by order."""
    frame = table.frame
    if not roles.candidate:
        return Predictions(roles, table, reading, table.with_frame(frame[roles.scores]))
    if (is_unnamed := frame[roles.candidate[0]].isna()).any():
        place = table.row_place(int(is_unnamed.argmax()))
        raise InputError(f"The model in {place} is missing. Fill it in.", "bad-value")
    models, names = pd.factorize(frame[roles.candidate[0]].astype(str))
    cases = (
        sorted_codes(frame, roles.id) if roles.id else pd.Series(models).groupby(models).cumcount().to_numpy()
    )
    firsts = first_rows(cases)
    fixes = [Fix("To name all the columns that tell one case from another", {"id": ...})]
    times = np.bincount(cases * len(names) + models, minlength=len(firsts) * len(names))
    if (times != 1).any():
        case, model = divmod(odd := int(np.argmax(times != 1)), len(names))
        raise InputError(
            f"{quoted(names[model])} has {times[odd]} rows for the case in "
            f"{table.row_place(int(firsts[case]))}. Each model needs one row for each case.",
            "repeated-rows" if times[odd] else "missing-scores",
            fixes if times[odd] or not roles.id else [],
        )
    outcomes = sorted_codes(frame, roles.y_true)
    if (differs := outcomes != outcomes[firsts][cases]).any():
        row = int(differs.argmax())
        places = f"{table.row_place(int(firsts[cases[row]]))} and {table.row_place(row)}"
        raise InputError(
            f"The labels differ in {places}, which were taken for one case.", "misaligned", fixes
        )
    values, rows = table.numbers(roles.scores[0]), frame.take(firsts)
    if (is_missing := np.isnan(values)).any():
        place = table.row_place(int(is_missing.argmax()))
        raise InputError(
            f"The score in {place} is missing. Fill it in, or leave that case out.", "missing-scores"
        )
    scores = np.empty((len(firsts), len(names)), values.dtype)
    scores[cases, models] = values
    return Predictions(
        roles, table.with_frame(rows), reading, table.with_frame(pd.DataFrame(scores, rows.index, names))
    )


def _evident_id(predictions: Predictions) -> list[Hashable]:
    """Return the one column that is evidently the cases' id, if any is. The others may be private."""
    first = predictions.cases.frame.columns[0]
    for name, cells in predictions.roles.others(predictions.cases).items():
        if cells.is_unique and (is_named(name, ID) or (name == first and cells.dtype.kind == "O")):
            return [name]
    return []
