//! Runs the epochs of LMS. One thread steps while others gather and transpose the rows.

use linreg_core::{Error, Result, Route};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, Unit};
use linreg_engine::simd::InstructionSet;
use linreg_engine::solve::{Moments, gap};
use linreg_engine::source::Scaling;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::scales::RunningMoments;
use super::stepper::{PaddedRows, Stepper};
use super::{LmsDetails, LmsFit, Order};
use crate::fit::{Job, Provenance};

/// The coordinates in which steps are taken: each scaled column, the ones first and the target
/// last, times its entry of `factors`.
struct Coordinates {
    scaling: Scaling,
    factors: Vec<f64>,
}

impl Coordinates {
    fn raw(width: usize, has_intercept: bool) -> Self {
        let mut factors = vec![1.0; width + 1];
        factors[0] = f64::from(has_intercept);
        Self { scaling: Scaling::in_units(vec![(Unit::ONE, 0.0); width], Unit::ONE), factors }
    }

    fn standardised(scales: &RunningMoments, has_intercept: bool) -> Self {
        let root_unit = Unit::near(scales.root_weight).in_range();
        let of_weights = 1.0 / (scales.root_weight / root_unit);
        let (mut columns, mut factors) = (Vec::new(), vec![f64::from(has_intercept) * of_weights]);
        for j in 0..scales.means.len() {
            let (centre, spread) = scales.centre_and_spread(j, has_intercept);
            let unit = Unit::near(if spread > 0.0 { spread } else { centre }).in_range();
            columns.push((unit, centre / unit));
            factors.push(if spread > 0.0 { of_weights / (spread / unit) } else { 0.0 });
        }
        factors[scales.means.len()] = of_weights;
        Self { scaling: Scaling::in_units(columns, root_unit), factors }
    }

    fn features(&self) -> usize {
        self.factors.len() - 2
    }

    fn shifts(&self) -> Vec<Dd> {
        (0..=self.features()).map(|j| Dd::from(self.scaling.shift(j))).collect()
    }

    /// The multiplier that converts weight `j` in these coordinates to its raw coefficient.
    fn unit(&self, j: usize) -> f64 {
        let column = j.checked_sub(1).map_or(Unit::ONE, |j| self.scaling.unit(j));
        self.factors[j] / self.factors[self.features() + 1]
            * (self.scaling.unit(self.features()) / column)
    }

    /// Converts raw coefficients to the intercept and slopes of the shifted and scaled columns.
    fn in_scaling(&self, raw: &[Dd]) -> (Dd, Vec<Dd>) {
        let (features, shifts) = (self.features(), self.shifts());
        let target = self.scaling.unit(features);
        let slopes: Vec<Dd> =
            (0..features).map(|j| raw[j + 1] * (self.scaling.unit(j) / target)).collect();
        (raw[0] / target - gap(shifts[features], &slopes, &shifts), slopes)
    }

    fn weights(&self, raw: &[Dd]) -> Vec<f64> {
        let (level, slopes) = self.in_scaling(raw);
        let weight = |(value, &factor): (Dd, &f64)| {
            if factor > 0.0 { value.hi * self.factors[raw.len()] / factor } else { 0.0 }
        };
        [level].into_iter().chain(slopes).zip(&self.factors).map(weight).collect()
    }

    fn to_raw(&self, weights: &[f64]) -> Result<Vec<Dd>> {
        let mut raw: Vec<Dd> =
            (0..=self.features()).map(|j| Dd::from(weights[j] * self.unit(j))).collect();
        if let Some(index) = (0..raw.len())
            .find(|&j| weights[j] != 0.0 && !self.unit(j).is_normal() && weights[j].is_finite())
        {
            return Err(Error::Overflow {
                what: "coefficient",
                index: index - usize::from(self.factors[0] == 0.0),
            });
        }
        if self.factors[0] > 0.0 {
            let centres: Vec<Dd> = self
                .shifts()
                .iter()
                .enumerate()
                .map(|(j, &shift)| shift * self.scaling.unit(j))
                .collect();
            raw[0] = gap(raw[0] + centres[self.features()], &raw[1..], &centres);
        }
        Ok(raw)
    }
}

impl LmsDetails {
    /// Runs the epochs on `dataset`, starting from this state, and returns the resulting fit.
    pub(super) fn run_epochs(mut self, job: &Job<'_>, dataset: &Dataset<'_>) -> Result<LmsFit> {
        let (isa, has_intercept) = (job.engine().isa, job.options.intercept);
        let earlier_rows = self.scales.rows;
        self.scales = self.scales.and(RunningMoments::of(dataset, isa)?);
        let (usable, standardised) =
            (dataset.usable_rows()?, Coordinates::standardised(&self.scales, has_intercept));
        if !self.descent.is_adaptive() {
            self.descend(
                dataset,
                &usable,
                &Coordinates::raw(dataset.ncols(), has_intercept),
                1.0,
                earlier_rows,
                isa,
            )?;
        } else if dataset.weight_kind().is_none() {
            self.descend(
                dataset,
                &usable,
                &standardised,
                self.scales.root_weight.powi(-2),
                earlier_rows,
                isa,
            )?;
        } else {
            // The implicit step would damp a heavy row, so it is split into several lighter copies.
            let (mut rows, mut precisions, picked) = (
                Vec::new(),
                vec![0.0; usable.last().map_or(0, |last| last + 1)],
                dataset.pick(&usable),
            );
            for (index, &row) in usable.iter().enumerate() {
                let weight = (picked.root_weight(index) / self.scales.root_weight).powi(2);
                if !weight.is_finite() {
                    return Err(Error::Overflow { what: "the weight of row", index: row });
                }
                let copies = (weight / 1.01).ceil().clamp(1.0, usable.len().max(64) as f64);
                rows.extend(std::iter::repeat_n(row, copies as usize));
                precisions[row] = weight / copies;
            }
            let coordinates = Coordinates::standardised(
                &RunningMoments { root_weight: 1.0, ..self.scales.clone() },
                has_intercept,
            );
            let share = usable.len() as f64 / rows.len() as f64 * self.scales.root_weight.powi(-2);
            self.descend(
                &picked.with_precisions(&precisions)?,
                &rows,
                &coordinates,
                share,
                earlier_rows,
                isa,
            )?;
        }
        self.into_fit(job, dataset, &standardised)
    }

    /// Takes the steps. `epoch` lists source rows, whose mean loss is `share` times RSS/rows.
    fn descend(
        &mut self,
        dataset: &Dataset<'_>,
        epoch: &[usize],
        coordinates: &Coordinates,
        share: f64,
        earlier_rows: f64,
        isa: InstructionSet,
    ) -> Result<()> {
        /// Short epochs are read many at a time.
        const ROWS_PER_READING: usize = 1 << 15;
        let (descent, is_adaptive) = (&self.descent, self.descent.is_adaptive());
        let enough = (200_000 / epoch.len().div_ceil(descent.batch_size))
            .min(20_000_000 / epoch.len())
            .max(5);
        let is_mostly_new = 10.0 * earlier_rows <= self.scales.rows;
        let mut epochs =
            descent.epochs.unwrap_or(if is_adaptive && is_mostly_new { enough } else { 1 });
        // Earlier rows add only one epoch to the age, however often they were read.
        let once = (earlier_rows / descent.batch_size as f64).ceil() as u64;
        let age = if descent.epochs.is_some() { self.steps } else { self.steps.min(once) };
        let order =
            descent.order.unwrap_or(if is_adaptive { Order::Shuffled(0) } else { Order::Given });

        let decay =
            |j: usize| match coordinates.unit(j) / coordinates.scaling.unit(dataset.features()) {
                size if j > 0 && descent.decay > 0.0 => descent.decay * share * size * size,
                _ => 0.0,
            };
        let start = [
            coordinates.weights(&self.iterate),
            coordinates.weights(&self.average),
            (0..self.iterate.len()).map(decay).collect(),
        ];
        let mut stepper = Stepper::new(descent, [self.steps, age], start, epoch.len());
        while epochs > 0 && stepper.weights.iter().all(|weight| weight.is_finite()) {
            let count = epochs.min(ROWS_PER_READING.div_ceil(epoch.len()));
            let mut rows = epoch.repeat(count);
            if let Order::Shuffled(seed) = order {
                let mut rng =
                    Xoshiro256PlusPlus::seed_from_u64(seed ^ stepper.steps.rotate_left(32));
                rows.chunks_mut(epoch.len()).for_each(|epoch| epoch.shuffle(&mut rng));
            }
            let is_whole =
                matches!(order, Order::Given) && count == 1 && rows.len() == dataset.nrows();
            coordinates.scaling.map_blocks(
                &if is_whole { *dataset } else { dataset.pick(&rows) },
                |part: &mut Vec<PaddedRows>, block| {
                    part.push(PaddedRows::of(block, &coordinates.factors, isa))
                },
                |part| part.iter().for_each(|rows| stepper.take(rows, isa)),
            )?;
            stepper.fault.take().map_or(Ok(()), Err)?;
            epochs -= count;
        }
        let Stepper { steps, weights, average, .. } = stepper;
        self.average = coordinates.to_raw(if is_adaptive { &average } else { &weights })?;
        (self.steps, self.iterate) = (steps, coordinates.to_raw(&weights)?);
        Ok(())
    }

    /// Makes the fit, with one more pass for the residuals. Fails if the descent diverged.
    fn into_fit(
        self,
        job: &Job<'_>,
        dataset: &Dataset<'_>,
        coordinates: &Coordinates,
    ) -> Result<LmsFit> {
        /// A converging rule never leaves residuals this many times the size of the targets.
        const DIVERGED: f64 = 20.0;
        let (isa, features, (level, slopes)) =
            (job.engine().isa, dataset.features(), coordinates.in_scaling(&self.average));
        // These are the sums of the squared residuals, weights, targets and squared targets.
        let mut sums = [0.0; 4];
        let tally =
            coordinates.scaling.map_blocks(
                dataset,
                |part: &mut [f64; 4], block| {
                    let (roots, targets) = (block.column(0), block.column(features + 1));
                    let mut residuals = targets.to_vec();
                    [level].iter().chain(&slopes).enumerate().for_each(|(j, weight)| {
                        isa.axpy(&mut residuals, -weight.hi, block.column(j))
                    });
                    let pairs = [
                        (&residuals[..], &residuals[..]),
                        (roots, roots),
                        (roots, targets),
                        (targets, targets),
                    ];
                    part.iter_mut().zip(pairs).for_each(|(sum, (a, b))| *sum += isa.dot(a, b));
                },
                |part| sums.iter_mut().zip(part).for_each(|(sum, more)| *sum += more),
            )?;
        let ([rss, weight, sum, squares], scaling, shifts) =
            (sums, &coordinates.scaling, coordinates.shifts());
        let size = (self.scales.centre_and_spread(features, false).1 / scaling.unit(features))
            .max((squares / weight).sqrt());
        if !rss.is_finite()
            || (!self.descent.is_adaptive() && (rss / weight).sqrt() > DIVERGED * size)
        {
            return Err(Error::Diverged { steps: self.steps });
        }

        let mut moments = Moments {
            tally,
            weight: Dd::from(weight),
            means: shifts,
            squares: vec![weight; features + 1],
            ..Moments::empty(dataset.shape(), job.intercept(false)).in_units_of(scaling)
        };
        moments.means[features] += Dd::from(sum / weight);
        moments.squares[features] = (squares - sum * sum / weight).max(0.0);
        let mut estimate = moments.estimate(0, [Dd::ZERO].into_iter().chain(slopes)).0;
        estimate.intercept = self.average[0] / estimate.unit();
        estimate.rss = rss;
        // Gradient descent has no error bound, so the fit claims no correct digits.
        estimate.error = 1.0;
        Ok(job
            .predictor(Provenance::Unfactored(moments.sample(Route::Descent)), estimate)?
            .with(self))
    }
}
