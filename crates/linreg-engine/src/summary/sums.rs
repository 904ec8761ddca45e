//! The sufficient statistics of a Gaussian linear model: a Gram matrix and its scaling.

use std::ops::Range;

use linreg_core::{Matrix, Result};

use crate::dense::Engine;
use crate::num::{Dd, Tally, exponent_of, power_of_two};
use crate::pass::{self, CrossProducts, Summation, sparse};
use crate::simd::Affine;
use crate::source::{RowSource, ScaledRows, Scaling, rounded_shift};

/// The range in which a sum of squares is far from both overflow and underflow.
const SAFE: Range<f64> = 1e-100..1e100;

/// The weighted cross-products of `[1 | Φ | T]`, in a [`Scaling`].
///
/// All quantities are in scaled units. Column 0 is the first feature.
#[derive(Clone, Debug)]
pub struct ScaledSums {
    /// The shifts and scales.
    pub scaling: Scaling,
    /// The counts of rows and observations.
    pub tally: Tally,
    /// The Gram matrix, with the column of ones first.
    pub products: CrossProducts,
    /// Each column's mean, less its shift.
    pub offsets: Vec<Dd>,
}

impl ScaledSums {
    /// Sums the rows of `source`, and repeats the pass in a better scaling if `scaling` is unfit.
    ///
    /// # Errors
    ///
    /// Names the first cell or weight that the dataset's rules refuse.
    pub fn of(
        source: &dyn RowSource,
        mut scaling: Scaling,
        mut summation: Summation<'_>,
        engine: &Engine,
    ) -> Result<Self> {
        let dataset = source.dataset();
        // Each new shift gains some 14 digits on the mean.
        let (mut shifts_left, mut unlifted) = (24, None::<Scaling>);
        let sparse = source.sparse().filter(|_| matches!(summation, Summation::Extended));
        let is_fixed = sparse.map(|sparse| sparse.is_fixed(dataset));
        // A shift would fill in the zeros of a sparse column.
        let may_shift = |j: usize| is_fixed.as_ref().is_none_or(|is_fixed| is_fixed[j]);
        // A B-spline with no rows under it is zero at any scale, so a survey would find nothing.
        let may_vanish = |j: usize| !may_shift(j) && dataset.is_unitless(j);
        loop {
            let summed = match sparse {
                Some(_) => {
                    (0..dataset.ncols())
                        .filter(|&j| !may_shift(j))
                        .for_each(|j| scaling.maps[j].offset = Dd::ZERO);
                    sparse::sum(dataset, &scaling)
                }
                None => scaling.sum(source, summation, engine),
            };
            let sums = summed.map(|(mut products, tally)| {
                if let Summation::Whitened(whitening) = summation {
                    let magnification =
                        whitening.magnification(&products, engine).unwrap_or(f64::INFINITY);
                    whitening.undo(&mut products, magnification, engine);
                }
                Self::new(scaling, tally, products)
            });
            scaling = match sums {
                Ok(sums)
                    if sums.scaling.surveyed == dataset.nrows() || sums.is_in_range(may_vanish) =>
                {
                    let allowed = if matches!(summation, Summation::Extended) { 2.0 } else { 16.0 };
                    let is_misplaced = |j: usize| {
                        sums.is_off_centre(j, allowed)
                            || (source.weight_kind().is_some()
                                && sums.is_shifted_off_its_constant(j))
                    };
                    if shifts_left > 0
                        && (0..dataset.ncols()).any(|j| may_shift(j) && is_misplaced(j))
                    {
                        shifts_left -= 1;
                        sums.centred_scaling()
                    } else if let Some(unlifted) = unlifted {
                        return Ok(sums.with_zeros_in(&unlifted));
                    } else if source.weight_kind().is_some() && !sums.is_in_range(may_vanish) {
                        unlifted = Some(sums.scaling.clone());
                        sums.lifted_scaling()
                    } else {
                        return Ok(sums);
                    }
                }
                Ok(_) => Scaling::survey(source)?,
                Err(error) => return Err(Scaling::survey(source).err().unwrap_or(error)),
            };
            // A whitening is valid only in the scaling that it was made in.
            if matches!(summation, Summation::Whitened(_)) {
                summation = Summation::Plain;
            }
        }
    }

    /// Sums the rows in double-double, in the `scaling` of an earlier such pass over the same features.
    ///
    /// # Errors
    ///
    /// As for [`of`](Self::of).
    pub fn extended_in(source: &dyn RowSource, scaling: Scaling, engine: &Engine) -> Result<Self> {
        let (products, tally) = match source.sparse() {
            Some(_) => sparse::sum(source.dataset(), &scaling),
            None => scaling.sum(source, Summation::Extended, engine),
        }?;
        Ok(Self::new(scaling, tally, products))
    }

    /// Wraps `products`, which must have been summed in `scaling`.
    pub fn new(scaling: Scaling, tally: Tally, products: CrossProducts) -> Self {
        let weight = products.column(0)[0];
        let offsets = (1..products.width()).map(|j| products.column(j)[0] / weight).collect();
        Self { scaling, tally, products, offsets }
    }

    /// The sum of the weights.
    pub fn weight(&self) -> Dd {
        self.products.column(0)[0]
    }

    /// The mean of column `j`.
    pub fn mean(&self, j: usize) -> Dd {
        self.offsets[j] + Dd::from(self.scaling.shift(j))
    }

    /// The sum of squares of column `j` about its shift.
    pub fn shifted_squares(&self, j: usize) -> f64 {
        self.products.column(j + 1)[j + 1].hi
    }

    /// The sum of squares of column `j` about its mean.
    pub fn centred_squares(&self, j: usize) -> Dd {
        let sums = self.products.column(j + 1);
        sums[j + 1] - sums[0] * self.offsets[j]
    }

    /// Writes the centred products of column `j` with the first `out.len()` columns, none of
    /// which may come after it.
    pub fn centred_products(&self, j: usize, engine: &Engine, out: &mut [Dd]) {
        let sums = self.products.column(j + 1);
        out.copy_from_slice(&sums[1..=out.len()]);
        engine.isa.add_multiple(out, -sums[0], &self.offsets);
    }

    /// `Aᵀ(A·v)` for each column `v` of `combinations`, where `A` is the scaled rows with their
    /// column of ones. This reads `source` again: if `A·v` is small, that is far more accurate than
    /// multiplying the Gram matrix by `v`.
    ///
    /// # Errors
    ///
    /// As for [`of`](Self::of).
    pub fn times_rows(
        &self,
        source: &dyn RowSource,
        combinations: &Matrix<Dd>,
    ) -> Result<Matrix<Dd>> {
        let dataset = source.dataset();
        pass::times_rows(&ScaledRows { source, scaling: &self.scaling }, combinations, dataset.isa)
    }

    /// The sum of squares of `intercept` plus the columns times these `weights`.
    pub fn squares_of(&self, intercept: Dd, weights: &[Dd], engine: &Engine) -> f64 {
        let mut halves = vec![Dd::ZERO; weights.len() + 1];
        engine.isa.run(
            #[inline(always)]
            || {
                let mut all = vec![intercept];
                for (j, &weight) in weights.iter().enumerate() {
                    all[0] += weight * Dd::from(self.scaling.shift(j));
                }
                all.extend(weights);
                let used =
                    || all.iter().copied().enumerate().filter(|(_, weight)| *weight != Dd::ZERO);
                used().for_each(|(j, weight)| {
                    engine.isa.add_multiple(&mut halves, weight, self.products.column(j))
                });
                let mut sum = Dd::ZERO;
                for (j, weight) in used() {
                    sum += weight * (halves[j].scaled(2.0) - weight * self.products.column(j)[j]);
                }
                sum.hi.max(0.0)
            },
        )
    }

    /// The scaling with each shift moved to its column's mean.
    pub fn centred_scaling(&self) -> Scaling {
        let mut scaling = self.scaling.clone();
        for (j, map) in scaling.maps.iter_mut().enumerate() {
            map.offset = Dd::from(-self.centred_shift(j));
        }
        scaling
    }

    fn centred_shift(&self, j: usize) -> f64 {
        rounded_shift(self.mean(j).hi, self.variance(j).sqrt())
    }

    fn variance(&self, j: usize) -> f64 {
        self.centred_squares(j).hi.max(0.0) / self.weight().hi
    }

    /// The scaling with a larger scale for each column that is large only in very light rows.
    pub(crate) fn lifted_scaling(&self) -> Scaling {
        let mut scaling = self.scaling.clone();
        for (j, map) in
            scaling.maps.iter_mut().enumerate().filter(|(j, _)| self.magnitude(*j) < SAFE.start)
        {
            let lift = -exponent_of(self.magnitude(j).max(f64::MIN_POSITIVE)) / 2;
            let scale = power_of_two(exponent_of(map.scale) + lift);
            *map = Affine { scale, offset: map.offset.scaled(scale / map.scale) };
        }
        scaling
    }

    /// Gives each column of zeros its scale in `other`. A lifted one would make new rows overflow.
    fn with_zeros_in(mut self, other: &Scaling) -> Self {
        for (j, map) in other.maps.iter().enumerate() {
            if self.magnitude(j) == 0.0 {
                self.scaling.maps[j].scale = map.scale;
            }
        }
        self
    }

    /// Roughly the sum of squares of column `j` before its shift.
    pub(crate) fn magnitude(&self, j: usize) -> f64 {
        self.shifted_squares(j) + self.weight().hi * self.scaling.shift(j).powi(2)
    }

    /// Whether no sum overflowed or underflowed, and so no cell was NaN or infinite either.
    fn is_in_range(&self, may_vanish: impl Fn(usize) -> bool) -> bool {
        let is_safe =
            |j| SAFE.contains(&self.magnitude(j)) || (self.magnitude(j) == 0.0 && may_vanish(j));
        SAFE.contains(&self.weight().hi) && (0..self.offsets.len()).all(is_safe)
    }

    /// Whether a column's shift inflates its squares more than `allowed` times, and can be moved.
    fn is_off_centre(&self, j: usize, allowed: f64) -> bool {
        let (shifted, from_offset) =
            (self.shifted_squares(j), self.weight().hi * self.offsets[j].hi.powi(2));
        shifted > allowed * (shifted - from_offset) && self.mean(j).hi != self.scaling.shift(j)
    }

    /// Whether a column is constant but for very light rows, and its shift is not that constant.
    /// Its slope then rests on the light rows, which the heavy rows' rounding would swamp.
    fn is_shifted_off_its_constant(&self, j: usize) -> bool {
        const FAINT: f64 = 1e-6;
        self.variance(j) < FAINT && self.centred_shift(j) != self.scaling.shift(j)
    }
}
