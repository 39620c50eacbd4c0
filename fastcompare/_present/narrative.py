"""A result as its readers meet it. Text, notebooks, pages, LaTeX and Markdown all render a `Narrative`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import counted, one_line
from fastcompare._present.figures.options import NO_MARKS, FigureOptions, Marks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcompare._result import Result

MOST_NAMED, N_AT_EACH_END, LONGEST_NAME = 15, 5, 60

_Result = TypeVar("_Result", bound="Result", covariant=True)


class Narrative(ABC, Generic[_Result]):
    """The words, the reader's table and the figure of one result.

    Each kind of result has a subclass in `words/`. It overrides what it has to say: with a constant, or with
    a property, which is worked out only if an output needs it.
    """

    def __init__(self, result: _Result) -> None:
        self.result = result

    @property
    @abstractmethod
    def subject(self) -> str:
        """What the result is about. It is the title of its page, or of its section on another's page."""

    @property
    @abstractmethod
    def headline(self) -> str:
        """The size of the problem, in one line."""

    @property
    @abstractmethod
    def rosters(self) -> Sequence[Roster]:
        """What was taken as candidates and, where there are any, as datasets."""

    @property
    def opening(self) -> tuple[str, ...]:
        """Paragraphs that come before the verdict, such as a decision counted in people."""
        return ()

    @property
    @abstractmethod
    def verdict(self) -> str:
        """The answer in plain words."""

    @property
    def advice(self) -> tuple[str, ...]:
        """The paragraphs at the top of a page, for the person who decides: what to use."""
        return (*self.opening, *self.verdict.split("\n"))

    @property
    def certainty(self) -> str:
        """How sure the advice is, in words that need no statistics."""
        return ""

    @property
    def alert(self) -> str:
        """News that belongs at the top of a page, also where this result is only a section of it."""
        return ""

    @property
    def details(self) -> tuple[str, ...]:
        """The statistics behind the verdict, a line each."""
        return ()

    @property
    def caveats(self) -> tuple[str, ...]:
        """Notes for the analyst: what was left out or changed. A page has them at its end."""
        return ()

    @property
    @abstractmethod
    def methods(self) -> str:
        """A paragraph, with citations, that says exactly what was run."""

    @property
    def methods_in_parts(self) -> tuple[str, ...]:
        """That paragraph in parts, so that groups can share the parts that hold no figures of their own."""
        return (self.methods,)

    @property
    def metric(self) -> str:
        """What the scores measure, such as "AUC (higher is better)"."""
        return ""

    def table(self, n_rows: int) -> tuple[pd.DataFrame, int]:
        """Return `n_rows` rows of the reader's table, main columns first, and how many it has in all."""
        frame = self.result.to_frame()
        return frame.head(n_rows), len(frame)

    @property
    def columns(self) -> Mapping[Hashable, Column]:
        """The headers and meanings of our own columns. Any other column keeps its name."""
        return {}

    @property
    def paper_columns(self) -> tuple[Hashable, ...] | None:
        """The columns that a paper's table has by default, if the reader's table has too many."""
        return None

    @property
    def sections(self) -> tuple[Section, ...]:
        """Further tables for the page."""
        return ()

    @abstractmethod
    def draw(self, ax: Axes | None, options: FigureOptions) -> Axes:
        """Draw the figure. Import its function from `figures/` here, as that loads Matplotlib."""

    @property
    def guide(self) -> str:
        """How to read the figure. A section of a page has a figure only if it has this."""
        return ""

    def scores(self) -> RankedScores | None:
        """Return the score on each dataset, for a result that has them."""
        return None

    def front(self) -> FrontRows | None:
        """Return the rows of a front, for a page on which limits can be moved."""
        return None

    def matchups(self, most: int) -> Matchups | None:
        """Return the tallies among the `most` first rows, for a page that sets one against another."""
        return None

    @property
    def tests_candidates(self) -> bool:
        """Whether a result by groups should open with the candidates' standings, and a word on its level."""
        return True

    @property
    def follows(self) -> Result | None:
        """The result that this one checks or adds to. Its page is that one's, with a further section."""
        return None

    @property
    def groups(self) -> Mapping[str, Narrative[Result]]:
        """The narrative of each group, by name. Outputs then show these in place of one figure and table."""
        return {}


@dataclass(frozen=True)
class Roster:
    """What was read in one role, such as "dataset": how many, and their names.

    Of a long list, `names` holds only the two ends, which is where summary rows tend to stand.
    """

    noun: str
    count: int
    names: tuple[Any, ...]

    @classmethod
    def of(cls, noun: str, names: Sequence[Any] | pd.Index) -> Roster:
        return cls(noun, len(names), tuple(names[position] for position in cls.positions(len(names))))

    @staticmethod
    def positions(count: int) -> list[int]:
        """Return which of so many to name, for a caller that makes its names on demand."""
        if count <= MOST_NAMED:
            return list(range(count))
        return [*range(N_AT_EACH_END), *range(count - N_AT_EACH_END, count)]

    def __str__(self) -> str:
        names = [one_line(name) for name in self.names]
        names = [name if len(name) <= LONGEST_NAME else f"{name[:40]}...{name[-17:]}" for name in names]
        if not names:
            return counted(self.count, self.noun)
        if self.count > len(names):
            names.insert(N_AT_EACH_END, f"... {self.count - len(names):,} more ...")
        separator = "; " if any("," in str(name) for name in self.names) else ", "
        return f"{counted(self.count, self.noun)}: {separator.join(names)}"


@dataclass(frozen=True)
class Column:
    """A column's header for a reader, and a plain sentence on what it holds.

    An `exact` column, such as a threshold, would become false if it were rounded.
    """

    header: str
    meaning: str = ""
    exact: bool = False


@dataclass(frozen=True)
class Section:
    """A further table on the page, such as a pick's intervals."""

    title: str
    table: pd.DataFrame
    note: str = ""

    def rows(self, n_rows: int) -> tuple[pd.DataFrame, int]:
        return self.table.head(n_rows), len(self.table)


@dataclass(frozen=True)
class RankedScores:
    """Datasets by candidates, in input order. `order` holds the candidates' positions, best first."""

    scores: pd.DataFrame
    ranks: NDArray[np.float64]
    mean_ranks: NDArray[np.float64]
    order: NDArray[np.intp]


@dataclass(frozen=True)
class Matchups:
    """For the first rows of a table, each against each: its wins, and whether the test separates the two."""

    wins: NDArray[np.int32]
    is_separated: NDArray[np.bool_]
    n_datasets: int


@dataclass(frozen=True)
class FrontRows:
    """A front, for the part of a page on which limits can be moved.

    Attributes
    ----------
    rows, values
        The front's rows with every column, and their objectives as a matrix.
    label
        Names some of those rows.
    others, n_others
        The objectives of a sample of the dominated candidates, and how many it stands for.
    groups
        The name of each row's front, if there are several.
    chosen
        The position in `rows` of the candidate that was picked.
    label_others
        Names the dominated candidates at some positions in `others`.
    guaranteed
        For a guaranteed pick, whether the limits are guaranteed for each of `rows`.
    in_force
        The limits that `rows` were filtered by, which a page therefore cannot loosen.
    """

    objectives: Mapping[Hashable, str]
    rows: pd.DataFrame
    values: NDArray[np.float64]
    label: Callable[[pd.DataFrame], list[str]]
    others: NDArray[np.float64]
    n_others: int
    label_others: Callable[[NDArray[np.intp]], list[str]] = field(kw_only=True)
    groups: Sequence[str] | None = None
    chosen: int | None = None
    marks: Marks = NO_MARKS
    guaranteed: NDArray[np.bool_] | None = None
    in_force: tuple[str, ...] = ()
