"""The settings that depend on another, as a model's do on its family."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError
from fastcompare._grids.levels import N_BINS, Levels
from fastcompare._scores.settings import NOT_SET
from fastcompare._stats.anova import crowding
from fastcompare._stats.checks import Floats, Positions
from fastcompare._stats.surface import Factor

_MOST_SETTINGS = 50
_UNLIKELY = 1e-6  # so small, because the trials of an adaptive search resemble each other


@dataclass(frozen=True, eq=False)
class Family:
    """Some candidates, the settings that are varied throughout them, and the families among them.

    `parts` has, for each setting that others depend on, the names of those and the family at each level.
    """

    members: Positions
    varied: list[Levels]
    parts: dict[Levels, tuple[set[Hashable], list["Family"]]]

    @classmethod
    def of(
        cls, levels_among: Callable[[Positions], list[Levels]], members: Positions, wanted: set[Hashable]
    ) -> "Family":
        """Split the candidates for as long as some of the `wanted` settings depend on another."""
        varied, parents = _split_dependants([one for one in levels_among(members) if one.n_levels > 1])
        if len(varied) > _MOST_SETTINGS:
            raise InputError(
                f"{len(varied):,} settings are varied together, and the limit is {_MOST_SETTINGS}.",
                "too-large",
                [Fix("To name fewer", {"settings": ...})],
            )
        parts = {}
        for parent, dependants in parents.items():
            if own := dependants & wanted:
                levels = [members[parent.codes == code] for code in range(parent.n_levels)]
                parts[parent] = own, [cls.of(levels_among, rows, own) for rows in levels]
        return cls(members, varied, parts)

    def hidden_factors(self, order: Positions) -> list[Factor]:
        """Return factors that stand for the dependants, unless every family is a complete grid.

        A search that crowds a family's best settings flatters that family. So the fit must know where each
        candidate lies in its family's ranges, to average over them. `order` ranks all the candidates in a
        way that does not depend on the input's.
        """
        if all(family._is_grid() for _, families in self.parts.values() for family in families):
            return []
        masses, places = np.full(N_BINS, 1 / N_BINS), np.linspace(-1, 1, N_BINS)
        quantiles = self._dependants(order, np.random.default_rng(0))
        return [
            Factor((N_BINS * column).astype(np.intp).clip(max=N_BINS - 1), masses, places)
            for column in quantiles
        ]

    def _is_grid(self) -> bool:
        """Say whether every combination of values was tried, and in the last families equally often."""
        if not self.varied:
            return True
        crowds, is_complete = crowding([setting.factors()[0] for setting in self.varied])
        inner = [family._is_grid() for _, families in self.parts.values() for family in families]
        return is_complete and (all(inner) if inner else crowds.min() == crowds.max())

    def _dependants(self, order: Positions, generator: np.random.Generator) -> list[Floats]:
        """Return the quantile of each member's first dependant, its second, and so on, for each parent.

        A family with fewer dependants gets random ones. These change nothing there, so every column is
        uniform over the ranges and independent of the parent, as a factor must be.
        """
        columns: list[Floats] = []
        for parent, (names, families) in self.parts.items():
            slots: list[Floats] = []
            for code, family in enumerate(families):
                own = [family._quantiles(one, order, generator) for one in family.varied if one.name in names]
                own += family._dependants(order, generator)
                slots += [self._uniform(order, generator) for _ in own[len(slots) :]]
                for slot, quantiles in zip(slots, own, strict=False):
                    slot[parent.codes == code] = quantiles
            columns += slots
        return columns

    def _quantiles(self, setting: Levels, order: Positions, generator: np.random.Generator) -> Floats:
        factor = setting.factors()[0]
        jitter = self._uniform(order, generator) - 0.5
        return factor.quantiles[factor.codes] + factor.masses[factor.codes] * jitter

    def _uniform(self, order: Positions, generator: np.random.Generator) -> Floats:
        return generator.random(len(self.members))[order[self.members].argsort().argsort()]


def _split_dependants(settings: list[Levels]) -> tuple[list[Levels], dict[Levels, set[Hashable]]]:
    """Return the settings that depend on no other, and for some of those the names of their dependants.

    Where either of two could be the parent, the one that is set more often is. Next comes a category, and
    then the one with more dependants or fewer levels.
    """
    children = {
        parent: {child.name for child in settings if child is not parent and _depends(child, parent)}
        for parent in settings
        if not parent.is_binned and len(parent.codes) > parent.n_levels * (3 if parent.n_ordered else 1)
    }

    def priority(parent: Levels) -> tuple[int, bool, int, int]:
        n_blank = np.count_nonzero(np.array(parent.labels)[parent.codes] == NOT_SET)
        return int(n_blank), parent.n_ordered > 0, -len(children[parent]), parent.n_levels

    free, families = {setting.name for setting in settings}, dict[Levels, set[Hashable]]()
    for parent in sorted(children, key=priority):
        dependants = (children[parent] & free) - {earlier.name for earlier in families}
        if dependants and parent.name in free:
            families[parent] = dependants
            free -= dependants
    return [setting for setting in settings if setting.name in free], families


def _depends(child: Levels, parent: Levels) -> bool:
    """Say whether some level of `parent` leaves `child` blank, or has a range of its own for it."""
    counts = _cross(parent, child.codes)
    if parent.name == "family":  # two models' parameters may share a name and nothing else
        return not counts.all()
    is_category = not parent.n_ordered and NOT_SET not in parent.labels
    if NOT_SET in child.labels:
        blanks = counts[:, child.labels.index(NOT_SET)]
        is_blank = blanks == counts.sum(axis=1)
        # A number has many levels, and one of them could be all blank by chance.
        if is_blank.any() and (is_category or (is_blank | (blanks == 0)).all()):
            return True
    if child.spaces is not None:
        declared = _cross(parent, child.spaces)[:, 1:] > 0
        declared = declared[declared.any(axis=1)]
        return not (declared @ declared.T).all()
    return not parent.n_ordered and _has_own_range(counts)


def _cross(parent: Levels, codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Count the candidates at each level of `parent` that have each code."""
    n_codes = codes.max() + 1
    return np.bincount(parent.codes * n_codes + codes, minlength=parent.n_levels * n_codes).reshape(
        -1, n_codes
    )


def _has_own_range(counts: NDArray[np.intp]) -> bool:
    """Say whether the rows of a table of counts, by parent and child, were drawn from different values."""
    counts = counts[:, counts.any(axis=0)]
    is_tried, sizes = counts > 0, counts.sum(axis=1)
    if is_tried.all() or is_tried.sum() == len(counts) == counts.shape[1]:
        return False  # two settings that only change together are equals, and the fit cannot part them
    if counts.max() > 1 and (counts == is_tried * counts.max(axis=1, keepdims=True)).all():
        return True  # so even a design is a grid for each level
    # The chance that a level's candidates keep within its span, at the rate of the other levels' candidates.
    is_spanned = (is_tried.cumsum(axis=1) > 0) & (is_tried[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
    for span in np.unique(is_spanned, axis=0):
        is_like = (is_spanned == span).all(axis=1)
        rate = (counts[~is_like][:, span].sum() + 1) / (sizes[~is_like].sum() + 1)
        if rate ** (sizes[is_like].sum() - 1) < _UNLIKELY:
            return True
    return False
