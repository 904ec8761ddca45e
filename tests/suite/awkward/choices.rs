//! What the library chooses is the best by its own criterion, and depends on no unit or order.

use linreg::basis::Spline;
use linreg::kernel::{Matern52, SquaredExponential};
use linreg::{
    Bayesian, ElasticNet, Estimator, Folds, GaussianProcess, Lasso, Model, Noise, Ols, Pcr, Prior,
    Ridge,
};
use linreg_tests::{Data, Draws};

use super::{assert_within, deviation, for_each_case};

/// The same data with other origins, units and signs, and the rows in another order.
struct Disguise {
    data: Data,
    order: Vec<usize>,
    target_unit: f64,
    target_origin: f64,
}

impl Disguise {
    fn new(original: &Data, seed: u64) -> Self {
        const UNITS: [f64; 5] = [-1.0, 1e-3, -7.0, 1e5, 0.3];
        let mut draws = Draws::new(seed);
        let order = draws.permutation(original.y.len());
        let mut data = original.subset(&order);
        for j in 0..original.ncols() {
            let (unit, origin) =
                (draws.one_of(&UNITS), draws.one_of(&[0.0, 10.0]) * deviation(&original.column(j)));
            data.x
                .iter_mut()
                .skip(j)
                .step_by(original.ncols())
                .for_each(|x| *x = (*x + origin) * unit);
        }
        let (target_unit, target_origin) = (draws.one_of(&UNITS), draws.one_of(&[0.0, 30.0]));
        data.y.iter_mut().for_each(|y| *y = (*y + target_origin) * target_unit);
        Self { data, order, target_unit, target_origin }
    }

    /// Predictions for its rows, as they would be for the original's.
    fn undo(&self, predictions: Vec<f64>) -> Vec<f64> {
        let mut original = vec![0.0; predictions.len()];
        for (&row, value) in self.order.iter().zip(predictions) {
            original[row] = value / self.target_unit - self.target_origin;
        }
        original
    }
}

fn fitted<E: Estimator>(model: &Model<E>, data: &Data) -> Vec<f64> {
    model.fit(&data.view(), &data.y).unwrap().predict(&data.view()).unwrap()
}

#[test]
fn no_shift_unit_sign_or_order_changes_a_prediction() {
    for_each_case(40, |case, seed| {
        let (data, disguise) = (&case.data, Disguise::new(&case.data, seed));
        let allowed = 1e-3 * deviation(&data.y) + 1e-11;
        // Each row stays in its fold.
        let ids: Vec<usize> = (0..data.y.len()).map(|row| row % 5).collect();
        let moved_ids: Vec<usize> = disguise.order.iter().map(|&row| ids[row]).collect();
        let [folds, moved_folds] = [&ids, &moved_ids].map(|ids| Folds::grouped(ids, 5));
        macro_rules! check {
            ($model:expr) => {
                check!($model, $model)
            };
            ($model:expr, $moved:expr) => {
                assert_within(
                    &disguise.undo(fitted(&$moved, &disguise.data)),
                    &fitted(&$model, data),
                    allowed,
                    stringify!($model),
                )
            };
        }
        check!(Ridge::auto());
        check!(Ridge::auto().generalized());
        check!(Lasso::auto().folds(folds.clone()), Lasso::auto().folds(moved_folds.clone()));
        check!(ElasticNet::auto(0.5).folds(folds), ElasticNet::auto(0.5).folds(moved_folds));
        check!(Bayesian::new());
        check!(Bayesian::new().prior(Prior::ard()));
        check!(Ols::new().basis(Spline::natural(4)));
        if Pcr::new(1).fit(&data.view(), &data.y).unwrap().digits() > 8.0 {
            check!(Pcr::new(1));
        }
    });
}

#[test]
fn a_chosen_strength_is_no_worse_than_a_brute_force_search() {
    for_each_case(25, |case, _| {
        let (x, y) = (case.data.view(), &case.data.y);
        let strengths: Vec<f64> =
            (-32..32).map(|step| 10_f64.powf(f64::from(step) / 4.0)).collect();
        let least =
            |curve: &linreg::Curve| curve.errors().into_iter().fold(f64::INFINITY, f64::min);
        let slack = 1e-9 * deviation(y).powi(2) + 1e-20;

        let found = least(Ridge::auto().fit(&x, y).unwrap().curve().unwrap());
        let best =
            least(Ridge::among(&strengths).standardize(true).fit(&x, y).unwrap().curve().unwrap());
        assert!(found <= best * (1.0 + 1e-6) + slack, "ridge has {found}, and brute force {best}");

        // The lasso's grid is finite, so it is held only to well within the curve's own noise.
        let chosen = Lasso::auto().fit(&x, y).unwrap();
        let brute = Lasso::among(&strengths).standardize(true).fit(&x, y).unwrap();
        let (found, curve) = (least(chosen.curve().unwrap()), brute.curve().unwrap());
        let within = curve
            .scores()
            .iter()
            .map(|score| score.error + 0.5 * score.std_error)
            .fold(f64::INFINITY, f64::min);
        assert!(
            found <= 1.02 * within + slack
                || (chosen.support().is_empty() && brute.support().is_empty()),
            "the lasso has {found}, and brute force {}",
            least(curve)
        );

        let posterior = Bayesian::new().fit(&x, y).unwrap();
        for &lambda in strengths.iter().filter(|_| !posterior.beta_is_stopped()) {
            for beta in [0.5, 1.0, 3.0].map(|factor| factor * posterior.beta()) {
                let other = posterior.log_evidence_at(lambda * beta, beta).unwrap();
                assert!(
                    other <= posterior.log_evidence() + 1e-7,
                    "{other} at λ = {lambda}:\n{posterior}"
                );
            }
        }
    });
}

#[test]
fn a_process_ends_no_lower_than_its_start_or_a_brute_force_search() {
    for_each_case(25, |case, seed| {
        let (x, y) = (case.data.column(0), &case.data.y);
        let (length, size) = (deviation(&x), deviation(y));
        let process = GaussianProcess::new(Matern52::new(1.0, 1.0));
        let fit = process.fit(&x, y).unwrap();
        let start = process.clone().tune(false).fit(&x, y).unwrap();
        // An exact fit is as high as the limit on its noise lets it be.
        if size == 0.0 || fit.beta() * size * size > 1e7 {
            return;
        }
        assert!(fit.log_evidence() >= start.log_evidence() - 2e-3, "{fit}\n{start}");
        if length == 0.0 || y.len() > 50 {
            return;
        }
        let data = Data::new(x.clone(), y.clone());
        let disguise = Disguise::new(&data, seed);
        let other = process.fit(&disguise.data.x, &disguise.data.y).unwrap();
        assert_within(
            &disguise.undo(other.predict(&disguise.data.x).unwrap()),
            &fit.predict(&x).unwrap(),
            0.05 * size,
            format!("{fit}\n{other}"),
        );

        let factors = [0.03, 0.1, 0.3, 1.0, 3.0];
        for (a, l, n) in factors
            .iter()
            .flat_map(|a| factors.iter().flat_map(move |l| factors.map(|n| (a, l, n))))
        {
            let fixed = GaussianProcess::new(Matern52::new(a * size, l * length))
                .tune(false)
                .noise(Noise::precision((n * size).powi(-2)));
            let other = fixed.fit(&x, y).unwrap();
            assert!(fit.log_evidence() >= other.log_evidence() - 0.05, "{fit}\n{other}");
        }
    });
}

#[test]
fn a_process_takes_any_columns_on_every_backend() {
    for_each_case(12, |case, seed| {
        let (x, y) = (case.data.view(), &case.data.y);
        let backends = linreg_tests::backends();
        let process = GaussianProcess::new(SquaredExponential::new(1.0, 1.0))
            .backend(&backends[seed as usize % backends.len()]);
        let fit = process.fit(&x, y).unwrap();
        assert!(fit.predictive(&x).unwrap().iter().all(|one| one.scale().is_finite()), "{fit}");
    });
}
