//! Minus twice the log evidence at one prior, up to a constant.
//!
//! Let S be the Gram matrix of the coordinates once the eliminated factor is integrated out, and M
//! be ΛᵀSΛ, plus the identity at the shrunk coordinates. With r the penalised residual sum of
//! squares, the criterion is ln det M + ν ln r. Maximum likelihood takes the determinant of the shrunk
//! block alone, and a known noise variance σ² replaces ν ln r by r/σ².

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, ROUNDING_UNIT, Solve, dot};
use linreg_engine::dense::{Backend, Engine, TiledCholesky};

use super::pools::{Pools, mirror};
use super::prior::{Component, PriorRoot};

pub(super) struct Equations {
    pub within: Matrix,
    pub pools: Option<Pools>,
    /// The number of coordinates that have a proper prior.
    pub shrunk: usize,
    pub observations: f64,
    pub known_variance: Option<f64>,
    /// The noise variance that standard errors use, if a family estimates its dispersion.
    pub pearson: Option<Pearson>,
    /// The sum of squares that the target's own rounding could explain.
    pub least_squares: f64,
    pub is_restricted: bool,
    pub engine: Engine,
}

/// A dispersion from Pearson's χ², in the scaled unit of the squares.
#[derive(Clone, Copy)]
pub(super) struct Pearson {
    pub variance: f64,
    pub df: f64,
}

/// The equations at one prior, factored and solved.
pub(super) struct Factored {
    pub components: Vec<Component>,
    pub root: PriorRoot,
    /// What the eliminated factor's levels add to the Gram matrix within them.
    pub between: Option<Matrix>,
    cholesky: TiledCholesky,
    /// The columns E such that M⁻¹ is the inverse of the shrunk block plus EEᵀ.
    pub flat_inverse_root: Matrix,
    /// The whitened coefficients v, and then the flat ones.
    pub solution: Vec<f64>,
    /// The vector g, if the solution minimises the squares plus 2gᵀβ for the flat coefficients β.
    pub tilt: Vec<f64>,
    pub squares: f64,
    /// The log-determinant of the target's covariance, over that of the noise.
    pub log_determinant: f64,
    /// The logarithm of each squared pivot of the flat columns.
    pub log_flat_pivots: Vec<f64>,
    pub value: f64,
    /// The part of `value` that comes from the squares.
    pub misfit: f64,
    /// The rounding error of `value`.
    pub slack: f64,
}

impl Equations {
    /// The number of coefficients.
    pub fn size(&self) -> usize {
        self.within.ncols() - 1
    }

    pub fn flat(&self) -> usize {
        self.size() - self.shrunk
    }

    /// ν, which the squares are divided by to estimate the noise.
    pub fn count(&self) -> f64 {
        self.observations - if self.is_restricted { self.flat() as f64 } else { 0.0 }
    }

    /// The noise variance that goes with these penalised `squares`.
    pub fn variance(&self, squares: f64) -> f64 {
        self.known_variance.unwrap_or(squares / self.count())
    }

    /// `None` if M is not numerically positive definite.
    pub fn factor(&self, components: Vec<Component>) -> Option<Factored> {
        let (backend, shrunk, size, flat) =
            (&self.engine.backend, self.shrunk, self.size(), self.flat());
        let root =
            PriorRoot::new(&components, size + 1, self.pools.as_ref().map_or(0, Pools::effects));
        let integrated =
            self.pools.as_ref().map(|pools| pools.integrated(&root.of_level, &self.engine));
        let (between, of_levels) = integrated.unzip();
        let mut matrix = self.within.clone();
        between
            .iter()
            .for_each(|own| self.engine.isa.axpy(matrix.as_mut_slice(), 1.0, own.as_slice()));
        root.apply_on_both_sides(&mut matrix, true);

        let cholesky = TiledCholesky::cholesky(shrunk, backend, |rows, columns| {
            let entry = |i: usize, j: usize| matrix[(i, j)] + f64::from(i == j);
            Matrix::from_fn(rows.len(), columns.len(), |i, j| {
                entry(rows.start + i, columns.start + j)
            })
        })?;
        let forward = cholesky.solve(
            Solve::Transposed,
            &Matrix::from_fn(shrunk, flat + 1, |i, j| matrix[(i, shrunk + j)]),
        );
        let explained = backend.product(Transposed(&forward), Plain(&forward));
        let mut left = Matrix::from_fn(flat + 1, flat + 1, |i, j| {
            matrix[(shrunk + i, shrunk + j)] - explained[(i, j)]
        });
        // The squares cannot be resolved below their rounding error, which keeps an exact fit finite.
        let floor = 64.0 * ROUNDING_UNIT * matrix[(size, size)].abs() + self.least_squares;
        left[(flat, flat)] += floor;
        let triangle =
            backend.cholesky(left).filter(|own| (0..=flat).all(|j| own[(j, j)].is_normal()))?;
        let squares = triangle[(flat, flat)].powi(2);

        // The last column of the whole inverse root is the residual combination, over its norm.
        let lower = backend.invert_triangle(&triangle);
        let upper = cholesky.solve(Solve::Direct, &backend.product(Plain(&forward), Plain(&lower)));
        let inverse_root = |i: usize, j: usize| {
            i.checked_sub(shrunk).map_or_else(|| -upper[(i, j)], |i| lower[(i, j)])
        };
        let log_flat_pivots = Vec::from_iter((0..flat).map(|j| 2.0 * triangle[(j, j)].abs().ln()));
        let log_determinant = cholesky.log_determinant() + of_levels.unwrap_or(0.0);
        let of_flat: f64 = if self.is_restricted { log_flat_pivots.iter().sum() } else { 0.0 };
        let of_squares = self
            .known_variance
            .map_or_else(|| self.count() * squares.ln(), |known| squares / known);
        let value = log_determinant + of_flat + of_squares;
        value.is_finite().then(|| Factored {
            solution: (0..size).map(|i| -inverse_root(i, flat) * triangle[(flat, flat)]).collect(),
            flat_inverse_root: Matrix::from_fn(size, flat, inverse_root),
            slack: floor / 8.0 / self.variance(squares)
                + 1e-14 * (log_determinant.abs() + of_squares.abs()),
            tilt: Vec::new(),
            components,
            root,
            between,
            cholesky,
            squares,
            log_determinant,
            log_flat_pivots,
            value,
            misfit: of_squares,
        })
    }
}

impl Factored {
    fn shrunk(&self) -> usize {
        self.solution.len() - self.flat_inverse_root.ncols()
    }

    /// Moves the solution to where this [`tilt`](Self::tilt) puts it. The squares are left as they were.
    pub fn tilted(mut self, tilt: &[f64]) -> Self {
        let shrunk = self.shrunk();
        for column in self.flat_inverse_root.columns().filter(|_| !tilt.is_empty()) {
            let along = dot(&column[shrunk..], tilt);
            self.solution.iter_mut().zip(column).for_each(|(own, entry)| *own -= along * entry);
        }
        Self { tilt: tilt.to_vec(), ..self }
    }

    /// M⁻¹ times `vector`, of which any entry for the target is ignored.
    pub fn solve(&self, vector: &[f64]) -> Vec<f64> {
        let own = Matrix::from_fn(self.shrunk(), 1, |i, _| vector[i]);
        let mut solved = self
            .cholesky
            .solve(Solve::Direct, &self.cholesky.solve(Solve::Transposed, &own))
            .as_slice()
            .to_vec();
        solved.resize(self.solution.len(), 0.0);
        for column in self.flat_inverse_root.columns() {
            let along = dot(column, &vector[..column.len()]);
            solved.iter_mut().zip(column).for_each(|(sum, entry)| *sum += along * entry);
        }
        solved
    }

    /// The inverse of M, or unless `is_whole` of its shrunk block, padded with zeros to a row and a
    /// column for every coordinate.
    pub fn inverse(&self, is_whole: bool, backend: &Backend) -> Matrix {
        let (size, flat) = self.flat_inverse_root.shape();
        let mut inverse = Matrix::zeros(size + 1, size + 1);
        for (rows, columns, tile) in
            self.cholesky.map_inverse(|rows, columns, tile| (rows, columns, tile.clone()))
        {
            columns
                .zip(tile.columns())
                .for_each(|(j, own)| inverse.column_mut(j)[rows.clone()].copy_from_slice(own));
        }
        mirror(&mut inverse);
        if is_whole && flat > 0 {
            let padded = Matrix::from_fn(size + 1, flat, |i, j| {
                if i < size { self.flat_inverse_root[(i, j)] } else { 0.0 }
            });
            backend.add_product(&mut inverse, 1.0, Plain(&padded), Transposed(&padded));
        }
        inverse
    }

    /// A square matrix C with CCᵀ = M⁻¹.
    pub fn inverse_root(&self) -> Matrix {
        let (size, shrunk) = (self.solution.len(), self.shrunk());
        let (triangle, mut root) = (
            self.cholesky.solve(Solve::Direct, &Matrix::identity(shrunk)),
            Matrix::zeros(size, size),
        );
        for (j, column) in triangle.columns().chain(self.flat_inverse_root.columns()).enumerate() {
            root.column_mut(j)[..column.len()].copy_from_slice(column);
        }
        root
    }

    /// The combination of the coordinates that is the residual: the target less the fit.
    pub fn residual(&self) -> Vec<f64> {
        let mut residual = Vec::from_iter(self.solution.iter().map(|own| -own).chain([1.0]));
        self.root.apply(&mut residual, false);
        residual
    }
}
