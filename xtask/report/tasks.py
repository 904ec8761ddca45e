"""The peers' side of each task in benches/src."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars_ols
import statsmodels.api as sm
from numpy.typing import NDArray
from sklearn import linear_model, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.pipeline import make_pipeline

Array = NDArray[np.float64]


class Task(NamedTuple):
    """Only `run` is timed. `numbers` makes of its result the objective, if there is one."""

    run: Callable[[], Any]
    numbers: Callable[[Any], list[float]] = lambda _: []


def fitting(make: Callable[[], Any], x: Array, y: Array) -> Task:
    return Task(lambda: make().fit(x, y))


def predictive(x: Array, y: Array) -> Task:
    model = linear_model.BayesianRidge().fit(x, y)
    return Task(lambda: model.predict(x, return_std=True))


def ridge(x: Array, y: Array) -> Task:
    model = linear_model.RidgeCV(np.logspace(-3, 6, 50))
    return Task(lambda: model.fit(x, y), lambda fit: [-fit.best_score_])


def path(ratio: float, x: Array, y: Array) -> Task:
    def objective(result: tuple[Array, Array, Array]) -> list[float]:
        total = 0.0
        for alpha, slopes in zip(result[0], result[1].T, strict=True):
            penalty = ratio * np.abs(slopes).sum() + (1 - ratio) * (slopes @ slopes) / 2
            total += np.mean((y - x @ slopes) ** 2) / 2 + alpha * penalty
        return [total]

    alphas = np.abs(x.T @ y).max() / len(y) / ratio * np.logspace(0, -3, 100)
    return Task(lambda: linear_model.enet_path(x, y, l1_ratio=ratio, alphas=alphas), objective)


def through(basis: object, x: Array, y: Array) -> Task:
    model = make_pipeline(basis, linear_model.LinearRegression(copy_X=False))
    return Task(lambda: model.fit(x, y), lambda fit: [np.sum((y - fit.predict(x)) ** 2)])


def median(x: Array, y: Array) -> Task:
    design = sm.add_constant(x)
    return Task(lambda: sm.QuantReg(y, design).fit(), lambda fit: [np.abs(fit.resid).sum()])


def keys(nrows: int) -> NDArray[np.int64]:
    return np.arange(nrows, dtype=np.int64) ** 2 % 1_000_003 % 10_000


def robust(kind: str, x: Array, y: Array) -> Task:
    design = sm.add_constant(x)
    options = {"cluster": {"groups": keys(len(y))}, "HAC": {"maxlags": 10}}.get(kind)
    return Task(
        lambda: sm.OLS(y, design).fit(cov_type=kind, cov_kwds=options, use_t=True).bse,
        lambda errors: [errors[1]],
    )


def in_polars(window: int | str, x: Array, y: Array) -> Task:
    """The coefficients alone, for a window of some length, an expanding one, or each group."""
    frame = pl.DataFrame(x).with_columns(y=y, key=keys(len(y))).rechunk()
    target, columns = polars_ols.LeastSquares(pl.col("y")), frame.columns[:-2]
    options = {"add_intercept": True, "mode": "coefficients"}
    if window == "groups":
        fits = target.ols(*columns, solve_method="chol", **options)
        return Task(lambda: frame.group_by("key").agg(fits))
    if window == "expanding":
        return Task(lambda: frame.select(target.expanding_ols(*columns, **options)))
    return Task(lambda: frame.select(target.rolling_ols(*columns, window_size=window, **options)))


def epoch(x: Array, y: Array) -> Task:
    model = linear_model.SGDRegressor(penalty=None, max_iter=1, tol=None)
    return Task(lambda: model.fit(x, y), lambda fit: [np.sum((y - fit.predict(x)) ** 2)])


KERNEL = ConstantKernel() * RBF(2.0)
ONE_HOT = [("levels", preprocessing.OneHotEncoder(drop="first"), [0])]
TASKS: dict[str, Callable[[Array, Array], Task]] = {
    "evidence": partial(fitting, linear_model.BayesianRidge),
    "ARD": partial(fitting, linear_model.ARDRegression),
    "predictive": predictive,
    "fixed process": partial(
        fitting, lambda: GaussianProcessRegressor(KERNEL, alpha=0.1, optimizer=None)
    ),
    "tuned process": partial(fitting, lambda: GaussianProcessRegressor(KERNEL + WhiteKernel(0.1))),
    "ridge among 50": ridge,
    "ridge auto": ridge,
    "lasso path": partial(path, 1.0),
    "elastic net path": partial(path, 0.5),
    "lasso auto": partial(fitting, lambda: linear_model.LassoCV(cv=5)),
    "quadratic": partial(through, preprocessing.PolynomialFeatures(2, include_bias=False)),
    "splines": partial(through, preprocessing.SplineTransformer(include_bias=False)),
    "median": median,
    "1,000 levels": partial(through, ColumnTransformer(ONE_HOT, remainder="passthrough")),
    "HC3": partial(robust, "HC3"),
    "clustered": partial(robust, "cluster"),
    "Newey-West": partial(robust, "HAC"),
    "window of 250": partial(in_polars, 250),
    "window of 100,000": partial(in_polars, 100_000),
    "expanding window": partial(in_polars, "expanding"),
    "online window": partial(in_polars, 250),
    "10,000 groups": partial(in_polars, "groups"),
    "Lms epoch": epoch,
}
