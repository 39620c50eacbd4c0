"""The importance of settings in words."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import pandas as pd

from fastcompare._errors import counted, listed, option
from fastcompare._present.figures.options import FigureOptions
from fastcompare._present.narrative import Column, Section
from fastcompare._present.words.ranking import RankingNarrative
from fastcompare._stats.anova import MOST_FITTED
from fastcompare._stats.units import FEWEST_UNITS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcompare._grids.importance import Importance  # noqa: F401

EVERYWHERE = "all"

_NOTABLE_SHARE = 0.01
_WIDE_INTERVAL = 0.25
_COLUMNS: dict[Hashable, Column] = {
    "setting": Column("Setting"),
    "within": Column("Within", "The candidates among which it is judged."),
    "share": Column("Share", "The part of the variance among those candidates that it explains."),
    "share_low": Column("Share, low", "The low end of the interval for that share."),
    "share_high": Column("Share, high", "The high end of that interval."),
    "good": Column("Good range", "The values that most often reach the best tenth of those candidates."),
    "range": Column("Range", "The values over which the share was taken, and their scale."),
    "first": Column("Setting"),
    "second": Column("With"),
}


class ImportanceNarrative(RankingNarrative["Importance"]):
    columns = _COLUMNS
    tests_candidates = False
    guide = (
        "A longer bar is a setting that changes the score more, over that setting's range. Bars under "
        "different headings are shares of different totals."
    )

    @property
    def subject(self) -> str:
        return f"Which settings matter: {self.contest}"

    @property
    def has_intervals(self) -> bool:
        return bool(self.result._frame["share_low"].notna().any())

    @property
    def level(self) -> str:
        return f"{100 * (1 - self.result.alpha):g}%"

    @property
    def verdict(self) -> str:
        frame = self.result._frame.dropna(subset="share")
        leaders = frame.drop_duplicates("within").to_dict("records")
        sentences = []
        for row in [*leaders[:1], *(row for row in leaders[1:] if row["share"] >= _NOTABLE_SHARE)][:2]:
            where = "" if row["within"] == EVERYWHERE else f"Within {row['within']}, "
            share = self._share_text(row, f" of the variance of the {self.summary.on}")
            sentences.append(f"{where}{row['setting']} explains {share}; its good range is {row['good']}.")
        k = len(self.summary.candidates)
        sentences.append(f"The good ranges hold {len(self.result.names):,} of the {k:,} candidates.")
        return " ".join(sentences)

    def _share_text(self, row: dict[Hashable, Any], of_what: str) -> str:
        """Word a share with its interval, or the interval alone if it is wide."""
        share, low, high = (row[name] for name in ("share", "share_low", "share_high"))
        if pd.isna(low):
            return f"{share:.0%}{of_what}"
        if high - low > _WIDE_INTERVAL:
            return f"anything from {low:.0%} to {high:.0%}{of_what} ({self.level} interval)"
        return f"{share:.0%}{of_what} ({self.level} interval {low:.0%} to {high:.0%})"

    def table(self, n_rows: int) -> tuple[pd.DataFrame, int]:
        frame = self._for_readers(self.result._frame.drop(columns=["good_low", "good_high"]))
        return frame.head(n_rows), len(frame)

    def _for_readers(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Round the shares, and drop the columns that would say nothing."""
        unused = [] if self.has_intervals else ["share_low", "share_high"]
        if len(self.result._branches) == 1:
            unused.append("within")
        return frame.round(3).drop(columns=unused)

    @property
    def strongest_pairs(self) -> pd.DataFrame:
        pairs = self.result._pairs
        return pairs[(pairs["share"] >= _NOTABLE_SHARE) & (pairs["share_low"] != 0)]

    @property
    def details(self) -> tuple[str, ...]:
        branches = self.result._branches
        lines, independence = [], self.independence if any(one.is_over_datasets for one in branches) else ()
        for row in self.strongest_pairs.nlargest(3, "share").to_dict("records"):
            where = "" if row["within"] == EVERYWHERE else f" within {row['within']}"
            share = self._share_text(row, where)
            lines.append(f"The interaction of {row['first']} and {row['second']} adds {share}.")
        if names := dict.fromkeys(name for one in branches for name in one.guessed):
            lines.append(
                f"The range and scale of {listed(names, len(names))} were inferred from the candidates. "
                f"{option('ranges')} sets them."
            )
        return (*lines, f"Method: functional ANOVA of the {self.summary.on}.", *independence)

    @property
    def sections(self) -> tuple[Section, ...]:
        if self.strongest_pairs.empty:
            return ()
        note = "The share that two settings explain together, beyond the shares of each."
        return (Section("The strongest pairs", self._for_readers(self.strongest_pairs), note),)

    @property
    def caveats(self) -> tuple[str, ...]:
        result, notes = self.result, list(self.summary.notes)
        n_datasets = 1 if self.summary.over_folds else len(self.summary.datasets)
        if n_datasets == 1:
            notes.append("These shares are for one dataset, and may differ on another.")
        if result._n_replaced:
            notes.append(
                f"Took {counted(result._n_replaced, 'missing or infinite score')} as the nearest finite one "
                f"on the same {self.row_noun}. A missing score counts as the worst."
            )
        if unjudged := result._unjudged:
            notes.append(
                f"No share is given for what never varies on its own: {listed(unjudged, len(unjudged))}."
            )
        branches, frame = result._branches, result._frame
        is_wide = frame["share_high"] - frame["share_low"] > _WIDE_INTERVAL
        concerns = {
            "Datasets on which the candidates all tie have no variance, and were left out of the shares": [
                one for one in branches if one.n_varying_datasets < n_datasets
            ],
            f"With under {FEWEST_UNITS} {self.unit_noun}s whose scores vary, no interval allows for others": [
                one for one in branches if n_datasets > 1 and not one.is_over_datasets
            ],
            "Add candidates drawn at random over the whole ranges, to narrow the wide intervals": [
                one for one in branches if not one.is_complete and one.within in set(frame["within"][is_wide])
            ],
            "There were too many pairs, or categories, to measure every interaction": [
                one
                for one in branches
                if one.n_varying_datasets and 2 * one.n_pairs < one.n_settings * (one.n_settings - 1)
            ],
        }
        for text, concerned in concerns.items():
            names = [f'"{one.within}"' for one in concerned]
            if names:
                notes.append(f"{text} within {listed(names, len(names), 3)}." if branches[1:] else f"{text}.")
        return tuple(notes)

    @property
    def methods(self) -> str:
        branches = self.result._branches
        scores = f"the {self.summary.on} " + (
            "after averaging the folds" if self.summary.over_folds else "on each dataset"
        )
        sentences = [
            self.summary.preparation,
            f"For {len(self.summary.candidates):,} candidates on {self.rows}, where {self.direction}, we "
            f"decomposed the variance of {scores} into main effects and pairwise interactions of the "
            "settings (functional ANOVA; Hutter, Hoos and Leyton-Brown 2014). Each setting was taken as "
            "uniform over the values, or the range and scale, that the table gives.",
        ]
        if branches[1:]:
            sentences.append("A setting that depends on another was judged within each value of that other.")
        if any(one.is_complete for one in branches):
            sentences.append("Shares on a complete grid were corrected for residual noise, as in ω².")
        if not all(one.is_complete for one in branches):
            sentences.append(
                "Where some combinations were not tried, the shares are those of a Gaussian process with an "
                f"ANOVA kernel, fitted to at most {MOST_FITTED:,} well spread candidates. Their {self.level} "
                "intervals allow for its posterior variance, and are widened where a range was thinly tried."
            )
        if any(one.is_over_datasets for one in branches):
            sentences.append(
                f"We report mean shares over datasets, each with its own {self.level} t interval over "
                f"{self.unit_noun}s, widened for skewness and for the error of any fit."
            )
        sentences.append(
            "A good range spans the values that reached the best tenth of the candidates on at least half as "
            "many datasets as any other value did."
        )
        return " ".join(sentences).lstrip()

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        from fastcompare._present.figures.grids import plot_shares

        return plot_shares(self.result._frame, self.level, options, ax)
