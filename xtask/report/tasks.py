"""The peers' side of each task in benches/src."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars_ds
import polars_ols
import statsmodels.api as sm
from numpy.typing import NDArray
from scipy import optimize
from sklearn import linear_model, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from statsmodels.stats.diagnostic import het_breuschpagan

Array = NDArray[np.float64]


class Task(NamedTuple):
    """Only `run` is timed. `numbers` makes of its result the objective, if there is one."""

    run: Callable[[], Any]
    numbers: Callable[[Any], list[float]] = lambda _: []


def fitting(make: Callable[[], Any], x: Array, y: Array) -> Task:
    return Task(lambda: make().fit(x, y))


def logistic(x: Array, y: Array) -> Task:
    classes = (y > 0) != (np.arange(len(y)) % 7 == 0)
    model = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky")
    return Task(lambda: model.fit(x, classes))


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


def normal_equations(x: Array, y: Array, ridge: float = 0.0) -> Task:
    """Bare: no intercept and no checks, and in the dual if x is wide."""
    if x.shape[0] < x.shape[1]:
        return Task(lambda: x.T @ np.linalg.solve(x @ x.T + ridge * np.eye(len(x)), y))
    return Task(lambda: np.linalg.solve(x.T @ x + ridge * np.eye(x.shape[1]), x.T @ y))


def weighted(x: Array, y: Array) -> Task:
    weights = 1.0 + np.arange(len(y)) % 3
    return Task(lambda: np.linalg.solve((scaled := x.T * weights) @ x, scaled @ y))


def eight_targets(x: Array, y: Array) -> Task:
    return normal_equations(x, np.column_stack([np.roll(y, -k) for k in range(8)]))


def in_polars_ds(x: Array, y: Array) -> Task:
    frame = pl.DataFrame(x).with_columns(y=y).rechunk()
    fit = polars_ds.lin_reg(*frame.columns[:-1], target="y", add_bias=True, solver="cholesky")
    return Task(lambda: frame.select(fit))


def elastic_net(ratio: float, x: Array, y: Array) -> Task:
    """Coordinate descent wants columns, or their products if they are few."""
    model = linear_model.ElasticNet(0.2, l1_ratio=ratio, precompute=len(x) > x.shape[1])
    return fitting(lambda: model, np.asfortranarray(x), y)


def components(x: Array, y: Array) -> Task:
    steps = preprocessing.StandardScaler(), PCA(2), linear_model.LinearRegression()
    return fitting(lambda: make_pipeline(*steps), x, y)


def power_loss(x: Array, y: Array) -> Task:
    design = sm.add_constant(x)

    def loss(coefficients: Array) -> tuple[float, Array]:
        residuals = design @ coefficients - y
        roots = np.sqrt(np.abs(residuals))
        return np.abs(residuals) @ roots, 1.5 * np.copysign(roots, residuals) @ design

    start = np.zeros(design.shape[1])
    return Task(lambda: optimize.minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-14))


def cross_validation(x: Array, y: Array) -> Task:
    model, folds = linear_model.Ridge(0.0, solver="cholesky"), KFold(5, shuffle=True)
    return Task(lambda: cross_val_score(model, x, y, cv=folds))


def with_slopes(work: Callable[[Array, Array, Array], object], x: Array, y: Array) -> Task:
    return Task(partial(work, x, y, np.ones(x.shape[1])))


def with_fit(work: Callable[[Any, Array], object], x: Array, y: Array) -> Task:
    design = sm.add_constant(x)
    return Task(partial(work, sm.OLS(y, design).fit(), design))


def saved_and_loaded(x: Array, y: Array) -> Task:
    """With its covariance, as ours has."""
    fit = sm.OLS(y, sm.add_constant(x)).fit()
    fit.remove_data()
    return Task(lambda: pickle.loads(pickle.dumps(fit)))


KERNEL = ConstantKernel() * RBF(2.0)
ONE_HOT = [("levels", preprocessing.OneHotEncoder(drop="first"), [0])]
NUMPY, SCIPY, LEARN, MODELS = "numpy", "scipy", "scikit-learn", "statsmodels"
TASKS: dict[str, dict[str, Callable[[Array, Array], Task]]] = {
    "least squares": {NUMPY: normal_equations, "polars-ds": in_polars_ds},
    "least squares, typical data": {NUMPY: normal_equations},
    "least squares on AVX2": {NUMPY: normal_equations},
    "smallest solution": {NUMPY: normal_equations},
    "weighted least squares": {NUMPY: weighted},
    "eight targets": {NUMPY: eight_targets},
    "ridge": {NUMPY: partial(normal_equations, ridge=1.0)},
    "lasso": {LEARN: partial(elastic_net, 1.0)},
    "elastic net": {LEARN: partial(elastic_net, 0.5)},
    "non-negative": {SCIPY: lambda x, y: Task(partial(optimize.nnls, x, y))},
    "principal components": {LEARN: components},
    "power 1.5": {SCIPY: power_loss},
    "logistic": {LEARN: logistic},
    "cross-validation": {LEARN: cross_validation},
    "predict": {NUMPY: partial(with_slopes, lambda x, _, slopes: x @ slopes)},
    "score": {NUMPY: partial(with_slopes, lambda x, y, w: 1 - (e := y - x @ w) @ e / y.var())},
    "intervals": {MODELS: partial(with_fit, lambda fit, x: fit.get_prediction(x).conf_int(True))},
    "influence": {MODELS: partial(with_fit, lambda fit, _: fit.get_influence().cooks_distance)},
    "Breusch-Pagan": {MODELS: partial(with_fit, lambda fit, x: het_breuschpagan(fit.resid, x))},
    "save and load": {MODELS: saved_and_loaded},
    "evidence": {LEARN: partial(fitting, linear_model.BayesianRidge)},
    "ARD": {LEARN: partial(fitting, linear_model.ARDRegression)},
    "predictive": {LEARN: predictive},
    "fixed process": {
        LEARN: partial(fitting, lambda: GaussianProcessRegressor(KERNEL, alpha=0.1, optimizer=None))
    },
    "tuned process": {
        LEARN: partial(fitting, lambda: GaussianProcessRegressor(KERNEL + WhiteKernel(0.1)))
    },
    "ridge among 50": {LEARN: ridge},
    "ridge auto": {LEARN: ridge},
    "lasso path": {LEARN: partial(path, 1.0)},
    "elastic net path": {LEARN: partial(path, 0.5)},
    "lasso auto": {LEARN: partial(fitting, lambda: linear_model.LassoCV(cv=5))},
    "quadratic": {LEARN: partial(through, preprocessing.PolynomialFeatures(2, include_bias=False))},
    "splines": {LEARN: partial(through, preprocessing.SplineTransformer(include_bias=False))},
    "median": {MODELS: median},
    "1,000 levels": {LEARN: partial(through, ColumnTransformer(ONE_HOT, remainder="passthrough"))},
    "HC3": {MODELS: partial(robust, "HC3")},
    "clustered": {MODELS: partial(robust, "cluster")},
    "Newey-West": {MODELS: partial(robust, "HAC")},
    "window of 250": {"polars-ols": partial(in_polars, 250)},
    "window of 100,000": {"polars-ols": partial(in_polars, 100_000)},
    "expanding window": {"polars-ols": partial(in_polars, "expanding")},
    "online window": {"polars-ols, in bulk": partial(in_polars, 250)},
    "10,000 groups": {"polars-ols": partial(in_polars, "groups")},
    "Lms epoch": {LEARN: epoch},
}
