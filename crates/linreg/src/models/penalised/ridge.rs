//! Ridge regression.

use std::sync::OnceLock;

use linreg_core::{Error, Result};
use linreg_engine::num::{Unit, leaves_a_digit};
use linreg_engine::solve::{
    Aliasing, MOST_PRIMAL_FALLBACK_SLOPES, Method, Objective, PenaltyScale, Problem, RAW_SLOPES,
    Sample, Solution,
};

use super::search::SpectrumRange;
use super::{Criterion, Norm, PathSolver, PenalisedDetails, PenalisedOptions, Penalty, Strength};
use crate::fit::{Direct, Fit, Job, Model, Provenance};
use crate::quadratic::{Root, Shrinkage, Shrunk, Spectrum};
use crate::resample::Score;
use crate::sealed::Sealed;

/// Minimises RSS + λ‖slopes‖².
///
/// The loss is not divided by the row count. A given λ penalises the slopes in raw units, and the
/// intercept is free unless [`penalize_intercept`](Model::penalize_intercept) says otherwise.
///
/// ```
/// use linreg::Ridge;
///
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 2.0, 5.0, 4.0]);
/// assert!((Ridge::new(10.0).fit(&x, &y)?.slopes()[0] - 0.4).abs() < 1e-12);
///
/// let chosen = Ridge::auto().fit(&x, &y)?;
/// assert_eq!(Ridge::new(chosen.penalty()).fit(&x, &y)?.slopes(), chosen.slopes());
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Ridge = Model<PenalisedOptions<L2>>;

/// A fitted [`Ridge`]. It has no standard errors, which would be wrong after a penalty.
pub type RidgeFit = Fit<PenalisedDetails<L2>>;

/// The [`Norm`] of [`Ridge`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct L2;

impl Sealed for L2 {}

impl Norm for L2 {
    fn l1_ratio(&self) -> Option<f64> {
        None
    }
}

impl Direct for PenalisedOptions<L2> {}

impl Ridge {
    /// Ridge with the given λ, which must be finite and not negative, or with the
    /// [`penalty`](Fit::penalty) of an earlier fit. λ = 0 is least squares.
    pub fn new(penalty: impl Into<Penalty>) -> Self {
        PenalisedOptions::model(L2, penalty.into(), Strength::Given)
    }

    /// Ridge on standardised slopes, with the λ of least exact leave-one-out error. That takes
    /// three more passes over the rows. A spline is penalised for its roughness, and its line is free.
    pub fn auto() -> Self {
        PenalisedOptions::auto(L2)
    }

    /// Ridge with whichever of these raw `lambdas` has the least leave-one-out error.
    pub fn among(lambdas: impl AsRef<[f64]>) -> Self {
        PenalisedOptions::among(L2, lambdas.as_ref())
    }

    /// Chooses λ by [generalised cross-validation](Fit::gcv), which needs only a summary.
    pub fn generalized(mut self) -> Self {
        self.estimator.criterion = Some(Criterion::Generalized);
        self
    }
}

impl RidgeFit {
    /// The trace of the hat matrix: Σ d²/(d² + λ), plus 1 for a free intercept. With a family,
    /// the rows have their working weights.
    pub fn effective_dof(&self) -> f64 {
        self.details.dof
    }

    /// The generalised cross-validation error, (RSS/Σw)/(1 − dof/N)². It needs normal noise, so
    /// it is NaN with a [`family`](Model::family).
    pub fn gcv(&self) -> f64 {
        if self.family().is_some() {
            return f64::NAN;
        }
        let (rss, dof) = (self.estimate().rss, self.details.dof);
        generalized(rss / self.sample().weight.hi, 1.0 - dof / self.nobs(), self.estimate().unit())
            .error
    }
}

fn generalized(mean_square: f64, share_left: f64, unit: Unit) -> Score {
    let error = if share_left > 0.0 { mean_square / (share_left * share_left) } else { f64::NAN };
    Score::new(error, f64::NAN, unit.size())
}

/// The [`line_share`](Penalty::line_share) where the rows are too few to leave lines free.
pub(super) const SHRUNK_LINE: f64 = 0.1;

/// The ridge fits of one dataset, at any λ.
pub(super) struct Ridges<'a> {
    pub job: &'a Job<'a>,
    pub penalty_scale: PenaltyScale,
    covers_intercept: bool,
    spectrum: OnceLock<Spectrum>,
}

impl<'a> Ridges<'a> {
    pub fn new(job: &'a Job<'a>, penalty: &Penalty) -> Result<Self> {
        /// With fewer rows than this for each spline, free lines would overfit, so they are shrunk.
        const ROWS_PER_LINE: usize = 5;
        let takes_terms = !matches!(job.options.method, Method::Qr | Method::Svd);
        let share = penalty.line_share.filter(|_| takes_terms);
        let mut terms = job.options.penalties_with_roughness(share)?;
        if share == Some(0.0) && terms.len() > 1 && ROWS_PER_LINE * terms.len() > job.shape().nrows
        {
            terms = job.options.penalties_with_roughness(Some(SHRUNK_LINE))?;
        }
        let penalty_scale = PenaltyScale { terms, ..penalty.scale(job) };
        if !penalty_scale.terms.is_empty() && !takes_terms {
            return Err(Error::Unsuitable {
                argument: "the method",
                problem: "must be Method::Auto for a term with a penalty of its own",
            });
        }
        Ok(Self {
            job,
            penalty_scale,
            covers_intercept: penalty.covers_intercept,
            spectrum: OnceLock::new(),
        })
    }

    pub fn spectrum(&self) -> Result<&Spectrum> {
        if let Some(spectrum) = self.spectrum.get() {
            return Ok(spectrum);
        }
        let root = self.job.root(self.job.intercept(self.covers_intercept))?;
        let spectrum = Spectrum::of_penalty(root, &self.penalty_scale, self.job.engine())?;
        Ok(self.spectrum.get_or_init(|| spectrum))
    }

    fn root(&self) -> Result<&Root> {
        Ok(&self.spectrum()?.root)
    }

    /// The problem at this λ. At λ = 0 it asks for the minimum-norm raw slopes, whatever the scale.
    pub fn problem(&self, lambda: f64) -> Problem<'_> {
        Problem {
            objective: Objective {
                lambda,
                intercept: self.job.intercept(self.covers_intercept && lambda > 0.0),
            },
            aliasing: Aliasing::Smallest,
            penalty_scale: if self.is_least_squares(lambda) {
                &RAW_SLOPES
            } else {
                &self.penalty_scale
            },
            engine: self.job.engine(),
        }
    }

    /// Whether the normal equations are small enough to solve.
    pub fn can_solve_directly(&self) -> bool {
        self.job.wide_rows().is_none() || self.job.shape().features <= MOST_PRIMAL_FALLBACK_SLOPES
    }

    fn is_least_squares(&self, lambda: f64) -> bool {
        lambda == 0.0 && !self.penalty_scale.leaves_columns_out()
    }

    fn has_dual(&self, lambda: f64) -> bool {
        self.penalty_scale.is_uniform() || self.is_least_squares(lambda)
    }

    /// Whether the caller chose a `Method` other than `Auto`, and there are rows to apply it to.
    fn has_named_method(&self) -> bool {
        self.job.options.method != Method::Auto && self.job.dataset().is_some()
    }

    pub fn span(&self) -> Result<SpectrumRange> {
        let spectrum = self.spectrum()?;
        let raw = |value: &f64| value * value * spectrum.unit.squared();
        let values = spectrum.positive_values();
        let mut span =
            SpectrumRange(values.last().map_or(1.0, raw), values.first().map_or(1.0, raw));
        if values.len() < spectrum.values.len()
            && spectrum.root.origins.is_none()
            && (!self.penalty_scale.is_standardized
                || self.penalty_scale.factors.is_some()
                || !self.penalty_scale.terms.is_empty())
        {
            // A summary's root has full rank, so far longer columns hid these singular values.
            span.0 = span.0.min(raw(&spectrum.shortest_column()) / 100.0);
        }
        if span.0 > 1e-290 && span.1 < 1e290 {
            return Ok(span);
        }
        Err(Error::Unsuitable {
            argument: "lambda",
            problem: "would be beyond the range of f64; rescale x and the weights",
        })
    }

    pub fn generalized(&self, target: usize, lambdas: &[f64]) -> Result<Vec<Score>> {
        let spectrum = self.spectrum()?;
        let moments = &spectrum.root.moments;
        let score = |&lambda: &f64| {
            let Shrinkage { mut rss, dof, .. } =
                spectrum.shrinkage(target, spectrum.shares(lambda));
            // Near a perfect fit, N − dof cancels, so it is summed from the shares λ/(d² + λ).
            let left: f64 = spectrum.shares(lambda).map(|(_, left)| left).sum();
            let mut left =
                (moments.tally.effective() - (spectrum.free_dof() + dof + left).round()) + left;
            if spectrum.condition_number(lambda) > 1e6 && left > 1e-3 && self.can_solve_directly() {
                let Shrunk { estimate, dof } = self.directly(target, lambda)?;
                (rss, left) = (estimate.rss, moments.tally.effective() - dof);
            }
            let unit = spectrum.root.target_unit(target);
            Ok(generalized(rss / moments.weight.hi, left / moments.tally.effective(), unit))
        };
        lambdas.iter().map(score).collect()
    }

    fn by_spectrum(&self, target: usize, lambdas: &[f64]) -> Result<Vec<Shrunk>> {
        let spectrum = self.spectrum()?;
        let shares: Vec<_> =
            lambdas.iter().map(|&lambda| spectrum.shares(lambda).collect()).collect();
        let least = spectrum.values.last().map_or(1.0, |value| value * value);
        Ok(spectrum.estimates(target, &shares, |l| least + spectrum.scaled(lambdas[l])))
    }

    /// Solves for one λ by its own factorization, not the spectrum. The fit is in the root's units.
    fn directly(&self, target: usize, lambda: f64) -> Result<Shrunk> {
        let problem = self.problem(lambda);
        let needs_rows =
            self.has_named_method() || (self.job.wide_rows().is_some() && self.has_dual(lambda));
        let Solution { factorization, mut estimates, dof } = match needs_rows {
            true => self.job.solve_target(target, problem)?,
            false => self.job.summary()?.with_target(target).solve(problem, None)?,
        };
        let root = self.root()?;
        let mut estimate = estimates.swap_remove(0).converted(
            &factorization.sample,
            &root.sample(),
            root.target_unit(target),
        );
        estimate.condition_number = Some(factorization.factor.condition_number());
        Ok(Shrunk { estimate, dof })
    }

    /// The fit at each λ from the spectrum, or solved directly where its error exceeds `allowed`.
    fn fits_with_error_below(
        &self,
        allowed: f64,
        target: usize,
        lambdas: &[f64],
    ) -> Result<Vec<Shrunk>> {
        let check = |(fit, &lambda): (Shrunk, &f64)| {
            let has_dual = self.has_dual(lambda);
            match fit.estimate.error {
                // λ = 0 is solved directly, for the minimum-norm raw slopes under any scale.
                error if error <= allowed && lambda > 0.0 && !self.has_named_method() => Ok(fit),
                _ if has_dual || self.can_solve_directly() => self.directly(target, lambda),
                _ if self.has_named_method() => Err(Error::Unsuitable {
                    argument: "the method",
                    problem: "must be Method::Auto for unequal penalties on so wide a design",
                }),
                error if leaves_a_digit(error) => Ok(fit),
                _ => Err(Error::NoDigits {
                    method: "so small a penalty",
                    advice: "raise lambda, or use standardize(true)",
                }),
            }
        };
        self.by_spectrum(target, lambdas)?.into_iter().zip(lambdas).map(check).collect()
    }
}

impl PathSolver for Ridges<'_> {
    fn sample(&self) -> Result<Sample> {
        Ok(self.root()?.sample())
    }

    fn grid(&self, _: usize, depth: u32) -> Result<Vec<f64>> {
        let SpectrumRange(least, largest) = self.span()?;
        let grid = SpectrumRange(if depth > 0 { least * 1e-6 } else { least }, largest).grid(10);
        Ok(grid[1..grid.len() - 1].to_vec())
    }

    fn path(&self, target: usize, lambdas: &[f64], are_kept: bool) -> Result<Vec<Shrunk>> {
        self.fits_with_error_below(if are_kept { 1e-10 } else { 1e-8 }, target, lambdas)
    }

    fn fits(&self, target: Option<usize>, lambda: f64) -> Result<(Provenance, Vec<Shrunk>)> {
        let (job, problem) = (self.job, self.problem(lambda));
        // The dual is more accurate, but would sum wide rows again if the spectrum exists.
        let is_dual = problem.penalty_scale.is_uniform() && self.spectrum.get().is_none();
        if is_dual
            || job.wide_rows().is_none()
            || (self.has_named_method() && self.can_solve_directly())
        {
            let Solution { factorization, estimates, dof } =
                target.map_or_else(|| job.solve(problem), |k| job.solve_target(k, problem))?;
            let fits = estimates.into_iter().map(|estimate| Shrunk { estimate, dof });
            return Ok((Provenance::Factored(factorization), fits.collect()));
        }
        let (root, targets) = (self.root()?, target.map_or(0..job.shape().targets, |k| k..k + 1));
        let estimates = targets
            .map(|k| Ok(self.fits_with_error_below(1e-12, k, &[lambda])?.swap_remove(0)))
            .collect::<Result<_>>()?;
        Ok((Provenance::Unfactored(root.sample()), estimates))
    }
}
