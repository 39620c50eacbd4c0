"""A threshold sweep, as a source of candidates for a front."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import Fix, InputError, counted, listed, option, quoted
from fastcompare._files.table import Table, stack
from fastcompare._fronts.choice import needs_grid
from fastcompare._fronts.narrowing import SAMPLE_ROWS, Survivors, merge, merge_stream, narrow
from fastcompare._fronts.question import Question
from fastcompare._fronts.sources import HeldOut, Resampler, Source
from fastcompare._present.words.sweeps import SEEN_BEFORE, class_text
from fastcompare._progress import track
from fastcompare._scores.limits import Limit
from fastcompare._scores.rows import members, sorted_codes
from fastcompare._stats.bootstrap import bin_scores
from fastcompare._stats.curves import BLOCK_ROWS, Floats, comparable, split_classes
from fastcompare._stats.threads import run, spans
from fastcompare._thresholds.curves import MOST_THREADS, Curves
from fastcompare._thresholds.flags import Flags
from fastcompare._thresholds.inputs import check_aligned, check_order, check_weights, wanted_scores
from fastcompare._thresholds.labels import IndexChecksum, index_checksum, read_labels
from fastcompare._thresholds.metrics import COUNTS, DIRECTIONS, ROW_COUNTS, Counts

MOST_ROWS = 5 * 10**7
PIECES_AT_ONCE = 32
SEPARATOR = " @ "
NOTHING = "flag nothing"


@dataclass(frozen=True, eq=False, kw_only=True)
class Cohort(HeldOut):
    """Candidates as scored on later rows, with the first one's flags. `is_seen` if the rows are not new."""

    flags: Flags
    is_seen: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SweepSource(Curves, Source):
    """The candidates of a sweep. `negatives` are the labels that are not `positive`.

    A model that flags nothing is no row of the sweep. It is added to a front where it wins.
    """

    positive: Any
    negatives: tuple[Any, ...] = ()
    workers: int | None = None
    notes: tuple[str, ...] = ()
    cross_validated: bool = False
    index_checksum: IndexChecksum | None = None  # of the labels' pandas index
    subsets: pd.DataFrame | None = None  # what a search of the variables found, if there was one

    @property
    def n_candidates(self) -> int:
        """How many pairs of model and threshold there are."""
        return self.best_f1.n_rows if self.thresholds is None else len(self.scores) * len(self.thresholds)

    @cached_property
    def best_f1(self) -> Survivors:
        return self._swept_survivors(Question({"f1": "higher"}), self.workers)

    @property
    def caveats(self) -> tuple[str, ...]:
        return self.notes

    @property
    def preparation(self) -> str:
        cuts = self.thresholds
        where = "each distinct score" if cuts is None else counted(len(cuts), "threshold")
        rows = counted(len(self.is_positive), "row" if self.weights is None else "weighted row")
        text = (
            f"We scored {counted(len(self.scores), 'model')} at {where} on {rows}, predicting "
            f"{class_text(self.positive)} where the score was at least the threshold. "
        )
        return text + self.metrics.description

    @property
    def base_rate(self) -> float:
        return self.classes.positives / self.total

    def direction(self, column: Hashable) -> str | None:
        return None if column in self.metrics.functions else DIRECTIONS.get(column)

    def with_shares(self, limits: Sequence[Limit]) -> tuple[Limit, ...]:
        """Return limits in which a percentage on a count, as in "flagged <= 10%", is a share of all rows."""
        for limit in limits:
            is_fraction = limit.column in ROW_COUNTS and limit.is_numeric and 0 < limit.bound < 1
            if is_fraction and not limit.is_percentage and self.total > 2:
                share = replace(limit, value=f"{100 * limit.bound:.12g}%")
                mended = [str(share if other == limit else other) for other in limits]
                raise InputError(
                    f'The limit "{limit}" is on a number of rows.',
                    "bad-option",
                    [Fix("If you mean a share of all rows", {"subject_to": mended})],
                )
        shares = [limit for limit in limits if limit.column in ROW_COUNTS and limit.is_percentage]
        return tuple(replace(limit, whole=self.total) if limit in shares else limit for limit in limits)

    def pieces(self) -> Iterator[Table]:
        return (Table(self.piece_of(models)) for models in self.batches())

    def survivors(self, question: Question, workers: int | None) -> Survivors:
        return self._with_idle_winners(self._swept_survivors(question, workers), question)

    def _swept_survivors(self, question: Question, workers: int | None) -> Survivors:
        batches = self.batches()
        across, within = self.threads(workers)

        def narrowed(models: slice) -> Survivors:
            n_rows, piece = self.count(models, within)
            share = n_rows * len(batches) // 16 + 1  # so that 16 cores have a block each
            blocks = spans(n_rows, min(max(share, BLOCK_ROWS), 4 * BLOCK_ROWS))
            n_sampled = max(SAMPLE_ROWS // (len(batches) * len(blocks)), 1)

            def of_block(rows: slice) -> Survivors:
                block = Table(piece(rows, question.columns))
                return narrow(block, question, 1, curves=True, n_sampled=n_sampled)

            return merge(run(of_block, blocks, within, "Filtering"), question, within)

        def parts() -> Iterator[Survivors]:
            with track("Sweeping", len(batches)) as advance:
                for some in spans(len(batches), PIECES_AT_ONCE):
                    yield from run(narrowed, batches[some], across, "Counting", MOST_THREADS)
                    advance(some.stop - some.start)

        best = merge_stream(parts(), question, workers)
        return replace(best, rows=Table(self.finish(best.rows.frame, None, workers).set_axis(best.positions)))

    def _with_idle_winners(self, swept: Survivors, question: Question) -> Survivors:
        """Add each idle model that no survivor, and no idle model before it, matches on every objective."""
        idle = self.idle(question)
        if not len(idle):
            return swept
        question = replace(question, limits=())
        idle = idle.set_axis(swept.n_rows + idle.index)
        best = narrow(stack([swept.rows, Table(idle)]), replace(question, depth=1), 1)
        points = pd.DataFrame(np.column_stack([question.groups(best.rows), question.values(best.rows)]))
        winners = best.rows.frame[(best.positions >= len(swept.positions)) & ~points.duplicated().to_numpy()]
        if not len(winners):
            return swept
        merged = narrow(stack([swept.rows, Table(winners)]), question, 1)
        positions = np.append(swept.positions, winners.index)
        return replace(
            swept,
            rows=merged.rows,
            positions=positions[merged.positions],
            layers=merged.layers,
            n_compared=swept.n_compared + len(winners),
            sample=np.concatenate([swept.sample, merged.sample[:: swept.stride]]),
            sampled=np.concatenate([swept.sampled, positions[merged.sampled][:: swept.stride]]),
        )

    def idle(self, question: Question) -> pd.DataFrame:
        """Return each model, by name, at a threshold that flags nothing, where the question allows that."""
        models, zeros = np.arange(len(self.scores)), np.zeros(len(self.scores))
        piece = self.piece([(models, zeros + np.inf, zeros, zeros)], question.columns)
        allowed = narrow(Table(piece), question, 1, curves=True).positions
        if not len(allowed):
            return pd.DataFrame()
        allowed = allowed[[self._can_idle(name) for name in self.names.categories[allowed]]]
        return self.finish(piece.take(allowed)).set_axis(allowed).sort_values("candidate")

    def _can_idle(self, name: str) -> bool:
        return bool(self.scores[name].max() < np.inf)

    def select(self, columns: Sequence[Hashable]) -> Table:
        each = len(self.is_positive if self.thresholds is None else self.thresholds)
        if each * len(self.scores) > MOST_ROWS and self.n_candidates > MOST_ROWS:
            raise InputError(
                f"The whole table would have {self.n_candidates:,} rows, past the limit of {MOST_ROWS:,}. "
                "Take its front with pareto, which never builds it.",
                "too-large",
                [Fix("To sweep fewer thresholds", {"thresholds": 99})],
            )
        across, within = self.threads(self.workers)
        pieces = run(partial(self.piece_of, workers=within), self.batches(), across, "Counting")
        return Table(self.finish(pd.concat(pieces), columns, self.workers))

    def overview(self, n_rows: int) -> pd.DataFrame:
        """Return the whole table or, if it is longer, rows spread evenly over its models and thresholds."""
        if self.n_candidates <= n_rows:
            return self.select(self.columns).frame
        models, curves = _evenly(len(self.scores), max(n_rows, 1)), []
        for model, share in zip(models, np.array_split(np.arange(n_rows), len(models)), strict=True):
            curve = self.curve(model, self.thresholds)
            shown = _evenly(len(curve[0]), len(share))
            curves.append(tuple(column[shown] for column in curve))
        return self.finish(self.piece(curves, ()))

    def label_rows(self, rows: Table) -> list[str]:
        labels, thresholds = np.empty(len(rows.frame), object), rows.frame["threshold"].to_numpy()
        codes, names = pd.factorize(rows.frame["candidate"])
        for name, places in zip(names, members(codes), strict=False):
            texts = _shortest_thresholds(thresholds[places], self.scores_of(name), self.thresholds)
            labels[places] = [f"{name}{SEPARATOR}{text}" for text in texts]
            if (self.thresholds is None or self.thresholds[-1] < np.inf) and self._can_idle(name):
                labels[places[thresholds[places] == np.inf]] = NOTHING
        return labels.tolist()

    def name_order(self, rows: Table) -> NDArray[np.intp]:
        return sorted_codes(rows.frame, ["candidate", "threshold"])

    def find(self, name: Any) -> Table:
        if isinstance(name, str) and name == NOTHING:
            return Table(self.idle(Question({"flagged": "lower"}))[:1])
        model, threshold = _split_name(name, self.scores)
        code = self.names.categories.get_loc(model)
        piece = self.piece_of(slice(code, code + 1))
        # A label may round its threshold down, but never as far as the threshold below.
        place = int(np.searchsorted(piece["threshold"], threshold))
        for near in (piece[place : place + 1], piece[max(place - 1, 0) : place]):
            labels = self.label_rows(Table(near))
            if labels and threshold in (near["threshold"].iloc[0], _split_name(labels[0], self.scores)[1]):
                return Table(self.finish(near))
        return Table(self.finish(piece[:0]))

    def resampler(self, columns: Sequence[Hashable]) -> Resampler:
        is_positive, weights, units = self.is_positive, self.row_weights, self.unit_numbers
        thresholds = [self.curve(model, self.thresholds)[1] for model in range(len(self.scores))]
        thresholds[-1] = np.append(thresholds[-1], np.nan)  # no score reaches it, as with an idle model
        binned = bin_scores(is_positive, list(self.scores.values()), thresholds)
        varying = [column for column in columns if column in self.metrics.names]

        def score(times: Floats) -> dict[Hashable, Floats]:
            drawn = times.take(units, axis=1) * weights
            totals = (drawn[:, side].sum(axis=1, keepdims=True) for side in (is_positive, ~is_positive))
            counts = Counts(*binned.counts(drawn), *totals)
            return {column: self.metrics.compute(column, counts) for column in varying}

        return Resampler("test row" if self.n_units == len(units) else "case", self.n_units, score)

    def flags(self, row: pd.DataFrame) -> Flags:
        """Return the test rows that one candidate flags."""
        name, thresholds = row["candidate"].iloc[0], row["threshold"].to_numpy()
        return self._flags(self.scores_of(name), thresholds, self.total)

    def _flags(self, scores: NDArray[Any], threshold: Floats, total: float) -> Flags:
        measures = {name: partial(self.metrics.of_cells, name) for name in self.metrics.names}
        rows = np.arange(len(scores)) if self.tested is None else self.tested
        flagged = scores >= comparable(threshold, scores)[0]
        return Flags(
            flagged=flagged,
            is_positive=self.is_positive,
            weights=self.weights,
            units=None if self.units is None else self.unit_numbers,
            rows=rows,
            n_given=self.n_given or len(scores),
            index_checksum=self.index_checksum,
            reference=total,
            is_idle=bool(threshold[0] == np.inf and not flagged.any()),
            is_weighted=self.is_weighted,
            measures=measures,
        )

    def flag(self, row: pd.DataFrame, new: Any) -> NDArray[np.bool_]:
        """Mark the new rows that one candidate flags."""
        named, threshold = self.scored(row, new)
        scores = named[row["candidate"].iloc[0]]
        return scores >= comparable(threshold, scores)[0]

    def scored(self, rows: pd.DataFrame, new: Any) -> tuple[dict[str, NDArray[Any]], Floats]:
        """Return the scores of some candidates' models on new rows, and each candidate's threshold there."""
        return wanted_scores(new, rows["candidate"].unique(), len(self.scores)), rows["threshold"].to_numpy()

    def _has_seen(self, later: "SweepSource", model: str) -> bool:
        """Say whether later rows repeat these, more than scores of few values would by chance."""
        old, new = (pd.Series(each.scores_of(model) + 1j * each.is_positive) for each in (self, later))
        by_chance = old.duplicated(keep=False).mean()
        return bool(old.equals(new) or new.isin(old).mean() > by_chance + 0.5)

    def held_out(
        self, rows: pd.DataFrame, y_true: ArrayLike, scores: Any, sample_weight: ArrayLike | None = None
    ) -> HeldOut:
        is_positive = read_labels(y_true, self.positive, self.negatives).is_positive
        if self.is_weighted and sample_weight is None:
            raise InputError(
                f"The front was weighted, so give the held-out rows' {option('sample_weight')} too.",
                "bad-option",
            )
        named, thresholds = self.scored(rows, scores)
        check_aligned(named, scores, y_true)
        check_order(sample_weight, "The weights", y_true)
        later = replace(
            self,
            classes=split_classes(is_positive, check_weights(sample_weight, is_positive)),
            scores={name: named.get(name, np.empty(0)) for name in self.scores},
            units=None,
            checksums={},
            tested=None,
            n_given=None,
            index_checksum=index_checksum(y_true),
        )
        models = self.names.categories.get_indexer(rows["candidate"])
        curves = [later.curve(models[places[0]], thresholds[places]) for places in members(models)]
        rescored = later.finish(later.piece(curves, ())).take(np.argsort(np.argsort(models, kind="stable")))
        flags = later._flags(named[rows["candidate"].iloc[0]], thresholds[:1], self.total)
        # The limits are about the candidate that was chosen, whatever threshold its model now needs.
        rescored["threshold"] = rows["threshold"].to_numpy()
        is_seen = self._has_seen(later, rows["candidate"].iloc[0])
        notes = [SEEN_BEFORE] if is_seen else []
        notes += scores.notes if isinstance(scores, Table) else ()
        scaled: dict[Hashable, Any] = {}
        if not np.isclose(later.total, self.total, rtol=1e-12, atol=0):
            scaled = self._scaled_to_total(rescored, later.total)
            notes.append(
                f"Counts and costs are compared per row: those of the {later.total:,.10g} new rows were "
                f"scaled to the {self.total:,.10g} of the first."
            )
        for name, values in scaled.items():
            rescored[name] = values
        per = dict.fromkeys(scaled, self.total)
        return Cohort(Table(rescored), tuple(notes), per, flags=flags, is_seen=is_seen)

    def _scaled_to_total(self, rows: pd.DataFrame, total: float) -> dict[Hashable, Floats]:
        """Return the metrics that depend on the number of rows, as they would be on as many as these."""
        names = [name for name in self.metrics.names if name in (*ROW_COUNTS, "cost")]
        scaled: dict[Hashable, Floats] = {name: rows[name].to_numpy() * self.total / total for name in names}
        for name in self.metrics.functions:
            values = self.metrics.of_cells(name, np.array([scaled[kind] for kind in COUNTS]))
            if not np.allclose(values, rows[name], rtol=1e-9, atol=0, equal_nan=True):
                scaled[name] = values
        return scaled

    def variables(self, row: pd.Series) -> tuple[Hashable, ...]:
        """Return the columns that a row's model reads. Only a sweep that trained its models knows them."""
        raise needs_grid("to know a model's variables")

    def classifier(self, row: pd.Series, X: Any = None, y: Any = None) -> Any:
        """Return the fitted classifier that a row stands for."""
        raise needs_grid("to get a fitted classifier")

    def was_trained_on(self, X: Any, y: Any) -> bool:
        """Say whether these are the rows that the models learnt from."""
        return False


def _evenly(count: int, most: int) -> NDArray[np.intp]:
    """Return the middle position of each of `most` equal runs, or all positions if there are no more."""
    return (
        np.arange(count)
        if count <= most
        else ((np.arange(most) + 0.5) * count / max(most, 1)).astype(np.intp)
    )


def _shortest_thresholds(thresholds: Floats, scores: NDArray[Any], swept: Floats | None) -> list[str]:
    """Spell each threshold in few digits, such that it flags the same rows and no other is spelled alike."""
    marks = np.sort(np.concatenate([[-np.inf], scores, [] if swept is None else comparable(swept, scores)]))
    exact = comparable(thresholds, scores)
    below = marks[np.maximum(np.searchsorted(marks, exact) - 1, 0)]
    short = thresholds.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        for decimals in range(15, 3, -1):
            nearest = np.rint(thresholds * 10**decimals)
            rounded = (nearest - (comparable(nearest / 10**decimals, scores) > exact)) / 10**decimals
            cuts = comparable(rounded, scores)
            short = np.where((cuts > below) & (cuts <= exact), rounded, short)
    return [repr(threshold).removesuffix(".0") for threshold in (short + 0.0).tolist()]


def _split_name(name: Any, models: Collection[str]) -> tuple[str, float]:
    """Return the model and threshold in a label, a pair, or a mapping of those two columns."""
    try:
        if isinstance(name, Mapping):
            model, threshold = name["candidate"], name["threshold"]
        else:
            model, threshold = name.rsplit(SEPARATOR.strip(), 1) if isinstance(name, str) else name
            model = model.removesuffix(" ") if isinstance(name, str) else model
        threshold = float(threshold)
    except (KeyError, TypeError, ValueError):
        example = quoted(f"{next(iter(models))}{SEPARATOR}0.5")
        raise InputError(
            f"{quoted(name)} names no candidate. Give a model and a threshold, as in {example}.",
            "unknown-name",
        ) from None
    if str(model) not in models:
        raise InputError(
            f"No model is called {quoted(model)}. They are {listed(map(quoted, models), len(models))}.",
            "unknown-name",
        )
    return str(model), threshold
