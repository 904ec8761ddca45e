//! The steps themselves. Other threads gather and turn the rows while one takes the steps.

use linreg_core::{
    Dd, Error, Frame, InstructionSet, Panel, Result, Table, exponent_of, times_power_of_two,
};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::scales::Scales;
use super::{Descent, LmsFit, Order, Progress, Rule};
use crate::job::Job;
use crate::solve::{Moments, Solution, gap};
use crate::{Route, check};

/// Rows are padded to a multiple of this, so that the loops over one need no remainder.
const GROUP: usize = 8;
type Group = [f64; GROUP];

/// The coordinates that steps are taken in: each column of the frame, the ones first and the
/// target last, times a factor.
struct Coordinates {
    frame: Frame,
    factors: Vec<f64>,
}

impl Coordinates {
    fn raw(width: usize, has_intercept: bool) -> Self {
        let mut factors = vec![1.0; width + 1];
        factors[0] = f64::from(has_intercept);
        Self { frame: Frame::new(vec![(0, 0.0); width], 0), factors }
    }

    fn standardised(scales: &Scales, has_intercept: bool) -> Self {
        let root_exponent = -exponent_of(scales.root_weight).clamp(-1000, 1000);
        let of_weights = 1.0 / times_power_of_two(scales.root_weight, root_exponent);
        let (mut columns, mut factors) = (Vec::new(), vec![f64::from(has_intercept) * of_weights]);
        for j in 0..scales.means.len() {
            let (centre, spread) = scales.centre_and_spread(j, has_intercept);
            let exponent =
                -exponent_of(if spread > 0.0 { spread } else { centre }).clamp(-1000, 1000);
            columns.push((exponent, times_power_of_two(centre, exponent)));
            factors.push(if spread > 0.0 {
                of_weights / times_power_of_two(spread, exponent)
            } else {
                0.0
            });
        }
        factors[scales.means.len()] = of_weights;
        Self { frame: Frame::new(columns, root_exponent), factors }
    }

    fn features(&self) -> usize {
        self.factors.len() - 2
    }

    fn shifts(&self) -> Vec<Dd> {
        (0..=self.features()).map(|j| Dd::from(self.frame.shift(j))).collect()
    }

    /// What takes weight `j` here to its raw coefficient.
    fn unit(&self, j: usize) -> f64 {
        let exponent = j.checked_sub(1).map_or(0, |j| self.frame.exponent(j))
            - self.frame.exponent(self.features());
        times_power_of_two(self.factors[j] / self.factors[self.features() + 1], exponent)
    }

    /// The frame's slopes, and the prediction at its shifts less the target's.
    fn in_frame(&self, raw: &[Dd]) -> (Dd, Vec<Dd>) {
        let (features, shifts) = (self.features(), self.shifts());
        let target = self.frame.exponent(features);
        let slopes: Vec<Dd> = (0..features)
            .map(|j| raw[j + 1].times_power_of_two(target - self.frame.exponent(j)))
            .collect();
        (raw[0].times_power_of_two(target) - gap(shifts[features], &slopes, &shifts), slopes)
    }

    fn weights(&self, raw: &[Dd]) -> Vec<Group> {
        let (mut weights, (level, slopes)) =
            (vec![[0.0; GROUP]; raw.len().div_ceil(GROUP)], self.in_frame(raw));
        for ((weight, value), &factor) in weights
            .as_flattened_mut()
            .iter_mut()
            .zip([level].into_iter().chain(slopes))
            .zip(&self.factors)
        {
            *weight = if factor > 0.0 { value.hi * self.factors[raw.len()] / factor } else { 0.0 };
        }
        weights
    }

    fn to_raw(&self, weights: &[Group]) -> Vec<Dd> {
        let mut raw: Vec<Dd> = (0..=self.features())
            .map(|j| Dd::from(weights.as_flattened()[j] * self.unit(j)))
            .collect();
        if self.factors[0] > 0.0 {
            let centres: Vec<Dd> = self
                .shifts()
                .iter()
                .enumerate()
                .map(|(j, shift)| shift.times_power_of_two(-self.frame.exponent(j)))
                .collect();
            raw[0] = gap(raw[0] + centres[self.features()], &raw[1..], &centres);
        }
        raw
    }
}

/// Some rows, one after another, each with its target and its squared length.
#[derive(Default)]
struct Rows {
    groups: Vec<Group>,
    targets: Vec<(f64, f64)>,
}

impl Rows {
    fn append(&mut self, block: &Panel, factors: &[f64]) {
        let (size, first) = (factors.len() - 1, self.targets.len());
        let length = size.next_multiple_of(GROUP);
        self.targets.extend(block.column(size).iter().map(|target| (target * factors[size], 0.0)));
        self.groups.resize(self.targets.len() * length / GROUP, [0.0; GROUP]);
        let cells = &mut self.groups.as_flattened_mut()[first * length..];
        for (j, factor) in factors[..size].iter().enumerate() {
            for ((row, (_, squares)), value) in
                cells.chunks_exact_mut(length).zip(&mut self.targets[first..]).zip(block.column(j))
            {
                row[j] = value * factor;
                *squares += row[j] * row[j];
            }
        }
    }
}

struct Stepper<'a> {
    descent: &'a Descent,
    steps: u64,
    weights: Vec<Group>,
    average: Vec<Group>,
    /// The weight decay in these coordinates, and what it multiplies each weight by at this rate.
    decays: Vec<Group>,
    keeps: Vec<Group>,
    rate: f64,
    /// The sum over the batch so far, and its rows.
    pending: (Vec<Group>, usize),
    /// The rows of an epoch, and those that are left of this one.
    epoch: (usize, usize),
    size: f64,
    fault: Option<Error>,
}

impl Stepper<'_> {
    /// Sets the rate of the next step.
    fn set_rate(&mut self) {
        let step = self.steps + 1;
        self.rate = match &self.descent.rule {
            // Constant while the start is forgotten, and then falling so that no bias is left.
            Rule::Adaptive => {
                0.5 / self.size / (1.0 + (self.steps & !63) as f64 / (1000.0 * self.size)).sqrt()
            }
            Rule::Power { rate, power } => rate / (step as f64).powf(*power),
            Rule::Schedule(schedule) => schedule.0(step),
        };
        if let Err(fault) = check::not_negative("the schedule's rate", self.rate) {
            self.fault.get_or_insert(fault);
        }
        let is_adaptive = matches!(self.descent.rule, Rule::Adaptive);
        // The decay is shortened as much as a typical row's step.
        let typical = self.rate / (1.0 + self.rate * (self.size + 2.0));
        for (keep, decay) in self
            .keeps
            .as_flattened_mut()
            .iter_mut()
            .zip(self.decays.as_flattened())
            .filter(|_| self.descent.decay > 0.0)
        {
            *keep =
                if is_adaptive { 1.0 / (1.0 + typical * decay) } else { 1.0 - self.rate * decay };
        }
    }

    #[inline(always)]
    fn take(&mut self, rows: &Rows) {
        let is_adaptive = matches!(self.descent.rule, Rule::Adaptive);
        let steady_steps = match self.descent.rule {
            Rule::Adaptive => 63,
            Rule::Power { power: 0.0, .. } => u64::MAX,
            _ => 0,
        };
        let is_simple = self.descent.batch_size == 1 && self.descent.decay == 0.0;
        for (row, &(target, squares)) in
            rows.groups.chunks_exact(self.weights.len()).zip(&rows.targets)
        {
            // The implicit step, which stops short of fitting its row however long that is.
            let gain =
                if is_adaptive { self.rate / (1.0 + self.rate * squares) } else { self.rate };
            let step = gain * (target - inner_product(&self.weights, row));
            if is_simple {
                add_multiple(&mut self.weights, step, row);
            } else if !self.add_to_batch(step, row, is_adaptive) {
                continue;
            }
            self.steps += 1;
            if is_adaptive {
                // Each iterate counts in proportion to its number.
                let share = 2.0 / (self.steps as f64 + 1.0);
                for (average, weights) in self.average.iter_mut().zip(&self.weights) {
                    *average = combine(
                        *average,
                        *weights,
                        #[inline(always)]
                        |average, weight| average + share * (weight - average),
                    );
                }
            }
            if self.steps & steady_steps == 0 {
                self.set_rate();
            }
        }
    }

    /// Returns whether that completed a batch, and so made a step.
    #[inline(always)]
    fn add_to_batch(&mut self, step: f64, row: &[Group], is_adaptive: bool) -> bool {
        add_multiple(&mut self.pending.0, step, row);
        (self.pending.1, self.epoch.1) = (self.pending.1 + 1, self.epoch.1 - 1);
        if self.pending.1 < self.descent.batch_size && self.epoch.1 > 0 {
            return false;
        }
        if self.epoch.1 == 0 {
            self.epoch.1 = self.epoch.0;
        }
        let share = 1.0 / std::mem::take(&mut self.pending.1) as f64;
        let all = self
            .weights
            .as_flattened_mut()
            .iter_mut()
            .zip(self.pending.0.as_flattened_mut())
            .zip(self.keeps.as_flattened());
        for ((weight, sum), &keep) in all {
            *weight =
                *weight * keep + std::mem::take(sum) * share * if is_adaptive { keep } else { 1.0 };
        }
        true
    }
}

#[inline(always)]
fn combine(mut a: Group, b: Group, operation: impl Fn(f64, f64) -> f64) -> Group {
    for k in 0..GROUP {
        a[k] = operation(a[k], b[k]);
    }
    a
}

#[inline(always)]
fn add_multiple(sums: &mut [Group], factor: f64, terms: &[Group]) {
    for (sums, terms) in sums.iter_mut().zip(terms) {
        *sums = combine(
            *sums,
            *terms,
            #[inline(always)]
            |sum, term| sum + factor * term,
        );
    }
}

#[inline(always)]
fn inner_product(a: &[Group], b: &[Group]) -> f64 {
    let mut s = [0.0; GROUP];
    for (a, b) in a.iter().zip(b) {
        s = combine(
            s,
            combine(
                *a,
                *b,
                #[inline(always)]
                |a, b| a * b,
            ),
            #[inline(always)]
            |sum, product| sum + product,
        );
    }
    ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
}

impl Progress {
    /// The fit after the epochs on these rows.
    pub(super) fn after(mut self, job: &Job<'_>, table: &Table<'_>) -> Result<LmsFit> {
        self.scales = self.scales.and(Scales::of(table)?);
        let standardised = Coordinates::standardised(&self.scales, job.options.intercept);
        let result = match self.descent.rule {
            Rule::Adaptive => self.descend(table, &standardised, job.engine().isa),
            _ => self.descend(
                table,
                &Coordinates::raw(table.ncols(), job.options.intercept),
                job.engine().isa,
            ),
        };
        // A bad cell shows only as weights that are not finite.
        result
            .and_then(|()| self.into_fit(job, table, &standardised))
            .map_err(|error| Frame::survey(table).err().unwrap_or(error))
    }

    fn descend(
        &mut self,
        table: &Table<'_>,
        coordinates: &Coordinates,
        isa: InstructionSet,
    ) -> Result<()> {
        /// Short epochs are read many at a time.
        const ROWS_PER_READING: usize = 1 << 15;
        let (descent, usable) = (&self.descent, table.usable_rows()?);
        let is_adaptive = matches!(descent.rule, Rule::Adaptive);
        let enough = (200_000 / usable.len().div_ceil(descent.batch_size))
            .min(20_000_000 / usable.len())
            .max(5);
        let mut epochs =
            descent.epochs.unwrap_or(if is_adaptive && self.steps == 0 { enough } else { 1 });
        let order =
            descent.order.unwrap_or(if is_adaptive { Order::Shuffled(0) } else { Order::Given });

        let weights = coordinates.weights(&self.iterate);
        let mut decays = vec![[0.0; GROUP]; weights.len()];
        for j in (1..self.iterate.len()).filter(|_| descent.decay > 0.0) {
            let size = times_power_of_two(
                coordinates.unit(j),
                coordinates.frame.exponent(table.features()),
            );
            decays.as_flattened_mut()[j] = descent.decay * size * size;
        }
        let mut stepper = Stepper {
            descent,
            steps: self.steps,
            average: coordinates.weights(&self.average),
            keeps: vec![[1.0; GROUP]; weights.len()],
            pending: (vec![[0.0; GROUP]; weights.len()], 0),
            epoch: (usable.len(), usable.len()),
            size: self.iterate.len() as f64,
            rate: 0.0,
            fault: None,
            decays,
            weights,
        };
        stepper.set_rate();
        while epochs > 0 && stepper.weights.as_flattened().iter().all(|weight| weight.is_finite()) {
            let count = epochs.min(ROWS_PER_READING.div_ceil(usable.len()));
            let mut rows = usable.repeat(count);
            if let Order::Shuffled(seed) = order {
                let mut rng =
                    Xoshiro256PlusPlus::seed_from_u64(seed ^ stepper.steps.rotate_left(32));
                rows.chunks_mut(usable.len()).for_each(|epoch| epoch.shuffle(&mut rng));
            }
            let is_whole =
                matches!(order, Order::Given) && count == 1 && rows.len() == table.nrows();
            coordinates.frame.map_blocks(
                &if is_whole { *table } else { table.pick(&rows) },
                |part: &mut Rows, block| part.append(block, &coordinates.factors),
                |part| {
                    isa.run(
                        #[inline(always)]
                        || stepper.take(&part),
                    )
                },
            )?;
            stepper.fault.take().map_or(Ok(()), Err)?;
            epochs -= count;
        }
        let Stepper { steps, weights, average, .. } = stepper;
        self.average = coordinates.to_raw(if is_adaptive { &average } else { &weights });
        (self.steps, self.iterate) = (steps, coordinates.to_raw(&weights));
        Ok(())
    }

    /// Reads the rows once more, for their residuals.
    fn into_fit(
        self,
        job: &Job<'_>,
        table: &Table<'_>,
        coordinates: &Coordinates,
    ) -> Result<LmsFit> {
        /// No rule that is converging leaves residuals so many times the size of the targets.
        const DIVERGED: f64 = 20.0;
        let (isa, features, (level, slopes)) =
            (job.engine().isa, table.features(), coordinates.in_frame(&self.average));
        // Of the squared residuals, the weights, the targets and their squares.
        let mut sums = [0.0; 4];
        let tally =
            coordinates.frame.map_blocks(
                table,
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
        let ([rss, weight, sum, squares], frame, shifts) =
            (sums, &coordinates.frame, coordinates.shifts());
        let size = times_power_of_two(
            self.scales.centre_and_spread(features, false).1,
            frame.exponent(features),
        )
        .max((squares / weight).sqrt());
        let is_adaptive = matches!(self.descent.rule, Rule::Adaptive);
        if !rss.is_finite() || (!is_adaptive && (rss / weight).sqrt() > DIVERGED * size) {
            return Err(Error::Diverged { steps: self.steps });
        }

        let intercept = job.intercept(false);
        let mut moments = Moments {
            shape: table.shape(),
            tally,
            intercept,
            weight: Dd::from(weight),
            root_exponent: frame.root_exponent(),
            exponents: (0..=features).map(|j| frame.exponent(j)).collect(),
            means: shifts,
            squares: vec![weight; features + 1],
        };
        moments.means[features] += Dd::from(sum / weight);
        moments.squares[features] = (squares - sum * sum / weight).max(0.0);
        let mut estimate =
            moments.estimate(0, &slopes.iter().map(|slope| slope.hi).collect::<Vec<_>>()).0;
        estimate.intercept = self.average[0].times_power_of_two(estimate.exponent);
        (estimate.rss, estimate.error, estimate.condition_number) = (rss, 1.0, Some(f64::NAN));
        Ok(job
            .fits(Solution { design: moments.design(Route::Plain), estimates: vec![estimate] })?
            .swap_remove(0)
            .of(self))
    }
}
