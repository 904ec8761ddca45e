"""Fits and times Python's least-squares routines for `cargo xtask report --peers`.

It prints its libraries' versions, and then answers each line of JSON on standard input with one.
"""

import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import TypedDict

import numpy as np
import scipy.linalg
import statsmodels.api as sm
from numpy.typing import NDArray
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import ARDRegression, BayesianRidge, LinearRegression

Array = NDArray[np.float64]
Fitter = Callable[[Array, Array], Array]
ROUNDS = 15


class Request(TypedDict):
    """`path` holds the rows of x and then y, as native doubles."""

    task: str | None
    path: str
    nrows: int
    ncols: int
    intercept: bool
    seconds: float


class Result(TypedDict):
    name: str
    coefficients: list[float] | None
    seconds: float | None


def fitters(intercept: bool) -> dict[str, Fitter]:
    """Each is given x with a first column of ones if there is an intercept."""

    def scikit_learn(x: Array, y: Array) -> Array:
        model = LinearRegression(fit_intercept=intercept).fit(x[:, int(intercept) :], y)
        return np.concatenate([[model.intercept_] if intercept else [], model.coef_])

    return {
        "numpy normal equations": lambda x, y: np.asarray(np.linalg.solve(x.T @ x, x.T @ y), float),
        "numpy lstsq": lambda x, y: np.asarray(np.linalg.lstsq(x, y)[0], float),
        "scipy lstsq (gelsy)": lambda x, y: scipy.linalg.lstsq(x, y, lapack_driver="gelsy")[0],
        "scikit-learn": scikit_learn,
        "statsmodels (QR)": lambda x, y: sm.OLS(y, x).fit(method="qr").params,
    }


def bayesian_task(task: str, x: Array, y: Array) -> Fitter:
    """The counterpart of one of the tasks in benches/src/bayesian.rs."""
    if task == "predictive":
        model = BayesianRidge().fit(x, y)
        return lambda x, _: model.predict(x, return_std=True)[1][:1]
    kernel = ConstantKernel() * RBF(2.0)
    tasks: dict[str, Fitter] = {
        "evidence": lambda x, y: BayesianRidge().fit(x, y).coef_,
        "ARD": lambda x, y: ARDRegression().fit(x, y).coef_,
        "fixed process": lambda x, y: (
            GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(x, y).alpha_
        ),
        "tuned process": lambda x, y: (
            GaussianProcessRegressor(kernel + WhiteKernel(0.1)).fit(x, y).alpha_
        ),
    }
    return tasks[task]


def measure(name: str, fit: Fitter, x: Array, y: Array, budget: float) -> Result:
    times: list[float] = []
    try:
        while not times or (sum(times) < budget and len(times) < ROUNDS):
            start = time.perf_counter()
            coefficients = fit(x, y)
            times.append(time.perf_counter() - start)
    except (np.linalg.LinAlgError, ValueError):
        return {"name": name, "coefficients": None, "seconds": None}
    usable = coefficients.tolist() if np.isfinite(coefficients).all() else None
    return {"name": name, "coefficients": usable, "seconds": statistics.median_low(times)}


def answer(request: Request) -> list[Result]:
    cells = np.fromfile(request["path"])
    nrows = request["nrows"]
    x, y = cells[:-nrows].reshape(nrows, request["ncols"]), cells[-nrows:]
    if task := request["task"]:
        return [measure(task, bayesian_task(task, x, y), x, y, request["seconds"])]
    if request["intercept"]:
        x = np.column_stack([np.ones(nrows), x])
    fits = fitters(request["intercept"]).items()
    return [measure(name, fit, x, y, request["seconds"]) for name, fit in fits]


def main() -> None:
    warnings.simplefilter("ignore")
    libraries = ["numpy", "scipy", "scikit-learn", "statsmodels"]
    print(json.dumps({name: version(name) for name in libraries}), flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
