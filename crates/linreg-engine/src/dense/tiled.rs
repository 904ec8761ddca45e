//! A large Cholesky factorization in tiles, so that threads can share the backend's kernels.

use std::ops::Range;

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Solve};

use super::backend::Backend;
use crate::parallel::map_each;

const TILE: usize = 192;

/// The Cholesky factor of `A`, in tiles: the upper triangular `R` with `RᵀR = A`.
#[derive(Clone, Debug)]
pub struct TiledCholesky {
    size: usize,
    /// Each row of tiles, from the diagonal on.
    rows: Vec<Vec<Matrix>>,
    backend: Backend,
}

fn spans(size: usize) -> Vec<Range<usize>> {
    (0..size).step_by(TILE).map(|start| start..size.min(start + TILE)).collect()
}

impl TiledCholesky {
    /// Factors the matrix whose upper tiles `tile(rows, columns)` gives. `None` if it is not
    /// numerically positive definite.
    pub fn cholesky(
        size: usize,
        backend: &Backend,
        tile: impl Fn(Range<usize>, Range<usize>) -> Matrix + Sync,
    ) -> Option<Self> {
        let spans = spans(size);
        let row =
            |i: usize| map_each(spans[i..].to_vec(), |columns| tile(spans[i].clone(), columns));
        let mut rows = map_each((0..spans.len()).collect(), row);
        for k in 0..rows.len() {
            let (done, later) = rows.split_at_mut(k + 1);
            let (diagonal, beside) = done[k].split_first_mut()?;
            *diagonal = backend
                .cholesky(std::mem::take(diagonal))
                .filter(|r| (0..r.ncols()).all(|j| r[(j, j)].is_normal()))?;
            map_each(beside.iter_mut().collect(), |tile| {
                backend.solve_triangle(diagonal, Solve::Transposed, tile)
            });
            let tiles = later
                .iter_mut()
                .enumerate()
                .flat_map(|(i, row)| (i..).zip(row).map(move |(j, tile)| (i, j, tile)));
            map_each(tiles.collect(), |(i, j, tile)| {
                backend.add_product(tile, -1.0, Transposed(&beside[i]), Plain(&beside[j]))
            });
        }
        Some(Self { size, rows, backend: backend.clone() })
    }

    /// ln det A.
    pub fn log_determinant(&self) -> f64 {
        self.rows
            .iter()
            .flat_map(|row| (0..row[0].ncols()).map(move |j| 2.0 * row[0][(j, j)].ln()))
            .sum()
    }

    /// `R⁻¹·b` or `R⁻ᵀ·b`.
    pub fn solve(&self, system: Solve, b: &Matrix) -> Matrix {
        let part = |rows: Range<usize>| {
            Matrix::from_fn(rows.len(), b.ncols(), |i, j| b[(rows.start + i, j)])
        };
        let mut parts: Vec<Matrix> = spans(self.size).into_iter().map(part).collect();
        match system {
            Solve::Transposed => self.forward(&mut parts),
            Solve::Direct => self.backward(&mut parts),
        }
        Matrix::from_fn(self.size, b.ncols(), |i, j| parts[i / TILE][(i % TILE, j)])
    }

    /// Solves `Rᵀ·X = B` in place. `parts` are the last row tiles of `B`, which is zero above them.
    fn forward(&self, parts: &mut [Matrix]) {
        for (k, row) in self.rows[self.rows.len() - parts.len()..].iter().enumerate() {
            let (done, later) = parts.split_at_mut(k + 1);
            self.backend.solve_triangle(&row[0], Solve::Transposed, &mut done[k]);
            later.iter_mut().zip(&row[1..]).for_each(|(part, tile)| {
                self.backend.add_product(part, -1.0, Transposed(tile), Plain(&done[k]))
            });
        }
    }

    fn backward(&self, parts: &mut [Matrix]) {
        for (k, row) in self.rows.iter().enumerate().rev() {
            let (open, done) = parts.split_at_mut(k + 1);
            done.iter().zip(&row[1..]).for_each(|(part, tile)| {
                self.backend.add_product(&mut open[k], -1.0, Plain(tile), Plain(part))
            });
            self.backend.solve_triangle(&row[0], Solve::Direct, &mut open[k]);
        }
    }

    /// Calls `work(rows, columns, tile)` on each upper tile of `A⁻¹`, and collects the results.
    pub fn map_inverse<T: Send>(
        &self,
        work: impl Fn(Range<usize>, Range<usize>, &Matrix) -> T + Sync,
    ) -> Vec<T> {
        let spans = spans(self.size);
        // `lower[j]` is column j of the tiles of R⁻ᵀ, from the diagonal down.
        let lower = map_each((0..spans.len()).collect(), |j| {
            let mut parts: Vec<Matrix> =
                spans[j..].iter().map(|rows| Matrix::zeros(rows.len(), spans[j].len())).collect();
            parts[0] = Matrix::identity(spans[j].len());
            self.forward(&mut parts);
            parts
        });
        map_each((0..spans.len()).flat_map(|j| (0..=j).map(move |i| (i, j))).collect(), |(i, j)| {
            let mut tile = Matrix::zeros(spans[i].len(), spans[j].len());
            lower[i][j - i..].iter().zip(&lower[j]).for_each(|(a, b)| {
                self.backend.add_product(&mut tile, 1.0, Transposed(a), Plain(b))
            });
            work(spans[i].clone(), spans[j].clone(), &tile)
        })
    }
}
