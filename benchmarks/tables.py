"""Fronts of data frames: long ones against Polars and moocore, and plain ones against our own arrays."""

import moocore
import numpy as np
import pandas as pd
import polars as pl

import fastcompare as fc
from benchmarks.timing import Job

OBJECTIVES = {"auc": "higher", "seconds": "lower"}


def long_table(n_candidates, n_datasets, names="text", is_shuffled=False):
    """Return a row for each candidate on each dataset. Better candidates tend to be slower."""
    rng = np.random.default_rng(0)
    candidates, datasets = np.divmod(np.arange(n_candidates * n_datasets), n_datasets)
    skill = rng.random(n_candidates)[candidates]
    table = pl.DataFrame(
        {
            "model": candidates,
            "dataset": datasets,
            "auc": 0.6 + 0.2 * skill + 0.1 * rng.random(len(skill)),
            "seconds": np.exp(skill + rng.random(n_candidates)[candidates] + rng.random(len(skill))),
        }
    )
    if names == "text":
        table = table.with_columns(model=pl.format("model {}", "model"), dataset=pl.format("d{}", "dataset"))
    return table.sample(fraction=1, shuffle=True, seed=0) if is_shuffled else table


def long_job(name, table, is_pandas=True, **options):
    given = table.to_pandas() if is_pandas else table

    def ours(workers):
        front = fc.pareto(given, OBJECTIVES, candidate="model", dataset="dataset", workers=workers, **options)
        return front.to_frame()["model"]

    def peer():
        if options:
            means = table.group_by("model", "metric").agg(pl.mean("value"))
            means = means.pivot("metric", index="model", values="value")
        else:
            means = table.group_by("model").agg(pl.mean(*OBJECTIVES))
        points = means.select(*OBJECTIVES).to_numpy()
        return means.filter(moocore.is_nondominated(points, maximise=[True, False], keep_weakly=True))[
            "model"
        ]

    name = f"Front of a long table, {name}"
    return Job(name, "Polars and moocore", 0.5, None, ours, peer, lambda a, b: set(a) == set(b))


def plain_job(n_objectives, dtype):
    points = np.random.default_rng(0).random((n_objectives, 10**6), dtype).T
    frame, objectives = pd.DataFrame(points), dict.fromkeys(range(n_objectives), "lower")
    return Job(
        f"Front of a data frame, 10⁶ × {n_objectives}, {dtype}",
        "core.pareto_mask",
        None,
        points,
        lambda workers: fc.pareto(frame, objectives, workers=workers).mask,
        lambda: fc.core.pareto_mask(points),
    )


def jobs():
    yield long_job("50,000 × 30", long_table(50_000, 30))
    yield long_job("50,000 × 30, shuffled", long_table(50_000, 30, is_shuffled=True))
    yield long_job("50,000 × 30, integer names", long_table(50_000, 30, "integers"))
    yield long_job("50,000 × 30, from Polars", long_table(50_000, 30), is_pandas=False)
    yield long_job("1,500 × 1,000, shuffled", long_table(1500, 1000, is_shuffled=True))
    yield long_job("300,000 × 5", long_table(300_000, 5))
    by_metric = long_table(25_000, 30).unpivot(
        list(OBJECTIVES), index=["model", "dataset"], variable_name="metric"
    )
    yield long_job("25,000 × 30 × 2 metrics", by_metric, metric="metric", score="value")
    for n_objectives, dtype in [(2, "float64"), (3, "float64"), (3, "float32"), (5, "float64")]:
        yield plain_job(n_objectives, dtype)
