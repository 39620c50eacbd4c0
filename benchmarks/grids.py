"""Portfolios and the importance of settings: their speed, and their error on surfaces with known shares.

python -m benchmarks.grids portfolio | shares [--held-out] [--guess] | coverage | fanova
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from scipy import optimize, stats

import fastcompare as fc
from benchmarks.timing import best_seconds, timed
from benchmarks.workloads import world

WEIGHTS = np.array([1, 0.5, 0.2, 0.05])
SOBOL = np.array([0, 1, 4.5, 9, 99, 99])


def bowl(u):
    return (2 * u - 1) ** 2 @ WEIGHTS


def ishigami(u):
    x = np.pi * (2 * u - 1).T
    return np.sin(x[0]) + 7 * np.sin(x[1]) ** 2 + 0.1 * x[2] ** 4 * np.sin(x[0])


def sobol_g(u):
    return ((abs(4 * u - 2) + SOBOL) / (1 + SOBOL)).prod(axis=-1)


def friedman(u):
    x = u.T
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def hartmann(u):
    steepness = [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]]
    centres = [[0.369, 0.117, 0.267], [0.470, 0.439, 0.747], [0.109, 0.873, 0.555], [0.038, 0.574, 0.883]]
    return -np.exp(-((u[..., None, :3] - centres) ** 2 * steepness).sum(axis=-1)) @ [1, 1.2, 3, 3.2]


def borehole(u):
    lows = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    highs = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    well, reach, upper, top, lower, bottom, length, conductivity = (lows + u * (highs - lows)).T
    ratio = np.log(reach / well)
    resistance = ratio * (1 + upper / lower) + 2 * length * upper / (well**2 * conductivity)
    return 2 * np.pi * upper * (top - bottom) / resistance


def branin(u):
    x, y = 15 * u.T[0] - 5, 15 * u.T[1]
    return (y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x)


def training(u):
    """The error of a model that underfits with too few or too small steps, and overfits without a penalty."""
    rate, steps, size, penalty, batch = u.T[:5]
    progress = 1 - np.exp(-(10 ** (3 * rate + 1.5 * steps - 2)))
    overfit = 0.3 * progress * size * (1 - penalty) ** 2
    return 0.5 - 0.4 * progress * (1 - 0.4 * penalty**3) + overfit + 0.15 * rate**6 * (2 - batch)


def piston(u):
    lows = np.array([30, 0.005, 0.002, 1000, 90000, 290, 340])
    highs = np.array([60, 0.02, 0.01, 5000, 110000, 296, 360])
    mass, area, volume, spring, pressure, outside, inside = (lows + u * (highs - lows)).T
    force, gas = pressure * area + 19.62 * mass - spring * volume / area, pressure * volume * outside / inside
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / swept**2))


def styblinski(u):
    x = 10 * u - 5
    return (x**4 - 16 * x**2 + 5 * x) @ [1, 0.7, 0.5, 0.3, 0.1]


def ackley(u):
    """A funnel with ripples, whose centre is off the middle."""
    x = (u - [0.3, 0.6, 0.8, 0.45]) * [10, 6, 4, 1]
    return -20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=-1))) - np.exp(np.cos(2 * np.pi * x).mean(axis=-1))


def by_monte_carlo(surface, n_settings):
    """Return first-order shares from SciPy's estimator, which evaluates the surface where it likes."""
    uniform = [stats.uniform()] * n_settings
    return stats.sobol_indices(func=lambda u: surface(u.T), n=2**15, dists=uniform).first_order.round(4)


def surfaces():
    """Return each surface, to be minimised on the unit cube, with the true share of each setting."""
    parts, sizes = (
        1 / (3 * (1 + SOBOL) ** 2),
        {friedman: 10, hartmann: 4, borehole: 8, branin: 3, training: 6},
    )
    return {
        bowl: WEIGHTS**2 / (WEIGHTS**2).sum(),
        ishigami: np.array([0.3139, 0.4424, 0]),
        sobol_g: parts / ((1 + parts).prod() - 1),
        **{surface: by_monte_carlo(surface, n_settings) for surface, n_settings in sizes.items()},
    }


def held_out_surfaces():
    """These played no part in choosing the method or its constants."""
    sizes = {piston: 7, styblinski: 5, ackley: 4}
    return {surface: by_monte_carlo(surface, n_settings) for surface, n_settings in sizes.items()}


def shares_of(scores, points, give_ranges=True):
    """The first coordinate is put on a logarithmic scale, as a learning rate is."""
    settings = pd.DataFrame(points).add_prefix("x").assign(x0=10 ** (4 * points[:, 0] - 5))
    ranges = dict.fromkeys(settings, (0, 1)) | {"x0": (1e-5, 0.1, "log")} if give_ranges else None
    result = fc.importance(np.atleast_2d(scores), better="lower", settings=settings, ranges=ranges, workers=1)
    return result.to_frame().sort_values("setting")


def study_of(surface, n_settings, n_trials, sampler):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler)
    study.optimize(
        lambda trial: surface(np.array([trial.suggest_float(f"x{i}", 0, 1) for i in range(n_settings)])),
        n_trials,
    )
    return study


def random_search(surface, n_settings, n_trials, seed):
    return np.random.default_rng(seed).random((n_trials, n_settings))


def evolution(surface, n_settings, n_trials, seed):
    points = []

    def evaluate(point):
        points.append(point.copy())
        return surface(point)

    bounds = [(0, 1)] * n_settings
    n_generations = n_trials // (15 * n_settings)
    optimize.differential_evolution(evaluate, bounds, maxiter=n_generations, tol=0, polish=False, seed=seed)
    return np.array(points[:n_trials])


def zooming(surface, n_settings, n_trials, seed):
    """After 200 random trials, try only points near the best 20, and ever nearer."""
    rng = np.random.default_rng(seed)
    points = rng.random((200, n_settings))
    for spread in np.geomspace(0.2, 0.005, n_trials // 200 - 1):
        leaders = points[np.argsort(surface(points))[:20]].repeat(10, axis=0)
        points = np.vstack([points, (leaders + rng.normal(0, spread, leaders.shape)).clip(0, 1)])
    return points


def tpe(surface, n_settings, n_trials, seed):
    study = study_of(surface, n_settings, n_trials, optuna.samplers.TPESampler(seed=seed))
    return np.array([list(trial.params.values()) for trial in study.trials])


def annealing(surface, n_settings, n_trials, seed):
    points = []

    def evaluate(point):
        points.append(point.copy())
        return surface(point)

    optimize.dual_annealing(evaluate, [(0, 1)] * n_settings, maxfun=n_trials, no_local_search=True, seed=seed)
    return np.array(points[:n_trials])


def genetic(surface, n_settings, n_trials, seed):
    study = study_of(surface, n_settings, n_trials, optuna.samplers.NSGAIISampler(seed=seed))
    return np.array([list(trial.params.values()) for trial in study.trials])


def stored_search(folder, search, surface, n_settings, seed):
    path = folder / f"{surface.__name__}-{search.__name__}-{seed}.npy"
    if not path.exists():  # TPE takes minutes for 3,000 trials, so only its first run has as many
        np.save(path, search(surface, n_settings, 500 if search is tpe and seed else 3000, seed))
    return np.load(path)


def shares(folder, truths, searches, give_ranges):
    """Print the largest error of any share, and how the intervals fare, by the number of trials."""
    runs = []
    for (surface, truth), search, seed in product(truths.items(), searches, range(3)):
        points = stored_search(folder, search, surface, len(truth), seed)
        for n_trials in (n for n in (100, 500, 3000) if n <= len(points) and (seed < 2 or search is tpe)):
            frame = shares_of(surface(points[:n_trials]), points[:n_trials], give_ranges)
            low, high, share = (frame[name].to_numpy() for name in ("share_low", "share_high", "share"))
            is_covered = (low - 0.001 <= truth) & (truth <= high + 0.001)  # the truth is itself simulated
            runs.append(
                {
                    "surface": surface.__name__,
                    "search": search.__name__,
                    "trials": n_trials,
                    "error": abs(share - truth).max(),
                    "covered": is_covered.mean(),
                    "covered, if over 0.05": is_covered[truth > 0.05].mean(),
                    "widest interval": (high - low).max(),
                }
            )
    runs = pd.DataFrame(runs)
    print(runs.pivot_table("error", ["trials", "search"], "surface", "max").round(3).to_string())
    print(runs.groupby(["trials", "search"]).mean(numeric_only=True).round(3).to_string())
    print(runs.drop(columns="trials").mean(numeric_only=True).round(3).to_string())


def coverage(n_tables=100):
    """Each dataset has its own weights and optimum, so its shares are known, and their mean over many."""
    rng = np.random.default_rng(1)
    levels = np.linspace(-1, 1, 4)
    grid = np.stack(np.meshgrid(*[levels] * 4), axis=-1).reshape(-1, 4)

    def datasets(n):
        return WEIGHTS * rng.lognormal(0, 0.5, (n, 4)), rng.normal(0, 0.25, (n, 4))

    print("Coverage of each setting's 95% interval")
    for name, k, curved, straight in (
        ("grid", 256, (levels**2).var(), levels.var()),
        ("random", 100, 4 / 45, 1 / 3),
        ("random", 500, 4 / 45, 1 / 3),
    ):
        weights, optima = datasets(10**6)
        variances = weights**2 * (curved + 4 * optima**2 * straight)
        truth = (variances / (variances.sum(axis=1, keepdims=True) + 0.1**2)).mean(axis=0)
        for n in 8, 30:
            covered = []
            for _ in range(n_tables):
                x = grid if name == "grid" else rng.uniform(-1, 1, (k, 4))
                weights, optima = datasets(n)
                scores = ((x - optima[:, None]) ** 2 * weights[:, None]).sum(axis=2)
                frame = shares_of(scores + rng.normal(0, 0.1, (n, k)), (x + 1) / 2, name != "grid")
                covered.append((frame["share_low"].to_numpy() <= truth) & (truth <= frame["share_high"]))
            print(
                f"{name} of {k}, {n} datasets:", np.mean(covered, axis=0), "for", truth.round(3), flush=True
            )


def fanova(n_trials=3000):
    study = study_of(bowl, 4, n_trials, optuna.samplers.RandomSampler(seed=0))

    def ours():
        return fc.importance(fc.from_optuna(study), better="lower", workers=1).to_frame()

    def theirs():
        evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
        return list(optuna.importance.get_param_importances(study, evaluator=evaluator).values())

    ours()  # loads the kernels
    for name, estimate in ("ours", lambda: ours()["share"].tolist()), ("fANOVA", theirs):
        start = time.process_time()
        print(name, np.round(estimate(), 3), f"{time.process_time() - start:.2f} s of CPU", flush=True)


def numpy_portfolio(scores, size, n_folds=10):
    """Return the members and the held-out loss, from a greedy search that is repeated for each fold."""
    losses = (stats.rankdata(-scores, method="min", axis=1) - 1).astype(np.int32)

    def greedy(rows):
        best, members = np.full((len(rows), 1), scores.shape[1], np.int32), []
        for _ in range(size):
            members.append(int(np.minimum(rows, best).sum(axis=0, dtype=np.int32).argmin()))
            best = np.minimum(best, rows[:, members[-1:]])
        return members

    folds = np.arange(len(scores)) % n_folds
    held_out = sum(
        losses[folds == f][:, greedy(losses[folds != f])].min(axis=1).sum() for f in range(n_folds)
    )
    return greedy(losses), held_out / losses.size


def portfolio():
    for kind in "grid", "equal":
        scores = world(kind, 100, 10**5, np.random.default_rng(0))
        peer, (members, held_out) = timed(lambda: numpy_portfolio(scores, 16))  # noqa: B023
        for workers in 1, 2:

            def ours():
                return fc.portfolio(scores, better="higher", size=16, workers=workers)  # noqa: B023

            result, seconds = ours(), best_seconds(ours, 1.5)
            assert result.names == members
            print(
                f"{kind}, {workers} threads: {seconds:.3f} s against {peer:.2f} s, {peer / seconds:.1f}×;",
                f"held-out loss {result.to_frame()['held_out_loss'].iloc[-1]:.5f} against {held_out:.5f}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["portfolio", "shares", "coverage", "fanova"])
    parser.add_argument("--searches", type=Path, default=Path("searches"), help="a folder to keep trials in")
    parser.add_argument(
        "--held-out", action="store_true", help="use the other surfaces, and two more searches"
    )
    parser.add_argument("--guess", action="store_true", help="do not give the ranges and scales")
    arguments = parser.parse_args()
    if arguments.job == "shares":
        arguments.searches.mkdir(exist_ok=True)
        truths, searches = surfaces(), [random_search, evolution, zooming, tpe]
        if arguments.held_out:
            truths, searches = held_out_surfaces(), [*searches, annealing, genetic]
        shares(arguments.searches, truths, searches, not arguments.guess)
    else:
        {"portfolio": portfolio, "coverage": coverage, "fanova": fanova}[arguments.job]()
