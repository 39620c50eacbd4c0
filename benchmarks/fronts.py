"""Pareto masks and layers against moocore, and against slower peers at sizes that they can finish."""

import itertools
from functools import partial
from pathlib import Path

import moocore
import numpy as np
import pandas as pd

from benchmarks.timing import Job
from benchmarks.workloads import CLOUDS, cloud
from fastcompare.core import pareto_layers, pareto_mask

FILES = Path(__file__).parents[2] / "shared" / "data" / "fronts"
# The targets are against moocore 0.4. (rows, objectives): one for each of CLOUDS
MASK_TARGETS = {
    (10**6, 2): (None, None, None, 6),
    (10**6, 3): (None, None, None, 9),
    (10**5, 5): (10,) * 4,
    (10**5, 8): (10,) * 4,
    **dict.fromkeys(itertools.product((100, 1000), (2, 3, 5, 8)), (1,) * 4),
}
LAYER_TARGETS = {
    **dict.fromkeys([(10**6, 2), (10**6, 3), (10**5, 5)], 5),
    **dict.fromkeys(itertools.product((20, 50, 200), (2, 3, 5)), 1),
}


def moocore_mask(points):
    return moocore.is_nondominated(points, keep_weakly=True)


def paretoset_mask(points):
    from paretoset import paretoset

    return paretoset(points, distinct=False)


def pymoo_mask(points):
    from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

    mask = np.zeros(len(points), bool)
    mask[NonDominatedSorting().do(points, only_non_dominated_front=True)] = True
    return mask


def optuna_mask(points):
    from optuna.study._multi_objective import _is_pareto_front  # the array work of Study.best_trials

    return _is_pareto_front(points, assume_unique_lexsorted=False)


def job(ours, label, points, target=None, peer_name="moocore", peer=None):
    peer = peer or {pareto_mask: moocore_mask, pareto_layers: moocore.pareto_rank}[ours]
    name = f"{ours.__name__}, {label}"
    return Job(name, peer_name, target, points, lambda n: ours(points, workers=n), partial(peer, points))


def cloud_job(ours, kind, n, m, *details):
    return job(ours, f"{n:,} × {m}, {kind}", cloud(kind, n, m, np.random.default_rng(0)), *details)


def stack_job(n_problems, target=None):
    stack = np.random.default_rng(0).random((n_problems, 20, 2))
    label = f"{n_problems:,} problems of 20 × 2"
    return job(pareto_mask, label, stack, target, "a loop over moocore", lambda s: [*map(moocore_mask, s)])


def layout_job(layout, kind, m):
    points = cloud(kind, 10**6, m, np.random.default_rng(0)).astype(np.float32).astype(float)
    given = np.asfortranarray(points) if layout == "column-major" else points.astype(layout)
    peer = ("ours, C-ordered float64", lambda _: pareto_mask(points, workers=2))
    return job(pareto_mask, f"1,000,000 × {m}, {kind}, {layout}", given, 0.9, *peer)


def curve(ours, kind, m, greatest):
    return f"{ours.__name__}, n × {m}, {kind}", (lambda n: cloud_job(ours, kind, n, m), 10, greatest)


# A curve ends where moocore would take more than about ten seconds.
CURVES = dict(
    [
        *(curve(pareto_mask, "independent", m, 10**7 if m < 8 else 10**6) for m in (2, 3, 5, 8)),
        *(curve(pareto_mask, "all-on-front", m, 10**e) for m, e in ((2, 7), (3, 7), (5, 6), (8, 5))),
        *(curve(pareto_layers, "independent", m, 10**e) for m, e in ((2, 7), (3, 6), (5, 5))),
        ("pareto_mask, n problems of 20 × 2", (stack_job, 10, 10**6)),
    ]
)


def read_points(path):
    if path.suffix != ".csv":
        return [np.loadtxt(path)]
    table = pd.read_csv(path, thousands=",")
    points = np.column_stack([-table.top1, table.param_count, table.img_size])
    return [points[:, :2].copy(), points]


def jobs():
    for (n, m), targets in MASK_TARGETS.items():
        for kind, target in zip(CLOUDS, targets, strict=True):
            yield cloud_job(pareto_mask, kind, n, m, target)
    for (n, m), target in LAYER_TARGETS.items():
        yield cloud_job(pareto_layers, "independent", n, m, target)
    yield stack_job(10_000, 10)
    for options in itertools.product(("column-major", "float32"), ("independent", "all-on-front"), (2, 3)):
        yield layout_job(*options)
    for path in sorted(FILES.glob("*")):
        for points, ours in itertools.product(read_points(path), (pareto_mask, pareto_layers)):
            yield job(ours, f"{path.name}, {len(points):,} × {points.shape[1]}", points, 1)
    paretoset_mask(np.eye(2))  # it compiles on first use, which must not count against it
    peers = {"paretoset": paretoset_mask, "pymoo": pymoo_mask, "Optuna": optuna_mask}
    for (name, peer), (n, m) in itertools.product(peers.items(), [(10**5, 2), (10**4, 3), (10**4, 5)]):
        yield cloud_job(pareto_mask, "anticorrelated", n, m, None, name, peer)
