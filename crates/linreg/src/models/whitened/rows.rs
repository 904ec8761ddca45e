//! The usable rows in whitened coordinates, with an estimate that moves and its residuals.

use std::sync::Arc;

use linreg_core::Operand::Plain;
use linreg_core::{Matrix, ROUNDING_UNIT, Result, WeightKind, norm};
use linreg_engine::data::Dataset;
use linreg_engine::dense::Engine;
use linreg_engine::num::{Dd, ratio};
use linreg_engine::pass::{Projection, WhitenedDesign};
use linreg_engine::solve::{Estimate, Factorization, Solution, TermSizes};

use super::order::{largest_size, rough_order_statistic};
use super::sums::{map_runs, sum_terms};

/// The number of targets that is enough to tell their typical size.
const SAMPLE: usize = 4096;

/// Up to this magnification of rounding, passes need not whiten each row.
const WELL_CONDITIONED: f64 = 1e3;

/// How the caller's weights enter the rows. Sigmas always divide each residual.
#[derive(Clone, Copy)]
pub(in crate::models) enum Weighting {
    /// Weights multiply the terms of a loss that is homogeneous of this degree, which then is
    /// plainly a sum over the rows.
    OfTerms(f64),
    /// The roots of precisions multiply the residuals, and counts are left to the loss.
    OfResiduals,
}

#[derive(Clone)]
pub(in crate::models) struct WhitenedRows<'a> {
    /// The whitened design matrix Z. A step δ subtracts Z·δ from the residuals.
    pub design: WhitenedDesign<'a>,
    pub engine: &'a Engine,
    pub factorization: &'a Factorization,
    directions: Arc<Matrix<Dd>>,
    /// The coordinates in terms of those of least squares, once they have been changed.
    pub axes: Option<Matrix>,
    estimate: Estimate,
    /// The median size of the targets that are not zero, in scaled units.
    typical_target: f64,
    /// The scaled square root of each row's weight, if there are weights.
    roots: Option<Arc<[f64]>>,
    /// Each row's count, if the loss must apply it.
    counts: Option<Arc<[f64]>>,
    pub residuals: Vec<f64>,
    /// The sum of the steps so far.
    pub travelled: Vec<f64>,
    /// The estimated distance that remains to the optimum, in whitened coordinates.
    pub uncertainty: f64,
}

/// The norm of each centred feature.
fn spreads(factorization: &Factorization) -> Vec<f64> {
    factorization.factor.root.columns().map(norm).collect()
}

/// The most that a step of length 1 changes any slope times its feature's norm, and at least 1.
fn slope_width(directions: &Matrix<Dd>, factorization: &Factorization) -> f64 {
    let lengths = directions.map(|entry| entry.hi).row_lengths();
    let widths = lengths[1..].iter().zip(spreads(factorization));
    widths.map(|(length, spread)| length * spread).fold(1.0, f64::max)
}

impl<'a> WhitenedRows<'a> {
    /// The rows of a dataset with one target, at its least-squares fit `start`.
    pub fn new(
        dataset: Dataset<'a>,
        engine: &'a Engine,
        start: &'a Solution,
        weighting: Weighting,
    ) -> Result<Self> {
        let (factorization, estimate) = (&start.factorization, start.estimates[0].clone());
        let (sample, directions) = (&factorization.sample, factorization.directions());
        let usable = (sample.tally.rows < dataset.nrows()).then(|| dataset.usable_rows());
        let design = WhitenedDesign::new(
            dataset,
            usable.transpose()?.map(Arc::from),
            factorization.projection(&directions, &estimate),
            slope_width(&directions, factorization) <= WELL_CONDITIONED,
            engine,
        )?;
        let used = design.dataset();
        let sizes = used.first_targets().map(f64::abs).filter(|&size| size > 0.0).take(SAMPLE);
        let sizes: Vec<f64> = sizes.collect();
        let root = |row: usize| used.root_weight(row) / sample.root_unit();
        let mut rows = Self {
            typical_target: rough_order_statistic(sizes.len(), 0.5, |i| sizes[i]) / estimate.unit(),
            roots: sample.weight_kind.map(|_| (0..used.nrows()).map(root).collect()),
            counts: None,
            residuals: Vec::new(),
            travelled: vec![0.0; design.size()],
            uncertainty: 0.0,
            directions: Arc::new(directions),
            axes: None,
            design,
            engine,
            factorization,
            estimate,
        };
        rows.apply(weighting);
        rows.read_residuals().map(|()| rows)
    }

    /// Gives each row the factor that it needs beyond the square root of its weight.
    fn apply(&mut self, weighting: Weighting) {
        let factors: Vec<f64> = match (weighting, self.weight_kind(), &self.roots) {
            (_, Some(WeightKind::Sigmas), _) | (.., None) => return,
            (Weighting::OfTerms(degree), _, Some(roots)) => {
                let factor =
                    |root: f64| if root > 0.0 { root.powf(2.0 / degree - 1.0) } else { 1.0 };
                roots.iter().copied().map(factor).collect()
            }
            (Weighting::OfResiduals, Some(WeightKind::Counts), _) => {
                let dataset = self.design.dataset();
                let counts: Arc<[f64]> = (0..dataset.nrows()).map(|i| dataset.count(i)).collect();
                self.counts.insert(counts).iter().map(|count| count.sqrt().recip()).collect()
            }
            (Weighting::OfResiduals, ..) => return,
        };
        self.design.multiply_rows(&factors);
    }

    pub fn weight_kind(&self) -> Option<WeightKind> {
        self.factorization.sample.weight_kind
    }

    pub fn counts(&self) -> Option<&[f64]> {
        self.counts.as_deref()
    }

    /// The number of observations N.
    pub fn observations(&self) -> f64 {
        self.factorization.sample.tally.observations
    }

    /// Everything that a row's raw residual is multiplied by, but the unit of the target.
    #[inline]
    pub fn multiplier(&self, row: usize) -> f64 {
        self.roots.as_ref().map_or(1.0, |roots| roots[row]) * self.design.factor(row)
    }

    /// Multiplies each row, and so its residual, by a further factor.
    pub fn multiply_rows(&mut self, multipliers: &[f64]) {
        self.design.multiply_rows(multipliers);
        self.residuals.iter_mut().zip(multipliers).for_each(|(r, multiplier)| *r *= multiplier);
    }

    /// Takes the estimate of `other`, a copy of these rows, and counts steps from there.
    pub fn restart_from(&mut self, other: &Self) {
        self.estimate.clone_from(&other.estimate);
        self.residuals.clone_from(&other.residuals);
        self.travelled.fill(0.0);
    }

    /// Changes coordinates, so that the columns of `axes` become the unit vectors. From then on,
    /// rows are whitened in double-double.
    pub fn change_axes(&mut self, axes: Matrix) -> Result<()> {
        let directions = self.engine.isa.product(&self.directions, &axes.map(Dd::from));
        let projection = self.factorization.projection(&directions, &self.estimate);
        self.design = self.design.reprojected(Projection { extended: true, ..projection })?;
        self.directions = Arc::new(directions);
        self.axes = Some(match &self.axes {
            Some(earlier) => self.engine.backend.product(Plain(earlier), Plain(&axes)),
            None => axes,
        });
        Ok(())
    }

    /// Moves the coefficients. The residuals are stale until `read_residuals` is called.
    pub fn step(&mut self, step: &[f64]) {
        let isa = self.engine.isa;
        isa.axpy(&mut self.travelled, 1.0, step);
        for (direction, &length) in self.directions.columns().zip(step) {
            self.estimate.intercept += direction[0] * Dd::from(length);
            isa.add_multiple(&mut self.estimate.slopes, Dd::from(length), &direction[1..]);
        }
    }

    fn residual_projection(&self) -> Projection {
        self.factorization.projection(&Matrix::zeros(self.directions.nrows(), 0), &self.estimate)
    }

    pub fn read_residuals(&mut self) -> Result<()> {
        self.design.residuals(self.residual_projection(), &mut self.residuals)
    }

    /// Recomputes the residuals of only the given rows, in double-double.
    pub fn residuals_at(&self, rows: &[usize]) -> Result<Vec<f64>> {
        self.design.exact_residuals(self.residual_projection(), rows)
    }

    /// The sum of each slope's size times its feature's norm.
    fn sum_of_terms(&self) -> f64 {
        let terms = self.estimate.slopes.iter().zip(spreads(self.factorization));
        terms.map(|(slope, spread)| slope.hi.abs() * spread).sum()
    }

    /// The size below which the residual of a row with a multiplier of 1 counts as zero: the size
    /// of its terms times double-double's noise.
    pub fn floor(&self) -> f64 {
        let terms = self.sum_of_terms() / self.factorization.sample.weight.hi.sqrt();
        1e-26 * (terms + self.estimate.intercept.hi.abs() + self.typical_target)
    }

    /// The size of a typical residual that storing the targets in `f64` could explain.
    pub fn target_rounding(&self) -> f64 {
        let multiplier = match self.roots {
            Some(_) => rough_order_statistic(self.residuals.len(), 0.5, |i| self.multiplier(i)),
            None => 1.0,
        };
        4.0 * ROUNDING_UNIT * multiplier * self.typical_target
    }

    /// The median absolute residual, or the mean absolute residual if the median is zero.
    pub fn typical_residual(&self) -> f64 {
        match rough_order_statistic(self.residuals.len(), 0.5, |i| self.residuals[i].abs()) {
            0.0 => self.mean_residual(),
            // If most targets are zero, the residuals shrink for ever, so the scale needs a floor.
            median => median.max(1e-18 * self.typical_target),
        }
    }

    /// The mean absolute residual.
    pub fn mean_residual(&self) -> f64 {
        let pairs = (&self.residuals[..], &self.residuals[..]);
        sum_terms(self.engine.isa, pairs, None, |r, _| [r.abs()])[0] / self.residuals.len() as f64
    }

    /// How much Z magnifies the rounding of the rows.
    pub fn magnification(&self) -> f64 {
        if self.design.is_extended() { 1.0 } else { self.slope_width() }
    }

    fn slope_width(&self) -> f64 {
        slope_width(&self.directions, self.factorization)
    }

    /// The norm of the rounding errors in the residuals, beyond their last digits.
    pub fn residual_noise(&self) -> f64 {
        if self.design.reads_scaled_rows() {
            4.0 * ROUNDING_UNIT * self.sum_of_terms()
        } else {
            0.0
        }
    }

    /// The relative error of the standardised slopes.
    pub fn error(&self) -> f64 {
        ratio(self.uncertainty * self.slope_width(), self.terms().largest)
    }

    fn terms(&self) -> TermSizes {
        // A wild target must not inflate the spread that errors are relative to.
        let sample = &self.factorization.sample;
        let total = match sample.weight.hi * (10.0 * self.typical_target).powi(2) {
            most if self.typical_target > 0.0 => self.estimate.total.min(most),
            _ => self.estimate.total,
        };
        Estimate { total, ..self.estimate.clone() }.term_sizes(sample, &spreads(self.factorization))
    }

    /// The sum, in raw units, of a `loss` of the residuals that is homogeneous of this `degree`.
    pub fn total_loss(&self, degree: f64, loss: impl Fn(f64) -> f64 + Sync) -> f64 {
        let residuals = &self.residuals[..];
        let largest = largest_size(residuals).max(f64::MIN_POSITIVE);
        let [sum] =
            sum_terms(self.engine.isa, (residuals, residuals), None, |r, _| [loss(r / largest)]);
        let weight_power =
            if self.weight_kind() == Some(WeightKind::Sigmas) { degree } else { 2.0 };
        let ln_unit = degree * self.estimate.unit().ln()
            + weight_power * self.factorization.sample.root_unit().ln();
        sum * (degree * largest.ln() + ln_unit).exp()
    }

    /// The estimate as a fit keeps it.
    pub fn estimate(&self) -> Estimate {
        let (factorization, mut estimate) = (self.factorization, self.estimate.clone());
        // With aliased columns, take the minimum-norm slopes among those that fit alike.
        let centres =
            || factorization.sample.means.iter().map(|&mean| mean * factorization.absorbed());
        let level = estimate.at(centres());
        estimate.slopes = factorization.smallest(&estimate.slopes, self.engine.isa);
        estimate.intercept += level - estimate.at(centres());

        let (floor, root_weight) = (self.floor(), factorization.sample.weight.hi.sqrt());
        let spreads = spreads(factorization);
        let sizes = spreads.iter().map(|spread| spread / root_weight).chain([1.0]);
        for (value, size) in estimate.slopes.iter_mut().chain([&mut estimate.intercept]).zip(sizes)
        {
            if value.hi.abs() * size < floor && size > 0.0 {
                *value = Dd::ZERO;
            }
        }

        let square = |row: usize| (self.residuals[row] / self.design.factor(row)).powi(2);
        let rss =
            map_runs(self.residuals.len(), 4, |run| run.map(square).sum::<f64>()).iter().sum();
        let TermSizes { underflow, cancels, .. } =
            estimate.term_sizes(&factorization.sample, &spreads);
        Estimate { rss, error: self.error(), underflow, cancels, ..estimate }
    }
}
