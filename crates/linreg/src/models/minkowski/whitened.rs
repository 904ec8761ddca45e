//! The usable rows in whitened coordinates, weighted so that the loss is plainly Σ|r|^q.

use std::ops::Range;

use linreg_core::{Matrix, Result, Route, WeightKind, norm};
use linreg_engine::data::Dataset;
use linreg_engine::dense::Engine;
use linreg_engine::num::{Dd, ratio};
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::solve::{Estimate, Factorization, Solution, TermSizes};

/// The number of rows that one parallel task takes.
pub(super) const RUN: usize = 512;

/// The results of `work` on runs of rows, in order.
pub(super) fn map_runs<T: Send>(
    nrows: usize,
    work: impl Fn(Range<usize>) -> T + Send + Sync,
) -> Vec<T> {
    map_if_worthwhile(
        (0..nrows).step_by(RUN).map(|first| first..nrows.min(first + RUN)).collect(),
        60 * nrows,
        work,
    )
}

/// The number of values that is enough for a rough median.
const SAMPLE: usize = 4096;

/// The upper median, or zero if there are no values.
fn median(mut values: Vec<f64>) -> f64 {
    match values.len() {
        0 => 0.0,
        count => *values.select_nth_unstable_by(count / 2, f64::total_cmp).1,
    }
}

pub(super) struct WhitenedRows<'a> {
    dataset: &'a Dataset<'a>,
    pub engine: &'a Engine,
    factorization: &'a Factorization,
    directions: Matrix<Dd>,
    estimate: Estimate,
    q: f64,
    /// The median size of the targets that are not zero, in scaled units.
    typical_target: f64,
    /// Each usable row's index in the dataset. `factors` has its multiplier beyond √weight.
    places: Vec<usize>,
    factors: Vec<f64>,
    roots: Vec<f64>,
    /// The whitened design matrix. A step δ subtracts `z`·δ from the residuals.
    pub z: Matrix,
    pub residuals: Vec<f64>,
    /// The estimated distance that remains to the optimum, in whitened coordinates.
    pub uncertainty: f64,
}

impl<'a> WhitenedRows<'a> {
    pub fn new(
        dataset: &'a Dataset<'a>,
        engine: &'a Engine,
        start: &'a Solution,
        q: f64,
    ) -> Result<Self> {
        let (factorization, estimate) = (&start.factorization, start.estimates[0].clone());
        let directions = factorization.directions();
        let (mut z, roots) = factorization.projection(&directions, &estimate).collect(
            dataset,
            engine,
            directions.ncols(),
        )?;
        let places: Vec<usize> = (0..roots.len()).filter(|&i| roots[i] > 0.0).collect();
        let roots: Vec<f64> = places.iter().map(|&i| roots[i]).collect();
        let factor = |root: &f64| {
            if Self::is_scaled(factorization) { 1.0 } else { root.powf(2.0 / q - 1.0) }
        };
        let factors: Vec<f64> = roots.iter().map(factor).collect();
        if places.len() < z.nrows() || !Self::is_scaled(factorization) {
            z = Matrix::from_fn(places.len(), z.ncols(), |i, k| z[(places[i], k)] * factors[i]);
        }
        let sizes = dataset.first_targets().map(f64::abs).filter(|&size| size > 0.0).take(SAMPLE);
        let typical_target = median(sizes.collect()) / estimate.unit();
        let residuals = Vec::new();
        let mut rows = Self {
            dataset,
            engine,
            factorization,
            directions,
            estimate,
            q,
            typical_target,
            places,
            factors,
            roots,
            z,
            residuals,
            uncertainty: 0.0,
        };
        rows.read_residuals().map(|()| rows)
    }

    /// Whether √weight is a residual's whole multiplier, as it is with sigmas or no weights.
    fn is_scaled(factorization: &Factorization) -> bool {
        matches!(factorization.sample.weight_kind, None | Some(WeightKind::Sigmas))
    }

    /// Moves the coefficients. The residuals are stale until `read_residuals` is called.
    pub fn step(&mut self, step: &[f64]) {
        for (direction, &length) in self.directions.columns().zip(step) {
            self.estimate.intercept += direction[0] * Dd::from(length);
            self.engine.isa.add_multiple(
                &mut self.estimate.slopes,
                Dd::from(length),
                &direction[1..],
            );
        }
    }

    pub fn read_residuals(&mut self) -> Result<()> {
        let all = self.exact_residuals(self.dataset)?;
        self.residuals = self
            .places
            .iter()
            .zip(&self.factors)
            .map(|(&i, factor)| all[(i, 0)] * factor)
            .collect();
        Ok(())
    }

    /// Recomputes the residuals of only the given rows, in double-double.
    pub fn residuals_at(&self, rows: &[usize]) -> Result<Vec<f64>> {
        let places: Vec<usize> =
            rows.iter().map(|&i| self.dataset.x().source_row(self.places[i])).collect();
        let some = self.exact_residuals(&self.dataset.pick(&places))?;
        Ok(rows
            .iter()
            .zip(some.column(0))
            .map(|(&i, residual)| residual * self.factors[i])
            .collect())
    }

    fn exact_residuals(&self, dataset: &Dataset<'_>) -> Result<Matrix> {
        let mut projection = self
            .factorization
            .projection(&Matrix::zeros(self.directions.nrows(), 0), &self.estimate);
        projection.extended = true;
        Ok(projection.collect(dataset, self.engine, 1)?.0)
    }

    fn spreads(&self) -> Vec<f64> {
        self.factorization.factor.root.columns().map(norm).collect()
    }

    /// The rounding error of a typical residual: the size of its terms times double-double's noise.
    fn noise(&self) -> f64 {
        let root_weight = self.factorization.sample.weight.hi.sqrt();
        let terms = self
            .estimate
            .slopes
            .iter()
            .zip(self.spreads())
            .map(|(slope, spread)| slope.hi.abs() * spread / root_weight);
        1e-26 * (terms.sum::<f64>() + self.estimate.intercept.hi.abs() + self.typical_target)
    }

    /// For each row, the size below which its residual counts as zero.
    pub fn floors(&self) -> impl Iterator<Item = f64> {
        let noise = self.noise();
        self.roots.iter().zip(&self.factors).map(move |(root, factor)| noise * root * factor)
    }

    /// The median absolute residual, or the mean absolute residual if the median is zero.
    pub fn typical_residual(&self) -> f64 {
        let sample = self.residuals.iter().step_by(1 + self.residuals.len() / SAMPLE);
        match median(sample.map(|r| r.abs()).collect()) {
            0.0 => self.mean_residual(),
            // If most targets are zero, the residuals shrink for ever, so the scale needs a floor.
            median => median.max(1e-18 * self.typical_target),
        }
    }

    /// The mean absolute residual.
    pub fn mean_residual(&self) -> f64 {
        self.residuals.iter().map(|r| r.abs()).sum::<f64>() / self.residuals.len() as f64
    }

    /// Whether each row has leverage 1, and so has no residual under any loss.
    pub fn lone_rows(&self) -> Vec<bool> {
        self.engine
            .isa
            .row_lengths(&self.z)
            .iter()
            .zip(&self.factors)
            .map(|(length, factor)| length / factor > 1.0 - 1e-11)
            .collect()
    }

    /// How much `z` magnifies the rounding of the rows.
    pub fn magnification(&self) -> f64 {
        if self.factorization.sample.route == Route::Extended {
            1.0
        } else {
            self.slope_width().max(1.0)
        }
    }

    /// The most that a step of length 1 changes any slope times its feature's norm.
    fn slope_width(&self) -> f64 {
        self.factorization
            .factor
            .variances
            .iter()
            .zip(self.spreads())
            .map(|(variance, spread)| variance.sqrt() * spread)
            .fold(0.0, f64::max)
    }

    /// The relative error of the standardised slopes.
    pub fn error(&self) -> f64 {
        ratio(self.uncertainty * self.slope_width().max(1.0), self.terms().largest)
    }

    fn terms(&self) -> TermSizes {
        self.estimate.term_sizes(&self.factorization.sample, &self.spreads())
    }

    /// The estimate, and its loss in raw units.
    pub fn finish(mut self) -> (Estimate, f64) {
        let (factorization, noise, root_weight) =
            (self.factorization, self.noise(), self.factorization.sample.weight.hi.sqrt());
        // With aliased columns, take the minimum-norm slopes among those that fit alike.
        let slopes = factorization.smallest(&self.estimate.slopes, self.engine.isa);
        let centres =
            || factorization.sample.means.iter().map(|&mean| mean * factorization.absorbed());
        let level = self.estimate.at(centres());
        self.estimate.slopes = slopes;
        self.estimate.intercept += level - self.estimate.at(centres());

        let sizes = self.spreads().into_iter().map(|spread| spread / root_weight).chain([1.0]);
        for (value, size) in
            self.estimate.slopes.iter_mut().chain([&mut self.estimate.intercept]).zip(sizes)
        {
            if value.hi.abs() * size < noise && size > 0.0 {
                *value = Dd::ZERO;
            }
        }

        let largest =
            self.residuals.iter().fold(f64::MIN_POSITIVE, |largest, r| r.abs().max(largest));
        let power = |r: &f64| {
            if self.q == 1.0 { r.abs() / largest } else { (r.abs() / largest).powf(self.q) }
        };
        let weight_power = if Self::is_scaled(factorization) { self.q } else { 2.0 };
        let ln_unit = self.q * self.estimate.unit().ln()
            + weight_power * factorization.sample.root_unit().ln();
        let losses = map_runs(self.residuals.len(), |run| {
            self.residuals[run].iter().map(power).sum::<f64>()
        });
        let loss = losses.iter().sum::<f64>() * (self.q * largest.ln() + ln_unit).exp();

        let rss =
            self.residuals.iter().zip(&self.factors).map(|(r, factor)| (r / factor).powi(2)).sum();
        let (TermSizes { underflow, cancels, .. }, error) = (self.terms(), self.error());
        (Estimate { rss, error, underflow, cancels, ..self.estimate }, loss)
    }
}
