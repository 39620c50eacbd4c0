"""A portfolio in words."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from fastcompare._errors import counted, listed
from fastcompare._present.figures.options import FigureOptions
from fastcompare._present.narrative import Column
from fastcompare._present.words.ranking import RankingNarrative

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcompare._grids.portfolio import Portfolio  # noqa: F401

_FEW_ROWS = 10
_COLUMNS: dict[Hashable, Column] = {
    "candidate": Column("Candidate", "The members, in the order in which to try them."),
    "loss": Column(
        "Loss",
        "The share of all candidates that beat the best member so far, on the scores that chose the members.",
    ),
    "held_out_loss": Column("Held-out loss", "That share on scores that were left out of the choice."),
    "random_loss": Column("Random search", "That share for as many candidates drawn at random."),
}


class PortfolioNarrative(RankingNarrative["Portfolio"]):
    columns = _COLUMNS
    tests_candidates = False
    guide = (
        "Each row adds one candidate to those above it. Further left is better. The portfolio is worth using "
        "where its held-out loss lies to the left of random search."
    )

    @property
    def subject(self) -> str:
        return f"What to try first: {self.contest}"

    @property
    def verdict(self) -> str:
        result, names = self.result, self.result.names
        last = result._frame.iloc[-1]
        held_out, random = last["held_out_loss"], last["random_loss"]
        where = "this dataset" if self.summary.over_folds else "a new dataset"
        order = f"On {where}, try {names[0]}"
        if len(names) > 1:
            order += f" first, then {listed(names[1:], len(names) - 1)}, and keep the best"
        if len(names) == len(self.summary.candidates):
            return f"{order}. These are all the candidates; the table shows what stopping sooner would lose."
        if held_out < random:
            against = f"Random search needs {counted(result.random_draws, 'draw')} to do as well."
        else:
            against = "So these scores do not show that this choice is better than a random one."
        return (
            f"{order}. On {self.row_noun}s that were left out of the choice, {held_out:.1%} of the "
            f"candidates beat such a portfolio on average, and {random:.1%} beat {len(names):,} drawn at "
            f"random. {against}"
        )

    @property
    def left_out(self) -> str:
        if self.result.n_parts == self.summary.n_units:
            return f"each {self.unit_noun}"
        return f"each of {self.result.n_parts} parts of the {self.unit_noun}s"

    @property
    def details(self) -> tuple[str, ...]:
        return (
            f"Method: greedy selection, repeated without {self.left_out} for the held-out loss.",
            *self.independence,
        )

    @property
    def caveats(self) -> tuple[str, ...]:
        notes = list(self.summary.notes)
        if self.summary.over_folds:
            notes.append(
                "Folds share their training rows, so even the held-out loss is optimistic, and it says "
                "nothing about other datasets."
            )
        elif self.summary.n_units < _FEW_ROWS:
            notes.append(f"With only {self.rows}, the held-out loss is a rough estimate.")
        return tuple(notes)

    @property
    def methods(self) -> str:
        row = self.row_noun
        return (
            f"{self.summary.preparation} From {len(self.summary.candidates):,} candidates on {self.rows}, "
            f"where {self.direction}, we built a portfolio of {len(self.result.names):,} by greedy forward "
            f"selection. Its loss on a {row} is the share of the candidates that are strictly better than "
            f"its best member, and each member lowered the mean loss most. {self.tie_rule} For the held-out "
            f"loss, we repeated the selection without {self.left_out}, and scored it on what was left out. "
            "The loss of random search is the exact expectation for draws without replacement."
        ).lstrip()

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        from fastcompare._present.figures.grids import plot_portfolio

        return plot_portfolio(self.result._frame, self.row_noun, options, ax)
