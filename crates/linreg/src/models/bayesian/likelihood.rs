//! The residual sum of squares, as a function of the coefficients.

use std::sync::Arc;

use linreg_core::{Matrix, ROUNDING_UNIT, Result, Target, dot, norm};
use linreg_engine::data::RowCopy;
use linreg_engine::dense::Engine;
use linreg_engine::num::{Dd, exponent_of, tolerance};
use linreg_engine::pass::Rounding;
use linreg_engine::simd::Affine;
use linreg_engine::solve::{Direction, Explicit, Intercept, sweep};
use linreg_engine::source::WideRows;
use linreg_engine::summary::ScaledSums;

use super::observations::{Observations, Retained};
use crate::fit::Options;
use crate::quadratic::left_singular;

/// The columns are the ones, the features and the target. With a free intercept they are
/// centred, so that it drops out; the ones count only if the prior covers the intercept.
#[derive(Clone, Debug)]
pub(crate) struct Likelihood {
    pub moments: BayesMoments,
    /// The cross-products, if the rows were summed.
    pub sums: Option<Sums>,
    pub root: Root,
}

#[derive(Clone, Debug)]
pub(crate) struct BayesMoments {
    pub intercept: Intercept,
    pub exponents: Vec<i32>,
    pub root_exponent: i32,
    pub weight: Dd,
    pub means: Vec<Dd>,
    /// About the means.
    pub squares: Vec<f64>,
    stored_unit: f64,
    /// The rounding unit of each feature, if they differ.
    feature_units: Option<Arc<[f64]>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Sums {
    pub products: Matrix<Dd>,
    /// The norms that `rounding` is relative to.
    pub norms: Vec<f64>,
    pub rounding: Rounding,
}

/// RSS(θ) = `floor` + ‖`target` − `rows`·θ‖², with independent rows.
#[derive(Clone, Debug)]
pub(crate) struct Root {
    pub rows: Matrix,
    pub target: Vec<f64>,
    pub floor: f64,
}

impl BayesMoments {
    fn new(
        seen: &Observations,
        intercept: Intercept,
        root_exponent: i32,
        weight: Dd,
        columns: impl Iterator<Item = (i32, Dd, f64)>,
    ) -> Self {
        let (exponents, means, squares) = [(0, Dd::ONE, 0.0)].into_iter().chain(columns).collect();
        Self {
            intercept,
            exponents,
            root_exponent,
            weight,
            means,
            squares,
            stored_unit: seen.shape.rounding_unit,
            feature_units: seen.shape.feature_units.clone(),
        }
    }

    /// The index of the target, which is the number of coefficients.
    pub fn target(&self) -> usize {
        self.means.len() - 1
    }

    /// What is left of a column's mean in the likelihood.
    fn level(&self, j: usize) -> Dd {
        match self.intercept {
            Intercept::Free => Dd::ZERO,
            Intercept::Absent if j == 0 => Dd::ZERO,
            _ => self.means[j],
        }
    }

    /// The norm of a column as it enters the likelihood.
    pub fn norm(&self, j: usize) -> f64 {
        (self.squares[j] + self.weight.hi * self.level(j).hi.powi(2)).sqrt()
    }

    /// The norm of a column as it was stored.
    pub fn stored_norm(&self, j: usize) -> f64 {
        (self.squares[j] + self.weight.hi * self.means[j].hi.powi(2)).sqrt()
    }

    /// How much of a column may be rounding.
    pub fn tolerance(&self, j: usize) -> f64 {
        let own = || self.feature_units.as_ref()?.get(j - 1).copied();
        let unit = if j == 0 { 0.0 } else { own().unwrap_or(self.stored_unit) };
        tolerance(unit, self.stored_norm(j), self.norm(j))
    }
}

impl Likelihood {
    pub fn new(seen: &Observations, intercept: Intercept, options: &Options) -> Result<Self> {
        match &seen.held {
            Retained::Summary(summary) => {
                Ok(Self::of_sums(seen, &summary.stats, intercept, &options.engine))
            }
            Retained::Rows(rows) => Self::of_rows(seen, rows, intercept, options),
            Retained::Nothing => {
                let moments = BayesMoments::new(
                    seen,
                    intercept,
                    0,
                    Dd::ZERO,
                    std::iter::repeat_n((0, Dd::ZERO, 0.0), seen.shape.features + 1),
                );
                let root = Root {
                    rows: Matrix::zeros(0, moments.target()),
                    target: Vec::new(),
                    floor: 0.0,
                };
                Ok(Self { moments, sums: None, root })
            }
        }
    }

    fn of_sums(
        seen: &Observations,
        stats: &ScaledSums,
        intercept: Intercept,
        engine: &Engine,
    ) -> Self {
        let columns = (0..=seen.shape.features).map(|j| {
            (stats.scaling.exponent(j), stats.mean(j), stats.centred_squares(j).hi.max(0.0))
        });
        let moments = BayesMoments::new(
            seen,
            intercept,
            stats.scaling.root_exponent(),
            stats.weight(),
            columns,
        );
        let size = moments.target();
        let levels: Vec<Dd> = (0..=size).map(|j| moments.level(j)).collect();
        let mut products = Matrix::zeros(size + 1, size + 1);
        for j in 0..=size {
            if j > 0 {
                stats.centred_products(j - 1, engine, &mut products.column_mut(j)[1..=j]);
            }
            engine.isa.add_multiple(
                &mut products.column_mut(j)[..=j],
                moments.weight * levels[j],
                &levels,
            );
            (0..j).for_each(|i| products[(j, i)] = products[(i, j)]);
        }
        let off_centre = |j: usize| {
            j.checked_sub(1).map_or(0.0, |j| moments.weight.hi.sqrt() * stats.offsets[j].hi)
        };
        let norms: Vec<f64> = (0..=size).map(|j| moments.norm(j).hypot(off_centre(j))).collect();

        let tolerances = (0..size).map(|j| moments.tolerance(j)).collect();
        let solved = sweep(&Explicit { products: &products, tolerances }, engine.isa);
        let (rounding, rss) = (stats.products.rounding, solved.unexplained[0].hi.max(0.0));
        let is_exact = rss
            <= Direction::new(solved.solutions.column(0), &norms, norms[size], rss.sqrt())
                .error(rounding);
        let kept: Vec<usize> = (0..size).filter(|&j| solved.factor.variances[j] > 0.0).collect();
        let root = Root {
            rows: Matrix::from_fn(kept.len(), size, |i, j| solved.factor.root[(kept[i], j)]),
            target: kept.iter().map(|&i| solved.halves[(i, 0)]).collect(),
            floor: if is_exact { 0.0 } else { rss },
        };
        Self { moments, sums: Some(Sums { products, norms, rounding }), root }
    }

    fn of_rows(
        seen: &Observations,
        rows: &RowCopy,
        intercept: Intercept,
        options: &Options,
    ) -> Result<Self> {
        const BAND: usize = 256;
        let (target, backend) = (rows.target(), &options.engine.backend);
        let target = target.lend_target()?;
        let dataset = options.dataset_of_copy(rows)?.with_targets(target.view(), &[0])?;
        let weighted = WideRows::new(&dataset)?;
        let columns = weighted.moments()?;
        let described =
            columns.iter().map(|column| (exponent_of(column.scale), column.mean, column.squares));
        let moments = BayesMoments::new(
            seen,
            intercept,
            weighted.root_exponent,
            weighted.weight(),
            described,
        );
        let (size, nrows) = (moments.target(), weighted.roots.len());
        let maps: Vec<Affine> = (1..)
            .zip(&columns)
            .map(|(j, column)| Affine {
                scale: column.scale,
                offset: moments.level(j) - column.mean,
            })
            .collect();

        let mut cells = Matrix::zeros(nrows, size + 1);
        cells
            .column_mut(0)
            .iter_mut()
            .zip(&weighted.roots)
            .for_each(|(cell, root)| *cell = root.hi * moments.level(0).hi);
        for first in (0..size).step_by(BAND) {
            let band = weighted.columns(first..size.min(first + BAND), &maps).map(|value| value.hi);
            cells.as_mut_slice()[(first + 1) * nrows..][..band.as_slice().len()]
                .copy_from_slice(band.as_slice());
        }

        // The rank is judged with every column at unit length, so that it does not depend on units.
        let scales: Vec<f64> = (0..size)
            .map(|j| {
                if moments.norm(j) > 2.0 * moments.tolerance(j) {
                    1.0 / moments.norm(j)
                } else {
                    0.0
                }
            })
            .collect();
        let (left, values) = left_singular(
            &Matrix::from_fn(nrows, size, |i, j| cells[(i, j)] * scales[j]),
            backend,
        )?;
        let noise = norm(&(0..size).map(|j| moments.tolerance(j) * scales[j]).collect::<Vec<_>>());
        let rank = values.iter().filter(|&&value| value > noise).count();
        let turned = backend.turn_columns(&left, &cells);
        let (target, unreached) = turned.column(size).split_at(rank);
        let is_exact =
            norm(unreached) <= 16.0 * (nrows as f64).sqrt() * ROUNDING_UNIT * moments.norm(size);
        let root =
            Root {
                rows: Matrix::from_fn(rank, size, |i, j| {
                    if scales[j] > 0.0 { turned[(i, j)] } else { 0.0 }
                }),
                target: target.to_vec(),
                floor: if is_exact { 0.0 } else { dot(unreached, unreached) },
            };
        Ok(Self { moments, sums: None, root })
    }
}
