"""Threshold sweeps and their bootstrap, against scikit-learn's metrics and moocore."""

import numpy as np

import fastcompare as fc
from benchmarks.timing import Job

OBJECTIVES = {"precision": "higher", "recall": "higher"}


def predictions(n_models, n_rows, base_rate=0.3):
    """Return labels, and the scores of models with an AUC from 0.76 to 0.86."""
    rng = np.random.default_rng(0)
    y = rng.random(n_rows) < base_rate
    scores = np.empty((n_models, n_rows))
    for own, skill in zip(scores, rng.uniform(1, 1.5, n_models), strict=True):
        own[:] = 1 / (1 + np.exp(0.7 - skill * y - rng.standard_normal(n_rows)))
    return y, scores


def named(scores):
    return {f"model {i}": own for i, own in enumerate(scores)}


def front_job(name, y, scores, target, objectives=OBJECTIVES, weights=None):
    import moocore
    from sklearn.metrics import precision_recall_curve

    def ours(workers):
        swept = fc.sweep(y, named(scores), sample_weight=weights, workers=workers)
        return fc.pareto(swept, objectives).to_frame()[list(objectives)].to_numpy()

    def curve(model):
        precision, recall, thresholds = precision_recall_curve(y, model, sample_weight=weights)
        # Each curve ends with a point (precision 1, recall 0) that belongs to no threshold.
        columns = {"precision": precision[:-1], "recall": recall[:-1], "threshold": thresholds}
        if "specificity" in objectives:
            hits, n_negative = np.rint(recall[:-1] * y.sum()), len(y) - y.sum()
            columns["specificity"] = (n_negative + hits - np.rint(hits / precision[:-1])) / n_negative
        return np.column_stack([columns[name] for name in objectives])

    def peer():
        points = np.concatenate([curve(model) for model in scores])
        higher = [better == "higher" for better in objectives.values()]
        return points[moocore.is_nondominated(points, maximise=higher, keep_weakly=True)]

    def agree(front, expected):
        return np.array_equal(front[np.lexsort(front.T)], expected[np.lexsort(expected.T)])

    return Job(
        f"Front of a sweep, {name}", "precision_recall_curve, moocore", target, scores, ours, peer, agree, 1.2
    )


def one_model_jobs(n_rows=10**7):
    y, scores = predictions(1, n_rows)
    rare_y, rare_scores = predictions(1, n_rows, 0.005)
    weights = (
        np.random.default_rng(1).integers(1, 1000, n_rows) / 64
    )  # scikit-learn's sums of these are exact
    yield front_job("one model × 10⁷ rows", y, scores, 8)
    yield front_job("one model × 10⁷ rows, two decimals", y, scores.round(2), 8)
    yield front_job("one model × 10⁷ rows, float32", y, scores.astype(np.float32), 8)
    yield front_job("one model × 10⁷ rows, 0.5% positive", rare_y, rare_scores, 8)
    yield front_job("one model × 10⁷ rows, weighted", y, scores, 8, weights=weights)
    for third in ({"specificity": "higher"}, {"threshold": "lower"}):  # the second keeps most rows
        yield front_job(
            f"one model × 10⁷ rows, also by {next(iter(third))}", y, scores, 8, OBJECTIVES | third
        )
    yield front_job("one model × 10⁶ rows", y[: 10**6], scores[:, : 10**6], None)


def guarantee_job():
    y, scores = predictions(100, 100_000)

    def front(workers=None):
        return fc.pareto(fc.sweep(y, named(scores)), OBJECTIVES, workers=workers)

    def ours(workers):
        return front(workers).pick("recall", subject_to="precision >= 0.8", confidence=0.95)

    def agree(choice, found):
        """The guaranteed pick is on the front, a little short of the pick that only meets the limit."""
        plain = found.pick("recall", subject_to="precision >= 0.8")
        return choice.label in found.labels and 0.7 * plain["recall"] < choice["recall"] < plain["recall"]

    name = "Front and guaranteed pick, 100 models × 10⁵ rows"
    return Job(name, "our own front alone", 0.1, scores, ours, front, agree)


def bootstrap_job():
    from sklearn.metrics import precision_score, recall_score

    y, scores = predictions(13, 2000)

    def ours(workers):
        front = fc.pareto(fc.sweep(y, named(scores), thresholds=9), OBJECTIVES, workers=workers)
        return front.bootstrap(1000).to_frame().sort_index()

    def peer():
        resamples = np.random.default_rng(0).integers(len(y), size=(10, len(y)))
        flags = [own >= i / 10 for own in scores for i in range(1, 10)]
        return np.array(
            [
                [
                    [metric(y[rows], flagged[rows], zero_division=np.nan) for flagged in flags]
                    for rows in resamples
                ]
                for metric in (precision_score, recall_score)
            ]
        )

    def agree(table, expected):
        """The peer's resamples are its own, so about 95% of its values should fall in our intervals."""
        inside = [
            (table[f"{name}_low"].to_numpy() <= values) & (values <= table[f"{name}_high"].to_numpy())
            for name, values in zip(OBJECTIVES, expected, strict=True)
        ]
        return 0.92 < np.mean(inside) < 0.98

    name = "Bootstrap, 1,000 resamples of 117 candidates × 2,000 rows"
    return Job(name, "10 resamples by precision_score, recall_score", 1, None, ours, peer, agree)


def jobs():
    yield front_job("100 models × 10⁵ rows", *predictions(100, 100_000), 10)
    yield from one_model_jobs()
    yield guarantee_job()
    yield bootstrap_job()
