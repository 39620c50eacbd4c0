"""Labels and each model's scores, and the table of their counts, which is only ever built in pieces."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._stats.curves import BLOCK_ROWS, Classes, Floats, confusion_counts, stacked_counts
from fastcompare._stats.threads import run, spans
from fastcompare._stats.unchanged import changed_input, checksum
from fastcompare._thresholds.metrics import ROW_COUNTS, Counts, Metrics

PIECE_ROWS = 2**19
FINISHED_ROWS = 2**16  # the steps of a metric stay in cache
MOST_THREADS = 4  # by default, because each holds a piece in memory

Curve = tuple[NDArray[np.int32], Floats, Floats, Floats]  # each candidate's model, threshold, tp and fp


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curves:
    """Models crossed with thresholds: each model's distinct scores, where `thresholds` is None.

    `units`, if given, numbers the rows that belong together. `checksums` are those of the scores that
    are still the caller's own arrays. Where rows were pooled from splits, `tested` is each one's position
    among the `n_given` labels that the user gave.
    """

    classes: Classes
    scores: dict[str, NDArray[Any]]
    thresholds: Floats | None
    metrics: Metrics
    models: pd.DataFrame
    units: NDArray[np.integer] | None = None
    tested: NDArray[np.intp] | None = None
    n_given: int | None = None
    checksums: dict[str, int] = field(default_factory=dict)

    @property
    def columns(self) -> pd.Index:
        """The columns of the whole table."""
        return pd.Index(["candidate", "threshold", *self.metrics.names, *self.models.columns])

    @property
    def is_positive(self) -> NDArray[np.bool_]:
        return self.classes.is_positive

    @property
    def weights(self) -> Floats | None:
        return self.classes.weights

    @cached_property
    def names(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(list(self.scores))

    @property
    def total(self) -> float:
        """The number of rows, or their weight."""
        return self.classes.positives + self.classes.negatives

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.is_positive)) if self.weights is None else self.weights

    @cached_property
    def unit_numbers(self) -> NDArray[np.intp]:
        """Each row's unit, from 0. Single rows are numbered by content, so that no order matters."""
        if self.units is not None:
            return np.unique(self.units, return_inverse=True)[1]
        content = np.zeros(len(self.is_positive), np.uint64)
        for name in sorted(self.scores):
            content = content * np.uint64(0x9E3779B97F4A7C15) ^ (content >> np.uint64(32))
            content += self.scores[name].astype(np.float64).view(np.uint64)
        return np.argsort(np.lexsort([self.row_weights, self.is_positive, content]))

    @property
    def n_units(self) -> int:
        return len(self.is_positive) if self.units is None else int(self.unit_numbers.max()) + 1

    @property
    def n_distinct_rows(self) -> int:
        return len(self.is_positive if self.tested is None else np.unique(self.tested))

    @property
    def is_weighted(self) -> bool:
        """Whether the user's rows have weights, beyond those that make a row's tests count as one."""
        if self.weights is None or self.tested is None:
            return self.weights is not None
        return not np.allclose(np.bincount(self.tested, self.weights)[self.tested], 1)

    def scores_of(self, name: str, workers: int | None = 1) -> NDArray[Any]:
        """Return a model's scores, if they are still as they were given."""
        if name in self.checksums and checksum(self.scores[name], workers) != self.checksums[name]:
            raise changed_input()
        return self.scores[name]

    def batches(self) -> list[slice]:
        """Cut the models into runs whose table is of a handy size."""
        longest = max(len(self.is_positive), 0 if self.thresholds is None else len(self.thresholds))
        return spans(len(self.scores), PIECE_ROWS // longest)

    def threads(self, workers: int | None) -> tuple[int | None, int | None]:
        """Return the workers for the batches and for each one: a few long models take them all in turn."""
        in_turn = len(self.is_positive) > BLOCK_ROWS and len(self.scores) < MOST_THREADS
        return (1, workers) if in_turn else (workers, 1)

    def curve(self, model: int, thresholds: Floats | None) -> Curve:
        """Count one model at some thresholds."""
        counts = confusion_counts(self.scores_of(self.names.categories[model]), self.classes, thresholds)
        return np.full(len(counts[0]), model, np.int32), *counts

    def piece(self, curves: Sequence[tuple[NDArray[Any], ...]], columns: Sequence[Hashable]) -> pd.DataFrame:
        """Return a frame of curves, with what `finish` needs and some further columns."""
        models, thresholds, tp, fp = (
            curves[0] if len(curves) == 1 else map(np.concatenate, zip(*curves, strict=True))
        )
        counts = Counts(tp, fp, self.classes.positives, self.classes.negatives)
        candidates = pd.Categorical.from_codes(models, dtype=self.names, validate=False)
        piece: dict[Hashable, Any] = {"candidate": candidates, "threshold": thresholds, "tp": tp, "fp": fp}
        for column in columns:
            if column in self.models.columns:
                piece[column] = self.models[column].array.take(models)
            elif column not in piece:
                piece[column] = self.metrics.compute(column, counts)
        return pd.DataFrame(piece, copy=False)

    def piece_of(
        self, models: slice, columns: Sequence[Hashable] = (), workers: int | None = 1
    ) -> pd.DataFrame:
        """Return the piece that holds a run of models."""
        return self.count(models, workers)[1](slice(0, None), columns)

    def count(
        self, models: slice, workers: int | None
    ) -> tuple[int, Callable[[slice, Sequence[Hashable]], pd.DataFrame]]:
        """Count a run of models. Return how many rows they have, and what makes a piece of some of them."""
        scores = [self.scores_of(name, workers) for name in self.names.categories[models]]
        sizes, counts = stacked_counts(scores, self.classes, self.thresholds, workers)
        codes, ends = np.arange(models.start, models.stop, dtype=np.int32), np.append(0, sizes.cumsum())

        def piece(rows: slice, columns: Sequence[Hashable]) -> pd.DataFrame:
            owners = codes.repeat(np.diff(ends.clip(rows.start, rows.stop)))
            return self.piece([(owners, *counts[:, rows])], columns)

        return int(ends[-1]), piece

    def finish(
        self, piece: pd.DataFrame, columns: Sequence[Hashable] | None = None, workers: int | None = 1
    ) -> pd.DataFrame:
        """Return a piece as the user sees it: with all columns, names as text and counts as integers."""
        columns = list(self.columns) if columns is None else columns
        models, tp, fp = piece["candidate"].array.codes, piece["tp"].to_numpy(), piece["fp"].to_numpy()
        wanted = dict.fromkeys(["candidate", "threshold", "tp", "fp", *columns])
        whole = ROW_COUNTS if self.weights is None else ()
        metrics = [name for name in wanted if name in self.metrics.names]
        rows: dict[Hashable, Any] = {
            name: np.empty(len(tp), np.int64 if name in whole else np.float64) for name in metrics
        }

        def fill(block: slice) -> None:
            counts = Counts(tp[block], fp[block], self.classes.positives, self.classes.negatives)
            for name in metrics:
                rows[name][block] = self.metrics.compute(name, counts)

        run(fill, spans(len(tp), FINISHED_ROWS), workers, "Scoring")
        rows |= {name: self.models[name].array.take(models) for name in wanted if name in self.models.columns}
        rows |= {"candidate": self.names.categories.take(models), "threshold": piece["threshold"].to_numpy()}
        return pd.DataFrame({name: rows[name] for name in wanted}, copy=False)
