"""Times `linreg fit` on large CSV files that it writes, beside Polars only reading them.

Usage: python benches/command.py PATH_TO_LINREG
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

PAIRS = 7
WAGES = "log(wage) ~ education + poly(experience, 2) + region * sex"


def numbers(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    x = rng.normal(size=(rows, 9))
    columns = {f"x{j}": x[:, j] for j in range(9)}
    return pl.DataFrame(columns | {"y": x.sum(axis=1) + rng.normal(size=rows)})


def wages(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    columns = {
        "wage": rng.lognormal(3, 0.5, rows).round(2),
        "education": rng.integers(8, 21, rows),
        "experience": rng.uniform(0, 45, rows).round(1),
        "region": rng.choice(["north", "south", "east", "west"], rows),
        "sex": rng.choice(["female", "male"], rows),
        "firm": rng.integers(0, 5000, rows),
    }
    return pl.DataFrame(columns | {name: rng.normal(size=rows).round(4) for name in "abcd"})


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(name: str, path: Path, arguments: list[str]) -> None:
    command = [sys.argv[1], "fit", str(path), *arguments]
    ours = partial(subprocess.run, command, check=True, capture_output=True)
    pairs = [(seconds(ours), seconds(partial(pl.read_csv, path))) for _ in range(PAIRS)]
    own = statistics.median(own for own, _ in pairs)
    ratio = statistics.median(own / theirs for own, theirs in pairs)
    print(f"| {name} | {path.stat().st_size / 1e6:.3g} | {1e3 * own:.3g} | {ratio:.2f} |")


def main() -> None:
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        numbers(rng, 1_000_000).write_csv(path)
        compare("1,000,000 × 10 numbers, `y ~ .`", path, ["y ~ ."])
        wages(rng, 3_300_000).write_csv(path)
        compare("3,300,000 rows of wages", path, [WAGES])
        compare("the same, clustered", path, [WAGES, "--cluster", "firm"])
        wages(rng, 500).write_csv(path)
        compare("500 rows of wages, clustered", path, [WAGES, "--cluster", "firm"])


if __name__ == "__main__":
    main()
