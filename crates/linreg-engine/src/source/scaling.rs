//! The shift and scale under which rows are summed.

use linreg_core::{Result, WeightKind};

use super::row_source::RowSource;
use crate::data::{Check, Extents};
use crate::num::{Dd, Unit, exponent_of, power_of_two, times_power_of_two};
use crate::simd::{Affine, Block, Extent};

/// For each column, a shift near its mean and a power-of-two scale that brings its range near 1.
///
/// The shift keeps the digits that a large offset would take. The scale keeps squares from
/// overflowing or underflowing, and costs no rounding.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    #[doc(hidden)]
    pub maps: Vec<Affine>,
    /// Multiplies the square root of each weight.
    #[doc(hidden)]
    pub root_scale: f64,
    /// The rows surveyed for the scales. If that is all rows, another survey would not help.
    #[doc(hidden)]
    pub surveyed: usize,
}

impl Scaling {
    /// A scaling that multiplies each column by 2^exponent and then subtracts its shift, and
    /// multiplies the square root of each weight by 2^`root_exponent`.
    pub fn new(columns: impl IntoIterator<Item = (i32, f64)>, root_exponent: i32) -> Self {
        let map = |(exponent, shift): (i32, f64)| Affine {
            scale: times_power_of_two(1.0, exponent),
            offset: Dd::from(-shift),
        };
        let maps = columns.into_iter().map(map).collect();
        Self { maps, root_scale: times_power_of_two(1.0, root_exponent), surveyed: 0 }
    }

    /// Estimates a scaling from a few rows. The pass corrects it if those rows mislead.
    pub fn guess(source: &dyn RowSource) -> Result<Self> {
        const SAMPLE_ROWS: usize = 16;
        let sample = source.dataset().sample(SAMPLE_ROWS);
        let mut block =
            Block::new(sample.isa, sample.nrows(), sample.ncols() + 1, sample.has_basis());
        let loaded =
            source.load_from(&sample, 0..sample.nrows(), None, Check::InTheSums, &mut block);
        match loaded.map(|()| Extents::of(&block)) {
            Ok(extents)
                if extents.rows > 0
                    && extents.columns.iter().all(|extent| extent.mean.is_finite()) =>
            {
                Self::around(&extents, source, 0)
            }
            _ => Self::survey(source),
        }
    }

    /// Computes a scaling from all rows, and checks every cell on the way.
    ///
    /// # Errors
    ///
    /// Names the first bad cell, or says that no row is usable.
    pub fn survey(source: &dyn RowSource) -> Result<Self> {
        let dataset = source.dataset();
        let extents = Extents::survey(dataset, |rows, block| {
            source.load(rows, None, Check::EveryCell, block)
        })?;
        Self::around(&extents, source, dataset.nrows())
    }

    fn around(extents: &Extents, source: &dyn RowSource, surveyed: usize) -> Result<Self> {
        let dataset = source.dataset();
        let (weights, columns) =
            extents.columns.split_first().ok_or_else(|| dataset.no_usable_rows())?;
        let maps = columns.iter().copied().map(map_for).collect();
        Ok(Self { maps, root_scale: root_scale_for(*weights, source.weight_kind()), surveyed })
    }

    /// A scaling that puts each column in its unit and then subtracts its shift, and puts the
    /// square root of each weight in `root_unit`.
    pub fn in_units(columns: impl IntoIterator<Item = (Unit, f64)>, root_unit: Unit) -> Self {
        Self::new(
            columns.into_iter().map(|(unit, shift)| (unit.exponent(), shift)),
            root_unit.exponent(),
        )
    }

    pub fn unit(&self, j: usize) -> Unit {
        Unit::of_scaled(self.exponent(j))
    }

    pub fn root_unit(&self) -> Unit {
        Unit::of_scaled(self.root_exponent())
    }

    /// Column `j` is multiplied by 2 to this power.
    pub fn exponent(&self, j: usize) -> i32 {
        exponent_of(self.maps[j].scale)
    }

    /// The square root of each weight is multiplied by 2 to this power.
    pub fn root_exponent(&self) -> i32 {
        exponent_of(self.root_scale)
    }

    /// The shift of column `j`, in scaled units.
    pub fn shift(&self, j: usize) -> f64 {
        -self.maps[j].offset.hi
    }
}

pub(crate) fn map_for(Extent { least, most, mean }: Extent) -> Affine {
    // Clamping makes the shift of a constant column exact.
    let shift = mean.max(least).min(most);
    let spread = (most - shift).max(shift - least).min(f64::MAX);
    let scale = power_of_two(-exponent_of(if spread > 0.0 { spread } else { shift }));
    Affine { scale, offset: Dd::from(-rounded_shift(shift * scale, spread * scale)) }
}

/// Rounds off the bits of `shift` that are far below the column's `spread`. Subtracting the shift
/// is then mostly exact, and otherwise its rounding errors are unbiased.
pub(crate) fn rounded_shift(shift: f64, spread: f64) -> f64 {
    let coarse = spread * f64::from(1 << 28);
    if shift.abs() < coarse { (shift + 3.0 * coarse) - 3.0 * coarse } else { shift }
}

pub(crate) fn root_scale_for(weights: Extent, kind: Option<WeightKind>) -> f64 {
    match kind {
        Some(WeightKind::Sigmas) => power_of_two(exponent_of(weights.least)),
        _ => power_of_two(-exponent_of(weights.most) / 2),
    }
}
