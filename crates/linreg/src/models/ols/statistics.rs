//! The standard errors, intervals and criteria of a least-squares fit.

use std::f64::consts::{LN_2, TAU};

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{DesignMatrix, Matrix, Result, WeightKind, dot, norm};
use linreg_engine::dense::Engine;
use linreg_engine::num::times_power_of_two;

use super::OlsFit;
use crate::check;
use crate::distribution::{Predictive, TestDistribution};
use crate::inference::Sandwich;
use crate::limits::MAX_SHORT_SIDE;

impl OlsFit {
    /// The number of independent columns, counting the intercept.
    pub fn rank(&self) -> usize {
        self.design().rank + usize::from(self.has_intercept())
    }

    /// The coefficients that take part in a dependence among the columns, and so are not
    /// determined by the data.
    pub fn aliased(&self) -> Vec<&str> {
        self.aliased_names()
    }

    /// [`nobs`](Self::nobs) less [`rank`](Self::rank), or zero.
    pub fn df_residual(&self) -> f64 {
        (self.nobs() - self.rank() as f64).max(0.0)
    }

    /// √(RSS / degrees of freedom): the estimate of the noise of a row of weight 1.
    pub fn residual_std_error(&self) -> f64 {
        self.root_mean_square(self.df_residual() * self.design().tally.retention())
    }

    /// R², adjusted for the degrees of freedom used.
    pub fn adj_r_squared(&self) -> f64 {
        let df_total = self.nobs() - f64::from(self.has_intercept());
        if self.df_residual() > 0.0 {
            1.0 - self.estimate.unexplained() * df_total / self.df_residual()
        } else {
            f64::NAN
        }
    }

    /// The Gaussian log-likelihood at the maximum-likelihood [noise](Self::noise_precision).
    /// Precision weights and sigmas add ½Σ ln wₙ.
    pub fn log_likelihood(&self) -> f64 {
        let n = self.design().tally.observations;
        let misfit = if self.noise_is_known() {
            self.rss()
        } else {
            n * (1.0 + (self.estimate.rss / n).ln()
                - 2.0 * f64::from(self.residual_exponent()) * LN_2)
        };
        (self.design().tally.log_precision - n * TAU.ln() - misfit) / 2.0
    }

    /// Akaike's criterion, −2·log-likelihood + 2·rank.
    pub fn aic(&self) -> f64 {
        2.0 * self.rank() as f64 + self.deviance()
    }

    /// Schwarz's Bayesian criterion, −2·log-likelihood + rank·ln N.
    pub fn bic(&self) -> f64 {
        self.rank() as f64 * self.nobs().ln() + self.deviance()
    }

    /// −2·log-likelihood, as of the effective number of rows if some are partly forgotten.
    fn deviance(&self) -> f64 {
        -2.0 * self.log_likelihood() / self.design().tally.retention()
    }

    /// ln det(ΦᵀWΦ), where Φ includes the intercept's column. −∞ if a column is aliased.
    pub fn log_determinant(&self) -> f64 {
        self.design().log_determinant()
    }

    /// The standard error of each coefficient.
    pub fn std_errors(&self) -> Vec<f64> {
        let (noise, design) = (self.noise(), self.design());
        let robust = self.robustly(Sandwich::deviations);
        let error = |index: usize| {
            let length = match self.slope_index(index) {
                _ if design.aliased[index] => return f64::NAN,
                _ if let Some(deviations) = &robust => deviations[index],
                Some(j) => design.factor.variances[j].sqrt(),
                None => norm(&design.whitened_means).hypot(design.weight.hi.sqrt().recip()),
            };
            times_power_of_two(noise.0 * length, noise.1 + self.column_exponent(index))
        };
        (0..self.coefficients().len()).map(error).collect()
    }

    /// The standard error of the coefficient of this name, if there is one.
    pub fn std_error(&self, name: &str) -> Option<f64> {
        self.position(name).map(|index| self.std_errors()[index])
    }

    /// Each coefficient over its standard error.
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
        let distribution = self.distribution();
        self.t_values().into_iter().map(|t| distribution.two_sided_p(t)).collect()
    }

    /// The interval (low, high) that covers each coefficient with probability `level`.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) unless `level` is strictly between 0 and 1.
    pub fn confidence_intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        check::probability("level", level)?;
        let critical = self.distribution().critical_value(level);
        let around =
            |(value, error): (&f64, f64)| (value - critical * error, value + critical * error);
        Ok(self.coefficients().iter().zip(self.std_errors()).map(around).collect())
    }

    /// The same for the coefficient of this name.
    ///
    /// # Errors
    ///
    /// As for [`confidence_intervals`](Self::confidence_intervals), or if there is no such name.
    pub fn confidence_interval(&self, name: &str, level: f64) -> Result<(f64, f64)> {
        Ok(self.confidence_intervals(level)?
            [self.position(name).ok_or_else(|| self.unknown(name))?])
    }

    /// The covariance of the coefficients, with a row and a column for each. It is formed on
    /// request, in O(M³) time.
    ///
    /// Above [`MAX_SHORT_SIDE`](crate::MAX_SHORT_SIDE) slopes, where a design is wide and every
    /// entry would be NaN, the matrix is empty.
    pub fn covariance(&self) -> Matrix {
        let (size, noise, design) = (self.coefficients().len(), self.noise(), self.design());
        if self.slopes().len() > MAX_SHORT_SIDE {
            return Matrix::default();
        }
        let (robust, roots) =
            (self.robustly(Sandwich::among), design.factor.inverse_root.transpose());
        let whitened_means: Vec<f64> = design.whitened_means.iter().map(|entry| -entry).collect();
        let root =
            |index: usize| self.slope_index(index).map_or(&whitened_means[..], |j| roots.column(j));
        Matrix::from_fn(size, size, |i, j| {
            if design.aliased[i] || design.aliased[j] {
                return f64::NAN;
            }
            let of_mean =
                if self.slope_index(i.max(j)).is_none() { 1.0 / design.weight.hi } else { 0.0 };
            let exponent = 2 * noise.1 + self.column_exponent(i) + self.column_exponent(j);
            let product = robust
                .as_ref()
                .map_or_else(|| dot(root(i), root(j)) + of_mean, |robust| robust[(i, j)]);
            times_power_of_two(noise.0 * noise.0 * product, exponent)
        })
    }

    /// The distribution of a new observation at each row of `x`: Student's t, or
    /// normal under [`Weighted::sigmas`](crate::Weighted::sigmas). Its scale is NaN at a row
    /// that breaks a dependence among aliased columns, where the data say nothing. Under a
    /// robust covariance, the part from the model follows that, and the noise is the average.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        /// How many times its own rounding a row may be off a dependence.
        const LENIENCY: f64 = 16.0;
        let (design, (noise, exponent), backend) = (self.design(), self.noise(), self.solver());
        let unit_noise =
            Predictive::of_noise(self.unit_noise(), self.test_df(), self.design().weight_kind);
        let (slopes, relations) = (self.slopes().len(), &design.dependence.relations);
        if !design.has_feature_factor() {
            return self.predictives(x.lend("x")?.view(), unit_noise, 0, |rows| {
                vec![f64::NAN; rows.nrows()]
            });
        }
        // The rows come centred, so only the first direction moves their level.
        let mut root = design.directions().map(|entry| entry.hi);
        (usize::from(self.has_intercept())..root.ncols()).for_each(|k| root[(0, k)] = 0.0);
        let mut defects = Matrix::zeros(slopes + 1, relations.len());
        for (k, relation) in relations.iter().enumerate() {
            defects[(relation.column + 1, k)] = 1.0 / relation.slack;
            relation.terms.iter().for_each(|(j, coefficient)| {
                defects[(j + 1, k)] = -coefficient.hi / relation.slack
            });
        }
        let scale = times_power_of_two(noise, exponent);
        self.predictives(x.lend("x")?.view(), unit_noise, root.as_slice().len(), |rows| {
            let [lengths, defects] = [&root, &defects].map(|matrix| {
                self.engine().isa.row_lengths(&backend.product(Plain(rows), Plain(matrix)))
            });
            let robust = self.sandwich().map(|sandwich| {
                sandwich.deviations(
                    &backend.product(Transposed(&root), Transposed(rows)),
                    self.engine(),
                )
            });
            let spreads = robust.as_ref().unwrap_or(&lengths);
            let scale = |i: usize| {
                if defects[i] <= LENIENCY * lengths[i] { scale * spreads[i] } else { f64::NAN }
            };
            (0..lengths.len()).map(scale).collect()
        })
    }

    pub(crate) fn sandwich(&self) -> Option<&Sandwich> {
        self.estimator.sandwich.as_deref()
    }

    /// What the robust covariance, if there is one, makes of the coefficients.
    fn robustly<T>(&self, make: impl Fn(&Sandwich, &Matrix, &Engine) -> T) -> Option<T> {
        let sandwich = self.sandwich().filter(|_| self.design().has_feature_factor())?;
        Some(make(sandwich, &self.design().coefficient_combinations(), self.engine()))
    }

    /// The degrees of freedom of tests and intervals: [`df_residual`](Self::df_residual), or the
    /// number of clusters less 1, or infinity for classical errors with known noise.
    pub fn test_df(&self) -> f64 {
        let classical = if self.noise_is_known() { f64::INFINITY } else { self.df_residual() };
        self.sandwich().map_or(classical, |sandwich| sandwich.df)
    }

    fn distribution(&self) -> TestDistribution {
        TestDistribution::new(self.test_df())
    }

    /// What multiplies a length to give a standard error, as a number and a power of two, so that
    /// no intermediate result overflows.
    fn noise(&self) -> (f64, i32) {
        match self.df_residual() {
            _ if self.sandwich().is_some() => (1.0, -self.estimate.exponent),
            _ if self.noise_is_known() => {
                (self.design().tally.retention().sqrt(), self.design().root_exponent)
            }
            0.0 => (f64::NAN, 0),
            df => (self.estimate.rss.sqrt() / df.sqrt(), -self.estimate.exponent),
        }
    }

    /// The same, in the units of the scaled residuals.
    pub(crate) fn scaled_noise(&self) -> f64 {
        let (noise, exponent) = self.noise();
        times_power_of_two(noise, exponent + self.estimate.exponent)
    }

    /// The noise of a new row of weight 1. Sampling weights say nothing of a row's noise.
    fn unit_noise(&self) -> f64 {
        let design = self.design();
        match design.weight_kind {
            Some(WeightKind::Sigmas) => 1.0,
            Some(WeightKind::Sampling) => {
                self.residual_std_error()
                    * times_power_of_two(
                        (self.nobs() / design.weight.hi).sqrt(),
                        design.root_exponent,
                    )
            }
            _ => self.residual_std_error(),
        }
    }

    fn slope_index(&self, coefficient: usize) -> Option<usize> {
        coefficient.checked_sub(usize::from(self.has_intercept()))
    }

    pub(crate) fn column_exponent(&self, coefficient: usize) -> i32 {
        self.slope_index(coefficient).map_or(0, |j| self.design().exponents[j])
    }
}
