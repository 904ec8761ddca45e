"""Prints expected.json: what other programs find on the data in this folder."""

import csv
import json
from pathlib import Path

import numpy as np
import scipy.integrate
import scipy.interpolate
import scipy.optimize
import scipy.stats
import statsmodels.api as sm
from numpy.typing import ArrayLike, NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, LinearRegression
from sklearn.preprocessing import SplineTransformer
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson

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


def robust() -> Results:
    """Grunfeld's investment on value and capital, and the diabetes study."""
    panel = read("grunfeld.csv")
    columns = np.array([panel[name] for name in ["value", "capital", "invest"]], dtype=float).T
    ways = [np.unique(panel[name], return_inverse=True)[1] for name in ["firm", "year"]]
    made_up = [np.arange(len(Y)) % 17, np.arange(len(Y)) // 20]
    results: Results = {}
    sets = [("grunfeld", columns[:, :2], columns[:, 2], ways), ("diabetes", X, Y, made_up)]
    for name, x, y, (first, second) in sets:
        kinds: dict[str, tuple[str, dict[str, object]]] = {
            **{kind: (kind, {}) for kind in ["nonrobust", "HC0", "HC1", "HC2", "HC3"]},
            "cluster": ("cluster", {"groups": first}),
            "two-way": ("cluster", {"groups": np.column_stack([first, second])}),
            "lags": ("HAC", {"maxlags": 4, "use_correction": False}),
        }
        # On raw columns statsmodels has barely ten digits, so it fits standardised ones.
        design, to_raw = with_ones((x - x.mean(0)) / x.std(0)), np.diag([1, *1 / x.std(0)])
        to_raw[0, 1:] = -x.mean(0) / x.std(0)
        for weighing, weights in [("plain", 1.0), ("weighted", WEIGHTS[: len(y)])]:
            for kind, (cov_type, options) in kinds.items():
                model = sm.WLS(y, design, weights=weights)
                fit = model.fit(cov_type=cov_type, cov_kwds=options, use_t=True)
                raw = fit.t_test(to_raw)
                tests = [fit.f_test(to_raw[1:3]), fit.f_test((to_raw[1] - 2 * to_raw[2], 0.5))]
                results[f"{name} {weighing} {kind}"] = [
                    *raw.sd,
                    *np.where(np.isnan(raw.sd), np.nan, raw.pvalue),
                    *raw.conf_int()[1],
                    fit.cov_params(to_raw)[1, 2],
                    fit.get_prediction(design[7]).se_mean[0],
                    *[number for test in tests for number in [test.fvalue, test.pvalue]],
                ]
    return results


def diagnostics() -> Results:
    design = with_ones(X)
    fit, smaller = sm.OLS(Y, design).fit(), sm.OLS(Y, design[:, [0, 3, 9]]).fit()
    influence = fit.get_influence()
    return {
        "leverage": influence.hat_matrix_diag[::40],
        "studentized": influence.resid_studentized_external[::40],
        "cook": influence.cooks_distance[0][::40],
        "inflation": [variance_inflation_factor(design, j) for j in range(1, 11)],
        "criteria": [fit.aic, fit.bic, durbin_watson(fit.resid)],
        "breusch-pagan": het_breuschpagan(fit.resid, design, robust=True)[:2],
        "overall": [fit.fvalue, fit.f_pvalue],
        "overall HC1": [sm.OLS(Y, design).fit(cov_type="HC1", use_t=True).fvalue],
        "nested": fit.compare_f_test(smaller)[:2],
    }


def main() -> None:
    parts = [penalised, principal_components, least_deviations, splines, expected_losses]
    parts += [robust, diagnostics]
    results = {name: values for part in parts for name, values in part().items()}
    lines = [
        f'"{name}": {json.dumps(np.ravel(values).tolist())}' for name, values in results.items()
    ]
    print("{\n" + ",\n".join(lines).replace("NaN", "null") + "\n}")


if __name__ == "__main__":
    main()
