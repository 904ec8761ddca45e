//! Every entry point, on empty, huge, tiny, subnormal, constant, duplicated and non-finite data:
//! coefficients and predictions are finite or the call is an error, and nothing panics or hangs.

use linreg::backend::Backend;
use linreg::basis::{Fourier, Gaussian, Polynomial, Sigmoid, Spline, Terms};
use linreg::kernel::{Linear, Matern32};
use linreg::*;
use proptest::prelude::*;
use proptest::sample::select;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::seeded;

const EXTREMES: [f64; 10] =
    [0.0, -0.0, 1.0, 5e-324, 1e-310, 1e-160, -1e160, f64::MAX, f64::MIN, 1.7e9];

#[derive(Debug)]
struct Case {
    x: Matrix,
    y: Vec<f64>,
    weights: Option<(WeightKind, Vec<f64>)>,
    /// For whatever number a model takes.
    strength: f64,
    basis: usize,
    intercept: bool,
    missing: Missing,
    backend: Backend,
}

fn column(rng: &mut Xoshiro256PlusPlus, nrows: usize, spoils: bool) -> Vec<f64> {
    let (kind, extreme) = (rng.random_range(0..9), EXTREMES[rng.random_range(0..EXTREMES.len())]);
    let mut values: Vec<f64> = (0..nrows)
        .map(|_| match kind {
            0 => extreme,
            1 | 2 => extreme * rng.random_range(-1.0..1.0),
            3 => EXTREMES[rng.random_range(0..EXTREMES.len())],
            4 if rng.random_ratio(1, 5) => extreme,
            5 => rng.random_range(0..3).into(),
            _ => rng.random_range(-3.0..3.0),
        })
        .collect();
    if spoils && nrows > 0 && rng.random() {
        values[rng.random_range(0..nrows)] =
            [f64::NAN, f64::NAN, f64::NAN, f64::INFINITY][rng.random_range(0..4)];
    }
    values
}

prop_compose! {
    fn case()(
        (nrows, ncols) in (select(vec![0, 1, 2, 3, 5, 8, 13, 13, 40]), select(vec![1, 1, 1, 2, 2, 3, 3, 5, 130])),
        kind in select(vec![None, None, None, Some(WeightKind::Precision), Some(WeightKind::Counts), Some(WeightKind::Sigmas), Some(WeightKind::Sampling)]),
        strength in select(vec![0.0, 5e-324, 1e-3, 1.0, 1.0, 1e300]),
        (basis, intercept, drops, spoils) in (0..12_usize, any::<bool>(), any::<bool>(), prop::bool::weighted(0.2)),
        backend in select(linreg_tests::backends()),
        seed in any::<u64>(),
    ) -> Case {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut columns = vec![column(rng, nrows, spoils)];
        for j in 1..ncols + 1 {
            let copied = rng.random_ratio(1, 6).then(|| columns[rng.random_range(0..j)].clone());
            columns.push(copied.unwrap_or_else(|| column(rng, nrows, spoils && j == ncols)));
        }
        let weights = kind.map(|kind| (kind, column(rng, nrows, spoils).into_iter().map(f64::abs).collect()));
        let (x, missing) = (Matrix::from_fn(nrows, ncols, |i, j| columns[j][i]), if drops { Missing::Drop } else { Missing::Error });
        let basis = if ncols > 5 { 0 } else { basis };
        Case { x, y: columns.swap_remove(ncols), weights, strength, basis, intercept, missing, backend }
    }
}

#[track_caller]
fn assert_finite(values: &[f64]) {
    assert!(values.iter().all(|value| value.is_finite()), "{values:?}");
}

impl Case {
    fn with_target<T>(&self, work: impl FnOnce(&dyn Target) -> T) -> T {
        match &self.weights {
            Some((kind, weights)) => work(&Weighted::new(&self.y, *kind, weights)),
            None => work(&self.y),
        }
    }

    fn prepared<E>(&self, model: Model<E>) -> Model<E> {
        let model = model.intercept(self.intercept).missing(self.missing).backend(&self.backend);
        match self.basis {
            1 => model.basis(Polynomial::new(2).with_interactions()),
            2 => model.basis(Spline::cubic(3)),
            3 => model.basis(Gaussian::spread(3)),
            4 => model.basis(Fourier::new(2.0, 1)),
            5 => model.basis(Terms::new().categorical(0)),
            6 => model.basis(Terms::new().basis(0, Sigmoid::spread(2)).linear(0)),
            _ => model,
        }
    }

    fn row(&self, i: usize) -> Vec<f64> {
        self.x.columns().map(|column| column[i]).collect()
    }

    /// Only a row that is dropped may have no prediction.
    #[track_caller]
    fn assert_predictions(&self, predictions: Result<Vec<f64>>) {
        for (i, prediction) in predictions.unwrap_or_default().into_iter().enumerate() {
            let is_dropped =
                self.missing == Missing::Drop && self.row(i).iter().any(|x| x.is_nan());
            assert!(prediction.is_finite() || is_dropped, "row {i} is {prediction}");
        }
    }

    #[track_caller]
    fn assert_sound<D>(&self, fit: &Fit<D>)
    where
        Fit<D>: std::fmt::Display,
    {
        assert_finite(fit.coefficients());
        self.assert_predictions(fit.predict(&self.x));
        self.assert_predictions((0..self.y.len()).map(|i| fit.predict_row(&self.row(i))).collect());
        assert!(!self.with_target(|y| fit.score(&self.x, y)).is_ok_and(|score| score > 1.0));
        assert!((0.0..16.0).contains(&fit.accuracy().digits) && !fit.to_string().is_empty());
    }

    /// Fits in each way that any model has, and returns the plain fit.
    fn fit<E: Estimator>(&self, model: Model<E>) -> Option<Fit<E::Details>>
    where
        Fit<E::Details>: std::fmt::Display,
    {
        let (model, x) = (self.prepared(model), &self.x);
        let keys: Vec<bool> = (0..x.nrows()).map(|i| i % 3 == 0).collect();
        let mut stats = SufficientStats::new().missing(self.missing).backend(&self.backend);
        self.with_target(|y| {
            let _ = (
                stats.add(x, y),
                stats.forget(self.strength.min(0.5)),
                stats.merge(&stats.clone()),
                stats.add(x, y),
            );
            let _ = model.cross_validate(x, y, &Folds::forward(2));
            let groups = model
                .fit_groups(x, y, &keys)
                .unwrap_or_default()
                .into_iter()
                .flat_map(|(_, fit)| fit);
            let many =
                model.fit_many(x, &Matrix::from_fn(x.nrows(), 2, |i, k| [self.y[i], x[(i, 0)]][k]));
            groups
                .chain(model.fit_stats(&stats))
                .chain(many.into_iter().flatten())
                .for_each(|fit| self.assert_sound(&fit));
            model.fit(x, y).ok().inspect(|fit| self.assert_sound(fit))
        })
    }

    fn assert_predictives(&self, predictives: Result<Vec<Predictive>>) {
        let Ok(predictives) = predictives else { return };
        self.assert_predictions(Ok(predictives.iter().map(Predictive::mean).collect()));
        let first = predictives[0].with_weight(1.0);
        assert!(!first.interval(0.9).is_ok_and(|(low, high)| low > high));
        let _ = (
            first.ln_pdf(1.0),
            first.cdf(1e300),
            first.expected_loss(0.0, 1.5),
            first.best_prediction(1.0),
        );
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn least_squares_and_its_inference(case in case(), kind in 0..6_usize) {
        let (x, ids) = (&case.x, |count: usize| (0..case.y.len()).map(|i| i % count).collect::<Vec<_>>());
        let covariance = [Covariance::Classical, Covariance::Hc1, Covariance::Hc3, Covariance::cluster(&ids(3)), Covariance::two_way_cluster(&ids(2), &ids(3)), Covariance::newey_west(2)];
        if let Some(fit) = case.fit(Ols::new().covariance(covariance[kind].clone())) {
            case.assert_predictives(fit.predictive(x));
            case.with_target(|y| {
                let _ = (fit.influence(x, y), fit.durbin_watson(x, y), fit.breusch_pagan(x, y), fit.loo_residuals(x, y));
                let _ = Ols::new().missing(case.missing).fit(x.column(0), y).map(|smaller| fit.f_test(&smaller));
            });
            let _ = (fit.wald(fit.names()), fit.variance_inflation_factors(), fit.covariance(), fit.bic(), fit.table().to_latex());
            prop_assert!(!(fit.overall_f_test().p_value() - 0.5).abs().gt(&0.5));
        }
    }

    #[test]
    fn families(mut case in case(), kind in 0..12_usize) {
        let families = [Family::binomial(), Family::binomial().link(Link::Probit), Family::binomial().link(Link::Log), Family::poisson(), Family::negative_binomial(), Family::gamma().link(Link::Inverse), Family::tweedie(1.5)];
        let model = families.get(kind).map_or_else(|| [Glm::logistic().firth(), Glm::logistic().bayesian(), Glm::poisson().firth(), Glm::poisson().prior_precision(case.strength), Glm::logistic()][kind - 7].clone(), |&own| Glm::new(own));
        let is_binary = matches!(kind, 0..3 | 7 | 8 | 11);
        case.y.iter_mut().filter(|y| y.is_finite()).for_each(|y| *y = if is_binary { f64::from(*y > 0.5) } else { y.abs() });
        let x = &case.x;
        if kind == 11 {
            let fit = case.with_target(|y| case.prepared(Multinomial::new()).fit(x, y));
            fit.iter().for_each(|fit| case.assert_predictions(fit.predict(x)));
        } else if let Some(fit) = case.fit(model) {
            let _ = fit.predictive(x).map(|all| all[0].with_weight(1.0).interval(0.9));
            let _ = case.with_target(|y| (fit.influence(x, y), (x.ncols() < 3).then(|| fit.profile_intervals(x, y, 0.9))));
        }
    }

    #[test]
    fn penalties_and_other_losses(case in case(), kind in 0..12) {
        let strength = case.strength;
        match kind {
            0 => drop(case.fit(Ridge::new(strength).standardize(true))),
            1 => drop(case.fit(Ridge::auto())),
            2 => drop(case.fit(Ridge::auto().generalized())),
            3 => drop(case.fit(Lasso::new(strength))),
            4 => drop(case.fit(Lasso::auto().folds(Folds::shuffled(2, 0)))),
            5 => drop(case.fit(ElasticNet::new(strength, 0.5))),
            6 => drop(case.fit(Nnls::new())),
            7 => drop(case.fit(Pcr::new(1))),
            8 => drop(case.fit(Minkowski::new(1.0))),
            9 => drop(case.fit(Minkowski::new(1.5 + strength.min(3.0)))),
            10 => drop(case.fit(if strength < 1.0 { Lms::new().rate(strength) } else { Lms::new() }.epochs(2))),
            _ => {
                let path = case.with_target(|y| case.prepared(ElasticNet::auto(0.9)).path(&case.x, y));
                path.into_iter().flatten().step_by(20).for_each(|fit| case.assert_sound(&fit));
            }
        }
    }

    #[test]
    fn quantiles_and_outliers(case in case(), kind in 0..4) {
        use linreg::{Huber, Mm, Quantile};
        let (x, quantile) = (&case.x, Quantile::new(case.strength / (1.0 + case.strength)));
        let predictives = match kind {
            0 => case.fit(quantile).map(|fit| fit.predictive(x)),
            1 => case.fit(quantile.bootstrap_errors(2, 0)).filter(|fit| fit.bootstrap_intervals(0.9).is_ok()).map(|fit| fit.predictive(x)),
            2 => case.fit(Huber::new()).map(|fit| case.with_target(|y| fit.robustness_weights(x, y)).and(fit.predictive(x))),
            _ => case.fit(Mm::new().subsamples(10)).map(|fit| fit.wald(fit.names()).and(fit.predictive(x))),
        };
        predictives.into_iter().for_each(|own| case.assert_predictives(own));
    }

    #[test]
    fn posteriors(case in case(), kind in 0..6) {
        let (model, prior) = (Bayesian::new(), Prior::isotropic(case.strength));
        let model = match kind {
            0 => model.prior(Prior::ard()),
            1 => model.prior(prior).noise(Noise::gamma(2.0, 1.0)).penalize_intercept(true),
            2 => model.prior(prior).noise(Noise::precision(1.0 / case.strength)),
            3 => model.noise(Noise::residual()),
            _ => model,
        };
        if let Some(mut posterior) = case.fit(model) {
            case.assert_predictives(posterior.predictive(&case.x));
            let _ = (posterior.equivalent_kernel(&case.x, &case.x), posterior.log_evidence_at(1.0, 1.0), posterior.covariance());
            let _ = posterior.sample_curves(&mut Xoshiro256PlusPlus::seed_from_u64(0), 2, &case.x);
            if let Ok(both) = Comparison::new([posterior.clone(), posterior.clone()]) {
                case.assert_predictions(both.predict(&case.x));
                let _ = both.predictive(&case.x).map(|mixtures| mixtures[0].with_weight(1.0).interval(0.9));
            }
            let _ = case.with_target(|y| posterior.update(&case.x, y));
            case.assert_sound(&posterior);
        }
    }

    #[test]
    fn windows_processes_and_resampling(case in case(), kind in 0..5_usize) {
        let (model, x) = (case.prepared(Ols::new()), &case.x);
        if kind == 3 {
            let process = GaussianProcess::new(Matern32::new(1.0, case.strength) + Linear::new(1.0));
            let process = process.missing(case.missing).intercept(case.intercept).backend(&case.backend).max_steps(40);
            if let Ok(fit) = case.with_target(|y| process.fit(x, y)) {
                case.assert_predictives(fit.predictive(x));
            }
        } else if kind == 4 {
            let _ = case.with_target(|y| (model.bootstrap(x, y, 3, 0), model.learning_curve(x, y, x, y, &[2, 5])));
            let _ = KnownTruth::new(x, x, |row| row[0], case.strength).map(|truth| (truth.closed_form(&model), truth.simulate(&model, 2, 0)));
        } else if x.ncols() <= 5 {
            let window = [Window::last(4), Window::expanding(), Window::half_life(0.5)][kind];
            if let Ok(rolling) = case.with_target(|y| model.fit_rolling(x, y, window)) {
                (0..x.nrows()).for_each(|i| assert_finite(&[rolling.coefficients(i).unwrap_or_default(), rolling.forecast(i).as_slice()].concat()));
            }
            if let Ok(mut online) = model.online(x.ncols(), window) {
                for (i, &y) in case.y.iter().enumerate() {
                    let _ = online.push_weighted(&case.row(i), y, case.weights.as_ref().map_or(1.0, |(_, weights)| weights[i]));
                    assert_finite(online.predict_row(&case.row(i)).as_slice());
                }
                online.fit().iter().for_each(|fit| case.assert_sound(fit));
            }
        }
    }
}
