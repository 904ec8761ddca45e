//! The inner loop of LMS: gradient steps, in whatever coordinates the rows are given.

use linreg_core::{Error, Panel};
use linreg_engine::simd::InstructionSet;
use pulp::{Simd, WithSimd};

use super::{LmsOptions, RateRule};
use crate::check;

/// Rows are padded with zeros to a multiple of this length, which every SIMD width divides.
const GROUP: usize = 8;

fn padded(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.resize(values.len().next_multiple_of(GROUP), 0.0);
    values
}

/// A row-major block of padded rows, each with its target and its squared length.
pub(super) struct PaddedRows {
    cells: Vec<f64>,
    targets: Vec<(f64, f64)>,
}

impl PaddedRows {
    /// Transposes a block of the ones, features and target, multiplying column j by `factors[j]`.
    pub fn of(block: &mut Panel, factors: &[f64], isa: InstructionSet) -> Self {
        let (size, nrows) = (factors.len() - 1, block.nrows());
        let (mut squares, length) = (vec![0.0; nrows], size.next_multiple_of(GROUP));
        isa.run(
            #[inline(always)]
            || {
                for (j, factor) in factors[..size].iter().enumerate() {
                    for (value, squares) in block.column_mut(j).iter_mut().zip(&mut squares) {
                        *value *= factor;
                        *squares += *value * *value;
                    }
                }
            },
        );
        let mut cells = vec![0.0; nrows * length];
        isa.write_rows(
            (&block.as_slice()[..size * block.stride()], block.stride()),
            nrows,
            &mut cells,
            length,
        );
        Self {
            cells,
            targets: block
                .column(size)
                .iter()
                .map(|target| target * factors[size])
                .zip(squares)
                .collect(),
        }
    }
}

pub(super) struct Stepper<'a> {
    descent: &'a LmsOptions,
    pub steps: u64,
    /// The steps that count towards the self-tuning rule's rate and average.
    age: u64,
    pub weights: Vec<f64>,
    pub average: Vec<f64>,
    /// Each weight's decay in these coordinates. `keeps` has its multiplier at the current rate.
    decays: Vec<f64>,
    keeps: Vec<f64>,
    /// The learning rate, and the step at which it must be recomputed.
    rate: (f64, u64),
    /// The sum of the current mini-batch's updates, and its number of rows so far.
    pending: (Vec<f64>, usize),
    /// The number of rows in an epoch, and the number left in the current epoch.
    epoch: (usize, usize),
    /// The number of coefficients.
    size: f64,
    pub fault: Option<Error>,
}

impl<'a> Stepper<'a> {
    pub fn new(
        descent: &'a LmsOptions,
        [steps, age]: [u64; 2],
        [weights, average, decays]: [Vec<f64>; 3],
        epoch_rows: usize,
    ) -> Self {
        let size = weights.len();
        Self {
            descent,
            steps,
            age,
            weights: padded(weights),
            average: padded(average),
            decays: padded(decays),
            keeps: padded(vec![1.0; size]),
            rate: (0.0, steps),
            pending: (padded(vec![0.0; size]), 0),
            epoch: (epoch_rows, epoch_rows),
            size: size as f64,
            fault: None,
        }
    }

    pub fn take(&mut self, rows: &PaddedRows, isa: InstructionSet) {
        isa.with_simd(Steps(self, rows));
    }

    fn set_rate(&mut self) {
        /// The self-tuning rate changes slowly, so it is kept for this many steps.
        const STEADY: u64 = 64;
        let (step, since) = (self.steps + 1, self.age - self.age % STEADY);
        self.rate = match self.descent.rule {
            // The rate is flat until the start is forgotten, and then falls to leave no bias.
            RateRule::Adaptive => (
                0.5 / self.size / (1.0 + since as f64 / (1000.0 * self.size)).sqrt(),
                self.steps + STEADY - self.age % STEADY,
            ),
            RateRule::Power { rate, power: 0.0 } => (rate, u64::MAX),
            RateRule::Power { rate, power } => (rate / (step as f64).powf(power), step),
            RateRule::Schedule(ref schedule) => (schedule.0(step), step),
        };
        if let Err(fault) = check::not_negative("the schedule's rate", self.rate.0) {
            self.fault.get_or_insert(fault);
        }
        // The self-tuning rule damps the decay as much as it damps a typical row's step.
        let (rate, typical) = (self.rate.0, self.rate.0 / (1.0 + self.rate.0 * (self.size + 2.0)));
        for (keep, decay) in
            self.keeps.iter_mut().zip(&self.decays).filter(|_| self.descent.decay > 0.0)
        {
            *keep = if self.descent.is_adaptive() {
                1.0 / (1.0 + typical * decay)
            } else {
                1.0 - rate * decay
            };
        }
    }

    /// Counts a row that was added to the mini-batch. If that completes the batch, takes the step
    /// and returns true.
    #[inline(always)]
    fn completes_batch(&mut self) -> bool {
        (self.pending.1, self.epoch.1) = (self.pending.1 + 1, self.epoch.1 - 1);
        if self.pending.1 < self.descent.batch_size && self.epoch.1 > 0 {
            return false;
        }
        if self.epoch.1 == 0 {
            self.epoch.1 = self.epoch.0;
        }
        let (share, is_adaptive) =
            (1.0 / std::mem::take(&mut self.pending.1) as f64, self.descent.is_adaptive());
        for ((weight, sum), &keep) in
            self.weights.iter_mut().zip(&mut self.pending.0).zip(&self.keeps)
        {
            *weight =
                *weight * keep + std::mem::take(sum) * share * if is_adaptive { keep } else { 1.0 };
        }
        true
    }
}

struct Steps<'a, 'b>(&'a mut Stepper<'b>, &'a PaddedRows);

impl WithSimd for Steps<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(stepper, rows) = self;
        let (is_adaptive, is_simple) = (
            stepper.descent.is_adaptive(),
            stepper.descent.batch_size == 1 && stepper.descent.decay == 0.0,
        );
        for (row, &(target, squares)) in
            rows.cells.chunks_exact(stepper.weights.len()).zip(&rows.targets)
        {
            if stepper.steps == stepper.rate.1 {
                stepper.set_rate();
            }
            let (row, rate, mut sums) =
                (S::as_simd_f64s(row).0, stepper.rate.0, simd.splat_f64s(0.0));
            for (&weight, &value) in S::as_simd_f64s(&stepper.weights).0.iter().zip(row) {
                sums = simd.mul_add_e_f64s(weight, value, sums);
            }
            // An implicit SGD step never overshoots its row's target, however long the row is.
            let gain = if is_adaptive { rate / (1.0 + rate * squares) } else { rate };
            let step = simd.splat_f64s(gain * (target - simd.reduce_sum_f64s(sums)));
            let moved = if is_simple { &mut stepper.weights } else { &mut stepper.pending.0 };
            for (sum, &value) in S::as_mut_simd_f64s(moved).0.iter_mut().zip(row) {
                *sum = simd.mul_add_e_f64s(step, value, *sum);
            }
            if !is_simple && !stepper.completes_batch() {
                continue;
            }
            stepper.steps += 1;
            stepper.age += 1;
            if is_adaptive {
                // The average weights each iterate in proportion to its step number.
                let share = simd.splat_f64s(2.0 / (stepper.age as f64 + 1.0));
                for (average, &weight) in S::as_mut_simd_f64s(&mut stepper.average)
                    .0
                    .iter_mut()
                    .zip(S::as_simd_f64s(&stepper.weights).0)
                {
                    *average =
                        simd.mul_add_e_f64s(share, simd.sub_f64s(weight, *average), *average);
                }
            }
        }
    }
}
