//! Ridge, the lasso and the elastic net on the deviance of a family.
//!
//! A [`tracker`] follows the minimum as λ falls, with a [`descent`] for each λ: a proximal Newton
//! method that steps on a [`face`], and corrects an old Hessian by [`anderson`] acceleration. It
//! sees the rows as a [`design`], which is [`streamed`] if it is tall and [`copied`] if it is wide.

mod anderson;
mod copied;
mod descent;
mod design;
mod face;
mod outcomes;
mod scoring;
mod separation;
mod shrinkage;
mod streamed;
mod tracker;

use linreg_core::{Error, Result, Route};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, Unit};
use linreg_engine::solve::{Estimate, Intercept, Moments, PenaltyScale, Sample, TermSizes, gap};

use self::copied::{Columns, Copied};
use self::descent::{Minimum, Setting};
use self::design::Design;
use self::outcomes::Outcomes;
pub(super) use self::scoring::held_out;
use self::shrinkage::Shrinkage;
use self::streamed::Streamed;
use self::tracker::{Purpose, Tracker};
use super::{PathSolver, Penalty, grid};
use crate::family::{Family, NullModel};
use crate::fit::{Job, Provenance};
use crate::quadratic::Shrunk;

/// The penalised fits of one dataset and one family, at any λ.
pub(super) struct DevianceSolver<'a> {
    job: &'a Job<'a>,
    dataset: Dataset<'a>,
    family: Family,
    moments: Moments,
    /// The copy of a wide design.
    columns: Option<Columns>,
    /// What is subtracted from each scaled feature.
    centres: Vec<Dd>,
    shrinkage: Shrinkage,
    is_ridge: bool,
}

/// The fit of one target with no penalised slope, from which its path starts.
struct Start<'a> {
    tracker: Tracker<'a>,
    null: NullModel,
    /// The least λ at which a lasso has no penalised slope.
    threshold: f64,
}

impl<'a> DevianceSolver<'a> {
    /// The solver of an elastic net with this L1 `ratio`, or of ridge if there is none.
    pub fn new(
        job: &'a Job<'a>,
        family: Family,
        penalty: &Penalty,
        ratio: Option<f64>,
    ) -> Result<Self> {
        /// With no more rows than this for each feature, a copy is about as small as a summary.
        const COPIED_ROWS_PER_FEATURE: usize = 4;
        let dataset = *job.rows("a penalty with a family")?;
        Family::check_weights(dataset.weight_kind())?;
        let intercept = job.intercept(penalty.covers_intercept);
        let (columns, moments) = if dataset.nrows() <= COPIED_ROWS_PER_FEATURE * dataset.features()
        {
            Columns::of(&dataset, intercept).map(|(columns, moments)| (Some(columns), moments))?
        } else {
            (None, Moments::of(&job.summary()?.sums, job.shape(), intercept))
        };
        let centre = |&mean: &Dd| match intercept {
            Intercept::Free if columns.is_some() => mean,
            Intercept::Free => Dd::from(mean.hi),
            _ => Dd::ZERO,
        };
        let centres = moments.means[..dataset.features()].iter().map(centre).collect();
        let terms = match ratio {
            None => job.options.penalties_with_roughness(penalty.line_share)?,
            Some(_) => Vec::new(),
        };
        let scale = PenaltyScale { terms, ..penalty.scale(job) };
        let shrinkage = Shrinkage::new(&scale, ratio, &moments, &job.engine().backend)?;
        Ok(Self {
            job,
            dataset,
            family,
            moments,
            columns,
            centres,
            shrinkage,
            is_ridge: ratio.is_none(),
        })
    }

    /// The start of a path that goes down to the `least` λ.
    fn start(&self, target: usize, least: f64, wants_leverage: bool) -> Result<Start<'_>> {
        let (dataset, engine) = (self.dataset.with_target(target), self.job.engine());
        let (outcomes, null) =
            Outcomes::of(self.family, &dataset, &self.moments, self.job.options.intercept)?;
        let is_free = self.moments.intercept == Intercept::Free;
        if null.intercept.is_infinite() && (is_free || least == 0.0) {
            let reason =
                format!("every target is {:?}, so the intercept runs to infinity", null.mean);
            return Err(Error::Separated {
                reason,
                advice: "penalise the intercept, with λ above zero",
            });
        }
        let design: Box<dyn Design> = match &self.columns {
            Some(columns) => Box::new(Copied::new(columns, outcomes)),
            None => {
                Box::new(Streamed::new(dataset, &self.moments, &self.centres, outcomes, engine))
            }
        };
        self.check_not_separated(target, &*design, least)?;

        let mut coefficients = vec![0.0; dataset.features() + 1];
        coefficients[0] = if is_free { null.intercept } else { 0.0 };
        let at = design.evaluate(vec![coefficients], &[0])?.swap_remove(0);
        if !(at.totals.loss + at.totals.steepness + at.totals.curvature).is_finite() {
            let problem = "gives some row a mean outside the family's range when every slope is \
                           zero; use the default link, and a free intercept";
            return Err(Error::Unsuitable { argument: "the link", problem });
        }
        let scale = match self.family.has_unitless_link() {
            true => 1.0,
            false => self.family.link.of_mean(null.mean).abs(),
        };
        let setting = Setting { shrinkage: &self.shrinkage, engine, scale };
        let tracker = Tracker::new(setting, design, at, wants_leverage)?;
        let mut at = tracker.last.at.clone();
        tracker.design.watch(&mut at, &vec![0.0; dataset.features() + 1]);
        let threshold = self.shrinkage.threshold(&at.gradient, setting.noise(&at));
        Ok(Start { tracker, null, threshold })
    }

    fn solve(&self, target: usize, lambdas: &[f64], purpose: Purpose) -> Result<Vec<Shrunk>> {
        let least = lambdas.iter().copied().fold(f64::INFINITY, f64::min);
        let wants_leverage = self.is_ridge && purpose != Purpose::Trial;
        let Start { mut tracker, null, threshold } = self.start(target, least, wants_leverage)?;
        let order = grid::descending(lambdas);
        let (mut stops, mut last) = (Vec::new(), threshold / self.shrinkage.ratio);
        for &l in &order {
            stops.extend(grid::halvings(last, lambdas[l]).map(|own| (own, Purpose::Waypoint)));
            stops.push((lambdas[l], purpose));
            last = last.min(lambdas[l]);
        }
        let spreads = Vec::from_iter((0..self.centres.len()).map(|j| self.moments.norm(j)));
        let (mut fits, mut places) = (vec![None; lambdas.len()], order.into_iter());
        tracker.follow(&stops, |minimum| {
            if let Some(l) = places.next() {
                fits[l] = Some(self.shrunk(minimum, &null, &spreads));
            }
        })?;
        Ok(fits.into_iter().flatten().collect())
    }

    /// The estimate at a `minimum`, with the deviance as its RSS and the null deviance as its total.
    fn shrunk(&self, minimum: Minimum, null: &NullModel, spreads: &[f64]) -> Shrunk {
        let Minimum { coefficients, loss, error, condition_number, dof } = minimum;
        let (weight, exponent) = (self.moments.weight.hi, Unit::ONE.exponent());
        // The expected information can overstate the curvature, and so make a last step too short.
        let is_canonical = [Family::binomial(), Family::poisson()]
            .contains(&Family { is_quasi: false, ..self.family });
        let error = if self.family.is_scored() && !is_canonical { 100.0 * error } else { error };
        let slopes = Vec::from_iter(coefficients[1..].iter().map(|&slope| Dd::from(slope)));
        let TermSizes { underflow, cancels, .. } =
            TermSizes::of(&slopes, spreads, &self.moments.exponents, weight.sqrt(), exponent);
        let estimate = Estimate {
            exponent,
            intercept: gap(coefficients[0].into(), &slopes, &self.centres),
            slopes,
            rss: 2.0 * loss * weight,
            total: if null.scaled_deviance < 1e-28 * weight { 0.0 } else { null.scaled_deviance },
            error,
            underflow,
            cancels,
            condition_number: Some(condition_number),
        };
        Shrunk { estimate, dof }
    }
}

impl PathSolver for DevianceSolver<'_> {
    fn sample(&self) -> Result<Sample> {
        Ok(self.moments.sample(Route::Plain))
    }

    fn grid(&self, target: usize, depth: u32) -> Result<Vec<f64>> {
        /// On separable data the held-out deviance may fall for ever, so a grid grows only once.
        const MOST_DEPTH: u32 = 1;
        let Start { tracker, threshold, .. } = self.start(target, f64::INFINITY, false)?;
        let depth = depth.min(MOST_DEPTH);
        if !self.is_ridge {
            // At λ = 0, which is all that a threshold of zero would leave, separation is an error.
            let threshold = if threshold > 0.0 { threshold } else { return Ok(vec![1.0]) };
            return grid::below(threshold, self.shrinkage.ratio, &self.moments, depth);
        }
        let strengths = self.shrinkage.halving_strengths(tracker.last.at.totals.curvature);
        let Some(least) = strengths.iter().copied().reduce(f64::min) else { return Ok(vec![1.0]) };
        // The sum bounds the largest eigenvalue, but a term's smoothest curves cost far less.
        let margin = if self.shrinkage.has_terms() { 1e6 } else { 1e2 };
        let largest = margin * strengths.iter().sum::<f64>();
        grid::geometric(largest, (largest / least).log10() + 5.0, depth)
    }

    fn path(&self, target: usize, lambdas: &[f64], are_kept: bool) -> Result<Vec<Shrunk>> {
        self.solve(target, lambdas, if are_kept { Purpose::Path } else { Purpose::Trial })
    }

    fn fits(&self, target: Option<usize>, lambda: f64) -> Result<(Provenance, Vec<Shrunk>)> {
        let targets = target.map_or(0..self.dataset.targets(), |k| k..k + 1);
        let fit = |k: usize| Ok(self.solve(k, &[lambda], Purpose::Fit)?.swap_remove(0));
        Ok((Provenance::Unfactored(self.sample()?), targets.map(fit).collect::<Result<_>>()?))
    }
}
