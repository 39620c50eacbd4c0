"""`importance`: which settings matter, and their good ranges."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack, get_args, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, check_choice, option
from fastcompare._grids.families import Family
from fastcompare._grids.levels import Levels, levels_of
from fastcompare._grids.ranges import given_ranges, number_text, searched_ranges
from fastcompare._grids.reading import read_grids
from fastcompare._present.words.importance import EVERYWHERE, ImportanceNarrative
from fastcompare._ranking import inputs
from fastcompare._ranking.grouped import By, Grouped, per_group
from fastcompare._ranking.inputs import Directions, On, Ranked, RowKind, TableOptions, TableOptionsWithoutBy
from fastcompare._ranking.summary import RankingResult, TableSummary
from fastcompare._result import read_only
from fastcompare._scores.scores import ScoreTable
from fastcompare._stats.anova import Shares, likeliest_factors, variance_shares
from fastcompare._stats.checks import Floats, Positions, check_alpha
from fastcompare._stats.ranks import centred_ranks
from fastcompare._stats.surface import Factor
from fastcompare._stats.units import FEWEST_UNITS, Units

_SHARES = ["share", "share_low", "share_high"]
_COLUMNS = ["setting", *_SHARES, "within", "good", "good_low", "good_high", "range"]

Ranges = Mapping[Any, Sequence[float | str]] | None


@dataclass(frozen=True)
class Branch:
    """How the shares within some candidates, such as one family, were found."""

    within: str
    n_settings: int
    n_pairs: int
    n_varying_datasets: int
    is_complete: bool
    is_over_datasets: bool  # whether its intervals allow for other datasets
    guessed: tuple[Hashable, ...]  # the settings whose range and scale came from their values


@dataclass(frozen=True, eq=False, repr=False)
class Importance(RankingResult):
    """Each setting's share of the variance of the scores, and its good range.

    Attributes
    ----------
    alpha
        One minus the confidence level of each interval.
    """

    alpha: float
    _frame: pd.DataFrame
    _pairs: pd.DataFrame
    _branches: tuple[Branch, ...]
    _is_good: NDArray[np.bool_]
    _n_replaced: int
    _unjudged: tuple[Hashable, ...]

    @property
    def names(self) -> list[Hashable]:
        """The candidates whose settings all lie in the good ranges, in input order: a smaller grid."""
        return self._summary.candidates[self._is_good].tolist()

    def to_frame(self) -> pd.DataFrame:
        """Return a row per setting, with the largest shares first in each family.

        `share` is the mean over datasets. `share_low` and `share_high` are its interval, which allows for
        the combinations that were not tried and, from eight datasets on, for other datasets. `within` names
        the candidates whose variance it is a share of: "all", or a family. `good` is the good range as text,
        and for numbers `good_low` and `good_high` are its ends. `range` says over which values, and on which
        scale, the share was taken.
        """
        return self._frame.copy()

    def pairs(self) -> pd.DataFrame:
        """Return the share of each interaction of two settings, with the strongest first in each family."""
        return self._pairs.copy()

    def _facts(self) -> dict[str, Any]:
        return {
            "better": self._summary.better,
            **self._basis(),
            "alpha": self.alpha,
            "settings": self._frame,
            "pairs": self._pairs,
            "names": self.names,
            "verdict": self.verdict,
            "notes": self.caveats,
        }

    def _narrative(self) -> ImportanceNarrative:
        return ImportanceNarrative(self)


class _Options(TableOptionsWithoutBy, total=False):
    """The optional keywords but `by`, for the overloads."""

    settings: Any
    ranges: Ranges
    on: On
    alpha: float
    rows: RowKind
    decimals: int | None
    workers: int | None


@overload
def importance(
    scores: Any, *, better: Directions, by: None = None, **options: Unpack[_Options]
) -> Importance: ...
@overload
def importance(
    scores: Any, *, better: Directions, by: By, **options: Unpack[_Options]
) -> Grouped[Importance]: ...
def importance(
    scores: Any,
    *,
    better: Directions,
    settings: Any = None,
    ranges: Ranges = None,
    on: On = "scores",
    alpha: float = 0.05,
    rows: RowKind = "datasets",
    decimals: int | None = None,
    workers: int | None = None,
    **table: Unpack[TableOptions],
) -> Importance | Grouped[Importance]:
    """Find the hyperparameters that matter, by functional ANOVA, and the good range of each.

    The candidates may come from a grid, a random search or an adaptive one. A setting that only some
    families have is judged within each of them.

    Parameters
    ----------
    scores, better, decimals, workers, **table
        As for `compare`. One dataset is enough.
    settings
        The table's columns that hold the settings, or a DataFrame of them whose index names the candidates.
        The default is the columns that a grid or a search writes: `family`, `feature_set`, `param_*`
        and `params_*`.
        Without `candidate`, columns of settings also name the candidates.
    ranges
        For any settings, the range over which shares are taken: `(low, high)`, `(low, high, "log")` or
        `(low, high, step)`. The default is the range that `from_optuna` recorded, or else the values that
        were tried.
    on
        "scores", or "ranks" where a few wild scores, as of runs that diverged, would be all the variance.
    alpha
        One minus the confidence level of each interval.
    rows
        "datasets", or "folds" of cross-validation on one dataset. Folds are averaged.

    Returns
    -------
    Importance
        The share of each setting and of each pair, and the good ranges. With `by`, a `Grouped` of them.

    Examples
    --------
    >>> import fastcompare as fc
    >>> trials = {"trial": list("abcd"), "depth": [2, 2, 8, 8], "loss": ["l1", "l2"] * 2}
    >>> trials["auc"] = [0.70, 0.73, 0.79, 0.82]
    >>> result = fc.importance(
    ...     trials, better="higher", candidate="trial", score="auc", settings=["depth", "loss"]
    ... )
    >>> result.to_frame()[["setting", "share", "good"]].values.tolist()
    [['depth', 0.9, '8'], ['loss', 0.1, 'l2']]
    """
    check_alpha(alpha)
    check_choice("on", on, get_args(On))

    def analyse(one: ScoreTable) -> Importance:
        ranked = inputs.rank_table(one, "ranks", decimals, False, workers)
        return _importance(ranked, ranges, on, alpha, workers)

    try:
        tables = read_grids(scores, better, rows, table, settings)
    except InputError as error:
        if error.code not in ("missing-scores", "failed-fits"):
            raise
        raise _with_fixes_for_searches(error, table.get("dataset")) from None
    return per_group(tables, analyse)


def _with_fixes_for_searches(error: InputError, dataset: Any) -> InputError:
    """Offer the reasons that a search has gaps. To count those as failures would distort the shares."""
    if error.code == "failed-fits":  # the trials that are left span less than was searched
        when = "To leave them out, and take shares over the ranges that were searched"
        return InputError(
            error.cause, error.code, [Fix(when, {**fix.options, "ranges": ...}) for fix in error.fixes]
        )
    dropping = Fix("If they were pruned or never run", {"missing": "drop-candidates"})
    fixes = [dropping if fix.options == dropping.options else fix for fix in error.fixes]
    if dataset is not None:
        fixes.insert(
            0,
            Fix(f"If each dataset had a search of its own, and without {option('dataset')}", {"by": dataset}),
        )
    return InputError(error.cause, error.code, fixes)


def _importance(ranked: Ranked, ranges: Ranges, on: On, alpha: float, workers: int | None) -> Importance:
    losses, n_replaced = _finite_losses(ranked)
    ranks = ranked.centred
    if ranked.table.over_folds:
        losses = np.sort(losses / len(losses), axis=0).sum(axis=0, keepdims=True)
        ranks = centred_ranks(losses, ranked.rtol, workers)
    if on == "ranks":
        losses = ranks.astype(float)
    groups = None if ranked.table.over_folds else ranked.table.groups
    settings = ranked.table.settings
    settings = settings[sorted(settings, key=str)]
    given = given_ranges(ranges, settings)
    searched = None if ranked.table.spaces is None else searched_ranges(ranked.table.spaces)

    def levels_among(members: Positions) -> list[Levels]:
        levels = []
        for name, cells in settings.iloc[members].items():
            drawn, places = (searched or {}).get(name, ([], np.zeros(len(settings), np.intp)))
            declared = [drawn[place - 1] for place in np.unique(places[members]) if place]
            spaces = None if searched is None else places[members]
            levels.append(levels_of(name, cells, [given[name]] if name in given else declared, spaces))
        return levels

    def family_of(members: Positions) -> Family:
        return Family.of(levels_among, members, set(settings))

    singles, pairs, branches, is_good = [], [], [], np.ones(len(settings), bool)
    everyone, rank_sums = np.arange(len(settings)), ranks.sum(axis=0)
    order = np.lexsort([rank_sums, *(setting.codes for setting in levels_among(everyone))]).argsort()
    for within, family, judged in _branches(family_of, everyone, rank_sums, set(settings)):
        members = family.members
        scores, places = losses[:, members], ranks[:, members]
        varies = (np.ptp(places, axis=1) > 0) & (scores.min(axis=1) < scores.max(axis=1))
        units = Units.of(varies.sum(), None if groups is None else pd.factorize(groups[varies])[0])
        varied, shares = _shares(scores[varies], family.varied, family.hidden_factors(order), units, alpha)
        is_top = _best_tenth(places[varies] if varies.any() else places)
        for position in np.argsort(-shares.means, kind="stable"):
            term = [varied[i] for i in shares.terms[position]]
            if not any(setting.name in judged for setting in term):
                continue
            values = shares.means[position], shares.lows[position], shares.highs[position]
            if len(term) == 2:
                pairs.append((term[0].name, term[1].name, *values, within))
                continue
            in_range, *description = _good_range(term[0], is_top)
            is_good[members] &= in_range
            singles.append((term[0].name, *values, within, *description, term[0].range_text))
        branches.append(
            Branch(
                within,
                n_settings=len(varied),
                n_pairs=len(shares.terms) - len(varied),
                n_varying_datasets=int(varies.sum()),
                is_complete=shares.is_complete,
                is_over_datasets=len(units) >= FEWEST_UNITS,
                guessed=tuple(setting.name for setting in varied if setting.is_guessed),
            )
        )
    if not branches:
        raise InputError(
            f"No setting tells these candidates apart. {option('settings')} takes columns that have one "
            "value for each candidate, or a table of them.",
            "roles-needed",
            [
                Fix("To name the settings", {"settings": ...}),
                Fix("If each dataset had a search of its own, with other candidates", {"by": ...}),
            ],
        )
    if not branches[0].n_varying_datasets:
        raise InputError("All candidates have the same scores, so there is nothing to explain.", "no-answer")
    return Importance(
        replace(TableSummary.of(ranked), on=on),
        alpha,
        pd.DataFrame(singles, columns=_COLUMNS),
        pd.DataFrame(pairs, columns=["first", "second", *_SHARES, "within"]).astype(
            dict.fromkeys(_SHARES, float)
        ),
        tuple(branches),
        read_only(is_good),
        n_replaced if on == "scores" or ranked.table.over_folds else 0,
        tuple(settings.columns.difference([row[0] for row in singles], sort=False)),
    )


def _shares(
    scores: Floats, settings: list[Levels], hidden: list[Factor], units: Units, alpha: float
) -> tuple[list[Levels], Shares]:
    """Return the settings, each with the one range that was used, and their shares."""
    if not len(scores):
        unknown = np.full(len(settings), np.nan)
        return settings, Shares([(i,) for i in range(len(settings))], unknown, unknown, unknown, True)
    choices = [setting.factors() for setting in settings]
    picks = likeliest_factors(scores, [*choices, *([one] for one in hidden)])[: len(choices)]
    factors = [options[pick] for options, pick in zip(choices, picks, strict=True)]
    settings = [
        one.over(one.ranges[pick]) if pick else one for one, pick in zip(settings, picks, strict=True)
    ]
    return settings, variance_shares(scores, [*factors, *hidden], units, alpha).of_first(len(factors))


def _finite_losses(ranked: Ranked) -> tuple[Floats, int]:
    """Give a failure, or an infinite score, its dataset's nearest finite score. Also count those."""
    losses = ranked.losses()
    if (is_finite := np.isfinite(losses)).all():
        return losses, 0
    low = losses.min(axis=1, keepdims=True, where=is_finite, initial=np.inf)
    high = losses.max(axis=1, keepdims=True, where=is_finite, initial=-np.inf)
    return np.where(low <= high, losses.clip(low, high), 0), int((~is_finite).sum())


def _branches(
    family_of: Callable[[Positions], Family],
    members: Positions,
    rank_sums: NDArray[np.int64],
    wanted: set[Hashable],
    path: tuple[str, ...] = (),
) -> Iterator[tuple[str, Family, set[Hashable]]]:
    """Yield some candidates, and then each family among them that has settings of its own, best first.

    Each comes with its name, and the settings to judge there.
    """
    family = family_of(members)
    if judged := wanted & {setting.name for setting in family.varied}:
        yield ", ".join(path) or EVERYWHERE, family, judged
    for parent, (dependants, families) in family.parts.items():
        labelled = zip(parent.labels, families, strict=True) if dependants & wanted else ()
        for label, inner in sorted(labelled, key=lambda item: rank_sums[item[1].members].min()):
            step = f"{parent.name}={label}"
            yield from _branches(family_of, inner.members, rank_sums, dependants & wanted, (*path, step))


def _best_tenth(ranks: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Mark each dataset's best tenth of the candidates, rounded up, and any that tie with them."""
    last = (ranks.shape[1] - 1) // 10
    return ranks <= np.partition(ranks, last, axis=1)[:, [last]]


def _good_range(setting: Levels, is_top: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], str, float, float]:
    """Return which candidates are in a setting's good range, its text, and its ends if it has numbers.

    A level is good if it reaches the top on at least half as many datasets as any other does. Its mean score
    would not do: that is low for a level that is the best once the other settings are tuned.
    """
    datasets, top = np.nonzero(is_top)
    reaches = np.zeros((len(is_top), setting.n_levels), bool)
    reaches[datasets, setting.codes[top]] = True
    counts = reaches.sum(axis=0)
    is_good = 2 * counts >= counts.max()
    in_range = is_good[setting.codes]
    texts = [setting.labels[code] for code in np.flatnonzero(is_good) if code >= setting.n_ordered]
    low = high = np.nan
    if is_good[: setting.n_ordered].any():
        low, high = np.nanmin(setting.numbers[in_range]), np.nanmax(setting.numbers[in_range])
        in_range |= (setting.numbers >= low) & (setting.numbers <= high)
        texts.insert(0, " to ".join(dict.fromkeys([number_text(low), number_text(high)])))
    return in_range, ", ".join(texts), low, high
