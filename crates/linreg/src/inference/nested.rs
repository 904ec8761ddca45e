//! F tests of one model within another.
//!
//! A fit keeps no rows, so it knows a column of another fit by its correlation with the target.
//! No unit or name changes that, and other columns hardly ever share it.

use linreg_core::{Error, Matrix, Result, dot, norm, times_power_of_two};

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
        let (centred, first) = (smaller.has_intercept(), usize::from(self.has_intercept()));
        let [ours, theirs] = [self, smaller].map(|fit| fit.correlations(centred));
        let tolerance = 1e-10 * (self.growth() + smaller.growth());
        let (mut is_lacking, mut is_by_columns) = (vec![true; ours.len()], true);
        // Indicators can tie, and then only a name that the caller gave tells them apart.
        let are_named = [self, smaller].iter().all(|fit| fit.options().names.0.is_some());
        let lines = std::cell::LazyCell::new(|| self.lines());
        for (correlation, name) in theirs.iter().zip(&smaller.names()[usize::from(centred)..]) {
            let agrees = |ours: f64| (ours.abs() - correlation.abs()).abs() <= tolerance;
            let matching: Vec<usize> = (0..ours.len()).filter(|&j| agrees(ours[j])).collect();
            let namesake =
                matching.iter().find(|&&j| are_named && self.names()[first + j] == *name);
            match (namesake, &matching[..]) {
                (Some(&j), _) | (None, &[j]) => is_lacking[j] = false,
                (None, [])
                    if !(correlation.is_nan() || centred && lines.iter().copied().any(agrees)) =>
                {
                    let advice = "if it is a combination of them, use f_test_unchecked";
                    return Err(refusal(format!(
                        "its column {name:?} is none of the larger model's; {advice}"
                    )));
                }
                _ => is_by_columns = false,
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

    /// The factor, with each dependent column made of those that it depends on.
    fn whole_root(&self) -> Matrix {
        let mut root = self.design().factor.root.clone();
        for relation in &self.design().dependence.relations {
            let column = combined(&root, relation.terms.iter().map(|&(k, share)| (k, share.hi)));
            root.column_mut(relation.column).copy_from_slice(&column);
        }
        root
    }

    /// Gives the correlation with the target of a column that has this part in the factor, and
    /// this mean.
    fn correlator(&self, root: &Matrix, centred: bool) -> impl Fn(&[f64], f64) -> f64 + use<> {
        let ((weight, mean), target) = (self.uncentring(centred), self.target_squares(centred));
        let fitted = combined(root, self.estimate.slopes.iter().map(|slope| slope.hi).enumerate());
        move |column, own| {
            (dot(column, &fitted) + weight * own * mean)
                / ((dot(column, column) + weight * own * own) * target).sqrt()
        }
    }

    /// Of each column with the target. NaN for a constant column, or if it cannot be told.
    fn correlations(&self, centred: bool) -> Vec<f64> {
        let means = &self.design().means;
        if !self.design().has_feature_factor() {
            return vec![f64::NAN; means.len()];
        }
        let root = self.whole_root();
        let correlation = self.correlator(&root, centred);
        root.columns().zip(means).map(|(column, mean)| correlation(column, mean.hi)).collect()
    }

    /// The same of each input that we have only as a combination of columns, as in a spline.
    fn lines(&self) -> Vec<f64> {
        let (options, exponents) = (self.options(), &self.design().exponents);
        let Some(basis) = options.reading.basis.filter(|_| self.design().has_feature_factor())
        else {
            return Vec::new();
        };
        let root = self.whole_root();
        let correlation = self.correlator(&root, true);
        let of_line = |line: Vec<(usize, f64)>| {
            let scaled = |(j, weight): (usize, f64)| (j, times_power_of_two(weight, -exponents[j]));
            let column = combined(&root, line.into_iter().map(scaled));
            let length = norm(&column);
            let column: Vec<f64> = column.iter().map(|entry| entry / length).collect();
            correlation(&column, 0.0)
        };
        (0..options.inputs).filter_map(|input| basis.line(input)).map(of_line).collect()
    }

    /// How much the rounding of the factor is magnified in those.
    fn growth(&self) -> f64 {
        let terms = self
            .design()
            .factor
            .root
            .columns()
            .zip(&self.estimate.slopes)
            .map(|(column, slope)| norm(column) * slope.hi.abs());
        1.0 + 1e-4 * crate::solve::ratio(terms.sum(), self.estimate.total.sqrt())
    }
}

fn combined(matrix: &Matrix, terms: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
    let mut weights = vec![0.0; matrix.ncols()];
    terms.for_each(|(j, weight)| weights[j] = weight);
    matrix.times(&weights)
}
