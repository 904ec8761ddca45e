//! The standard errors of coefficients, and the intervals and p-values that follow from them.

use linreg_core::{Matrix, Result, dot, norm};
use linreg_engine::dense::Engine;
use linreg_engine::num::Unit;
use linreg_engine::solve::{Estimate, Factorization};

use super::sandwich::Sandwich;
use crate::distribution::TestDistribution;
use crate::fit::Fit;
use crate::sealed::Sealed;
use crate::{check, limits};

/// The details of a [`Fit`] that has standard errors and Wald tests.
pub trait Inferential: Sealed + Sized {
    #[doc(hidden)]
    fn inference(fit: &Fit<Self>) -> Inference<'_>;

    /// The indices of the coefficients that run to infinity.
    #[doc(hidden)]
    fn infinite(_fit: &Fit<Self>) -> &[usize] {
        &[]
    }
}

/// What standard errors and tests need of a fit: its estimate, factorization and noise model.
#[derive(Clone, Copy)]
pub struct Inference<'a> {
    /// The estimate, in the scaled units of `factorization`.
    pub(crate) estimate: &'a Estimate,
    /// The factored Hessian, whose inverse is the covariance for a noise variance of 1.
    pub(crate) factorization: &'a Factorization,
    pub(crate) noise: NoiseModel<'a>,
}

/// What is known of the noise.
#[derive(Clone, Copy)]
pub(crate) enum NoiseModel<'a> {
    /// A row of weight 1 has this variance.
    Known(f64),
    /// Rows of equal weight have equal variance, which the residual sum of squares estimates.
    Pooled,
    Robust(&'a Sandwich),
}

impl<'a> Inference<'a> {
    pub(crate) fn sandwich(self) -> Option<&'a Sandwich> {
        if let NoiseModel::Robust(sandwich) = self.noise { Some(sandwich) } else { None }
    }

    fn df_residual(self) -> f64 {
        (self.factorization.sample.tally.effective() - self.factorization.parameters() as f64)
            .max(0.0)
    }

    pub(crate) fn df(self) -> f64 {
        match self.noise {
            NoiseModel::Known(_) => f64::INFINITY,
            NoiseModel::Pooled => self.df_residual(),
            NoiseModel::Robust(sandwich) => sandwich.df,
        }
    }

    /// The factor that turns a whitened length into a standard error. Its unit is returned
    /// separately, so that no intermediate result overflows.
    pub(crate) fn scale(self) -> (f64, Unit) {
        let Self { estimate, factorization: Factorization { sample, .. }, .. } = self;
        match (self.noise, self.df_residual()) {
            (NoiseModel::Robust(_), _) => (1.0, estimate.unit()),
            (NoiseModel::Known(variance), _) => {
                ((variance * sample.tally.retention()).sqrt(), Unit::ONE / sample.root_unit())
            }
            (NoiseModel::Pooled, 0.0) => (f64::NAN, Unit::ONE),
            (NoiseModel::Pooled, df) => (estimate.rss.sqrt() / df.sqrt(), estimate.unit()),
        }
    }

    /// Applies `make` to the sandwich and the whitened coefficients, if the covariance is robust.
    fn with_sandwich<T>(
        self,
        engine: &Engine,
        make: impl Fn(&Sandwich, &Matrix, &Engine) -> T,
    ) -> Option<T> {
        let sandwich = self.sandwich().filter(|_| self.factorization.has_feature_factor())?;
        Some(make(sandwich, &self.factorization.coefficient_combinations(), engine))
    }

    fn std_errors(self, engine: &Engine) -> Vec<f64> {
        let ((scale, unit), factorization) = (self.scale(), self.factorization);
        let robust = self.with_sandwich(engine, Sandwich::deviations);
        let first_slope = usize::from(factorization.sample.has_intercept());
        let error = |index: usize| {
            let length = match index.checked_sub(first_slope) {
                _ if factorization.aliased[index] => return f64::NAN,
                _ if let Some(deviations) = &robust => deviations[index],
                Some(j) => factorization.factor.variances[j].sqrt(),
                None => norm(&factorization.whitened_means)
                    .hypot(factorization.sample.weight.hi.sqrt().recip()),
            };
            scale * length * (unit / factorization.sample.column_unit(index))
        };
        (0..first_slope + factorization.sample.means.len()).map(error).collect()
    }

    fn covariance(self, engine: &Engine) -> Matrix {
        let ((scale, unit), factorization) = (self.scale(), self.factorization);
        let (robust, roots) = (
            self.with_sandwich(engine, Sandwich::among),
            factorization.factor.inverse_root.transpose(),
        );
        let first_slope = usize::from(factorization.sample.has_intercept());
        let of_intercept: Vec<f64> =
            factorization.whitened_means.iter().map(|entry| -entry).collect();
        let root = |index: usize| {
            index.checked_sub(first_slope).map_or(&of_intercept[..], |j| roots.column(j))
        };
        let size = first_slope + factorization.sample.means.len();
        Matrix::from_fn(size, size, |i, j| {
            if factorization.aliased[i] || factorization.aliased[j] {
                return f64::NAN;
            }
            let of_mean =
                if i.max(j) < first_slope { 1.0 / factorization.sample.weight.hi } else { 0.0 };
            let product = robust
                .as_ref()
                .map_or_else(|| dot(root(i), root(j)) + of_mean, |robust| robust[(i, j)]);
            scale
                * scale
                * product
                * (unit.squared()
                    / factorization.sample.column_unit(i)
                    / factorization.sample.column_unit(j))
        })
    }
}

impl<E: Inferential> Fit<E> {
    pub(crate) fn inference(&self) -> Inference<'_> {
        E::inference(self)
    }

    /// The number of independent columns, counting the intercept.
    pub fn rank(&self) -> usize {
        self.inference().factorization.parameters()
    }

    /// The names of the coefficients that the data do not determine, because their columns take
    /// part in a linear dependence.
    pub fn aliased(&self) -> Vec<&str> {
        self.predictor.aliased_names()
    }

    /// The residual degrees of freedom: [`nobs`](Self::nobs) − [`rank`](Self::rank), at least zero.
    pub fn df_residual(&self) -> f64 {
        self.inference().df_residual()
    }

    /// The degrees of freedom of tests and intervals: [`df_residual`](Self::df_residual), or the
    /// number of clusters less 1, or infinity for classical errors with known noise.
    pub fn test_df(&self) -> f64 {
        self.inference().df()
    }

    /// The standard error of each coefficient.
    pub fn std_errors(&self) -> Vec<f64> {
        self.inference().std_errors(self.engine())
    }

    /// The standard error of the coefficient of this name, if there is one.
    pub fn std_error(&self, name: &str) -> Option<f64> {
        self.predictor.position(name).map(|index| self.std_errors()[index])
    }

    /// The t statistics: each coefficient divided by its standard error.
    pub fn t_values(&self) -> Vec<f64> {
        self.coefficients()
            .iter()
            .zip(self.std_errors())
            .map(|(value, error)| value / error)
            .collect()
    }

    /// Two-sided p-values for each coefficient being zero: from Student's t, or from the normal
    /// distribution for classical errors under [`Weighted::sigmas`](crate::Weighted::sigmas).
    pub fn p_values(&self) -> Vec<f64> {
        let distribution = TestDistribution::new(self.test_df());
        self.t_values().into_iter().map(|t| distribution.two_sided_p(t)).collect()
    }

    /// The confidence interval (low, high) of each coefficient, at a `level` such as 0.95.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) unless `level` is strictly between 0 and 1.
    pub fn confidence_intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        check::probability("level", level)?;
        let critical = TestDistribution::new(self.test_df()).critical_value(level);
        let around =
            |(value, error): (&f64, f64)| (value - critical * error, value + critical * error);
        Ok(self.coefficients().iter().zip(self.std_errors()).map(around).collect())
    }

    /// The [confidence interval](Self::confidence_intervals) of the coefficient of this name.
    ///
    /// # Errors
    ///
    /// As for [`confidence_intervals`](Self::confidence_intervals), or if there is no such name.
    pub fn confidence_interval(&self, name: &str, level: f64) -> Result<(f64, f64)> {
        Ok(self.confidence_intervals(level)?
            [self.predictor.position(name).ok_or_else(|| self.predictor.unknown(name))?])
    }

    /// The covariance of the coefficients, or an empty matrix where
    /// [`try_covariance`](Self::try_covariance) fails.
    pub fn covariance(&self) -> Matrix {
        self.try_covariance().unwrap_or_default()
    }

    /// The covariance of the coefficients, with a row and a column for each. It is formed on request,
    /// in O(M³) time.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`](crate::Error::TooLarge) above [`MAX_SHORT_SIDE`](crate::MAX_SHORT_SIDE) slopes.
    pub fn try_covariance(&self) -> Result<Matrix> {
        limits::check_covariance(self.slopes().len())?;
        Ok(self.inference().covariance(self.engine()))
    }
}
