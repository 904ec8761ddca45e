//! Minimises Σ|residual|^q.

mod newton;
mod power;

use std::fmt::{self, Display, Formatter};

use linreg_core::{Result, WeightKind};
use linreg_engine::data::Dataset;

use super::quantile::{QuantileSolver, TIES_NOTE};
use super::whitened::{self, Weighting, WhitenedRows, is_perfect, least_squares_start};
use crate::check;
use crate::fit::{Estimator, Fit, Job, Model, Provenance};
use crate::report::CoefficientTable;
use crate::sealed::Sealed;
use crate::text::number;

/// Minimises Σ|residual|^q, for q ≥ 1.
///
/// q = 2 is least squares, and estimates the conditional mean. q = 1 is least absolute deviations,
/// estimates the median, and is not moved by a wild target; it is solved exactly, as a linear
/// programme. Precisions and counts multiply each term, and sigmas divide each residual. For the
/// median with standard errors, or any other quantile, see [`Quantile`](crate::Quantile).
///
/// ```
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 5.0, 700.0, 9.0]);
/// assert_eq!(linreg::Minkowski::new(1.0).fit(&x, &y)?.coefficients(), [1.0, 2.0]);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Minkowski = Model<MinkowskiOptions>;

/// A fitted [`Minkowski`].
pub type MinkowskiFit = Fit<MinkowskiDetails>;

/// The [`Estimator`] of [`Minkowski`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MinkowskiOptions(pub(crate) f64);

/// What a [`MinkowskiFit`] has beyond any other [`Fit`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MinkowskiDetails {
    pub(crate) q: f64,
    pub(crate) loss: f64,
    /// Whether the optimum was seen not to be unique.
    pub(crate) has_ties: bool,
}

impl Minkowski {
    /// Regression that minimises Σ|residual|^q. The power q must be finite and at least 1.
    pub fn new(q: f64) -> Self {
        Self::with(MinkowskiOptions(q))
    }
}

impl MinkowskiFit {
    /// The coefficients, as a table to print or export.
    pub fn table(&self) -> CoefficientTable {
        self.estimates()
    }

    /// The power q of the loss Σ|residual|^q.
    pub fn q(&self) -> f64 {
        self.details.q
    }

    /// The loss Σ|residual|^q at the minimum, with any weights applied.
    pub fn total_loss(&self) -> f64 {
        self.details.loss
    }
}

impl Sealed for MinkowskiOptions {}

impl Estimator for MinkowskiOptions {
    type Details = MinkowskiDetails;

    fn check(&self) -> Result<()> {
        check::power(self.0)
    }

    fn check_size(&self, dataset: &Dataset<'_>, _: usize) -> Result<()> {
        if self.needs_rows() { whitened::check_size(dataset) } else { Ok(()) }
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<MinkowskiFit>> {
        (0..job.shape().targets).map(|target| self.fit_target(job, target)).collect()
    }

    fn needs_rows(&self) -> bool {
        self.0 != 2.0
    }

    fn is_linear(&self) -> bool {
        self.0 == 2.0
    }

    fn describe(&self) -> String {
        format!("Minkowski regression with q = {:?}", self.0)
    }
}

impl MinkowskiOptions {
    fn fit_target(&self, job: &Job<'_>, target: usize) -> Result<MinkowskiFit> {
        let q = self.0;
        let mut start = if q == 2.0 {
            job.solve_target(target, job.least_squares())?
        } else {
            least_squares_start(job, target)?
        };
        if q == 2.0 || is_perfect(&start) {
            let estimate = start.estimates.swap_remove(0);
            let loss =
                estimate.rss * (estimate.unit() * start.factorization.sample.root_unit()).squared();
            let predictor = job.predictor(Provenance::Factored(start.factorization), estimate)?;
            return Ok(predictor.with(MinkowskiDetails { q, loss, has_ties: false }));
        }
        let dataset = job.rows("Minkowski")?.with_target(target);
        let mut rows = WhitenedRows::new(dataset, job.engine(), &start, Weighting::OfTerms(q))?;
        let has_ties = if q == 1.0 {
            QuantileSolver::new(&rows)?.minimise(&mut rows, 0.5)?
        } else {
            newton::minimise(&mut rows, q).map(|()| false)?
        };
        let loss = match q {
            1.0 => rows.total_loss(q, f64::abs),
            1.5 => rows.total_loss(q, |r| r.abs() * r.abs().sqrt()),
            _ => rows.total_loss(q, |r| r.abs().powf(q)),
        };
        let estimate = rows.estimate();
        let predictor = job.predictor(Provenance::Factored(start.factorization), estimate)?;
        Ok(predictor.with(MinkowskiDetails { q, loss, has_ties }))
    }
}

impl Display for MinkowskiFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let terms = match self.sample().weight_kind {
            None => "Σ|residual|",
            Some(WeightKind::Sigmas) => "Σ|residual/sigma|",
            Some(_) => "Σ weight·|residual|",
        };
        write!(f, "Minkowski regression: minimises {terms}^{:?}", self.q())?;
        self.write_estimates(f, &format!("loss {}", number(self.total_loss(), 6)))?;
        f.write_str(if self.details.has_ties { TIES_NOTE } else { "" })
    }
}
