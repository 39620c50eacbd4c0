"""`RaceSearchCV`: a race in the place of scikit-learn's `GridSearchCV`."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from numbers import Integral, Real
from os import PathLike
from typing import Any, Literal, NoReturn, Self
from warnings import warn

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from fastcompare._errors import Fix, InputError, option
from fastcompare._fitting.candidates import Candidate, expand, sklearn_seed
from fastcompare._fitting.fits import (
    TRAIN,
    call_with_target,
    check_scorers,
    fitting,
    has_several_scorers,
    scorers_by_name,
    scoring_measure,
)
from fastcompare._fitting.outcome import Outcome
from fastcompare._fitting.pool import configured_workers
from fastcompare._fitting.race_grid import Fits, race_planned, raced_score
from fastcompare._fitting.runner import RunOptions, Work
from fastcompare._fitting.scheduler import Budget, Record, Terms, budget_too_small
from fastcompare._fitting.score_grid import Grid
from fastcompare._fitting.splits import Rows, Split, all_rows, cross_validation
from fastcompare._scores.declared import RACE_COLUMN
from fastcompare._stats.checks import fixed_seed

Floats = NDArray[np.float64]


class _NoCallbacks(InputError, AttributeError):
    """From an AttributeError, a pipeline knows to keep its own callbacks to itself."""


class RaceSearchCV(GridSearchCV):
    """Search a grid as `GridSearchCV` does, and stop fitting each setting once it is clearly beaten.

    The race is over the folds. Under plain K-fold cross-validation their test rows are evidence too, so a
    setting can be dropped after one fold. Its promise is approximate: see `race_.promise`.

    Parameters
    ----------
    estimator, scoring, n_jobs, cv, error_score, return_train_score
        As for `GridSearchCV`. A failed fit ranks last on its fold, whatever `error_score` records.
    param_grid : dict or list of dicts
        A grid, a plain list of settings or, with `n_iter`, distributions.
    refit : bool, str or callable
        As for `GridSearchCV`. With several scorers it must name the one to race on.
    verbose : int
        Above 0, show a progress bar.
    n_iter : int, optional
        The number of settings to draw.
    alpha, tolerance, budget
        As for `race`. An evaluation is one fit.
    cache, cache_version, time_limit
        As for `score_grid`.
    random_state : int, RandomState or None
        Shuffles the folds, draws the settings, and seeds the estimators and splitters that have no seed.

    Attributes
    ----------
    best_params_, best_estimator_, best_score_, best_index_, n_splits_, scorer_, refit_time_
        As for `GridSearchCV`.
    expected_score_ : float
        What the winner should score on new data: `best_score_` less the luck that helped it to win.
        Like `best_score_`, it is for a model that was trained on one split's training rows.
    cv_results_ : dict
        As for `GridSearchCV`, with `dropped_after`, and NaN for the splits that were not fitted. A dropped
        setting's mean is over the splits that it ran, and on the raced score it ranks below every survivor.
    race_ : Race
        The settings that could still be the best, what was spent, and the figure.

    Examples
    --------
    >>> import fastcompare as fc
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> search = fc.RaceSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3]}, cv=10)
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'max_depth': 3}
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        error_score: float | Literal["raise"] = np.nan,
        return_train_score: bool = False,
        n_iter: int | None = None,
        alpha: float = 0.05,
        tolerance: float | None = None,
        budget: Budget = None,
        cache: str | PathLike[str] | None = None,
        cache_version: str | int | None = None,
        time_limit: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator, self.param_grid, self.n_iter = estimator, param_grid, n_iter
        self.scoring, self.refit, self.cv = scoring, refit, cv
        self.n_jobs, self.verbose, self.random_state = n_jobs, verbose, random_state
        self.error_score, self.return_train_score = error_score, return_train_score
        self.alpha, self.tolerance, self.budget = alpha, tolerance, budget
        self.cache, self.cache_version, self.time_limit = cache, cache_version, time_limit

    @property
    def set_callbacks(self) -> NoReturn:
        """Not available, since a race runs no callbacks."""
        raise _NoCallbacks("RaceSearchCV does not run callbacks. verbose=1 shows its progress.", "bad-option")

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the race, and fit the winner on all the rows.

        Parameters
        ----------
        X, y
            The rows and their targets.
        **params
            `groups` for the splitter, and what the estimator's `fit` takes, such as `sample_weight`.

        Returns
        -------
        RaceSearchCV
            This search, fitted.
        """
        self._check_options()
        terms = Terms("higher", self.alpha, self.tolerance, self.budget)
        workers = configured_workers() if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        options = RunOptions(self.cache, self.cache_version, self.time_limit, workers, self.verbose > 0)
        state = self.random_state
        seed = int(state.randint(2**31)) if isinstance(state, np.random.RandomState) else fixed_seed(state)
        candidates = expand((self.estimator, self.param_grid, self.n_iter), sklearn_seed(seed))
        check_scorers(self.scoring, candidates)
        is_several = has_several_scorers(self.scoring)
        score = self._raced_score(self.scoring) if is_several else None
        scorers = {
            name: check_scoring(self.estimator, s) for name, s in scorers_by_name(self.scoring).items()
        }

        rows = all_rows(X, y, "the search")
        fit_params, score_params, groups = self._route(params, scorers)
        grid = self._plan(candidates, rows, groups, fit_params, score_params, sklearn_seed(seed))
        stop = partial(self._raise, fitting(grid.measure)) if self.error_score == "raise" else None
        race, fits = race_planned(
            grid, score, self._raced_score, terms, options, seed, to_the_end=True, on_failure=stop
        )
        if not race._record.n_done:
            raise budget_too_small(terms, "before every setting had been fitted on one fold")
        if n_failed := int(race.to_frame()["n_failed"].sum()):
            warn(f"{n_failed:,} of the race's fits failed. `race_` says why.", FitFailedWarning, stacklevel=2)

        self.race_, self.n_splits_ = race, len(grid.folds)
        self.multimetric_ = is_several or race._score_name not in scorers
        self.scorer_ = scorers if is_several else next(iter(scorers.values()))
        stand_in = np.nan if self.error_score == "raise" else self.error_score
        self.cv_results_ = _cv_results(
            candidates, fits, race._record, race._score_name, self.multimetric_, stand_in
        )
        self.best_index_ = self._chosen() if callable(self.refit) else int(race._record.survivors[0])
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if not callable(self.refit):
            metric = race._score_name if self.multimetric_ else "score"
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
            self.expected_score_ = race.expected_score
        if self.refit:
            self.best_estimator_, start = clone(candidates[self.best_index_].estimator), time.perf_counter()
            call_with_target(self.best_estimator_.fit, rows.X, y=rows.y, params=fit_params)
            self.refit_time_ = time.perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def _check_options(self) -> None:
        if not (isinstance(self.refit, bool | np.bool_ | str) or callable(self.refit)):
            raise InputError(
                f"{option('refit')} takes True, False, the name of a scorer or a function.", "bad-option"
            )
        if not (isinstance(self.error_score, Real) or self.error_score == "raise"):
            raise InputError(f'{option("error_score")} takes a number or "raise".', "bad-option")

    def _raced_score(self, names: Iterable[str]) -> str:
        """Beside one scorer, any name in `refit` only means that the winner is to be refitted."""
        names = [name for name in names if not name.startswith(TRAIN)]
        if not has_several_scorers(self.scoring) and names == list(scorers_by_name(self.scoring)):
            return names[0]
        if self.refit and not isinstance(self.refit, str) and not callable(self.refit):
            fixes = [Fix(f"To race on {name}", {"refit": name}) for name in names]
            raise InputError(
                f"With a list or a dict of scores, {option('refit')} must name one.", "several-metrics", fixes
            )
        return raced_score(self.refit if isinstance(self.refit, str) else None, "refit", names)

    def _route(self, params: dict[str, Any], scorers: Mapping[str, Any]) -> tuple[Any, Any, Any]:
        """Return the parameters for `fit`, those for the scorers, and the groups."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return dict(routed.estimator.fit), dict(routed.scorer.score), routed.splitter.split.get("groups")
        groups, weights = params.pop("groups", None), params.get("sample_weight")
        if weights is None:
            return params, {}, groups
        unweighted = [name for name, scorer in scorers.items() if not self._takes_weights(scorer)]
        for name in unweighted:
            warn(
                f'The scorer "{name}" does not support sample_weight, so it counts all rows alike.',
                stacklevel=3,
            )
        return params, {"sample_weight": weights} if len(unweighted) < len(scorers) else {}, groups

    def _takes_weights(self, scorer: Any) -> bool:
        if self.scoring is None:
            return "sample_weight" in signature(self.estimator.score).parameters
        if hasattr(scorer, "set_score_request"):  # it comes from make_scorer, whose signature says nothing
            return "sample_weight" in get_routing_for_object(scorer).score.requests
        return "sample_weight" in signature(scorer).parameters

    def _plan(
        self,
        candidates: list[Candidate],
        rows: Rows,
        groups: Any,
        fit_params: Any,
        score_params: Any,
        seed: int,
    ) -> Grid:
        splits = cross_validation(self.cv, rows, groups, is_classifier(self.estimator), seed, "the data")
        folds = {
            ("data", number): Split(
                replace(split.train, params=fit_params), replace(split.test, params=score_params)
            )
            for number, split in enumerate(splits)
        }
        measure = replace(scoring_measure(self.scoring), on_train=self.return_train_score)
        return Grid(candidates, folds, measure, {}, groups is not None)

    def _chosen(self) -> int:
        """Return the position that the user's `refit` picks. The errors are those of `GridSearchCV`."""
        index = self.refit(self.cv_results_)
        if not isinstance(index, Integral):
            raise TypeError("best_index_ returned is not an integer")
        if not 0 <= int(index) < len(self.cv_results_["params"]):
            raise IndexError("best_index_ index out of range")
        return int(index)

    def _raise(self, work: Work, candidate: Candidate, split: Split, failed: Outcome) -> None:
        """Workers hand back only a message, so repeat the fit here for its own exception and traceback."""
        if self.time_limit is None:
            work.attempt(work.subject(candidate), *work.arguments(candidate, split))
        raise InputError(f'"{candidate.name}" gave {failed.error}', "failed-fits")


def _cv_results(
    candidates: Sequence[Candidate],
    fits: Fits,
    record: Record,
    raced: str,
    multimetric: bool,
    error_score: float,
) -> dict[str, Any]:
    """Lay the fits out as `GridSearchCV` does. `raced` is the scorer that decided."""
    shape = len(candidates), record.n_tasks
    cells = tuple(np.array([(i, fold) for i, (_, fold) in fits]).T)
    counts = np.zeros(shape, bool)  # a fold that a deadline cut short would count for some and not others
    for heat in record.finished:
        counts[np.ix_(heat.candidates, heat.tasks)] = True

    def by_split(values: Sequence[float]) -> Floats:
        table = np.full(shape, np.nan)
        table[cells] = values
        return table

    def summarise(key: str, table: Floats) -> None:
        with np.errstate(invalid="ignore"):
            results[f"mean_{key}"] = table.mean(axis=1, where=counts)
            results[f"std_{key}"] = table.std(axis=1, where=counts)

    results: dict[str, Any] = {}
    summarise("fit_time", np.nan_to_num(by_split([fit.fit_time for fit in fits.values()])))
    summarise("score_time", np.nan_to_num(by_split([fit.predict_time for fit in fits.values()])))
    settings = [candidate.params for candidate in candidates]
    for key in dict.fromkeys(key for setting in settings for key in setting):
        results[f"param_{key}"] = _parameter_column(settings, key)
    results["params"] = settings
    for name in dict.fromkeys(name for fit in fits.values() for name in fit.scores):
        part = "train" if name.startswith(TRAIN) else "test"
        key = f"{part}_{name.removeprefix(TRAIN) if multimetric else 'score'}"
        scores = by_split([fit.scores.get(name, error_score) for fit in fits.values()])
        results |= {f"split{fold}_{key}": scores[:, fold] for fold in range(record.n_tasks)}
        summarise(key, scores)
        if part == "test":
            results[f"rank_{key}"] = _ranks(results[f"mean_{key}"], record if name == raced else None)
    return results | {RACE_COLUMN: np.where(record.dropped_after > 0, record.dropped_after, np.nan)}


def _parameter_column(settings: Sequence[Mapping[str, Any]], key: str) -> Any:
    values = {i: setting[key] for i, setting in enumerate(settings) if key in setting}
    are_numbers = all(isinstance(value, Real | np.bool_) for value in values.values())
    column = np.ma.masked_all(len(settings), np.array(list(values.values())).dtype if are_numbers else object)
    for i, value in values.items():
        column[i] = value
    return column


def _ranks(means: Floats, record: Record | None) -> NDArray[np.int32]:
    """Rank by mean, with NaN last. On the score that was raced, those that lasted longer come first."""
    order = rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
    if record is not None:
        winner = record.survivors[0]
        order[(means == means[winner]) & (np.arange(len(means)) > winner)] = 0
        order[winner] = 0
        folds_missed = np.where(record.dropped_after > 0, record.n_tasks + 1 - record.dropped_after, 0)
        order = rankdata(
            order + (len(means) + 1) * np.where(record.never_scored, record.n_tasks + 1, folds_missed),
            method="min",
        )
    return order.astype(np.int32)
