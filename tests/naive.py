"""A slow, obvious twin of every kernel."""

from itertools import permutations, product

import numpy as np

from fastcompare._stats import guarantee

# Dominance


def pareto_mask(points):
    points = np.asarray(points)
    beaten = [((points <= point).all(axis=1) & (points < point).any(axis=1)).any() for point in points]
    return ~np.array(beaten, dtype=bool)


def pareto_layers(points):
    points = np.asarray(points)
    layers = np.full(len(points), -1)
    while (left := np.flatnonzero(layers < 0)).size:
        layers[left[pareto_mask(points[left])]] = layers.max() + 1
    return layers


def crowding_distances(points):
    distances = np.zeros(len(points))
    for column in points.T.tolist():
        order = sorted(range(len(column)), key=column.__getitem__)
        span = column[order[-1]] - column[order[0]]
        if 0 < span < np.inf:
            for before, row, after in zip(order, order[1:], order[2:], strict=False):
                distances[row] += (column[row] - column[before]) / span
                distances[row] += (column[after] - column[row]) / span
            distances[[order[0], order[-1]]] = np.inf
    return distances


def pareto_select(points, k, violation):
    feasible = np.flatnonzero(violation <= 0)
    layers, order = pareto_layers(points[feasible]), []
    for layer in np.unique(layers):
        rows = feasible[layers == layer]
        order += list(rows[np.argsort(-crowding_distances(points[rows]), kind="stable")])
    return [*order, *sorted(np.flatnonzero(violation > 0), key=violation.__getitem__)][:k]


# Ranks


def rank_rows(x):
    x = np.asarray(x)
    return np.array([[(row < v).sum() + ((row == v).sum() + 1) / 2 for v in row] for row in x]).reshape(
        x.shape
    )


def ranks_with_noise(x, rtol):
    """Walk each sorted row, and start a new tie past the noise of its first value, or at a second integer."""
    tied = []
    for row in x.tolist():
        run, first_of = [], {}
        for value in sorted(set(row)):
            is_near = run and value - run[0] < rtol * min(abs(run[0]), abs(value))
            wholes = [each for each in [*run, value] if abs(each) < 2**53 and each.is_integer()]
            run = [*run, value] if is_near and len(wholes) < 2 else [value]
            first_of[value] = run[0]
        tied.append([first_of[value] for value in row])
    return rank_rows(tied)


def shuffled_sums(ranks):
    """The column sums under every way of ordering every row."""
    sums = np.zeros((1, ranks.shape[1]))
    for row in ranks:
        sums = (sums[:, None] + np.array(sorted(set(permutations(row))))).reshape(-1, len(row))
    return sums


def sampled_sums(ranks, n_resamples, rng):
    return np.array([rng.permuted(ranks, axis=1).sum(axis=0) for _ in range(n_resamples)])


def all_signs(n):
    return np.array(list(product([1, -1], repeat=n)))


def guard_sums(ranks, signs):
    n = len(ranks)
    return signs @ (ranks - ranks.mean(axis=0)) * np.sqrt(n / (n - 1))


def critical_value(statistics, alpha):
    statistics = np.round(statistics, 9)
    return min(c for c in np.unique(statistics) if (statistics > c).mean() <= alpha)


# Pairs


def wilcoxon_pvalue(differences):
    differences = differences[differences != 0]
    ranks = rank_rows([abs(differences)])[0]
    return (abs(all_signs(len(ranks)) @ ranks) >= abs(np.sign(differences) @ ranks)).mean()


def win_counts(a, b):
    return [(a < b).sum(), (a == b).sum(), (a > b).sum()]


def bayesian_signed_rank(differences, rope, n_samples, rng):
    values = np.append(0, differences)
    sums = values[:, None] + values
    below, above = np.heaviside(-2 * rope - sums, 0.5), np.heaviside(sums - 2 * rope, 0.5)
    weights = rng.dirichlet([0.5] + [1] * len(differences), n_samples)
    masses = [((weights @ region) * weights).sum(axis=1) for region in (below, 1 - below - above, above)]
    return np.bincount(np.argmax(masses, axis=0), minlength=3) / n_samples


def step_down(ranks, first, second, signs):
    gaps = (ranks[:, first] - ranks[:, second]).astype(float)
    gaps /= np.where(gaps.any(axis=0), np.linalg.norm(gaps, axis=0), 1)
    observed, flipped = abs(gaps.sum(axis=0)), abs(signs @ gaps)
    tails = np.array(
        [
            (flipped[:, observed <= statistic + 1e-9].max(axis=1) >= statistic - 1e-9).mean()
            for statistic in observed
        ]
    )
    return np.array([tails[observed >= statistic - 1e-9].max() for statistic in observed])


# Shortlists


def sign_flip_pvalues(losses, inflation=1.0):
    n, pvalues = len(losses), []
    for column in losses.T:
        gaps = column[:, None] - losses
        gaps = gaps[:, gaps.any(axis=0)]
        null = (all_signs(n) @ gaps / np.linalg.norm(gaps, axis=0)).max(axis=1, initial=0)
        observed = null[0]
        if 0 < observed**2 < n - 1e-9:
            t = observed * np.sqrt((n - 1) / (n - observed**2) / inflation)
            observed = t * np.sqrt(n / (n - 1 + t**2))
        pvalues.append((null >= observed - 1e-9).mean())
    return np.array(pvalues)


def split_statistic(gaps, constant):
    if np.ptp(gaps) == 0:
        return constant if gaps[0] > 0 else -np.inf
    return (gaps.sum() - 2) / len(gaps) / gaps.std(ddof=1) * np.sqrt(len(gaps))


# Thresholds and the bootstrap


def confusion_counts(is_positive, scores, thresholds, weights):
    flagged = np.asarray(scores) >= np.asarray(thresholds)[:, None]
    return (flagged & is_positive) @ weights, (flagged & ~is_positive) @ weights


def distances_to_front(costs, front):
    with np.errstate(invalid="ignore"):
        return np.fmax(costs[:, None] - front, 0).max(axis=2).min(axis=1)


def resampled_maxima(drawn, scores, thresholds, terms, observed, attainable):
    maxima = guarantee.no_maxima()
    for threshold, z, cap in zip(thresholds, observed, attainable, strict=True):
        rows = terms[(scores >= threshold).astype(int), drawn.classes] * drawn.weights
        slots = np.bincount(drawn.slots, rows, guarantee.N_SLOTS)
        level = np.searchsorted(guarantee.LEVELS, z)
        sums = np.minimum(slots @ guarantee._normals() / np.linalg.norm(slots), cap)
        maxima[level] = np.maximum(maxima[level], sums)
    return maxima


# Leaderboards


def bradley_terry(losses):
    """Zermelo's iteration on the table of battles. The ratings, in logits, average 0."""
    wins = np.array([[(a < b).sum() + (a == b).sum() / 2 for b in losses.T] for a in losses.T])
    np.fill_diagonal(wins, 0)
    strengths = np.ones(len(wins))
    for _ in range(5000):
        strengths = wins.sum(axis=1) / ((wins + wins.T) / (strengths[:, None] + strengths)).sum(axis=1)
    return np.log(strengths) - np.log(strengths).mean()


def middle_means(values, times, n_cut):
    drawn = [[np.sort(candidate.repeat(counts)) for counts in times.T] for candidate in values]
    return np.array(
        [[draws[n_cut : len(draws) - n_cut].mean() for draws in candidate] for candidate in drawn]
    )


def mean_of_draws(values, starts, counts, streams, chances):
    means, firsts = np.full(counts.shape, np.nan), np.cumsum([0, *counts.max(axis=1)])
    for (dataset, candidate), count in np.ndenumerate(counts):
        uniforms = chances[firsts[dataset] :, streams[candidate]][:count]
        if count:
            means[dataset, candidate] = values[
                starts[dataset] + (uniforms * count).astype(int), candidate
            ].mean()
    return means
