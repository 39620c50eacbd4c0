"""Pareto fronts, ranks and rank tests on plain arrays. Nothing here loads pandas or matplotlib."""

from fastcompare._stats.dominance import pareto_layers, pareto_mask
from fastcompare._stats.nemenyi import nemenyi_cd, nemenyi_pvalues
from fastcompare._stats.omnibus import friedman
from fastcompare._stats.permutation import permutation_cd
from fastcompare._stats.ranks import rank_rows
from fastcompare._stats.survival import pareto_select

__all__ = [
    "friedman",
    "nemenyi_cd",
    "nemenyi_pvalues",
    "pareto_layers",
    "pareto_mask",
    "pareto_select",
    "permutation_cd",
    "rank_rows",
]
