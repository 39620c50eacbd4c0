"""Whether a chosen candidate treats groups of rows alike."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import InputError, counted
from fastcompare._files.read import open_table
from fastcompare._fronts.question import row_names
from fastcompare._fronts.sources import flat
from fastcompare._present.words.sweeps import GroupCheckNarrative
from fastcompare._result import Result
from fastcompare._scores.rows import first_rows, sorted_codes
from fastcompare._stats.adjust import adjusted
from fastcompare._stats.checks import check_alpha
from fastcompare._stats.rates import FN, FP, RATES, TN, TP, Rate, gap_pvalue
from fastcompare._thresholds.flags import Estimate, Flags
from fastcompare._thresholds.labels import index_checksum

if TYPE_CHECKING:
    from fastcompare._thresholds.choice import SweepChoice, SweepRetest

MOST_GROUPS = 100
FEWEST_SHOWN = 10  # a smaller group's figures could reveal one person's outcome
WIDEST = 0.3  # an interval wider than this could hide a gap that anybody would care about

TESTED = {name: RATES[name] for name in ("recall", "precision", "specificity")}
TESTED["share_flagged"] = RATES["flagged"]
SHOWN = TESTED | {"base_rate": Rate((TP, FN), (FP, TN))}
WITHHELD = Estimate(np.nan, np.nan, np.nan, 0)


@dataclass(frozen=True, eq=False, repr=False)
class GroupCheck(Result):
    """A chosen candidate's metrics in each group of rows, as `Choice.by_group` returns them.

    A group of fewer than 10 rows has NaN for every metric, and takes no part in the tests.
    """

    _choice: SweepChoice
    _retest: SweepRetest | None  # if the rows are later ones
    _flags: Flags
    _column: str
    _table: pd.DataFrame
    _tests: pd.DataFrame
    _withheld: tuple[str, ...]
    _overall: dict[str, float]
    _alpha: float

    @property
    def gaps(self) -> pd.DataFrame:
        """Each group and metric against all other rows, with the adjusted "pvalue" and the "finding".

        A finding is "higher", "lower", "no clear gap" or "too few to tell".
        """
        return self._tests.copy()

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each group: its size, and each metric with its `_low` and `_high`."""
        return self._table.copy()

    def _narrative(self) -> GroupCheckNarrative:
        return GroupCheckNarrative(self)

    def _facts(self) -> dict[str, Any]:
        return {
            "label": self._choice.label,
            "by": self._column,
            "groups": self._table,
            "gaps": self._tests,
            "alpha": self._alpha,
            "verdict": self.verdict,
            "notes": self.caveats,
        }


def check_by_group(
    choice: SweepChoice, retest: SweepRetest | None, flags: Flags, groups: Any, alpha: float
) -> GroupCheck:
    """Estimate each metric in each group, and test each group against all the others that are shown."""
    check_alpha(alpha)
    column, codes, names = _read_groups(groups, flags)
    flags = _without_group_units(flags, codes)
    sizes = pd.Series(flags.rows).groupby(codes).nunique().to_numpy()
    is_shown = sizes >= FEWEST_SHOWN
    rows, tests = [], []
    for code, name in enumerate(names):
        inside, outside = flags.among(codes == code), flags.among((codes != code) & is_shown[codes])
        row: dict[str, Any] = {"group": name, "n": sizes[code]}
        for metric, rate in SHOWN.items():
            estimate = inside.estimate(rate, alpha) if is_shown[code] else WITHHELD
            row |= {metric: estimate.value, f"{metric}_low": estimate.low, f"{metric}_high": estimate.high}
            if metric in TESTED:
                others = outside.estimate(rate, alpha) if len(outside.rows) else WITHHELD
                tests.append(_test(name, metric, estimate, others))
        rows.append(row)
    judged = _judged(pd.DataFrame(tests), is_shown, alpha)
    shown = flags.among(is_shown[codes])
    overall = {
        name: (shown.estimate(rate, alpha) if is_shown.any() else WITHHELD).value
        for name, rate in TESTED.items()
    }
    withheld = tuple(name for name, size in zip(names, sizes, strict=True) if size < FEWEST_SHOWN)
    return GroupCheck(choice, retest, flags, column, pd.DataFrame(rows), judged, withheld, overall, alpha)


def _read_groups(groups: Any, flags: Flags) -> tuple[str, NDArray[np.intp], list[str]]:
    """Return what the groups are called, each tested row's group, and the groups' names."""
    if hasattr(type(groups), "columns") or isinstance(groups, dict):
        frame = flat(open_table(groups)).frame
    elif np.ndim(groups) == 1:
        frame = pd.DataFrame({getattr(groups, "name", None) or "group": pd.Series(groups)})
    else:
        raise InputError(
            "Give a group for each row, such as a column of genders, and not a column's name.", "bad-option"
        )
    if len(frame) != flags.n_given:
        raise InputError(
            f"There are groups for {counted(len(frame), 'row')}, but there are {flags.n_given:,} "
            "labels. Give one for each label, in the same order.",
            "bad-shape",
        )
    given, labels = index_checksum(groups), flags.index_checksum
    if given is not None and labels is not None and given != labels:
        # A default index says nothing, unless the labels have those very numbers in another order.
        is_default = frame.index.equals(pd.RangeIndex(len(frame)))
        if not is_default or given.in_any_order == labels.in_any_order:
            raise InputError(
                "The groups have another index than the labels, so they may be of other rows or in another "
                "order. Align them with .loc[y.index], or give .to_numpy() to match them by position.",
                "misaligned",
            )
    frame, column = frame.take(flags.rows), " / ".join(map(str, frame.columns))
    codes = sorted_codes(frame, list(frame.columns))
    firsts = frame.take(first_rows(codes)).astype(object)
    if not 2 <= len(firsts) <= MOST_GROUPS:
        raise InputError(
            f"{column} has {counted(len(firsts), 'value')}, and a check takes 2 to {MOST_GROUPS} groups. "
            "Give another column, or cut a number such as age into bands.",
            "bad-option",
        )
    # Values that read alike, such as 1 and "1", are one group.
    merged, names = pd.factorize(
        pd.Series(row_names(firsts.where(firsts.notna(), "(not given)"), list(firsts.columns)))
    )
    return column, merged[codes], names.tolist()


def _without_group_units(flags: Flags, codes: NDArray[np.intp]) -> Flags:
    """Where each group is one unit, as a cohort may be, the question is about the rows within it."""
    if flags.units is not None and (pd.Series(flags.units).groupby(codes).nunique() == 1).all():
        return replace(flags, units=flags.rows)
    return flags


def _test(group: str, metric: str, inside: Estimate, outside: Estimate) -> dict[str, Any]:
    widest = max(np.nan_to_num(estimate.high - estimate.low, nan=1) for estimate in (inside, outside))
    return {
        "group": group,
        "metric": metric,
        "value": inside.value,
        "others": outside.value,
        "pvalue": gap_pvalue(inside.value, inside.trials, outside.value, outside.trials),
        "finding": "too few to tell" if widest > WIDEST else "no clear gap",
    }


def _judged(tests: pd.DataFrame, is_shown: NDArray[np.bool_], alpha: float) -> pd.DataFrame:
    """Adjust the p-values by Holm's method, and name the gaps that stand."""
    was_tested, pvalues = is_shown.repeat(len(TESTED)), np.full(len(tests), np.nan)
    if is_shown.sum() > 1:
        raw = tests["pvalue"].to_numpy()[was_tested]
        distinct = raw[: len(TESTED)] if is_shown.sum() == 2 else raw  # two groups make each test twice
        pvalues[was_tested] = np.resize(adjusted(distinct, "holm", 0), len(raw))
    sides = np.where(tests["value"] > tests["others"], "higher", "lower")
    return tests.assign(pvalue=pvalues, finding=np.where(pvalues <= alpha, sides, tests["finding"]))
