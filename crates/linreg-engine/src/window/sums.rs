//! The means and the centred cross-products of a run of rows, one run in each SIMD lane.

use linreg_core::ROUNDING_UNIT;
use pulp::Simd;

use super::WindowSetup;
use crate::num::{Dd, Double, Single, Tally, exponent_of};
use crate::pass::{CrossProducts, Rounding};
use crate::simd::packed;
use crate::source::Scaling;
use crate::summary::{FADED_CORRELATION, ScaledSums};

/// A value that forgetting shrinks below this counts as zero.
const FADED: f64 = 1e-295;

/// The total weight and the counts of a run of rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counts<S: Simd> {
    pub weight: Double<S>,
    /// The number of usable rows, which forgetting does not reduce.
    pub rows: Single<S>,
    /// Σc·d, where c is a row's count and d is its decay under forgetting. `squared` is Σc·d².
    pub observations: Single<S>,
    pub squared: Single<S>,
    pub log_precision: Single<S>,
}

impl<S: Simd> Counts<S> {
    /// The counts of one row, which is left out if its weight is zero.
    #[inline(always)]
    pub fn of_row(weight: Double<S>, count: Single<S>, log_precision: Single<S>) -> Self {
        let (zero, one) = (count.like(0.0), count.like(1.0));
        let rows = weight.hi.if_above(zero, one, zero);
        Self { weight, rows, observations: count * rows, squared: count * rows, log_precision }
    }

    /// Whether a lane has enough rows for a fit, after `arrived` rows have arrived.
    #[inline(always)]
    pub fn is_ready(&self, lane: usize, arrived: u64, setup: &WindowSetup) -> bool {
        // Forgetting can leave nothing of the rows before a long gap.
        let has_faded = self.weight.hi.lanes()[lane] < FADED || self.squared.lanes()[lane] < FADED;
        arrived >= setup.warm_up as u64
            && self.rows.lanes()[lane] >= setup.min_rows as f64
            && !has_faded
    }

    /// Kish's effective sample size (Σw)²/Σw², where w are the weights of forgetting.
    #[inline(always)]
    pub fn effective(&self) -> Single<S> {
        self.observations * (self.observations / self.squared)
    }
}

#[derive(Clone, Debug)]
pub(super) struct WindowSums<S: Simd> {
    pub counts: Counts<S>,
    /// The column means. With no intercept they stay at zero, so nothing is centred.
    pub means: Vec<Double<S>>,
    /// The power of two that multiplies each column in `sums`. It is 1 until squares would leave
    /// the range of `f64`.
    pub scales: Vec<Single<S>>,
    /// The upper triangle of the centred cross-products, column by column.
    pub sums: Vec<Double<S>>,
    is_centred: bool,
    /// Scratch for a merge: the differences of the means, and in `ratios` the changes of scale.
    gaps: Vec<Double<S>>,
    ratios: Vec<Single<S>>,
}

impl<S: Simd> WindowSums<S> {
    pub fn new(simd: S, width: usize, is_centred: bool) -> Self {
        let (zero, one) = (Single::splat(simd, 0.0), Single::splat(simd, 1.0));
        Self {
            counts: Counts::of_row(zero.exact(), zero, zero),
            means: vec![zero.exact(); width],
            scales: vec![one; width],
            sums: vec![zero.exact(); packed(0, width)],
            is_centred,
            gaps: vec![zero.exact(); width],
            ratios: vec![one; width],
        }
    }

    #[inline(always)]
    pub fn copy_from(&mut self, other: &Self) {
        self.counts = other.counts;
        self.means.copy_from_slice(&other.means);
        self.scales.copy_from_slice(&other.scales);
        self.sums.copy_from_slice(&other.sums);
    }

    /// Adds a row, whose values may be anything where its weight is zero.
    #[inline(always)]
    pub fn push(&mut self, counts: &Counts<S>, values: &[Double<S>]) {
        self.absorb(counts, values, None);
    }

    #[inline(always)]
    pub fn merge(&mut self, other: &Self) {
        self.absorb(&other.counts, &other.means, Some(other));
    }

    /// Multiplies every weight by `factor`.
    #[inline(always)]
    pub fn forget(&mut self, factor: Double<S>) {
        let Counts { weight, rows, observations, squared, log_precision } = self.counts;
        self.counts = Counts {
            weight: weight * factor,
            rows,
            observations: observations * factor.hi,
            squared: squared * factor.hi * factor.hi,
            log_precision: log_precision * factor.hi,
        };
        // Among subnormal numbers a product can round back to itself, and so never fade.
        let faded = factor.hi.like(FADED);
        for sum in &mut self.sums {
            *sum = (*sum * factor).gated(sum.hi.abs() - faded);
        }
        for mean in &mut self.means {
            *mean = mean.gated(mean.hi.abs() - faded);
        }
    }

    /// The update of Chan, Golub and LeVeque (1979). It only ever adds squares, so nothing cancels.
    #[inline(always)]
    fn absorb(&mut self, counts: &Counts<S>, means: &[Double<S>], other: Option<&Self>) {
        let (mine, theirs) = (self.counts, counts.weight);
        let weight = mine.weight + theirs;
        let share = (theirs / weight).gated(theirs.hi);
        let between = if self.is_centred { mine.weight * share } else { theirs };
        self.counts = Counts {
            weight,
            rows: mine.rows + counts.rows,
            observations: mine.observations + counts.observations,
            squared: mine.squared + counts.squared,
            log_precision: mine.log_precision + counts.log_precision,
        };
        for ((gap, mean), &value) in self.gaps.iter_mut().zip(&mut self.means).zip(means) {
            *gap = (value + -*mean).gated(theirs.hi);
            if self.is_centred {
                *mean = mean.plus_product(*gap, share);
            }
            *gap = gap.gated(between.hi);
        }

        let is_rescaled = self.would_leave_range(between.hi, other);
        if is_rescaled {
            self.rescale(between.hi, other);
        }
        for (gap, &scale) in self.gaps.iter_mut().zip(&self.scales) {
            *gap = gap.scaled(scale);
        }
        for j in 0..self.gaps.len() {
            let (weighted, start) = (self.gaps[j] * between, packed(0, j));
            for (i, (sum, &gap)) in self.sums[start..].iter_mut().zip(&self.gaps[..=j]).enumerate()
            {
                *sum = sum.plus_product(gap, weighted);
                if let Some(other) = other {
                    let term = other.sums[start + i];
                    *sum += if is_rescaled {
                        term.scaled(self.ratios[i]).scaled(self.ratios[j])
                    } else {
                        term
                    };
                }
            }
        }
    }

    /// Whether a merge would take a sum of squares out of range, or the two parts' scales differ.
    #[inline(always)]
    fn would_leave_range(&self, between: Single<S>, other: Option<&Self>) -> bool {
        let (mut alarm, least, most) = (between.like(0.0), between.like(1e-80), between.like(1e80));
        for (j, (gap, &scale)) in self.gaps.iter().zip(&self.scales).enumerate() {
            let (gap, mut squares) = (gap.hi * scale, self.sums[packed(j, j)].hi);
            if let Some(other) = other {
                squares = squares + other.sums[packed(j, j)].hi;
                alarm = alarm + (other.scales[j] - scale).abs();
            }
            let after = squares + between * gap * gap;
            alarm = alarm
                + after.if_above(
                    least,
                    after.if_above(most, most, after.like(0.0)),
                    squares + self.gaps[j].hi.abs(),
                );
        }
        alarm.any_positive()
    }

    /// Picks the scales that bring the coming sums of squares near 1.
    #[inline(always)]
    fn rescale(&mut self, between: Single<S>, other: Option<&Self>) {
        let (zero, root) = (between.like(0.0), between.sqrt());
        let mut sizes = std::mem::take(&mut self.ratios);
        for (j, size) in sizes.iter_mut().enumerate() {
            let theirs = other.map_or(
                zero,
                #[inline(always)]
                |other| other.norm(j),
            );
            *size = self.norm(j).max(theirs).max(self.gaps[j].hi.abs() * root);
            let scale = size.if_above(
                zero,
                size.like(1.0) / size.max(size.like(f64::MIN_POSITIVE)).binade(),
                self.scales[j],
            );
            (*size, self.scales[j]) = (self.ratio_to(j, scale), scale);
        }
        // A ratio of zero empties a column that has faded.
        let last = sizes.len() - 1;
        for j in 0..last {
            let size = (self.sums[packed(j, last)].hi * sizes[j] * sizes[last]).abs();
            let kept = size.if_above(
                size.like(FADED_CORRELATION),
                sizes[j],
                size.if_above(zero, zero, sizes[j]),
            );
            sizes[j] = sizes[j].if_above(size.like(1e30), kept, sizes[j]);
        }
        for j in 0..sizes.len() {
            for i in 0..=j {
                self.sums[packed(i, j)] = self.sums[packed(i, j)].scaled(sizes[i]).scaled(sizes[j]);
            }
        }
        self.ratios = sizes;
        if let Some(other) = other {
            for (j, ratio) in self.ratios.iter_mut().enumerate() {
                *ratio = other.ratio_to(j, self.scales[j]);
            }
        }
    }

    /// The norm of column `j` about its mean, in raw units.
    #[inline(always)]
    fn norm(&self, j: usize) -> Single<S> {
        self.sums[packed(j, j)].hi.sqrt() / self.scales[j]
    }

    /// The ratio of `scale` to column `j`'s scale, or zero if the column is empty and so has none.
    #[inline(always)]
    fn ratio_to(&self, j: usize, scale: Single<S>) -> Single<S> {
        self.sums[packed(j, j)].hi.if_above(
            scale.like(0.0),
            scale / self.scales[j],
            scale.like(0.0),
        )
    }

    /// Every number of the state, in the fixed order that `store` and `load` use.
    fn singles_mut(&mut self) -> impl Iterator<Item = &mut Single<S>> {
        let Counts { weight, rows, observations, squared, log_precision } = &mut self.counts;
        let doubles = [weight].into_iter().chain(&mut self.means).chain(&mut self.sums);
        let singles =
            [rows, observations, squared, log_precision].into_iter().chain(&mut self.scales);
        singles.chain(doubles.flat_map(|double| [&mut double.hi, &mut double.lo]))
    }

    /// How many `f64` hold one lane's state for `width` columns.
    pub fn numbers(width: usize) -> usize {
        6 + 3 * width + 2 * packed(0, width)
    }

    pub fn store(&mut self, lane: usize, numbers: &mut [f64]) {
        let mut numbers = numbers.iter_mut();
        self.singles_mut().for_each(|single| {
            numbers.next().into_iter().for_each(|number| *number = single.lanes()[lane])
        });
    }

    pub fn load(&mut self, lane: usize, numbers: &[f64]) {
        let mut numbers = numbers.iter();
        self.singles_mut()
            .for_each(|single| single.lanes_mut()[lane] = numbers.next().copied().unwrap_or(0.0));
    }

    /// One lane as `ScaledSums`. The weights' square roots were multiplied by 2^`root_exponent`.
    pub fn sums(&self, lane: usize, root_exponent: i32) -> ScaledSums {
        let (width, of) = (self.means.len(), |single: Single<S>| single.lanes()[lane]);
        let shrink = -exponent_of(of(self.counts.weight.hi)) / 2;
        let weight = self.counts.weight.lane(lane).times_power_of_two(2 * shrink);
        let own = |j: usize| exponent_of(of(self.scales[j]));
        let exponent = |j: usize| match of(self.sums[packed(j, j)].hi) {
            0.0 => -exponent_of(of(self.means[j].hi)),
            squares => own(j) - shrink - exponent_of(squares) / 2,
        };
        // Cap the scale, because a long-constant column varies far less than its mean can show.
        let ceiling = |j: usize| {
            if of(self.means[j].hi) == 0.0 { 1000 } else { 200 - exponent_of(of(self.means[j].hi)) }
        };
        let exponents: Vec<i32> =
            (0..width).map(|j| exponent(j).min(ceiling(j)).clamp(-1000, 1000)).collect();
        let means: Vec<Dd> =
            (0..width).map(|j| self.means[j].lane(lane).times_power_of_two(exponents[j])).collect();

        let mut sums = vec![weight];
        for j in 0..width {
            let with_ones = weight * Dd::from(means[j].lo);
            let change = |i: usize| 2 * shrink + exponents[i] - own(i) + exponents[j] - own(j);
            let product = |i: usize| {
                self.sums[packed(i, j)].lane(lane).times_power_of_two(change(i))
                    + with_ones * Dd::from(means[i].lo)
            };
            sums.push(with_ones);
            sums.extend((0..=j).map(product));
        }
        let Counts { rows, observations, squared, log_precision, .. } = self.counts;
        let effective = (of(squared) != of(observations)).then(|| of(self.counts.effective()));
        let tally = Tally {
            rows: of(rows) as usize,
            observations: of(observations),
            log_precision: of(log_precision),
            effective,
        };
        let units = 64.0 + 8.0 * of(rows).sqrt();
        let rounding =
            Rounding { products: units * ROUNDING_UNIT * ROUNDING_UNIT, ..Rounding::default() };
        let scaling = Scaling::new(
            exponents.iter().copied().zip(means.iter().map(|mean| mean.hi)),
            root_exponent + shrink,
        );
        ScaledSums::new(scaling, tally, CrossProducts::new(width + 1, sums, rounding))
    }
}
