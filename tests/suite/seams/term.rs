//! A penalised term of the user's own gets fitting, errors, groups and cross-validation.

use std::ops::Range;

use linreg::basis::{Basis, Block, TermPenalty, Terms};
use linreg::{Bayesian, Folds, Matrix, MatrixView, Noise, Ols, Prior, Ridge};

use crate::support::*;

/// An effect for each step of an ordered scale, where neighbouring effects should be alike.
#[derive(Clone, Copy, Debug)]
struct Ordered {
    steps: usize,
    /// The penalty on each effect itself, beside 1 on each difference.
    nugget: f64,
}

impl Basis for Ordered {
    fn width(&self, _: usize) -> usize {
        self.steps
    }

    fn name(&self, step: usize, input_name: &dyn Fn(usize) -> String) -> String {
        format!("{}={step}", input_name(0))
    }

    fn expand(&self, x: &MatrixView, rows: Range<usize>, steps: Range<usize>, out: &mut Block) {
        for (index, step) in steps.enumerate() {
            for value in out.copy_input(x, rows.clone(), 0, index) {
                *value = 0.0 * *value + f64::from(*value == step as f64);
            }
        }
    }

    fn penalties(&self, _: usize) -> Vec<TermPenalty> {
        let neighbours = |i: usize| f64::from(i > 0) + f64::from(i + 1 < self.steps);
        let entry = |i: usize, j: usize| match i.abs_diff(j) {
            0 => neighbours(i) + self.nugget,
            distance => -f64::from(distance == 1),
        };
        vec![TermPenalty { first: 0, matrix: Matrix::from_fn(self.steps, self.steps, entry) }]
    }
}

const TERM: Ordered = Ordered { steps: 9, nugget: 0.0 };

/// A step and a covariate in each row. No row is at step 4, so only the penalty gives it an effect.
fn data(nrows: usize) -> (Vec<[f64; 2]>, Vec<f64>) {
    let row = |i: usize| [[0, 1, 2, 3, 5, 6, 7, 8][i * 3 % 8] as f64, (i * i % 11) as f64];
    let y =
        (0..nrows).map(|i| (row(i)[0] / 3.0).sin() + 0.1 * row(i)[1] + (i * 7 % 13) as f64 / 20.0);
    ((0..nrows).map(row).collect(), y.collect())
}

fn terms(term: Ordered) -> Terms {
    Terms::new().linear(1).basis(0, term)
}

/// Least squares with a row more for the covariate's penalty, and for that of each difference.
fn by_added_rows(x: &[[f64; 2]], y: &[f64], steps: usize, lambda: f64) -> Vec<f64> {
    let cells = |of: &dyn Fn(usize) -> f64| (0..=steps).map(of).collect::<Vec<f64>>();
    let observed = |row: &[f64; 2]| {
        cells(&|j| if j == 0 { row[1] } else { f64::from(row[0] + 1.0 == j as f64) })
    };
    let added =
        |k: usize| cells(&|j| lambda.sqrt() * (f64::from(j == k) - f64::from(k > 0 && j == k + 1)));
    let rows: Vec<Vec<f64>> = x.iter().map(observed).chain((0..steps).map(added)).collect();
    let targets = [y, &vec![0.0; steps]].concat();
    Ols::new().intercept(false).fit(&rows, &targets).unwrap().coefficients().to_vec()
}

#[test]
fn ridge_is_least_squares_with_a_row_for_each_difference_on_tall_and_wide_data() {
    for (nrows, steps) in [(80, 9), (40, 150)] {
        let ((x, y), lambdas) = (data(nrows), [300.0, 3.0, 0.01]);
        let term = terms(Ordered { steps, ..TERM });
        for model in on_each_backend(Ridge::among(lambdas).intercept(false).basis(term.clone())) {
            for (on_path, lambda) in model.path(&x, &y).unwrap().iter().zip(lambdas) {
                let alone =
                    Ridge::new(lambda).intercept(false).basis(term.clone()).fit(&x, &y).unwrap();
                let truth = by_added_rows(&x, &y, steps, lambda);
                assert_near(on_path.coefficients(), &truth, 1e-9);
                assert_near(alone.coefficients(), &truth, 1e-11);
                assert_digits(
                    &[alone.effective_dof(), alone.rss()],
                    &[on_path.effective_dof(), on_path.rss()],
                    8.0,
                );
            }
        }
    }
}

#[test]
fn a_free_constant_that_repeats_the_intercept_changes_no_statistic() {
    let (x, y) = data(80);
    for lambda in [0.03, 0.7, 3.0, 1e4, 1e9] {
        for model in on_each_backend(Ridge::new(lambda).basis(terms(TERM))) {
            let (fit, truth) =
                (model.fit(&x, &y).unwrap(), model.intercept(false).fit(&x, &y).unwrap());
            assert_digits(
                &[fit.rss(), fit.effective_dof()],
                &[truth.rss(), truth.effective_dof()],
                6.0,
            );
        }
    }
}

#[test]
fn leaving_one_out_and_folds_and_groups_are_fresh_fits() {
    let (x, y) = data(48);
    let model = Ridge::new(2.0).basis(terms(TERM));
    let fit_to = |rows: &[usize]| {
        model.fit(&rows.iter().map(|&i| x[i]).collect::<Vec<_>>(), &pick(&y, rows)).unwrap()
    };
    let mean_square = |(training, test): (Vec<usize>, Vec<usize>)| {
        let fit = fit_to(&training);
        let squares = test.iter().map(|&i| (y[i] - fit.predict_row(&x[i]).unwrap()).powi(2));
        squares.sum::<f64>() / test.len() as f64
    };
    let folds = Folds::shuffled(48, 0);
    let truth: Vec<f64> = folds.split(48).unwrap().into_iter().map(mean_square).collect();
    assert_digits(&model.cross_validate(&x, &y, &folds).unwrap().fold_errors, &truth, 8.0);
    let chosen = Ridge::among([2.0]).basis(terms(TERM)).fit(&x, &y).unwrap();
    assert_digits(&chosen.curve().unwrap().errors(), &[truth.iter().sum::<f64>() / 48.0], 9.0);

    let halves: Vec<bool> = (0..48).map(|i| i < 24).collect();
    let first = model.fit_groups(&x, &y, &halves).unwrap().remove(0).1.unwrap();
    assert_near(first.coefficients(), fit_to(&Vec::from_iter(0..24)).coefficients(), 1e-11);
}

#[test]
fn a_posterior_has_the_penalty_as_its_prior_precision() {
    let (x, y) = data(60);
    let (steps, term): (Vec<f64>, _) =
        (x.iter().map(|row| row[0]).collect(), Ordered { nugget: 0.5, ..TERM });
    // Each column of the prior covariance solves 3S·c = e.
    let precision = term.penalties(1).remove(0).matrix.map(|entry| 3.0 * entry);
    let inverse = Ols::new().intercept(false).fit_many(&precision, &Matrix::identity(9)).unwrap();
    let covariance = Matrix::from_fn(9, 9, |i, j| inverse[j].slopes()[i]);
    for model in
        on_each_backend(Bayesian::new().intercept(false).basis(term).noise(Noise::precision(4.0)))
    {
        let fit = model.clone().prior(Prior::isotropic(3.0)).fit(&steps, &y).unwrap();
        let truth =
            model.prior(Prior::gaussian(&[0.0; 9], &covariance).unwrap()).fit(&steps, &y).unwrap();
        assert_digits(fit.mean(), truth.mean(), 10.0);
        assert_digits(&fit.std_devs(), &truth.std_devs(), 10.0);
        assert_digits(&[fit.log_evidence()], &[truth.log_evidence()], 10.0);
    }
}

#[test]
fn a_chosen_strength_bridges_the_step_that_has_no_rows() {
    let (x, y) = data(200);
    let posterior = Bayesian::new().basis(terms(TERM)).fit(&x, &y).unwrap();
    let ridge = Ridge::auto().basis(terms(TERM)).fit(&x, &y).unwrap();
    let effects = &ridge.slopes()[1..];
    assert_near(&[effects[4]], &[(effects[3] + effects[5]) / 2.0], 1e-10);
    let [seen, unseen] = [3.0, 4.0].map(|step| posterior.predictive(&[[step, 0.0]]).unwrap()[0]);
    let (low, high) = unseen.mean_interval(0.95).unwrap();
    let truth = (4.0_f64 / 3.0).sin() + 0.3;
    assert!(low < truth && truth < high && unseen.model_variance() > 2.0 * seen.model_variance());
}

#[test]
fn a_matrix_that_is_no_penalty_is_refused() {
    let (x, y) = data(20);
    for nugget in [-0.5, -9.0] {
        let term = terms(Ordered { nugget, ..TERM });
        assert_says(
            Ridge::new(1.0).basis(term).fit(&x, &y),
            "penalty must be positive semidefinite",
        );
    }
    let term = terms(Ordered { nugget: f64::NAN, ..TERM });
    assert_says(
        Bayesian::new().basis(term).fit(&x, &y),
        "penalty[0, 0] is NaN; expected a finite number",
    );
}
