//! The whitened route: sum the products of `Z = A·U⁻¹`, and recover `AᵀA = Uᵀ(ZᵀZ)U`.
//!
//! The columns of `Z` are nearly orthogonal, so rounding in their products is not magnified by
//! the conditioning of `A`. Any unit triangle `U` gives the right answer; a good one gives a
//! small bound.

use linreg_core::{Matrix, ROUNDING_UNIT, Solve, dot};

use super::{CrossProducts, Rounding, gram};
use crate::dense::Engine;
use crate::num::Dd;
use crate::parallel::for_each_chunk;
use crate::simd::{Strips, packed};
use crate::source::rounded_shift;

/// A unit upper triangle that makes features nearly orthogonal, and targets nearly residuals.
#[derive(Clone, Debug)]
pub struct Whitening {
    #[doc(hidden)]
    pub unit: Matrix,
    pub(super) strips: Strips,
    /// The number of columns before the targets.
    #[doc(hidden)]
    pub leading: usize,
    /// The sums of squares of the whitened columns, over the rows that the whitening came from.
    pub squares: Vec<f64>,
}

impl Whitening {
    /// The typical rounding of a pass over `width` columns that is whitened from a sample. It
    /// predicts whether such a pass is worthwhile.
    pub fn typical_rounding(width: usize) -> Rounding {
        const MAGNIFICATION: f64 = 2.5;
        Self::rounding(MAGNIFICATION * gram::typical_units(width) * ROUNDING_UNIT)
    }

    fn rounding(energy: f64) -> Rounding {
        let products = Rounding::EXTENDED_UNITS * ROUNDING_UNIT * ROUNDING_UNIT;
        Rounding { products, energy, values: 2.0 * ROUNDING_UNIT }
    }

    /// Builds a whitening from the Gram matrix of some or all rows, whose last `targets` columns
    /// are targets. `None` if the other columns are numerically dependent.
    pub fn new(products: &CrossProducts, targets: usize, engine: &Engine) -> Option<Self> {
        let leading = products.width - targets;
        let (r, projections) = factor(products, leading, engine)?;
        let mut unit =
            Matrix::from_fn(products.width, products.width, |i, j| match j.checked_sub(leading) {
                _ if i >= j.min(leading) => f64::from(i == j),
                None => r[(i, j)] / r[(i, i)],
                Some(target) => projections[(i, target)] / r[(i, i)],
            });
        for j in 1..products.width {
            // Row 0 multiplies the ones, so it is a shift and is rounded like one.
            unit[(0, j)] = rounded_shift(
                unit[(0, j)],
                (products.column(j)[j].hi / products.column(0)[0].hi).sqrt(),
            );
        }
        let of_targets = projections
            .columns()
            .zip(leading..)
            .map(|(explained, j)| products.column(j)[j].hi - dot(explained, explained));
        let squares = (0..leading).map(|j| r[(j, j)] * r[(j, j)]).chain(of_targets).collect();
        Some(Self { squares, ..Self::from_triangle(unit, leading) })
    }

    pub fn from_triangle(unit: Matrix, leading: usize) -> Self {
        Self { strips: Strips::new(&unit), unit, leading, squares: Vec::new() }
    }

    /// Turns the Gram matrix of the whitened columns into that of the original columns.
    /// `magnification` says how far the whitened columns are from orthogonal.
    pub fn undo(&self, products: &mut CrossProducts, magnification: f64, engine: &Engine) {
        let energy = products.rounding.products * magnification;
        products.rounding = Self::rounding(energy);

        let width = products.width;
        let whitened =
            Matrix::from_fn(width, width, |i, j| products.sums[packed(i.min(j), i.max(j))]);
        let lower = self.unit.transpose().map(Dd::from);
        let mut result = Matrix::<Dd>::zeros(width, width);
        for_each_chunk(result.as_mut_slice(), width, width.pow(3), |(j, column)| {
            // Only the upper triangle is wanted, and that needs only rows up to j.
            let mut half = vec![Dd::ZERO; j + 1];
            for (k, &factor) in self.unit.column(j)[..=j].iter().enumerate() {
                engine.isa.add_multiple(&mut half, Dd::from(factor), whitened.column(k));
            }
            for (k, &factor) in half.iter().enumerate() {
                engine.isa.add_multiple(&mut column[k..=j], factor, &lower.column(k)[k..]);
            }
        });
        for (j, column) in result.columns().enumerate() {
            products.sums[packed(0, j)..][..=j].copy_from_slice(&column[..=j]);
        }
    }

    /// How far the whitened columns are from orthogonal: the inverse of the least eigenvalue of
    /// their correlation matrix, with whichever one target makes it largest.
    pub(crate) fn magnification(&self, products: &CrossProducts, engine: &Engine) -> Option<f64> {
        let (r, mut fits) = factor(products, self.leading, engine)?;
        let squares = |j: usize| products.column(j)[j].hi;
        let norms: Vec<f64> = (0..self.leading).map(|j| squares(j).sqrt()).collect();
        let features = 1.2 * engine.backend.invert_triangle(&r).spectral_norm(&norms, 0.02).powi(2);
        let explained: Vec<f64> = fits.columns().map(|column| dot(column, column)).collect();
        engine.backend.solve_triangle(&r, Solve::Direct, &mut fits);

        let mut largest = features;
        for ((j, slopes), explained) in (self.leading..).zip(fits.columns()).zip(explained) {
            if squares(j) == 0.0 {
                continue;
            }
            // The inverse is the features' inverse plus a rank-one term: a 2 × 2 problem bounds it.
            let residual = Some(squares(j) - explained).filter(|&residual| residual > 0.0)?;
            let along: f64 =
                slopes.iter().zip(&norms).map(|(slope, norm)| (slope * norm).powi(2)).sum();
            let (along, own) = (along / residual, squares(j) / residual);
            let (middle, gap) = ((features + along + own) / 2.0, (features + along - own) / 2.0);
            largest = largest.max(middle + (gap * gap + along * own).sqrt());
        }
        largest.is_finite().then_some(largest)
    }
}

/// The Cholesky factor `R` of the `leading` columns, and `R⁻ᵀ` times their products with the
/// rest. A column of zeros is given unit length, so that it is left alone.
pub fn factor(
    products: &CrossProducts,
    leading: usize,
    engine: &Engine,
) -> Option<(Matrix, Matrix)> {
    let r = engine.backend.cholesky(Matrix::from_fn(leading, leading, |i, j| {
        match products.column(j).get(i) {
            Some(sum) if i == j && sum.hi == 0.0 => 1.0,
            sum => sum.map_or(0.0, |sum| sum.hi),
        }
    }))?;
    let mut projections = Matrix::from_fn(leading, products.width - leading, |i, k| {
        products.column(leading + k)[i].hi
    });
    engine.backend.solve_triangle(&r, Solve::Transposed, &mut projections);
    Some((r, projections))
}
