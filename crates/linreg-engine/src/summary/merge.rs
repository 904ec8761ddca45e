//! Merges, reweights and selects from scaled sums, in double-double.

use std::ops::Range;

use linreg_core::ROUNDING_UNIT;

use super::sums::ScaledSums;
use crate::num::{Dd, exponent_of, power_of_two};
use crate::pass::{CrossProducts, Rounding};
use crate::simd::{Affine, InstructionSet, dispatch, packed};
use crate::source::Scaling;

/// A column whose correlation with the target is below this is set to zero. So small a correlation
/// comes only from rows whose weights are about to underflow.
pub(crate) const FADED_CORRELATION: f64 = 1e-150;

impl ScaledSums {
    /// The sums of the first `features` columns and of target number `target` alone.
    pub fn with_target(&self, features: usize, target: usize) -> Self {
        let kept: Vec<usize> = (0..=features).chain([features + 1 + target]).collect();
        let column = |(count, &j): (usize, &usize)| {
            kept[..=count].iter().map(move |&i| self.products.column(j)[i])
        };
        let sums = kept.iter().enumerate().flat_map(column).collect();
        let maps = kept[1..].iter().map(|&j| self.scaling.maps[j - 1]).collect();
        Self::new(
            Scaling { maps, ..self.scaling },
            self.tally,
            CrossProducts::new(kept.len(), sums, self.products.rounding),
        )
    }

    /// The sums with one more column at `place`, equal to 1 less the sum of the `indicators`.
    pub fn with_complement(&self, indicators: Range<usize>, place: usize) -> Self {
        let width = self.products.width();
        let entry = |i: usize, j: usize| self.products.column(i.max(j))[i.min(j)];
        // The new column, as a combination of the ones and the shifted, scaled columns.
        let mut terms = vec![(0, Dd::ONE)];
        for j in indicators {
            let Affine { scale, offset } = self.scaling.maps[j];
            terms[0].1 += offset.scaled(scale.recip());
            terms.push((j + 1, Dd::from(-scale.recip())));
        }
        let product = |j: usize| terms.iter().map(|&(k, weight)| weight * entry(k, j)).sum();
        let products: Vec<Dd> = (0..width).map(product).collect();
        let squares: Dd = terms.iter().map(|&(k, weight)| weight * products[k]).sum();

        let old = |j: usize| (j != place + 1).then(|| j - usize::from(j > place));
        let pairs = (0..=width).flat_map(|j| (0..=j).map(move |i| (i, j)));
        let sums = pairs.map(|(i, j)| match (old(i), old(j)) {
            (Some(i), Some(j)) => entry(i, j),
            (Some(k), None) | (None, Some(k)) => products[k],
            (None, None) => squares,
        });
        let mut scaling = self.scaling.clone();
        scaling.maps.insert(place, Affine { scale: 1.0, offset: Dd::ZERO });
        Self::new(
            scaling,
            self.tally,
            CrossProducts::new(width + 1, sums.collect(), self.products.rounding),
        )
    }

    /// Merges two sets of sums over the same columns. `mine` and `theirs` bound their rounding.
    pub fn merged(&self, other: &Self, [mine, theirs]: [Rounding; 2], isa: InstructionSet) -> Self {
        let scaling = self.scaling_with(other);
        let mut sums = vec![Dd::ZERO; packed(0, self.products.width())];
        for part in [self, other] {
            dispatch!(isa, |_| part.add_in(&scaling, &mut sums));
        }
        let rounding = Rounding {
            products: mine.products.max(theirs.products).hypot(8.0 * ROUNDING_UNIT * ROUNDING_UNIT),
            energy: mine.energy.max(theirs.energy),
            values: mine.values.max(theirs.values),
        };
        let mut tally = self.tally;
        tally += other.tally;
        Self::new(scaling, tally, CrossProducts::new(self.products.width(), sums, rounding))
    }

    /// This part's share of column `j`'s sum of squares in `total`. Column 0 is the ones.
    pub fn share_of(&self, total: &Self, j: usize) -> f64 {
        let scale = |part: &Self| j.checked_sub(1).map_or(1.0, |j| part.scaling.maps[j].scale);
        let change =
            scale(total) / scale(self) * (total.scaling.root_scale / self.scaling.root_scale);
        match self.products.column(j)[j].hi {
            0.0 => 0.0,
            squares => {
                (squares * change * change / total.products.column(j)[j].hi.abs()).min(1e100)
            }
        }
    }

    /// Multiplies every weight by `factor`, which must be in (0, 1].
    pub fn forget(&mut self, factor: f64, isa: InstructionSet) {
        // The scaling absorbs the power of two while it can, so that the sums stay in range.
        let wanted = -(exponent_of(factor) + exponent_of(self.weight().hi).min(0)) / 2;
        let root_scale = power_of_two(self.scaling.root_exponent() + wanted);
        let change = root_scale / std::mem::replace(&mut self.scaling.root_scale, root_scale);
        let factor_left = (factor * change * change).max(1e-100 / self.weight().hi).min(f64::MAX);
        let mut sums = vec![Dd::ZERO; packed(0, self.products.width())];
        isa.add_multiple(&mut sums, Dd::from(factor_left), self.products.all());
        self.empty_faded_columns(&mut sums);
        self.products = CrossProducts::new(self.products.width(), sums, self.products.rounding);

        let tally = &mut self.tally;
        tally.effective = Some(tally.effective());
        tally.observations = (tally.observations * factor).max(f64::MIN_POSITIVE);
        tally.log_precision *= factor;

        // A column that is zero in all recent rows shrinks on its own, so its scale must rise.
        if (0..self.offsets.len()).any(|j| (f64::MIN_POSITIVE..1e-100).contains(&self.magnitude(j)))
        {
            let (scaling, mut sums) =
                (self.lifted_scaling(), vec![Dd::ZERO; packed(0, self.products.width())]);
            self.add_in(&scaling, &mut sums);
            *self = Self::new(
                scaling,
                self.tally,
                CrossProducts::new(self.products.width(), sums, self.products.rounding),
            );
        }
    }

    /// Zeroes each feature whose correlation with the target is below `FADED_CORRELATION`, if its
    /// scale is above the target's: that shows that the feature has faded, and not the target.
    fn empty_faded_columns(&self, sums: &mut [Dd]) {
        let target = self.products.width() - 1;
        for j in
            (1..target).filter(|j| self.scaling.exponent(j - 1) > self.scaling.exponent(target - 1))
        {
            let size = |i: usize, j: usize| sums[packed(i, j)].hi.abs();
            let least = FADED_CORRELATION * (size(j, j) * size(target, target)).sqrt();
            if size(j, target) > 0.0 && size(j, target) < least {
                (0..=target).for_each(|i| sums[packed(i.min(j), i.max(j))] = Dd::ZERO);
            }
        }
    }

    /// The scaling for a merge: the smaller scale of each pair, and shifts near the joint means.
    fn scaling_with(&self, other: &Self) -> Scaling {
        let root_scale = self.scaling.root_scale.min(other.scaling.root_scale);
        let [mine, theirs] = [self, other]
            .map(|part| part.weight().hi * (root_scale / part.scaling.root_scale).powi(2));
        let map = |j: usize| {
            // The scale of a column of zeros says nothing, and that of very light rows little.
            let scales = [self, other].map(|part| {
                let lightness = part.scaling.root_exponent()
                    - exponent_of(root_scale)
                    - exponent_of(part.magnitude(j)) / 2;
                (part.magnitude(j) > 0.0).then(|| {
                    power_of_two(part.scaling.exponent(j) + (lightness - 100).clamp(0, 900))
                })
            });
            let scale = scales.into_iter().flatten().reduce(f64::min).unwrap_or(1.0);
            let [a, b] =
                [self, other].map(|part| part.mean(j).scaled(scale / part.scaling.maps[j].scale));
            let (heavy, light, share) = if mine >= theirs { (a, b, theirs) } else { (b, a, mine) };
            let mean = heavy + (light - heavy) * Dd::from(share / (mine + theirs));
            // A shift that is still near the mean stays, so that a long stream is seldom rounded
            // anew. Taking the nearer one lets a column that has become constant get that constant.
            let change = |part: &Self| scale / part.scaling.maps[j].scale;
            let [a, b] = [self, other].map(|part| part.scaling.maps[j].offset.scaled(change(part)));
            let distance = |offset: Dd| (mean + offset).hi.abs();
            let kept = if distance(b) < distance(a) { b } else { a };
            let larger = if mine >= theirs { self } else { other };
            let spread =
                (larger.centred_squares(j).hi / larger.weight().hi).sqrt() * change(larger);
            let is_near = distance(kept) < spread / 8.0;
            Affine { scale, offset: if is_near { kept } else { Dd::from(-mean.hi) } }
        };
        Scaling { maps: (0..self.offsets.len()).map(map).collect(), root_scale, surveyed: 0 }
    }

    /// Adds these sums to `sums` in `scaling`, which maps each column to a·column + b·ones.
    #[inline(always)]
    fn add_in(&self, scaling: &Scaling, sums: &mut [Dd]) {
        let root = scaling.root_scale / self.scaling.root_scale;
        let change = |(old, new): (&Affine, &Affine)| {
            let factor = new.scale / old.scale * root;
            (factor, new.offset.scaled(root) - old.offset.scaled(factor))
        };
        let changes: Vec<(f64, Dd)> = [(root, Dd::ZERO)]
            .into_iter()
            .chain(self.scaling.maps.iter().zip(&scaling.maps).map(change))
            .collect();
        let with_ones: Vec<Dd> = changes
            .iter()
            .enumerate()
            .map(|(j, change)| self.products.column(j)[0].scaled(change.0))
            .collect();
        for (j, &(scale, shift)) in changes.iter().enumerate() {
            let moved = with_ones[j] + shift * self.weight();
            let terms = self.products.column(j).iter().zip(&with_ones).zip(&changes);
            for (sum, ((own, &with_ones), change)) in sums[packed(0, j)..].iter_mut().zip(terms) {
                *sum += own.scaled(change.0).scaled(scale) + with_ones * shift + change.1 * moved;
            }
        }
    }
}
