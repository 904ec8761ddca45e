//! The principal directions of the design in a penalty's units. Along them, ridge at any
//! strength and principal components regression only shrink the target's coordinates.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, ROUNDING_UNIT, Result, Route, dot, norm};
use linreg_engine::dense::Engine;
use linreg_engine::num::{DEPENDENT, ratio, times_power_of_two};
use linreg_engine::pass::outer_products;
use linreg_engine::solve::{Estimate, Intercept, PenaltyScale, SlopeUnit};

use super::Reduced;
use super::singular::{largest_first, left_singular};

/// With B the penalised columns times their loadings, less their part along what is free:
/// B = `left`·diag(`values`)·Vᵀ.
#[derive(Debug)]
pub(crate) struct Spectral {
    pub reduced: Reduced,
    /// Largest first. Those that are lost in rounding are zero.
    pub values: Vec<f64>,
    pub left: Matrix,
    /// `leftᵀ`·targets.
    pub coordinates: Matrix,
    /// A scaled slope is its loading times a coefficient whose penalty is λ times its square.
    pub loadings: Vec<f64>,
    /// The values, and the root of λ, are 2 to this power larger than in raw units.
    pub exponent: i32,
    free: FreeColumns,
    /// The longest column of B.
    longest: f64,
    /// Whether the values come from B·Bᵀ, which squares the condition number.
    is_squared: bool,
    pub engine: Engine,
}

/// The columns that have no penalty.
#[derive(Debug, Default)]
struct FreeColumns {
    /// Orthonormal. In wide data, the first may be the direction that centring took out.
    basis: Vec<Vec<f64>>,
    /// For each of the last of those, its column and that column's coordinates so far.
    columns: Vec<(usize, Vec<f64>)>,
}

impl FreeColumns {
    fn new(reduced: &Reduced, sizes: &[SlopeUnit]) -> Self {
        let mut free = Self::default();
        if let (Some((_, roots)), Intercept::Free) = (&reduced.origins, reduced.moments.intercept) {
            free.basis
                .push(roots.iter().map(|root| root / reduced.moments.weight.hi.sqrt()).collect());
        }
        for j in (0..sizes.len()).filter(|&j| sizes[j].factor == 0.0) {
            let mut column = reduced.rows.column(j).to_vec();
            let (whole, mut coordinates) = (norm(&column), free.remove_from(&mut column));
            // Once more, for what rounding left.
            coordinates
                .iter_mut()
                .zip(free.remove_from(&mut column))
                .for_each(|(sum, more)| *sum += more);
            let length = norm(&column);
            if length > DEPENDENT * whole {
                coordinates.push(length);
                free.basis.push(column.iter().map(|entry| entry / length).collect());
                free.columns.push((j, coordinates));
            }
        }
        free
    }

    /// Returns the coordinates that it removed.
    fn remove_from(&self, vector: &mut [f64]) -> Vec<f64> {
        let remove = |direction: &Vec<f64>| {
            let along = dot(direction, vector);
            vector.iter_mut().zip(direction).for_each(|(entry, term)| *entry -= along * term);
            along
        };
        self.basis.iter().map(remove).collect()
    }

    fn remove_from_columns(&self, matrix: &mut Matrix) {
        (0..matrix.ncols()).for_each(|j| _ = self.remove_from(matrix.column_mut(j)));
    }

    /// Sets the free columns' coefficients to those that fit `wanted`.
    fn fit(&self, wanted: &[f64], coefficients: &mut [f64]) {
        let mut sides: Vec<f64> =
            self.basis.iter().map(|direction| dot(direction, wanted)).collect();
        for (j, coordinates) in self.columns.iter().rev() {
            let own = coordinates.len() - 1;
            coefficients[*j] = sides[own] / coordinates[own];
            sides
                .iter_mut()
                .zip(coordinates)
                .for_each(|(side, term)| *side -= coefficients[*j] * term);
        }
    }
}

impl Spectral {
    pub fn new(reduced: Reduced, penalty_scale: &PenaltyScale, engine: &Engine) -> Result<Self> {
        let (sizes, norms) = (reduced.sizes(penalty_scale), reduced.column_norms());
        let is_loaded =
            |j: &usize| norms[*j] > 0.0 && sizes[*j].factor > 0.0 && sizes[*j].factor.is_finite();
        let common =
            (0..sizes.len()).filter(is_loaded).map(|j| sizes[j].exponent).min().unwrap_or(0);
        let loading = |j: usize| {
            let SlopeUnit { value, exponent, factor } = sizes[j];
            if is_loaded(&j) {
                times_power_of_two(1.0 / (value * factor.sqrt()), common - exponent)
            } else {
                0.0
            }
        };
        let loadings: Vec<f64> = (0..sizes.len()).map(loading).collect();
        let free = FreeColumns::new(&reduced, &sizes);

        let squared = by_products(&reduced.rows, &loadings, &free, engine)?;
        let is_squared = squared.is_some();
        let (mut left, mut values) = match squared {
            Some(found) => found,
            None => {
                let rows = &reduced.rows;
                let width = rows.ncols().max(rows.nrows());
                let mut loaded = Matrix::from_fn(rows.nrows(), width, |i, j| {
                    loadings.get(j).map_or(0.0, |loading| rows[(i, j)] * loading)
                });
                free.remove_from_columns(&mut loaded);
                left_singular(&loaded, &engine.backend)?
            }
        };
        let longest =
            loadings.iter().zip(&norms).map(|(loading, norm)| loading * norm).fold(0.0, f64::max);
        let lost =
            64.0 * ROUNDING_UNIT * values.first().map_or(0.0, |largest| largest.max(longest));
        values.iter_mut().filter(|value| **value <= lost).for_each(|value| *value = 0.0);

        free.remove_from_columns(&mut left);
        // A lost direction is a dependence among a few rows, and its rounding must not reach the rest.
        for k in (0..values.len()).filter(|&k| values[k] == 0.0) {
            left.column_mut(k)
                .iter_mut()
                .filter(|entry| entry.abs() < 1e-11)
                .for_each(|entry| *entry = 0.0);
        }
        let kept: Vec<usize> = (0..values.len()).filter(|&k| norm(left.column(k)) > 1e-7).collect();
        let left = Matrix::from_fn(left.nrows(), kept.len(), |i, k| left[(i, kept[k])]);
        Ok(Self {
            values: kept.iter().map(|&k| values[k]).collect(),
            coordinates: engine.backend.product(Transposed(&left), Plain(&reduced.targets)),
            exponent: common + reduced.moments.root_exponent,
            engine: engine.clone(),
            reduced,
            left,
            loadings,
            free,
            longest,
            is_squared,
        })
    }

    /// The values that are not zero.
    pub fn positive_values(&self) -> &[f64] {
        &self.values[..self.values.partition_point(|&value| value > 0.0)]
    }

    /// The shortest column of B that is not zero.
    pub fn shortest_column(&self) -> f64 {
        let lengths = self
            .loadings
            .iter()
            .zip(self.reduced.column_norms())
            .map(|(loading, norm)| loading * norm);
        lengths.filter(|&length| length > 0.0).fold(f64::MAX, f64::min)
    }

    /// A raw λ in the units of the squared values.
    pub fn scaled(&self, lambda: f64) -> f64 {
        times_power_of_two(lambda, 2 * self.exponent)
    }

    /// The share d²/(d² + λ) of each coordinate that ridge keeps, and the share that it leaves.
    pub fn shares(&self, lambda: f64) -> impl Iterator<Item = (f64, f64)> {
        self.shares_at(self.scaled(lambda))
    }

    /// The same, for a λ in the units of the squared values.
    pub fn shares_at(&self, lambda: f64) -> impl Iterator<Item = (f64, f64)> {
        self.values.iter().map(move |&value| match value * value {
            0.0 => (0.0, 1.0),
            square => (1.0 / (1.0 + lambda / square), 1.0 / (1.0 + square / lambda)),
        })
    }

    /// The condition number of the design with this penalty.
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

    /// The coefficients whose fitted values have the coordinates `along`, a column each, and
    /// agree along the free columns with what `free_part` gives for each.
    pub fn coefficients<'a>(
        &self,
        along: &Matrix,
        free_part: impl Fn(usize) -> Option<&'a [f64]>,
    ) -> Matrix {
        let (backend, rows) = (&self.engine.backend, &self.reduced.rows);
        let weights = Matrix::from_fn(along.nrows(), along.ncols(), |k, l| {
            ratio(along[(k, l)], self.values[k].powi(2))
        });
        let duals = backend.product(Plain(&self.left), Plain(&weights));
        let mut coefficients = backend.product(Transposed(rows), Plain(&duals));
        for l in 0..along.ncols() {
            let column = coefficients.column_mut(l);
            column
                .iter_mut()
                .zip(&self.loadings)
                .for_each(|(entry, loading)| *entry = *entry * loading * loading);
            if !self.free.columns.is_empty() {
                let mut wanted =
                    free_part(l).map_or_else(|| vec![0.0; rows.nrows()], <[f64]>::to_vec);
                wanted
                    .iter_mut()
                    .zip(rows.times(column))
                    .for_each(|(entry, fitted)| *entry -= fitted);
                self.free.fit(&wanted, column);
            }
        }
        coefficients
    }

    /// The residual sum of squares, and the degrees of freedom, with these shares.
    pub fn misfit(&self, target: usize, shares: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
        let start = (
            self.reduced.floors[target],
            self.reduced.free_intercepts() + self.free.columns.len() as f64,
        );
        let terms = shares.zip(self.coordinates.column(target));
        terms.fold(start, |(rss, dof), ((kept, left), coordinate)| {
            (rss + (left * coordinate).powi(2), dof + kept)
        })
    }

    /// A fit for each list of shares. `floor` gives the least d² + λ among the directions that
    /// a fit depends on.
    pub fn estimates(
        &self,
        target: usize,
        shares: &[Vec<(f64, f64)>],
        floor: impl Fn(usize) -> f64,
    ) -> Vec<Estimate> {
        let (coordinates, largest) =
            (self.coordinates.column(target), self.values.first().copied().unwrap_or(0.0));
        let along = Matrix::from_fn(coordinates.len(), shares.len(), |k, l| {
            shares[l][k].0 * coordinates[k]
        });
        let coefficients = self.coefficients(&along, |_| Some(self.reduced.targets.column(target)));
        let estimate = |(l, coefficients): (usize, &[f64])| {
            let (mut estimate, error_scales) = self.reduced.moments.estimate(target, coefficients);
            (estimate.rss, estimate.dof) = self.misfit(target, shares[l].iter().copied());

            // First-order perturbation of least squares: one term from the fit, one from the residual.
            let kappa = (largest / floor(l).sqrt()).max(1.0);
            let length = along
                .column(l)
                .iter()
                .zip(&self.values)
                .map(|(&along, &value)| ratio(along, value).powi(2));
            let residual = (estimate.rss - self.reduced.floors[target]).max(0.0).sqrt();
            let magnified = length.sum::<f64>().sqrt() + ratio(norm(coordinates), largest);
            let of_sums = self.reduced.noise - 8.0 * ROUNDING_UNIT;
            let own = (32.0 + 2.0 * coordinates.len() as f64) * ROUNDING_UNIT;
            let growth = if self.is_squared { kappa * kappa } else { kappa };
            let moved = own * (growth * magnified + ratio(largest * residual, floor(l)))
                + of_sums
                    * if self.reduced.route == Route::Plain { kappa * kappa } else { kappa }
                    * magnified;
            estimate.error = ratio(self.longest * moved, error_scales.slopes) + own;
            estimate.condition_number = Some(kappa);
            estimate
        };
        coefficients.columns().enumerate().map(estimate).collect()
    }
}

/// The quick way, if B is well enough conditioned for it.
fn by_products(
    rows: &Matrix,
    loadings: &[f64],
    free: &FreeColumns,
    engine: &Engine,
) -> Result<Option<(Matrix, Vec<f64>)>> {
    const LEAST_RATIO: f64 = 1e-3;
    let count = rows.nrows().saturating_sub(free.basis.len());
    if count == 0 {
        return Ok(Some((Matrix::zeros(rows.nrows(), 0), Vec::new())));
    }
    let mut products = outer_products(rows, loadings, engine)?;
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
