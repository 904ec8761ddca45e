//! The lasso and the elastic net.

use linreg_core::Result;
use linreg_engine::num::Unit;
use linreg_engine::solve::{Sample, SlopeUnit};

use super::{Norm, PathSolver, PenalisedDetails, PenalisedOptions, Penalty, Strength, grid};
use crate::fit::{Fit, Job, Model, Provenance};
use crate::quadratic::{ActiveSet, Costs, Root, Shrunk};
use crate::sealed::Sealed;

/// Minimises RSS/(2n) + λ‖slopes‖₁, where n is the sum of the weights.
///
/// Slopes that are not needed are exactly zero, and the rest meet the optimality conditions to
/// rounding. After one pass over the rows, the time depends only on the number of slopes. With more
/// slopes than rows, it works on one copy of the rows.
///
/// ```
/// let fit = linreg::Lasso::new(0.6).fit(&[0.0, 1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 5.0, 4.0])?;
/// assert!((fit.slopes()[0] - 0.5).abs() < 1e-12);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Lasso = Model<PenalisedOptions<L1>>;

/// A fitted [`Lasso`].
pub type LassoFit = Fit<PenalisedDetails<L1>>;

/// Minimises RSS/(2n) + λρ‖slopes‖₁ + ½λ(1 − ρ)‖slopes‖², as the [`Lasso`] does.
pub type ElasticNet = Model<PenalisedOptions<Mixed>>;

/// A fitted [`ElasticNet`].
pub type ElasticNetFit = Fit<PenalisedDetails<Mixed>>;

/// The [`Norm`] of [`Lasso`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct L1;

/// The [`Norm`] of [`ElasticNet`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mixed(pub(crate) f64);

impl Sealed for L1 {}

impl Norm for L1 {
    fn l1_ratio(&self) -> Option<f64> {
        Some(1.0)
    }
}

impl Sealed for Mixed {}

impl Norm for Mixed {
    fn l1_ratio(&self) -> Option<f64> {
        Some(self.0)
    }
}

impl Lasso {
    /// The lasso with a given λ on raw slopes, or the [`penalty`](Fit::penalty) of an earlier fit.
    pub fn new(penalty: impl Into<Penalty>) -> Self {
        PenalisedOptions::model(L1, penalty.into(), Strength::Given)
    }

    /// The lasso on standardised slopes, with the λ of least cross-validated error over ten
    /// shuffled folds, or over other [`folds`](Model::folds).
    pub fn auto() -> Self {
        PenalisedOptions::auto(L1)
    }

    /// The lasso with whichever of these raw `lambdas` has the least cross-validated error.
    pub fn among(lambdas: impl AsRef<[f64]>) -> Self {
        PenalisedOptions::among(L1, lambdas.as_ref())
    }
}

impl LassoFit {
    /// The number of slopes that are not zero, plus 1 for an intercept. It is an unbiased estimate
    /// of the degrees of freedom.
    pub fn effective_dof(&self) -> f64 {
        self.details.dof
    }
}

impl ElasticNet {
    /// The elastic net with a given penalty, as in [`Lasso::new`]. `l1_ratio` is ρ, from 0 to 1.
    pub fn new(penalty: impl Into<Penalty>, l1_ratio: f64) -> Self {
        PenalisedOptions::model(Mixed(l1_ratio), penalty.into(), Strength::Given)
    }

    /// The elastic net with λ cross-validated as in [`Lasso::auto`]. The squared term is divided by
    /// the target's standard deviation, so that the target's unit does not change the balance.
    pub fn auto(l1_ratio: f64) -> Self {
        PenalisedOptions::auto(Mixed(l1_ratio))
    }

    /// The elastic net with the best of these raw `lambdas`, chosen as in [`Lasso::among`].
    pub fn among(lambdas: impl AsRef<[f64]>, l1_ratio: f64) -> Self {
        PenalisedOptions::among(Mixed(l1_ratio), lambdas.as_ref())
    }
}

impl ElasticNetFit {
    /// ρ, the share of the penalty that is L1.
    pub fn l1_ratio(&self) -> f64 {
        self.details.norm.0
    }
}

/// The lasso or elastic net fits of one dataset, at any λ.
pub(super) struct ElasticNetSolver<'a> {
    job: &'a Job<'a>,
    root: Root,
    sizes: Vec<SlopeUnit>,
    ratio: f64,
    scales_target: bool,
}

impl<'a> ElasticNetSolver<'a> {
    pub fn new(job: &'a Job<'a>, penalty: &Penalty, ratio: f64) -> Result<Self> {
        let mut root = job.root(job.intercept(penalty.covers_intercept))?;
        let mut sizes = root.sizes(&penalty.scale(job));
        // An infinite factor excludes a column, so it is zeroed and never enters the active set.
        for (j, size) in sizes.iter_mut().enumerate().filter(|(_, size)| size.factor.is_infinite())
        {
            root.clear_column(j);
            size.factor = 1.0;
        }
        Ok(Self {
            job,
            root,
            sizes,
            ratio,
            scales_target: penalty.scales_target && penalty.is_standardized,
        })
    }

    /// Each coefficient's L1 and L2 penalty, times the sum of the weights and in scaled units.
    fn costs(&self, target: usize, lambda: f64) -> Costs {
        /// A finite cap on a cost, which acts as infinity.
        const PROHIBITIVE: f64 = 1e300;
        let (moments, unit) = (&self.root.moments, self.root.target_unit(target));
        let spread = moments.spread(moments.target(target)) / moments.weight.hi.sqrt();
        let (divisor, l2_unit) =
            if self.scales_target && spread > 0.0 { (spread, unit) } else { (1.0, Unit::ONE) };
        let cost = |factor: f64, unit: Unit| match factor {
            0.0 => 0.0,
            _ if unit == Unit::ONE => (lambda * factor * moments.weight.hi).min(PROHIBITIVE),
            _ => (lambda * unit * factor * moments.weight.hi).min(PROHIBITIVE),
        };
        let l1 =
            |size: &SlopeUnit| cost(self.ratio * size.factor * size.value, size.power() / unit);
        let l2 = |size: &SlopeUnit| {
            cost(
                (1.0 - self.ratio) * size.factor * size.value * size.value / divisor,
                size.power().squared() / l2_unit,
            )
        };
        Costs {
            l1: self.sizes.iter().map(l1).collect(),
            l2: self.sizes.iter().map(l2).collect(),
            is_nonnegative: false,
        }
    }

    /// The fit with no penalised slope, and the least λ at which an L1 penalty alone gives it.
    fn start(&self, target: usize) -> Result<(ActiveSet<'_>, f64)> {
        let mut set = ActiveSet::new(&self.root, target, self.job.engine());
        let l1 = self
            .sizes
            .iter()
            .map(|size| if size.factor > 0.0 { f64::INFINITY } else { 0.0 })
            .collect();
        set.minimise(Costs { l1, l2: vec![0.0; self.root.norms.len()], is_nonnegative: false })?;
        let (weight, unit) = (self.root.moments.weight.hi, self.root.target_unit(target));
        let penalised =
            set.correlations().iter().zip(&self.sizes).filter(|(_, size)| size.factor > 0.0);
        let threshold = |(correlation, size): (&f64, &SlopeUnit)| {
            correlation.abs() / (weight * size.factor * size.value) * (unit / size.power())
        };
        let largest = penalised.map(threshold).fold(0.0, f64::max);
        Ok((set, largest))
    }
}

impl PathSolver for ElasticNetSolver<'_> {
    fn sample(&self) -> Result<Sample> {
        Ok(self.root.sample())
    }

    fn grid(&self, target: usize, depth: u32) -> Result<Vec<f64>> {
        const MOST_DEPTH: u32 = 5;
        grid::below(self.start(target)?.1, self.ratio, &self.root.moments, depth.min(MOST_DEPTH))
    }

    fn falls_short(&self, target: usize, Shrunk { estimate, dof }: &Shrunk) -> bool {
        let Root { rows, targets, floors, moments, .. } = &self.root;
        let (count, isa) = (moments.tally.effective(), self.job.engine().isa);
        let mut residual = targets.column(target).to_vec();
        let coefficients = [&estimate.intercept].into_iter().chain(&estimate.slopes);
        for (column, coefficient) in
            rows.columns().zip(coefficients).filter(|(_, value)| value.hi != 0.0)
        {
            isa.axpy(&mut residual, -coefficient.hi, column);
        }

        // Least squares estimates the noise if it has residual degrees of freedom, else this fit.
        let rank = rows.nrows() as f64 + self.root.free_intercepts();
        let is_tall = count > rank;
        let noise = if is_tall {
            floors[target] / (count - rank)
        } else {
            estimate.rss / (count - dof).max(1.0)
        };
        let noise = noise.max(1e-20 * estimate.total / count);
        // Among M columns of noise, t² seldom passes 2 ln M by much.
        let by_chance = 2.0 * (self.root.width() as f64).ln() + 4.0;
        let matters = |(column, norm): (&[f64], &f64)| {
            isa.dot(column, &residual).powi(2) > by_chance * noise * norm * norm
        };
        let unused = (rank - dof).max(0.0);
        let matter_together = is_tall
            && isa.dot(&residual, &residual) > noise * (unused + 4.0 * unused.sqrt() + by_chance);
        rows.columns().zip(&self.root.norms).any(matters) || matter_together
    }

    fn path(&self, target: usize, lambdas: &[f64], are_kept: bool) -> Result<Vec<Shrunk>> {
        let (mut set, largest) = self.start(target)?;
        let (mut last, mut estimates) = (largest / self.ratio, vec![None; lambdas.len()]);
        for l in grid::descending(lambdas) {
            // At λ = 0 the active columns might be linearly dependent, so the active set restarts.
            if lambdas[l] == 0.0 {
                (set, last) = (self.start(target)?.0, 0.0);
            }
            for lambda in grid::halvings(last, lambdas[l]) {
                set.minimise(self.costs(target, lambda))?;
            }
            set.minimise(self.costs(target, lambdas[l]))?;
            last = last.min(lambdas[l]);
            estimates[l] = Some(if are_kept { set.assessed() } else { set.estimate().0 });
        }
        Ok(estimates.into_iter().flatten().collect())
    }

    fn fits(&self, target: Option<usize>, lambda: f64) -> Result<(Provenance, Vec<Shrunk>)> {
        let targets = target.map_or(0..self.root.targets.ncols(), |k| k..k + 1);
        let estimates = targets
            .map(|k| Ok(self.path(k, &[lambda], true)?.swap_remove(0)))
            .collect::<Result<_>>()?;
        Ok((Provenance::Unfactored(self.root.sample()), estimates))
    }
}
