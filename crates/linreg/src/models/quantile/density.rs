//! The `nid` covariance of Hendricks and Koenker (1992), for noise that differs from row to row.
//!
//! The density of each row's target at its quantile is estimated from the gap between the fits of
//! two quantiles on either side.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result, WeightKind};
use linreg_engine::pass::{Order, RowTerms};

use super::solver::QuantileSolver;
use crate::distribution::TestDistribution;
use crate::models::whitened::{WhitenedCovariance, WhitenedRows, largest_size};

/// The half-width in τ of Hall and Sheather (1988) for 95% intervals, halved until it has room.
fn bandwidth(quantile: f64, observations: f64) -> f64 {
    let normal = TestDistribution::Normal;
    let point = normal.quantile(quantile);
    let shape = 1.5 * (2.0 * normal.ln_pdf(point)).exp() / (2.0 * point * point + 1.0);
    let mut width = (normal.critical_value(0.95).powi(2) * shape / observations).cbrt().min(1e3);
    while width >= quantile.min(1.0 - quantile) {
        width /= 2.0;
    }
    width
}

/// The covariance of the fit of this quantile, at which `rows` are.
pub(super) fn covariance(
    rows: &WhitenedRows<'_>,
    solver: &QuantileSolver,
    quantile: f64,
) -> Result<WhitenedCovariance> {
    const WIDENINGS: usize = 6;
    let room = quantile.min(1.0 - quantile);
    let mut width = bandwidth(quantile, rows.observations());
    let mut bread = Bread::new(rows, solver, quantile, width)?;
    // Tied targets can give both quantiles one fit. A wider gap then shows the density.
    for _ in 0..WIDENINGS {
        if 2 * bread.rows_with_density >= rows.residuals.len() || 2.0 * width >= room {
            break;
        }
        width *= 2.0;
        bread = Bread::new(rows, solver, quantile, width)?;
    }

    let backend = &rows.engine.backend;
    let is_usable =
        bread.rows_with_density > 0 && bread.sums.as_slice().iter().all(|s| s.is_finite());
    let Some((values, vectors)) = is_usable.then(|| backend.eigen(&bread.sums)).flatten() else {
        return Ok(WhitenedCovariance::isotropic(f64::NAN, rows.factorization));
    };
    let least = 1e-12 * values.iter().copied().fold(0.0, f64::max);
    let divided = Matrix::from_fn(values.len(), values.len(), |i, k| {
        if values[k] > least { vectors[(i, k)] / values[k] } else { 0.0 }
    });
    let inverse = backend.product(Plain(&divided), Transposed(&vectors));
    let half = backend.product(Plain(&meat(rows)?), Plain(&inverse));
    let size = (quantile * (1.0 - quantile)).sqrt() * bread.gap / (2.0 * width);
    let undefined = vectors.columns().zip(&values).filter(|(_, value)| **value <= least);
    Ok(WhitenedCovariance {
        undefined: undefined.map(|(vector, _)| vector.to_vec()).collect(),
        ..WhitenedCovariance::new(size, backend.product(Plain(&inverse), Plain(&half)))
    })
}

/// Σ zzᵀ·`gap`/(the row's own gap between the two fits), which is proportional to the Hessian.
struct Bread {
    sums: Matrix,
    /// A typical row's gap.
    gap: f64,
    /// The number of rows at which the two fits neither meet nor cross.
    rows_with_density: usize,
}

impl Bread {
    fn new(
        rows: &WhitenedRows<'_>,
        solver: &QuantileSolver,
        quantile: f64,
        width: f64,
    ) -> Result<Self> {
        /// The fits meet at a row whose gap is below this share of a typical one.
        const MEETING: f64 = 1e-8;
        let (mut side, mut apart) = (rows.clone(), vec![0.0; rows.design.size()]);
        for sign in [-1.0, 1.0] {
            side.restart_from(rows);
            solver.minimise(&mut side, quantile + sign * width)?;
            rows.engine.isa.axpy(&mut apart, sign, &side.travelled);
        }
        let gap = largest_size(&apart) / (rows.residuals.len() as f64).sqrt();
        let rounding = 1e-3 * rows.target_rounding().max(1e-10 * rows.typical_residual());
        let work = |terms: RowTerms<'_>| {
            for (row, (second, &own)) in terms.rows.zip(terms.seconds.iter_mut().zip(terms.changes))
            {
                let has_density = own > (MEETING * gap * rows.multiplier(row)).max(rounding);
                *second = if has_density { gap / own } else { 0.0 };
                *terms.marked += usize::from(has_density);
            }
        };
        let sums = rows.design.pass(Some(&apart), Order::Second, &mut [], &work)?;
        Ok(Self { sums: sums.hessian, gap, rows_with_density: sums.marked })
    }
}

/// Σ zzᵀ over the observations. A row with a count holds that many, each with its share of z.
fn meat(rows: &WhitenedRows<'_>) -> Result<Matrix> {
    if matches!(rows.weight_kind(), None | Some(WeightKind::Sigmas)) {
        return Ok(Matrix::identity(rows.design.size()));
    }
    let dataset = rows.design.dataset();
    let work = |terms: RowTerms<'_>| {
        terms
            .seconds
            .iter_mut()
            .zip(terms.rows)
            .for_each(|(out, i)| *out = dataset.count(i).recip());
    };
    Ok(rows.design.pass(None, Order::Second, &mut [], &work)?.hessian)
}
