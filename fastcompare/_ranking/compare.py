"""`compare`: which candidates really differ across datasets."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Unpack, overload

from fastcompare._errors import Fix, InputError, check_choice, option
from fastcompare._ranking.catalogue import ADJUSTMENTS, OMNIBUS_TESTS, POSTHOC_TESTS
from fastcompare._ranking.comparison import Comparison
from fastcompare._ranking.grouped import By, Grouped, per_group
from fastcompare._ranking.inputs import (
    Directions,
    On,
    TableOptions,
    TableOptionsWithoutBy,
    basis,
    rank_table,
    read_tables,
)
from fastcompare._ranking.posthoc import Family, OmnibusName, Plan, PosthocName, check_all_pairs
from fastcompare._ranking.summary import TableSummary
from fastcompare._ranking.tuning import rank_families
from fastcompare._result import read_only
from fastcompare._scores.scores import ScoreTable
from fastcompare._stats.adjust import Adjust
from fastcompare._stats.checks import Seed, check_alpha, fixed_seed
from fastcompare._stats.permutation import check_resamples, default_resamples

_FLIPS = (None, "sign-flips")


class _Options(TableOptionsWithoutBy, total=False):
    """The optional keywords but `by`, for the overloads."""

    on: On | None
    tune: Any
    posthoc: PosthocName | None
    control: Hashable | None
    adjust: Adjust | None
    omnibus: OmnibusName | None
    n_resamples: int | None
    alpha: float
    decimals: int | None
    rng: Seed
    workers: int | None


@overload
def compare(
    scores: Any, *, better: Directions, by: None = None, **options: Unpack[_Options]
) -> Comparison: ...
@overload
def compare(
    scores: Any, *, better: Directions, by: By, **options: Unpack[_Options]
) -> Grouped[Comparison]: ...
def compare(
    scores: Any,
    *,
    better: Directions,
    on: On | None = None,
    tune: Any = None,
    alpha: float = 0.05,
    posthoc: PosthocName | None = None,
    control: Hashable | None = None,
    adjust: Adjust | None = None,
    omnibus: OmnibusName | None = None,
    decimals: int | None = None,
    n_resamples: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    **table: Unpack[TableOptions],
) -> Comparison | Grouped[Comparison]:
    """Rank the candidates on each dataset, and find which of them really differ.

    Parameters
    ----------
    scores
        A data frame, array or file. A wide table has a row per dataset and a column per candidate; a long
        one has a row per score. Floats that agree to about 12 digits tie.
    better
        "higher" or "lower". With `metric`, a mapping may give each metric its own direction.
    on
        "ranks" (the default) judges the candidates by their mean rank, which suits datasets on different
        scales. "scores" judges them by their mean score, as most benchmarks publish it.
    tune
        The column, or columns, of settings to choose among. `candidate` then names families, and each is
        scored on a dataset with the setting that is best on the others. The result names the setting to ship.
    alpha
        The significance level. By default it bounds the family-wise error rate: the chance of calling any
        pair different that is not.
    posthoc
        The post-hoc test, which says which pairs differ. "permutation" (the default), "nemenyi" and
        "bonferroni-dunn" give a critical difference in mean rank. "sign-flips" is a more powerful step-down
        test, and the only one with `groups`, with `tune` or on scores. "wilcoxon" (the default with
        `missing="keep"`), "sign", "z", "conover", "quade" and "aligned" test each pair on its own, and then
        apply `adjust`.
    control
        A baseline. Each other candidate is tested against it, and no other pair is tested.
    adjust
        The correction for multiple comparisons, for a test of each pair: "holm" (the default), "hochberg",
        "finner", "shaffer", "bonferroni", "benjamini-hochberg" or "none".
    omnibus
        The test of whether any candidates differ: "friedman" (the default), "permutation" (Friedman's
        statistic with a permutation p-value at any size), "quade", "aligned", "skillings-mack" (which
        implies `missing="keep"`), or "sign-flips" (with that post-hoc test).
    decimals
        Round the scores to this many decimals before ranking.
    n_resamples, rng
        The number of resamples for a table too large to enumerate (9,999), and their seed.
    workers
        The number of threads. The answer does not depend on it.

    Other Parameters
    ----------------
    dataset, candidate
        The column, or columns, that name the datasets and the candidates. A plain table needs neither.
    score
        The column of scores; or several, as a list, a range such as "forest..tree", or a pattern such as
        "results.*.acc". Several columns are the candidates, or the datasets if `candidate` is given.
    metric
        The column that names each row's metric, in a table that holds several.
    where
        Limits such as "epoch == 199". Only the rows that meet all of them are read.
    by
        Compare within each value of this column, and return a mapping from value to `Comparison`.
    groups
        Which datasets are related, such as questions on one subject: a column, or a mapping from each
        dataset to its group. Only whole groups then count as independent. Means stay those over all datasets.
    average
        Average the rows that share a dataset and a candidate, such as folds.
    missing
        "raise" (the default), "drop-datasets", "drop-candidates", "rank-last", "baseline", "keep", or a
        number, which is the score of a failed run.
    baseline
        With `missing="baseline"`, the candidate whose score stands in for each failed run.
    ignore, include
        Columns or candidates to leave out, and columns to rank although they do not look like scores.
    summary_rows
        What to do with a row that is the mean, median or sum of the others: "raise" (the default), "drop"
        or "keep".

    Returns
    -------
    Comparison
        The mean ranks, and which pairs differ. With `by`, a `Grouped` of them.

    Examples
    --------
    >>> import fastcompare as fc
    >>> scores = {"forest": [0.9] * 8, "linear": [0.8] * 8, "tree": [0.7] * 8}
    >>> result = fc.compare(scores, better="higher")
    >>> result.best, result.groups
    ('forest', [('forest', 'linear'), ('linear', 'tree')])
    >>> fc.compare(scores, better="higher", posthoc="sign-flips").groups
    [('forest',), ('linear',), ('tree',)]
    """
    if omnibus == "skillings-mack" and table.get("missing", "raise") == "raise":
        table["missing"] = "keep"
    keep_gaps = table.get("missing") == "keep"
    if on == "scores" or table.get("groups") is not None or tune is not None or omnibus == "sign-flips":
        omnibus, posthoc = _flipping(omnibus, posthoc, keep_gaps)
    omnibus = omnibus or ("skillings-mack" if keep_gaps else "friedman")
    posthoc = posthoc or ("wilcoxon" if keep_gaps else "permutation")
    check_choice("omnibus", omnibus, OMNIBUS_TESTS)
    check_choice("posthoc", posthoc, POSTHOC_TESTS)
    check_alpha(alpha)
    test = POSTHOC_TESTS[posthoc]
    adjust = adjust or ("holm" if test.kind == "pairs" else None)
    _check_tests(omnibus, posthoc, adjust, control is not None, keep_gaps)
    seed = fixed_seed(rng)

    def analyse(one: ScoreTable) -> Comparison:
        k = one.shape[1]
        if omnibus == "skillings-mack":
            fix = Fix(
                f"If the gaps are failed runs, and without {option('omnibus')}", {"missing": "rank-last"}
            )
            check_all_pairs(k, "The Skillings-Mack test", fix)
        if test.kind != "cd" and control is None:
            check_all_pairs(k, option("posthoc", posthoc))
        count = default_resamples(alpha) if n_resamples is None else n_resamples
        if test.resamples or omnibus == "permutation":
            check_resamples(count, alpha)
        plan = Plan(omnibus, posthoc, adjust, alpha, count, seed)
        copied = replace(one, values=read_only(one.values.copy()))  # the caller may change theirs later
        if tune is None:
            ranked = rank_table(copied, basis(one, on), decimals, keep_gaps, workers)
        else:
            ranked = rank_families(one, basis(one, on), decimals, seed, workers)
        family = Family(ranked, None if control is None else ranked.position(control, "control"))
        pairwise = test.run(family, plan, workers)
        overall = OMNIBUS_TESTS[omnibus].run(pairwise, plan, workers)
        return Comparison(TableSummary.of(ranked), overall, plan, pairwise, workers)

    can_keep = omnibus != "sign-flips"
    tables = read_tables(
        scores,
        better,
        "datasets",
        table,
        can_keep_gaps=can_keep,
        needs_sizes=on == "scores",
        tune=tune,
        can_tune=True,
    )
    return per_group(tables, analyse)


def _flipping(omnibus: str | None, posthoc: str | None, keep_gaps: bool) -> tuple[OmnibusName, PosthocName]:
    """Return the tests for groups, mean scores and tuning. The others need independent rows of ranks."""
    cause = "Groups, mean scores and tuned families are tested by sign flips"
    if keep_gaps:
        fixes = [Fix("If the runs were not made", {"missing": "drop-datasets"})]
        fixes.append(Fix("If they failed, to give them a score such as 0", {"missing": ...}))
        raise InputError(f"{cause}, which need every score.", "bad-option", fixes)
    if wrong := [name for name, test in (("omnibus", omnibus), ("posthoc", posthoc)) if test not in _FLIPS]:
        raise InputError(f"{cause}.", "bad-option", [Fix("", dict.fromkeys(wrong, "sign-flips"))])
    return "sign-flips", "sign-flips"


def _check_tests(
    omnibus: OmnibusName, posthoc: PosthocName, adjust: Adjust | None, has_control: bool, keep_gaps: bool
) -> None:
    if adjust is not None:
        check_choice("adjust", adjust, ADJUSTMENTS)
    test = POSTHOC_TESTS[posthoc]
    named, keep = option("posthoc", posthoc), option("missing", "keep")
    if adjust and test.kind != "pairs":
        cause = f"{named} allows for the number of pairs already, so it takes no {option('adjust')}."
        fixes = [Fix("For a test of each pair", {"posthoc": "wilcoxon"})]
    elif test.control is False and has_control:
        cause, fixes = f"{named} tests all pairs.", [Fix("With a control", {"posthoc": "bonferroni-dunn"})]
    elif test.control and not has_control:
        cause, fixes = f"{named} tests against one candidate.", [Fix("To name it", {"control": ...})]
    elif adjust == "shaffer" and has_control:
        cause, fixes = "Shaffer's adjustment is for all pairs.", [Fix("With a control", {"adjust": "holm"})]
    elif keep_gaps and not test.allows_gaps:
        cause = f"{named} needs every score, which {keep} does not give."
        fixes = [
            Fix("If the sizes of the differences count", {"posthoc": "wilcoxon"}),
            Fix("If only wins count", {"posthoc": "sign"}),
        ]
    elif keep_gaps and omnibus != "skillings-mack":
        cause = f"{option('omnibus', omnibus)} needs every score, which {keep} does not give."
        fixes = [Fix("", {"omnibus": "skillings-mack"})]
    else:
        return
    raise InputError(cause, "bad-option", fixes)
