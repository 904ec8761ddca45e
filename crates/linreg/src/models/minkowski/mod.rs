//! Minimises Σ|residual|^q.
//!
//! Least squares gives the start, and coordinates in which the columns are orthonormal. Steps are
//! found there in `f64`, but residuals come from the rows in double-double, so neither a badly
//! conditioned design matrix nor a gross outlier costs digits.

mod newton;
mod simplex;
mod whitened;

use std::fmt::{self, Display, Formatter};

use linreg_core::{Error, Result, WeightKind};
use linreg_engine::data::Dataset;
use linreg_engine::solve::{MOST_PRIMAL_FALLBACK_SLOPES, Solution};

use self::whitened::WhitenedRows;
use crate::fit::{Estimator, Fit, Job, Model, Provenance};
use crate::report::CoefficientTable;
use crate::sealed::Sealed;
use crate::text::number;
use crate::{check, limits};

/// Minimises Σ|residual|^q, for q ≥ 1.
///
/// q = 2 is least squares, and estimates the conditional mean. q = 1 is least absolute deviations,
/// estimates the median, and is not moved by a wild target; it is solved exactly, as a linear
/// programme. Precisions and counts multiply each term, and sigmas divide each residual. It works
/// on one copy of the rows.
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
        if self.needs_rows() {
            limits::check_copy(dataset.nrows(), dataset.ncols())
        } else {
            Ok(())
        }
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
        let (q, problem) = (self.0, job.least_squares());
        let mut start = job.solve_target(target, problem)?;
        let Solution { factorization, estimates, .. } = &start;
        // A perfect least-squares fit is optimal for every q.
        if q == 2.0 || estimates[0].rss == 0.0 {
            let estimate = start.estimates.swap_remove(0);
            let loss =
                estimate.rss * (estimate.unit() * start.factorization.sample.root_unit()).squared();
            let predictor = job.predictor(Provenance::Factored(start.factorization), estimate)?;
            return Ok(predictor.with(MinkowskiDetails { q, loss, has_ties: false }));
        }
        let dataset = job.rows("Minkowski")?.with_target(target);
        if !factorization.has_feature_factor() {
            if dataset.features() > MOST_PRIMAL_FALLBACK_SLOPES {
                let problem = "has far more columns than rows, and rows that no fit reconciles; \
                               Minkowski cannot take both";
                return Err(Error::Unsuitable { argument: "x", problem });
            }
            start = job.summary()?.with_target(target).solve(problem, Some(&dataset))?;
        }

        let mut rows = WhitenedRows::new(&dataset, job.engine(), &start, q)?;
        let has_ties = if q == 1.0 {
            simplex::minimise(&mut rows)?
        } else {
            newton::minimise(&mut rows, q).map(|()| false)?
        };
        let (estimate, loss) = rows.finish();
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
        let note =
            "\nNote: other coefficients have the same loss; these are midway between some of them.";
        f.write_str(if self.details.has_ties { note } else { "" })
    }
}
