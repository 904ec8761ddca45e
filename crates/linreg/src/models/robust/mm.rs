//! Yohai's (1987) MM-estimator: a resistant S-estimate, and then an efficient fit at its scale.

use linreg_core::Operand::Plain;
use linreg_core::{Error, Matrix, Result};
use linreg_engine::data::Dataset;

use super::details::{RobustDetails, RobustLoss, Solved, fit_each_target};
use super::loss::Bisquare;
use super::scale::ScaleEquation;
use super::walk::Walk;
use super::{redescending, search};
use crate::fit::{Estimator, Fit, Job, Model};
use crate::models::quantile::QuantileSolver;
use crate::models::whitened::{WhitenedCovariance, with_ridge};
use crate::sealed::Sealed;
use crate::{check, limits};

/// MM regression, which resists almost half of the rows being wrong, in `x` or in `y`, and is 95%
/// as efficient as least squares under normal noise.
///
/// A seeded random search first finds the S-estimate: the fit whose residuals have the least
/// bisquare M-scale. From there, and at that scale, it minimises Tukey's bisquare loss with the
/// cutoff 4.685. Standard errors are the sandwich of Croux, Dhaene and Hoorelbeke (2003), which
/// allows for uneven noise and for the estimated scale. Precisions and sigmas standardise each
/// residual, counts repeat it, and sampling weights are refused. A fit takes about forty passes,
/// and holds a few numbers a row and a sample of the rows.
///
/// ```
/// let x = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 40.0, 41.0];
/// let y = [1.1, 2.9, 5.2, 7.0, 8.8, 11.1, 12.9, 0.0, 0.0];
/// let fit = linreg::Mm::new().fit(&x, &y)?;
/// assert_eq!(format!("{:.1?}", fit.coefficients()), "[1.1, 2.0]");
/// assert_eq!(fit.robustness_weights(&x, &y)?[7..], [0.0, 0.0]);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Mm = Model<MmOptions>;

/// A fitted [`Mm`].
pub type MmFit = Fit<RobustDetails<MmOptions>>;

/// The [`Estimator`] of [`Mm`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MmOptions {
    pub(crate) subsamples: usize,
    pub(crate) seed: u64,
}

impl Mm {
    /// MM regression from 500 random subsamples, with the seed 0.
    pub fn new() -> Self {
        Self::with(MmOptions { subsamples: 500, seed: 0 })
    }

    /// Seeds the random search. One seed gives one fit, on any number of threads.
    pub fn seed(mut self, seed: u64) -> Self {
        self.estimator.seed = seed;
        self
    }

    /// Sets the number of random subsets of rows that the search starts from.
    pub fn subsamples(mut self, subsamples: usize) -> Self {
        self.estimator.subsamples = subsamples;
        self
    }
}

impl Default for Mm {
    fn default() -> Self {
        Self::new()
    }
}

impl Sealed for MmOptions {}

impl Estimator for MmOptions {
    type Details = RobustDetails<Self>;

    fn check(&self) -> Result<()> {
        check::count("subsamples", self.subsamples, 1..=limits::MAX_REPEATS, "to search from")
    }

    fn check_size(&self, dataset: &Dataset<'_>, targets: usize) -> Result<()> {
        super::details::check_size(dataset, targets)
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<MmFit>> {
        fit_each_target(job, RobustLoss::Bisquare, |walk| {
            let mut walk = self.s_estimate(walk)?;
            let (scale, first_residuals) = (walk.scale, walk.rows.residuals.clone());
            if scale == 0.0 || walk.rows.design.size() == 0 {
                let covariance = WhitenedCovariance::isotropic(f64::NAN, walk.rows.factorization);
                return Ok(Solved { walk, covariance: Some(covariance), has_ties: false });
            }
            let of_scale = walk.rows.uncertainty;
            redescending::minimise(&mut walk, Bisquare::EFFICIENT, |_| scale)?;
            walk.rows.uncertainty += of_scale;
            let covariance = (!job.is_trial).then(|| covariance(&walk, &first_residuals));
            Ok(Solved { covariance: covariance.transpose()?.flatten(), has_ties: false, walk })
        })
    }

    fn needs_rows(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        format!("MM regression from {} subsamples of seed {}", self.subsamples, self.seed)
    }
}

/// The bisquare M-scale of the residuals of all rows.
fn m_scale(walk: &Walk<'_>) -> f64 {
    let rows = &walk.rows;
    let equation = ScaleEquation {
        counts: rows.counts(),
        total: (rows.observations() - rows.design.size() as f64) / 2.0,
        floor: walk.floor,
        isa: rows.engine.isa,
    };
    // The error of Newton's method is about the square of its last step.
    equation.solve(&rows.residuals, walk.scale, 1e-8)
}

impl MmOptions {
    /// Moves to the S-estimate and its scale.
    fn s_estimate<'a>(&self, Walk { mut rows, .. }: Walk<'a>) -> Result<Walk<'a>> {
        /// A finalist that starts with a scale this many times the best one cannot win.
        const HOPELESS: f64 = 1.25;
        if rows.observations() <= rows.design.size() as f64 {
            let problem = "must add up to more than the number of coefficients, for MM regression";
            return Err(Error::Unsuitable { argument: "counts", problem });
        }
        // The residuals of least squares can be swamped by a wild target; those of the median cannot.
        QuantileSolver::new(&rows)?.minimise(&mut rows, 0.5)?;
        let mut median = Walk::new(rows);
        median.scale = m_scale(&median);
        if median.scale == 0.0 || median.rows.design.size() == 0 {
            return Ok(median);
        }
        let mut best: Option<Walk<'a>> = None;
        for step in search::finalists(&median, self.subsamples, self.seed)? {
            let mut rows = median.rows.clone();
            rows.step(&step);
            rows.read_residuals()?;
            let (mut walk, least) =
                (Walk::new(rows), best.as_ref().map_or(f64::MAX, |own| own.scale));
            walk.scale = m_scale(&walk);
            if walk.scale < HOPELESS * least {
                redescending::minimise(&mut walk, Bisquare::RESISTANT, m_scale)?;
            }
            // A tie goes to the earlier finalist, so that rounding does not choose.
            if walk.scale < (1.0 - 1e-10) * least {
                best = Some(walk);
            }
        }
        let problem = "has rows too far apart in size for MM regression";
        best.ok_or(Error::Unsuitable { argument: "x", problem })
    }
}

/// The covariance of Croux, Dhaene and Hoorelbeke (2003), from the joint estimating equations of the
/// fit and of its scale. `first_residuals` are those of the S-estimate. `None` if the loss is flat.
fn covariance(walk: &Walk<'_>, first_residuals: &[f64]) -> Result<Option<WhitenedCovariance>> {
    let (loss, first_loss) = (Bisquare::EFFICIENT, Bisquare::RESISTANT);
    let (backend, count) = (&walk.rows.engine.backend, walk.rows.observations());
    let bread = walk.sums(|u| (loss.curvature(u) * loss.clamped(u), loss.curvature(u)))?;
    let meat = walk.sums_beside(first_residuals, |u, first| {
        (loss.slope(u) * first_loss.bounded(first), loss.slope(u).powi(2))
    })?;
    let [elasticity, squares] =
        walk.sum_of(first_residuals, |u| [first_loss.elasticity(u), first_loss.bounded(u).powi(2)]);
    let Some(root) = backend.cholesky(bread.hessian) else { return Ok(None) };
    let half = backend.invert_triangle(&root);
    let inverse = backend.product(Plain(&half), Plain(&half.transpose()));
    let at_fixed_scale = backend
        .product(Plain(&inverse), Plain(&backend.product(Plain(&meat.hessian), Plain(&inverse))));

    // The fit moves by `drift` for each unit of excess in the equation of the scale.
    let drift: Vec<f64> =
        inverse.times(&bread.pull).iter().map(|entry| entry / elasticity).collect();
    let (shared, excess_variance) = (inverse.times(&meat.pull), squares - count / 4.0);
    let whole = Matrix::from_fn(drift.len(), drift.len(), |i, j| {
        at_fixed_scale[(i, j)] - drift[i] * shared[j] - shared[i] * drift[j]
            + excess_variance * drift[i] * drift[j]
    });
    // With few rows the terms of the scale can make a variance negative, and are then left out.
    let trace: f64 = (0..drift.len()).map(|k| at_fixed_scale[(k, k)]).sum();
    let is_sound = drift.iter().all(|entry| entry.is_finite())
        && backend.cholesky(with_ridge(&whole, 1e-12 * trace)).is_some();
    let matrix = if is_sound { whole } else { at_fixed_scale };
    Ok(Some(WhitenedCovariance {
        axes: walk.rows.axes.clone(),
        ..WhitenedCovariance::new(walk.scale, matrix)
    }))
}
