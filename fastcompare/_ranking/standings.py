"""A leaderboard's columns, from a ranked table."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, counted, listed, option, quoted
from fastcompare._names import COST, is_named
from fastcompare._ranking.catalogue import POSTHOC_TESTS, Tests
from fastcompare._ranking.error_ratios import (
    WIDEST_RATIO,
    errors_of,
    filled_scores,
    has_errors,
    no_errors,
    ratios,
)
from fastcompare._ranking.inputs import Ranked, best_first, rank_table
from fastcompare._ranking.posthoc import Family, Plan, PosthocName, PosthocResult, check_all_pairs
from fastcompare._ranking.summary import TableSummary
from fastcompare._scores.aggregate import dominant_dataset
from fastcompare._scores.runs import medians
from fastcompare._stats import board
from fastcompare._stats.checks import unit_seeds
from fastcompare._stats.curves import Floats
from fastcompare._stats.flips import is_tall
from fastcompare._stats.permutation import check_resamples, default_resamples
from fastcompare._stats.ratings import ELO_PER_LOGIT, never_beaten
from fastcompare._stats.resampling import canonical_order
from fastcompare._stats.runs import redrawn_means
from fastcompare._stats.units import FEWEST_UNITS, column_sums

FEWEST_FOR_INTERVALS = 10
_FEWEST_FOR_MEANS = 25  # scores are often skewed across datasets
_MOST_STEPPED_DOWN = 1000
MEASURES = ("mean_rank", "win_rate", "elo", "skill", "mean", "median", "iqm")
OUR_COLUMNS = ("candidate", *MEASURES, "n_missing", "best_place", "worst_place", "setting")


@dataclass(frozen=True)
class Request:
    """The keywords of `leaderboard` that bear on its figures."""

    best_possible: float | None
    fills_gaps: bool
    alpha: float
    n_resamples: int
    seed: int
    workers: int | None


@dataclass(frozen=True, eq=False)
class Standings:
    """The board, best first. `plan` and `posthoc` are the test behind its places.

    `along` says whether each further column holds a "mean" or a "median". `intervals` is "bootstrap",
    "jackknife" or None. `cheapest` is the row, and the column, of the least cost among those that are not
    clearly worse than the best.
    """

    table: pd.DataFrame
    along: Mapping[Hashable, str]
    intervals: str | None
    cheapest: tuple[int, Hashable] | None
    plan: Plan
    posthoc: PosthocResult
    has_unbeaten: bool
    notes: tuple[str, ...]

    @property
    def tests(self) -> Tests:
        return Tests.of(self.plan)


def standings(ranked: Ranked, summary: TableSummary, request: Request) -> Standings:
    """Work out every column that the scores allow, and say why any is left out."""
    (n, k), table, workers = ranked.centred.shape, ranked.table, request.workers
    family = Family(ranked, None)
    order, left_out = family.order, _left_out(ranked, request)
    # The bootstrap is slow on many rows, and covers too seldom with groups.
    is_resampled = ranked.on == "ranks" and table.groups is None and not (ranked.is_binary or is_tall(n, k))
    datasets = _by_content(ranked) if is_resampled else slice(None)
    observed = _rows(ranked, datasets, request, left_out)
    estimates = board.summarise(observed, workers) if is_resampled else _exact_summaries(ranked, observed)
    notes = [note for note in left_out.values() if note]
    n_unbeaten = never_beaten(observed.gains, n)
    if (ratings := board.rate(observed, table.baseline)) is None:
        notes.append("Elo is left out: so many candidates keep their order that the ratings have no scale.")
    else:
        estimates["rating"] = ratings
        notes += _unbeaten_note(n_unbeaten, ranked.names[order[0]])
    if request.fills_gaps:
        notes += _flattered_note(ranked, order)
    columns = _measures(estimates, k)
    fewest, method = (FEWEST_FOR_INTERVALS, "bootstrap") if is_resampled else (FEWEST_UNITS, "jackknife")
    has_intervals = len(ranked.units) >= fewest and ranked.tuning is None
    if ranked.tuning is not None:
        notes.append(
            "There are no intervals: tuned scores share their choices, so these would be too narrow."
        )
    elif not has_intervals:
        noun = "datasets" if table.groups is None else "groups"
        notes.append(f"There are no intervals: under {fewest} {noun} they would be too narrow.")
    else:
        if is_resampled:
            reaches = _bootstrap(ranked, observed, datasets, request, left_out)
        else:
            with np.errstate(invalid="ignore"):  # infinite scores
                reaches = board.jackknife_intervals(
                    observed, ranked.units, estimates, table.baseline, request.alpha
                )
        if "rating" in estimates and "rating" not in reaches:
            why = "keep their order too well to resample it" if is_resampled else "are too many"
            notes.append(f"Elo has no intervals: the candidates {why}.")
        if is_resampled and n < _FEWEST_FOR_MEANS and reaches.pop("mean", None) is not None:
            notes.append(
                f"Means have no intervals: under {_FEWEST_FOR_MEANS} datasets they can be too narrow."
            )
        if ranked.is_binary and "mean" in estimates:
            reaches["mean"] = ranked.score_intervals(request.alpha) - estimates["mean"]
        with np.errstate(invalid="ignore"):
            ends = _measures(
                {name: estimates[name] + reaches[name] for name in estimates if name in reaches}, k
            )
        for name, (one, other) in ends.items():
            columns[f"{name}_low"], columns[f"{name}_high"] = np.minimum(one, other), np.maximum(one, other)
    _clip_to_scores(columns, observed.scores, table.absent)
    plan = _plan_for_places(ranked, request)
    posthoc = POSTHOC_TESTS[plan.posthoc].run(family, plan, workers)
    best, worst = places = np.empty((2, k), np.int64)
    places[:, order] = posthoc.places()
    columns |= {"n_missing": table.n_missing, "best_place": best, "worst_place": worst}
    along, kinds = {}, dict[Hashable, str]()
    for name, values in table.along.items():
        kind = "mean" if ranked.on == "scores" or is_named(name, COST) else "median"
        shown = _free_name(name, kind)
        along[shown], kinds[shown] = _known_means(values) if kind == "mean" else medians(values), kind
    main = ("mean", *OUR_COLUMNS) if ranked.on == "scores" else OUR_COLUMNS
    frame = {name: columns.pop(name) for name in main if name in columns} | along | columns
    rows = pd.DataFrame(
        {"candidate": ranked.names[order]}
        | {name: values[order] for name, values in frame.items()}
        | summary.setting_column(order)
    )
    cheapest = None
    if posthoc.can_differ:  # or even the worst candidate would pass for level with the best
        cheapest, unpriced = _cheapest(rows, list(along), posthoc.against_reference()[order] <= 0)
        if len(unpriced):
            notes.append(f"No cost is known for {listed(unpriced, len(unpriced))}, which may be cheaper.")
    return Standings(
        rows, kinds, method if has_intervals else None, cheapest, plan, posthoc, n_unbeaten > 0, tuple(notes)
    )


def _exact_summaries(ranked: Ranked, rows: board.Rows) -> dict[str, Floats]:
    """Return what `board.summarise` does, from rows in any order. Scores of 0 or 1 have no middle to show."""
    n = len(rows.scores)
    with np.errstate(invalid="ignore"):
        estimates = {name: column_sums(table) / n for name, table in rows.averaged.items()}
        if not ranked.is_binary:
            rising = np.sort(rows.scores.T)
            for name, n_cut in (("median", (n - 1) // 2), ("iqm", n // 4)):
                estimates[name] = np.ascontiguousarray(rising[:, n_cut : n - n_cut]).mean(axis=1)
    return {"mean_rank": ranked.mean_ranks, **estimates}


def _bootstrap(
    ranked: Ranked, observed: board.Rows, datasets: Any, request: Request, left_out: dict[str, str]
) -> dict[str, Floats]:
    pool, table = observed, ranked.table
    if table.runs is not None:
        pool = _rows(_redrawn(ranked, datasets, request), slice(None), request, left_out)
    resampling = request.alpha, request.n_resamples, request.seed, request.workers
    return board.intervals(pool, len(table.values), table.baseline, *resampling)


def _known_means(values: Floats) -> Floats:
    is_known = values == values
    with np.errstate(invalid="ignore"):
        return column_sums(np.where(is_known, values, 0)) / is_known.sum(axis=0)


def _cheapest(
    rows: pd.DataFrame, along: list[Hashable], is_level: NDArray[np.bool_]
) -> tuple[tuple[int, Hashable] | None, list[Hashable]]:
    """Also return the level candidates whose cost is unknown, as logs often write with 0."""
    for name in along:
        if is_named(name, COST) and len(costs := rows[name][is_level & (rows[name] > 0)]):
            return (int(costs.idxmin()), name), rows["candidate"][is_level].drop(costs.index).tolist()
    return None, []


def _plan_for_places(ranked: Ranked, request: Request) -> Plan:
    """Choose the strongest test of all pairs that the table's size allows."""
    k = len(ranked.names)
    method: PosthocName = "sign-flips"
    if ranked.table.groups is not None or ranked.tuning or not (ranked.on == "ranks" or ranked.is_binary):
        check_all_pairs(
            k, "A board with groups, with tuning or on scores", Fix("To keep fewer", {"where": ...})
        )
    elif k > _MOST_STEPPED_DOWN:
        method = "permutation"
    n_resamples = default_resamples(request.alpha)
    check_resamples(n_resamples, request.alpha)
    return Plan("friedman", method, None, request.alpha, n_resamples, request.seed)


def _by_content(ranked: Ranked) -> board.Positions:
    """Order the datasets by their scores, so that no sum and no draw depends on the order they came in."""
    order = best_first(np.zeros(len(ranked.centred)), ranked.table.datasets)
    order = order[canonical_order(ranked.centred[order])]
    bits = (filled_scores(ranked) + 0.0).view(np.uint64)
    bits ^= bits >> 31
    return order[np.argsort((bits * bits).sum(axis=1)[order], kind="stable")]


def _left_out(ranked: Ranked, request: Request) -> dict[str, str]:
    """Return the columns that these scores cannot give, each with the note that says why."""
    left_out = {}
    if ranked.on == "ranks" and (dominant := dominant_dataset(ranked.table.values, ranked.table.score)):
        left_out["mean"] = (
            f"Means are left out: {quoted(ranked.table.datasets[dominant[0]])} is on so large a scale that "
            f"it would make up {dominant[1]:.0%} of them."
        )
    gives_errors = has_errors(ranked, request.best_possible)
    if ranked.table.baseline is None:
        left_out["skill"] = ""
    elif not gives_errors:
        left_out["skill"] = str(no_errors(ranked, "Skill"))
    return left_out


def _rows(ranked: Ranked, datasets: Any, request: Request, left_out: dict[str, str]) -> board.Rows:
    scores = filled_scores(ranked)[datasets]
    averaged = {} if "mean" in left_out else {"mean": scores}
    if "skill" not in left_out:
        errors = errors_of(ranked, request.best_possible)[datasets]
        averaged["log_ratio"] = _log_ratios(errors, ranked)
    return board.Rows(ranked.centred[datasets], scores, averaged)


def _log_ratios(errors: Floats, ranked: Ranked) -> Floats:
    """Return a table whose means are the logarithms of each candidate's error relative to the baseline's."""
    baseline = ranked.table.baseline
    if ranked.on == "ranks" and not ranked.is_binary:
        return np.log(ratios(errors, errors[:, baseline]).clip(1 / WIDEST_RATIO, WIDEST_RATIO))
    # The ratio of mean errors, plus how far each row moves it.
    means = column_sums(errors) / len(errors)
    pulls = np.divide(errors, means, out=np.ones(errors.shape), where=means > 0)
    relative = ratios(means[None], means[[baseline]]).clip(1 / WIDEST_RATIO, WIDEST_RATIO)
    return np.log(relative) + (pulls - pulls[:, [baseline]])


def _redrawn(ranked: Ranked, datasets: board.Positions, request: Request) -> Ranked:
    """Rank several versions of each dataset, each from its runs drawn again."""
    table, (n, k) = ranked.table, ranked.centred.shape
    assert table.runs is not None
    runs, n_versions = table.runs, int(np.clip(2**17 // (n * k), 4, 64))
    streams = np.zeros(k, np.int64) if runs.paired else best_first(np.zeros(k), ranked.names).argsort()
    seeds = unit_seeds(request.seed + 1, n_versions)
    means = redrawn_means(
        runs.values, runs.starts[datasets], runs.counts[datasets], streams, seeds, request.workers
    )
    absent = np.isnan(means)
    pool = replace(table, values=means, absent=absent if absent.any() else None)
    return rank_table(pool, "ranks", ranked.decimals, False, request.workers)


def _measures(estimates: dict[str, Floats], k: int) -> dict[Hashable, Any]:
    """Turn the core's summaries into the board's units."""
    ranks = estimates["mean_rank"].clip(1, k)
    measures: dict[Hashable, Any] = {"mean_rank": ranks, "win_rate": (k - ranks) / (k - 1)}
    if "rating" in estimates:
        measures["elo"] = 1000 + ELO_PER_LOGIT * estimates["rating"]
    if "log_ratio" in estimates:
        measures["skill"] = 1 - np.exp(estimates["log_ratio"]).clip(1 / WIDEST_RATIO, WIDEST_RATIO)
    return measures | {name: estimates[name] for name in ("mean", "median", "iqm") if name in estimates}


def _clip_to_scores(columns: dict[Hashable, Any], scores: Floats, absent: NDArray[np.bool_] | None) -> None:
    """Keep intervals within the table's range, and blank what a failure, which has no size, would decide."""
    for name in ("mean", "median", "iqm"):
        for key in (key for key in (name, f"{name}_low", f"{name}_high") if key in columns):
            values = columns[key].clip(scores.min(), scores.max())
            if absent is not None:
                values[np.isinf(values) & absent.any(axis=0)] = np.nan
            columns[key] = np.where(np.isnan(columns[name]), np.nan, values)


def _flattered_note(ranked: Ranked, order: board.Positions) -> list[str]:
    is_behind = ranked.merits[order] > ranked.merits[ranked.table.baseline]
    names = ranked.names[order[is_behind & (ranked.table.n_missing[order] > 0)]]
    if not len(names):
        return []
    return [
        f"The baseline usually does better than {listed(names, len(names), most=5)}, so filling a failure "
        f"from it can be a reward. {option('missing', 'rank-last')} makes it a loss."
    ]


def _unbeaten_note(n_unbeaten: int, leader: Hashable) -> list[str]:
    if not n_unbeaten:
        return []
    who = f"{leader} beat" if n_unbeaten == 1 else f"The first {counted(n_unbeaten, 'candidate')} beat"
    return [
        f"{who} all the rest on every dataset, so that lead in Elo has no finite estimate. Each such gap is "
        "rated as if those behind had won a quarter of one match."
    ]


def _free_name(name: Hashable, kind: str) -> Hashable:
    stem = str(name).removesuffix("_low").removesuffix("_high")
    return f"{name} ({kind})" if stem in OUR_COLUMNS else name
