"""Shares of the settings that all trials have, in Optuna studies whose other settings are conditional."""

from itertools import product

import numpy as np
import optuna
import pandas as pd

import fastcompare as fc


def models(trial):
    noise = trial.suggest_float("noise", 0, 1)
    match trial.suggest_categorical("kind", ["forest", "linear", "svm", "bayes"]):
        case "forest":
            return (
                0.5 * noise + 2 / trial.suggest_int("depth", 1, 12) + 0.3 * trial.suggest_float("share", 0, 1)
            )
        case "linear":
            return noise + 0.6 + 0.1 * np.log10(trial.suggest_float("alpha", 1e-4, 1, log=True)) ** 2
        case "svm":
            loss = noise + 0.2 * np.log10(trial.suggest_float("C", 1e-2, 1e3, log=True) / 10) ** 2
            if trial.suggest_categorical("kernel", ["rbf", "poly"]) == "poly":
                loss += 0.3 * trial.suggest_int("degree", 2, 5)
            return loss
    return 1.5


def network(trial):
    loss = 0.15 * np.log10(trial.suggest_float("rate", 1e-5, 0.1, log=True) / 1e-3) ** 2
    for layer in range(trial.suggest_int("layers", 1, 3)):
        loss += 20 / trial.suggest_int(f"units{layer}", 16, 128) - 0.55
    if trial.suggest_categorical("solver", ["adam", "sgd"]) == "sgd":
        loss += 3 * (trial.suggest_float("momentum", 0, 1) - 0.8) ** 2 - 0.2
    return loss


def table_of(objective, sampler, n_trials):
    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, n_trials)
    return fc.from_optuna(study)


def true_shares(objective):
    """Take the variance of the mean at each value, or in each of 30 bins, over many random trials."""
    table = table_of(objective, optuna.samplers.RandomSampler(0), 20_000)
    shares = {}
    for name, cells in table.filter(like="param_").dropna(axis=1).items():
        levels = cells if cells.nunique() < 30 else pd.qcut(cells, 30)
        shares[name] = table["value"].groupby(levels).transform("mean").var() / table["value"].var()
    return pd.Series(shares)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    runs = []
    for objective in models, network:
        truth = true_shares(objective)
        samplers = optuna.samplers.RandomSampler, optuna.samplers.TPESampler
        for sampler, n_trials, seed in product(samplers, (100, 400), range(5)):
            frame = fc.importance(
                table_of(objective, sampler(seed=seed), n_trials), better="lower"
            ).to_frame()
            frame = frame[frame["within"] == "all"].set_index("setting").loc[truth.index]
            # The truth is itself simulated.
            is_covered = truth.between(frame["share_low"] - 0.01, frame["share_high"] + 0.01)
            runs.append((sampler.__name__, n_trials, abs(frame["share"] - truth).max(), is_covered.mean()))
    runs = pd.DataFrame(runs, columns=["sampler", "trials", "error", "covered"])
    print(runs.groupby(["sampler", "trials"]).agg({"error": ["median", "max"], "covered": "mean"}).round(3))
