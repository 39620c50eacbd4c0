"""The results of several groups in words: what they share once, and the rest under each group's name."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any  # noqa: F401

import pandas as pd

from fastcompare._errors import InputError, counted, listed
from fastcompare._present.figures.options import FigureOptions
from fastcompare._present.narrative import Column, Narrative, Roster, Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcompare._ranking.grouped import Grouped  # noqa: F401
    from fastcompare._result import Result


class GroupedNarrative(Narrative["Grouped[Any]"]):
    @cached_property
    def groups(self) -> dict[str, Narrative[Result]]:
        return {str(group): result._narrative() for group, result in self.result.items()}

    @property
    def follows(self) -> Result | None:
        return self.result._follows

    @property
    def subject(self) -> str:
        subjects = {group.subject for group in self.groups.values()}
        subject = subjects.pop() if len(subjects) == 1 else self._first.subject.partition(":")[0]
        return f"{subject}, for {listed(self.groups, len(self.groups), most=3)}"

    @property
    def headline(self) -> str:
        shapes = {group.headline for group in self.groups.values()}
        each = f", each of {shapes.pop()}" if len(shapes) == 1 else ""
        return f"{counted(len(self.groups), 'group')} ({listed(self.groups, len(self.groups))}){each}"

    @property
    def rosters(self) -> list[Roster]:
        """Those that all groups share. Any other is shown with its group."""
        each = [group.rosters for group in self.groups.values()]
        return [roster for roster in each[0] if all(roster in rosters for rosters in each)]

    @property
    def opening(self) -> tuple[str, ...]:
        n_groups = len(self.groups)
        if n_groups < 2 or self.follows is not None or not self._first.tests_candidates:
            return ()
        return (
            f"Each group is tested on its own, so among {n_groups:,} groups a false difference is likelier "
            f"than α says. To hold the level over them all, divide alpha by {n_groups:,}.",
        )

    @property
    def sections(self) -> tuple[Section, ...]:
        if not self.opening:
            return ()
        table = self.result.overview()
        if table.shape[1] > len(table):
            table = table.T.rename_axis("group")
        kinds = {str(result._summary.measures.name).replace("_", " ") for result in self.result.values()}
        measure = " or ".join(sorted(kinds))
        return (
            Section(
                f"Each candidate's {measure} in each group",
                table.rename(columns=str).reset_index(allow_duplicates=True),
            ),
        )

    @property
    def verdict(self) -> str:
        return "\n".join(self._by_group(lambda group: (group.verdict,)))

    @property
    def advice(self) -> tuple[str, ...]:
        return self._by_group(lambda group: group.advice)

    @property
    def certainty(self) -> str:
        lines = self._by_group(lambda group: tuple(group.certainty.splitlines()))
        return "\n".join([*lines, *self.opening]) if lines else ""

    @property
    def details(self) -> tuple[str, ...]:
        return self._by_group(lambda group: group.details)

    @property
    def caveats(self) -> tuple[str, ...]:
        return self._by_group(lambda group: group.caveats)

    @property
    def methods(self) -> str:
        parts = self._by_group(lambda group: group.methods_in_parts)
        return f"{' '.join(parts)} Each group was analysed on its own, with no adjustment across groups."

    def table(self, n_rows: int) -> tuple[pd.DataFrame, int]:
        parts, n_in_all = dict[str, pd.DataFrame](), 0
        for name, group in self.groups.items():
            part, n_in_group = group.table(max(n_rows - n_in_all, 0))
            if len(part) or not parts:
                parts[name] = part
            n_in_all += n_in_group
        return pd.concat(parts, names=["group"]).reset_index("group").reset_index(drop=True), n_in_all

    @property
    def columns(self) -> dict[Hashable, Column]:
        columns = {name: column for group in self.groups.values() for name, column in group.columns.items()}
        return {"group": Column("Group"), **columns}

    @property
    def guide(self) -> str:
        return self._first.guide

    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        from fastcompare._present.figures.panels import plot_panels

        if ax is not None:
            cause = "Several groups do not fit one Axes. Draw one of them: result[group].plot(ax)."
            raise InputError(cause, "bad-option")
        return plot_panels({name: group.draw for name, group in self.groups.items()}, options)

    @property
    def _first(self) -> Narrative[Result]:
        return next(iter(self.groups.values()))

    def _by_group(self, lines_of: Callable[[Narrative[Result]], tuple[str, ...]]) -> tuple[str, ...]:
        each = {name: lines_of(group) for name, group in self.groups.items()}
        shared = [line for line in next(iter(each.values())) if all(line in lines for lines in each.values())]
        return (*shared, *(f"{name}: {line}" for name in each for line in each[name] if line not in shared))
