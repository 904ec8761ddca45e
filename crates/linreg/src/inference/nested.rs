//! F tests of one model within another.
//!
//! A fit keeps no rows, so it knows a column of another fit by its correlation with the target.
//! No unit or name changes that, and other columns hardly ever share it.

use linreg_core::{Dd, Error, Result, dot, times_power_of_two};

use super::Test;
use super::hypothesis::Restriction;
use crate::OlsFit;

fn refusal(reason: impl Into<String>) -> Error {
    Error::NotNested { reason: reason.into() }
}

impl OlsFit {
    /// Tests whether a `smaller` model, fitted to the same rows, does as well as this one.
    ///
    /// Each of its columns must be one of ours, or an input that we have a spline of. For models
    /// that are nested in another way, use [`f_test_unchecked`](Self::f_test_unchecked). Under a
    /// robust covariance, this is the [Wald test](Self::wald) of the columns that it lacks.
    ///
    /// # Errors
    ///
    /// [`Error::NotNested`] if it has other targets or weights, no fewer independent columns, or
    /// a column that we lack.
    pub fn f_test(&self, smaller: &Self) -> Result<Test> {
        let classical = self.compare(smaller)?;
        if smaller.has_intercept() && !self.has_intercept() {
            return Err(refusal("it has an intercept, and the larger model has none"));
        }
        let ([ours, theirs], centred) = (
            [self, smaller].map(|fit| fit.correlations(smaller.has_intercept())),
            smaller.has_intercept(),
        );
        let tolerance = 1e-10 * (self.growth() + smaller.growth());
        let (mut is_lacking, mut is_by_columns) = (vec![true; ours.len()], true);
        for (correlation, name) in theirs.iter().zip(&smaller.names()[usize::from(centred)..]) {
            let matching = || {
                (0..ours.len()).filter(|&j| (ours[j].abs() - correlation.abs()).abs() <= tolerance)
            };
            let is_namesake =
                |&j: &usize| self.names()[j + usize::from(self.has_intercept())] == *name;
            match matching()
                .find(is_namesake)
                .or_else(|| matching().find(|&j| is_lacking[j]))
                .or_else(|| matching().next())
            {
                Some(j) => is_lacking[j] = false,
                None if correlation.is_nan() || self.holds_line(name) => is_by_columns = false,
                None => {
                    let advice = "if it is a combination of them, use f_test_unchecked";
                    return Err(refusal(format!(
                        "its column {name:?} is none of the larger model's; {advice}"
                    )));
                }
            }
        }
        if self.sandwich().is_none() {
            return Ok(classical);
        }
        if !is_by_columns || smaller.has_intercept() != self.has_intercept() {
            return Err(Self::needs_restrictions());
        }
        self.checked_test(
            &(0..ours.len()).filter(|&j| is_lacking[j]).map(Restriction::zero).collect::<Vec<_>>(),
        )
    }

    /// The same, on your word that the smaller model's columns are combinations of ours.
    ///
    /// # Errors
    ///
    /// If it has other targets or weights, no fewer independent columns, or a smaller RSS; or if
    /// this fit has a robust covariance.
    pub fn f_test_unchecked(&self, smaller: &Self) -> Result<Test> {
        self.sandwich().map_or_else(|| self.compare(smaller), |_| Err(Self::needs_restrictions()))
    }

    fn needs_restrictions() -> Error {
        let problem = "needs the restrictions themselves unless the smaller model just lacks some slopes; use wald or wald_linear";
        Error::Unsuitable { argument: "a robust test", problem }
    }

    fn compare(&self, smaller: &Self) -> Result<Test> {
        let in_our_units = |squares: f64| {
            times_power_of_two(
                squares,
                2 * (self.residual_exponent() - smaller.residual_exponent()),
            )
        };
        let agree = |a: f64, b: f64| (a - b).abs() <= 1e-9 * a.abs().max(b.abs());
        let is_centred = self.has_intercept() && smaller.has_intercept();
        let is_same = self.design().tally.rows == smaller.design().tally.rows
            && agree(self.nobs(), smaller.nobs())
            && [false, is_centred].into_iter().all(|centred| {
                agree(self.target_squares(centred), in_our_units(smaller.target_squares(centred)))
            });
        let gain = in_our_units(smaller.estimate.rss) - self.estimate.rss;
        if !is_same {
            Err(refusal("it was fitted to other rows, targets or weights"))
        } else if smaller.rank() >= self.rank() {
            Err(refusal(format!(
                "its rank is {}, and the larger model's only {}",
                smaller.rank(),
                self.rank()
            )))
        } else if gain < -1e-9 * self.estimate.rss {
            Err(refusal("it fits better than the larger model"))
        } else {
            Ok(self.gain_test(gain, (self.rank() - smaller.rank()) as f64))
        }
    }

    /// What centring took from the sums, or zero if there was none or it should stay so.
    fn uncentring(&self, centred: bool) -> (f64, f64) {
        let weight = if self.has_intercept() && !centred { self.design().weight.hi } else { 0.0 };
        (weight, self.estimate.at(self.design().means.iter().copied()).hi)
    }

    fn target_squares(&self, centred: bool) -> f64 {
        let (weight, mean) = self.uncentring(centred);
        self.estimate.total + weight * mean * mean
    }

    /// Of each column with the target. NaN for a constant column, or if it cannot be told.
    fn correlations(&self, centred: bool) -> Vec<f64> {
        let (design, (weight, mean)) = (self.design(), self.uncentring(centred));
        if !design.has_feature_factor() {
            return vec![f64::NAN; design.means.len()];
        }
        let fitted = design
            .factor
            .root
            .times(&self.estimate.slopes.iter().map(|slope| slope.hi).collect::<Vec<_>>());
        let target = self.target_squares(centred);
        let correlation = |(column, own): (&[f64], &Dd)| {
            (dot(column, &fitted) + weight * own.hi * mean)
                / ((dot(column, column) + weight * own.hi * own.hi) * target).sqrt()
        };
        design.factor.root.columns().zip(&design.means).map(correlation).collect()
    }

    /// How much the rounding of the factor is magnified in those.
    fn growth(&self) -> f64 {
        let terms = self
            .design()
            .factor
            .root
            .columns()
            .zip(&self.estimate.slopes)
            .map(|(column, slope)| linreg_core::norm(column) * slope.hi.abs());
        1.0 + 1e-4 * crate::solve::ratio(terms.sum(), self.estimate.total.sqrt())
    }

    fn holds_line(&self, name: &str) -> bool {
        let options = self.options();
        let input = (0..options.inputs).find(|&input| options.names.of(input) == name);
        input.zip(options.reading.basis).is_some_and(|(input, basis)| basis.holds_line(input))
    }
}
