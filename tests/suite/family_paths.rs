//! Ridge, the lasso and the elastic net with a family.

use std::time::Instant;

use linreg::{
    ElasticNet, Error, Family, Fit, Folds, Glm, Lasso, LassoFit, Link, MatrixView, Missing,
    NamedColumns, Ridge, RidgeFit, Weighted,
};
use linreg_tests::{Awkward, Data, Draws};
use proptest::prelude::*;
use serde::Deserialize;

use crate::support::{
    assert_digits, assert_near, assert_says, cycling_weights, everywhere, in_other_units,
    on_each_backend, pick, scales, seeded, weighted_mean,
};

/// The families whose loss the tests work out for themselves.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Logit,
    Probit,
    Poisson,
    #[serde(rename = "negative binomial")]
    NegativeBinomial,
    Gamma,
}

const THETA: f64 = 1.5;

impl Kind {
    fn family(self) -> Family {
        match self {
            Self::Logit => Family::binomial(),
            Self::Probit => Family::binomial().link(Link::Probit),
            Self::Poisson => Family::poisson(),
            Self::NegativeBinomial => Family::negative_binomial_with(THETA),
            Self::Gamma => Family::gamma(),
        }
    }

    /// Half the deviance of a row, and its slope in the linear predictor.
    fn loss(self, y: f64, linear: f64) -> [f64; 2] {
        let link = self.family().link_function();
        let (mean, other) = (link.mean(linear), link.mean(-linear));
        let entropy = |a: f64, b: f64| if a == 0.0 { 0.0 } else { a * (a / b).ln() };
        let density = (-linear * linear / 2.0).exp() / std::f64::consts::TAU.sqrt();
        let binomial = entropy(y, mean) + entropy(1.0 - y, other);
        match self {
            Self::Logit => [binomial, (1.0 - y) * mean - y * other],
            Self::Probit => [binomial, density * ((1.0 - y) / other - y / mean)],
            Self::Poisson => [entropy(y, mean) - y + mean, mean - y],
            Self::NegativeBinomial => [
                entropy(y, mean) - entropy(y + THETA, mean + THETA),
                (mean - y) * THETA / (THETA + mean),
            ],
            Self::Gamma => [y / mean - 1.0 - (y / mean).ln(), 1.0 - y / mean],
        }
    }
}

/// An elastic net's objective, on standardised slopes.
struct Objective<'a> {
    kind: Kind,
    data: &'a Data,
    weights: &'a [f64],
    offset: &'a [f64],
    ratio: f64,
}

impl Objective<'_> {
    fn losses(&self, coefficients: &[f64]) -> Vec<[f64; 2]> {
        let loss = |((row, &y), offset): ((&[f64], &f64), &f64)| {
            let terms: f64 = row.iter().zip(&coefficients[1..]).map(|(x, slope)| x * slope).sum();
            self.kind.loss(y, coefficients[0] + terms + offset)
        };
        self.data.rows().zip(&self.data.y).zip(self.offset).map(loss).collect()
    }

    fn standardised(&self, slopes: &[f64]) -> Vec<f64> {
        slopes.iter().zip(scales(self.data, self.weights, true)).map(|(a, b)| a * b).collect()
    }

    fn mean_loss(&self, coefficients: &[f64]) -> f64 {
        weighted_mean(self.losses(coefficients).iter().map(|own| own[0]), self.weights)
    }

    fn value(&self, coefficients: &[f64], lambda: f64) -> f64 {
        let cost = |b: &f64| self.ratio * b.abs() + (1.0 - self.ratio) * b * b / 2.0;
        let penalty: f64 = self.standardised(&coefficients[1..]).iter().map(cost).sum();
        self.mean_loss(coefficients) + lambda * penalty
    }

    /// The largest violation of the optimality conditions, over the size of the targets.
    fn violation(&self, coefficients: &[f64], lambda: f64) -> f64 {
        let slopes = Vec::from_iter(self.losses(coefficients).iter().map(|own| own[1]));
        let mut worst = weighted_mean(slopes.iter().copied(), self.weights).abs();
        for (j, scale) in scales(self.data, self.weights, true).into_iter().enumerate() {
            let (column, value) = (self.data.column(j), coefficients[j + 1] * scale);
            if column.iter().all(|&own| own == column[0]) {
                assert_eq!(value, 0.0);
                continue;
            }
            let mean = weighted_mean(column.iter().copied(), self.weights);
            let terms = column.iter().zip(&slopes).map(|(x, slope)| (x - mean) / scale * slope);
            let smooth = weighted_mean(terms, self.weights) + lambda * (1.0 - self.ratio) * value;
            let violation = match value {
                0.0 => smooth.abs() - lambda * self.ratio,
                _ => (smooth + lambda * self.ratio * value.signum()).abs(),
            };
            assert!(!violation.is_nan());
            worst = worst.max(violation);
        }
        worst / weighted_mean(self.data.y.iter().copied(), self.weights).max(1.0)
    }

    /// Checks the digits that `fit` claims against a better fit.
    #[track_caller]
    fn assert_honest<E>(&self, fit: &Fit<E>, better: &Fit<E>) {
        let [found, truth] = [fit, better].map(|own| self.standardised(own.slopes()));
        let size = truth.iter().fold(1.0, |size: f64, own| size.max(own.abs()));
        let error = found.iter().zip(&truth).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        let claimed = 10_f64.powf(-fit.digits()) + 10_f64.powf(-better.digits());
        assert!(error / size <= claimed, "off by {error:e}, with {:?}", fit.accuracy());
    }
}

/// Normal columns of which three matter, and classes drawn from a logistic model.
fn classes(nrows: usize, ncols: usize) -> Data {
    let slopes =
        Vec::from_iter((0..ncols).map(|j| [1.5, -1.0, 0.7].get(j).copied().unwrap_or(0.0)));
    let mut data = Draws::new(7).linear(nrows, &slopes);
    data.y.iter_mut().for_each(|y| *y = f64::from(*y > 0.3));
    data
}

fn logistic() -> Lasso {
    Lasso::auto().family(Family::binomial())
}

/// One data set of `data/paths/expected.R`.
#[derive(Deserialize)]
struct Case {
    name: String,
    family: Kind,
    x: Vec<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
    offset: Vec<f64>,
    paths: Vec<GlmnetPath>,
}

#[derive(Deserialize)]
struct GlmnetPath {
    ratio: f64,
    largest: f64,
    lambdas: Vec<f64>,
    coefficients: Vec<Vec<f64>>,
}

#[test]
fn paths_reach_the_objective_of_glmnet() {
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../data/paths/expected.json")).unwrap();
    for Case { name, family: kind, x, y, weights, offset, paths } in cases {
        let data = &Data::new(x, y);
        let columns = Vec::from_iter((0..data.ncols()).map(|j| data.column(j)));
        let mut table = NamedColumns::new().numbers("y", &data.y).numbers("o", &offset);
        for (name, column) in data.names.iter().zip(&columns) {
            table = table.numbers(name, column);
        }
        let formula = format!("y ~ {} + offset(o)", data.names.join(" + "));
        let (formula, y) =
            (linreg::Formula::new(&formula).unwrap(), Weighted::precision(&data.y, &weights));
        for GlmnetPath { ratio, largest, lambdas, coefficients } in paths {
            let objective = Objective { kind, data, weights: &weights, offset: &offset, ratio };
            let check = |found: &[f64], rss: f64, digits: f64, l: usize| {
                let [ours, theirs] =
                    [found, &coefficients[l]].map(|own| objective.value(own, lambdas[l]));
                let context =
                    format!("{name}, ratio {ratio}, λ {l}: {ours} and {theirs}, {digits} digits");
                assert!(
                    ours <= theirs * (1.0 + 1e-13) && ours >= theirs * (1.0 - 1e-9),
                    "{context}"
                );
                assert!(objective.violation(found, lambdas[l]) < 1e-8 && digits > 4.0, "{context}");
                let [ours, theirs] =
                    [found, &coefficients[l]].map(|own| objective.standardised(&own[1..]));
                assert_near(&ours, &theirs, 1e-5);
                let deviance = 2.0 * objective.mean_loss(found) * weights.iter().sum::<f64>();
                assert_digits(&[rss], &[deviance], 11.0);
            };
            let net = ElasticNet::among(&lambdas, ratio).standardize(true).family(kind.family());
            for model in on_each_backend(net.formula(&formula)) {
                for (l, fit) in model.path(&table, &y).unwrap().iter().enumerate() {
                    check(fit.coefficients(), fit.rss(), fit.digits(), l);
                }
            }
            if ratio == 0.0 {
                let ridge = Ridge::new(lambdas[2] * weights.iter().sum::<f64>()).standardize(true);
                let fit = ridge.family(kind.family()).formula(&formula).fit(&table, &y).unwrap();
                check(fit.coefficients(), fit.rss(), fit.digits(), 2);
            } else {
                let auto = ElasticNet::auto(ratio).family(kind.family()).formula(&formula);
                let path = auto.path(&table, &y).unwrap();
                assert_digits(&path.lambdas()[..1], &[largest], 6.0);
                assert!(path[0].support().is_empty() && !path[1].support().is_empty(), "{name}");
                assert!(path[0].r_squared().abs() < 1e-12, "{name}");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn awkward_paths_meet_the_optimality_conditions(seed: u64) {
        let (mut data, mut draws) = (Awkward::new(seed).data, Draws::new(!seed));
        let kind = draws.one_of(&[Kind::Logit, Kind::Logit, Kind::Poisson, Kind::NegativeBinomial, Kind::Gamma]);
        let (nrows, middle) = (data.y.len(), data.y.iter().sum::<f64>() / data.y.len() as f64);
        for y in &mut data.y {
            *y = match kind {
                Kind::Logit => f64::from(*y > middle),
                Kind::Gamma => y.abs() + 0.01,
                _ => y.abs().round(),
            };
        }
        let weights = if draws.chance(0.3) { cycling_weights(nrows) } else { vec![1.0; nrows] };
        let (y, ratio) = (Weighted::precision(&data.y, &weights), draws.one_of(&[1.0, 1.0, 0.5, 0.0]));
        let objective = Objective { kind, data: &data, weights: &weights, offset: &vec![0.0; nrows], ratio };
        let backends = linreg_tests::backends();
        let backend = &backends[seed as usize % backends.len()];
        let model = ElasticNet::auto(ratio).family(kind.family()).backend(backend);
        if data.y.iter().all(|&y| y == 0.0) {
            prop_assert!(matches!(model.fit(&data.view(), &y), Err(Error::Separated { .. })), "seed {seed}");
            return Ok(());
        }
        let path = model.path(&data.view(), &y).map_err(|error| TestCaseError::fail(error.to_string()))?;
        for (l, fit) in path.iter().enumerate() {
            let violation = objective.violation(fit.coefficients(), fit.penalty().lambda);
            prop_assert!(violation < 1e-7, "{kind:?}, ratio {ratio}, λ {l}: {violation:e}");
            if l % 33 == 0 {
                let alone = ElasticNet::new(fit.penalty(), ratio).family(kind.family()).backend(backend);
                let alone = alone.fit(&data.view(), &y).unwrap();
                prop_assert!(objective.violation(alone.coefficients(), fit.penalty().lambda) < 1e-9);
                // Dependent columns leave a lasso many optima.
                if ratio < 1.0 || linreg::Ols::new().fit(&data.view(), &y).unwrap().rank() > data.ncols() {
                    objective.assert_honest(fit, &alone);
                }
            }
        }
    }
}

#[test]
fn large_paths_are_optimal_on_every_instruction_set() {
    for (data, ratio) in
        [(classes(6001, 13), 1.0), (classes(70, 700), 1.0), (classes(30, 400), 0.05)]
    {
        let (ones, zeros) = (vec![1.0; data.y.len()], vec![0.0; data.y.len()]);
        let objective =
            Objective { kind: Kind::Logit, data: &data, weights: &ones, offset: &zeros, ratio };
        let lambdas = Vec::from_iter((0..16).map(|k| 0.1 * 0.85_f64.powi(k)));
        let model = ElasticNet::among(&lambdas, ratio).standardize(true).family(Family::binomial());
        for model in everywhere(model) {
            let path = model.path(&data.view(), &data.y).unwrap();
            for (fit, &lambda) in path.iter().zip(&lambdas) {
                assert!(
                    objective.violation(fit.coefficients(), lambda) < 1e-8 && fit.digits() > 4.0
                );
            }
            let alone = ElasticNet::new(path[15].penalty(), ratio).family(Family::binomial());
            objective.assert_honest(&path[15], &alone.fit(&data.view(), &data.y).unwrap());
        }
    }
}

#[test]
fn no_penalty_is_maximum_likelihood_and_ridge_is_a_prior() {
    let mut data = classes(150, 3);
    let family = Family::binomial().link(Link::Cloglog);
    let mode = Glm::new(family).prior_precision(3.0).fit(&data.view(), &data.y).unwrap();
    for model in on_each_backend(Ridge::new(3.0).standardize(true).family(family)) {
        assert_digits(
            model.fit(&data.view(), &data.y).unwrap().coefficients(),
            mode.coefficients(),
            9.0,
        );
    }
    data.y = data.rows().zip(&data.y).map(|(row, y)| 1e4 * (9.0 + row[0] + y)).collect();
    let links = [Link::Log, Link::Identity, Link::Inverse];
    for family in [Family::gamma(), Family::tweedie(1.5), Family::tweedie(3.0)] {
        for family in links.map(|link| family.link(link)) {
            let glm = Glm::new(family).fit(&data.view(), &data.y).unwrap();
            let lasso = Lasso::new(0.0).family(family).fit(&data.view(), &data.y).unwrap();
            assert_near(lasso.coefficients(), glm.coefficients(), 1e-9);
            assert_digits(&[lasso.rss(), lasso.r_squared()], &[glm.rss(), glm.r_squared()], 8.0);
        }
    }
}

#[test]
fn the_degrees_of_freedom_of_ridge_are_those_of_its_working_rows() {
    for data in [classes(80, 4), classes(20, 30), classes(20, 200)] {
        let fit = Ridge::new(2.0).family(Family::binomial()).fit(&data.view(), &data.y).unwrap();
        let weights =
            Vec::from_iter(fit.predict(&data.view()).unwrap().iter().map(|p| p * (1.0 - p)));
        let working = Ridge::new(2.0).fit(&data.view(), &Weighted::precision(&data.y, &weights));
        assert_digits(&[fit.effective_dof()], &[working.unwrap().effective_dof()], 5.0);
    }
}

#[test]
fn lambda_has_the_least_held_out_deviance() {
    for data in [classes(120, 5), classes(40, 60)] {
        let (x, folds) = (data.view(), Folds::shuffled(4, 2));
        for model in on_each_backend(logistic().folds(folds.clone())) {
            let fit = model.fit(&x, &data.y).unwrap();
            let curve = fit.curve().unwrap();
            assert_eq!(fit.penalty().lambda, curve.best());
            let given = Lasso::new(fit.penalty()).family(Family::binomial());
            assert_near(given.fit(&x, &data.y).unwrap().coefficients(), fit.coefficients(), 1e-11);
            let least = curve.errors().into_iter().fold(f64::INFINITY, f64::min);
            assert_digits(
                &[least],
                &[given.cross_validate(&x, &data.y, &folds).unwrap().error],
                5.0,
            );
            let simplest = model.one_standard_error().fit(&x, &data.y).unwrap();
            assert_eq!(simplest.penalty().lambda, curve.one_standard_error());
        }
        let ridge = Ridge::auto().family(Family::binomial()).fit(&x, &data.y).unwrap();
        let lambdas = ridge.curve().unwrap().lambdas();
        assert!(lambdas[1..lambdas.len() - 1].contains(&ridge.penalty().lambda));
        assert!(ridge.to_string().contains("10-fold cross-validation of the deviance"), "{ridge}");
    }
}

#[test]
fn units_counts_and_dropped_rows_change_nothing() {
    for data in [classes(90, 5), classes(16, 5)] {
        let model = ElasticNet::new(0.03, 0.7).standardize(true).family(Family::binomial());
        let predictions = |data: &Data| model.fit(&data.view(), &data.y)?.predict(&data.view());
        let plain = predictions(&data).unwrap();
        assert_near(&predictions(&in_other_units(&data, 1.0)).unwrap(), &plain, 1e-11);
        for unit in [1e-150, 1e150] {
            let scaled = Data::new(data.x.iter().map(|x| x * unit).collect(), data.y.clone());
            assert_near(&predictions(&scaled).unwrap(), &plain, 1e-11);
        }

        let counts = Vec::from_iter((0..data.y.len()).map(|row| (row % 3) as f64));
        let mut holed = data.clone();
        (holed.x[5], holed.y[2]) = (f64::NAN, f64::NAN);
        let repeated =
            data.subset(&Vec::from_iter((3..data.y.len()).flat_map(|row| vec![row; row % 3])));
        let dropping = model.clone().missing(Missing::Drop);
        let counted = dropping.fit(&holed.view(), &Weighted::counts(&holed.y, &counts)).unwrap();
        let plain = model.fit(&repeated.view(), &repeated.y).unwrap();
        assert_near(counted.coefficients(), plain.coefficients(), 1e-11);
        assert_digits(
            &[counted.rss(), counted.r_squared()],
            &[plain.rss(), plain.r_squared()],
            11.0,
        );
    }
}

#[test]
fn factors_free_and_exclude_columns_and_the_intercept_is_optional() {
    let (data, binomial) = (classes(100, 3), Family::binomial());
    let lasso = Lasso::new(10.0).family(binomial).penalty_factors([0.0, f64::INFINITY, 1.0]);
    let alone = Glm::logistic().fit(&data.column(0), &data.y).unwrap();
    let fit = lasso.fit(&data.view(), &data.y).unwrap();
    assert_near(fit.coefficients(), &[alone.coefficients(), &[0.0, 0.0]].concat(), 1e-10);

    for data in [data, classes(10, 3)] {
        let with_ones = data.rows().flat_map(|row| [&[1.0], row].concat());
        let with_ones = Data::new(with_ones.collect(), data.y.clone());
        let model = ElasticNet::new(0.02, 0.5).family(binomial);
        let penalised = model.clone().penalize_intercept(true).fit(&data.view(), &data.y).unwrap();
        let absent = model.intercept(false).fit(&with_ones.view(), &data.y).unwrap();
        assert_near(penalised.coefficients(), absent.coefficients(), 1e-11);
    }
}

#[test]
fn formulas_take_labels_counts_of_trials_and_splines() {
    let data = classes(200, 2);
    let (a, b) = (data.column(0), data.column(1));
    let labels = Vec::from_iter(data.y.iter().map(|&y| ["no", "yes"][y as usize]));
    let group = Vec::from_iter((0..200).map(|row| ["p", "q", "r"][row % 3]));
    let table =
        NamedColumns::new().numbers("a", &a).numbers("b", &b).text("y", &labels).text("g", &group);
    let folds = Folds::shuffled(3, 0);
    let lasso = logistic().folds(folds.clone()).fit_formula("y ~ a * g + b", &table).unwrap();
    assert!(lasso.coefficient("a").unwrap() > 1.0 && lasso.r_squared() > 0.3, "{lasso}");

    // At its minimum, ridge is the Gaussian ridge of its own working rows, under a spline's roughness too.
    let ridge = Ridge::auto().family(Family::binomial()).folds(folds);
    let table = NamedColumns::new().numbers("a", &a).numbers("b", &b).numbers("y", &data.y);
    let fit = ridge.fit_formula("y ~ bs(a, 8) + bs(b, 5)", &table).unwrap();
    let (means, linear) = (fit.predict(&table).unwrap(), fit.predict_linear(&table).unwrap());
    let weights = Vec::from_iter(means.iter().map(|p| p * (1.0 - p)));
    let working = Vec::from_iter((0..200).map(|i| linear[i] + (data.y[i] - means[i]) / weights[i]));
    let basis = fit.basis::<linreg::basis::Terms>().unwrap().clone();
    let gaussian = Ridge::new(fit.penalty()).basis(basis);
    let gaussian = gaussian.fit(&table, &Weighted::precision(&working, &weights)).unwrap();
    assert_near(&gaussian.predict(&table).unwrap(), &linear, 1e-9);
    assert_digits(&[fit.effective_dof()], &[gaussian.effective_dof()], 8.0);

    let (dose, outcomes) = ([1.0, 2.0, 3.0, 4.0], [[1, 9], [3, 5], [6, 4], [11, 1]]);
    let model = Lasso::new(0.05).family(Family::binomial());
    let (shares, trials) = ([0.1, 0.375, 0.6, 11.0 / 12.0], [10.0, 8.0, 10.0, 12.0]);
    let weighted = model.fit(&dose, &Weighted::precision(&shares, &trials)).unwrap();
    assert_eq!(model.fit(&dose, &outcomes).unwrap().coefficients(), weighted.coefficients());
}

#[test]
fn a_penalty_keeps_separated_rows_and_free_columns_are_named() {
    for nrows in [60, 12] {
        let mut data = classes(nrows, 3);
        data.y = data.rows().map(|row| f64::from(row[0] + row[1] > 0.0)).collect();
        let (x, binomial) = (data.view(), Family::binomial());
        assert_eq!(logistic().fit(&x, &data.y).unwrap().nobs(), nrows as f64);
        assert!(Ridge::auto().family(binomial).fit(&x, &data.y).unwrap().r_squared() > 0.5);
        let faint = Lasso::new(1e-12).family(binomial).fit(&x, &data.y).unwrap();
        assert!(faint.rss() < 1e-7 && faint.digits() > 5.0, "{faint}");

        let every_row =
            r#"the targets are separated: every row can be predicted perfectly by "x1", "x2""#;
        assert_says(Lasso::new(0.0).family(binomial).fit(&x, &data.y), every_row);
        assert_says(logistic().penalty_factors([0.0, 0.0, 1.0]).fit(&x, &data.y), every_row);
        assert_says(
            logistic().fit(&x, &vec![1.0; nrows]),
            "the targets are separated: every target is 1.0",
        );
    }
    let x = [[0.3, 1.0], [0.1, 1.0], [0.5, 0.0], [0.9, 0.0], [0.2, 0.0], [0.7, 0.0]];
    let ridge = Ridge::new(1.0).family(Family::poisson()).penalty_factors([1.0, 0.0]);
    let some_rows =
        r#"the targets are separated: 2 of the rows can be predicted perfectly by "x2","#;
    assert_says(ridge.fit(&x, &[0.0, 0.0, 3.0, 1.0, 0.0, 2.0]), some_rows);
}

#[test]
fn a_fold_with_one_class_is_not_scored() {
    let mut data = classes(30, 2);
    data.y = (0..30).map(|row| f64::from(row == 4)).collect();
    let fit = logistic().fit(&data.view(), &data.y).unwrap();
    assert_eq!(fit.curve().unwrap().scores()[0].fold_errors.len(), 9);
    assert!(fit.to_string().contains("(less 1 with no finite fit)"), "{fit}");
    let pair = logistic().fit(&[1.0, 2.0], &[0.0, 1.0]);
    assert_says(pair, "the targets are separated: the training rows of every fold");
}

#[test]
fn huge_counts_and_extreme_strengths_overflow_nothing() {
    let mut data = classes(50, 3);
    data.y = data.rows().map(|row| (1e9 * (3.0 * row[0]).exp()).round()).collect();
    let fit = Lasso::auto().family(Family::poisson()).fit(&data.view(), &data.y).unwrap();
    assert_near(fit.slopes(), &[3.0, 0.0, 0.0], 1e-3);
    let path = ElasticNet::among([f64::MAX, 1e-300], 0.5).family(Family::poisson());
    let path = path.path(&data.view(), &data.y).unwrap();
    assert!(path[0].support().is_empty());
    assert_near(path[1].slopes(), &[3.0, 0.0, 0.0], 1e-8);
}

#[test]
fn what_cannot_apply_is_refused() {
    let (data, binomial) = (classes(40, 2), Family::binomial());
    let (x, y) = (&data.view(), &data.y);
    assert_says(
        Ridge::auto().generalized().family(binomial).fit(x, y),
        "generalized needs normal noise",
    );
    assert_says(
        Ridge::auto().family(binomial).generalized().path(x, y),
        "generalized needs normal noise",
    );
    assert_says(Lasso::auto().family(Family::negative_binomial()).fit(x, y), "θ is not estimated");
    let ridge = Ridge::new(1.0).family(binomial);
    assert_says(
        ridge.clone().method(linreg::Method::Qr).fit(x, y),
        "the method must be Method::Auto",
    );
    assert_says(ridge.fit(x, &Weighted::sigmas(y, &[1.0; 40])), "sigmas do not suit a family");
    let mut stats = linreg::SufficientStats::new();
    stats.add(x, y).unwrap();
    assert_says(ridge.fit_stats(&stats), "a penalty with a family needs the rows");
    let fit = ridge.fit(x, y).unwrap();
    assert!(fit.gcv().is_nan());
    assert_says(fit.loo_residuals(x, y), "leave-one-out needs normal noise");

    let mut bad = data.clone();
    bad.y[17] = 2.0;
    assert!(matches!(logistic().fit(x, &bad.y), Err(Error::BadEntry { row: 17, value: 2.0, .. })));
    bad.x[9] = f64::INFINITY;
    assert_eq!(
        logistic().fit(&bad.view(), y).unwrap_err(),
        linreg::Ols::new().fit(&bad.view(), y).unwrap_err()
    );
    let rows = [0, 1, 2, 3, 4, 5, 6, 7];
    let flat = logistic().folds(Folds::shuffled(2, 0)).fit(&[3.0; 8], &pick(y, &rows)).unwrap();
    assert_eq!(flat.slopes(), [0.0]);
}

#[test]
fn fits_and_models_print_their_objective_and_are_saved() {
    let data = classes(60, 3);
    let model = ElasticNet::auto(0.5).family(Family::poisson()).folds(Folds::shuffled(3, 0));
    let fit = model.fit(&data.view(), &data.y).unwrap();
    let text = fit.to_string();
    assert!(text.starts_with("Elastic net: minimises deviance/(2n) + "), "{text}");
    assert!(
        text.contains("‖slopes‖²/2), on standardised slopes\nFamily: Poisson, log link\n"),
        "{text}"
    );
    let loaded: ElasticNet = serde_json::from_str(&serde_json::to_string(&model).unwrap()).unwrap();
    assert_eq!(loaded.fit(&data.view(), &data.y).unwrap().to_string(), text);

    let lasso = logistic().fit(&data.view(), &data.y).unwrap();
    let loaded: LassoFit = postcard::from_bytes(&postcard::to_stdvec(&lasso).unwrap()).unwrap();
    assert_eq!(loaded.predict(&data.view()), lasso.predict(&data.view()));
    assert_eq!(loaded.to_string(), lasso.to_string());
    let ridge = Ridge::new(1.0).family(Family::binomial()).fit(&data.view(), &data.y).unwrap();
    let loaded: RidgeFit = serde_json::from_str(&serde_json::to_string(&ridge).unwrap()).unwrap();
    assert_eq!(loaded.to_string(), ridge.to_string());
}

#[test]
fn the_thread_count_changes_no_bit() {
    for data in [classes(12_000, 8), classes(60, 6000)] {
        let model = Lasso::among([0.2, 0.15, 0.12, 0.1]).folds(Folds::shuffled(3, 0));
        for model in on_each_backend(model.family(Family::binomial())) {
            let on_threads = |count: usize| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
                let fit = pool.install(|| model.fit(&data.view(), &data.y)).unwrap();
                (fit.coefficients().to_vec(), fit.curve().cloned(), fit.digits())
            };
            assert!(on_threads(1) == on_threads(5));
        }
    }
}

/// Reads the numbers of rows and of λ, those λ, `y` and `x`. Writes the least time and the path.
#[test]
#[ignore = "benches/paths.R runs it"]
fn time_a_path() {
    let Ok(file) = std::env::var("LINREG_PATH") else { return };
    let bytes = std::fs::read(&file).unwrap();
    let numbers = Vec::from_iter(bytes.as_chunks().0.iter().map(|&own| f64::from_ne_bytes(own)));
    let (lambdas, rest) = numbers[2..].split_at(numbers[1] as usize);
    let (y, x) = rest.split_at(numbers[0] as usize);
    let x = MatrixView::column_major(x, y.len(), x.len() / y.len()).unwrap();
    let model = Lasso::among(lambdas).standardize(true).family(Family::binomial());
    let mut results = vec![f64::INFINITY];
    for _ in 0..2 {
        let start = Instant::now();
        let path = model.path(&x, y).unwrap();
        results = vec![results[0].min(start.elapsed().as_secs_f64())];
        results.extend(path.iter().flat_map(|fit| fit.coefficients()));
    }
    let bytes = Vec::from_iter(results.into_iter().flat_map(f64::to_ne_bytes));
    std::fs::write(file + ".out", bytes).unwrap();
}
