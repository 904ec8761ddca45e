//! Principal components regression.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use linreg_core::{Error, Matrix, Result};
use linreg_engine::num::{Unit, leaves_a_digit, ratio};

use crate::check;
use crate::fit::{Estimator, Fit, Job, Model, Provenance};
use crate::quadratic::Spectrum;
use crate::report::CoefficientTable;
use crate::sealed::Sealed;
use crate::text::number;

/// Least squares on the leading principal components of the standardised columns.
///
/// ```
/// let x = [[1.0, 1.1], [2.0, 1.9], [3.0, 3.2], [4.0, 3.9]];
/// let fit = linreg::Pcr::new(1).fit(&x, &[2.0, 4.0, 6.0, 8.0])?;
/// assert!(fit.explained_variance_ratio()[0] > 0.99);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Pcr = Model<PcrOptions>;

/// A fitted [`Pcr`]. Its lists cover every component that has any variance, largest first.
pub type PcrFit = Fit<PcrDetails>;

/// The [`Estimator`] of [`Pcr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PcrOptions {
    pub(crate) count: usize,
    pub(crate) is_standardized: bool,
}

/// What a [`PcrFit`] has beyond any other [`Fit`].
#[derive(Clone, Debug)]
pub struct PcrDetails {
    /// The singular values, in multiples of `unit` times the unit of the weights' square roots.
    pub(crate) values: Vec<f64>,
    pub(crate) unit: Unit,
    pub(crate) loadings: Arc<Matrix>,
    pub(crate) is_standardized: bool,
}

impl Pcr {
    /// Regression on the leading `components`: at least one, and at most one for each column.
    pub fn new(components: usize) -> Self {
        Self::with(PcrOptions { count: components, is_standardized: true })
    }

    /// Whether to divide each column by its standard deviation first, as is the default. Columns
    /// are centred if there is an intercept.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.estimator.is_standardized = standardize;
        self
    }
}

impl Sealed for PcrOptions {}

impl Estimator for PcrOptions {
    type Details = PcrDetails;

    fn fit(&self, job: &Job<'_>) -> Result<Vec<PcrFit>> {
        let Self { count, is_standardized } = *self;
        check::count("components", count, 1..=job.shape().features, "the number of columns")?;
        let scale = job.options.penalty_scale(is_standardized);
        let spectrum = Spectrum::of_penalty(job.root(job.intercept(false))?, &scale, job.engine())?;
        let (root, values) = (&spectrum.root, spectrum.positive_values());
        let no_digits = Error::NoDigits {
            method: "so many components",
            advice: "take fewer, or use standardize(true)",
        };
        if values.len() < count.min(spectrum.values.len()) && root.origins.is_none() {
            return Err(no_digits);
        }

        let count = count.min(values.len());
        let shares = [(0..spectrum.values.len())
            .map(|k| (f64::from(k < count), f64::from(k >= count)))
            .collect()];
        let (least, next) = (
            values[..count].last().copied().unwrap_or(1.0),
            values.get(count).copied().unwrap_or(0.0),
        );
        let estimate = |target: usize| {
            let mut estimate =
                spectrum.estimates(target, &shares, |_| least * least).swap_remove(0).estimate;
            if !leaves_a_digit(estimate.error) {
                return Err(no_digits.clone());
            }
            // Rounding rotates the components more, the closer the last kept one is to the next.
            estimate.error = (estimate.error * least / (least - next)).min(1.0);
            Ok(estimate)
        };
        let estimates = (0..root.targets.ncols()).map(estimate).collect::<Result<_>>()?;

        let unit = spectrum.unit / root.moments.root_unit();
        let components = PcrDetails {
            values: values.to_vec(),
            unit,
            loadings: Arc::new(loadings(&spectrum, count)),
            is_standardized,
        };
        let predictors = job.predictors(Provenance::Unfactored(root.sample()), estimates)?;
        Ok(predictors.into_iter().map(|predictor| predictor.with(components.clone())).collect())
    }

    fn is_linear(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        let units = if self.is_standardized { "standardised" } else { "raw" };
        format!(
            "Principal components regression on {} components of the {units} columns",
            self.count
        )
    }
}

/// The first right singular vectors, each with its largest entry positive.
fn loadings(spectrum: &Spectrum, count: usize) -> Matrix {
    let along = Matrix::from_fn(spectrum.values.len(), count, |k, l| {
        if k == l { spectrum.values[k] } else { 0.0 }
    });
    let (coefficients, scales) =
        (spectrum.coefficients(&along, |_| None), spectrum.loadings.lengths());
    let mut loadings = Matrix::from_fn(scales.len() - 1, count, |j, l| {
        ratio(coefficients[(j + 1, l)], scales[j + 1])
    });
    for l in 0..count {
        let column = loadings.column_mut(l);
        let sign = column
            .iter()
            .copied()
            .max_by(|a, b| a.abs().total_cmp(&b.abs()))
            .map_or(1.0, f64::signum);
        column.iter_mut().for_each(|entry| *entry *= sign);
    }
    loadings
}

impl PcrFit {
    /// The coefficients, as a table to print or export.
    pub fn table(&self) -> CoefficientTable {
        self.estimates()
    }

    /// The components in use, as unit-length columns with a row for each slope.
    pub fn components(&self) -> &Matrix {
        &self.details.loadings
    }

    /// Whether the columns were standardised.
    pub fn is_standardized(&self) -> bool {
        self.details.is_standardized
    }

    /// The singular values dⱼ of the weighted design matrix.
    pub fn singular_values(&self) -> Vec<f64> {
        let unit = self.details.unit * self.sample().root_unit();
        self.details.values.iter().map(|&value| value * unit).collect()
    }

    /// The variance along each component, dⱼ²/n.
    pub fn explained_variance(&self) -> Vec<f64> {
        let PcrDetails { values, unit, .. } = &self.details;
        values
            .iter()
            .map(|value| value * value / self.sample().weight.hi * unit.squared())
            .collect()
    }

    /// The share of the total variance that lies along each component.
    pub fn explained_variance_ratio(&self) -> Vec<f64> {
        let squares = self.details.values.iter().map(|value| value * value);
        let total: f64 = squares.clone().sum();
        squares.map(|square| square / total).collect()
    }

    /// The factor dⱼ²/(dⱼ² + λ) by which ridge, standardised alike, shrinks each component. This
    /// fit's factors are 1 for the components in use, and 0 for the rest.
    ///
    /// # Errors
    ///
    /// If λ is negative or not finite.
    pub fn ridge_shrinkage(&self, lambda: f64) -> Result<Vec<f64>> {
        check::not_negative("lambda", lambda)?;
        Ok(self
            .singular_values()
            .iter()
            .map(|value| 1.0 / (1.0 + (lambda.sqrt() / value).powi(2)))
            .collect())
    }
}

impl Display for PcrFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (count, units) = (
            self.components().ncols(),
            if self.is_standardized() { "standardised" } else { "raw" },
        );
        write!(
            f,
            "Principal components regression: minimises {} on {count} components of the {units} \
             columns",
            self.loss()
        )?;
        let share: f64 = self.explained_variance_ratio().iter().take(count).sum();
        self.write_estimates(f, &format!("share of the columns' variance {}", number(share, 4)))?;
        let note =
            "\nNote: the last component ties with the next, so other components would do as well.";
        f.write_str(if self.accuracy().digits < 1.0 { note } else { "" })
    }
}
