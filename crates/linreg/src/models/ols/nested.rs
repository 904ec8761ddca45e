//! F tests of one model within another.

use linreg_core::{Error, Result};

use super::OlsFit;
use super::fingerprint::{ColumnMatcher, Fingerprint};
use crate::inference::{Restriction, Test};

fn refusal(reason: impl Into<String>) -> Error {
    Error::NotNested { reason: reason.into() }
}

impl OlsFit {
    /// The F test of whether a `smaller` model, fitted to the same rows, does as well as this one.
    ///
    /// Each column of `smaller` must be a column of this model, a reference level of one of its
    /// factors, or the input of one of its splines. For models that are nested in another way, use
    /// [`f_test_unchecked`](Self::f_test_unchecked). Under a robust covariance, this is the [Wald
    /// test](Self::wald) of the columns that `smaller` lacks, as far as they are estimable.
    ///
    /// # Errors
    ///
    /// [`Error::NotNested`] if `smaller` has other targets or weights, no fewer independent
    /// columns, or a column that this model lacks.
    pub fn f_test(&self, smaller: &Self) -> Result<Test> {
        let classical = self.compare(smaller)?;
        if smaller.has_intercept() && !self.has_intercept() {
            return Err(refusal("it has an intercept, and the larger model has none"));
        }
        let is_shared = self.shared_slopes(smaller)?;
        if self.sandwich().is_none() {
            return Ok(classical);
        }
        let is_shared = is_shared.filter(|_| smaller.has_intercept() == self.has_intercept());
        let lacking = (1..)
            .zip(is_shared.ok_or_else(Self::needs_restrictions)?)
            .filter(|(_, is_shared)| !is_shared);
        self.test_of_estimable_part(lacking.map(|(index, _)| Restriction::zero(index)).collect())
    }

    /// Whether `smaller` has each of this fit's slopes, or `None` if it is nested in another way.
    fn shared_slopes(&self, smaller: &Self) -> Result<Option<Vec<bool>>> {
        let is_centred = smaller.has_intercept();
        let likeness = ColumnMatcher::between(self, smaller);
        let [ours, theirs] = [self, smaller].map(|fit| fit.fingerprints(is_centred));
        let implied = std::cell::LazyCell::new(|| {
            let lines = if is_centred { self.fingerprints_of_lines() } else { Vec::new() };
            [lines, self.fingerprints_of_references(is_centred)].concat()
        });
        let are_named = [self, smaller].iter().all(|fit| fit.options().names.0.is_some());
        let names = &self.names()[usize::from(self.has_intercept())..];

        let (mut is_shared, mut is_by_columns) = (vec![false; ours.len()], true);
        for (column, name) in theirs.iter().zip(&smaller.names()[usize::from(is_centred)..]) {
            let agrees = |own: &Fingerprint| likeness.agree(own, column);
            let matching: Vec<usize> = (0..ours.len()).filter(|&j| agrees(&ours[j])).collect();
            let namesake = matching.iter().find(|&&j| are_named && names[j] == *name);
            let is_sure = |&j: &usize| {
                likeness.is_conclusive(column)
                    || (!(are_named && column.is_unsampled)
                        && ours[j].is_unlike_the_rest(&ours)
                        && ours[j].has_offset_of(column))
            };
            match (namesake, matching.iter().find(|j| is_sure(j))) {
                // Among identical columns, any one stands for all.
                (Some(&j), _) | (None, Some(&j)) => is_shared[j] = true,
                // A constant column is within the intercept, or is zero.
                _ if column.is_constant() => {}
                _ if implied.iter().any(agrees) => is_by_columns = false,
                _ if matching.is_empty() => {
                    let advice = "if it is a combination of them, use f_test_unchecked";
                    return Err(refusal(format!(
                        "its column {name:?} is none of the larger model's; {advice}"
                    )));
                }
                _ => {
                    let advice =
                        "give the columns that they share the same names, or use f_test_unchecked";
                    return Err(refusal(format!(
                        "its column {name:?} cannot be told from others of the larger model; \
                         {advice}"
                    )));
                }
            }
        }
        Ok((is_by_columns && self.factorization().has_feature_factor()).then_some(is_shared))
    }

    /// The nested F test, without checking that the columns of `smaller` lie in this model's span.
    ///
    /// # Errors
    ///
    /// If `smaller` has other targets or weights, no fewer independent columns, or a smaller RSS;
    /// or if this fit has a robust covariance.
    pub fn f_test_unchecked(&self, smaller: &Self) -> Result<Test> {
        self.sandwich().map_or_else(|| self.compare(smaller), |_| Err(Self::needs_restrictions()))
    }

    fn needs_restrictions() -> Error {
        let problem = "needs the restrictions themselves unless the smaller model just lacks some \
                       slopes; use wald or wald_linear";
        Error::Unsuitable { argument: "a robust test", problem }
    }

    fn compare(&self, smaller: &Self) -> Result<Test> {
        let in_our_units =
            |squares: f64| squares * (smaller.residual_unit() / self.residual_unit()).squared();
        let agree = |a: f64, b: f64| (a - b).abs() <= 1e-9 * a.abs().max(b.abs());
        let is_centred = self.has_intercept() && smaller.has_intercept();
        let is_same = self.sample().tally.rows == smaller.sample().tally.rows
            && agree(self.nobs(), smaller.nobs())
            && [false, is_centred].into_iter().all(|centred| {
                agree(self.target_squares(centred), in_our_units(smaller.target_squares(centred)))
            });
        let gain = in_our_units(smaller.estimate().rss) - self.estimate().rss;
        if !is_same {
            Err(refusal("it was fitted to other rows, targets or weights"))
        } else if smaller.rank() >= self.rank() {
            Err(refusal(format!(
                "its rank is {}, and the larger model's only {}",
                smaller.rank(),
                self.rank()
            )))
        } else if gain < -1e-9 * self.estimate().rss {
            Err(refusal("it fits better than the larger model"))
        } else {
            Ok(self.inference().gain_test(gain, (self.rank() - smaller.rank()) as f64))
        }
    }
}
