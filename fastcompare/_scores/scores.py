"""Any table as one matrix of datasets × candidates.

The steps run once each, in this order: open the input, keep the rows asked for, assign the roles, audit what
the user has not said, lay the scores out, settle the gaps, and average.
"""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, listed, named_columns, option
from fastcompare._files.read import open_table
from fastcompare._files.table import Table
from fastcompare._names import COST, COUNTER, FOLD, IDENTIFIER, RUN, STEP, is_named, match_columns
from fastcompare._scores.columns import measured_columns
from fastcompare._scores.declared import SETTING_COLUMN, Declared, declared, is_negated_loss
from fastcompare._scores.gaps import (
    GapRule,
    Settled,
    candidate_position,
    race_error,
    settle,
    without_lone_scores,
)
from fastcompare._scores.groups import group_codes, groups_from_columns
from fastcompare._scores.inspection import audited
from fastcompare._scores.metrics import check_can_be_runs, lower_is_better
from fastcompare._scores.models import NO_MODELS, GridModels
from fastcompare._scores.placement import from_columns, place_rows, resolution_of
from fastcompare._scores.repeats import check_independent, pooling_notes
from fastcompare._scores.request import Better, Request
from fastcompare._scores.roles import (
    Roles,
    assign_roles,
    made_long_where_needed,
    named_among,
    vouched_columns,
    without_candidates,
    without_columns,
)
from fastcompare._scores.rows import first_rows, in_group, key_codes, members, rows_where, with_index_columns
from fastcompare._scores.runs import EPSILON, Codes, Floats, Mask, RawScores, Runs, spanned
from fastcompare._scores.searches import check_all_scored, fold_columns
from fastcompare._scores.settings import candidate_settings, search_spaces
from fastcompare._scores.summaries import datasets_to_keep, without_foot
from fastcompare._stats.checks import LARGEST_EXACT_INTEGER, NOISE, fits_float64
from fastcompare._stats.ranks import MOST_CELLS

_NO_MEASURE = re.compile(r"param .*|test fraction")


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Scores with their names, after gaps are settled and runs are averaged.

    Attributes
    ----------
    values
        Datasets × candidates: float64 with NaN where absent, or integers where float64 would lose digits.
        It may be the caller's own array, so it is never written to.
    absent
        Where a score is missing, or None if none is.
    resolution
        The machine epsilon of the type that the scores came in; 0 for whole numbers.
    datasets, candidates
        The names of the rows and of the columns, in input order.
    n_missing
        How many gaps each candidate had on the datasets that are kept.
    notes
        Sentences that say what was left out, filled, averaged or taken as labels.
    runs
        The scores beneath the means, or None if nothing was averaged.
    along
        Other columns of a long table, as datasets × candidates means, with NaN where they have none.
    settings
        A row for each candidate, and a column for each setting that was asked for, or that is to be tuned.
    spaces
        Each candidate's cell in the column `search_space`, which `from_optuna` writes, or None.
    families
        With `tune`, the candidates are settings, and this holds the family of each.
    score
        The name of a long table's column of scores.
    baseline
        The baseline's column.
    over_folds, test_fraction
        Whether the rows are the folds of one dataset, and the share of it that each tests on, if known.
    groups
        Each dataset's group, if the user has said that some are related.
    preparation
        Sentences for a methods paragraph on averaging and gaps, or "" if there was neither.
    better, negated
        Which `values` are better, and the metrics whose scores were negated to agree with that.
    """

    values: NDArray[Any]
    absent: Mask | None
    resolution: float
    datasets: pd.Index
    candidates: pd.Index
    n_missing: Codes
    notes: tuple[str, ...] = ()
    runs: Runs | None = None
    along: Mapping[Hashable, Floats] = field(default_factory=dict)
    settings: pd.DataFrame = field(default_factory=pd.DataFrame)
    spaces: pd.Series | None = None
    families: pd.Index | None = None
    score: Hashable | None = None
    baseline: int | None = None
    over_folds: bool = False
    test_fraction: float | None = None
    groups: Codes | None = None
    models: GridModels = NO_MODELS
    preparation: str = ""
    better: Better = "higher"
    negated: tuple[Hashable, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The number of datasets, and of the candidates or families that will be compared."""
        return len(self.datasets), len(self.candidates) if self.families is None else self.families.nunique()


def read_scores(source: Any, **options: Any) -> dict[Hashable, ScoreTable]:
    """Return the scores of each group in `by`, or of the whole table under the key None. See `Request`."""
    request = Request(**options)
    baseline = request.baseline if request.tune is None else None  # a family has no scores until it is tuned
    can_keep = request.can_keep_gaps and request.tune is None
    rule = GapRule(request.missing, baseline, request.over_folds, can_keep, request.needs_sizes)
    _check_size(source, is_long=request.dataset is not None and request.candidate is not None)
    if _is_plain_matrix(source) and not request.names_columns:
        better: Better = "higher" if request.better == "higher" else "lower"
        plain = _averaged(settle([_from_matrix(source)], [better], rule, request.only), rule, better)
        settings = candidate_settings(plain.candidates, request.settings)
        return {None: _with_groups(replace(plain, settings=settings), request.groups)}

    table, index = with_index_columns(open_table(source, text=request.text_columns, may_differ=True))
    if table.frame.empty:
        raise InputError(
            "The table has no scores. Give a row per dataset and a column per candidate.", "too-few"
        )
    table = rows_where(table, request.where)
    facts = declared(table.frame)
    table, ignored = without_columns(table, request.ignore)
    roles, is_inferred = assign_roles(table, index, request, facts)
    if roles.is_long and request.summary_rows == "drop":  # a row of totals may name no dataset at all
        table = without_foot(table, "drop")
    table = without_candidates(table, roles.families, ignored)
    roles = audited(table, roles, request, is_inferred)
    table = table.with_notes(*_notes_on_roles(table, roles, request, facts, is_inferred))
    check_all_scored(table)
    if isinstance(request.better, str):
        for column in roles.scores.index.intersection(list(facts.better)):
            facts.check_direction(column, request.better)

    check_can_be_runs(roles)
    table, roles = made_long_where_needed(table, roles)
    if roles.is_long and roles.average and not (facts.scores and "candidate" in roles.candidates):
        table = table.with_notes(*pooling_notes(table.frame, roles))
    columns = _Columns.read(table, roles, request)
    if not roles.groups:
        return {None: _scores_of(table, columns, roles, request, facts, rule)}
    table.check_filled(roles.groups)
    codes, keys = key_codes(table, roles.groups)
    tables = {}
    for key, rows in zip(keys, members(codes), strict=True):
        with in_group(key):
            group = table.with_frame(table.frame.take(rows))
            tables[key] = _scores_of(group, columns.take(rows), roles, request, facts, rule)
    return tables


@dataclass(frozen=True, eq=False)
class _Columns:
    """A table's numbers, read once for all its groups: rows × score columns, and each row's direction."""

    scores: NDArray[Any]
    resolution: float
    is_lower: Mask
    along: dict[Hashable, Floats]

    @classmethod
    def read(cls, table: Table, roles: Roles, request: Request) -> "_Columns":
        scores = table.matrix(roles.scores.index)
        resolution = (
            resolution_of(table.frame.dtypes[roles.scores.index].unique())
            if scores.dtype.kind == "f"
            else 0.0
        )
        names: list[Hashable] = []
        if request.along is not True:
            names = match_columns(table.frame.columns, request.along, "along")
        elif roles.is_long:
            names = _other_measures(table, roles, scores[:, 0])
        elif roles.candidates:
            names = [name for name in table.frame.columns.drop(roles.columns) if is_named(name, COST)]
        if names and not roles.candidates:
            cause = f"{option('along')} needs rows that are each about one candidate, and these are datasets."
            raise InputError(cause, "bad-option", [Fix("To leave such columns out", {"ignore": names})])
        along = {name: table.numbers(name).astype(np.float64) for name in names}
        return cls(scores, resolution, lower_is_better(table, roles, request.better), along)

    def take(self, rows: Codes) -> "_Columns":
        along = {name: values[rows] for name, values in self.along.items()}
        return _Columns(self.scores[rows], self.resolution, self.is_lower[rows], along)


def _scores_of(
    table: Table, columns: _Columns, roles: Roles, request: Request, facts: Declared, rule: GapRule
) -> ScoreTable:
    """Lay out one group's scores, settle their gaps, and average them."""
    scores, notes, negated, flipping = columns.scores, table.notes, (), ""
    better: Better = "lower" if columns.is_lower.all() else "higher"
    if better == "higher" and columns.is_lower.any():
        scores = np.where(columns.is_lower[:, None], -1.0, 1.0) * scores
        negated = tuple(table.frame[roles.metric][columns.is_lower].unique())
        flipping = f"Scores of {listed(negated, len(negated))} were negated, so that higher is better."
        notes += (f"{flipping} Ranks and wins are sound, but means and differences mix the metrics.",)
    along = {}
    if roles.is_long:
        placed = place_rows(table, roles)
        raw = placed.spread(scores[:, 0], columns.resolution, roles.scores.index[0])
        along = {name: placed.spread(values, EPSILON, name) for name, values in columns.along.items()}
        lacks_rows = not placed.counts.all()
    else:
        raw = from_columns(table, roles, scores, columns.resolution)
        along = {
            name: replace(raw, values=np.broadcast_to(values, raw.values.shape))
            for name, values in columns.along.items()
        }
        lacks_rows = facts.raced and raw.gaps() is not None
    if facts.raced and lacks_rows:
        raise race_error()
    if is_negated_loss(raw.datasets[0]) and not (raw.values > 0).any():
        Declared({raw.datasets[0]: "higher"}).check_direction(raw.datasets[0], better)

    # A grid has no summaries, and score columns that the user has listed as datasets are datasets.
    are_listed = request.candidate is not None and request.dataset is None and request.score is not None
    is_a_grid = bool(facts.scores) or (not roles.is_long and bool(fold_columns(table.frame, request.score)))
    is_kept, dropped = datasets_to_keep(
        raw, None if negated else better, "keep" if are_listed or is_a_grid else request.summary_rows
    )
    settled = settle([raw.of_datasets(is_kept)], [better], rule, request.only)
    means = {name: settled.beside(other.of_datasets(is_kept)).means() for name, other in along.items()}
    if request.along is True:
        means = {
            name: values for name, values in means.items() if (values == values).any(axis=0).mean() >= 0.5
        }
    groups = groups_from_columns(table, roles) if roles.related else request.groups
    averaged = _with_groups(_averaged(settled, rule, better), groups)
    fractions = table.frame.get("test_fraction") if rule.over_folds and roles.is_long else None
    scored = replace(
        averaged,
        notes=(*notes, *dropped, *averaged.notes),
        along=means,
        settings=candidate_settings(averaged.candidates, roles.tuned or request.settings, table, roles),
        spaces=search_spaces(averaged.candidates, table, roles),
        score=raw.score,
        models=facts.models if list(roles.candidates) == ["candidate"] else NO_MODELS,
        test_fraction=None if fractions is None else _mean_fraction(fractions),
        negated=negated,
        preparation=f"{flipping} {averaged.preparation}".strip(),
    )
    return _with_families(scored, table, roles, facts) if roles.tuned else scored


def _with_families(scores: ScoreTable, table: Table, roles: Roles, facts: Declared) -> ScoreTable:
    """Say which family each setting is of, and which model of a grid it stands for."""
    codes, names = key_codes(table, roles.candidates)
    family_codes, families = key_codes(table, roles.families)
    rows = first_rows(codes)[names.get_indexer(scores.candidates)]
    models = facts.models
    if models is not NO_MODELS:
        models = GridModels.of_rows(names[codes].tolist(), table.frame[SETTING_COLUMN].tolist())
    return replace(scores, families=families[family_codes[rows]], models=models)


def _with_groups(scores: ScoreTable, groups: Any) -> ScoreTable:
    return scores if groups is None else replace(scores, groups=group_codes(groups, scores.datasets))


def _notes_on_roles(
    table: Table, roles: Roles, request: Request, facts: Declared, is_inferred: bool
) -> list[str]:
    """Check that the datasets are no runs of one, and say what was taken for what."""
    frame, notes = table.frame, []
    if request.dataset is None and (
        ids := [name for name in roles.datasets if frame[name].dtype.kind in "iuf"]
    ):
        notes.append(f"Took {named_columns(ids)} as the datasets' names, not as scores.")
    if is_inferred and not roles.is_long:
        if unranked := [name for name in roles.labels if not (roles.average and is_named(name, FOLD, RUN))]:
            notes.append(f"Did not rank {named_columns(unranked)}: labels, not scores.")
        if not roles.candidates and list(roles.scores.index[:3]) == ["0", "1", "2"]:
            notes.append(
                "The columns 0, 1, 2 and so on were ranked as candidates. If they are one model's runs, give "
                "a file for each model."
            )
    if not roles.over_folds and request.groups is None:
        is_listed = bool(request.candidate is not None and request.score is not None)
        are_declared = request.dataset is not None or is_listed or bool(facts.scores)
        notes += check_independent(frame, roles, are_declared, vouched_columns(frame.columns, request))
    if facts.raced:
        notes.append(
            "These scores are from a race. If it chose the candidates on them, the tests are too sure."
        )
    return notes


def _other_measures(table: Table, roles: Roles, scores: NDArray[Any]) -> list[Hashable]:
    """Return the other columns that measure the candidates: no id, step or setting, nor a dataset's size."""
    frame, datasets = table.frame, key_codes(table, roles.datasets)[0]
    return [
        name
        for name in measured_columns(frame, [*roles.columns, *roles.related])
        if not is_named(name, _NO_MEASURE, COUNTER, IDENTIFIER, STEP)
        and frame[name].dtype.kind != "b"
        and frame[name].groupby(datasets).nunique().max() > 1
        and not np.array_equal(table.numbers(name), scores, equal_nan=True)
    ]


def _check_size(source: Any, is_long: bool) -> None:
    """Refuse too many scores by the table's shape alone, before anything is copied."""
    shape: Any = getattr(source, "shape", ())
    if len(shape) == 2 and all(isinstance(side, int) for side in shape):
        n_scores = shape[0] if is_long else shape[0] * (shape[1] - (not isinstance(source, np.ndarray)))
        if n_scores > MOST_CELLS:
            raise InputError(
                f"The table has {n_scores:,} scores, and the limit is {MOST_CELLS:,}.", "too-large"
            )


def _is_plain_matrix(source: Any) -> bool:
    return type(source) in (np.ndarray, np.memmap) and source.ndim == 2 and source.dtype.kind in "biuf"


def _from_matrix(matrix: NDArray[Any]) -> RawScores:
    if not matrix.size:
        raise InputError(
            f"The array has shape {matrix.shape}. Give a row per dataset and a column per candidate.",
            "too-few",
        )
    values = np.asarray(matrix, np.float64) if matrix.dtype.kind == "f" or fits_float64(matrix) else matrix
    rows, (datasets, candidates) = np.arange(len(matrix)), map(pd.RangeIndex, matrix.shape)
    return RawScores(
        values, resolution_of([matrix.dtype]), rows, rows, datasets, candidates, lambda row, column: ""
    )


def _averaged(settled: Settled, rule: GapRule, better: Better) -> ScoreTable:
    settled = without_lone_scores(settled)
    (raw,), (absent,) = settled.columns, settled.absent
    values, resolution = settled.means(0), raw.resolution
    notes, preparation = settled.notes, settled.tally.sentences
    if raw.has_runs:
        resolution, counts = max(resolution, EPSILON), raw.run_counts()
        notes = (f"Each score is the mean of {spanned(*counts, 'row')}.", *notes)
        preparation.insert(
            0, f"A candidate's score on a {rule.unit} is its mean over {spanned(*counts, 'run')}."
        )
    if resolution and _are_large_and_whole(values):
        resolution = 0.0
    baseline = None
    if rule.baseline is not None and named_among(raw.candidates, [rule.baseline]):
        baseline = candidate_position(raw.candidates, rule.baseline, "baseline")
    return ScoreTable(
        values,
        absent,
        resolution,
        raw.datasets,
        raw.candidates,
        settled.n_missing,
        notes,
        raw.runs(absent),
        baseline=baseline,
        over_folds=rule.over_folds,
        preparation=" ".join(preparation),
        better=better,
    )


def _are_large_and_whole(values: Floats) -> bool:
    """Say whether these are whole numbers so large that allowing for rounding would tie different ones."""
    if (values[0, :100] > np.floor(values[0, :100])).any():
        return False
    largest = max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None))
    return bool(0.1 / NOISE < largest <= LARGEST_EXACT_INTEGER and not (values > np.floor(values)).any())


def _mean_fraction(fractions: pd.Series) -> float | None:
    mean = pd.to_numeric(fractions, errors="coerce").sort_values().mean()
    return None if pd.isna(mean) else float(mean)
