//! Ordinary and weighted least squares, and the inference that only they allow.

use std::f64::consts::{LN_2, TAU};

use linreg_core::Operand::Plain;
use linreg_core::{DesignMatrix, Matrix, Result, dot, norm, times_power_of_two};

use crate::distribution::TestDistribution;
use crate::job::Job;
use crate::solve::Metric;
use crate::{Direct, Estimator, Fit, Model, Predictive, check};

/// Minimises the residual sum of squares, RSS = Σ wₙ(yₙ − intercept − slopesᵀxₙ)².
///
/// ```
/// use linreg::{Ols, Weighted};
///
/// let (load, stretch) = ([1.0, 2.0, 3.0, 4.0], [2.1, 3.9, 6.2, 7.8]);
/// let fit = Ols::new().names(["load"]).fit(&load, &Weighted::counts(&stretch, &[3, 1, 1, 2]))?;
/// let (low, high) = fit.confidence_intervals(0.95)?[1];
/// assert!(low < 2.0 && 2.0 < high);
/// assert_eq!(fit.df_residual(), 5.0);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Ols = Model<LeastSquares>;

/// A fitted [`Ols`].
///
/// Vectors of statistics are in the order of [`coefficients`](Fit::coefficients). One that the
/// data leave undefined is NaN, and the printed table says why.
pub type OlsFit = Fit<LeastSquares>;

/// The [`Estimator`] of [`Ols`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeastSquares;

impl Ols {
    /// Least squares with an intercept.
    pub fn new() -> Self {
        Self::with(LeastSquares)
    }
}

impl Default for Ols {
    fn default() -> Self {
        Self::new()
    }
}

impl Estimator for LeastSquares {
    type Details = Self;

    fn fit(&self, job: &Job<'_>) -> Result<Vec<OlsFit>> {
        let fits = job.fits(job.solve(job.least_squares(), &Metric::default())?)?;
        Ok(fits.into_iter().map(|fit| fit.of(Self)).collect())
    }

    fn is_linear(&self) -> bool {
        true
    }
}

impl Direct for LeastSquares {}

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
        self.root_mean_square(self.df_residual())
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
        let n = self.nobs();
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
        2.0 * (self.rank() as f64 - self.log_likelihood())
    }

    /// ln det(ΦᵀWΦ), where Φ includes the intercept's column. −∞ if a column is aliased.
    pub fn log_determinant(&self) -> f64 {
        self.design().log_determinant()
    }

    /// The standard error of each coefficient.
    pub fn std_errors(&self) -> Vec<f64> {
        let (noise, design) = (self.noise(), self.design());
        let error = |index: usize| {
            let length = match self.slope_index(index) {
                _ if design.aliased[index] => return f64::NAN,
                Some(j) => design.factor.variances[j].sqrt(),
                None => norm(&design.lever).hypot(design.weight.hi.sqrt().recip()),
            };
            times_power_of_two(noise.0 * length, noise.1 + self.column_exponent(index))
        };
        (0..self.coefficients().len()).map(error).collect()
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
    /// distribution under [`Weighted::sigmas`](crate::Weighted::sigmas).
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

    /// The covariance of the coefficients, with a row and a column for each. It is formed on
    /// request, in O(M³) time.
    ///
    /// Above [`MAX_SHORT_SIDE`](crate::MAX_SHORT_SIDE) slopes, where a design is wide and every
    /// entry would be NaN, the matrix is empty.
    pub fn covariance(&self) -> Matrix {
        let (size, noise, design) = (self.coefficients().len(), self.noise(), self.design());
        if self.slopes().len() > crate::MAX_SHORT_SIDE {
            return Matrix::default();
        }
        let roots = design.factor.inverse_root.transpose();
        let lever: Vec<f64> = design.lever.iter().map(|entry| -entry).collect();
        let root = |index: usize| self.slope_index(index).map_or(&lever[..], |j| roots.column(j));
        Matrix::from_fn(size, size, |i, j| {
            if design.aliased[i] || design.aliased[j] {
                return f64::NAN;
            }
            let of_mean =
                if self.slope_index(i.max(j)).is_none() { 1.0 / design.weight.hi } else { 0.0 };
            let exponent = 2 * noise.1 + self.column_exponent(i) + self.column_exponent(j);
            times_power_of_two(noise.0 * noise.0 * (dot(root(i), root(j)) + of_mean), exponent)
        })
    }

    /// The classical distribution of a new observation at each row of `x`: Student's t, or
    /// normal under [`Weighted::sigmas`](crate::Weighted::sigmas). Its scale is NaN at a row
    /// that breaks a dependence among aliased columns, where the data say nothing.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        /// How many times its own rounding a row may be off a dependence.
        const LENIENCY: f64 = 16.0;
        let (design, (noise, exponent), backend) = (self.design(), self.noise(), self.solver());
        let unit_noise = Predictive::of_noise(
            times_power_of_two(noise, exponent - design.root_exponent),
            self.test_df(),
            self.design().weight_kind,
        );
        let (slopes, relations) = (self.slopes().len(), &design.dependence.relations);
        if !design.has_feature_factor() {
            return self
                .predictives(x.as_view("x")?, unit_noise, 0, |rows| vec![f64::NAN; rows.nrows()]);
        }
        let root = Matrix::from_fn(slopes + 1, slopes + 1, |i, j| match (i, j) {
            (0, 0) if self.has_intercept() => design.weight.hi.sqrt().recip(),
            (1.., 1..) => design.factor.inverse_root[(i - 1, j - 1)],
            _ => 0.0,
        });
        let mut defects = Matrix::zeros(slopes + 1, relations.len());
        for (k, relation) in relations.iter().enumerate() {
            defects[(relation.column + 1, k)] = 1.0 / relation.slack;
            relation.terms.iter().for_each(|(j, coefficient)| {
                defects[(j + 1, k)] = -coefficient.hi / relation.slack
            });
        }
        let scale = times_power_of_two(noise, exponent);
        self.predictives(x.as_view("x")?, unit_noise, root.as_slice().len(), |rows| {
            let [lengths, defects] = [&root, &defects]
                .map(|matrix| backend.product(Plain(rows), Plain(matrix)).row_lengths());
            lengths
                .iter()
                .zip(defects)
                .map(
                    |(length, defect)| {
                        if defect <= LENIENCY * length { scale * length } else { f64::NAN }
                    },
                )
                .collect()
        })
    }

    fn test_df(&self) -> f64 {
        if self.noise_is_known() { f64::INFINITY } else { self.df_residual() }
    }

    fn distribution(&self) -> TestDistribution {
        TestDistribution::new(self.test_df())
    }

    /// The noise of a row of scaled weight 1, as a number and a power of two, so that no
    /// intermediate result overflows.
    fn noise(&self) -> (f64, i32) {
        match self.df_residual() {
            _ if self.noise_is_known() => (1.0, self.design().root_exponent),
            0.0 => (f64::NAN, 0),
            df => (self.estimate.rss.sqrt() / df.sqrt(), -self.estimate.exponent),
        }
    }

    fn slope_index(&self, coefficient: usize) -> Option<usize> {
        coefficient.checked_sub(usize::from(self.has_intercept()))
    }

    fn column_exponent(&self, coefficient: usize) -> i32 {
        self.slope_index(coefficient).map_or(0, |j| self.design().exponents[j])
    }
}
