"""Fits and times Python's least-squares routines for `cargo xtask report --peers`.

It prints its libraries' versions, and then answers each line of JSON on standard input with one.
"""

import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import TypedDict

import numpy as np
import scipy.linalg
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from tasks import TASKS, Array, Task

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


def measure(name: str, task: Task, budget: float) -> Result:
    times: list[float] = []
    try:
        while not times or (sum(times) < budget and len(times) < ROUNDS):
            start = time.perf_counter()
            outcome = task.run()
            times.append(time.perf_counter() - start)
    except (np.linalg.LinAlgError, ValueError):
        return {"name": name, "coefficients": None, "seconds": None}
    numbers = task.numbers(outcome)
    usable = numbers if np.isfinite(numbers).all() else None
    return {"name": name, "coefficients": usable, "seconds": statistics.median_low(times)}


def answer(request: Request) -> list[Result]:
    cells = np.fromfile(request["path"])
    nrows = request["nrows"]
    x, y = cells[:-nrows].reshape(nrows, request["ncols"]), cells[-nrows:]
    if task := request["task"]:
        makers = TASKS.get(task, {}).items()
        return [measure(name, make(x, y), request["seconds"]) for name, make in makers]
    if request["intercept"]:
        x = np.column_stack([np.ones(nrows), x])
    fits = fitters(request["intercept"]).items()
    tasks = [(name, Task(partial(fit, x, y), np.ndarray.tolist)) for name, fit in fits]
    return [measure(name, task, request["seconds"]) for name, task in tasks]


def main() -> None:
    warnings.simplefilter("ignore")
    libraries = ["numpy", "scipy", "scikit-learn", "statsmodels", "polars-ds", "polars-ols"]
    print(json.dumps({name: version(name) for name in libraries}), flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
