"""`compare_pair`: is one of two models better, or are they practically the same?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Literal, Unpack, overload

import numpy as np
import pandas as pd

from fastcompare._errors import InputError, listed, option
from fastcompare._present.words.pair import PairNarrative
from fastcompare._ranking import inputs
from fastcompare._ranking.grouped import By, Grouped, per_group
from fastcompare._ranking.inputs import (
    Directions,
    On,
    Ranked,
    RowKind,
    TableOptions,
    TableOptionsWithoutBy,
)
from fastcompare._ranking.summary import RankingResult, TableSummary
from fastcompare._result import read_only
from fastcompare._scores.scores import ScoreTable
from fastcompare._stats import bayesian, paired
from fastcompare._stats.checks import Seed, check_alpha, check_count, fixed_seed
from fastcompare._stats.flips import Route
from fastcompare._stats.paired import Floats
from fastcompare._stats.permutation import default_resamples
from fastcompare._stats.resampling import MOST_RESAMPLES
from fastcompare._stats.stepdown import step_down_pvalues
from fastcompare._stats.units import MeanDifference, column_sums

PairMethod = Literal["wilcoxon", "mcnemar", "sign-flips", "corrected-t", "sign"]


@dataclass(frozen=True, eq=False, repr=False)
class PairComparison(RankingResult):
    """Two candidates, compared by a classical test and by its Bayesian form.

    Attributes
    ----------
    first, second
        The candidates' names.
    means
        Their mean scores, by name.
    difference, interval
        The difference between those means, and the two ends of its confidence interval at 1 − `alpha`.
        Positive favours `first`, in either direction of the score.
    differences
        The difference in score on each row, with the same sign.
    method
        "wilcoxon" over datasets, "mcnemar" if their scores are 0 or 1, and "sign-flips" with groups or on
        scores. Over folds "corrected-t", or "sign" where the difference never varies.
    pvalue
        That test's two-sided p-value. It takes no account of `rope`.
    winner
        The better candidate where `pvalue` is at most `alpha`, and otherwise None.
    p_first, p_equivalent, p_second
        The posterior probabilities that `first` is better by more than `rope`, that neither is, and that
        `second` is. With Wilcoxon's test, each is the probability that its outcome is the likeliest of the
        three, unless that would call the two equivalent where their means do not. Otherwise they are about
        the difference in means. With the sign test, they are no surer than its p-value.
    rope, alpha, test_fraction, n_samples
        The options that were used.
    """

    first: Hashable
    second: Hashable
    means: pd.Series
    difference: float
    interval: tuple[float, float]
    differences: Floats
    method: PairMethod
    pvalue: float
    winner: Hashable | None
    p_first: float
    p_equivalent: float
    p_second: float
    rope: float
    alpha: float
    test_fraction: float | None
    n_samples: int
    _route: Route
    _mean: MeanDifference
    _is_about_means: bool  # the probabilities

    def rows_needed(self, difference: float) -> int:
        """Say how many rows, or groups, would show a difference in mean score with 80% power.

        It is for the test on scores, and takes new rows to vary as these do.

        Parameters
        ----------
        difference
            The true difference to detect, in the units of the scores.

        Returns
        -------
        int
            The number in all, counting those that you have. With `groups`, it is a number of groups.
        """
        if not (isinstance(difference, Real) and 0 < difference < math.inf):
            raise InputError("Give the difference to detect as a positive number.", "bad-option")
        _check_is_share("The difference", difference, self._summary.is_binary)
        if self.test_fraction is not None or len(self._mean.units) < 2:
            raise InputError(
                "The rows needed can be told only from several datasets. More folds of one dataset add no "
                "new cases.",
                "not-available",
            )
        return self._mean.units_needed(difference, self.alpha)

    def to_frame(self) -> pd.DataFrame:
        """Return the three outcomes with their probabilities, and on how many rows each was seen."""
        beyond = self.rope * (1 + 1e-9)
        wins, losses = int((self.differences > beyond).sum()), int((self.differences < -beyond).sum())
        return pd.DataFrame(
            {
                "outcome": [f"{self.first} is better", "equivalent", f"{self.second} is better"],
                "probability": [self.p_first, self.p_equivalent, self.p_second],
                "folds" if self.test_fraction else "datasets": [
                    wins,
                    len(self.differences) - wins - losses,
                    losses,
                ],
            }
        )

    def _facts(self) -> dict[str, Any]:
        names = (field.name for field in fields(self) if not field.name.startswith("_"))
        routes = (self._route,) if self.method in ("wilcoxon", "sign-flips") else ()
        more = {**self._basis(), "routes": routes, "verdict": self.verdict, "notes": self.caveats}
        return {name: getattr(self, name) for name in names} | more

    def _narrative(self) -> PairNarrative:
        return PairNarrative(self)


class _Options(TableOptionsWithoutBy, total=False):
    """The optional keywords but `by`, for the overloads."""

    on: On | None
    rope: float
    rows: RowKind
    test_fraction: float | None
    n_samples: int
    alpha: float
    decimals: int | None
    rng: Seed
    workers: int | None


@overload
def compare_pair(
    scores: Any,
    first: Any = None,
    second: Hashable | None = None,
    *,
    better: Directions,
    by: None = None,
    **options: Unpack[_Options],
) -> PairComparison: ...
@overload
def compare_pair(
    scores: Any,
    first: Any = None,
    second: Hashable | None = None,
    *,
    better: Directions,
    by: By,
    **options: Unpack[_Options],
) -> Grouped[PairComparison]: ...
def compare_pair(
    scores: Any,
    first: Any = None,
    second: Hashable | None = None,
    *,
    better: Directions,
    on: On | None = None,
    rope: float = 0.0,
    rows: RowKind = "datasets",
    test_fraction: float | None = None,
    alpha: float = 0.05,
    decimals: int | None = None,
    n_samples: int = 50_000,
    rng: Seed = 0,
    workers: int | None = None,
    **table: Unpack[TableOptions],
) -> PairComparison | Grouped[PairComparison]:
    """Compare two candidates, over datasets or over the folds of one dataset.

    Datasets get Wilcoxon's signed-rank test and the Bayesian signed-rank test. Folds get the corrected
    t-test and its Bayesian form (Benavoli, Corani, Demšar and Zaffalon 2017). Scores of 0 or 1 get McNemar's
    exact test. With `groups`, or on scores, the signs of whole groups or datasets are flipped.

    Parameters
    ----------
    scores, first, second
        A table and the names of two of its candidates; or a table of just two; or two sequences of scores.
    rope
        The region of practical equivalence: a difference in score of at most this does not matter.
    rows, test_fraction
        As for `shortlist`.
    n_samples
        The number of posterior samples for the Bayesian signed-rank test.
    better, on, alpha, decimals, rng, workers, **table
        As for `compare`.

    Returns
    -------
    PairComparison
        The two means, their difference and its interval, a p-value and three probabilities.
        With `by`, a `Grouped` of them.

    Examples
    --------
    >>> import fastcompare as fc
    >>> scores = {"forest": [0.9, 0.8, 0.7, 0.9, 0.8, 0.6], "tree": [0.7, 0.7, 0.6, 0.8, 0.5, 0.4]}
    >>> pair = fc.compare_pair(scores, "forest", "tree", better="higher", rope=0.01)
    >>> pair.winner, pair.pvalue
    ('forest', 0.03125)
    """
    check_alpha(alpha)
    check_count("n_samples", n_samples, most=MOST_RESAMPLES)
    if not (isinstance(rope, Real) and 0 <= rope < math.inf):
        raise InputError(
            f"{option('rope', rope)} is not a difference in score. Give a number, 0 or more.", "bad-option"
        )
    if np.ndim(first) == 1 and second is None:
        scores, first, second = {"first": scores, "second": first}, "first", "second"
    if table.get("missing") == "keep":  # a pair has only the rows that both have
        table["missing"] = "drop-datasets"
    only = None if first is None or second is None else {"first": first, "second": second}
    seed = fixed_seed(rng)

    def analyse(two: ScoreTable) -> PairComparison:
        names = two.candidates
        if len(names) != 2 or (first is None) != (second is None):
            raise InputError(
                f"Name the two candidates to compare. The table has {listed(names, len(names))}.",
                "bad-option",
            )
        two = inputs.with_test_fraction(two, test_fraction)
        ranked = inputs.rank_table(
            two, inputs.basis(two, on, prefers_accuracy=True), decimals, False, workers
        )
        return _compare(ranked, float(rope), alpha, n_samples, seed, workers)

    return per_group(inputs.read_tables(scores, better, rows, table, only, needs_sizes=True), analyse)


def _check_is_share(subject: str, difference: float, is_binary: bool) -> None:
    if is_binary and difference >= 1:
        raise InputError(
            f"{subject} is too large for 0s and 1s. Write {difference:g} points as {difference / 100:g}.",
            "bad-option",
        )


def _compare(
    ranked: Ranked,
    rope: float,
    alpha: float,
    n_samples: int,
    seed: int,
    workers: int | None,
) -> PairComparison:
    losses = ranked.losses("Comparing a pair")
    gaps, noise = paired.differences(losses[:, 1], losses[:, 0], ranked.rtol)
    _check_is_share(option("rope", rope), rope, ranked.is_binary)
    fraction, n = ranked.table.test_fraction, len(losses)
    mean = MeanDifference.of(gaps, noise, ranked.units, fraction, ranked.is_binary)
    if mean.error:
        chances = bayesian.bayesian_t(mean.value, mean.error, mean.units.df, rope)
    else:
        chances = bayesian.constant_chances(mean.value, len(mean.units), rope)
    method: PairMethod
    route: Route = "exact"
    lean, is_about_means, pair = mean.value, True, (np.array([1]), np.array([0]))
    if fraction is not None:
        method = "corrected-t" if mean.error or not lean else "sign"
        pvalue = min(1.0, 2 * float(paired.t_tail(np.array(abs(lean)), np.array(mean.error), n)))
    elif ranked.table.groups is None and ranked.is_binary:
        method, pvalue = "mcnemar", float(paired.sign_test((gaps > 0).sum(), (gaps < 0).sum()))
    elif ranked.table.groups is not None or ranked.on == "scores":
        count = default_resamples(alpha)
        pvalues, route = step_down_pvalues(ranked.unit_sums, *pair, count, seed, workers)
        method, pvalue, lean = (
            "sign-flips",
            float(pvalues[0]),
            float(np.diff(column_sums(ranked.unit_sums))[0]),
        )
    else:
        pvalues, leans = paired.wilcoxon(losses, *pair, ranked.rtol, workers)
        method, pvalue, lean = "wilcoxon", float(pvalues[0]), float(leans[0])
        by_rank, route = bayesian.bayesian_signed_rank(gaps, noise, rope, n_samples, seed, workers)
        # Where most rows are close, the signed-rank test sees no difference, however large the rest are.
        is_about_means = by_rank[1] == max(by_rank) and chances[1] < 0.5
        chances = chances if is_about_means else by_rank
    means = pd.Series(ranked.mean_scores, ranked.names, name="mean_score", copy=True)
    p_second, p_equivalent, p_first = chances
    first, second = ranked.names.tolist()
    return PairComparison(
        first=first,
        second=second,
        means=means,
        difference=mean.value,
        interval=mean.interval(alpha),
        differences=read_only(gaps),
        method=method,
        pvalue=pvalue,
        winner=None if pvalue > alpha else first if lean > 0 else second,
        p_first=p_first,
        p_equivalent=p_equivalent,
        p_second=p_second,
        rope=rope,
        alpha=alpha,
        test_fraction=fraction,
        n_samples=n_samples,
        _route=route,
        _mean=mean,
        _is_about_means=is_about_means,
        _summary=replace(TableSummary.of(ranked), measures=means),
    )
