"""Prints expected.json: what other programs find on the data in this folder."""

import csv
import json
from pathlib import Path

import numpy as np
import scipy.integrate
import scipy.interpolate
import scipy.optimize
import scipy.stats
from numpy.typing import ArrayLike, NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, LinearRegression
from sklearn.preprocessing import SplineTransformer

Array = NDArray[np.float64]
Results = dict[str, ArrayLike]


def read(name: str) -> dict[str, list[str]]:
    with (Path(__file__).parent / name).open() as file:
        rows = list(csv.DictReader(file))
    return {column: [row[column] for row in rows] for column in rows[0]}


DIABETES = np.array(list(read("diabetes.csv").values()), dtype=float).T
X, Y = DIABETES[:, :-1], DIABETES[:, -1]
WEIGHTS = 1.0 + np.arange(len(Y)) % 4


def with_ones(x: Array) -> Array:
    return np.column_stack([np.ones(len(x)), x])


def penalised() -> Results:
    results: Results = {}
    for name, ratio in [("lasso", 1.0), ("net", 0.3)]:
        for kind, weights in [("plain", None), ("weighted", WEIGHTS)]:
            model = ElasticNet(alpha=8.0, l1_ratio=ratio, tol=1e-15, max_iter=10**6)
            model.fit(X, Y, sample_weight=weights)
            results[f"{name} {kind}"] = [model.intercept_, *model.coef_]
    slopes = scipy.optimize.nnls(X - X.mean(0), Y - Y.mean())[0]
    return results | {"nnls": [Y.mean() - X.mean(0) @ slopes, *slopes]}


def principal_components() -> Results:
    standardised = (X - X.mean(0)) / X.std(0)
    pca = PCA(svd_solver="full").fit(standardised)
    scores = pca.transform(standardised)[:, :4]
    return {
        "pcr predictions": LinearRegression().fit(scores, Y).predict(scores)[:5],
        "pcr ratios": pca.explained_variance_ratio_,
        "pcr first component": pca.components_[0],
    }


def least_deviations() -> Results:
    """The linear programme in the coefficients and each residual's two signed parts."""
    results: Results = {}
    design, identity = with_ones(X), np.eye(len(Y))
    for kind, weights in [("plain", np.ones(len(Y))), ("weighted", WEIGHTS)]:
        solution = scipy.optimize.linprog(
            np.concatenate([np.zeros(design.shape[1]), weights, weights]),
            A_eq=np.hstack([design, identity, -identity]),
            b_eq=Y,
            bounds=[(None, None)] * design.shape[1] + [(0, None)] * 2 * len(Y),
            method="highs-ds",
        )
        results[f"deviations {kind}"] = solution.x[: design.shape[1]]
        results[f"deviations {kind} loss"] = [solution.fun]
    return results


def splines() -> Results:
    """Progression against body mass index, at points inside and beyond the knots."""
    x, knots = X[:, 2:3], np.array([18.0, 23.0, 26.0, 31.0, 42.2])
    points = np.array([[12.0], [18.0], [24.5], [31.0], [40.0], [50.0]])
    results: Results = {}
    for degree in [1, 2, 3, 5]:
        for outside in ["constant", "continue"] + (["linear"] if degree > 1 else []):
            basis = SplineTransformer(degree=degree, knots=knots[:, None], extrapolation=outside)
            basis.fit(x)
            weights = np.linalg.lstsq(basis.transform(x), Y)[0]
            results[f"spline {degree} {outside}"] = basis.transform(points) @ weights
    cardinal = scipy.interpolate.CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = points[:, 0].clip(knots[0], knots[-1])
    straight = cardinal(inside) + (points - inside[:, None]) * cardinal(inside, 1)
    return results | {"spline natural": straight @ np.linalg.lstsq(cardinal(x[:, 0]), Y)[0]}


def expected_losses() -> Results:
    """E|T - offset|^q, for the normal distribution and for t with 3 degrees of freedom."""

    def loss(df: float, q: float, offset: float) -> float:
        def integrand(t: float) -> float:
            return float(abs(t - offset) ** q * scipy.stats.t.pdf(t, df))

        ends = [-np.inf, -30, 0, offset, offset + 30, np.inf]
        pieces = zip(ends, ends[1:], strict=False)
        return sum(scipy.integrate.quad(integrand, a, b, epsrel=1e-12)[0] for a, b in pieces)

    cases = [(q, offset) for q in [1.0, 1.5, 2.5] for offset in [0.0, 0.7, 12.0]]
    return {f"losses {df}": [loss(df, *case) for case in cases] for df in [np.inf, 3]}


def main() -> None:
    parts = [penalised, principal_components, least_deviations, splines, expected_losses]
    results = {name: values for part in parts for name, values in part().items()}
    lines = [
        f'"{name}": {json.dumps(np.ravel(values).tolist())}' for name, values in results.items()
    ]
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main()
