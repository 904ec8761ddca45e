//! The SVD of the design matrix in a penalty's units. Along its singular vectors, ridge at any λ
//! and principal components regression only shrink the target's coordinates.

use std::borrow::Cow;
use std::sync::Arc;

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, ROUNDING_UNIT, Result, Route, norm};
use linreg_engine::data::TermPenalty;
use linreg_engine::dense::Engine;
use linreg_engine::num::{Unit, ratio};
use linreg_engine::pass::outer_products;
use linreg_engine::solve::PenaltyScale;

use super::free::FreeColumns;
use super::loadings::{Contrast, Loadings};
use super::root::{NOISE_OF_ROWS, Root, Shrunk};
use super::singular::{largest_first, left_singular, root_of_rows};

/// The SVD B = `left`·diag(`values`)·Vᵀ, where B is a root's rows times the loadings, with the
/// unpenalised columns projected out.
#[derive(Debug)]
pub(crate) struct Spectrum {
    pub root: Arc<Root>,
    /// The singular values, largest first. Those that are lost in rounding are set to zero.
    pub values: Vec<f64>,
    pub left: Matrix,
    /// `leftᵀ`·targets.
    pub coordinates: Matrix,
    pub loadings: Loadings,
    /// The unit of the singular values, and of √λ.
    pub unit: Unit,
    free: FreeColumns,
    /// The length of each column of B that is not zero.
    lengths: Vec<f64>,
    /// Whether the values come from B·Bᵀ, which squares the condition number.
    pub is_squared: bool,
    pub engine: Engine,
}

/// The sums of squares of a fit that keeps a share of each coordinate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shrinkage {
    pub rss: f64,
    /// λ‖v‖², if the shares are those of ridge.
    pub penalty: f64,
    /// The degrees of freedom along the penalised directions.
    pub dof: f64,
}

impl Spectrum {
    /// The spectrum of `root` under the penalty that `scale` describes.
    pub fn of_penalty(root: Root, scale: &PenaltyScale, engine: &Engine) -> Result<Self> {
        let sizes = root.sizes(scale);
        let mut has_data: Vec<bool> = root.norms.iter().map(|&norm| norm > 0.0).collect();
        scale.terms.iter().flat_map(TermPenalty::functions).for_each(|j| has_data[j + 1] = true);
        let is_loaded =
            |j: &usize| has_data[*j] && sizes[*j].factor > 0.0 && sizes[*j].factor.is_finite();
        let all = 0..sizes.len();
        let common =
            all.clone().filter(is_loaded).map(|j| sizes[j].power()).min().unwrap_or(Unit::ONE);
        let diagonal = all
            .clone()
            .map(|j| if is_loaded(&j) { sizes[j].loading(common) } else { 0.0 })
            .collect();
        let mut free = all.filter(|&j| sizes[j].factor == 0.0).map(|j| vec![(j, 1.0)]).collect();
        let loadings = Loadings::new(diagonal, &scale.terms, Some(&mut free), &engine.backend)?;
        let unit = root.moments.root_unit() / common;
        Ok(Self { unit, ..Self::new(Arc::new(root), loadings, &[], free, engine)? })
    }

    /// Decomposes `root` for a penalty that shrinks towards `centre`, or to zero if that is empty.
    pub fn new(
        root: Arc<Root>,
        loadings: Loadings,
        centre: &[f64],
        free: Vec<Contrast>,
        engine: &Engine,
    ) -> Result<Self> {
        let free = FreeColumns::new(&root, free);
        let (loaded, scales, mut lengths): (_, _, Vec<f64>) = match &loadings {
            Loadings::Diagonal(scales) => (
                Cow::Borrowed(&root.rows),
                Cow::Borrowed(scales),
                scales.iter().zip(&root.norms).map(|(scale, norm)| scale * norm).collect(),
            ),
            Loadings::Full(_) => {
                let loaded = loadings.apply(&root.rows, &engine.backend);
                let lengths: Vec<f64> = loaded.columns().map(norm).collect();
                (Cow::Owned(loaded), Cow::Owned(vec![1.0; lengths.len()]), lengths)
            }
        };
        lengths.retain(|&length| length > 0.0);
        let has_full_rank = lengths.len() + free.basis.len() >= root.rows.nrows();
        let squared =
            if has_full_rank { svd_by_gram(&loaded, &scales, &free, engine)? } else { None };
        let is_squared = squared.is_some();
        let (mut left, mut values) =
            squared.map_or_else(|| svd_by_qr(&loaded, &scales, &free, engine), Ok)?;

        let largest =
            values.iter().take(1).chain(&lengths).fold(0.0, |most, &value| value.max(most));
        let lost = (64.0 * ROUNDING_UNIT * largest).max(1e-150);
        free.remove_from_columns(&mut left);
        for (k, value) in values
            .iter_mut()
            .enumerate()
            .filter(|(k, value)| **value <= lost || *k >= lengths.len())
        {
            *value = 0.0;
            // A lost direction is a dependence among a few rows. Keep its rounding out of the rest.
            left.column_mut(k)
                .iter_mut()
                .filter(|entry| entry.abs() < 1e-11)
                .for_each(|entry| *entry = 0.0);
        }
        let kept: Vec<usize> = (0..values.len()).filter(|&k| norm(left.column(k)) > 1e-7).collect();
        let left = Matrix::from_fn(left.nrows(), kept.len(), |i, k| left[(i, kept[k])]);
        let values: Vec<f64> = kept.iter().map(|&k| values[k]).collect();

        let fitted = root.rows.times(centre);
        let targets = Matrix::from_fn(fitted.len(), root.targets.ncols(), |i, k| {
            root.targets[(i, k)] - fitted[i]
        });
        let mut coordinates = engine.backend.product(Transposed(&left), Plain(&targets));
        for (k, target) in targets.columns().enumerate() {
            let unreached =
                &mut coordinates.column_mut(k)[values.partition_point(|&value| value > 0.0)..];
            if root.floors[k] == 0.0 && norm(unreached) <= 64.0 * ROUNDING_UNIT * norm(target) {
                unreached.fill(0.0);
            }
        }
        let (unit, engine) = (Unit::ONE, engine.clone());
        Ok(Self {
            root,
            values,
            left,
            coordinates,
            loadings,
            unit,
            free,
            lengths,
            is_squared,
            engine,
        })
    }

    /// Whether a direction was lost in the rounding of a larger one.
    pub fn is_truncated(&self) -> bool {
        self.positive_values().len() < self.lengths.len().min(self.values.len())
    }

    /// Each positive singular value, with the first target's coordinate along its vector.
    pub fn components(&self) -> impl ExactSizeIterator<Item = (f64, f64)> {
        self.positive_values().iter().copied().zip(self.coordinates.column(0).iter().copied())
    }

    /// Ridge's sums of squares for the first target, at a scaled λ, which may be infinite.
    pub fn at(&self, lambda: f64) -> Shrinkage {
        self.shrinkage(0, self.shares_at(lambda))
    }

    /// The least-squares (λ = 0) residual sum of squares of the first target.
    pub fn floor(&self) -> f64 {
        self.at(0.0).rss
    }

    /// ln det(I + BᵀB/λ).
    pub fn log_determinant(&self, lambda: f64) -> f64 {
        self.values.iter().map(|value| (value * value / lambda).ln_1p()).sum()
    }

    /// ‖v‖² of the least-squares fit to the first target, which no ridge fit exceeds.
    pub fn longest_fit(&self) -> f64 {
        self.components().map(|(value, along)| (along / value).powi(2)).sum()
    }

    /// The right singular vectors V, for a spectrum with no free columns.
    pub fn directions(&self) -> Matrix {
        let backend = &self.engine.backend;
        let left = Matrix::from_fn(self.left.nrows(), self.positive_values().len(), |i, j| {
            self.left[(i, j)] / self.values[j]
        });
        let rough = backend
            .transposed_product_in_bands(&left, &self.loadings.apply(&self.root.rows, backend));
        if rough.nrows() == 0 {
            return rough.transpose();
        }
        // Vectors of small singular values carry the rounding of large ones, so reorthogonalise.
        let mut triangle = root_of_rows(rough.columns().collect(), backend);
        for i in 0..triangle.nrows() {
            let sign = triangle[(i, i)].signum();
            (i..triangle.ncols()).for_each(|j| triangle[(i, j)] *= sign);
        }
        backend.transposed_product_in_bands(&backend.invert_triangle(&triangle), &rough).transpose()
    }

    /// The singular values that are not zero.
    pub fn positive_values(&self) -> &[f64] {
        &self.values[..self.values.partition_point(|&value| value > 0.0)]
    }

    /// The length of the shortest column of B that is not zero.
    pub fn shortest_column(&self) -> f64 {
        self.lengths.iter().copied().fold(f64::MAX, f64::min)
    }

    /// Converts a raw λ to a scaled one, in the units of the squared singular values.
    pub fn scaled(&self, lambda: f64) -> f64 {
        lambda / self.unit.squared()
    }

    /// For each singular value d, the share d²/(d² + λ) that ridge keeps at a raw λ, and the rest.
    pub fn shares(&self, lambda: f64) -> impl Iterator<Item = (f64, f64)> {
        self.shares_at(self.scaled(lambda))
    }

    /// The shares that ridge keeps and leaves of each coordinate, at a scaled λ.
    pub fn shares_at(&self, lambda: f64) -> impl Iterator<Item = (f64, f64)> {
        self.values.iter().map(move |&value| match value * value {
            0.0 => (0.0, 1.0),
            square => (1.0 / (1.0 + lambda / square), 1.0 / (1.0 + square / lambda)),
        })
    }

    /// The condition number of the penalised design matrix, at a raw λ.
    pub fn condition_number(&self, lambda: f64) -> f64 {
        let root = self.scaled(lambda).sqrt().min(f64::MAX);
        let [largest, least] = [self.values.first(), self.values.last()]
            .map(|value| value.map_or(1.0, |value| value.hypot(root)));
        largest / least
    }

    /// The orthonormal directions of the free columns.
    pub fn free_directions(&self) -> &[Vec<f64>] {
        &self.free.basis[self.free.basis.len() - self.free.columns.len()..]
    }

    /// For each column `l` of `along`, the coefficients whose fitted values have those coordinates
    /// in `left`. The unpenalised columns are fitted to `free_part(l)`, or to zero if it is `None`.
    pub fn coefficients<'a>(
        &self,
        along: &Matrix,
        free_part: impl Fn(usize) -> Option<&'a [f64]>,
    ) -> Matrix {
        let (backend, rows) = (&self.engine.backend, &self.root.rows);
        let weights = Matrix::from_fn(along.nrows(), along.ncols(), |k, l| {
            ratio(along[(k, l)], self.values[k].powi(2))
        });
        let duals = backend.product(Plain(&self.left), Plain(&weights));
        let mut coefficients = backend.product(Transposed(rows), Plain(&duals));
        self.loadings.apply_covariance(&mut coefficients, backend);
        for l in (0..along.ncols()).filter(|_| !self.free.columns.is_empty()) {
            let column = coefficients.column_mut(l);
            let mut wanted = free_part(l).map_or_else(|| vec![0.0; rows.nrows()], <[f64]>::to_vec);
            self.engine.isa.axpy(&mut wanted, -1.0, &self.engine.isa.times(rows, column));
            self.free.fit(&wanted, column);
        }
        coefficients
    }

    /// The sums of squares of the fit that splits each coordinate into these (kept, left) `shares`.
    pub fn shrinkage(&self, target: usize, shares: impl Iterator<Item = (f64, f64)>) -> Shrinkage {
        let mut sums = Shrinkage { rss: self.root.floors[target], penalty: 0.0, dof: 0.0 };
        for ((kept, left), along) in shares.zip(self.coordinates.column(target)) {
            sums.rss += (left * along).powi(2);
            sums.penalty += (left * along) * (kept * along);
            sums.dof += kept;
        }
        sums
    }

    /// The degrees of freedom that no penalty reduces.
    pub fn free_dof(&self) -> f64 {
        self.root.free_intercepts() + self.free.columns.len() as f64
    }

    /// A fit for each list of `shares`. `floor(l)` is the least d² + λ, over the singular values d
    /// that fit `l` depends on.
    pub fn estimates(
        &self,
        target: usize,
        shares: &[Vec<(f64, f64)>],
        floor: impl Fn(usize) -> f64,
    ) -> Vec<Shrunk> {
        let (coordinates, largest) =
            (self.coordinates.column(target), self.values.first().copied().unwrap_or(0.0));
        let along = Matrix::from_fn(coordinates.len(), shares.len(), |k, l| {
            shares[l][k].0 * coordinates[k]
        });
        let coefficients = self.coefficients(&along, |_| Some(self.root.targets.column(target)));
        let longest = self.lengths.iter().copied().fold(0.0, f64::max);
        let estimate = |(l, coefficients): (usize, &[f64])| {
            let (mut estimate, error_scales) =
                self.root.moments.estimate(target, coefficients.iter().copied());
            let Shrinkage { rss, dof, .. } = self.shrinkage(target, shares[l].iter().copied());
            estimate.rss = rss;

            // The first-order perturbation bound has one term from the fit, one from the residual.
            let kappa = (largest / floor(l).sqrt()).max(1.0);
            let length = along
                .column(l)
                .iter()
                .zip(&self.values)
                .map(|(&along, &value)| ratio(along, value).powi(2));
            let residual = (estimate.rss - self.root.floors[target]).max(0.0).sqrt();
            let magnified = length.sum::<f64>().sqrt() + ratio(norm(coordinates), largest);
            let of_sums = self.root.noise - NOISE_OF_ROWS;
            let own = (32.0 + 2.0 * coordinates.len() as f64) * ROUNDING_UNIT;
            let growth = if self.is_squared { kappa * kappa } else { kappa };
            let moved = own * (growth * magnified + ratio(largest * residual, floor(l)))
                + of_sums
                    * if self.root.route == Route::Plain { kappa * kappa } else { kappa }
                    * magnified;
            estimate.error = ratio(longest * moved, error_scales.slopes) + own;
            estimate.condition_number = Some(kappa);
            Shrunk { estimate, dof: dof + self.free_dof() }
        };
        coefficients.columns().enumerate().map(estimate).collect()
    }
}

/// The left singular vectors and the singular values of B, from its QR factorization.
fn svd_by_qr(
    rows: &Matrix,
    scales: &[f64],
    free: &FreeColumns,
    engine: &Engine,
) -> Result<(Matrix, Vec<f64>)> {
    let entry = |i: usize, j: usize| {
        scales.get(j).filter(|&&scale| scale > 0.0).map_or(0.0, |scale| rows[(i, j)] * scale)
    };
    let mut loaded = Matrix::from_fn(rows.nrows(), rows.ncols().max(rows.nrows()), entry);
    free.remove_from_columns(&mut loaded);
    left_singular(&loaded, &engine.backend)
}

/// The left singular vectors and the singular values of B, from the eigenvectors of B·Bᵀ. This is
/// quicker than [`svd_by_qr`], but gives `None` unless B is well conditioned.
fn svd_by_gram(
    rows: &Matrix,
    scales: &[f64],
    free: &FreeColumns,
    engine: &Engine,
) -> Result<Option<(Matrix, Vec<f64>)>> {
    const LEAST_RATIO: f64 = 1e-3;
    let count = rows.nrows().saturating_sub(free.basis.len());
    if count == 0 {
        return Ok(Some((Matrix::zeros(rows.nrows(), 0), Vec::new())));
    }
    let mut products = outer_products(rows, scales, engine)?;
    let longest = (0..products.ncols()).map(|i| products[(i, i)]).fold(0.0, f64::max);
    free.remove_from_columns(&mut products);
    products.transpose_square();
    free.remove_from_columns(&mut products);
    let is_finite = products.as_slice().iter().all(|entry| entry.is_finite());
    let Some((squares, vectors)) = is_finite.then(|| engine.backend.eigen(&products)).flatten()
    else {
        return Ok(None);
    };
    let (vectors, squares) = largest_first(&vectors, &squares, count);
    let is_enough = squares[count - 1] > LEAST_RATIO * squares[0].max(longest);
    Ok(is_enough.then(|| (vectors, squares.iter().map(|square| square.sqrt()).collect())))
}
