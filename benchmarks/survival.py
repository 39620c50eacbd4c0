"""NSGA-II's survival against pymoo's."""

import itertools

import numpy as np
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

from benchmarks.timing import Job
from benchmarks.workloads import cloud
from fastcompare.core import pareto_select


def pymoo_survival(points, k, violation=None):
    """Return a call that gives pymoo's population, with its ranks and distances, and the survivors."""
    is_constrained = violation is not None
    problem = Problem(n_var=1, n_obj=points.shape[1], n_ieq_constr=int(is_constrained))
    population = Population.new(F=points, **{"G": violation[:, None]} if is_constrained else {})
    survival = RankAndCrowding()
    return lambda: (population, survival.do(problem, population, n_survive=k))


def agree_up_to_ties(ours, theirs):
    """Say whether, by pymoo's own figures, our survivors are as good as its survivors."""
    population, survivors = theirs

    def standings(individuals):
        return sorted(
            (0, each.get("rank"), each.get("crowding")) if each.FEAS[0] else (each.CV[0], 0, 0)
            for each in individuals
        )

    return len(set(ours)) == len(survivors) and np.allclose(standings(population[ours]), standings(survivors))


def job(kind, n, m, target):
    points = cloud(kind, n, m, np.random.default_rng(0))
    return Job(
        f"pareto_select, half of {n:,} × {m}, {kind}",
        "pymoo",
        target,
        points,
        lambda workers: pareto_select(points, n // 2, workers=workers),
        pymoo_survival(points, n // 2),
        agree_up_to_ties,
    )


def jobs():
    for (n, target), m, kind in itertools.product(
        ((200, 10), (20_000, 5)), (2, 3, 5), ("independent", "anticorrelated")
    ):
        yield job(kind, n, m, target)
