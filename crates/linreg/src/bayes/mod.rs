//! Bayesian linear regression, after Bishop's *Pattern Recognition and Machine Learning*,
//! sections 3.3 to 3.5.
//!
//! Like `solve`, all of this works in scaled units. Coefficient 0 always belongs to a column of
//! ones, whether or not the model has an intercept.

mod ard;
mod assumptions;
mod comparison;
mod conditional;
mod divergence;
mod evidence;
mod inference;
mod likelihood;
mod mixture;
mod observations;
mod posterior;
mod prediction;
mod sampling;
mod spectrum;

use linreg_core::{DesignMatrix, Error, MatrixView, Observed, Result, Target};

pub(crate) use self::assumptions::NoiseKind;
pub use self::assumptions::{Assumptions, Noise, Prior};
pub use self::comparison::Comparison;
pub use self::mixture::Mixture;
use self::observations::Observations;
pub use self::posterior::{Belief, EvidenceParts, Posterior};
use crate::{Fits, Model, limits};

/// Bayesian linear regression: a Gaussian prior on the coefficients, and Gaussian noise.
///
/// By default the intercept is free, the standardised slopes have the prior precision α, and α
/// and the noise precision β maximise the evidence.
///
/// ```
/// use linreg::{Bayesian, Noise, Prior};
///
/// let mut posterior = Bayesian::new()
///     .prior(Prior::isotropic(2.0))
///     .noise(Noise::precision(25.0))
///     .penalize_intercept(true)
///     .start(1)?;
/// let before = posterior.predictive(&[0.5])?[0].variance();
/// posterior.update(&[-0.7, 0.1, 0.9], &[-0.6, -0.3, 0.2])?;
/// assert!(posterior.predictive(&[0.5])?[0].variance() < before);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Bayesian = Model<Assumptions>;

impl Default for Bayesian {
    fn default() -> Self {
        Self::new()
    }
}

impl Bayesian {
    /// The model whose α and β maximise the evidence.
    pub fn new() -> Self {
        Self::with(Assumptions::default())
    }

    /// Sets the prior on the coefficients.
    pub fn prior(mut self, prior: Prior) -> Self {
        self.estimator.prior = prior;
        self
    }

    /// Says what is known of the noise.
    pub fn noise(mut self, noise: Noise) -> Self {
        self.estimator.noise = noise;
        self
    }

    /// Gives the intercept the same prior as a slope, as textbooks do. Otherwise it has a flat
    /// prior of unit density, which is integrated out exactly.
    pub fn penalize_intercept(mut self, penalize: bool) -> Self {
        self.estimator.covers_intercept = penalize;
        self
    }

    /// Whether α is the precision of standardised slopes rather than raw ones. By default it is
    /// when the evidence chooses α, so that no unit changes a prediction, and is not when α is
    /// given. It does not apply to [`Prior::gaussian`].
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.estimator.standardize = Some(standardize);
        self
    }

    /// The posterior given `y`, which may be [`Weighted`](crate::Weighted), at the rows of `x`.
    ///
    /// It costs what a least-squares fit does, and then O(M³). The posterior keeps an O(M²)
    /// summary of the rows, or the rows themselves while they are fewer than the slopes.
    ///
    /// # Errors
    ///
    /// For bad input, as [`Ols`](crate::Ols) does; for a prior or noise that is out of range or
    /// of the wrong size; or if [`Prior::ard`] does not converge.
    pub fn fit<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Posterior> {
        Ok(self.fit_views(x.as_view("x")?, y.observed()?.single()?)?.swap_remove(0))
    }

    /// A posterior for each column of `targets`, from a shared pass. Each has its own α and β.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit).
    pub fn fit_many<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        targets: &(impl Target<B> + ?Sized),
    ) -> Result<Fits<Belief>> {
        self.fit_views(x.as_view("x")?, targets.observed()?).map(Fits)
    }

    /// The posterior before any data, which is the prior, for `x` with `ncols` columns.
    ///
    /// # Errors
    ///
    /// Unless the prior is proper and needs no data: α given in raw units, no free intercept,
    /// and no basis that learns.
    pub fn start(&self, ncols: usize) -> Result<Posterior> {
        self.estimator.check()?;
        let options = &self.options;
        if ncols == 0 {
            return Err(Error::Empty { argument: "x", nrows: 0, ncols });
        }
        let features = options.reading.basis.as_ref().map_or(ncols, |basis| basis.width(ncols));
        limits::check(0, features, options.intercept, 1)?;
        options.names.check(ncols, options.intercept)?;
        let problem = "learns from the data, so start cannot use it; give it its centres";
        let reading = options
            .reading
            .learnt(&|| Err(Error::Unsuitable { argument: "the basis", problem }))?;
        Posterior::infer(
            options.with_reading(reading),
            ncols,
            self.estimator.clone(),
            Observations::none(features),
        )
    }

    fn fit_views(&self, x: MatrixView<'_>, observed: Observed<'_>) -> Result<Vec<Posterior>> {
        self.estimator.check()?;
        self.options.for_each_pass(x, observed, |reading, table| {
            limits::check_posteriors(x.nrows(), table.features(), observed.y().ncols())?;
            let infer = |seen| {
                Posterior::infer(
                    self.options.with_reading(reading.clone()),
                    x.ncols(),
                    self.estimator.clone(),
                    seen,
                )
            };
            Observations::of(table, &reading.engine, 0)?.into_iter().map(infer).collect()
        })
    }
}
