//! What a smooth learns from its input: a sample of the distinct values, and knots among them.

use foldhash::HashSet;

use crate::basis::placing::interpolate;

/// The size of the sample.
const KEPT: usize = 2048;

/// The distinct values whose hashes are least: a sample that depends neither on the order of the
/// rows, nor on how they come in batches, nor on their sign.
#[derive(Debug)]
pub(crate) struct SeenValues {
    period: Option<f64>,
    bits: HashSet<u64>,
    greatest_hash: u64,
    range: [f64; 2],
    pub count: usize,
}

/// The finaliser of SplitMix64, on a number's magnitude.
#[inline]
fn hash(bits: u64) -> u64 {
    let mixed = (bits << 1 ^ bits << 1 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb)
}

impl SeenValues {
    pub fn new(period: Option<f64>) -> Self {
        let range = [f64::INFINITY, f64::NEG_INFINITY];
        Self { period, bits: HashSet::default(), greatest_hash: u64::MAX, range, count: 0 }
    }

    /// Adds some finite values.
    pub fn add(&mut self, values: &[f64]) {
        self.count += values.len();
        let [mut least, mut most] = self.range;
        for &value in values {
            // Adding zero turns −0 into 0.
            let value = self.period.map_or(value, |period| value.rem_euclid(period)) + 0.0;
            least = if value < least { value } else { least };
            most = if value > most { value } else { most };
            if hash(value.to_bits()) <= self.greatest_hash {
                self.bits.insert(value.to_bits());
                if self.bits.len() > 2 * KEPT {
                    self.prune();
                }
            }
        }
        self.range = [least, most];
    }

    fn prune(&mut self) {
        let mut hashes = Vec::from_iter(self.bits.iter().map(|&bits| hash(bits)));
        if hashes.len() > KEPT {
            self.greatest_hash = *hashes.select_nth_unstable(KEPT - 1).1;
            self.bits.retain(|&bits| hash(bits) <= self.greatest_hash);
        }
    }

    /// Whether there are more than two values, however close.
    pub fn has_many(&self) -> bool {
        self.bits.len() > 2
    }

    /// The sample in order, with the least and the greatest value. Values too close together for
    /// each to be a knot count as one.
    pub fn sample(&mut self) -> Vec<f64> {
        self.prune();
        let [least, most] = self.range;
        let gap = 1e-9 * most - 1e-9 * least;
        let inner = self.bits.iter().map(|&bits| f64::from_bits(bits));
        let mut values = Vec::from_iter(inner.filter(|value| most - value > gap));
        values.extend([least, most].into_iter().filter(|end| end.is_finite()));
        values.sort_unstable_by(f64::total_cmp);
        values.dedup_by(|value, earlier| *value - *earlier <= gap);
        values
    }
}

/// `count` quantiles of some sorted `values`, or the values themselves if they are no more.
///
/// A wide gap between well-filled stretches gets a few more knots, so that a band can widen there.
/// A thin tail gets none, since the curve would chase its few points.
pub(super) fn knots_among(values: &[f64], count: usize) -> Vec<f64> {
    const GAP_KNOTS: usize = 5;
    let (first, last) = (values[0], values[values.len() - 1]);
    let mut knots = interpolate(values, count.min(values.len()));
    let (margin, wide) =
        ((values.len() / 10).max(5), (last - first) * (2.0 / count as f64).max(0.05));
    let inner = values.get(margin..values.len().saturating_sub(margin)).unwrap_or_default();
    let mut spacings = Vec::from_iter(knots.windows(2).map(|pair| pair[1] - pair[0]));
    spacings.sort_unstable_by(f64::total_cmp);
    let near = spacings.get(spacings.len() / 4).map_or(0.0, |usual| usual / 4.0);
    for ends in inner.windows(2).filter(|ends| ends[1] - ends[0] > wide) {
        knots.retain(|&knot| {
            knot == first || knot == last || !(ends[0] - near..ends[1] + near).contains(&knot)
        });
        knots.extend(interpolate(ends, GAP_KNOTS));
    }
    knots.sort_unstable_by(f64::total_cmp);
    knots.dedup();
    knots
}
