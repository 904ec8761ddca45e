//! Summaries from other summaries, in double-double.

use crate::kernel::packed;
use crate::{Affine, CrossProducts, Dd, Frame, ROUNDING_UNIT, Rounding, SufficientStats};

impl SufficientStats {
    /// The summary of the first `features` columns and one of the targets after them.
    pub fn with_target(&self, features: usize, target: usize) -> Self {
        let kept: Vec<usize> = (0..=features).chain([features + 1 + target]).collect();
        let column = |(count, &j): (usize, &usize)| {
            kept[..=count].iter().map(move |&i| self.products.column(j)[i])
        };
        let sums = kept.iter().enumerate().flat_map(column).collect();
        let maps = kept[1..].iter().map(|&j| self.frame.maps[j - 1]).collect();
        Self::new(
            Frame { maps, ..self.frame },
            self.tally,
            CrossProducts::new(kept.len(), sums, self.products.rounding),
        )
    }

    /// The summary of the rows of both, which must have the same columns and this rounding.
    pub fn merged(&self, other: &Self, [mine, theirs]: [Rounding; 2]) -> Self {
        let frame = self.frame_with(other);
        let mut sums = self.sums_in(&frame);
        sums.iter_mut().zip(other.sums_in(&frame)).for_each(|(sum, term)| *sum += term);
        let rounding = Rounding {
            products: mine.products.max(theirs.products).hypot(8.0 * ROUNDING_UNIT * ROUNDING_UNIT),
            energy: mine.energy.max(theirs.energy),
            values: mine.values.max(theirs.values),
        };
        let mut tally = self.tally;
        tally += other.tally;
        Self::new(frame, tally, CrossProducts::new(self.products.width(), sums, rounding))
    }

    /// The smaller of each pair of scales, and shifts at the joint means.
    fn frame_with(&self, other: &Self) -> Frame {
        let root_scale = self.frame.root_scale.min(other.frame.root_scale);
        let [mine, theirs] = [self, other]
            .map(|stats| stats.weight().hi * (root_scale / stats.frame.root_scale).powi(2));
        let map = |j: usize| {
            // The scale of a column of zeros says nothing.
            let scales = [self, other]
                .map(|stats| (stats.magnitude(j) > 0.0).then_some(stats.frame.maps[j].scale));
            let scale = scales.into_iter().flatten().reduce(f64::min).unwrap_or(1.0);
            let [a, b] =
                [self, other].map(|stats| stats.mean(j).scaled(scale / stats.frame.maps[j].scale));
            let (heavy, light, share) = if mine >= theirs { (a, b, theirs) } else { (b, a, mine) };
            let mean = heavy + (light - heavy) * Dd::from(share / (mine + theirs));
            Affine { scale, offset: Dd::from(-mean.hi) }
        };
        Frame { maps: (0..self.offsets.len()).map(map).collect(), root_scale, surveyed: 0 }
    }

    /// In a new frame, each column is a multiple of itself plus a multiple of the ones.
    fn sums_in(&self, frame: &Frame) -> Vec<Dd> {
        let change = |(old, new): (&Affine, &Affine)| {
            (new.scale / old.scale, new.offset - old.offset.scaled(new.scale / old.scale))
        };
        let changes: Vec<(f64, Dd)> = [(1.0, Dd::ZERO)]
            .into_iter()
            .chain(self.frame.maps.iter().zip(&frame.maps).map(change))
            .collect();
        let root = frame.root_scale / self.frame.root_scale;
        let with_ones = |j: usize| self.products.column(j)[0].scaled(changes[j].0);
        let mut sums = Vec::with_capacity(packed(0, changes.len()));
        for (j, &(scale, shift)) in changes.iter().enumerate() {
            let moved = with_ones(j) + shift * self.weight();
            for (i, sum) in self.products.column(j).iter().enumerate() {
                let sum = sum.scaled(changes[i].0).scaled(scale)
                    + with_ones(i) * shift
                    + changes[i].1 * moved;
                sums.push(sum.scaled(root).scaled(root));
            }
        }
        sums
    }
}
