"""Times logistic and Poisson regression beside scikit-learn and glum, with the data in memory.

Usage: python benches/families.py PATH_TO_LINREG
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

ROUNDS = 5


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(
    task: str, data: pd.DataFrame, options: list[str], peers: dict[str, Callable[[], object]]
) -> None:
    """Prints the least time of each side over some rounds, and the fastest peer's over ours."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.parquet"
        data.to_parquet(path)
        command = [sys.argv[1], "fit", str(path), *options, "--format=json"]
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(json.loads(subprocess.check_output(command))["seconds"]["fit"])
            theirs += [(seconds(peer), name) for name, peer in peers.items()]
    (best, name), own = min(theirs), min(ours)
    print(f"| {task} | {name} | {1e3 * best:.4g} | {1e3 * own:.3g} | {best / own:.1f} |")


def logistic(rng: np.random.Generator, rows: int, width: int) -> None:
    x = rng.normal(size=(rows, width))
    y = (x @ rng.normal(size=width) / width**0.5 + rng.logistic(size=rows) > 0) * 1.0
    peers: dict[str, Callable[[], object]] = {
        "scikit-learn, Newton": lambda: LogisticRegression(C=np.inf, solver="newton-cholesky").fit(
            x, y
        ),
        "scikit-learn, L-BFGS": lambda: LogisticRegression(C=np.inf).fit(x, y),
        "glum": lambda: GeneralizedLinearRegressor(family="binomial", alpha=0).fit(x, y),
    }
    data = pd.DataFrame(x).add_prefix("x").assign(y=y)
    race(f"logistic, {rows:,} × {width}", data, ["y ~ .", "--family=binomial"], peers)


def poisson(rng: np.random.Generator, rows: int) -> None:
    sizes = [5, 8, 12, 20, 30, 50, 75, 100]
    codes = pd.DataFrame({f"c{size}": rng.integers(0, size, rows) for size in sizes})
    y = rng.poisson(np.exp(sum(rng.normal(0, 0.2, size)[codes[f"c{size}"]] for size in sizes)))
    categories = codes.astype("category")
    model = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True)
    formula = "y ~ " + " + ".join(f"factor({name})" for name in codes)
    race(
        f"Poisson, {rows:,} rows, 8 categories of 300 levels in all",
        codes.assign(y=y),
        [formula, "--family=poisson"],
        {"glum": lambda: model.fit(categories, y)},
    )


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    logistic(generator, 1_000_000, 20)
    logistic(generator, 500, 5)
    poisson(generator, 600_000)
