"""A front's candidates from a long table: each one's scores, combined over datasets or folds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, listed, option, quoted
from fastcompare._files.frames import distinct_text
from fastcompare._files.table import Table
from fastcompare._fronts.narrowing import Survivors, narrow
from fastcompare._fronts.question import Question
from fastcompare._fronts.sources import Resampler, TableSource, with_column_names
from fastcompare._names import FOLD, RUN, is_named
from fastcompare._scores.aggregate import combine
from fastcompare._scores.blocks import Averaging, Blocks, gather_blocks, lay_out
from fastcompare._scores.columns import dataset_columns, fold_and_seed_columns, measured_columns
from fastcompare._scores.declared import Declared
from fastcompare._scores.repeats import pooling_notes
from fastcompare._scores.roles import Roles
from fastcompare._scores.rows import by_column
from fastcompare._scores.runs import Floats, spanned

_COMBINED = {"mean": "mean", "median": "median", "geometric-mean": "geometric mean", "rank": "mean rank"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Averaged(TableSource):
    """Each candidate's combined scores, with those on each dataset or fold that they came from."""

    averaging: Averaging
    question: Question
    roles: Roles
    blocks: Blocks

    @property
    def datasets(self) -> tuple[str, Sequence[Hashable]] | None:
        return (self._unit, self.blocks.names) if self.roles.datasets else None

    @property
    def preparation(self) -> str:
        tally = self.blocks.tally
        sentences = [self._combining, *tally.sentences]
        if tally.n_behind:
            sentences.append("To rank last was to take the worst score on that dataset.")
        return " ".join(sentences) + " "

    @property
    def _combining(self) -> str:
        datasets, counts = self.roles.datasets, self.blocks.n_blocks
        over = spanned(*self.blocks.n_runs, "row")
        if datasets:
            within = f", each the mean of {over}" if self.blocks.n_runs[1] > 1 else ""
            columns = listed(map(quoted, datasets), len(datasets))
            over = f"{spanned(counts.min(), counts.max(), self._unit)} ({columns}){within}"
        others = {name: how for name, how in self._ways.items() if how != "mean"}
        if not others:
            return f"Scores are means over {over}."
        shown = {*others, *self.question.objectives}
        ways = [f"{name} is the {_COMBINED[how]}" for name, how in self._ways.items() if name in shown]
        sentence = f"Over {over}, {listed(ways, len(ways))}."
        if "rank" in others.values():
            sentence += " Ranks count from the lowest score, so each objective keeps its direction."
        return sentence

    @property
    def caveats(self) -> tuple[str, ...]:
        lopsided = [
            f"{self._scale_of(name)}. The front is the same with each dataset on one scale."
            for name in self.question.objectives
            if name in self.blocks.dominant
        ]
        return (self._combining, *self.blocks.notes, *lopsided, *self.table.notes)

    @property
    def why_groups_differ(self) -> str:
        if not self.blocks.groups.any():
            return ""
        if "rank" in self._ways.values():
            reason = "ranks were taken within each group"
        elif self.blocks.n_blocks.min() < len(self.blocks.names):
            reason = f"the groups do not all have the same {self._unit}s"
        elif self.blocks.tally.n_behind:
            reason = "a gap took the worst score of its own group"
        else:
            return ""
        return f"Scores cannot be compared between groups, because {reason}."

    @property
    def _unit(self) -> str:
        return "fold" if self.roles.over_folds else "dataset"

    @property
    def _ways(self) -> dict[Hashable, str]:
        return {name: self.averaging.aggregate.get(name, "mean") for name in self.blocks.scores}

    def survivors(self, question: Question, workers: int | None) -> Survivors:
        for limit in question.limits:
            if self._ways.get(limit.column) == "rank":
                raise InputError(
                    f'The limit "{limit}" would apply to a mean rank.',
                    "bad-option",
                    [
                        Fix(
                            "To limit the scores",
                            {"aggregate": {**self.averaging.aggregate, limit.column: "median"}},
                        )
                    ],
                )
        survivors = super().survivors(question, workers)
        if lopsided := [name for name in question.objectives if name in self.blocks.dominant]:
            self._check_scales(lopsided, question, survivors, workers)
        return survivors

    def _check_scales(
        self, lopsided: list[Hashable], question: Question, survivors: Survivors, workers: int | None
    ) -> None:
        """Refuse an answer that changes once every dataset is brought to one scale."""
        frame, objectives = self.table.frame.copy(), dict(question.objectives)
        for name in lopsided:  # beside the mean, to which limits still apply
            frame[f"{name} on one scale"] = self.blocks.on_one_scale(name)
            objectives[f"{name} on one scale"] = objectives.pop(name)
        other = narrow(Table(frame), replace(question, objectives=objectives), workers)
        if np.array_equal(other.positions, survivors.positions) and np.array_equal(
            other.layers, survivors.layers
        ):
            return
        ways = {
            "To let each dataset count the same": "rank",
            "To compare ratios of positive scores": "geometric-mean",
            "To keep the plain mean": "mean",
        }
        raise InputError(
            f"{self._scale_of(lopsided[0])}, so its scale would decide the answer.",
            "dominant-dataset",
            [
                Fix(when, {"aggregate": {**self.averaging.aggregate, **dict.fromkeys(lopsided, how)}})
                for when, how in ways.items()
            ],
        )

    def _scale_of(self, name: Hashable) -> str:
        dataset, share = self.blocks.dominant[name]
        return (
            f"The dataset {quoted(dataset)} makes up {min(share, 0.999):.1%} of a typical mean {quoted(name)}"
        )

    def resampler(self, columns: Sequence[Hashable]) -> Resampler:
        n_blocks, ways = self.blocks.n_blocks, self._ways
        if n_blocks.min() < 2:
            raise InputError(
                "The bootstrap needs scores on two datasets or folds at least.",
                "too-few",
                [Fix("If a column names them", {"dataset": ...})],
            )
        wanted = {name: self.blocks.scores[name] for name in columns if name in ways}
        return Resampler(
            self._unit,
            int(n_blocks.max()),
            lambda times: {
                name: combine(times, scores, n_blocks, ways[name]) for name, scores in wanted.items()
            },
        )

    def _prepare(self, table: Table) -> Table:
        table = self.averaging.reshape.apply(table)[0]
        table = with_column_names(table, [*self.names, *self.averaging.datasets, *self.question.columns])
        return average(table, self.averaging, self.question, Declared(), 1).table


def average(
    table: Table, averaging: Averaging, question: Question, facts: Declared, workers: int | None
) -> Averaged:
    """Average each candidate's rows within each dataset, and combine the datasets, which count equally."""
    frame = table.frame
    roles = _roles(frame, averaging, question)
    table.check_filled(question.columns)
    scores = {name: table.numbers(name) for name in question.objectives}
    with_gaps = {name for name, values in scores.items() if np.isnan(values.min())}
    layout = lay_out(table, roles, not with_gaps and averaging.baseline is None, workers)
    firsts, combined = layout.firsts, layout.heads.copy(deep=False)
    keys = [*question.by, *averaging.candidates]
    bounded = {limit.column for limit in question.limits if limit.sign not in ("==", "!=")}
    measured = {*measured_columns(frame, roles.datasets), *question.objectives}
    measured |= {name for name in bounded if frame[name].dtype.kind == "O" and name not in roles.datasets}
    varying: dict[Hashable, NDArray[Any]] = {}
    for name in frame.columns.drop([key for key in keys if key not in measured]):
        if name in measured:
            values = scores[name] if name in scores else table.numbers(name)
        is_fixed = name in keys or _describes(values if name in measured else frame[name], layout.leaders)
        if is_fixed and name not in with_gaps:
            if name in measured and frame[name].dtype.kind == "O":
                combined[name] = values[firsts]
            continue  # it describes the candidate, as a size does
        if name in measured:
            varying[name] = _as_written(values, frame[name].dtype)
        elif name in question.columns:
            raise InputError(
                f"{quoted(name)} differs between one candidate's rows, and limits apply to a candidate's "
                "means.",
                "bad-option",
                [Fix("To keep only some rows", {"where": ...})],
            )
        else:
            del combined[name]
    blocks = gather_blocks(layout, varying, averaging, question.objectives, facts.raced, workers)
    everything = np.ones((1, blocks.n_blocks.max()))

    def combine_all(name: Hashable) -> Floats:
        how = averaging.aggregate.get(name, "mean")
        return combine(everything, blocks.scores[name], blocks.n_blocks, how)[0]

    for name, values in zip(varying, by_column(combine_all, list(varying), len(frame), workers), strict=True):
        combined[name] = values
    if blocks.left_out.any():
        for name in question.objectives.keys() - varying:
            combined[name] = np.where(blocks.left_out, np.nan, scores[name][firsts])
    return Averaged(
        table=Table(combined, table.notes if facts.scores else (*table.notes, *pooling_notes(frame, roles))),
        names=averaging.candidates,
        by=question.by,
        directions=facts.better,
        grid_models=facts.models,
        averaging=averaging,
        question=question,
        roles=roles,
        blocks=blocks,
    )


def _describes(cells: NDArray[Any] | pd.Series, leaders: NDArray[np.intp]) -> bool:
    """Say whether numbers, or a column as text, are the same in each row as in its candidate's first."""

    def is_like(some: NDArray[Any] | pd.Series, places: Any) -> bool:
        values = distinct_text(some)[0] if isinstance(some, pd.Series) else some
        return np.array_equal(values, values.take(places), equal_nan=True)

    # The last row usually settles it.
    return is_like(cells.take([leaders[-1], len(leaders) - 1]), [0, 0]) and is_like(cells, leaders)


def _roles(frame: pd.DataFrame, averaging: Averaging, question: Question) -> Roles:
    """Find the columns whose values count equally in a mean: datasets, or else the folds of one."""
    if not len(frame):
        raise InputError("The table has no rows to average.", "too-few")
    taken = [*averaging.candidates, *question.objectives]
    for name in averaging.datasets:
        if name in taken:
            raise InputError(
                f"{option('dataset', name)} already has another role. Name a different column.", "bad-option"
            )
    taken += question.by
    datasets = [name for name in averaging.datasets if not is_named(name, FOLD, RUN)]
    datasets = datasets or [name for name in dataset_columns(frame, taken) if frame[name].nunique() > 1][:1]
    folds = []
    if not datasets:
        folds = list(averaging.datasets) or [
            name for name in fold_and_seed_columns(frame, taken)[0] if frame[name].nunique() > 1
        ]
    objectives = pd.Index(list(question.objectives), tupleize_cols=False)
    return Roles(
        datasets or folds,
        averaging.candidates,
        objectives.to_series(),
        question.by,
        average=True,
        over_folds=bool(folds),
    )


def _as_written(values: NDArray[Any], dtype: Any) -> NDArray[np.float64]:
    """Return float64, in which single precision's 0.7 is 0.7 and so meets a limit of 0.7."""
    values = values.astype(np.float64, copy=False)
    if dtype.kind != "f" or getattr(dtype, "itemsize", 8) != 4:
        return values
    with np.errstate(all="ignore"):
        scale = 10.0 ** (6 - np.floor(np.log10(abs(values))))
        short = np.rint(values * scale) / scale
        return np.where(short.astype(np.float32) == values, short, values)
