"""Prints small designs, with the rows that a linear programme finds to be separated.

Run it here with `python separation.py > separation.json`. An argument sets the number of designs.
"""

import json
import sys

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space
from scipy.optimize import linprog

Floats = NDArray[np.float64]


def strict(leads: Floats, pinned: Floats) -> NDArray[np.bool_]:
    """Which `leads` some direction makes positive, with none negative and the `pinned` at zero."""
    count, width = leads.shape
    found = linprog(
        np.r_[np.zeros(width), -np.ones(count)],
        A_ub=np.c_[-leads, np.eye(count)],
        b_ub=np.zeros(count),
        A_eq=np.c_[pinned, np.zeros((len(pinned), count))],
        b_eq=np.zeros(len(pinned)),
        bounds=[(None, None)] * width + [(0, 1)] * count,
    )
    return np.asarray(found.x[width:] > 0.5)


def case(rng: np.random.Generator, family: str) -> dict[str, object] | None:
    rows, width = rng.choice([6, 10, 16, 30, 60]), rng.integers(1, 6)
    spreads = rng.choice([1, 1, 2, 9], width)
    x = rng.integers(0, spreads + 1, (rows, width)) * (rng.random((rows, width)) < 0.7)
    x = x @ np.triu(rng.integers(-1, 2, (width, width)), 1) * rng.integers(0, 2) + x
    design = np.c_[np.ones(rows), x]
    classes = 3 if family == "multinomial" else 2
    linear = design @ rng.normal(size=(width + 1, classes)) * rng.choice([0.3, 1.0])
    y = (linear + rng.gumbel(size=linear.shape)).argmax(axis=1)
    if family == "poisson":
        y = y * rng.poisson(2, rows)
        owners, leads, pinned = np.flatnonzero(y == 0), -design[y == 0], design[y > 0]
    else:
        pairs = [(i, rival) for i in range(rows) for rival in range(classes) if rival != y[i]]
        unit = np.eye(classes)[:, 1:]
        leads = np.array([np.kron(unit[y[i]] - unit[rival], design[i]) for i, rival in pairs])
        owners, pinned = np.array([i for i, _ in pairs]), np.zeros((0, leads.shape[1]))
    if np.linalg.matrix_rank(design) <= width or len(set(y)) < classes or len(owners) == 0:
        return None
    is_strict = strict(leads, pinned)
    kept = np.r_[leads[~is_strict], pinned]
    free = np.abs(null_space(kept)).sum(axis=1) > 1e-9 if len(kept) else []
    return {
        "family": family,
        "x": x.tolist(),
        "y": y.tolist(),
        "separated": sorted(int(i) for i in set(owners) - set(owners[~is_strict])),
        "infinite": np.flatnonzero(free).tolist(),
    }


def main() -> None:
    rng, count = np.random.default_rng(1), int(sys.argv[1]) if len(sys.argv) > 1 else 240
    families = ["binomial", "poisson", "multinomial"]
    cases = [case(rng, families[k % 3]) for k in range(count)]
    print(json.dumps([own for own in cases if own], separators=(",", ":")))


if __name__ == "__main__":
    main()
