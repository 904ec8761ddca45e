//! The results of cross-validation.

use std::fmt::{self, Display, Formatter};

use super::held_out::Misfit;
use crate::text::number;

/// A cross-validated mean squared error, weighted if the targets are. For an
/// [`MEstimator`](crate::MEstimator), it is the mean loss.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The error over all held-out rows: the mean of the folds' errors, weighted by total weight.
    pub error: f64,
    /// The standard error of `error`, from the variation between folds, or between rows under
    /// leave-one-out. NaN for a single fold, and for generalised cross-validation.
    pub std_error: f64,
    /// The error of each fold, if there are folds.
    pub fold_errors: Vec<f64>,
    /// The square roots of `error` and `std_error`, which stay in range even if those do not.
    pub(crate) roots: (f64, f64),
}

impl Score {
    /// A score from an error and its standard error, both in multiples of `unit` squared.
    pub(crate) fn new(error: f64, std_error: f64, unit: f64) -> Self {
        let roots = (error.sqrt() * unit, std_error.sqrt() * unit);
        Self {
            error: error * unit * unit,
            std_error: std_error * unit * unit,
            fold_errors: Vec::new(),
            roots,
        }
    }

    pub(crate) fn of_folds(folds: &[Misfit]) -> Self {
        let largest =
            |of: fn(&Misfit) -> f64| folds.iter().map(of).fold(f64::MIN_POSITIVE, f64::max);
        let (unit, heaviest) = (largest(|fold| fold.rms), largest(|fold| fold.root_weight));
        let mean = |of: &dyn Fn(f64) -> f64| {
            let weight = |fold: &Misfit| (fold.root_weight / heaviest).powi(2);
            let sum: f64 =
                folds.iter().map(|fold| weight(fold) * of((fold.rms / unit).powi(2))).sum();
            sum / folds.iter().map(weight).sum::<f64>()
        };
        let error = mean(&|error| error);
        let variance = mean(&|own| (own - error).powi(2)) / (folds.len() - 1) as f64;
        Self {
            fold_errors: folds.iter().map(|fold| fold.rms * fold.rms).collect(),
            ..Self::new(error, variance.sqrt(), unit)
        }
    }

    /// The square root of the error, or infinity if the error is undefined.
    pub(crate) fn rms(&self) -> f64 {
        if self.roots.0.is_nan() { f64::INFINITY } else { self.roots.0 }
    }
}

/// The cross-validated error at each λ that was tried. Printing it gives a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pub(crate) lambdas: Vec<f64>,
    pub(crate) scores: Vec<Score>,
}

impl Curve {
    /// The values of λ: in the order given, or from the largest down if the library chose them.
    pub fn lambdas(&self) -> &[f64] {
        &self.lambdas
    }

    /// The score of each λ.
    pub fn scores(&self) -> &[Score] {
        &self.scores
    }

    /// The mean squared error of each λ.
    pub fn errors(&self) -> Vec<f64> {
        self.scores.iter().map(|score| score.error).collect()
    }

    /// The standard error of the mean squared error at each λ.
    pub fn std_errors(&self) -> Vec<f64> {
        self.scores.iter().map(|score| score.std_error).collect()
    }

    /// The λ with the lowest error. A tie goes to the largest λ.
    pub fn best(&self) -> f64 {
        self.lambdas[self.best_index()]
    }

    /// The largest λ whose error is within one standard error of the lowest error.
    pub fn one_standard_error(&self) -> f64 {
        let (error, std_error) = self.scores[self.best_index()].roots;
        let within = self
            .lambdas
            .iter()
            .zip(&self.scores)
            .filter(|(_, score)| score.rms() <= error.hypot(std_error));
        within.map(|(&lambda, _)| lambda).fold(self.best(), f64::max)
    }

    pub(crate) fn best_index(&self) -> usize {
        let order = |&a: &usize, &b: &usize| {
            self.scores[a]
                .rms()
                .total_cmp(&self.scores[b].rms())
                .then(self.lambdas[b].total_cmp(&self.lambdas[a]))
        };
        (0..self.lambdas.len()).min_by(order).unwrap_or(0)
    }
}

impl Display for Curve {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (best, simplest) = (self.best(), self.one_standard_error());
        write!(f, "{:>12}{:>14}{:>12}", "λ", "error", "std error")?;
        for (&lambda, score) in self.lambdas.iter().zip(&self.scores) {
            let mark = if lambda == best {
                "  best"
            } else if lambda == simplest {
                "  within one standard error"
            } else {
                ""
            };
            write!(
                f,
                "\n{:>12}{:>14}{:>12}{mark}",
                number(lambda, 4),
                number(score.error, 6),
                number(score.std_error, 3)
            )?;
        }
        Ok(())
    }
}
